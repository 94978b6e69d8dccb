"""A gate lock: a short critical section between processes, on a file that is never deleted."""

import contextlib
import os
import time
from collections.abc import Callable

from onetake.errors import StorageError
from onetake.system.locks.file_locks import LockFile
from onetake.text import notice

NOTICE_AFTER_S = 2.0
GIVE_UP_AFTER_S = 30.0
_NAPS_S = (0.0005, 0.002, 0.005, 0.01, 0.02, 0.03, *[0.05] * 4, *[0.1] * 4)


class GateBusy(StorageError):
    """Another holds the gate."""


class GateLock:
    """One holder at a time. A waiter says whom it waits for, and gives up in the end.

    `progress` returns something that changes while a holder is doing real work; each change
    restarts the waiter's timeout. The file stays open between uses, until `close`. A `signed` gate
    holds its last holder's pid. One `GateLock` is for one thread at a time.
    """

    def __init__(
        self, path: str, *, progress: Callable[[], object] = lambda: None, signed: bool = True
    ) -> None:
        self.path = path
        self._signed = signed
        self._progress = progress
        self._file: LockFile | None = None
        self.is_locked = False  # ahead of `with`

    def __enter__(self) -> None:
        if self._file is None or self._file.fd < 0:  # first use, or a forked child
            self._file = self._open()
        try:
            if self.is_locked:
                self.is_locked = False
            elif not self._file.try_lock() and not _try_again(self._file):
                self._queue(self._file)
            if self._signed:
                self._sign(self._file)
        except BaseException:
            self.close()
            raise

    def lock_now(self) -> None:
        """Lock it for a `with` that follows, which then does not wait. Or raise `GateBusy`."""
        if self._file is None or self._file.fd < 0:
            self._file = self._open()
        if not self._file.try_lock():
            raise self._gave_up()
        self.is_locked = True

    def __exit__(self, *_: object) -> None:
        if self._file is not None and self._file.fd >= 0:
            self._file.unlock()

    def close(self) -> None:
        self.is_locked = False
        if self._file is not None:
            self._file.close()

    def _queue(self, file: LockFile) -> None:
        self._file = None  # unless it is granted, `lock` closes the file when that is safe
        if not file.lock(self._keep_waiting()):
            raise self._gave_up(self._holder())
        self._file = file

    def _gave_up(self, holder: str = "another process") -> GateBusy:
        return GateBusy(
            f"gave up after {GIVE_UP_AFTER_S:g} s waiting for {holder}, which holds "
            f"{self.path}. It may be suspended: resume or end it, then try again.",
            path=self.path,
        )

    def _open(self) -> LockFile:
        # No O_CREAT on an existing file: Linux refuses that on another account's file in /tmp.
        try:
            file = LockFile(self.path, os.O_RDWR)
        except FileNotFoundError:
            with contextlib.suppress(FileExistsError):
                os.close(os.open(self.path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o666))
            file = LockFile(self.path, os.O_RDWR)
        # At every opening, since its maker may have died before it got here.
        with contextlib.suppress(OSError):  # it is another account's, or the mount has no modes
            found = os.fstat(file.fd)
            if self._signed and found.st_nlink == 1 and found.st_mode & 0o666 != 0o666:
                os.chmod(file.fd if os.chmod in os.supports_fd else self.path, 0o666)
        return file

    def _sign(self, file: LockFile) -> None:
        try:
            if file.read(12) != (signature := b"%-11d\n" % os.getpid()):
                os.lseek(file.fd, 0, os.SEEK_SET)
                os.write(file.fd, signature)
        except OSError:
            pass  # only a waiter's message needs it, so a full disk is no reason to fail

    def _holder(self) -> str:
        try:
            with open(self.path, "rb") as file:
                return f"pid {int(file.read(12))}"
        except (OSError, ValueError):
            return _suspended_with(self.path) or "another process"

    def _keep_waiting(self) -> Callable[[float], bool]:
        seen, since, told = None, time.monotonic(), False

        def keep_waiting(waited_s: float) -> bool:
            nonlocal seen, since, told
            if (now := self._progress()) != seen:
                seen, since = now, time.monotonic()
            if waited_s >= NOTICE_AFTER_S and not told:
                told = True
                notice(f"waiting for {self._holder()}, which holds {self.path}")
            return time.monotonic() - since < GIVE_UP_AFTER_S

        return keep_waiting


def _suspended_with(path: str) -> str | None:
    """A stopped process that has the file open. Whoever holds an unsigned gate for long is one."""
    import psutil

    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            stopped = process.status() == psutil.STATUS_STOPPED
            if stopped and any(file.path == path for file in process.open_files()):
                return f"pid {process.pid}"
    return None


def _try_again(file: LockFile) -> bool:
    """Sleep before queueing in the kernel, which wakes every waiter at each of the holder's exits.

    A busy gate then stays with one process for a while, whose caches are warm.
    """
    for nap_s in _NAPS_S:
        time.sleep(nap_s)
        if file.try_lock():
            return True
    return False
