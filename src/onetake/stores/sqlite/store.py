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
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TypeVar

from onetake.errors import InputError, StorageError
from onetake.ledger.records import FORMAT
from onetake.ledger.request import rank
from onetake.ledger.store import Reader, Transaction
from onetake.ledger.versions import announce, still_in_use
from onetake.ledger.views import check_format
from onetake.stores.sqlite import errors as sqlite_errors
from onetake.stores.sqlite import folder as sqlite_folder
from onetake.stores.sqlite.locks import OUTSIDER_WAIT_S, BackupLocks
from onetake.stores.sqlite.tables import SqliteTables
from onetake.stores.statements import read_sql
from onetake.stores.worker_locks import WorkerLocks
from onetake.system.locks.gate import GateLock
from onetake.system.locks.marker_files import patiently
from onetake.system.processes.forks import on_fork
from onetake.system.storage.durable import exists, sync_file
from onetake.system.storage.mounts import mount_of

APPLICATION_ID = int.from_bytes(b"1tak")
_PAGE_SIZE = 2048  # a cycle rewrites a dozen pages, each for a few bytes

T = TypeVar("T")


class SqliteStore:
    """Implements `ledger.store.Store`."""

    def __init__(self, folder: Path, *, create: bool) -> None:
        self.location = str(folder)
        self.folder: Path | None = folder
        self._database = folder / sqlite_folder.DATABASE
        self._file = os.path.realpath(self._database)  # SQLite's other files are beside this one
        self._log = f"{self._file}-wal"
        self._locks = BackupLocks(self._file)
        self._mutex = threading.RLock()
        self._busy = False
        self._identity: tuple[int, int] | None = None
        self._log_files: dict[str, tuple[int, int] | None] = {}  # as they were on connecting
        self._gate = GateLock(str(folder / "registry.gate"), progress=self._last_write)
        self._mount = mount = mount_of(self.location)
        self._wal = mount.local  # WAL needs memory shared between all who use the file
        self._workers = WorkerLocks(folder / "workers", sqlite_folder.view_of(folder, mount))
        self._tables: SqliteTables | None = None
        self._closed = False
        with _listing:
            _open_stores.add(self)

        def open_it() -> None:
            sqlite_folder.prepare(folder, create=create)
            with self._gate:
                self._admit_machine()
                sqlite_folder.admit_view(folder, mount, self._workers)
                if not exists(self._database):
                    _create(self._database)
                self._connected_for(self._migrate)

        try:
            self._use(open_it)
        except BaseException:
            self.close()
            raise

    def read(self, work: Callable[[Reader], T]) -> T:
        def read() -> T:
            if self._wal and self._tables and self._locks.protect_log:
                try:
                    if self._locks.hold_off_checkpoints():
                        return work(self._tables)
                finally:
                    self._locks.allow_checkpoints()
            return self._gated(work)

        return self._use(read)

    def transact(self, work: Callable[[Transaction], T], *, durable: bool = True) -> T:
        return self._use(lambda: self._gated(lambda tables: self._commit(tables, work, durable)))

    def sync(self) -> None:
        def sync() -> None:
            # SQLite locks the database and its -shm file, never the log, so opening that is safe.
            with contextlib.suppress(FileNotFoundError):
                sync_file(self._log)

        self._use(sync)

    def copy_to(self, path: Path) -> None:
        """Write the whole database to a new file, which survives a power cut."""

        def copy(tables: SqliteTables) -> None:
            draft = path.with_name(".backup")
            draft.unlink(missing_ok=True)
            tables.connection.execute("VACUUM INTO ?", [str(draft)])
            sync_file(draft)
            patiently(lambda: os.replace(draft, path))

        self._use(lambda: self._gated(copy))

    def enlist(self) -> str:
        def enlist(_: SqliteTables) -> str:
            return self._workers.visible_name() or self._workers.enlist()

        return self._workers.visible_name() or self._use(lambda: self._gated(enlist))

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
                raise sqlite_errors.explain(error, self.location) from error
            finally:
                self._busy = False

    def _gated(self, work: Callable[[SqliteTables], T]) -> T:
        with self._gate:
            if not self._mount.local and self._tables:
                self._check_database()
                self._admit_machine()
            return self._connected_for(work)

    def _connected_for(self, work: Callable[[SqliteTables], T]) -> T:
        try:
            return work(self._connected())
        finally:
            # Its locks could be lost unseen, so it must not be open while others come and go.
            if not self._locks.protect_log and (self._wal or os.path.exists(self._log)):
                self._close_connection()

    def _commit(self, tables: SqliteTables, work: Callable[[SqliteTables], T], durable: bool) -> T:
        connection, tables.last_seal = tables.connection, None
        try:
            if self._wal:
                connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
                connection.execute("BEGIN IMMEDIATE")
            else:
                connection.execute("BEGIN EXCLUSIVE")
                self._locks.keep_readers_out()
            result = work(tables)
            connection.execute("COMMIT")
        finally:
            try:
                connection.rollback()
            finally:
                if not self._wal:
                    self._locks.let_readers_in()
        self._check_log()
        return result

    def _migrate(self, tables: SqliteTables) -> None:
        """Inside the gate, where workers enlist, so none comes meanwhile."""
        if tables.version() < FORMAT:
            others = set(self._workers.names()) - {self._workers.name or ""}
            if alive := others - self._workers.absent(others):
                raise still_in_use(self.location, len(alive))
            self._commit(tables, SqliteTables.migrate, durable=True)
            announce(self.location)

    def _admit_machine(self) -> None:
        if sqlite_folder.admit_machine(self._database.parent, self._mount, self._workers):
            self._close_connection()  # a network mount's cache is renewed by opening the file

    def _check_database(self) -> None:
        # SQLite would go on writing to a deleted file, and moved workers' locks would seem missing.
        if self._identity is not None:
            found = _identity_of(self._database)
            if found is None or (self._tables and found != self._identity):
                raise StorageError(
                    f"{self._database} was moved, deleted or replaced while it was open, so "
                    "nothing more was written to it. If it was moved, move it back and try again.",
                    path=self._database,
                )

    def _check_log(self) -> None:
        for path, identity in self._log_files.items():
            if identity is None or _identity_of(path) != identity:
                raise StorageError(
                    f"{path} was deleted or replaced while the registry was open, so nothing more "
                    "is recorded. Close the registry, which may save its latest results, and then "
                    "run `onetake verify`.",
                    path=path,
                )

    def _connected(self) -> SqliteTables:
        self._check_database()
        if self._tables is None:
            sqlite_errors.refuse_if_emptied(self._database)
            connection = sqlite3.connect(
                self._database,
                timeout=OUTSIDER_WAIT_S,
                isolation_level=None,
                check_same_thread=False,
            )
            try:
                try:
                    self._set_up(connection)
                except UnicodeDecodeError as error:  # SQLite's message quotes the damaged schema
                    raise sqlite_errors.Corrupt("malformed database schema") from error
                self._identity = _identity_of(self._database)
                in_use = (self._log, f"{self._file}-shm") if self._wal else ()
                self._log_files = {path: _identity_of(path) for path in in_use}
            except BaseException:
                self._close(connection)
                raise
            self._tables = SqliteTables(connection, self._workers)
        self._check_log()
        return self._tables

    def _set_up(self, connection: sqlite3.Connection) -> None:
        def pragma(text: str) -> int | str | None:
            return next((row[0] for row in connection.execute(f"PRAGMA {text}").fetchall()), None)

        if self._wal and not os.path.exists(f"{self._file}-journal"):  # which may need rolling back
            self._locks.keep_log()
        fresh = pragma("schema_version") == 0
        if not fresh and pragma("application_id") != APPLICATION_ID:
            raise InputError(f"{self._database} is not onetake's. Use another folder.")
        if (version := int(pragma("user_version") or 0)) < 1 and not fresh:
            raise sqlite_errors.Corrupt("its user_version is not set")
        check_format(version, str(self._database))
        pragma("fullfsync = ON")  # macOS's plain fsync stops at the drive's cache
        pragma("synchronous = EXTRA")
        if not self._wal or pragma("journal_mode") != "wal":
            self._locks.unlock()
            self._wal = pragma(f"journal_mode = {'WAL' if self._wal else 'DELETE'}") == "wal"
        if self._wal:
            self._locks.keep_log()
            pragma("schema_version")  # opens the log, if the mode has only now been set
            self._locks.keep_index()
        prepare_connection(connection, fresh=fresh)

    def _disconnect(self) -> None:
        if self._tables is not None:
            with self._gate if exists(self._database) else contextlib.nullcontext():
                self._close_connection()

    def _close_connection(self) -> None:
        if self._tables is not None:
            self._close(self._tables.connection)

    def _close(self, connection: sqlite3.Connection) -> None:
        self._tables, self._log_files = None, {}
        with contextlib.closing(self._locks), contextlib.closing(connection):
            self._locks.unlock()

    def _last_write(self) -> list[int]:
        """Changes while a long transaction is at work, and not while its process is stopped."""
        times = []
        for suffix in ("", "-wal"):
            with contextlib.suppress(OSError):
                times.append(os.stat(f"{self._database}{suffix}").st_mtime_ns)
        return times


def prepare_connection(connection: sqlite3.Connection, *, fresh: bool) -> None:
    """Define the function that the queries call, and give a `fresh` database its schema."""
    connection.create_function("item_rank", 2, rank, deterministic=True)
    if fresh:
        connection.executescript(
            f"BEGIN IMMEDIATE; {read_sql('sqlite/schema.sql')} "
            f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT}; COMMIT"
        )


def _create(database: Path) -> None:
    """The file appears with its header, so that an empty one is always a damaged one."""
    sqlite_folder.ignore_in_git(database.parent)
    draft = database.with_name(sqlite_folder.DRAFT)
    draft.unlink(missing_ok=True)
    with contextlib.closing(sqlite3.connect(draft)) as connection:
        connection.executescript(
            f"PRAGMA journal_mode = OFF; PRAGMA page_size = {_PAGE_SIZE}; "
            f"PRAGMA application_id = {APPLICATION_ID}"
        )
    patiently(lambda: os.replace(draft, database))


def _identity_of(path: str | Path) -> tuple[int, int] | None:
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
