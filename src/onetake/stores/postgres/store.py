"""The PostgreSQL store: one schema for each registry, for workers on many machines."""

import contextlib
import math
import os
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import TypeVar

import psycopg

from onetake.errors import InputError, StorageError
from onetake.jsontext import encode
from onetake.ledger.records import Plan
from onetake.ledger.store import Reader, Transaction
from onetake.stores.postgres.liveness import LivenessLock
from onetake.stores.postgres.session import STALL_S, Session, server_answers
from onetake.stores.postgres.transaction import InDoubt, NeedsExclusiveLock, PostgresTables
from onetake.stores.postgres.url import parse_url
from onetake.text import notice

MAX_SESSIONS = 3  # and one more for the sign of life
_LOOK_EVERY_S = 0.5
_NOTICE_AFTER_S = 2.0
_LEAVING_PATIENCE_S = 2.0
_OUTAGE_GAP_S = 30.0  # failures further apart than this are separate outages
# SQLSTATEs that pass by themselves: a lost connection, a shutdown, a deadlock, a lock that is
# held, a transaction that we stalled, too many connections, a standby not yet promoted.
_PASSING = ("08", "57P0", "40", "55P03", "25P03", "53300", "25006")

T = TypeVar("T")


class PostgresStore:
    """Implements `ledger.store.Store`. Every commit is durable, or a restart could lose a start."""

    def __init__(self, url: str, *, create: bool) -> None:
        self._address = parse_url(url)
        self.location = self._address.shown
        self.folder: Path | None = None
        self._closed = False
        self._liveness: LivenessLock | None = None
        self._plans: dict[str, Plan] = {}
        self._pid = 0
        self._own_process()
        self._looked_at = self._failing_since = self._failed_at = self._silent_at = -math.inf
        try:
            self._idle.append(Session(self._address, create=create))
        except psycopg.Error as error:
            raise self._failure(error) from None

    def read(self, work: Callable[[Reader], T]) -> T:
        return self._retry_transient(lambda session: work(self._tables(session)))

    def transact(self, work: Callable[[Transaction], T], *, durable: bool = True) -> T:
        exclusive, allowance_s = False, STALL_S
        sent: tuple[InDoubt, T] | None = None

        def once(session: Session) -> T:
            nonlocal exclusive, allowance_s, sent
            session.check_writable()
            if sent and sent[0].was_committed(session):
                return sent[1]
            tables, began = self._tables(session), time.monotonic()
            tables.begin(exclusive=exclusive, allowance_s=allowance_s)
            try:
                result = work(tables)
                if doubt := tables.prepare_commit():
                    sent = doubt, result
                tables.commit()
            except (NeedsExclusiveLock, psycopg.IntegrityError):
                if tables.is_exclusive:
                    raise
                exclusive, sent = True, None
                raise NeedsExclusiveLock from None
            except psycopg.Error:
                if time.monotonic() - began > allowance_s:  # slow work looks like a stall
                    allowance_s *= 4
                raise
            return result

        return self._retry_transient(once)

    def sync(self) -> None:
        def flush(session: Session) -> None:
            session.check_flush()
            session.ask("flush", {})

        self._retry_transient(flush)

    def enlist(self) -> str:
        self._own_process()
        if (life := self._liveness) is None:
            with self._enlisting:
                life = self._liveness = self._liveness or self._retry_transient(
                    lambda _: LivenessLock(self._address)
                )
        if not life.held.is_set():  # whatever it reserved now would be taken for abandoned
            self._await(life)
        return life.name

    def lifeline(self) -> int | None:
        """None: the grace gives a guardian all the time that it needs."""
        return None

    def absent(self, workers: Collection[str]) -> set[str]:
        others = {"keys": encode(sorted(set(workers) - {self._name()}))}
        return {
            name for (name,) in self._retry_transient(lambda session: session.ask("absent", others))
        }

    def grace_s(self) -> float:
        return self._address.grace_s + 3 * _LOOK_EVERY_S

    def close(self) -> None:
        self._own_process()
        self._closed = True
        life, self._liveness = self._liveness, None
        if life:
            life.close()
        self._drop_idle()

    def _own_process(self) -> None:
        """Start afresh in a forked child: it is another worker, with connections of its own."""
        if self._pid != os.getpid():
            if self._liveness:
                self._liveness.forget()
            self._pid, self._liveness = os.getpid(), None
            self._idle: list[Session] = []
            self._room = threading.Semaphore(MAX_SESSIONS)
            self._enlisting = threading.Lock()

    def _await(self, life: LivenessLock) -> None:
        self._drop_idle()  # the server may have no connection to spare
        if life.held.wait(min(_NOTICE_AFTER_S, self._address.patience_s)):
            return
        notice(f"waiting for {self.location}: the connection that shows this worker alive is lost")
        if not life.held.wait(max(0, self._address.patience_s - _NOTICE_AFTER_S)):
            raise StorageError(
                f"nothing was reserved, because this worker could not connect to {self.location} "
                "again. Check the server and its limit on connections, then try again."
            )

    def _name(self) -> str:
        return self._liveness.name if self._liveness else ""

    def _tables(self, session: Session) -> PostgresTables:
        return PostgresTables(session, self._plans, self._find_dead)

    def _find_dead(self, session: Session) -> set[str]:
        """A death takes a grace to be certain, so not every reservation needs to look."""
        if time.monotonic() - self._looked_at < min(_LOOK_EVERY_S, self._address.grace_s):
            return set()
        params = {"worker": self._name(), "grace_s": self._address.grace_s}
        dead = {name for (name,) in session.ask("dead_workers", params)}
        self._looked_at = -math.inf if dead else time.monotonic()
        return dead

    def _retry_transient(self, step: Callable[[Session], T]) -> T:
        """Run `step`, again and again for as long as the trouble is of a kind that passes."""
        pause_s, told, since, patience_s = 0.01, False, math.inf, self._address.patience_s
        if _is_leaving():
            self._require_answer()
            patience_s = min(patience_s, _LEAVING_PATIENCE_S)
        while True:
            try:
                with self._session() as session:
                    result = step(session)
            except NeedsExclusiveLock:
                continue
            except psycopg.Error as error:
                if not _passes(error):
                    raise self._failure(error) from None
                if error.sqlstate == "55P03" and self._is_held_by_work():
                    told = told or self._say_waiting("a large change is being written")
                    continue
                self._drop_idle()
                since = min(since, self._outage_began())
                if (lasted_s := time.monotonic() - since) >= patience_s:
                    raise self._failure(error, f" for {lasted_s:.0f} s") from None
                if lasted_s >= _NOTICE_AFTER_S:
                    told = told or self._say_waiting(_first_line(error))
                time.sleep(pause_s := min(2 * pause_s, 1.0))
            else:
                self._failed_at = -math.inf
                return result

    def _require_answer(self) -> None:
        """A connection to a machine that is cut off hangs, so ask first whether it is there."""
        if time.monotonic() - self._silent_at > _LEAVING_PATIENCE_S:
            if server_answers(self._address):
                return
            self._silent_at = time.monotonic()
        raise StorageError(
            f"{self.location} did not answer, and after an interrupt it is not waited for. "
            "The next run takes over any attempts that it still has as running."
        )

    def _is_held_by_work(self) -> bool:
        """As by an import, which is no outage. The server itself ends a holder that is silent."""
        with contextlib.suppress(psycopg.Error), self._session() as session:
            return bool(session.ask("is_held", {"lock": session.lock_key("registry")})[0][0])
        return False

    def _say_waiting(self, why: str) -> bool:
        notice(f"waiting for {self.location}: {why}")
        return True

    def _outage_began(self) -> float:
        """One clock for all calls, so that a program that gives up does not wait again to close."""
        now = time.monotonic()
        if now - self._failed_at > _OUTAGE_GAP_S:
            self._failing_since = now
        self._failed_at = now
        return self._failing_since

    @contextlib.contextmanager
    def _session(self) -> Iterator[Session]:
        self._own_process()
        if self._closed:
            raise InputError(f"the registry at {self.location} has been closed. Open it again.")
        with self._room:
            try:
                session = self._idle.pop()
            except IndexError:
                session = Session(self._address)
            try:
                yield session
            finally:
                if session.is_usable() and not self._closed:
                    self._idle.append(session)
                else:
                    session.close()

    def _drop_idle(self) -> None:
        with contextlib.suppress(IndexError):
            while True:
                self._idle.pop().close()

    def _failure(self, error: psycopg.Error, how_long: str = "") -> StorageError:
        return StorageError(
            f"the registry at {self.location} could not be read or written{how_long}: "
            f"{_first_line(error)}. Nothing recorded earlier is lost by this. Check the server, "
            "the URL and this account's rights, then try again."
        )


def _is_leaving() -> bool:
    """Whether this thread is cleaning up after Ctrl-C, `sys.exit` or a cancellation."""
    error = sys.exception()
    while isinstance(error, Exception | GeneratorExit):
        error = error.__context__
    return error is not None


def _passes(error: psycopg.Error) -> bool:
    if error.sqlstate is None:
        return isinstance(error, psycopg.OperationalError)
    return error.sqlstate.startswith(_PASSING)


def _first_line(error: psycopg.Error) -> str:
    # Later lines may quote the statement, and so users' data.
    return str(error).strip().partition("\n")[0].rstrip(".")
