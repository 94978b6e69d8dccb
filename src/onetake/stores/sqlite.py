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
from collections.abc import Callable, Collection, Iterator, Sequence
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
from onetake.system.durable import sync_file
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
        self._mutex = threading.Lock()
        self._gate = Gate(str(folder / "registry.gate"), progress=self._last_write)
        mount = mount_of(self.location)
        self._wal = mount.local  # WAL needs memory shared between all who use the file
        self._workers = WorkerLocks(folder / "workers", sqlite_folder.view_of(folder, mount))
        self._tables: _SqliteTables | None = None
        self._closed = False
        with _listing:
            _open_stores.add(self)
        try:
            with self._in_use():
                sqlite_folder.prepare(folder, create=create)
                with self._gate:
                    sqlite_folder.admit_machine(folder, mount)
                    sqlite_folder.admit_view(folder, mount, self._workers)
                    self._connected()
        except BaseException:
            self.close()
            raise

    def read(self, work: Callable[[Reader], T]) -> T:
        with self._in_use():
            if self._wal and self._tables:
                return work(self._tables)
            with self._gate:
                return work(self._connected())

    def transact(self, work: Callable[[Transaction], T], *, durable: bool = True) -> T:
        with self._in_use(), self._gate:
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

    def sync(self) -> None:
        # SQLite locks the database and its -shm file, never the log, so opening that is safe.
        with self._in_use(), contextlib.suppress(FileNotFoundError):
            sync_file(f"{self._database}-wal")

    def enlist(self) -> str:
        if name := self._workers.name:
            return name
        with self._in_use(), self._gate:
            return self._workers.name or self._workers.enlist()

    def lifeline(self) -> int | None:
        self.enlist()
        return self._workers.fd

    def absent(self, workers: Collection[str]) -> set[str]:
        with self._in_use():
            return self._workers.absent(workers)

    def grace_s(self) -> float:
        return 0

    def close(self) -> None:
        if self._closed:
            return
        try:
            with self._in_use(closing=True):
                self._workers.close()
                self._disconnect()
        finally:
            self._gate.close()
        with _listing:
            _open_stores.discard(self)

    @contextlib.contextmanager
    def _in_use(self, *, closing: bool = False) -> Iterator[None]:
        with self._mutex:
            if self._closed and not closing:
                raise InputError(f"the registry at {self.location} has been closed. Open it again.")
            self._closed = closing
            try:
                yield
            except (sqlite3.Error, OSError) as error:
                raise StorageError(
                    f"the registry at {self.location} could not be read or written: {error}. "
                    "Nothing recorded earlier is lost by this. Check the disk's free space and "
                    "the folder's permissions, then try again.",
                    path=self.location,
                ) from error

    def _connected(self) -> _SqliteTables:
        if self._tables is None:
            connection = sqlite3.connect(
                self._database, _OUTSIDER_WAIT_S, isolation_level=None, check_same_thread=False
            )
            try:
                self._set_up(connection)
            except BaseException:
                connection.close()
                raise
            self._tables = _SqliteTables(connection, self._workers)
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
            with self._gate if self._database.exists() else contextlib.nullcontext():
                self._tables.connection.close()
            self._tables = None

    def _last_write(self) -> list[int]:
        """Changes while a long transaction is at work, and not while its process is stopped."""
        times = []
        for suffix in ("", "-wal"):
            with contextlib.suppress(OSError):
                times.append(os.stat(f"{self._database}{suffix}").st_mtime_ns)
        return times


# A connection must not cross a fork. Even unused, it makes SQLite in the child believe that it
# holds the parent's locks, and a registry opened there could then lose commits. So connections are
# closed before a fork, and each side connects again when it needs to.

_open_stores: set[SqliteStore] = set()
_listing = threading.Lock()


def _before_fork() -> None:
    _listing.acquire()
    for store in _open_stores:
        store._mutex.acquire()
        with contextlib.suppress(StorageError, sqlite3.Error, OSError):
            store._disconnect()


def _after_fork() -> None:
    for store in _open_stores:
        store._mutex.release()
    _listing.release()


def _in_child() -> None:
    for store in _open_stores:
        store._closed |= store._tables is not None  # the gate could not be had: never touch it
    _after_fork()


@atexit.register
def _close_all() -> None:
    for store in list(_open_stores):
        with contextlib.suppress(StorageError):
            store.close()


on_fork(before=_before_fork, in_parent=_after_fork, in_child=_in_child)
