"""The embedded store: SQLite in a folder, behind one kernel-lock gate.

Every write, checkpoint, open and close happens inside the gate. That makes one writer at a time,
ends "database is locked", and avoids the WAL-reset bug of SQLite before 3.51.3, which needs two
connections writing or checkpointing at once.
"""

import atexit
import contextlib
import os
import sqlite3
import threading
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import TypeVar

from onetake.errors import InputError, StorageError
from onetake.ledger.history import check_format
from onetake.ledger.records import FORMAT
from onetake.ledger.request import rank
from onetake.ledger.store import Reader, Transaction
from onetake.stores import sqlite_folder
from onetake.stores.statements import read_sql, statements
from onetake.stores.tables import Params, Row, Tables
from onetake.stores.worker_locks import WorkerLocks
from onetake.system.durable import exists, sync_file
from onetake.system.forks import on_fork
from onetake.system.gate import Gate
from onetake.system.mounts import mount_of

APPLICATION_ID = int.from_bytes(b"1tak")
_OUTSIDER_WAIT_S = 30  # only a program that bypasses the gate can make SQLite itself wait

T = TypeVar("T")


class _SqliteTables(Tables):
    def __init__(self, connection: sqlite3.Connection, workers: WorkerLocks) -> None:
        self.connection = connection
        self._workers = workers
        self._sql = statements("sqlite")

    def rows(self, name: str, params: Params) -> Sequence[Row]:
        return self.connection.execute(self._sql[name], params).fetchall()

    def write(self, name: str, params: Params) -> None:
        self.connection.execute(self._sql[name], params)

    def extend_chain(self, kind: str, body: str) -> None:
        position, link = self.head().after(body)
        self.write("append_event", {"position": position, "kind": kind, "hash": link, "body": body})

    def alone(self) -> None:
        """The gate has seen to that."""

    def dead_workers(self) -> set[str]:
        return self._workers.absent({worker for (worker,) in self.rows("busy_workers", {})})


class SqliteStore:
    """Implements `ledger.store.Store`."""

    def __init__(self, folder: Path, *, create: bool) -> None:
        self.location = str(folder)
        self.folder: Path | None = folder
        self._database = folder / sqlite_folder.DATABASE
        self._mutex = threading.RLock()
        self._busy = False
        self._identity: tuple[int, int] | None = None
        self._gate = Gate(str(folder / "registry.gate"), progress=self._last_write)
        mount = mount_of(self.location)
        self._wal = mount.local  # WAL needs memory shared between all who use the file
        self._workers = WorkerLocks(folder / "workers", sqlite_folder.view_of(folder, mount))
        self._tables: _SqliteTables | None = None
        self._closed = False
        with _listing:
            _open_stores.add(self)

        def open_it() -> None:
            sqlite_folder.prepare(folder, create=create)
            with self._gate:
                sqlite_folder.admit_machine(folder, mount)
                sqlite_folder.admit_view(folder, mount, self._workers)
                self._connected()

        try:
            self._use(open_it)
        except BaseException:
            self.close()
            raise

    def read(self, work: Callable[[Reader], T]) -> T:
        def read() -> T:
            if self._wal and self._tables:
                return work(self._tables)
            with self._gate:
                return work(self._connected())

        return self._use(read)

    def transact(self, work: Callable[[Transaction], T], *, durable: bool = True) -> T:
        def transact() -> T:
            with self._gate:
                tables = self._connected()
                connection = tables.connection
                if self._wal:
                    connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
                try:
                    connection.execute("BEGIN IMMEDIATE")
                    result = work(tables)
                    connection.execute("COMMIT")
                finally:
                    connection.rollback()
                return result

        return self._use(transact)

    def sync(self) -> None:
        def sync() -> None:
            # SQLite locks the database and its -shm file, never the log, so opening that is safe.
            with contextlib.suppress(FileNotFoundError):
                sync_file(f"{self._database}-wal")

        self._use(sync)

    def enlist(self) -> str:
        def enlist() -> str:
            with self._gate:
                self._connected()
                return self._workers.visible_name() or self._workers.enlist()

        return self._workers.visible_name() or self._use(enlist)

    def lifeline(self) -> int | None:
        self.enlist()
        return self._workers.fd

    def absent(self, workers: Collection[str]) -> set[str]:
        return self._use(lambda: self._workers.absent(workers))

    def grace_s(self) -> float:
        return 0

    def close(self) -> None:
        def close() -> None:
            self._closed = True
            with contextlib.closing(self._gate):
                self._workers.close()
                self._disconnect()

        with self._mutex:
            if not self._closed:
                self._use(close)
        with _listing:
            _open_stores.discard(self)

    def _use(self, step: Callable[[], T]) -> T:
        """Run `step` as this store's only user.

        Not a context manager: Ctrl-C can land inside one after it has locked, and before it is
        sure to unlock.
        """
        with self._mutex:
            if self._closed:
                raise InputError(f"the registry at {self.location} has been closed. Open it again.")
            if self._busy:
                raise InputError(
                    f"the registry at {self.location} was called from a signal handler that "
                    "interrupted it. Have the handler raise, as sys.exit() does: leaving the "
                    "`with` blocks aborts the attempts and closes the registry."
                )
            try:
                self._busy = True
                return step()
            except BaseException as error:
                self._gate.close()  # an interrupt may have kept it from being unlocked
                if not isinstance(error, sqlite3.Error | OSError):
                    raise
                raise StorageError(
                    f"the registry at {self.location} could not be read or written: {error}. "
                    "Nothing recorded earlier is lost by this. Check the disk's free space and "
                    "the folder's permissions, then try again.",
                    path=self.location,
                ) from error
            finally:
                self._busy = False

    def _connected(self) -> _SqliteTables:
        # SQLite would go on writing to a deleted file, and moved workers' locks would seem missing.
        if self._identity is not None:
            found = _identity_of(self._database)
            if found is None or (self._tables and found != self._identity):
                raise StorageError(
                    f"{self._database} was moved, deleted or replaced while it was open, so "
                    "nothing more was written to it. If it was moved, move it back and try again.",
                    path=self._database,
                )
        if self._tables is None:
            connection = sqlite3.connect(
                self._database,
                timeout=_OUTSIDER_WAIT_S,
                isolation_level=None,
                check_same_thread=False,
            )
            try:
                self._set_up(connection)
            except BaseException:
                connection.close()
                raise
            self._tables = _SqliteTables(connection, self._workers)
            self._identity = _identity_of(self._database)
        return self._tables

    def _set_up(self, connection: sqlite3.Connection) -> None:
        def pragma(text: str) -> int | str | None:
            return next((row[0] for row in connection.execute(f"PRAGMA {text}").fetchall()), None)

        fresh = pragma("schema_version") == 0
        if not fresh and pragma("application_id") != APPLICATION_ID:
            raise InputError(f"{self._database} is not onetake's. Use another folder.")
        check_format(int(pragma("user_version") or 0), str(self._database))
        pragma("page_size = 2048")  # a cycle rewrites a dozen pages, each for a few bytes
        pragma("fullfsync = ON")  # macOS's plain fsync stops at the drive's cache
        pragma("synchronous = EXTRA")
        self._wal = pragma(f"journal_mode = {'WAL' if self._wal else 'DELETE'}") == "wal"
        connection.create_function("item_rank", 2, rank, deterministic=True)
        if fresh:
            connection.executescript(
                f"BEGIN IMMEDIATE; {read_sql('sqlite_schema.sql')} "
                f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT}; COMMIT"
            )

    def _disconnect(self) -> None:
        if self._tables is not None:
            with self._gate if exists(self._database) else contextlib.nullcontext():
                self._tables.connection.close()
            self._tables = None

    def _last_write(self) -> list[int]:
        """Changes while a long transaction is at work, and not while its process is stopped."""
        times = []
        for suffix in ("", "-wal"):
            with contextlib.suppress(OSError):
                times.append(os.stat(f"{self._database}{suffix}").st_mtime_ns)
        return times


def _identity_of(path: Path) -> tuple[int, int] | None:
    try:
        found = os.stat(path)
    except FileNotFoundError:
        return None
    return found.st_dev, found.st_ino


# A connection must not cross a fork. Even unused, it makes SQLite in the child believe that it
# holds the parent's locks, and a registry opened there could then lose commits. So connections are
# closed before a fork, and each side connects again when it needs to.

_open_stores: set[SqliteStore] = set()
_listing = threading.RLock()


def _before_fork() -> None:
    _listing.acquire()
    for store in _open_stores:
        store._mutex.acquire()
        with contextlib.suppress(StorageError, sqlite3.Error, OSError):
            if not store._busy:  # as it is when a signal handler forks
                store._disconnect()


def _after_fork() -> None:
    for store in _open_stores:
        store._mutex.release()
    _listing.release()


def _in_child() -> None:
    for store in _open_stores:
        store._closed |= store._tables is not None  # it could not be closed: never touch it
    _after_fork()


@atexit.register
def _close_all() -> None:
    for store in list(_open_stores):
        with contextlib.suppress(StorageError, InputError):
            store.close()


on_fork(before=_before_fork, in_parent=_after_fork, in_child=_in_child)
