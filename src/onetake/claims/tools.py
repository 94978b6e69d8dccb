"""Tools' names, and which tool a command line runs."""

import os
import re
from collections.abc import Iterator, Sequence

from onetake.errors import InputError
from onetake.text import shortened

_MOST_BYTES = 100
_ENDINGS = (
    *(".py", ".pyw", ".pyc", ".pyz", ".exe", ".bat", ".cmd", ".ps1", ".sh", ".bash"),
    *(".js", ".mjs", ".ts", ".rb", ".pl", ".r", ".jl", ".jar"),
)
# A marker's name must be a visible file's name on every system that may share the area.
_UNFIT = r'(?i)^[. ]|[<>:"/\\|?*]|^(con|prn|aux|nul|com\d|lpt\d) *(\.|$)'

_PYTHONS = r"(pyw?|pythonw?|pypy|ipython)[\d.]*[dt]?"
_SHELLS = {"sh", "bash", "dash", "zsh", "ksh", "fish", "cmd", "powershell", "pwsh"}
_INTERPRETERS = {"node", "ruby", "perl", "rscript", "julia", "java", *_SHELLS}
_LAUNCHERS = {
    *("env", "nohup", "nice", "time", "timeout", "sudo", "setsid", "stdbuf", "flock", "srun"),
    *("uv", "uvx", "poetry", "pipx", "pdm", "hatch", "pixi", "conda", "npx", "onetake"),
    *("pdb", "cprofile", "coverage", "debugpy", "torchrun", "accelerate"),
}


def tool_name(tool: object) -> str:
    """The name that a marker carries: `judge.py` and `judge` are one tool."""
    if not isinstance(tool, str):
        raise InputError(f"a tool's name is text, such as 'judge', not {shortened(repr(tool))}.")
    name = without_ending(tool)
    if not name or not name.isprintable() or re.search(_UNFIT, name):
        raise InputError(
            f"{shortened(tool)!r} cannot name a tool, because the name becomes part of a file's "
            "name. Use a plain one, such as 'judge'."
        )
    if len(os.fsencode(name)) > _MOST_BYTES:
        raise InputError(f"the tool's name {shortened(tool)!r} is over {_MOST_BYTES} bytes long.")
    return name


def without_ending(name: str) -> str:
    while name.lower().endswith(_ENDINGS):
        name = name.rpartition(".")[0]
    return name


def same_tool(one: str, other: str) -> bool:
    """Case is ignored, as the file systems of Windows and macOS ignore it in a marker's name."""
    return without_ending(one).casefold() == without_ending(other).casefold()


def tool_of(argv: Sequence[str]) -> str:
    """What a command runs: the script or module given to an interpreter, or else the program."""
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
    if program.lower() in _LAUNCHERS or program.lower() in _SHELLS:
        words = [word for each in rest for word in (each, *re.split(r"""[\s;&|()'"=]+""", each))]
        names = [_stem(word) for word in words]
        return any(same_tool(name, tool) or name.endswith(f".{tool}") for name in names)
    return False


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
