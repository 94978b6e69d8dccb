"""Kernel file locks. The kernel drops one when its last holder dies, however it dies."""

import _thread
import errno
import os
import sys
import time
from collections.abc import Callable

from onetake.errors import StorageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Self

if sys.platform == "win32":
    from onetake.system.locks import windows_locks

    lock_descriptor = windows_locks.lock_descriptor
    unlock_descriptor = windows_locks.unlock_descriptor

    _MODES = {
        os.O_RDONLY: "rb",
        os.O_RDWR: "r+b",
        os.O_RDWR | os.O_CREAT: "a+b",
        os.O_RDWR | os.O_CREAT | os.O_EXCL: "x+b",
    }
else:
    import fcntl

    # A link is never followed and a FIFO never blocks.
    _ALWAYS = os.O_NOFOLLOW | os.O_NONBLOCK

    def lock_descriptor(fd: int, *, shared: bool, block: bool) -> bool:
        mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        try:
            fcntl.flock(fd, mode if block else mode | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def unlock_descriptor(fd: int) -> None:
        fcntl.flock(fd, fcntl.LOCK_UN)


_ENOTSUPP = 524  # the Linux kernel's own code, which some cluster file systems let out
NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP, _ENOTSUPP)
_NO_WINDOWS_LOCKS = (1, 50)  # ERROR_INVALID_FUNCTION, as from WSL's share, and ERROR_NOT_SUPPORTED
_POLL_S = 0.005
_SLICE_S = 0.25  # Windows delivers Ctrl-C only between waits

_open_files: set["LockFile"] = set()
_opening = _thread.RLock()  # keeps a fork from copying a descriptor that is not yet listed


class LockFile:
    """An open file and the lock taken through it. A forked child inherits neither.

    Open it for writing to lock it exclusively: NFS allows nothing else.
    """

    def __init__(self, path: str, flags: int) -> None:
        self.path = path
        with _opening:
            if sys.platform == "win32":
                # Ctrl-C during `os.open` would leak a descriptor, and pin its file until we exit.
                self._owner = open(path, _MODES[flags], buffering=0)  # noqa: SIM115
                self.fd = self._owner.fileno()
            else:
                self.fd = os.open(path, flags | _ALWAYS, 0o666)
            _open_files.add(self)

    def try_lock(self, *, shared: bool = False) -> bool:
        """Take the lock if that needs no waiting."""
        try:
            return lock_descriptor(self.fd, shared=shared, block=False)
        except OSError as error:
            winerror = getattr(error, "winerror", None)
            if error.errno not in NO_LOCKS and winerror not in _NO_WINDOWS_LOCKS:
                raise
            raise StorageError(
                f"the file system that holds {self.path} has no file locks ({error.strerror}). "
                "Use a local folder, or mount it with locking turned on.",
                path=self.path,
            ) from error

    def lock(self, keep_waiting: Callable[[float], bool], *, shared: bool = False) -> bool:
        """Sleep in the kernel until the lock is had, or `keep_waiting(waited_s)` says no.

        Unless this returns True the file is closed: a blocked request cannot be withdrawn, so it
        stays with a thread that lets go as soon as it is granted.
        """
        if self.try_lock(shared=shared):
            return True
        answered, settled = _thread.allocate_lock(), _thread.allocate_lock()
        answered.acquire()
        failures: list[Exception] = []

        def block() -> None:
            try:
                lock_descriptor(self.fd, shared=shared, block=True)
            except Exception as error:
                failures.append(error)
            if not settled.acquire(blocking=False):  # the caller gave up first
                self.close()
            answered.release()

        began = time.monotonic()
        granted = False
        try:
            _thread.start_new_thread(block, ())
        except RuntimeError:  # a limit on threads, or Python 3.12 as it exits
            return self._poll(keep_waiting, shared)
        try:
            while not answered.acquire(timeout=_SLICE_S):
                if not keep_waiting(time.monotonic() - began):
                    return False
            if failures:
                raise failures[0]
            granted = True
        finally:
            if not granted and not settled.acquire(blocking=False):  # the thread finished first
                self.close()
        return True

    def held_by_another(self) -> bool:
        """Whether it is locked exclusively. Probes lock it shared, so none sees another."""
        if is_free := self.try_lock(shared=True):
            self.unlock()  # Windows frees a closed file's locks only later
        return not is_free

    def unlock(self) -> None:
        """Drop the lock, also for processes that inherited the descriptor."""
        unlock_descriptor(self.fd)

    def read(self, most_bytes: int) -> bytes:
        """The start of the file. Threads may read at the same time."""
        if sys.platform != "win32":
            return os.pread(self.fd, most_bytes, 0)
        with _opening:
            os.lseek(self.fd, 0, os.SEEK_SET)
            return os.read(self.fd, most_bytes)

    def close(self) -> None:
        """Close the file. May be repeated."""
        with _opening:
            fd, self.fd = self.fd, -1
            _open_files.discard(self)
            try:
                if sys.platform == "win32":
                    self._owner.close()
                elif fd >= 0:
                    os.close(fd)
            except OSError:
                pass  # it is closed all the same, and its lock is gone

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _poll(self, keep_waiting: Callable[[float], bool], shared: bool) -> bool:
        began, granted = time.monotonic(), False
        try:
            while not granted and keep_waiting(time.monotonic() - began):
                time.sleep(_POLL_S)
                granted = self.try_lock(shared=shared)
        finally:
            if not granted:
                self.close()
        return granted


def is_locked(path: str) -> bool:
    """Whether someone holds the file exclusively."""
    try:
        file = LockFile(path, os.O_RDONLY)
    except FileNotFoundError:
        return False
    with file:
        return file.held_by_another()


def _close_inherited() -> None:
    # Closing leaves the parent's lock alone; unlocking would drop it.
    for file in list(_open_files):
        file.close()
    _opening.release()


if sys.platform != "win32":
    os.register_at_fork(
        before=_opening.acquire, after_in_parent=_opening.release, after_in_child=_close_inherited
    )
