"""An area's real name, and the paths in it that a claim reads and writes."""

import os
from collections.abc import Iterable

from onetake.errors import InputError
from onetake.system.storage.mounts import comparable
from onetake.system.storage.user_paths import expand_home
from onetake.text import shortened

StrPath = str | os.PathLike[str]


def path_text(path: object, what: str) -> str:
    text = path if isinstance(path, str) or not isinstance(path, os.PathLike) else os.fspath(path)
    if not isinstance(text, str) or not text or not is_path(text):
        raise InputError(f"{what} must be a path, not {shortened(repr(path))}.")
    return text


def is_path(text: str) -> bool:
    """Whether the system can be asked about it."""
    if text.isascii():
        return "\0" not in text
    try:
        return b"\0" not in os.fsencode(text)
    except UnicodeError:
        return False


def real_area(area: StrPath) -> str:
    """One name for an area however it is reached, which a later `chdir` does not change."""
    text = path_text(area, "the area")
    try:
        return os.path.realpath(expand_home(text))
    except OSError as error:  # such as a current folder that has been deleted
        message = f"cannot tell where the area {text!r} is: {error.strerror}. Give its full path."
        raise InputError(message) from error


def not_a_folder(area: str) -> InputError:
    return InputError(f"{area} is not a folder. An area is a folder that runs work in.", path=area)


def declared(area: str, paths: StrPath | Iterable[StrPath], what: str) -> tuple[str, ...]:
    """`paths` as a marker records them: relative to the area, tidied, with forward slashes."""
    if isinstance(paths, tuple) and not paths:
        return ()
    if isinstance(paths, str | os.PathLike) or not isinstance(paths, Iterable):
        paths = [paths]
    return tuple({_relative(area, path_text(path, f"each of {what}")): 0 for path in paths})


def _relative(area: str, path: str) -> str:
    whole = os.path.join(area, _from_home(area, path))
    for spelling in (os.path.normpath, os.path.realpath):
        if _within(comparable(spelling(whole)), comparable(area)):
            return os.path.relpath(spelling(whole), area).replace(os.sep, "/")
    raise InputError(
        f"{path!r} is outside the area {area}, where no other claim would see it. "
        "Give a path relative to the area, or claim a folder that holds both."
    )


def _from_home(area: str, path: str) -> str:
    """A name such as `~old` is a file in the area, unless it leads there as a home folder."""
    if (expanded := expand_home(path)) == path or path[1:2] in ("", "/", os.sep):
        return expanded
    return expanded if _within(comparable(os.path.realpath(expanded)), comparable(area)) else path


def _within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(os.path.join(folder, ""))
