"""The tables of the embedded store, on one connection."""

import re
import sqlite3
from collections.abc import Collection, Iterable, Sequence

from onetake.ledger.chain import Seal
from onetake.ledger.records import FORMAT, Ended, PoolEntry
from onetake.stores.reads import Params, SqlRow
from onetake.stores.sqlite import errors as sqlite_errors
from onetake.stores.statements import read_sql, statements
from onetake.stores.tables import Tables
from onetake.stores.worker_locks import WorkerLocks


class SqliteTables(Tables):
    def __init__(self, connection: sqlite3.Connection, workers: WorkerLocks) -> None:
        self.connection = connection
        self._workers = workers
        self._sql = statements("sqlite")
        self._is_upgraded = False
        self.last_seal: Seal | None = None  # in this transaction

    def rows(self, name: str, params: Params) -> Sequence[SqlRow]:
        return self.connection.execute(self._sql[name], params).fetchall()

    def write(self, name: str, params: Params) -> None:
        self.connection.execute(self._sql[name], params)

    def extend_chain(self, kind: str, body: str) -> None:
        position, link = self.last_seal = (self.last_seal or self.head()).after(body)
        self.write("append_event", {"position": position, "kind": kind, "hash": link, "body": body})

    def insert_ended(self, batch: list[Ended], *, planned: bool) -> None:
        if planned:
            return super().insert_ended(batch, planned=planned)
        seal, rows = self.last_seal or self.head(), []
        events: list[SqlRow] = []
        for each in batch:
            start = seal.after(each.start)
            seal = start.after(each.end)
            events += (*start, "started", each.start), (*seal, each.status, each.end)
            rows.append((start.position, seal.position, *each[:-2]))
        self.connection.executemany(self._sql["append_events"], events)
        self.connection.executemany(self._sql["insert_ended"], rows)
        self.last_seal = seal
        return None

    def insert_items(self, entries: Iterable[PoolEntry]) -> None:
        added = self.head().position
        self.connection.executemany(self._sql["insert_items"], ((*e[:5], added) for e in entries))

    def lock_exclusive(self) -> None:
        """The gate has seen to that."""

    def faults(self) -> list[str]:
        self.connection.execute("PRAGMA shrink_memory")  # judge the file, not pages read earlier
        found = [line for (line,) in self.connection.execute("PRAGMA integrity_check")]
        bad_rows = [line for line in found if line.startswith("CHECK constraint failed")]
        if damage := [line for line in found if line != "ok" and line not in bad_rows]:
            raise sqlite_errors.Corrupt("; ".join(damage))
        return bad_rows + super().faults()

    def upgrade_first(self) -> None:
        if self.last_seal is None and not self._is_upgraded:
            self._is_upgraded = not self.upgrade()  # one that is made here may be rolled back

    def version(self) -> int:
        """The schema's."""
        return int(self.connection.execute("PRAGMA user_version").fetchall()[0][0])

    def migrate(self) -> None:
        """Take an older schema to the newest version, within this transaction."""
        script = read_sql(f"sqlite/migrations/from{self.version()}.sql")
        self._execute_script(f"{script}\nPRAGMA user_version = {FORMAT};")
        self.write("fill_unjudged", {})

    def start_over(self) -> None:
        """Empty the database within this transaction, for a merged history to be appended."""
        schema, seed = read_sql("sqlite/schema.sql"), self.own_seed()
        for table in re.findall(r"(?m)^CREATE TABLE (\w+)", schema):
            self.connection.execute(f"DROP TABLE IF EXISTS {table}")
        self._execute_script(f"{schema}\nPRAGMA user_version = {FORMAT};")
        self.write("inherit", {"kind": "own seed", "participant": str(seed)})
        self.last_seal = None

    def _execute_script(self, script: str) -> None:
        statement = ""  # one at a time, because `executescript` would commit
        for line in script.splitlines(keepends=True):
            if sqlite3.complete_statement(statement := statement + line):
                self.connection.execute(statement)
                statement = ""

    def workers(self) -> set[str]:
        return super().workers() | set(self._workers.names())

    def absent(self, workers: Collection[str]) -> set[str]:
        return self._workers.absent(workers)

    def dead_workers(self) -> set[str]:
        return self._workers.absent({worker for (worker,) in self.rows("busy_workers", {})})
