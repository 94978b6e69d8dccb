"""Files and folders as items: finding them, their digests, and whether they have changed."""

import hashlib
import os
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from onetake.errors import InputError
from onetake.sources.item import Item
from onetake.sources.lookup import exists, is_file, is_folder, is_pattern, matches, reading
from onetake.text import quoted

_CLUTTER = ("__pycache__", "__macosx", "thumbs.db", "desktop.ini")
_CHUNK_BYTES = 1 << 20


class Excluded:
    """Folders that are neither items nor hashed, by whichever path they are reached."""

    def __init__(self, folders: Collection[Path] = ()) -> None:
        self._folders = {_real(folder) for folder in folders}

    def __contains__(self, path: Path) -> bool:
        return bool(self._folders) and is_folder(path) and _real(path) in self._folders

    def fills(self, path: Path) -> bool:
        """Whether `path` is such a folder, or was only made to hold one."""
        if not self._folders or not is_folder(path):
            return False
        real = _real(path)
        above = any(real in folder.parents for folder in self._folders)
        return real in self._folders or (above and next(walk(path, self), None) is None)


def list_folder(folder: Path, excluded: Excluded) -> Iterator[tuple[str, Path]]:
    """The name and path of each visible entry, in the same order on every system."""
    if folder in excluded:
        raise InputError(
            f"{folder} cannot be both the pool and the place for its results. "
            f"Give the results a folder of their own, such as {folder / 'results'}."
        )
    with reading(folder):
        for name in visible_names(folder):
            if not excluded.fills(path := folder / name):
                yield portable(name), path


def list_matches(pattern: str, excluded: Excluded) -> Iterator[tuple[str, Path]]:
    """Each match of a glob, named by its path below the pattern's fixed start."""
    *parts, last = Path(pattern).parts
    base = Path()
    while parts and (not is_pattern(parts[0]) or is_folder(base / parts[0])):
        base /= parts.pop(0)
    rest = [*parts, last]
    if pattern.endswith(("/", os.sep)):
        rest.append("")
    elif last == "**":
        rest.append("*")
    found = {path.relative_to(base) for path in matches(base, rest)} - {Path()}
    everything = "**" in rest and rest[-1] == "*"
    for match in sorted(found, key=lambda match: [portable(part) for part in match.parts]):
        path = base / match
        if any(_is_clutter(part) for part in match.parts) or (everything and is_folder(path)):
            continue
        with reading(path):
            if excluded.fills(path) or any(base / up in excluded for up in match.parents[:-1]):
                continue
        yield portable(match.as_posix()), path


def portable(name: str) -> str:
    """A file's name as every system would spell it: macOS may store accents separately."""
    return unicodedata.normalize("NFC", name)


def absolute(path: Path) -> Path:
    """An absolute path that keeps its links, except where `..` makes them matter."""
    return Path(os.path.realpath(path) if ".." in path.parts else os.path.abspath(path))


def digest_path(path: Path, excluded: Excluded, line_end: bytes | None = None) -> str:
    """The SHA-256 of a file's bytes, or of a folder's visible files and their names.

    With `line_end`, it is the digest that the text files would have with that line end.
    """
    with reading(path):
        if is_file(path):
            return _digest_file(path, line_end)
        if not is_folder(path):
            os.stat(path)  # says why, if it is missing or a broken link
            raise InputError(f"{path} is not a file or a folder, so it cannot be an item.")
        files = walk(path, excluded)
        return folder_digest((name, _digest_file(file, line_end)) for name, file in files)


def folder_digest(files: Iterable[tuple[str, str]]) -> str:
    """Of each file's name and SHA-256, in the order of `walk`."""
    digest = hashlib.sha256(b"folder\0")
    for name, own in files:
        digest.update(f"{name}\0{own}\0".encode(errors="surrogatepass"))
    return digest.hexdigest()


def bare_digest(text: str) -> str:
    """A digest as onetake writes it: in lower case, and without `sha256:`."""
    return text.strip().lower().removeprefix("sha256:").lstrip()


def check_unchanged(item: Item, exclude: Collection[Path] = ()) -> None:
    """Refuse a file or folder item that is missing, or is not what went into the pool."""
    path = item.path
    if path is None:
        return
    if not exists(path):
        raise InputError(
            f"The item {quoted(item.id)} is missing from {path}. If the items were moved, or this "
            "machine has its own copy, point --items (items=) at them.",
            path=path,
        )
    if digest_path(path, Excluded(exclude)) == item.digest:
        return
    if advice := line_end_advice(path, item.digest, exclude):
        raise InputError(
            f"The item {quoted(item.id)} ({path}) has changed since the pool was made, but only "
            f"its line ends differ. {advice}",
            path=path,
        )
    raise InputError(
        f"The item {quoted(item.id)} ({path}) has changed since the pool was made. Put the "
        "original back, or take it out with `onetake retire` and bring in the new one with "
        "`onetake add`.",
        path=path,
    )


def line_end_advice(path: Path, digest: str, exclude: Collection[Path] = ()) -> str:
    """What to do, if `path` lacks this digest but would have it with LF, or CRLF, line ends."""
    excluded = Excluded(exclude)
    if not exists(path) or digest_path(path, excluded) == digest:
        return ""
    for end, attributes in ((b"\n", "* -text"), (b"\r\n", "* text=auto eol=crlf")):
        if digest_path(path, excluded, end) == digest:
            return (
                f"Git may have converted them. To undo that, put the line `{attributes}` in a "
                ".gitattributes beside the items, delete the items, and `git restore` them: git "
                "leaves a file as it is unless it is deleted first."
            )
    return ""


def walk(
    folder: Path, excluded: Excluded, prefix: str = "", above: tuple[Path, ...] = ()
) -> Iterator[tuple[str, Path]]:
    """Every visible file below `folder`. Links are followed, but not round in a circle."""
    real = _real(folder)
    if real in above:
        return
    for name in visible_names(folder):
        path = folder / name
        if is_file(path):
            yield prefix + portable(name), path
        elif is_folder(path) and path not in excluded:
            yield from walk(path, excluded, f"{prefix}{portable(name)}/", (*above, real))


def _digest_file(path: Path, line_end: bytes | None) -> str:
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        chunk = file.read(8000)
        convert = b"" if b"\0" in chunk else line_end  # git leaves binary files alone, too
        while chunk:
            if convert:
                chunk += file.read(1) if chunk.endswith(b"\r") else b""
                chunk = chunk.replace(b"\r\n", b"\n").replace(b"\n", convert)
            digest.update(chunk)
            chunk = file.read(_CHUNK_BYTES) if file.peek(1) else b""
    return digest.hexdigest()


def visible_names(folder: str | Path) -> list[str]:
    names = (name for name in os.listdir(folder) if name[0] != "." and not _is_clutter(name))
    return sorted(names, key=portable)


def _is_clutter(name: str) -> bool:
    """What Python, Explorer and Office leave beside people's files."""
    return name.lower() in _CLUTTER or name.startswith("~$")


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
