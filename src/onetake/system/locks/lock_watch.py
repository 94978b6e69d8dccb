"""Sleeping until another process lets go of a file's lock."""

import contextlib
import os
import sys
import threading
import time

from onetake.system.locks.file_locks import LockFile, is_locked, lock_descriptor

if sys.platform == "win32":
    _POLL_S = 0.01

    def await_unlock(path: str, timeout_s: float) -> bool:
        """Sleep until the file is unlocked or the time is up. False if it was not locked."""
        # Blocking needs the file open, and its holder cannot delete an open file.
        deadline, slept = time.monotonic() + timeout_s, False
        with contextlib.suppress(OSError):
            while is_locked(path) and (left_s := deadline - time.monotonic()) > 0:
                time.sleep(min(_POLL_S, left_s))
                slept = True
        return slept

else:
    # A blocked request cannot be withdrawn, so all waits on one file share a thread.
    _watches: dict[tuple[int, int], threading.Event] = {}
    os.register_at_fork(after_in_child=_watches.clear)

    def await_unlock(path: str, timeout_s: float) -> bool:
        """Sleep until the file is unlocked or the time is up. False if it was not locked."""
        try:
            if not is_locked(path):
                return False
            unlocked = _watch(path)
        except (OSError, RuntimeError):  # it has just gone, or no thread can be started
            return False
        unlocked.wait(timeout_s)
        return True

    def _watch(path: str) -> threading.Event:
        file, fresh = LockFile(path, os.O_RDONLY), threading.Event()
        seen = os.fstat(file.fd)
        key = (seen.st_dev, seen.st_ino)
        if (unlocked := _watches.setdefault(key, fresh)) is not fresh:
            file.close()
            return unlocked
        try:
            threading.Thread(target=_block, args=(file, key), daemon=True).start()
        except RuntimeError:
            del _watches[key]
            file.close()
            raise
        return unlocked

    def _block(file: LockFile, key: tuple[int, int]) -> None:
        import signal

        # A signal that lands here would neither wake the waiter nor reach `hold`'s command.
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        with file:
            try:
                lock_descriptor(file.fd, shared=True, block=True)
            except OSError:
                time.sleep(0.05)  # a mount that cannot block is polled
            unlocked = _watches.pop(key)
        unlocked.set()
