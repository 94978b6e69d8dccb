"""A transaction on the server. Writes wait here, and travel with the next query or the commit.

Reservations and ends share the registry's lock and run side by side, kept apart by row locks and
unique indexes. Whatever changes the pool or a plan has that lock alone. The chain's own lock is
taken last, in the flight that commits.
"""

from collections.abc import Callable, Sequence

from onetake.stores.postgres_session import STALL_S, Session, lock_key
from onetake.stores.postgres_url import Address
from onetake.stores.tables import Params, Row, Tables

_FLIGHT_BYTES = 1 << 20


class MustBeAlone(Exception):
    """The work must start again, with the registry to itself."""


class PostgresTables(Tables):
    """Until `begin`, each query stands alone."""

    def __init__(
        self, session: Session, address: Address, find_dead: Callable[[Session], set[str]]
    ) -> None:
        self._session = session
        self._address = address
        self._find_dead = find_dead
        self._waiting: list[bytes] = []
        self._waiting_bytes = 0
        self._wanted = False
        self._allowance_s = STALL_S
        self.is_alone = False
        self.began_after: int | None = None  # the chain's position, once the server has begun
        self.last_body: str | None = None

    def begin(self, *, alone: bool, allowance_s: int) -> None:
        """`allowance_s` is how long the server waits for us between flights."""
        self._wanted, self.is_alone, self._allowance_s = True, alone, allowance_s

    def prepare_commit(self) -> None:
        """The token must be held before the commit is sent, or nobody could wait for its fate."""
        if self._waiting and self.began_after is None:
            self._fly([])

    def commit(self) -> None:
        if self.began_after is not None:
            self._fly([b"COMMIT"])

    def rows(self, name: str, params: Params) -> Sequence[Row]:
        return self._fly([self._session.call(name, params)])[-1]

    def write(self, name: str, params: Params) -> None:
        if self._waiting_bytes > _FLIGHT_BYTES and self.is_alone:
            self._fly([])
        self._waiting.append(self._session.call(name, params))
        self._waiting_bytes += len(self._waiting[-1])

    def extend_chain(self, kind: str, body: str) -> None:
        if self.last_body is None:
            self.write("await_lock", {"lock": lock_key(self._address, "chain")})
        self.write("append_event", {"kind": kind, "body": body})
        self.last_body = body

    def alone(self) -> None:
        # Two that shared the lock and both waited to have it alone would wait for ever.
        if not self.is_alone and self.began_after is not None:
            raise MustBeAlone
        self.is_alone = True

    def dead_workers(self) -> set[str]:
        # Asked before the transaction begins, so the stamps stand even if it is rolled back.
        return self._find_dead(self._session)

    def _fly(self, last: list[bytes]) -> list[Sequence[Row]]:
        opening = self._opening() if self._wanted and self.began_after is None else []
        flight = [*opening, *self._waiting, *last]
        self._waiting, self._waiting_bytes = [], 0
        answers = self._session.fly(flight)
        if opening:
            self.began_after = answers[0][0][0]
        return answers

    def _opening(self) -> list[bytes]:
        keys = {"token": self._session.token, "lock": lock_key(self._address, "registry")}
        flight = [
            b"BEGIN",
            self._session.call(f"begin_{'alone' if self.is_alone else 'shared'}", keys),
        ]
        if self._allowance_s != STALL_S:
            allow = b"SET LOCAL idle_in_transaction_session_timeout = '%ds'" % self._allowance_s
            flight.append(allow)
        return flight
