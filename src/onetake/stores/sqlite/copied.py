"""A registry that cannot be written, read through a private copy.

It cannot be opened in place: it may need migrating, and even a reader makes -wal and -shm files.
"""

import contextlib
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn, TypeVar
from urllib.parse import quote

from onetake.errors import StorageError
from onetake.ledger.records import FORMAT
from onetake.ledger.store import Reader, Transaction
from onetake.ledger.views import check_format, no_registry
from onetake.stores.sqlite import errors as sqlite_errors
from onetake.stores.sqlite.folder import DATABASE
from onetake.stores.sqlite.store import APPLICATION_ID, prepare_connection
from onetake.stores.sqlite.tables import SqliteTables
from onetake.stores.sqlite.temporary import TemporaryStore
from onetake.system.storage.durable import can_write, exists

_FILES = (DATABASE, f"{DATABASE}-wal", f"{DATABASE}-journal")

T = TypeVar("T")


def is_read_only(folder: Path) -> bool:
    return exists(database := folder / DATABASE) and not all(map(can_write, (folder, database)))


class CopiedStore(TemporaryStore):
    """It cannot follow the original, so it refuses to be read once that has changed."""

    def __init__(self, folder: Path) -> None:
        self._original = folder
        super().__init__(folder)

    def read(self, work: Callable[[Reader], T]) -> T:
        self._use(self._require_unchanged)
        return super().read(work)

    def transact(self, work: Callable[[Transaction], T], *, durable: bool = True) -> NoReturn:
        self.enlist()

    def enlist(self) -> NoReturn:
        raise StorageError(
            f"this account cannot write the registry at {self.location}, and so can only read it. "
            "Ask the owner for write access, or work on a copy.",
            path=self.location,
        )

    def _use(self, step: Callable[[], T]) -> T:
        def explained() -> T:
            try:
                return step()
            except (sqlite3.Error, OSError) as error:
                raise sqlite_errors.explain(error, self.location) from error

        return super()._use(explained)

    def _fill(self, tables: SqliteTables) -> None:
        self._copied = self._state()
        sqlite_errors.refuse_if_emptied(self._original / DATABASE)
        try:
            self._copy_to(tables.connection)
        finally:
            self._require_unchanged()  # which would explain any error
        prepare_connection(tables.connection, fresh=False)
        (application,) = tables.connection.execute("PRAGMA application_id").fetchone()
        if application != APPLICATION_ID or tables.version() < 1:
            raise no_registry(self.location)
        check_format(tables.version(), self.location)
        if tables.version() < FORMAT:
            tables.migrate()

    def _copy_to(self, connection: sqlite3.Connection) -> None:
        with contextlib.ExitStack() as stack:
            path, options = self._original / DATABASE, "?immutable=1"
            if len(self._copied) > 1:  # SQLite takes in a log only where it may write
                scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="onetake-")))
                for name in self._copied:
                    shutil.copyfile(self._original / name, scratch / name)
                path, options = scratch / DATABASE, ""
            # Not `as_uri`, which names a Windows share in a way that SQLite refuses.
            uri = f"file:{quote(os.fsencode(path), safe='')}{options}"
            stack.enter_context(contextlib.closing(source := sqlite3.connect(uri, uri=True)))
            source.backup(connection)

    def _state(self) -> dict[str, tuple[int, int]]:
        """The size and time of each file that holds anything."""
        state = {}
        for name in _FILES:
            with contextlib.suppress(FileNotFoundError):
                if (found := (self._original / name).stat()).st_size:
                    state[name] = found.st_size, found.st_mtime_ns
        return state

    def _require_unchanged(self) -> None:
        if self._state() != self._copied:
            raise StorageError(
                f"this account cannot write the registry at {self.location}, so it reads a copy, "
                "and the registry has changed since that was taken. Open it again. While runs go "
                "on there, ask the owner for write access, or for an export (`onetake export`).",
                path=self.location,
            )
