"""An attempt's files as a stream: from its folder or an archive, to a digest, a copy or an archive.

The digest is the one that a folder has as an item. So hidden files are no part of an output. Nor is
what a link leads to outside the folder: it could be anything on this machine.
"""

import contextlib
import errno
import hashlib
import io
import os
import stat
from collections.abc import Callable, Generator, Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from onetake.sources.files import folder_digest, portable, visible_names

_CHUNK_BYTES = 1 << 20
_MOST_LEVELS = 200  # Python makes and removes folders by recursion
# No wait would mend these, unlike a disk's or a mount's failure.
_UNREADABLE = (errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.ELOOP, errno.ENAMETOOLONG)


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


def digest_of(files: Iterable[File], visit: Callable[[File], object] = id) -> str:
    """`visit` may read each file as it passes."""

    def each() -> Iterator[tuple[str, str]]:
        for file in files:
            visit(file)
            yield file.name, file.digest()

    return folder_digest(each())


def in_folder(folder: Path) -> Files:
    """Those that can be read. A folder that is missing has none."""
    return _at(os.fspath(folder), "", ())


def _at(path: str, name: str, above: tuple[str, ...]) -> Files:
    """`above` are the folders that led here. A link is spelt as its target is, to show a circle."""
    try:
        facts = os.lstat(path) if above else os.stat(path)
        if stat.S_ISLNK(facts.st_mode) or (above and getattr(facts, "st_reparse_tag", False)):
            real, top = Path(os.path.realpath(path)), os.path.realpath(above[0])
            if not real.is_relative_to(top):
                return
            facts = os.stat(path := str(above[0] / real.relative_to(top)))
        if stat.S_ISDIR(facts.st_mode) and path not in above and len(above) < _MOST_LEVELS:
            prefix, above = name and f"{name}/", (*above, path)
            for each in visible_names(path):
                yield from _at(path + os.sep + each, prefix + portable(each), above)
        elif stat.S_ISREG(facts.st_mode) and above:
            # An empty one need not be opened, and most attempts have one.
            with open(path, "rb", 0) if facts.st_size else io.BytesIO() as opened:
                yield File(name, facts.st_size, facts.st_mode, opened.read)
    except OSError as error:
        if error.errno not in _UNREADABLE:
            raise


@contextlib.contextmanager
def in_archive(archive: IO[bytes]) -> Iterator[Files]:
    import tarfile

    def files() -> Files:
        for member in iter(tar.next, None):
            if member.type != tarfile.REGTYPE or member.issparse() or member.size < 0:
                raise Altered
            yield File(member.name, member.size, member.mode, tar.extractfile(member).read)
            tar.members.clear()  # or memory grows with the number of files

    tar: Any
    try:
        with tarfile.open(fileobj=archive, mode="r|", bufsize=1 << 16) as tar:
            yield files()
    except tarfile.TarError:
        raise Altered from None


def pack(files: Iterable[File], archive: IO[bytes]) -> str:
    """Write a tar archive, and return the digest of what went into it."""
    import tarfile

    def add(file: File) -> None:
        member = tarfile.TarInfo(file.name)
        member.size, member.mode = file.size, file.mode
        tar.addfile(member, file)
        tar.members.clear()

    tar: Any
    with tarfile.open(fileobj=archive, mode="w|", bufsize=1 << 16) as tar:
        return digest_of(files, add)


def unpack(file: File, folder: Path) -> None:
    """Write one file below `folder`, which is absolute and holds no link."""
    path = os.sep.join([str(folder), *(parts := file.name.split("/"))])
    # `abspath` changes what holds `..`, and on Windows a device's name or a last dot.
    is_odd = any(sign in file.name for sign in ("\0\\:" if os.name == "nt" else "\0"))
    if is_odd or os.path.abspath(path) != path or len(parts) > _MOST_LEVELS:
        raise Altered
    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        with open(os.open(path, flags | getattr(os, "O_BINARY", 0), file.mode), "wb") as copy:
            copy.writelines(file.chunks())
    except (FileExistsError, NotADirectoryError):  # no folder has one name twice
        raise Altered from None
