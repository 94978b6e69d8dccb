"""OFD locks that stand in for SQLite's own, should the program drop those.

SQLite takes POSIX locks, and a process loses them all when it closes any descriptor of the file,
as it does by copying or uploading the registry. The next process to close the database would then
believe itself the last, and delete the write-ahead log that this one still writes.
"""

import contextlib
import os
import sqlite3
import time

from onetake.system.locks import range_locks
from onetake.system.locks.file_locks import LockFile

OUTSIDER_WAIT_S = 30  # only a program that bypasses the gate can hold one of SQLite's locks
_POLL_S = 0.005

# (start, length), as fixed by SQLite's file format. In the database:
_PENDING = (0x40000000, 1)  # whoever begins to read takes it for a moment
_SHARED = (0x40000002, 510)  # deleting the log needs it exclusively
# In the log's index, the -shm file:
_READ_MARK_0 = (123, 1)  # a checkpoint needs it exclusively
_IN_USE = (128, 1)  # whoever gets it exclusively truncates the index

# Closing these would drop the locks of the program's own connections to the same database.
_spare_files: set[LockFile] = set()


class BackupLocks:
    """Those of one connection. Where there are no OFD locks, it takes none."""

    def __init__(self, database: str) -> None:
        self._database = database
        self._files: dict[str, LockFile] = {}
        self._enabled = range_locks.POSIX_LOCKS

    @property
    def protect_log(self) -> bool:
        """Whether a connection in WAL mode may stay open outside the gate."""
        return not range_locks.POSIX_LOCKS or (self._enabled and "-shm" in self._files)

    def keep_log(self) -> None:
        """Let nobody delete the log. Call it before SQLite opens that."""
        self._wait_for("", _SHARED, shared=True)

    def keep_index(self) -> None:
        """Let nobody truncate the log's index. Call it once SQLite has opened that."""
        self._wait_for("-shm", _IN_USE, shared=True)

    def hold_off_checkpoints(self) -> bool:
        """Keep what a read sees from being overwritten. False while a checkpoint is running."""
        return self._try_lock("-shm", _READ_MARK_0, shared=True)

    def allow_checkpoints(self) -> None:
        self._unlock("-shm", _READ_MARK_0)

    def keep_readers_out(self) -> None:
        """After BEGIN EXCLUSIVE. A reader would take the rollback journal for a crashed one's."""
        if self._enabled:
            range_locks.unlock_posix(self._file("").fd, *_PENDING)
            self._wait_for("", _PENDING, shared=False)

    def let_readers_in(self) -> None:
        self._unlock("", _PENDING)

    def unlock(self) -> None:
        """Call it before SQLite closes or changes its journal mode, which these locks prevent."""
        for suffix in self._files:
            self._unlock(suffix, (0, 0))

    def close(self) -> None:
        """After `unlock`, and after the connection has closed."""
        while self._files:
            _spare_files.add(self._files.popitem()[1])
        for file in list(_spare_files):
            with contextlib.suppress(KeyError, OSError):  # another thread has taken it
                if not _may_be_locked(file):
                    _spare_files.remove(file)
                    file.close()

    def _wait_for(self, suffix: str, span: tuple[int, int], *, shared: bool) -> None:
        deadline = time.monotonic() + OUTSIDER_WAIT_S
        while not self._try_lock(suffix, span, shared=shared):
            if time.monotonic() > deadline:
                raise sqlite3.OperationalError("database is locked by another program")
            time.sleep(_POLL_S)

    def _try_lock(self, suffix: str, span: tuple[int, int], *, shared: bool) -> bool:
        try:
            return not self._enabled or range_locks.try_lock(
                self._file(suffix).fd, *span, shared=shared
            )
        except range_locks.Unsupported:
            self._enabled = False
            return True

    def _unlock(self, suffix: str, span: tuple[int, int]) -> None:
        if suffix in self._files:
            with contextlib.suppress(range_locks.Unsupported):
                range_locks.unlock(self._files[suffix].fd, *span)

    def _file(self, suffix: str) -> LockFile:
        if suffix not in self._files:
            self._files[suffix] = _spare_or_new(self._database + suffix)
        return self._files[suffix]


def _spare_or_new(path: str) -> LockFile:
    for file in list(_spare_files):
        with contextlib.suppress(KeyError, OSError):  # another thread took it, or a fork closed it
            if file.path == path and os.path.samestat(os.fstat(file.fd), os.stat(path)):
                _spare_files.remove(file)
                return file
    return LockFile(path, os.O_RDWR)


def _may_be_locked(file: LockFile) -> bool:
    """The index exists for as long as any connection in WAL mode does."""
    index = file.path.removesuffix("-shm") + "-shm"
    return file.fd >= 0 and os.fstat(file.fd).st_nlink > 0 and os.path.exists(index)
