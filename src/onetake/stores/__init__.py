"""SQLite and PostgreSQL, behind the ledger's store interface."""

import contextlib
import os
import re
from pathlib import Path

from onetake.errors import InputError
from onetake.extras import needs_extra
from onetake.ledger.store import Store
from onetake.system.storage.user_paths import expand_home_of_history

Location = str | os.PathLike[str]


def local_folder(location: Location) -> Path | None:
    """The folder that `location` names, or None if it is a server's URL."""
    if not isinstance(location, str | os.PathLike) or not os.fspath(location):
        raise InputError(f"a registry's location is a folder or a URL, not {location!r}.")
    if isinstance(location, str) and "://" in location:
        return None
    refuse_url(location, "Give a registry's URL as text: a Path loses one of its slashes.")
    return Path(os.path.realpath(expand_home_of_history(location)))


def refuse_url(path: Location, advice: str) -> None:
    """A URL that is taken for a folder would be made on the disk, password and all."""
    if re.search(r"(^|[/\\])postgres(ql)?:[/\\]", os.fspath(path)):
        raise InputError(f"a folder's name was expected, and a PostgreSQL URL was given. {advice}")


def open_store(location: Location, *, create: bool) -> Store:
    """Open the store at `location`. Without `create`, a missing one is refused and not made."""
    folder = local_folder(location)
    if folder is None:
        return _open_server(str(location), create=create)
    from onetake.stores.sqlite.copied import CopiedStore, is_read_only
    from onetake.stores.sqlite.store import SqliteStore

    with contextlib.suppress(OSError):  # the store explains that
        if not create and is_read_only(folder):
            return CopiedStore(folder)
    return SqliteStore(folder, create=create)


def _open_server(url: str, *, create: bool) -> Store:
    if not url.startswith(("postgresql://", "postgres://")):
        scheme = url.partition("://")[0]
        raise InputError(f"a registry is a folder or a postgresql:// URL, not a {scheme}:// URL.")
    with needs_extra("postgres", "a registry on PostgreSQL", "psycopg"):
        from onetake.stores.postgres.store import PostgresStore
    return PostgresStore(url, create=create)
