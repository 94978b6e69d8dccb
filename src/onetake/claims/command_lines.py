"""Which tool a command line runs."""

import re
from collections.abc import Callable, Iterator, Sequence

from onetake.claims.launchers import LAUNCHERS, UnknownOption, launched
from onetake.claims.tools import same_tool, without_ending

_PYTHONS = r"(pyw?|pythonw?|pypy|ipython)[\d.]*[dt]?"
_SHELLS = {"sh", "bash", "dash", "zsh", "ksh", "fish", "cmd", "powershell", "pwsh"}
_INTERPRETERS = {"node", "ruby", "perl", "rscript", "julia", "java", *_SHELLS}
_STARTERS = {*LAUNCHERS, *_SHELLS, "onetake", "debugpy"}


def tool_of(argv: Sequence[str], doubt: Callable[[str], None] = lambda option: None) -> str:
    """What a command runs, behind any launchers. `doubt` is told of an option that hides it."""
    try:
        while inner := _inner_command(argv):
            argv = inner
    except UnknownOption as option:
        doubt(str(option))
    return outer_name(argv)


def outer_name(argv: Sequence[str]) -> str:
    """The script or module given to an interpreter, or else the program, even if a launcher."""
    script = _script(argv)
    return script[0] if script else _stem(argv[0])


def runs_tool(argv: Sequence[str], tool: str) -> bool:
    """Whether a command line runs the tool, and does not merely mention it as `vim judge.py` does.

    A wrong yes costs a refusal and a wrong no costs a second run, so behind a launcher, whose
    options are its own affair, any word may be the start of the command.
    """
    if not argv:
        return False
    if same_tool(_stem(argv[0]), tool):
        return True
    if len(argv) == 1:  # a process that set its own title shows one word with spaces in it
        return len(words := argv[0].split()) > 1 and runs_tool(words, tool)
    program, *rest = _script(argv) or (_stem(argv[0]), *argv[1:])
    if same_tool(program, tool):
        return True
    if program.lower() in _STARTERS:
        words = [word for each in rest for word in (each, *_words_in(each))]
    elif _is_interpreter(program) and not _script(argv):
        words = list(_named_by_inline_code(rest))
    else:
        return False
    return any(same_tool(name, tool) or name.endswith(f".{tool}") for name in map(_stem, words))


def _words_in(code: str) -> list[str]:
    return re.split(r"""[\s;&|()'"=,#]+""", code)


def _is_interpreter(program: str) -> bool:
    return program.lower() in _INTERPRETERS or bool(re.fullmatch(_PYTHONS, program.lower()))


def _named_by_inline_code(arguments: Sequence[str]) -> Iterator[str]:
    """What code such as `python -c`'s may run: its arguments, imports and the scripts it names."""
    for before, word in zip(("", *arguments), arguments, strict=False):
        if not re.fullmatch(r"-[a-zA-Z]*[ce]|--eval", before):
            yield word
        yield from filter(_is_script, _words_in(word))
        for names in re.findall(r"\b(?:import|from) ([\w., ]+)", word):
            yield from re.findall(r"\w+", names)


def _is_script(word: str) -> bool:
    return without_ending(word) != word


def _inner_command(argv: Sequence[str]) -> list[str]:
    """The command that a launcher or a shell is asked to start, if there is one."""
    name, *arguments = _script(argv) or (_stem(argv[0]), *argv[1:])
    own = argv[-len(arguments) - 1]
    is_users_script = _is_script(own) and not own.lower().endswith((".exe", ".bat", ".cmd"))
    if name.lower() in LAUNCHERS and not is_users_script:
        return launched(name.lower(), arguments)
    if name in _SHELLS and len(arguments) > 1 and re.fullmatch(r"-[a-z]*c", arguments[0]):
        # Only one plain command with a script in it: anything more is the shell's own program.
        words = arguments[1].split()
        if not re.search(r"""[;&|<>()$`'"\\\n]""", arguments[1]) and any(map(_is_script, words)):
            return launched("env", words)
    return []


def _script(argv: Sequence[str]) -> tuple[str, ...]:
    """The name of the script or module that an interpreter was given, and its arguments."""
    program = _stem(argv[0]).lower()
    if re.fullmatch(_PYTHONS, program):
        return _python_script(iter(argv[1:]))
    if program not in _INTERPRETERS:
        return ()
    inline = r"(?i)-[a-z]{0,3}c|/[ck]|-command" if program in _SHELLS else r"-e|--eval"
    words = iter(argv[1:])
    for word in words:
        if re.fullmatch(inline, word):
            break
        if re.fullmatch(r"(?i)-[eux]*o|-r|--require|-cp|-ep|-executionpolicy", word):
            next(words, None)  # the option's value
        elif not word.startswith("/" if program == "cmd" else "-"):
            return (_stem(word), *words)
    return ()


def _python_script(words: Iterator[str]) -> tuple[str, ...]:
    for word in words:
        if not word.startswith("-"):
            return (_stem(word), *words)
        if option := re.fullmatch(r"(?s)-[bBdEiIOPqsSuvx]*([cmWX])(.*)", word):
            value = option[2] or next(words, "")
            if option[1] == "m":
                return (value.removesuffix(".__main__").rpartition(".")[2], *words)
            if option[1] == "c":
                break
        elif word == "-":
            break
    return ()


def _stem(path: str) -> str:
    *folders, name = re.split(r"[/\\]", path.rstrip("/\\"))
    name = without_ending(name)
    return folders[-1] if name == "__main__" and folders else name
