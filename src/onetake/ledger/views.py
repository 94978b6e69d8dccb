"""A registry as it stood at one position of its chain."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import takewhile
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple, TypeVar

from onetake.errors import InputError, StorageError
from onetake.ledger.chain import Seal
from onetake.ledger.judgements import JudgementRecord, Scorer
from onetake.ledger.records import (
    FORMAT,
    AttemptRecord,
    Event,
    EventBody,
    PoolEntry,
    Record,
    as_of,
)
from onetake.ledger.store import Columns, Reader, Store, Wanted
from onetake.text import listed, quoted

PAGE_ROWS = 1000
NARROW_PAGES = 10  # a page of ids, or of columns without results, has so many times the rows
ANY_LENGTH = 2**31 - 1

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
        lambda after, limit: db.attempts(after, limit, participant), attrgetter("position"), 0
    )


def judgements_in(db: Reader, scorer: str | None = None) -> Iterator[JudgementRecord]:
    """Every try at a judgement as a transaction sees them, oldest first."""
    return paged(
        lambda after, limit: db.judgements(after, limit, None, scorer),
        attrgetter("position"),
        0,
    )


class Judged(NamedTuple):
    """An attempt, and every try at judging it that has not been set aside, oldest first."""

    attempt: AttemptRecord
    judgements: list[JudgementRecord]


class History:
    """A consistent view that holds no lock and no transaction, however slowly it is read.

    Nothing recorded ever changes, and every row cites the events that made it. So pages that are
    read later can be cut back to the moment when this view was taken.
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        self.seal = store.read(lambda db: db.head())
        self._spans: dict[str, tuple[int, int]] = {}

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
        return self._rows(lambda db, *page: db.events(*page), after, "position")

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
        for entry in self._rows(lambda db, *page: db.entries(*page), after, "key"):
            later = entry.retired is not None and entry.retired > self.seal.position
            yield entry._replace(retired=None) if later else entry

    def entries_with_id(self, item_id: str) -> list[PoolEntry]:
        """The item with this id, after any retired ones that had it."""
        found = self._read(lambda db: db.entries_with_id(item_id))
        added = (entry for entry in found if entry.added <= self.seal.position)
        return [entry._replace(retired=self.retired.get(entry.key)) for entry in added]

    @cached_property
    def ids(self) -> list[str]:
        """Each item's id, at its key. Keys count from 1."""
        ids, limit = [""], NARROW_PAGES * PAGE_ROWS
        while page := self._read(lambda db: db.ids(len(ids) - 1, limit, self.seal.position)):
            ids.extend(page)
        return ids

    @cached_property
    def keys(self) -> Sequence[int]:
        """Those of the items in the pool, in its listed order."""
        every = range(1, self.added + 1)
        return [key for key in every if key not in self.retired] if self.retired else every

    @property
    def added(self) -> int:
        """How many items have ever been in the pool."""
        return self._pool[0]

    @property
    def retired(self) -> dict[int, int]:
        """By key, the position of the event that retired each item that was."""
        return self._pool[1]

    def item_rows(self) -> Iterator[tuple[int, Any]]:
        """The key and the data of each item that has any."""
        rows = self._paged(lambda db, *page: db.item_rows(*page), itemgetter(0), 0)
        return takewhile(lambda row: row[0] <= self.added, rows)

    @cached_property
    def config_changes(self) -> Counter[str]:
        """How often each participant's config was changed."""
        return Counter(event.data["participant"] for event in self.rare_events("reconfigured"))

    def attempts(
        self, participant: str | None = None, item_id: str | None = None, *, share: bool = False
    ) -> Iterator[AttemptRecord]:
        """Attempts, oldest first. `share` is as for `Reader.attempts`."""
        if item_id is None:
            every = self._rows(lambda db, *at: db.attempts(*at, participant, share), 0, "position")
            return (as_of(attempt, self.seal.position) for attempt in every)
        names = self.participants() if participant is None else [participant]
        keys = [entry.key for entry in self.entries_with_id(item_id)]
        found = self._read(lambda db: [at for key in keys for at in db.positions(names, key)])
        return self.attempts_at(sorted(at for at in found if at <= self.seal.position))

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
        if item_id is None:
            every = self._rows(
                lambda db, *at: db.judgements(*at, participant, scorer), 0, "position"
            )
            return map(self.as_it_stood, every)
        places = [attempt.position for attempt in self.attempts(participant, item_id)]
        tries = (each for at in places for _, each in self._tries(at, at, None))
        own = (each for each in tries if scorer in (None, each.scorer))
        return iter(sorted(own, key=attrgetter("position")))

    def judged(
        self, participant: str | None = None, item_id: str | None = None
    ) -> Iterator[Judged]:
        """`attempts` with their judgements. Both come in one order, so memory stays flat."""
        tries = self._tries(0, self.seal.position, participant) if item_id is None else iter(())
        ahead = next(tries, None)
        for attempt in self.attempts(participant, item_id, share=True):
            at, own = attempt.position, []
            if item_id is not None:
                ahead = next(tries := self._tries(at, at, None), None)
            while ahead and ahead[0] <= at:
                own += [ahead[1]] if ahead[0] == at and not ahead[1].set_aside else []
                ahead = next(tries, None)
            yield Judged(attempt, own)

    def attempts_at(self, positions: list[int]) -> Iterator[AttemptRecord]:
        """The attempts that started at these positions, which must be in order."""

        def page(db: Reader, after: int, limit: int) -> list[AttemptRecord]:
            start = bisect_right(positions, after)
            return db.attempts_at(some) if (some := positions[start : start + limit]) else []

        for attempt in self._paged(page, attrgetter("position"), 0):
            yield as_of(attempt, self.seal.position)

    def columns(
        self,
        participants: Sequence[str],
        scorer: str | None = None,
        *,
        times: bool = False,
        longest: int = 0,
        ends: int | None = None,
    ) -> Iterator[Columns]:
        """What figures are made of, as for `Wanted`. With `ends`, one's first and last so many."""
        period = self.periods.get(scorer, 0) if scorer else 0
        wanted = Wanted(participants, self.seal.position, scorer, period, times, longest)
        if unknown := [name for name in participants if name not in self._spans]:
            self._spans |= self._read(lambda db: db.spans(unknown, wanted.position))
        if not (span := [at for name in participants for at in self._spans.get(name, ())]):
            return
        after, last = min(span) - 1, max(span)
        most = limit = ends or (1 if longest else NARROW_PAGES) * PAGE_ROWS
        tail = self._read(lambda db: db.latest(participants[0], last, most)) - 1 if ends else None
        while page := self._read(lambda db: db.columns(wanted, last, after, limit)):  # noqa: B023
            yield page
            if tail is not None and after >= tail:
                return
            after, limit = max(page.position[-1], tail or 0), min(2 * len(page.position), most)

    @cached_property
    def changed_after(self) -> dict[int, str]:
        """By position, that of each attempt that has one."""
        return self._changed(None)

    def has_score(self, participant: str) -> bool:
        return self.store.read(lambda db: db.has_score(participant, self.seal.position))

    def scorer_config_changes(self, scorer: str) -> int:
        changes = self._scorer_events("scorer-reconfigured", scorer)
        return sum(position > self.periods[scorer] for position in changes)

    def scorer_condition_changes(self, scorer: str) -> int:
        """Whoever was being judged: a scorer is the same for every participant."""
        return len(set(self._changed(scorer).values()))

    def participants(self) -> list[str]:
        """Everyone who has an attempt, sorted by name."""
        return sorted(self.store.read(lambda db: db.participants(self.seal.position)))

    @cached_property
    def retired_participants(self) -> set[str]:
        found = self.store.read(lambda db: db.retired_participants())
        return {name for name, position in found.items() if position <= self.seal.position}

    def listed_participants(self) -> list[str]:
        """Those that tables and pages show."""
        return [name for name in self.participants() if name not in self.retired_participants]

    def _changed(self, scorer: str | None) -> dict[int, str]:
        wanted = Wanted((), self.seal.position, scorer, self.periods.get(scorer or "", 0))
        marks = self._paged(lambda db, *page: db.changed(wanted, *page), itemgetter(0), 0)
        return {position: after for position, after in marks if after is not None}

    def _scorer_events(self, kind: str, scorer: str) -> list[int]:
        """Their positions."""
        events = self.store.read(lambda db: db.scorer_changes())
        own = (each for each in events if (each.kind, each.data["scorer"]) == (kind, scorer))
        return [each.position for each in own if each.position <= self.seal.position]

    @cached_property
    def _pool(self) -> tuple[int, dict[int, int]]:
        return self._read(lambda db: db.pool_at(self.seal.position))

    def _tries(
        self, first: int, last: int, participant: str | None
    ) -> Iterator[tuple[int, JudgementRecord]]:
        """The judgements of the attempts between two positions, each with its attempt's."""
        rows = self._paged(
            lambda db, *page: db.judgements_by_answer(*page, participant, last),
            lambda row: (row[0], row[1].position),
            (first, 0),
        )
        for answer, each in rows if self.scorers else ():
            if each.position <= self.seal.position:
                yield answer, self.as_it_stood(each)

    def _read(self, work: Callable[[Reader], T]) -> T:
        def read(db: Reader) -> T:
            found = work(db)
            if self.store.folder and not self._is_in(db):  # a server's history is never replaced
                raise InputError(f"{self.store.location} was merged while it was read. Try again.")
            return found

        return self.store.read(read)

    def _paged(
        self,
        fetch: Callable[[Reader, Cursor, int], list[T]],
        cursor: Callable[[T], Cursor],
        after: Cursor,
    ) -> Iterator[T]:
        return paged(lambda *at: self._read(lambda db: fetch(db, *at)), cursor, after)

    def _is_in(self, db: Reader) -> bool:
        if not self.seal.position or db.head() == self.seal:
            return True
        return [event.hash for event in db.events(self.seal.position - 1, 1)] == [self.seal.hash]

    def _rows(
        self, fetch: Callable[[Reader, int, int], list[T]], after: int, cursor: str
    ) -> Iterator[T]:
        """Rows in the order in which they were made, up to this view's position."""
        rows, last = self._paged(fetch, attrgetter(cursor), after), self.seal.position
        made_at = attrgetter("added" if cursor == "key" else cursor)
        return takewhile(lambda row: made_at(row) <= last, rows)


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


def require_participant(name: str, known: list[str]) -> None:
    if name not in known:
        others = f"The participants are {listed(known, most=20)}." if known else "Nobody has."
        raise InputError(f"{quoted(name)} has made no attempt. {others}")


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
