"""A private store for one process to fill and read, which leaves nothing behind.

SQLite keeps it in memory until it outgrows the cache, and then in a temporary file that the
operating system removes when the process ends, even by a kill.
"""

import contextlib
import os
import sqlite3
import threading
from collections.abc import Callable, Collection
from pathlib import Path
from typing import NoReturn, TypeVar

from onetake.errors import InputError, StorageError
from onetake.ledger.store import Reader, Transaction
from onetake.stores.sqlite.store import prepare_connection
from onetake.stores.sqlite.tables import SqliteTables
from onetake.stores.worker_locks import WorkerLocks

_CACHE_KIB = 32 << 10

T = TypeVar("T")


class TemporaryStore:
    """Implements `ledger.store.Store`, without workers, for a copy of the history in `folder`."""

    def __init__(self, folder: Path) -> None:
        self.location = str(folder)
        self.folder: Path | None = folder
        self._mutex = threading.RLock()
        self._pid: int | None = os.getpid()  # None once it is closed
        self._tables = self._use(lambda: self._open(folder))
        self._connection = self._tables.connection

    def read(self, work: Callable[[Reader], T]) -> T:
        return self._use(lambda: work(self._tables))

    def transact(self, work: Callable[[Transaction], T], *, durable: bool = True) -> T:
        def transact() -> T:
            self._tables.last_seal = None
            with self._connection:
                self._connection.execute("BEGIN")
                return work(self._tables)

        return self._use(transact)

    def sync(self) -> None:
        """Nothing here is meant to last."""

    def enlist(self) -> NoReturn:
        raise InputError(f"{self.location} was opened only to be read.")

    def lifeline(self) -> None:
        return None

    def absent(self, workers: Collection[str]) -> set[str]:
        """A copy cannot tell: they may be at work in someone's clone."""
        return set()

    def grace_s(self) -> float:
        return 0

    def close(self) -> None:
        if self._pid == os.getpid():
            with self._mutex, contextlib.suppress(sqlite3.Error):  # nothing in it can be lost
                self._pid = None
                self._connection.close()

    def _open(self, folder: Path) -> SqliteTables:
        with contextlib.ExitStack() as unless_ready:
            connection = sqlite3.connect("", isolation_level=None, check_same_thread=False)
            unless_ready.callback(connection.close)
            self._fill(tables := SqliteTables(connection, WorkerLocks(folder / "workers", "")))
            connection.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
            unless_ready.pop_all()
        return tables

    def _fill(self, tables: SqliteTables) -> None:
        prepare_connection(tables.connection, fresh=True)

    def _use(self, step: Callable[[], T]) -> T:
        # Before the mutex, which a fork may have copied locked. A connection must not cross one.
        if self._pid not in (None, os.getpid()):
            raise InputError(f"{self.location} was opened before a fork. Open it again.")
        with self._mutex:
            if self._pid is None:
                raise InputError(f"{self.location} has been closed. Open it again.")
            try:
                return step()
            except sqlite3.Error as error:
                raise StorageError(
                    f"the temporary copy of {self.location} failed: {error}. Check the free "
                    "space in the temporary folder, or name another in TMPDIR (TMP on Windows).",
                    path=self.location,
                ) from error
