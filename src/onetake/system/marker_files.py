"""Files that appear whole and already locked, and that others can look at without harm."""

import contextlib
import errno
import os
import stat
import sys
import time
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from onetake.system.locks import LockFile

_T = TypeVar("_T")

_WINDOWS = sys.platform == "win32"
_PATIENCE_S = 2.0
_LOOKS = 100


class Sight(NamedTuple):
    """What is at a marker's path. Without `content`, `problem` says why there is none."""

    locked: bool
    content: bytes | None
    problem: str = ""


def look(path: str, most_bytes: int) -> Sight | None:
    """Read a marker and test its lock, or return None if nothing is there. Never blocks."""
    for _ in range(_LOOKS):
        try:
            if not stat.S_ISREG(mode := os.lstat(path).st_mode):
                return Sight(False, None, f"it is {_kind(mode)}, not a file")
            if sight := _patiently(lambda: _look_once(path, most_bytes)):
                return sight
        except FileNotFoundError:
            return None
        except OSError as error:
            if error.errno != errno.ESTALE:  # NFS's word for "replaced since you opened it"
                return Sight(False, None, error.strerror or str(error))
    return Sight(False, None, "it keeps changing")


def _look_once(path: str, most_bytes: int) -> Sight | None:
    with LockFile(path, os.O_RDONLY) as file:
        locked = not file.try_lock(shared=True)
        if not locked:
            file.unlock()
        seen = os.fstat(file.fd)
        if not os.path.samestat(seen, os.lstat(path)):
            return None  # it was released after we opened it, so its free lock proves nothing
        try:
            return Sight(locked, _read(file, min(seen.st_size + 1, most_bytes)))
        except OSError as error:  # an SMB lock forbids reading
            return Sight(locked, None, error.strerror or str(error))


def _read(file: LockFile, most_bytes: int) -> bytes:
    os.lseek(file.fd, 0, os.SEEK_SET)
    return os.read(file.fd, most_bytes)


def _kind(mode: int) -> str:
    return "a folder" if stat.S_ISDIR(mode) else "a link" if stat.S_ISLNK(mode) else "special"


class MarkerFile:
    """A marker that this process puts in place and keeps locked. Change it under the gate."""

    def __init__(self, path: str, content: bytes) -> None:
        self.path = path
        self._content = content
        self._file: LockFile | None = None
        self._identity: os.stat_result | None = None

    def place(self, draft: str) -> None:
        """Write and lock the file `draft`, then move it over whatever is at the marker's path."""
        file = self._file = _create(draft)
        try:
            self._fill(file)
            if _WINDOWS:  # an open file cannot be moved; the gate covers the moment without a lock
                file.close()
                _patiently(lambda: os.replace(draft, self.path))
                file = self._file = _patiently(lambda: LockFile(self.path, os.O_RDWR))
            self._identity = os.fstat(file.fd)
            _patiently(lambda: _lock(file))
            if not _WINDOWS:
                os.replace(draft, self.path)
        except BaseException:
            with contextlib.suppress(OSError):
                os.unlink(draft)
            raise

    def is_in_place(self) -> bool:
        """Whether the path still leads to this very file, with the words that were written."""
        if self._file is None or self._identity is None:
            return False
        try:
            now = os.lstat(self.path)
            if not os.path.samestat(self._identity, now) or now.st_size != len(self._content):
                return False
            # A forked child has no descriptor to read from.
            return self._file.fd < 0 or _read(self._file, now.st_size) == self._content
        except OSError:
            return False

    def remove(self) -> None:
        """Remove whatever is at the marker's path."""
        if _WINDOWS:
            self.close()
        remove(self.path)

    def descriptors(self) -> list[int]:
        return [self._file.fd] if self._file else []

    def close(self) -> None:
        """Unlock the file, also for processes that inherited it. May be repeated."""
        if self._file is not None and self._file.fd >= 0:
            with contextlib.suppress(OSError), self._file:
                self._file.unlock()

    def _fill(self, file: LockFile) -> None:
        rest = self._content
        while rest:
            rest = rest[os.write(file.fd, rest) :]
        if sys.platform != "win32" and os.fstat(file.fd).st_mode & 0o044 != 0o044:
            with contextlib.suppress(OSError):  # some mounts have no modes
                os.fchmod(file.fd, 0o644)  # every account that shares the area must see the holder


def _create(path: str) -> LockFile:
    flags = os.O_RDWR | os.O_CREAT | os.O_EXCL
    try:
        return LockFile(path, flags)
    except FileExistsError:  # a run was killed as it wrote this
        remove(path)
        return LockFile(path, flags)


def _lock(file: LockFile) -> None:
    if not file.try_lock():
        raise PermissionError(errno.EACCES, "another program has locked it", file.path)


def reserve(path: str) -> bool:
    """Create an empty file unless one is there. The server decides, so this needs no locks."""
    try:
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666))
    except FileExistsError:
        return False
    return True


def remove(path: str) -> None:
    """Remove a file, or a link and not what it leads to. A missing one is fine."""
    try:
        _patiently(lambda: os.unlink(path))
    except FileNotFoundError:
        return


def _patiently(step: Callable[[], _T]) -> _T:
    """On Windows, a file that a looker or a virus scanner has open resists for a moment."""
    if _WINDOWS:
        deadline = time.monotonic() + _PATIENCE_S
        while time.monotonic() < deadline:
            with contextlib.suppress(PermissionError):
                return step()
            time.sleep(0.002)
    return step()
