"""Places for registries. Tests that are handed a site never ask which store it is."""

import contextlib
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

    def disarm(self, location, *, checks_too=False):
        """Take away the database's own protection, as someone bent on tampering would."""
        self._ignore_checks = checks_too
        for (name,) in self.sql(location, "SELECT name FROM sqlite_master WHERE type = 'trigger'"):
            self.sql(location, f"DROP TRIGGER {name}")
