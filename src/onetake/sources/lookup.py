"""What is at a path, and what a glob matches.

`os.path` and `glob` answer "nothing" to every error, so a failing disk would shrink a pool unseen.
"""

import contextlib
import errno
import fnmatch
import os
import re
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path

from onetake.errors import InputError

_WILDCARD = re.compile(r"[*?[]")
_NOT_THERE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG)
_NOT_THERE_ON_WINDOWS = (123, 161, 1921)  # not a name (a glob, say), not a path, a circle of links


@contextlib.contextmanager
def reading(name: str | Path) -> Iterator[None]:
    """Report a file that cannot be read as bad input."""
    try:
        yield
    except OSError as error:
        raise _unreadable(error, name) from None


def exists(path: str | Path, *, follow_links: bool = True) -> bool:
    return _mode(path, follow_links) is not None


def is_file(path: str | Path) -> bool:
    return stat.S_ISREG(_mode(path) or 0)


def is_folder(path: str | Path) -> bool:
    return stat.S_ISDIR(_mode(path) or 0)


def is_pattern(text: str) -> bool:
    return _WILDCARD.search(text) is not None


def matches(path: Path, parts: Sequence[str]) -> Iterator[Path]:
    """The paths below `path` that fit a glob's parts, by `glob`'s rules. Some may come twice.

    `**` stands for any number of folders, and an empty last part for a final slash.
    """
    if not parts:
        yield path
        return
    if not is_folder(path):
        return
    part, *rest = parts
    if not is_pattern(part):
        if exists(path / part, follow_links=False):
            yield from matches(path / part, rest)
        return
    with reading(path):
        names = [name for name in os.listdir(path) if name[0] != "." or part[0] == "."]
    if part == "**":
        yield from matches(path, rest)
    for name in fnmatch.filter(names, part):
        yield from matches(path / name, parts if part == "**" else rest)


def _mode(path: str | Path, follow_links: bool = True) -> int | None:
    try:
        return os.stat(path, follow_symlinks=follow_links).st_mode
    except ValueError:  # a NUL, or a name that the file system cannot encode
        return None
    except OSError as error:
        if error.errno in _NOT_THERE or getattr(error, "winerror", 0) in _NOT_THERE_ON_WINDOWS:
            return None
        raise _unreadable(error, path) from None


def _unreadable(error: OSError, name: str | Path) -> InputError:
    path = error.filename or name
    return InputError(f"{path} cannot be read: {error.strerror or error}.", path=path)
