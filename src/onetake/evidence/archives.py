"""An attempt's files as a stream: from its folder or an archive, to a digest, a copy or an archive.

The digest is the one that a folder has as an item. So hidden files are no part of an output. Nor is
what a link leads to outside the folder: it could be anything on this machine.
"""

import hashlib
import os
import stat
from collections.abc import Callable, Generator, Iterable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

from onetake.sources.files import folder_digest, portable, visible_names

_CHUNK_BYTES = 1 << 20


class Altered(Exception):
    """These are not the files that were sealed."""


class File:
    """One file of a stream, which is hashed as it is read. It is open until the next one comes."""

    def __init__(self, name: str, size: int, mode: int, read: Callable[[int], bytes]) -> None:
        self.name, self.size, self.mode = name, size, 0o755 if mode & stat.S_IXUSR else 0o644
        self._read, self._left, self._hash = read, size, hashlib.sha256()

    def read(self, size: int = _CHUNK_BYTES) -> bytes:
        """What is added to it meanwhile is left out."""
        chunk = self._read(min(size, self._left)) if self._left else b""
        self._left -= len(chunk)
        self._hash.update(chunk)
        return chunk

    def chunks(self) -> Iterator[bytes]:
        return iter(self.read, b"")

    def digest(self) -> str:
        while self._left and self.read():
            pass
        return self._hash.hexdigest()


Files = Generator[File, None, None]


class _Place(NamedTuple):
    path: str
    prefix: str = ""
    above: tuple[str, ...] = ()  # where links were followed, so that none leads round in a circle


def digest_of(files: Iterable[File], visit: Callable[[File], object] = id) -> str:
    """`visit` may read each file as it passes."""

    def each() -> Iterator[tuple[str, str]]:
        for file in files:
            visit(file)
            yield file.name, file.digest()

    return folder_digest(each())


def in_folder(folder: Path) -> Files:
    """Those that can be read. A folder that is missing has none."""
    return _below(_Place(os.fspath(folder)), folder)


def _below(place: _Place, top: Path) -> Files:
    try:
        names = visible_names(place.path)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return
    for name in names:
        path, shown, above = place.path + os.sep + name, place.prefix + portable(name), place.above
        try:
            facts = os.lstat(path)
            if stat.S_ISLNK(facts.st_mode) or getattr(facts, "st_reparse_tag", False):
                real, here = (Path(os.path.realpath(each)) for each in (path, place.path))
                leads_back = here.is_relative_to(real) or str(real) in above
                if (
                    leads_back
                    or not real.is_relative_to(os.path.realpath(top))
                    or not real.exists()
                ):
                    continue
                facts, above = real.stat(), (*above, str(real))
            # An empty one need not be opened, and most attempts have one.
            opened = open(path, "rb", 0) if stat.S_ISREG(facts.st_mode) and facts.st_size else None  # noqa: SIM115
        except (FileNotFoundError, PermissionError):
            continue
        if opened:
            with opened:
                yield File(shown, facts.st_size, facts.st_mode, opened.read)
        elif stat.S_ISREG(facts.st_mode):
            yield File(shown, 0, facts.st_mode, bytes)
        elif stat.S_ISDIR(facts.st_mode):
            yield from _below(_Place(path, f"{shown}/", above), top)


def in_archive(archive: IO[bytes]) -> Files:
    import tarfile

    try:
        with tarfile.open(fileobj=archive, mode="r|", bufsize=1 << 16) as members:
            for member in members:
                content = members.extractfile(member) if member.type == tarfile.REGTYPE else None
                if content is None or member.issparse():
                    raise Altered
                yield File(member.name, member.size, member.mode, content.read)
    except tarfile.TarError:
        raise Altered from None


def pack(files: Iterable[File], archive: IO[bytes]) -> str:
    """Write a tar archive, and return the digest of what went into it."""
    import tarfile

    def add(file: File) -> None:
        member = tarfile.TarInfo(file.name)
        member.size, member.mode = file.size, file.mode
        source: Any = file
        members.addfile(member, source)

    with tarfile.open(fileobj=archive, mode="w|", bufsize=1 << 16) as members:
        return digest_of(files, add)


def unpack(file: File, folder: Path) -> None:
    """Write one file below `folder`, which holds no link."""
    parts = file.name.split("/")
    is_plain = all(Path(part).name == part and part.strip(". ") for part in parts)
    if not is_plain or "\0" in file.name or (os.name == "nt" and ":" in file.name):
        raise Altered
    (path := folder.joinpath(*parts)).parent.mkdir(parents=True, exist_ok=True)
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, file.mode)) as copy:
        copy.writelines(file.chunks())
