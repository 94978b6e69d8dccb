"""A registry as it stood at one position of its chain."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import takewhile
from operator import attrgetter, itemgetter
from typing import NamedTuple, TypeVar

from onetake.errors import InputError, StorageError
from onetake.ledger.chain import Seal
from onetake.ledger.judgements import JudgementRecord, Scorer
from onetake.ledger.metrics import Measurement
from onetake.ledger.records import (
    FORMAT,
    AttemptRecord,
    Event,
    EventBody,
    PoolEntry,
    Record,
    ScoreRow,
    as_of,
)
from onetake.ledger.store import Reader, StandingRow, Store

PAGE_ROWS = 1000
_ANY_LENGTH = 2**31 - 1
_SAMPLED_LENGTH = 128 << 10

T = TypeVar("T")
Cursor = TypeVar("Cursor")


def paged(
    fetch: Callable[[Cursor, int], list[T]], cursor: Callable[[T], Cursor], after: Cursor
) -> Iterator[T]:
    """Every row of `fetch(after, limit)`, a page at a time. Only an empty page is the last."""
    limit = PAGE_ROWS
    while page := fetch(after, limit):
        yield from page
        # After a page was cut short by its bytes, the store need not measure so many rows again.
        after, limit = cursor(page[-1]), min(2 * len(page), PAGE_ROWS)


def entries_in(db: Reader) -> Iterator[PoolEntry]:
    """The pool as a transaction sees it, retired items included."""
    return paged(db.entries, attrgetter("key"), 0)


def attempts_in(db: Reader, participant: str | None = None) -> Iterator[AttemptRecord]:
    """Attempts as a transaction sees them, oldest first."""
    return paged(
        lambda after, limit: db.attempts(after, limit, participant, None), attrgetter("position"), 0
    )


def judgements_in(db: Reader, scorer: str | None = None) -> Iterator[JudgementRecord]:
    """Every try at a judgement as a transaction sees them, oldest first."""
    return paged(
        lambda after, limit: db.judgements(after, limit, None, scorer, None),
        attrgetter("position"),
        0,
    )


class PoolIds(NamedTuple):
    """Items' ids by key, in listed order, and the positions of the events that retired any."""

    live: dict[int, str]
    retired: dict[int, str]
    retirements: set[int]


class History:
    """A consistent view that holds no lock and no transaction, however slowly it is read.

    Nothing recorded ever changes, and every row cites the events that made it. So pages that are
    read later can be cut back to the moment when this view was taken.

    Figures leave out the judgements that a rescore had set aside by then. To count what was
    `spent`, `measurements` can take them in.
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        self.seal = store.read(lambda db: db.head())
        self._last_positions: tuple[str, list[int]] | None = None

    @cached_property
    def settings(self) -> EventBody:
        """The `created` event."""
        first = self.event(1)
        if first is None and self.seal.position == 0:
            raise no_registry(self.store.location)
        try:
            created = first.data if first else {}
            version = created["format"] + 0
        except (ValueError, LookupError, TypeError):
            raise StorageError(
                f"the first event of {self.store.location} is damaged. "
                "`onetake verify` says what is wrong."
            ) from None
        check_format(version, self.store.location)
        return created

    @cached_property
    def format(self) -> int:
        """The format version at this position."""
        created = self.settings["format"]
        return (
            created
            if created == FORMAT
            else self.store.read(partial(format_of, position=self.seal.position))
        )

    def events(self, after: int = 0) -> Iterator[Event]:
        return self._rows(lambda db, *page: db.events(*page), after, "position", "position")

    def event(self, position: int) -> Event | None:
        """The event at this position or, if damage has removed it, the next."""
        found = self.store.read(lambda db: db.events(position - 1, 1))
        return next((event for event in found if event.position <= self.seal.position), None)

    def passes_through(self, seal: Seal) -> bool:
        """Whether this history begins with the one that ends at `seal`."""
        event = self.event(seal.position)
        return not seal.position or (event is not None and (event.position, event.hash) == seal)

    def rare_events(self, kind: str) -> list[Event]:
        found = self.store.read(lambda db: db.rare_events(kind))
        return [event for event in found if event.position <= self.seal.position]

    def entries(self, after: int = 0) -> Iterator[PoolEntry]:
        """The pool in its listed order, retired items included."""
        for entry in self._rows(lambda db, *page: db.entries(*page), after, "key", "added"):
            later = entry.retired is not None and entry.retired > self.seal.position
            yield entry._replace(retired=None) if later else entry

    @cached_property
    def ids(self) -> PoolIds:
        """The pool without its content, read once for all participants."""
        ids, last = PoolIds({}, {}, set()), self.seal.position
        rows: Iterator[tuple[int, str, int | None]] = self._paged(
            lambda db, after, limit: db.ids(after, limit, last), itemgetter(0), 0
        )
        for key, item_id, retired in rows:
            if retired:
                ids.retired[key] = item_id
                ids.retirements.add(retired)
            else:
                ids.live[key] = item_id
        return ids

    @cached_property
    def pool_size(self) -> tuple[int, int]:
        """How many items are in the pool, and how many were retired."""
        return self.store.read(lambda db: db.pool_size(self.seal.position))

    @cached_property
    def config_changes(self) -> Counter[str]:
        """How often each participant's config was changed."""
        return Counter(event.data["participant"] for event in self.rare_events("reconfigured"))

    def attempts(
        self, participant: str | None = None, item_id: str | None = None
    ) -> Iterator[AttemptRecord]:
        """Attempts, oldest first."""
        for attempt in self._rows(
            lambda db, *page: db.attempts(*page, participant, item_id), 0, "position", "position"
        ):
            yield as_of(attempt, self.seal.position)

    def attempt(self, participant: str, item_key: int, number: int) -> AttemptRecord:
        found = self.store.read(lambda db: db.attempt(participant, item_key, number))
        return as_of(found, self.seal.position)

    @cached_property
    def scorers(self) -> list[Scorer]:
        """Every scorer, retired ones included, oldest first."""
        last, found = self.seal.position, []
        for scorer in self.store.read(lambda db: db.scorers()):
            was = scorer if (scorer.retired or 0) <= last else scorer._replace(retired=None)
            if scorer.period > last:
                rescores = self._scorer_events("scorer-rescored", scorer.name)
                was = was._replace(period=max(rescores, default=0))
            if scorer.added <= last:
                found.append(was)
        return found

    @cached_property
    def periods(self) -> dict[str, int]:
        """Each scorer's period: the position of its last rescore, or 0."""
        return {scorer.name: scorer.period for scorer in self.scorers}

    def as_it_stood(self, record: Record) -> Record:
        """An attempt or a judgement that was read since, cut back to this position."""
        was = as_of(record, self.seal.position)
        if isinstance(was, JudgementRecord) and was.period == self.periods.get(was.scorer, 0):
            return replace(was, set_aside=False) if was.set_aside else was
        return was

    def judgements(
        self, participant: str | None = None, item_id: str | None = None, scorer: str | None = None
    ) -> Iterator[JudgementRecord]:
        """Every try at a judgement, oldest first, those that were set aside included."""
        for judgement in self._rows(
            lambda db, *page: db.judgements(*page, participant, scorer, item_id),
            0,
            "position",
            "position",
        ):
            yield self.as_it_stood(judgement)

    def attempts_at(self, positions: list[int]) -> Iterator[AttemptRecord]:
        """The attempts that started at these positions, which must be in order."""
        for attempt in self._at(positions, lambda db, some: db.attempts_at(some)):
            yield as_of(attempt, self.seal.position)

    def scores(self, participant: str) -> Iterator[ScoreRow]:
        """A participant's attempts without their content, oldest first."""
        last = self.seal.position
        return self._at(self._positions(participant), lambda db, some: db.scores(some, last))

    def measurements(
        self, participant: str, scorer: str | None, *, results: bool, spent: bool = False
    ) -> Iterator[Measurement]:
        """What metrics need of a participant's attempts, or of a scorer's tries at them."""
        last, longest = self.seal.position, _ANY_LENGTH if results else 0
        period = None if spent or scorer is None else self.periods.get(scorer, 0)
        return self._at(
            self._positions(participant),
            lambda db, some: db.measurements(some, last, scorer, period, longest),
        )

    def outer_measurements(
        self, participant: str, scorer: str | None, count: int
    ) -> Iterator[Measurement]:
        """The same for the first and the last `count` attempts: a page each, no large result."""
        positions, last = self._positions(participant), self.seal.position
        period = None if scorer is None else self.periods.get(scorer, 0)

        def page(some: list[int]) -> list[Measurement]:
            return self.store.read(
                lambda db: db.measurements(some, last, scorer, period, _SAMPLED_LENGTH)
            )

        for some in (positions[:count], positions[max(count, len(positions) - count) :]):
            yield from page(some) if some else ()

    def has_score(self, participant: str) -> bool:
        return self.store.read(lambda db: db.has_score(participant, self.seal.position))

    def scorer_config_changes(self, scorer: str) -> int:
        changes = self._scorer_events("scorer-reconfigured", scorer)
        return sum(position > self.periods[scorer] for position in changes)

    def scorer_condition_changes(self, scorer: str) -> int:
        """Whoever was being judged: a scorer is the same for every participant."""
        last, period = self.seal.position, self.periods.get(scorer, 0)
        marks: Iterator[tuple[int, str | None]] = self._paged(
            lambda db, after, limit: db.changed_judgements(after, limit, scorer, period, last),
            itemgetter(0),
            0,
        )
        return len({after for _, after in marks} - {None})

    def standings(self) -> Iterator[StandingRow]:
        """As `Reader.standings`."""
        last, (_, retired) = self.seal.position, self.pool_size
        return self._paged(
            lambda db, after, limit: db.standings(after, limit, last, retired), itemgetter(0), 0
        )

    def participants(self) -> list[str]:
        """Everyone who has an attempt, sorted by name."""
        return sorted(self.store.read(lambda db: db.participants(self.seal.position)))

    def _scorer_events(self, kind: str, scorer: str) -> list[int]:
        """Their positions."""
        events = self.store.read(lambda db: db.scorer_changes())
        own = (each for each in events if (each.kind, each.data["scorer"]) == (kind, scorer))
        return [each.position for each in own if each.position <= self.seal.position]

    def _positions(self, participant: str) -> list[int]:
        """The last answer is kept, since a summary asks several times."""
        known = self._last_positions
        if known is None or known[0] != participant:
            found = self.store.read(lambda db: db.positions(participant, self.seal.position))
            known = self._last_positions = participant, found
        return known[1]

    def _at(
        self, positions: list[int], fetch: Callable[[Reader, list[int]], list[T]]
    ) -> Iterator[T]:
        def page(db: Reader, after: int, limit: int) -> list[T]:
            start = bisect_right(positions, after)
            return fetch(db, some) if (some := positions[start : start + limit]) else []

        return self._paged(page, attrgetter("position"), 0)

    def _paged(
        self,
        fetch: Callable[[Reader, Cursor, int], list[T]],
        cursor: Callable[[T], Cursor],
        after: Cursor,
    ) -> Iterator[T]:
        def page(db: Reader, after: Cursor, limit: int) -> list[T]:
            found = fetch(db, after, limit)
            if self.store.folder and not self._is_in(db):  # a server's history is never replaced
                raise InputError(f"{self.store.location} was merged while it was read. Try again.")
            return found

        return paged(lambda *at: self.store.read(lambda db: page(db, *at)), cursor, after)

    def _is_in(self, db: Reader) -> bool:
        if not self.seal.position or db.head() == self.seal:
            return True
        return [event.hash for event in db.events(self.seal.position - 1, 1)] == [self.seal.hash]

    def _rows(
        self, fetch: Callable[[Reader, int, int], list[T]], after: int, cursor: str, made_at: str
    ) -> Iterator[T]:
        """Rows in the order in which they were made, up to this view's position."""
        rows, last = self._paged(fetch, attrgetter(cursor), after), self.seal.position
        return takewhile(lambda row: getattr(row, made_at) <= last, rows)


class NoRegistry(InputError):
    """Nothing has been made at a location yet."""


def durable_history(store: Store) -> History:
    """A history that no power cut can take back, as a seal or an export must be."""
    while True:
        history = History(store)
        store.sync()
        # A server that crashed before the sync has come back without its last commits.
        last = store.read(lambda db: db.events(history.seal.position - 1, 1))  # noqa: B023
        if not history.seal.position or [event.hash for event in last] == [history.seal.hash]:
            return history


def format_of(db: Reader, position: int) -> int:
    marks = [*db.events(0, 1), *db.upgrades()]
    return max(int(event.data["format"]) for event in marks if event.position <= position)


def no_registry(location: str) -> NoRegistry:
    return NoRegistry(
        f"there is no registry at {location}. Make one with `onetake init REGISTRY --items SOURCE` "
        "(in Python, items=), or `onetake restore` an export."
    )


def check_format(version: int, what: str) -> None:
    if version > FORMAT:
        raise InputError(
            f"{what} has format version {version}, and this onetake knows up to version {FORMAT}. "
            "Upgrade onetake."
        )
