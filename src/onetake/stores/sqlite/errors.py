"""Telling a damaged database from a disk that fails for the moment."""

import os
import sqlite3
from pathlib import Path

from onetake.errors import StorageError
from onetake.ledger.store import DamagedRow

_SMALLEST_PAGE = 512


class Corrupt(sqlite3.DatabaseError):
    """Damage that SQLite did not raise an error for."""


def refuse_if_emptied(database: Path) -> None:
    """SQLite would take it for a new database, and delete the log beside it."""
    if (size := os.stat(database).st_size) < _SMALLEST_PAGE:
        raise Corrupt(f"{database.name} has been cut to {size} bytes")


def explain(error: sqlite3.Error | OSError, location: str) -> StorageError:
    if _is_damage(error):
        detail = " ".join(str(error).replace("*** in database main ***", "").split())[:300]
        return DamagedRow(
            f"the database of the registry at {location} is damaged ({detail}), and results in it "
            "may be lost. Run `onetake verify` for the way to mend it.",
            path=location,
        )
    return StorageError(
        f"the registry at {location} could not be read or written: {error}. "
        "Nothing recorded earlier is lost by this. Check the disk's free space and "
        "the folder's permissions, then try again.",
        path=location,
    )


def _is_damage(error: Exception) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # without the extended part
    return (
        isinstance(error, Corrupt)
        or code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
        # These have no code of their own.
        or str(error).startswith(
            ("Could not decode", "unsupported file format", "no such table", "no such column")
        )
    )
