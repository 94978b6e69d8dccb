"""Finding the arguments of a command line that a shell or an interpreter would run as code."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple


class _Syntax(NamedTuple):
    """Patterns: a program's name, its option that takes code, and its others that take a value."""

    name: str
    code: str
    valued: str = ""
    takes_the_rest: bool = False


_INTERPRETERS = (
    _Syntax(r"(python|pypy|ipython)[\d.]*[tw]?|pyw?", r"-[bBdEiIOPqsSuvx]*c.*", r"-[WX]"),
    _Syntax(r"node|nodejs|bun|deno|tsx", r"-[ep]+|--(eval|print)(=.*)?|eval", r"-r|--require"),
    _Syntax(r"perl[\d.]*|ruby[\d.]*", r"-[a-dfklnpstuwWT\d]*[eE].*", r"-[Ir]"),
    _Syntax(r"php[\d.]*", r"-r", r"-d"),
    _Syntax(r"r|rscript|julia|lua[\d.]*|luajit|osascript", r"-[eE]|--eval(=.*)?"),
    _Syntax(r"cmd", r"(?i)/[ckr].*", takes_the_rest=True),
    _Syntax(
        r"powershell|pwsh",
        r"(?i)[-/]+c(o|om|omm|omma|omman|ommand)?",
        r"(?i)-(ex\w*|ep|w\w*|[io]\w*format|version)",
        takes_the_rest=True,
    ),
)
_SHELLS = r"(a|ba|c|da|fi|k|mk|tc|z)?sh"


def scripts_in(argv: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each program that is given code, and that code. It may follow a wrapper, such as `env`."""
    for index, word in enumerate(argv):
        name = re.split(r"[/\\]", word)[-1].lower().removesuffix(".exe")
        rest = argv[index + 1 :]
        code: Sequence[str] = _shell_code(rest) if re.fullmatch(_SHELLS, name) else []
        for syntax in _INTERPRETERS:
            if re.fullmatch(syntax.name, name):
                code = _interpreter_code(syntax, rest)
        if index == 0:  # elsewhere these names are more likely some option's value
            code = code or _bare_code(name, rest)
        yield from ((word, each) for each in code)


def _shell_code(words: Sequence[str]) -> list[str]:
    """A shell's -c takes no value: it makes the first operand the script."""
    inline = skip = False
    for word in words:
        if skip:
            skip = False
        elif word.startswith(("-", "+")):
            inline |= bool(re.fullmatch(r"-[a-zA-Z]*c[a-zA-Z]*|--command", word))
            skip = bool(re.fullmatch(r"[-+][a-zA-Z]*[oO]|--rcfile|--init-file", word))
        else:
            return [word] if inline else []
    return []


def _interpreter_code(syntax: _Syntax, words: Sequence[str]) -> list[str]:
    code: list[str] = []
    remaining = iter(words)
    for word in remaining:
        if re.fullmatch(syntax.code, word, re.DOTALL):
            if syntax.takes_the_rest:
                return [word, *remaining]
            # The code is in this word or the next. After it come the script's own arguments.
            code += [word, next(remaining, "")] if re.fullmatch(r"[-\w]+", word) else [word]
            if word.endswith("c"):
                break
        elif syntax.valued and re.fullmatch(syntax.valued, word):
            next(remaining, None)
        elif not re.match(r"-|/\w(:\w+)?$", word) or word.lower() in ("-m", "-f", "-file", "--"):
            break
    return code


def _bare_code(name: str, words: Sequence[str]) -> Sequence[str]:
    """Code that needs no option to announce it."""
    if name == "ssh":  # it joins its words into a line for the remote shell
        return words
    if name == "powershell" and not any(re.fullmatch(r"(?i)[-/]f(ile)?", w) for w in words):
        return words
    if re.fullmatch(r"[gmn]?awk", name) and not any(word.startswith("-f") for word in words):
        for index, word in enumerate(words):
            if not word.startswith("-") and words[index - 1 : index] not in (["-v"], ["-F"]):
                return [word]
    return []
