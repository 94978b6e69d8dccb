"""Places for registries. Tests that are handed a site never ask which store it is."""

import contextlib
import os
import sqlite3
from pathlib import Path


class FolderSite:
    refusal = sqlite3.IntegrityError
    # Ways to replace or remove rows that only this database has.
    tricks = (
        "REPLACE INTO events SELECT position, kind, hash, '{}' FROM events WHERE position = 1",
        "REPLACE INTO attempts SELECT * FROM attempts WHERE canonical",
        "REPLACE INTO items SELECT key, id, 'other', path, data, added, retired FROM items",
        "REPLACE INTO items SELECT 99, id, 'other', path, data, added, retired FROM items",
        """REPLACE INTO attempts (position, id, participant, item_key, number, trial, status,
                                  canonical, states_config, details)
           SELECT 999, 'x', participant, item_key, 3, 1, 'running', 0, 0, '{}'
           FROM attempts WHERE canonical""",
        "UPDATE OR REPLACE attempts SET number = 1, trial = 1 WHERE status = 'running'",
        "UPDATE OR REPLACE attempts SET rowid = (SELECT min(position) FROM attempts) "
        "WHERE status = 'running'",
    )

    def __init__(self, folder):
        self._folder = folder
        self._ignore_checks = False

    def location(self, name):
        return str(self._folder / name)

    def sql(self, location, *statements):
        """Run SQL as an outsider would, past onetake, and return the last statement's rows."""
        with contextlib.closing(sqlite3.connect(Path(location) / "registry.db")) as db, db:
            db.execute("PRAGMA synchronous = OFF")
            db.execute(f"PRAGMA ignore_check_constraints = {self._ignore_checks}")
            return [db.execute(statement).fetchall() for statement in statements][-1]

    def columns(self, location, table):
        return [name for _, name, *_ in self.sql(location, f"PRAGMA table_info({table})")]

    def drop_lock(self, registry):
        """Make a worker look dead, and leave its handle working."""
        registry._store._workers.close()

    def gather_statistics(self, location):
        """SQLite never does."""

    @contextlib.contextmanager
    def counting(self, registry):
        """Yields a list that adds up to the database's work: here, its machine's instructions."""
        connection, counts = registry._store._tables.connection, []
        connection.set_progress_handler(lambda: counts.append(1), 1)
        yield counts
        connection.set_progress_handler(None, 1)

    def disarm(self, location, *, checks_too=False):
        """Take away the database's own protection, as someone bent on tampering would."""
        self._ignore_checks = checks_too
        for (name,) in self.sql(location, "SELECT name FROM sqlite_master WHERE type = 'trigger'"):
            self.sql(location, f"DROP TRIGGER {name}")


class ServerSite:
    tricks = (
        "TRUNCATE events",
        "TRUNCATE attempts",
        "TRUNCATE items CASCADE",
        "INSERT INTO events SELECT * FROM events ON CONFLICT (position) DO UPDATE SET body = '{}'",
        "INSERT INTO items SELECT * FROM items ON CONFLICT (key) DO UPDATE SET digest = 'other'",
        "INSERT INTO items SELECT key + 99, id, 'other', path, data, added, retired FROM items",
    )

    def __init__(self, url):
        import psycopg

        self.refusal = psycopg.IntegrityError
        self._url = url
        self._prefix = os.urandom(4).hex()

    def location(self, name):
        joint = "&" if "?" in self._url else "?"
        return f"{self._url}{joint}grace=0.1&registry={self._prefix}-{name}"

    def sql(self, location, *statements):
        import psycopg

        with psycopg.connect(self._url) as db:
            db.execute(f'SET search_path = "onetake_{location.rpartition("=")[2]}"')
            cursor = [db.execute(statement) for statement in statements][-1]
            return cursor.fetchall() if cursor.description else []

    def columns(self, location, table):
        query = f"SELECT attname FROM pg_attribute WHERE attrelid = '{table}'::regclass"
        return [name for (name,) in self.sql(location, f"{query} AND attnum > 0 ORDER BY attnum")]

    def disarm(self, location, *, checks_too=False):
        tables = ("events", "items", "attempts", "judgements")
        self.sql(location, *(f"ALTER TABLE {table} DISABLE TRIGGER USER" for table in tables))
        if checks_too:
            checks = ("known_status", "canonical_is_trial_one_completed")
            self.sql(location, *(f"ALTER TABLE attempts DROP CONSTRAINT {c}" for c in checks))
            checks = ("known_judgement_status", "judgement_states_its_config")
            self.sql(location, *(f"ALTER TABLE judgements DROP CONSTRAINT {c}" for c in checks))

    def drop_lock(self, registry):
        registry._store._liveness.close()

    def gather_statistics(self, location):
        self.sql(location, "ANALYZE items, queue, attempts")

    @contextlib.contextmanager
    def counting(self, registry):
        """Here, the pages that the server reads to choose an item."""
        (session,), counts = registry._store._idle, []
        call = session.call

        def explained(name, params):
            if name.startswith(("slots_", "leftovers", "tries", "entry", "unjudged")):
                explain = b"EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) " + call(name, params)
                plan = session.execute_batch([explain])[0][0][0][0]["Plan"]
                counts.append(plan["Shared Hit Blocks"] + plan["Shared Read Blocks"])
            return call(name, params)

        session.call = explained
        yield counts
        del session.call

    def names(self):
        """Those of the registries that are here."""
        query = f"SELECT nspname FROM pg_namespace WHERE nspname ~ '^onetake_{self._prefix}-'"
        return [schema.partition("-")[2] for (schema,) in self.sql("", query)]

    def clean_up(self):
        for name in self.names():
            self.sql("", f'DROP SCHEMA "onetake_{self._prefix}-{name}" CASCADE')
