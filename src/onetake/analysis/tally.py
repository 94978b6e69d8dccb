"""A participant's attempts by item, with one metric's value in place of each score."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any, Literal, NamedTuple, Self

from onetake.analysis.metrics import Metric, Unreadable, label_scorers
from onetake.ledger.records import AttemptRecord, AttemptStatus
from onetake.ledger.store import USUAL, Columns
from onetake.ledger.views import History

_NUMBERS = (int, float)


class Row(NamedTuple):
    """An attempt. If it is contested, it is the `rival_of` the trial that it was made as.

    For a scorer's metric, `tries` has the status of each try that is not set aside.
    """

    position: int
    number: int
    trial: int | None
    status: AttemptStatus
    value: float | None
    tries: Sequence[AttemptStatus] | None = None
    rival_of: int | None = None
    changed_after: str | None = None

    @classmethod
    def of(cls, record: AttemptRecord) -> Self:
        """With the attempt's own score."""
        rival_of = record.merged["trial"] if record.merged and record.contested else None
        start = record.position, record.number, record.trial
        return cls(*start, record.status, record.score, None, rival_of, record.changed_after)

    @property
    def is_canonical(self) -> bool:
        return self.trial == 1 and self.status == "completed"


Stage = Literal["untried", "running", "ended"]


def stage_of(rows: Sequence[Row]) -> Stage:
    """How far an item's first value has come. It may have ended without one."""
    firsts = [row for row in rows if row.trial == 1]
    if not firsts:
        return "untried"
    last = firsts[-1]
    statuses = last.tries if last.tries is not None and last.is_canonical else [last.status]
    return "untried" if not statuses else "running" if statuses[-1] == "running" else "ended"


class Tally:
    """Most items have one attempt, which completed with a value. Only the others need rows.

    Attributes:
        plain: By key, the value of each such item, and None for the others.
        others: By key, the attempts on any other item that has some, oldest first.
        spent: By key, the values of a scorer's tries that gave no verdict or are set aside.
        unreadable: Each item's key, for every value that is no number.
        imported: Whether any attempt, or any try of the scorer's, was imported.
    """

    def __init__(self, metric: Metric, last_key: int) -> None:
        self.metric = metric
        self.plain: list[float | None] = [None] * (last_key + 1)
        self.others: dict[int, list[Row]] = {}
        self.spent: defaultdict[int, list[float]] = defaultdict(list)
        self.unreadable: list[tuple[int, Unreadable]] = []
        self.imported = False

    def rows(self, key: int) -> list[Row]:
        """The attempts on one item. That of a plain one has no position."""
        if (value := self.plain[key]) is None:
            return self.others.get(key, [])
        return [Row(0, 1, 1, "completed", value, ("completed",) if self.metric.scorer else None)]

    def add(self, key: int, row: Row) -> None:
        """The next attempt on an item."""
        if key not in self.others:
            self.others[key], self.plain[key] = self.rows(key), None
        self.others[key].append(row)

    def values(self, keys: Sequence[int]) -> list[float]:
        """All that these items' attempts and tries have, but for contested attempts."""
        found = [value for key in keys if (value := self.plain[key]) is not None]
        for key in keys if self.others or self.spent else ():
            rows = (row for row in self.others.get(key, ()) if not row.rival_of)
            found += [row.value for row in rows if row.value is not None] + self.spent.get(key, [])
        return found


def add_page(
    history: History, tallies: Mapping[str, Tally], page: Columns, gone: Container[int] = ()
) -> None:
    """Add to one metric's tallies, by participant. The attempts at `gone` count as abandoned."""
    metric = next(iter(tallies.values())).metric
    marks: dict[int, tuple[int | None, str | None]] = {}
    if changed := history.changed_after:
        marks = {at: (None, changed[at]) for at in page.position if at in changed}
    if any(map(attrgetter("may_be_contested"), page.state)):
        merged = {at for at, s in zip(page.position, page.state, strict=True) if s.may_be_contested}
        marks |= {each.position: Row.of(each)[-2:] for each in history.attempts_at(sorted(merged))}
    rows: Iterable[Any] = zip(*page[:4], metric.column(page), strict=True)
    tries: Mapping[int, Sequence[AttemptStatus]] = {}
    if metric.scorer:
        rows, tries = _verdicts(tallies, page, rows, metric.scorer in label_scorers(history))
    for at, name, key, state, value in rows:
        if state is USUAL and type(value) in _NUMBERS and not marks:  # the same, sooner
            tallies[name].plain[key] = value
            continue
        tally = tallies[name]
        if state.imported:
            tally.imported = True
        if type(value) is Unreadable:
            tally.unreadable.append((key, value))
        elif value is not None and state[:3] == USUAL[:3] and at not in marks:
            tally.plain[key] = value
            continue
        readable = None if type(value) is Unreadable else value
        row = Row._make((at, *state[:3], readable, tries.get(at), *marks.get(at, (None, None))))
        is_gone = at in gone and state.status == "running"
        tally.add(key, row._replace(status="abandoned") if is_gone else row)


def _verdicts(
    tallies: Mapping[str, Tally], page: Columns, rows: Iterable[Any], are_labels: bool
) -> tuple[Iterable[Any], Mapping[int, Sequence[AttemptStatus]]]:
    """One row for each attempt, with its verdict's value; and by position, the tries at it.

    An answer that a person was shown and did not label is untried, and no failure.
    """
    attempts: dict[int, Any] = {}
    tries: dict[int, list[AttemptStatus]] = {}
    for row, tried in zip(rows, page.tried, strict=True):
        at, name, key, _, value = row
        own = tries.setdefault(at, [])
        if are_labels and tried and tried.status in ("aborted", "abandoned"):
            value = None
        elif tried and not tried.set_aside:
            own.append(tried.status)
            tallies[name].imported |= tried.imported
            if tried.status == "completed":
                attempts[at] = row
                continue
        attempts.setdefault(at, (*row[:-1], None))
        if isinstance(value, int | float):
            tallies[name].spent[key].append(value)
    return attempts.values(), tries
