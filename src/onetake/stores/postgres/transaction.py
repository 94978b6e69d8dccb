"""A transaction on the server. Writes wait here, and travel with the next query or the commit.

Reservations and ends share the registry's lock and run side by side, kept apart by row locks and
unique indexes. Whatever changes the pool or a plan takes that lock exclusively. The chain's own
lock is taken last, in the round trip that commits.

The commit does not wait for the disk, which frees the locks. The next statement of the same message
does, so many commits share one sync. Meanwhile others can see the commit, but whatever they write
follows it in the server's log, and cannot survive a crash without it.

To save round trips, a transaction that shares the lock assumes two answers: that a plan is what it
was last time, and that an attempt is still running. The next round trip checks that, under the
lock. If it was wrong, or a race was lost, the work starts again exclusively and assumes nothing.
"""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from onetake.jsontext import encode
from onetake.ledger.records import AttemptStatus, EventBody, Plan
from onetake.stores.postgres.session import STALL_S, Session
from onetake.stores.reads import Params, SqlRow
from onetake.stores.tables import Tables

_BATCH_BYTES = 1 << 20


class NeedsExclusiveLock(Exception):
    """The work must start again, with the registry to itself."""


class InDoubt(NamedTuple):
    """What it takes to learn the fate of a commit that was sent and not answered."""

    token: int
    after: int
    body: str

    def was_committed(self, session: Session) -> bool:
        """Waits for the old transaction to end: its commit may still be on its way."""
        session.ask("await_lock", {"lock": self.token})
        found = bool(session.ask("has_event", self._asdict())[0][0])
        session.ask("flush", {})  # its own flush may never have run
        return found


class PostgresTables(Tables):
    """Until `begin`, each query commits by itself. `plans` are those that this store saw last."""

    def __init__(
        self, session: Session, plans: dict[str, Plan], find_dead: Callable[[Session], set[str]]
    ) -> None:
        self._session = session
        self._plans = plans
        self._find_dead = find_dead
        self._waiting: list[bytes] = []
        self._waiting_bytes = 0
        self._must_open = False
        self._began_after: int | None = None  # the chain's position, once the server has begun
        self._last_body: str | None = None
        self._assumed = self._guarded = self.is_exclusive = False

    def begin(self, *, exclusive: bool, allowance_s: int) -> None:
        """`allowance_s` is how long the server waits for us between round trips."""
        self._must_open, self.is_exclusive, self._allowance_s = True, exclusive, allowance_s

    def prepare_commit(self) -> InDoubt | None:
        """None if the work may simply be repeated, should its commit go unanswered."""
        if self._last_body is None or (self._guarded and self._must_open):
            return None
        if self._must_open:  # nobody could wait for a token that travels with the commit
            self._send([])
        return InDoubt(self._session.token, self._began_after or 0, self._last_body)

    def commit(self) -> None:
        if self._waiting or self._began_after is not None:
            self._send([b"COMMIT", self._session.call("flush", {})])

    def plan_to_deal_by(self, participant: str) -> tuple[Plan | None, bool]:
        if not self.is_exclusive and (plan := self._plans.get(participant)):
            self.write("require_plan", {"participant": participant, **plan._asdict()})
            self._assumed = True
            return plan, False
        self._plans.pop(participant, None)
        plan, inherited = super().plan_to_deal_by(participant)
        if plan and not inherited and not self.is_exclusive:  # or else it may be about to change
            self._plans[participant] = plan
        return plan, inherited

    def status(self, started: EventBody) -> AttemptStatus | None:
        if self.is_exclusive:
            return super().status(started)
        self.write("require_judging" if "judgement" in started else "require_running", started)
        self._guarded = True  # of two copies of this message, only one can commit
        return "running"

    def lock_exclusive(self) -> None:
        # Two that shared the lock and both waited for it exclusively would wait for ever.
        if not self.is_exclusive and (self._assumed or self._began_after is not None):
            raise NeedsExclusiveLock
        self.is_exclusive = True

    def dead_workers(self) -> set[str]:
        # Asked before the transaction begins, so the stamps stand even if it is rolled back.
        return self._find_dead(self._session)

    def absent(self, workers: Collection[str]) -> set[str]:
        return {name for (name,) in self.rows("absent", {"keys": encode(sorted(workers))})}

    def upgrade_first(self) -> None:
        if self._last_body is None and not self._session.saw_upgrade:
            self._session.saw_upgrade = not self.upgrade()  # one made here may be rolled back

    def rows(self, name: str, params: Params) -> Sequence[SqlRow]:
        return self._send([self._session.call(name, params)])[-1]

    def write(self, name: str, params: Params) -> None:
        if self._waiting_bytes > _BATCH_BYTES and self.is_exclusive:
            self._send([])
        statement = self._session.call(name, params)
        self._waiting_bytes += len(statement)
        if name in ("leave_queue", "leave_unjudged") and not self.is_exclusive:
            self._waiting.insert(0, statement)  # it may wait for a row: not with the chain's lock
        else:
            self._waiting.append(statement)

    def extend_chain(self, kind: str, body: str) -> None:
        if self._last_body is None:
            self.write("await_lock", {"lock": self._session.lock_key("chain")})
        self.write("append_event", {"kind": kind, "body": body})
        self._last_body = body

    def _send(self, last: list[bytes]) -> list[Sequence[SqlRow]]:
        opening = self._opening() if self._must_open else []
        batch = [*opening, *self._waiting, *last]
        self._waiting, self._waiting_bytes, self._must_open = [], 0, False
        answers = self._session.execute_batch(batch)
        if opening:
            self._began_after = answers[0][0][0]
        return answers

    def _opening(self) -> list[bytes]:
        keys = {"token": self._session.token, "lock": self._session.lock_key("registry")}
        begin = "begin_exclusive" if self.is_exclusive else "begin_shared"
        batch = [b"BEGIN", self._session.call(begin, keys), b"SET LOCAL synchronous_commit = off"]
        if self._allowance_s != STALL_S:
            allow = b"SET LOCAL idle_in_transaction_session_timeout = '%ds'" % self._allowance_s
            batch.append(allow)
        return batch
