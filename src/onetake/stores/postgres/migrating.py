"""Bringing a server's schema of an older format version to the newest, in one transaction."""

import time
from typing import Any

import psycopg

from onetake.errors import StorageError
from onetake.ledger.records import FORMAT
from onetake.ledger.versions import announce, still_in_use
from onetake.ledger.views import check_format
from onetake.stores.postgres.url import Address
from onetake.stores.statements import read_sql, statements

_POLL_S = 0.25


def migrate(connection: psycopg.Connection[Any], address: Address, lock: int) -> None:
    """Do nothing to a schema that is current. `lock` is the one that every writer takes."""
    deadline = time.monotonic() + address.grace_s
    while (version := _version(connection, address)) < FORMAT:
        try:
            with connection.transaction():
                connection.execute(statements("postgres")["begin_migration"].encode())
                connection.execute("SELECT pg_advisory_xact_lock(%s)", [lock])
                if _version(connection, address) != version:
                    continue
                query = statements("postgres")[f"workers_of_version_{version}"]
                alive, busy = connection.execute(query.encode()).fetchall()[0]
                if alive:
                    raise still_in_use(address.shown, alive)
                # A worker that shows no sign of life has its grace to come back in.
                if is_due := not busy or time.monotonic() >= deadline:
                    connection.execute(read_sql(f"postgres/migrations/from{version}.sql").encode())
                    connection.execute(statements("postgres")["fill_unjudged"].encode())
                    connection.execute("UPDATE format SET version = %s", [FORMAT])
        except (psycopg.errors.InsufficientPrivilege, psycopg.errors.ReadOnlySqlTransaction):
            raise StorageError(
                f"{address.shown} has format version {version}, and must be upgraded to be opened. "
                "Only the owner of its tables can do that, and not on a standby. Have the owner "
                "run `onetake upgrade` on the primary."
            ) from None
        if is_due:
            announce(address.shown)
        else:
            time.sleep(_POLL_S)


def _version(connection: psycopg.Connection[Any], address: Address) -> int:
    version: int = connection.execute("SELECT max(version) FROM format").fetchall()[0][0] or 0
    if version < 1:
        raise StorageError(f"the table `format` of {address.shown} has lost its version.")
    check_format(version, address.shown)
    return version
