"""Which tool a command line runs.

Nobody can list other programs' options, so a word after an option may be its value or the command.
`_read` gives each word its possible role. To name a claim, one reading must stand out, or the user
is asked. To recognise a live run, any reading will do: a wrong no would let a second run in.
"""

import os
import re
from collections.abc import Iterator, Sequence

from onetake.claims.tools import is_script, same_tool, stem
from onetake.errors import InputError
from onetake.text import listed

TYPE_CHECKING = False  # importing typing would slow `hold` down
if TYPE_CHECKING:
    from typing import Literal

    _Role = Literal["starter", "operand", "command", "argument", "line", "mention"]

# These name programs. One that is missing costs a question, or a refusal.
_PYTHONS = r"(pyw?|pythonw?|pypy|ipython)[\d.]*[dt]?"
_SHELLS = r"(ba|da|fi|k|z)?sh|cmd|powershell|pwsh"
_INTERPRETERS = rf"{_PYTHONS}|{_SHELLS}|node|tsx|ts-node|ruby|perl|rscript|julia|lua|php|java"
_MANAGERS = r"uv|poetry|pdm|pipenv|pipx|hatch|pixi|conda|(micro)?mamba|bundle"
_NEED_A_VERB = rf"{_MANAGERS}|accelerate|coverage|deno|bun"
_SOURCE = ("source", ".")
_VERBS = ("run", "exec", "launch")
_HAVE_OWN_PATH = rf"{_MANAGERS}|uvx|npx"
_TAKE_MODULES = rf"{_PYTHONS}|uv|accelerate|coverage|cprofile|debugpy|pdb|torchrun"
_STARTERS = (
    rf"{_INTERPRETERS}|{_NEED_A_VERB}|{_HAVE_OWN_PATH}|{_TAKE_MODULES}|caffeinate|chronic|chrt|"
    r"doas|env|exec|flock|g?timeout|(io)?nice|mpiexec|mpirun|nohup|numactl|setsid|srun|stdbuf|"
    r"sudo|taskset|time|unbuffer|xvfb-run"
)
_VIEWERS = r"[gn]?vim?|nano|emacs|code|less|more|cat|head|tail|grep|diff|git|cp|scp|rsync|tar"

# These match a program and its option. The first two only spare a question.
_PYTHON_FLAGS = r"-[bBdEiIOPqsSuvx]*"
_NO_VALUE = (
    rf"({_PYTHONS}) {_PYTHON_FLAGS}|({_SHELLS}) -[elux]+|"
    r"\S+ (--?|--no-.*|--frozen|--locked|.*=.*|.*\d)"
)
_VALUE = (
    rf"({_HAVE_OWN_PATH}) (-[enp]|--(with|from|extra|group|name|project|directory|python))|"
    r"node (-r|--require|--import)|java (-cp|-p|--?(class|module)-?path)"
)
_MODULE = rf"({_TAKE_MODULES}) ({_PYTHON_FLAGS}m|--module)"
_SHELL_CODE = rf"({_SHELLS}|flock) (-[a-z]{{0,3}}c|(?i:/[ck]|--?command))"
_CODE = (
    rf"({_PYTHONS}) {_PYTHON_FLAGS}c|(node|ruby|perl|rscript|julia|lua) (-[alnp]*e|--eval)|"
    r"perl -E|node -p|php -r"
)


class _Word:
    """An `operand` follows an option, and an `argument` an unknown program.

    A `line` is one of a shell's several commands. A `mention` never names a claim.
    """

    def __init__(
        self, role: "_Role", text: str, starter: str = "", is_module: bool = False
    ) -> None:
        self.role, self.text, self.is_module = role, text, is_module
        self.starter = starter  # the interpreter or launcher that it is given to

    @property
    def name(self) -> str:
        if self.is_module:
            return self.text.removesuffix(".__main__").rpartition(".")[2]
        if re.fullmatch("uvx|pipx|npx", self.starter):
            return stem(re.sub(r"(?<=\w)(@|==)[^/]*$", "", self.text))  # a package's version
        return stem(self.text)


def tool_of(argv: Sequence[str]) -> str:
    """The script, module or program that a command runs from this folder. Refuses if unclear."""
    names = list(dict.fromkeys(word.name for word in _likely(list(_read(argv)))))
    if len(names) > 1:
        raise InputError(
            f"cannot tell which of {listed(names)} this command runs, so a second run could get in "
            "under another name. Add --tool NAME, the same for every command that runs this tool."
        )
    return names[0]


def has_launcher(argv: Sequence[str]) -> bool:
    """Whether more than an interpreter stands before the tool."""
    starters = [word.name.lower() for word in _read(argv) if word.role == "starter"]
    is_shell_line = any(word.starter == "exec" or word.role == "line" for word in _read(argv))
    return is_shell_line or not all(re.fullmatch(_INTERPRETERS, name) for name in starters)


def runs_tool(argv: Sequence[str], tool: str) -> bool:
    """Whether a command line may run the tool, and does not merely show it as `vim judge.py` does.

    It looks at no file: the process may be in another folder, and its script deleted.
    """
    for word in _read(argv):
        # A word may hold a command of its own, as does the title that a process gives itself.
        names = [word.name, *map(stem, _pieces(word.text))]
        if any(
            same_tool(name, tool) or name.lower().endswith(f".{tool.lower()}") for name in names
        ):
            return True
    return False


def _read(argv: Sequence[str], starter: str = "") -> Iterator[_Word]:
    """The words that could be the tool. What is given to a script or a viewer could not."""
    words, option, is_past = list(argv), "", False
    while words:
        word, after, option = words.pop(0), f"{starter} {option}" if option else "", ""
        is_module = _matches(_MODULE, after)
        name = re.sub(r"torch\.distributed\..*", "torchrun", word) if is_module else stem(word)
        if _matches(_SHELL_CODE, after) and not is_past:
            yield from _read_shell(word, words, starter)
            return
        if _matches(_CODE, after) or (word == "-" and re.fullmatch(_INTERPRETERS, starter)):
            imported = re.findall(r"\b(?:import|from) ([\w., ]+)", word)
            named = [*filter(is_script, _pieces(word)), *" ".join(imported).split("."), *words]
            yield _Word("argument" if is_past else "starter", starter)
            yield from (_Word("mention", each) for each in named)
            return
        if _matches(_PYTHONS, starter) and (
            joined := re.fullmatch(rf"(?s)({_PYTHON_FLAGS}[cm])(.+)", word)
        ):
            words[:0] = joined.groups()
        elif word.startswith("/" if starter == "cmd" else "-"):
            option = "" if re.fullmatch(_NO_VALUE, f"{starter} {word}") else word
            yield _Word("mention", word.partition("=")[2])
        elif _matches(_VALUE, after) or (starter and _is_setting(word, starter)):
            yield _Word("mention", word)
        elif (rest := _given_to_starter(name.lower(), word, words)) is not None:
            yield _Word("argument" if is_past else "starter", name)
            starter, words = name.lower(), rest
        elif is_past:
            yield _Word("argument", word, starter, is_module)
        elif (after or starter == "flock") and not is_module:  # flock's first word is its lock
            yield _Word("operand", word, starter)
        else:
            yield _Word("command", word, starter, is_module)
            if (is_script(word) and not is_module) or re.fullmatch(_VIEWERS, name):
                return
            starter, is_past = "", True


def _read_shell(code: str, rest: Sequence[str], shell: str) -> Iterator[_Word]:
    if shell in ("cmd", "powershell", "pwsh"):  # they take all that follows for code
        code, rest = " ".join([code, *rest]), ()
    yield _Word("starter", shell)
    lines = re.split(r"[;&|()`\n]", re.sub(r"\d*[<>]+&?\s*[^\s;&|]+", "", code))
    if len(lines := [line for line in lines if line.strip()]) == 1:
        yield from _read(_split(lines[0]), "exec")
    else:
        yield from (_Word("line", line) for line in lines)
    yield from (_Word("argument", word) for word in rest)


def _given_to_starter(name: str, word: str, rest: list[str]) -> list[str] | None:
    """None if the word is no interpreter or launcher, as in `./time.py` and `uv sync`."""
    is_users_script = is_script(word) and not word.lower().endswith((".bat", ".cmd"))
    if is_users_script or not re.fullmatch(_STARTERS, name):
        return None
    if not re.fullmatch(_NEED_A_VERB, name):
        return rest
    return next((rest[at + 1 :] for at, each in enumerate(rest) if each in _VERBS), None)


def _likely(words: list[_Word]) -> list[_Word]:
    """The readings that the files in this folder, and the programs on the PATH, bear out."""
    lines = [_split(word.text) for word in words if word.role == "line"]
    each_line = (_likely([*_read(line, "exec")]) for line in lines if line[0] not in _SOURCE)
    inner = [word for found in each_line for word in found if word.role != "mention"]
    if scripts := [word for word in inner if word.is_module or _is_users_own(word)]:
        return scripts
    possible = [word for word in words if word.role in ("operand", "command")]
    first = next((word for word in possible if _is_program(word) or _is_file_to_run(word)), None)
    found = [word for word in possible if word is first or _is_program(word)]
    if not found:  # as with Java's classes. A folder or a file among them is some option's value
        last = max((at for at, word in enumerate(words) if word.role == "starter"), default=0)
        after = [word for word in words[last:] if word in possible]
        found = [w for w in after if not os.path.exists(w.text)] or after or words[last : last + 1]
    if _is_users_own(found[0]) or found[0].name in ("onetake", "pytest"):
        return found
    # An unknown program that is given a script may be a launcher.
    given = [*possible, *(word for word in words if word.role == "argument")]
    given += [_Word("argument", each) for word in given for each in _split(word.text)]
    return found + [word for word in given if _is_script_here(word)]


def _is_setting(word: str, starter: str) -> bool:
    """A launcher's number, as in `timeout 1h` or `taskset 0-3`, or a variable for its command."""
    is_number = re.fullmatch(r"\d[\d.,:-]*[smhd]?|0x\w+", word)
    is_variable = re.match(r"[^=/]+=(?!=)", word) and not re.fullmatch(_INTERPRETERS, starter)
    return bool(is_number or is_variable)


def _is_program(word: _Word) -> bool:
    if word.is_module or is_script(word.text) or not word.starter:
        return True
    if re.fullmatch(_HAVE_OWN_PATH, word.starter) and re.match(r"@|[\w-]+($|@|==)", word.text):
        return True  # any name or package may be, and there is no telling from here
    import shutil

    return not re.fullmatch(_INTERPRETERS, word.starter) and shutil.which(word.text) is not None


def _is_file_to_run(word: _Word) -> bool:
    takes_any_file = word.starter != "java" and re.fullmatch(_INTERPRETERS, word.starter)
    return bool(takes_any_file) and os.path.isfile(word.text)


def _is_users_own(word: _Word) -> bool:
    if word.is_module:
        package = word.text.partition(".")[0]
        return os.path.isdir(package) or os.path.isfile(f"{package}.py")
    is_one_word = " " not in word.text or os.path.isfile(word.text)
    return is_one_word and (is_script(word.text) or os.path.dirname(word.text) == ".")


def _is_script_here(word: _Word) -> bool:
    folder, name = os.path.split(word.text)
    is_program = bool(folder) and "." not in name and os.access(word.text, os.X_OK)
    return word.is_module or ((is_script(name) or is_program) and os.path.isfile(word.text))


def _matches(pattern: str, text: str) -> bool:
    """For no text, the pattern is not compiled, which is much of what `hold` takes to start."""
    return bool(text and re.fullmatch(pattern, text))


def _split(line: str) -> list[str]:
    return [word.strip("\"'") for word in re.findall(r"""(?:"[^"]*"|'[^']*'|\S)+""", line)]


def _pieces(code: str) -> list[str]:
    return re.split(r"""[\s;&|()'"=,#]+""", code)
