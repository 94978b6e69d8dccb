"""Files that appear whole and already locked, and looking at them without harm to anyone."""

import contextlib
import errno
import os
import stat
import sys
import time
from collections.abc import Callable

from onetake.system.locks.file_locks import LockFile
from onetake.system.storage.mounts import Mount

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    _T = TypeVar("_T")

_WINDOWS = sys.platform == "win32"
_TIMEOUT_S = 2.0
_LOOKS = 100
_NEW = os.O_RDWR | os.O_CREAT | os.O_EXCL


class MarkerFile:
    """A marker that this process puts in place and keeps locked. Change it under the gate."""

    def __init__(self, path: str, draft: str, content: bytes, mount: Mount) -> None:
        self.path = path
        self.draft, self.content, self.mount = draft, content, mount
        self._file: LockFile | None = None
        self._identity: os.stat_result | None = None

    def place(self, *, replacing: bool) -> None:
        """Write the draft, and give it the marker's name.

        Unless `replacing`, that raises `FileExistsError` if the name is taken. The file system
        decides, so this holds against other machines and programs that never meet the gate.
        """
        try:
            file = self._write_draft()
            if _WINDOWS:  # an open file cannot be moved; the gate covers the moment without a lock
                self._identity = os.fstat(file.fd)  # so that Ctrl-C in the move leaves no marker
                file.close()
                patiently(lambda: (os.replace if replacing else os.rename)(self.draft, self.path))
                self._finish_or_remove(self._reopen)
            elif replacing:
                os.replace(self.draft, self.path)
            else:
                self._add()
        except BaseException:
            with contextlib.suppress(OSError):
                self.close()
                os.unlink(self.draft)
            raise

    def is_in_place(self) -> bool:
        """Whether the path still leads to this very file, with the content that was written."""
        if self._file is None or self._identity is None:
            return False
        try:
            now = os.lstat(self.path)
            if not os.path.samestat(self._identity, now) or now.st_size != len(self.content):
                return False
            if self._file.fd >= 0:
                return self._file.read(now.st_size) == self.content
            with LockFile(self.path, os.O_RDONLY) as file:  # a closed file's number may be reused
                return file.read(now.st_size) == self.content
        except (FileNotFoundError, NotADirectoryError):
            return False

    def amend(self, ending: bytes) -> None:
        """Write over the last bytes, if the disk allows."""
        assert self._file is not None
        kept = self.content[: -len(ending)]
        with contextlib.suppress(OSError):
            os.lseek(self._file.fd, len(kept), os.SEEK_SET)
            written = os.write(self._file.fd, ending)
            self.content = kept + ending[:written] + self.content[len(kept) + written :]

    def remove(self) -> None:
        """Remove whatever is at the marker's path."""
        if _WINDOWS:
            self.close()
        remove(self.path)
        self._identity = None

    def descriptors(self) -> list[int]:
        return [self._file.fd] if self._file else []

    def close(self) -> None:
        """Unlock the file, also for processes that inherited it. May be repeated."""
        if self._file is not None and self._file.fd >= 0:
            try:
                self._file.unlock()
            except OSError:
                pass  # closing unlocks it too, if nobody inherited it
            finally:
                self._file.close()

    def _write_draft(self) -> LockFile:
        try:
            file = self._file = LockFile(self.draft, _NEW)
        except FileExistsError:  # a run was killed as it wrote this
            remove(self.draft)
            file = self._file = LockFile(self.draft, _NEW)
        rest = self.content
        while rest:
            rest = rest[os.write(file.fd, rest) :]
        if sys.platform != "win32":
            self._lock(file)
            if self._identity and self._identity.st_mode & 0o044 != 0o044:
                with contextlib.suppress(OSError):  # some mounts have no modes
                    os.fchmod(file.fd, 0o644)  # every account that shares the area must see it
        return file

    def _lock(self, file: LockFile) -> None:
        self._identity = os.fstat(file.fd)
        if not file.try_lock():
            raise PermissionError(errno.EACCES, "another program has locked it", file.path)

    def _reopen(self) -> None:
        file = self._file = patiently(lambda: LockFile(self.path, os.O_RDWR))
        patiently(lambda: self._lock(file))

    def _add(self) -> None:
        try:
            os.link(self.draft, self.path)
        except FileExistsError:
            if os.stat(self.draft).st_nlink != 2:  # NFS says so to a request that it got twice
                raise
        except FileNotFoundError:
            raise
        except OSError:  # no hard links here, so the marker is empty for a moment
            os.close(os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666))
            self._finish_or_remove(lambda: os.replace(self.draft, self.path))
            return
        self._finish_or_remove(self._drop_link)

    def _drop_link(self) -> None:
        if self.mount.links_share_locks:
            remove(self.draft)
            return
        self.close()
        remove(self.draft)
        self._write_draft()
        os.replace(self.draft, self.path)

    def _finish_or_remove(self, step: Callable[[], None]) -> None:
        try:
            step()
        except FileNotFoundError:  # the area was emptied, so the name may no longer be ours
            raise
        except BaseException:
            self.remove()
            raise


def look(path: str, most_bytes: int) -> tuple[bool, bytes | str] | None:
    """Whether a file is locked, and its content or why it has none. None if nothing is there."""
    for _ in range(_LOOKS):
        try:
            if not stat.S_ISREG(mode := os.lstat(path).st_mode):
                kinds = {stat.S_IFDIR: "a folder", stat.S_IFLNK: "a link"}
                return False, f"it is {kinds.get(stat.S_IFMT(mode), 'special')}, not a file"
            if seen := patiently(lambda: _look_once(path, most_bytes)):
                return seen
        except FileNotFoundError:
            return None
        except PermissionError as error:
            return False, error.strerror or str(error)
        except OSError as error:
            # It was replaced meanwhile, by a link or on NFS. Other errors are not the marker's.
            if error.errno not in (errno.ELOOP, errno.ESTALE):
                raise
    return False, "it keeps changing"


def _look_once(path: str, most_bytes: int) -> tuple[bool, bytes | str] | None:
    with LockFile(path, os.O_RDONLY) as file:
        locked, seen = file.held_by_another(), os.fstat(file.fd)
        if not os.path.samestat(seen, os.lstat(path)):
            return None  # it was released after we opened it, so its free lock proves nothing
        try:
            return locked, file.read(min(seen.st_size + 1, most_bytes))
        except PermissionError as error:  # an SMB lock forbids reading
            return locked, error.strerror or str(error)


def remove(path: str) -> None:
    """Remove a file, or a link and not what it leads to. A missing one is fine."""
    try:
        if _WINDOWS:
            patiently(lambda: os.unlink(path))
        else:
            os.unlink(path)
    except FileNotFoundError:
        return


def patiently(step: "Callable[[], _T]") -> "_T":
    """On Windows, retry while a reader or a virus scanner has the file open."""
    if _WINDOWS:
        deadline = time.monotonic() + _TIMEOUT_S
        while time.monotonic() < deadline:
            with contextlib.suppress(PermissionError):
                return step()
            time.sleep(0.002)
    return step()
