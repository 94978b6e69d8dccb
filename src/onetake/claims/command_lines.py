"""Which tool a command line runs."""

import re
from collections.abc import Iterator, Sequence

from onetake.claims.tools import same_tool, without_ending

_PYTHONS = r"(pyw?|pythonw?|pypy|ipython)[\d.]*[dt]?"
_SHELLS = {"sh", "bash", "dash", "zsh", "ksh", "fish", "cmd", "powershell", "pwsh"}
_INTERPRETERS = {"node", "ruby", "perl", "rscript", "julia", "java", *_SHELLS}
_LAUNCHERS = {
    *("env", "nohup", "nice", "time", "timeout", "sudo", "setsid", "stdbuf", "flock", "srun"),
    *("uv", "uvx", "poetry", "pipx", "pdm", "hatch", "pixi", "conda", "npx", "onetake"),
    *("pdb", "cprofile", "coverage", "debugpy", "torchrun", "accelerate"),
}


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
