"""One connection to the server, which sends several prepared statements in one round trip.

The server runs none of a message until all of it has arrived. So a round trip that takes a lock and
commits never holds that lock while it waits for us.
"""

import functools
import math
import os
import re
import threading
from collections.abc import Sequence
from typing import Any

import psycopg
from psycopg.conninfo import make_conninfo
from psycopg.pq import Escaping, PGconn, Ping

from onetake.errors import InputError, StorageError
from onetake.ledger.request import rank
from onetake.ledger.views import no_registry
from onetake.stores.postgres.migrating import migrate
from onetake.stores.postgres.url import Address
from onetake.stores.reads import Params, SqlRow
from onetake.stores.statements import read_sql, statements
from onetake.system.processes.forks import on_fork

STALL_S = 5  # the server ends a transaction whose client has been silent for this long
OLDEST_SERVER = 13

_ENCODINGS = ("UTF8", "SQL_ASCII")  # the second keeps our UTF-8 as it is
_BIGINT_BITS = 64
_PARAMETER = re.compile(r"(?<![:\w\"]):([a-z_]+)")
_SETTINGS = {
    "default_transaction_isolation": "read committed",
    "extra_float_digits": 3,
    "idle_in_transaction_session_timeout": f"{STALL_S}s",
    "idle_session_timeout": 0,
    "lock_timeout": f"{2 * STALL_S}s",
    "statement_timeout": 0,
    "transaction_timeout": 0,
    # Plans are made once, while the tables may be tiny, and must still be right for millions.
    "plan_cache_mode": "force_generic_plan",
    "jit": "off",
    **{f"enable_{kind}": "off" for kind in ("seqscan", "bitmapscan", "sort", "incremental_sort")},
}


class Session:
    """For one thread at a time. Errors are psycopg's."""

    def __init__(self, address: Address, *, create: bool = False) -> None:
        self.token = int.from_bytes(os.urandom(7))
        self.saw_upgrade = False  # for this connection only, since a crash may take it back
        self._address = address
        self._prepared: dict[tuple[str, ...], bytes] = {}  # by name and parameters' types
        self._unprepared: dict[tuple[str, ...], bytes] = {}
        self._connect_unshared()
        try:
            self._cursor = self._connection.cursor()
            self._escaping = Escaping(self._connection.pgconn)
            self._check_server()
            self._configure()
            self._check_usage()
            self._missing_grant = self._grant_to_flush()
            self._find_schema(create=create)
            migrate(self._connection, address, self.lock_key("registry"))
        except BaseException:
            self.close()
            raise

    def call(self, name: str, params: Params) -> bytes:
        """A named statement for `execute_batch`. Its parameters take the types of their values.

        It is prepared when first used.
        """
        typed = [self._literal(params[key]) for key in _numbered(name)[1]]
        signature = (name, *[sql_type for sql_type, _ in typed])
        handle = self._prepared.get(signature) or self._unprepared.setdefault(
            signature, b"%b_%d" % (name.encode(), len(self._prepared) + len(self._unprepared))
        )
        values = b",".join([literal for _, literal in typed])
        return b"EXECUTE %b(%b)" % (handle, values) if typed else b"EXECUTE " + handle

    def execute_batch(self, batch: Sequence[bytes]) -> list[Sequence[SqlRow]]:
        """Run statements in one round trip, and return the rows of each that has any to give."""
        if self._unprepared:
            self._prepare()
        cursor = self._cursor.execute(b";".join(batch), prepare=False)
        answers: list[Sequence[SqlRow]] = []
        while True:
            if cursor.pgresult and cursor.pgresult.nfields:
                answers.append(cursor.fetchall())
            if not cursor.nextset():
                return answers

    def ask(self, name: str, params: Params) -> Sequence[SqlRow]:
        """Run one named query."""
        return self.execute_batch([self.call(name, params)])[0]

    def lock_key(self, name: str) -> int:
        """The twin of `worker_key` in queries.sql."""
        return rank(0, f"{self._address.schema}/{name}")

    def check_flush(self) -> None:
        """Refuse an account whose commits would land, and then fail to wait for the disk."""
        if self._missing_grant:
            raise StorageError(
                f"this account cannot wait for the disk of {self._address.shown}, so it can "
                "neither write nor seal there. Have an administrator run, in that database: "
                f"`{self._missing_grant}`"
            )

    def check_writable(self) -> None:
        """Also refuse a database in which a result could fail to be recorded for one character."""
        self.check_flush()
        encoding = self._connection.info.parameter_status("server_encoding")
        if encoding not in _ENCODINGS:
            raise InputError(
                f"the database of {self._address.shown} has the encoding {encoding}, which cannot "
                "hold all text, so nothing is written to it. Use one made with `createdb "
                "--encoding UTF8 --locale C --template template0`. To move a registry there, use "
                "`onetake export` and `onetake restore`."
            )

    def fileno(self) -> int:
        return self._connection.fileno()

    def is_usable(self) -> bool:
        """Roll back whatever is open, and say whether the connection can be used again."""
        self._unprepared.clear()
        status = self._connection.pgconn.transaction_status
        if status in (psycopg.pq.TransactionStatus.INTRANS, psycopg.pq.TransactionStatus.INERROR):
            try:
                self.execute_batch([b"ROLLBACK"])
            except psycopg.Error:
                return False
        return self._connection.pgconn.transaction_status == psycopg.pq.TransactionStatus.IDLE

    def close(self) -> None:
        with _listing:
            _sessions.discard(self)
            self._connection.close()

    def _connect_unshared(self) -> None:
        """A child that is forked meanwhile keeps a socket that is not listed: so start again."""
        for tries_left in reversed(range(5)):  # a program that never stops forking must still work
            forks = _forks
            self._connection = _connect(self._address)
            with _listing:
                if _forks == forks or not tries_left:
                    _sessions.add(self)
                    return
            self._connection.close()

    def _prepare(self) -> None:
        batch = []
        for (name, *types), handle in self._unprepared.items():
            declared = f"({', '.join(types)})" if types else ""
            batch.append(f"PREPARE {handle.decode()}{declared} AS {_numbered(name)[0]}")
        try:
            self._cursor.execute(";".join(batch).encode(), prepare=False)
            self._prepared |= self._unprepared
        except BaseException:
            self.close()  # a rollback keeps those that succeeded, and we cannot tell which did
            raise
        self._unprepared.clear()

    def _literal(self, value: str | float | None) -> tuple[str, bytes]:
        """A value's type and its text, in SQL."""
        if isinstance(value, str):
            text = str.encode(value)  # not str(value), which for a member of an enum is its name
            if b"\0" in text:  # libpq would silently cut the text there
                raise InputError(f"PostgreSQL cannot store the NUL character in {value!r:.80}.")
            return "text", self._escaping.escape_literal(text)
        if value is None:
            return "unknown", b"NULL"  # the server infers it
        if isinstance(value, bool):
            return "boolean", b"%r" % value
        if isinstance(value, int):
            return "bigint" if value.bit_length() < _BIGINT_BITS else "numeric", b"%d" % value
        return "float8", b"'%r'" % float(value)

    def _check_server(self) -> None:
        info = self._connection.info
        if info.server_version < OLDEST_SERVER * 10_000:
            raise InputError(f"{self._address.shown} needs PostgreSQL {OLDEST_SERVER} or later.")
        # A pooler makes up the pid that it reports on connecting.
        backend = _backend(self._connection)
        if backend != info.backend_pid and not self._keeps(backend):
            raise InputError(
                f"{self._address.shown} goes through a pooler in transaction mode, such as "
                "PgBouncer, which would strand the locks that show who is alive. Connect to the "
                "server itself, or use pool_mode = session."
            )

    def _keeps(self, backend: int) -> bool:
        """Whether this client has its server process to itself, between transactions too."""
        with _connect(self._address) as rival:
            return all(
                _backend(rival) != backend and _backend(self._connection) == backend
                for _ in range(5)
            )

    def _configure(self) -> None:
        interval_s, count = _keepalives(self._address)
        schema = self._escaping.escape_identifier(self._address.schema.encode()).decode()
        settings = _SETTINGS | {
            "search_path": schema,
            "tcp_keepalives_idle": interval_s,
            "tcp_keepalives_interval": interval_s,
            "tcp_keepalives_count": count,
            "tcp_user_timeout": 1000 * interval_s * (count + 1),
        }
        self._cursor.execute(
            """SELECT set_config(name, value, false)
               FROM unnest(%s::text[], %s::text[]) AS wanted (name, value)
               WHERE current_setting(name, true) IS NOT NULL  -- older servers lack some
               UNION ALL SELECT set_config('synchronous_commit', 'on', false)
               WHERE current_setting('synchronous_commit') = 'off'""",
            [list(settings), list(map(str, settings.values()))],
        )

    def _check_usage(self) -> None:
        """The server skips a schema that the account may not use, as if its tables were missing."""
        denied = self._cursor.execute(
            """SELECT current_user FROM pg_namespace
               WHERE nspname = %s AND NOT has_schema_privilege(oid, 'USAGE')""",
            [self._address.schema],
        ).fetchone()
        if denied:
            schema, account = (
                self._escaping.escape_identifier(name.encode()).decode()
                for name in (self._address.schema, denied[0])
            )
            raise StorageError(
                f"this account has no permission to use the schema of {self._address.shown}. "
                f"Connect as its owner, or have the owner run `GRANT USAGE ON SCHEMA {schema} TO "
                f"{account}` and grant rights on its tables."
            )

    def _grant_to_flush(self) -> str | None:
        """The statement that this account is in need of. Servers differ in the signature."""
        missing = self._cursor.execute(
            """SELECT format('GRANT EXECUTE ON FUNCTION %s TO %I', oid::regprocedure, current_user)
               FROM pg_proc WHERE proname = 'pg_logical_emit_message'
                AND proargtypes[2] = 'text'::regtype
                AND NOT has_function_privilege(oid, 'EXECUTE')"""
        ).fetchone()
        return missing[0] if missing else None

    def _find_schema(self, *, create: bool) -> None:
        name = self._address.schema.encode()
        look = b"""SELECT EXISTS (SELECT FROM pg_class WHERE relnamespace = n.oid
                                  AND relname = 'format')
                   FROM pg_namespace n WHERE nspname = %b""" % self._escaping.escape_literal(name)
        if self.execute_batch([look]) != [[(True,)]]:
            self.check_writable()  # only here: a registry that exists must stay readable
            if not create:
                raise no_registry(self._address.shown)
            lock = b"SELECT pg_advisory_xact_lock(%d)" % self.lock_key("set-up")
            found = self.execute_batch([b"BEGIN", lock, look])[-1]
            # An administrator may have made the schema, for an account that cannot.
            batch = [] if found else [b"CREATE SCHEMA " + self._escaping.escape_identifier(name)]
            if found != [(True,)]:
                batch.append(read_sql("postgres/schema.sql").encode())
            self.execute_batch([*batch, b"COMMIT"])


def server_answers(address: Address) -> bool:
    """Whether the server takes connections. This takes 2 s for each host at most."""
    options: dict[str, Any] = address.libpq | {"connect_timeout": 2}
    return PGconn.ping(make_conninfo(**options).encode()) == Ping.OK


def _connect(address: Address) -> psycopg.Connection[Any]:
    interval_s, count = _keepalives(address)
    defaults = {
        "fallback_application_name": "onetake",
        "keepalives_idle": interval_s,
        "keepalives_interval": interval_s,
        "keepalives_count": count,
        "tcp_user_timeout": 1000 * interval_s * (count + 1),
        "connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", "10"),
    }
    options: dict[str, Any] = defaults | address.libpq | {"client_encoding": "UTF8"}
    try:
        return psycopg.connect(autocommit=True, prepare_threshold=None, **options)
    except UnicodeError:
        raise InputError(f"{address.shown} does not name a valid host.") from None


def _keepalives(address: Address) -> tuple[int, int]:
    """The seconds between probes, and how many may go unanswered, to fill the cutoff."""
    interval_s = max(1, math.ceil(address.cutoff_s / 12))
    return interval_s, max(1, round(address.cutoff_s / interval_s) - 1)


def _backend(connection: psycopg.Connection[Any]) -> int:
    return int(connection.execute("SELECT pg_backend_pid()").fetchall()[0][0])


@functools.cache
def _numbered(name: str) -> tuple[str, list[str]]:
    """A statement with $1, $2 and so on for its parameters, and their names."""
    text = statements("postgres")[name]
    keys = list(dict.fromkeys(_PARAMETER.findall(text)))
    return _PARAMETER.sub(lambda match: f"${keys.index(match[1]) + 1}", text), keys


# A forked child must neither keep its parent's sockets open, which would keep a dead worker alive,
# nor say goodbye on them.

_sessions: set[Session] = set()
_forks = 0
_listing = threading.RLock()


def _before_fork() -> None:
    global _forks  # noqa: PLW0603
    _listing.acquire()
    _forks += 1


def _disown() -> None:
    with open(os.devnull, "wb") as nothing:
        for session in list(_sessions):
            if not session._connection.closed:
                os.dup2(nothing.fileno(), session.fileno(), inheritable=False)
            session.close()
    _listing.release()


on_fork(before=_before_fork, in_parent=_listing.release, in_child=_disown)
