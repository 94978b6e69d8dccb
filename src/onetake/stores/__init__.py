"""SQLite and PostgreSQL, behind the ledger's store interface."""

import os
from pathlib import Path

from onetake.errors import InputError
from onetake.ledger.store import Store

Location = str | os.PathLike[str]


def local_folder(location: Location) -> Path | None:
    """The folder that `location` names, or None if it is a server's URL."""
    if not isinstance(location, str | os.PathLike) or not os.fspath(location):
        raise InputError(f"a registry's location is a folder or a URL, not {location!r}.")
    if isinstance(location, str) and "://" in location:
        return None
    return Path(os.path.realpath(location))


def open_store(location: Location, *, create: bool) -> Store:
    """Open the store at `location`. Without `create`, a missing one is refused and not made."""
    folder = local_folder(location)
    if folder is None:
        raise InputError("a registry's location is a folder.")
    from onetake.stores.sqlite import SqliteStore

    return SqliteStore(folder, create=create)
