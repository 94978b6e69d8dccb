"""Tools' names."""

import functools
import os

from onetake.errors import InputError
from onetake.text import shortened

MOST_BYTES = 100
_ENDINGS = (
    *(".py", ".pyw", ".pyc", ".pyz", ".exe", ".bat", ".cmd", ".ps1", ".sh", ".bash"),
    *(".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".r", ".jl", ".lua", ".php", ".jar", ".java"),
)
# A marker's name must be a visible file's name on every system that may share the area.
_UNFIT_CHARACTERS = frozenset('<>:"/\\|?*')
_DEVICES = {
    "con",
    "prn",
    "aux",
    "nul",
    *(f"{port}{n}" for port in ("com", "lpt") for n in range(10)),
}


def tool_name(tool: object) -> str:
    """The name that a marker carries: `judge`, `judge.py` and that script's path are one tool."""
    if isinstance(tool, os.PathLike):
        tool = os.fspath(tool)
    if not isinstance(tool, str):
        raise InputError(f"a tool's name is text, such as 'judge', not {shortened(repr(tool))}.")
    is_path = os.path.basename(tool) != tool and (is_script(tool) or os.path.isfile(tool))
    return _checked(stem(tool) if is_path else tool)


@functools.lru_cache(maxsize=64)
def _checked(tool: str) -> str:
    name = without_ending(tool)
    unfit = name[:1] in ". " or not name.isprintable() or not _UNFIT_CHARACTERS.isdisjoint(name)
    if unfit or name.partition(".")[0].rstrip().lower() in _DEVICES:
        raise InputError(
            f"{shortened(tool)!r} cannot name a tool, because the name becomes part of a file's "
            "name. Use a plain one, such as 'judge'."
        )
    if len(name.encode()) > MOST_BYTES:
        raise InputError(f"the tool's name {shortened(tool)!r} is over {MOST_BYTES} bytes long.")
    return name


def stem(path: str) -> str:
    """A script's or a program's name, from a path in any system's spelling."""
    *folders, name = path.replace("\\", "/").rstrip("/").split("/")
    name = without_ending(name)
    return folders[-1] if name in ("__main__", "__init__") and folders else name


def is_script(path: str) -> bool:
    return path.lower().endswith(_ENDINGS) and not path.lower().endswith(".exe")


def without_ending(name: str) -> str:
    while name.lower().endswith(_ENDINGS):
        name = name.rpartition(".")[0]
    return name


def same_tool(one: str, other: str) -> bool:
    """Case is ignored, as the file systems of Windows and macOS ignore it in a marker's name."""
    return without_ending(one).casefold() == without_ending(other).casefold()
