"""What the rules need from a database.

A store decides nothing. Its tables are what the events add up to, and the only way to change them
is to append an event. Reads are short: `History` builds long, consistent ones out of pages.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

from onetake.errors import StorageError
from onetake.ledger.chain import Seal
from onetake.ledger.judgements import JudgementRecord, Scorer, Unjudged
from onetake.ledger.records import (
    AttemptRecord,
    AttemptStatus,
    Ended,
    Event,
    EventBody,
    Plan,
    PoolEntry,
)
from onetake.ledger.request import Request

T = TypeVar("T")


class DamagedRow(StorageError):
    """A stored row cannot be understood."""


def damaged_attempt(position: int, error: Exception) -> DamagedRow:
    return DamagedRow(
        f"the attempt that started at position {position} is damaged ({error}). "
        "Run `onetake verify`."
    )


class State(NamedTuple):
    """What is known of an attempt, or of a try at judging it, besides its values.

    A try has no `trial`. An attempt that a merge brought with none `may_be_contested`.
    """

    number: int = 1
    trial: int | None = 1
    status: AttemptStatus = "completed"
    imported: bool = False
    may_be_contested: bool = False
    set_aside: bool = False


USUAL = State()


class Wanted(NamedTuple):
    """Which `Columns` to read: these participants', as they stood at `position`.

    With a `scorer`, the tries of any but this `period` are set aside. The `times` come only if
    they are asked for, and results only if they have up to `longest` characters.
    """

    participants: Sequence[str]
    position: int
    scorer: str | None = None
    period: int = 0
    times: bool = False
    longest: int = 0


class Columns(NamedTuple):
    """A page of attempts, oldest first.

    From `score` on, the columns are the attempt's own or those of a scorer's try at it. An attempt
    then has a row for each try, or one in which `tried` is None. `times` are the start and the
    end with a space between, and `decimals` the marks that an import found for its columns.
    """

    position: Sequence[int]
    participant: Sequence[str]
    item_key: Sequence[int]
    state: Sequence[State]
    score: Sequence[float | None]
    times: Sequence[str | None] = ()
    result: Sequence[Any] = ()
    decimals: Sequence[Any] = ()
    tried: Sequence[State | None] = ()

    @property
    def measured(self) -> Sequence[State | None]:
        """The state of whatever the values are of."""
        return self.tried or self.state


class Search(NamedTuple):
    """Which of the queue's trials will do: a request, and the keys of items to pass over."""

    request: Request
    set_aside: Collection[int]


class Try(NamedTuple):
    """An attempt, as far as it decides where the next one goes."""

    number: int
    trial: int | None
    status: AttemptStatus


QueueOrder = Literal["rank", "listed"]
Inherited = Literal["worker", "seed"]


class OpenTrial(NamedTuple):
    """A row of the queue, and its item's next number.

    `taken` counts the item's trials that are running or completed, where that limits the rest.
    """

    entry: PoolEntry
    number: int
    trial: int
    rank: int
    came_back: bool
    taken: int


class Leftovers(NamedTuple):
    """Why a search found nothing: work is `reserved`, or has `failed` too often, or neither."""

    reserved: bool
    failed: bool


class Reader(Protocol):
    """A page has up to `limit` rows, and fewer if they are large. `views.paged` reads them all."""

    def head(self) -> Seal:
        """The end of the chain."""

    def events(self, after: int, limit: int) -> list[Event]:
        """A page of events, by position."""

    def rare_events(self, kind: str) -> list[Event]:
        """Every `reconfigured`, `imported` or `late` event."""

    def retired_participants(self) -> dict[str, int]:
        """The position of the event that retired each."""

    def stores(self) -> list[str]:
        """Where outputs have been kept, the latest first."""

    def entries(self, after: int, limit: int) -> list[PoolEntry]:
        """A page of the pool, retired items included, by key."""

    def entry(self, item_id: str) -> PoolEntry | None:
        """The item with this id that is not retired."""

    def entries_with_id(self, item_id: str) -> list[PoolEntry]:
        """Every item that has or had this id, by key."""

    def ids(self, after: int, limit: int, position: int) -> list[str]:
        """A page of the ids that had been added by `position`, by key."""

    def item_rows(self, after: int, limit: int) -> list[tuple[int, Any]]:
        """A page of the items that have data: each one's key, and that data."""

    def pool_at(self, position: int) -> tuple[int, dict[int, int]]:
        """How many items had been added, and by key the event that retired each that was."""

    def last_key(self) -> int:
        """How many items were ever added."""

    def attempts(
        self, after: int, limit: int, participant: str | None, share: bool = False
    ) -> list[AttemptRecord]:
        """A page of attempts, by position. Those with equal details may `share` the objects."""

    def attempt(self, participant: str, item_key: int, number: int) -> AttemptRecord:
        """One attempt, which must exist."""

    def positions(self, participants: Sequence[str], item_key: int) -> list[int]:
        """Where each of their attempts on one item started."""

    def attempts_at(self, positions: list[int]) -> list[AttemptRecord]:
        """A page of the attempts that started at these positions."""

    def spans(self, participants: Sequence[str], position: int) -> dict[str, tuple[int, int]]:
        """The positions of each one's first and last attempt, up to `position`."""

    def latest(self, participant: str, last: int, count: int) -> int:
        """The position of the first of so many attempts that end with the one at `last`."""

    def columns(self, wanted: Wanted, last: int, after: int, limit: int) -> Columns | None:
        """A page of the attempts up to the one at `last`. Every figure is made of these."""

    def has_score(self, participant: str, position: int) -> bool:
        """Whether an attempt had completed with a score by `position`."""

    def changed(self, wanted: Wanted, after: int, limit: int) -> list[tuple[int, str | None]]:
        """A page of anyone's attempts, or verdicts, that may have a `changed_after`, with that."""

    def tries(self, participant: str, item_key: int, after: int) -> list[Try]:
        """A participant's attempts on one item, from the one after number `after`."""

    def upgrades(self) -> list[Event]:
        """The events that changed the format version."""

    def config_events(self) -> list[Event]:
        """Every `configured` and `reconfigured` event."""

    def record_of(self, named_by: EventBody) -> AttemptRecord:
        """The attempt or the judgement that an event starts or ends."""

    def scorers(self) -> list[Scorer]:
        """Every scorer, retired ones included, oldest first."""

    def scorer_changes(self) -> list[Event]:
        """Every `scorer-reconfigured` and `scorer-rescored` event, oldest first."""

    def judgements(
        self, after: int, limit: int, participant: str | None, scorer: str | None
    ) -> list[JudgementRecord]:
        """A page of judgements, by position."""

    def judgements_by_answer(
        self, after: tuple[int, int], limit: int, participant: str | None, last: int
    ) -> list[tuple[int, JudgementRecord]]:
        """A page of them by their attempt's position, up to `last`, and then by their own."""

    def running_judgements(self) -> list[JudgementRecord]:
        """Every running judgement."""

    def has_worked(self, participant: str) -> bool:
        """Whether it has a running or completed attempt that was not imported."""

    def has_judged(self, scorer: str) -> bool:
        """The same for a scorer's judgements. A rescore counts as one."""

    def workers_with_work(self, participant: str) -> set[str]:
        """Every worker that a participant has had, if a planned trial is still open."""

    def progress(self, running_id: str) -> Any:
        """What a running attempt or judgement last saved, or None."""

    def inherited_workers(self) -> set[str]:
        """Workers of other clones. They show no sign of life here, and yet may be alive."""

    def running(self) -> list[AttemptRecord]:
        """Every running attempt."""

    def participants(self, position: int) -> list[str]:
        """Everyone who had started an attempt by this position."""

    def plans(self) -> dict[str, tuple[Plan, int]]:
        """Each participant's plan, and the position of the event that last changed it."""

    def faults(self) -> list[str]:
        """How the tables contradict each other. Only damage makes them."""


class Transaction(Reader, Protocol):
    def lock_exclusive(self) -> None:
        """Have the registry to this transaction alone. A store may restart the work to get that."""

    def require_current(self) -> None:
        """Refuse, if an export that is kept in step could not be caught up with."""

    def plan(self, participant: str) -> Plan | None:
        """The participant's plan, if there is one yet."""

    def plan_to_deal_by(self, participant: str) -> tuple[Plan | None, bool]:
        """The plan, and whether its seed was drawn in another clone."""

    def set_inherited(self, kind: Inherited, name: str, inherited: bool) -> None:
        """Note, outside the chain, whether a worker or a participant's seed is another clone's."""

    def own_seed(self) -> int:
        """Drawn on first use, under the exclusive lock, and kept outside the chain.

        So a clone has another, and a merge does not change it.
        """

    def open_trials(
        self, search: Search, order: QueueOrder, after: OpenTrial | None, limit: int
    ) -> list[OpenTrial]:
        """The next open trials that no other transaction has taken."""

    def lacks_trials(self, search: Search) -> bool:
        """Whether an item that has its canonical attempt has fewer trials than are asked for."""

    def leftovers(self, search: Search) -> Leftovers:
        """What is left when `open_trials` finds nothing."""

    def has_answer(self, participant: str, item_key: int | None) -> bool:
        """Whether it has completed an attempt on this item, or on any, that is not retired."""

    def unjudged(self, search: Search, after: int, limit: int) -> list[Unjudged]:
        """The next in the scorer's queue, by rank, that no other transaction has taken."""

    def unjudged_on_item(
        self, search: Search, item_key: int, number: int | None, limit: int
    ) -> list[Unjudged]:
        """The same on one item, or just its attempt of that number."""

    def unjudged_leftovers(self, search: Search, item_key: int | None) -> Leftovers:
        """What is left when those find nothing."""

    def save_progress(self, running_id: str, progress: Any) -> None:
        """Keep it outside the chain, or with None drop what was kept."""

    def status(self, started: EventBody) -> AttemptStatus | None:
        """An attempt's status. The transaction does not commit an end if that has changed."""

    def workers(self) -> set[str]:
        """Every worker that is known, dead or alive."""

    def absent(self, workers: Collection[str]) -> set[str]:
        """As `Store.absent`."""

    def dead_workers(self) -> set[str]:
        """The workers that have running attempts and are known to be dead."""

    def append_ended(self, batch: list[Ended], *, planned: bool) -> None:
        """Add imported attempts. There is a queue to keep if a participant has `planned`."""

    def append(
        self, fact: EventBody, *, body: str | None = None, entries: Iterable[PoolEntry] = ()
    ) -> None:
        """Add an event and all that follows from it. An older history is upgraded first.

        `body` is given to restore an event verbatim, with no upgrade; `entries` come with an
        `added` event.
        """


class Store(Protocol):
    """One open registry, safe to share between threads. Driver errors leave as `StorageError`."""

    location: str
    """For messages: the folder, or the URL with its password masked."""

    folder: Path | None
    """The registry's own folder, if it has one."""

    def read(self, work: Callable[[Reader], T]) -> T:
        """Run a short read. `work` may be run more than once."""

    def transact(self, work: Callable[[Transaction], T], *, durable: bool = True) -> T:
        """Run `work` and commit all of it, or none if it raises. It may be run more than once.

        A commit that is not `durable` survives a crash of the process, but maybe not a power cut.
        """

    def sync(self) -> None:
        """Make all that has been committed survive a power cut."""

    def enlist(self) -> str:
        """This handle's name as a worker. From the first call until `close`, it is alive."""

    def lifeline(self) -> int | None:
        """A descriptor that keeps this worker alive for as long as any process holds it."""

    def absent(self, workers: Collection[str]) -> set[str]:
        """Which of these workers show no sign of life just now. Writes nothing."""

    def grace_s(self) -> float:
        """The longest that an absent worker's attempts can take to be given up."""

    def close(self) -> None:
        """Let go of everything. May be repeated."""
