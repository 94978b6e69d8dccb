"""Which attempt each row of verdicts judges. Where that could be more than one, it is refused."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from onetake.errors import InputError
from onetake.importing.advice import flag
from onetake.importing.names import find_items
from onetake.importing.reading import Results
from onetake.ledger.records import AttemptRecord, PoolEntry
from onetake.sources.row import MISSING
from onetake.sources.vocabulary import COUNTER, plain_name
from onetake.text import counted, quoted, shortened

# What a field may count. Other tools say "attempt" for either.
_COUNTS = {
    **dict.fromkeys(("trial", "trial_number", "trial_index", "trial_id", "epoch"), ("trial",)),
    **dict.fromkeys(("attempt", "attempt_number", "attempt_no", "attempt_id"), ("trial", "number")),
    "number": ("number",),
}
_ATTEMPT_ID = re.compile("[0-9a-f]{16}")
_WHOLE = re.compile(r"([0-9]{1,9})(?:[.,]0*)?")
_GIVE_IDS = "Give each row an `attempt_id` field, with the `id` that `onetake log --csv` lists."


class Subjects:
    """`attempts` are those of the participants that the rows name, oldest first."""

    def __init__(
        self,
        results: Results,
        attempts: Iterable[AttemptRecord],
        pool: Callable[[], Iterable[PoolEntry]],
        notices: list[str],
    ) -> None:
        self._results, self._pool, self._notices = results, pool, notices
        self._by_id = {attempt.id: _without_content(attempt) for attempt in attempts}
        self._on_item: dict[tuple[str, int], list[AttemptRecord]] = defaultdict(list)
        for attempt in self._by_id.values():
            self._on_item[attempt.participant, attempt.item_key].append(attempt)
        self._retired = {entry.key for entry in pool() if entry.retired}
        self._on_retired = {
            (attempt.participant, attempt.item)
            for attempt in self._by_id.values()
            if attempt.item_key in self._retired and attempt.status == "completed"
        }
        self._ids_are_attempts = not self._by_id.keys().isdisjoint(results.ids)
        self._counters = {
            name: list(map(_label, results.columns.values(name)))
            for name in results.columns.named(*_COUNTS, "id")
            if name.casefold() != results.fields.get("id", "").casefold()
        }
        self._attempt_ids = self._take_attempt_ids()
        # Such as `sample` or `seed`, which may also count something else.
        self._others = {
            name: list(map(_label, results.columns.values(name)))
            for name in results.columns.fields
            if COUNTER.fullmatch(plain_name(name))
            and plain_name(name) not in _COUNTS
            and name not in results.fields.values()
            and not results.options.get("order_field")
        }
        trials = range(max(map(len, self._on_item.values()), default=0) + 1)
        self._may_be_trials = {k for k, v in self._others.items() if set(v) <= {None, *trials}}
        self._read_as_trials: set[str] = set()
        every = self._counters | self._others
        self._from_zero = {name for name, labels in every.items() if 0 in labels}
        self._lowest_order = min(results.order, default=None)

    def __iter__(self) -> Iterator[tuple[int, AttemptRecord]]:
        """Each row with its attempt, but for the rows of retired items."""
        results = self._results
        names = () if self._ids_are_attempts else results.ids_in_order()
        keys = find_items(results.columns.name, names, self._pool, False, self._notices).keys
        groups: dict[tuple[str, int], list[int]] = defaultdict(list)
        for row in results.sequence:
            key = keys.get(results.ids[row])
            if self._attempt_ids and self._attempt_ids[row] is not None:
                attempt = self._named(row, key)
                if attempt.item_key not in self._retired:
                    yield row, self._completed(row, attempt)
            elif key:
                groups[results.participants[row], key].append(row)
        for pair, rows in groups.items():
            yield from zip(rows, self._on_one_item(rows, self._on_item[pair]), strict=True)
        for name in sorted(self._read_as_trials):
            if name in self._others:
                self._notices.append(f"{name!r} says which of an item's trials a row judges")
            elif name in self._from_zero:
                self._notices.append(f"{name!r} counts from 0, so its 1 is taken as the second")

    def _take_attempt_ids(self) -> Sequence[Any]:
        """The column of attempts' ids, if there is one. It is taken out of the counters."""
        found: Sequence[Any] = self._results.ids if self._ids_are_attempts else ()
        named = self._results.columns.named
        for name in named("id") + named("attempt", "attempt_id"):  # the last that has ids decides
            labels = self._counters.get(name, ())
            has_ids = any(_ATTEMPT_ID.fullmatch(str(label)) for label in labels)
            if has_ids:
                found = labels
            if has_ids or plain_name(name) == "id":
                self._counters.pop(name, None)
        return found

    def _named(self, row: int, key: int | None) -> AttemptRecord:
        name, participant = str(self._attempt_ids[row]), self._results.participants[row]
        attempt = self._by_id.get(name)
        if attempt is None or attempt.participant != participant:
            raise self._refusal(
                row,
                f"names the attempt {shortened(name)!r}, which is not one of {quoted(participant)}",
            )
        item = self._results.ids[row]
        if key is not None and key != attempt.item_key and item != attempt.item:
            raise self._refusal(
                row, f"is for item {quoted(item)}, and its attempt for {quoted(attempt.item)}"
            )
        return attempt

    def _on_one_item(self, rows: list[int], attempts: list[AttemptRecord]) -> list[AttemptRecord]:
        whose = self._results.participants[rows[0]]
        completed = [attempt for attempt in attempts if attempt.status == "completed"]
        item = attempts[0].item if attempts else self._results.ids[rows[0]]
        if (whose, item) in self._on_retired:
            problem = f"could be for item {quoted(item)} or for the retired one of that id"
            raise self._refusal(rows[0], problem, _GIVE_IDS)
        if any(attempt.contested for attempt in completed):
            problem = f"is for item {quoted(item)}, which both sides of a merge had completed"
            raise self._refusal(rows[0], problem, _GIVE_IDS)
        if not completed:
            raise self._refusal(
                rows[0],
                f"is for item {quoted(item)}, on which {quoted(whose)} has no completed attempt",
                "Leave the row out, or record the attempt first.",
            )
        counters = self._counters or {
            name: labels
            for name, labels in self._others.items()
            if completed[1:] and self._picks(name, [labels[row] for row in rows], completed)
        }
        if counters or self._attempt_ids:
            self._read_as_trials.update(counters)
            return [self._counted(row, counters, attempts, completed) for row in rows]
        return self._in_order(rows, completed)

    def _picks(self, name: str, labels: list[Any], completed: list[AttemptRecord]) -> bool:
        """Whether another counter tells which of an item's attempts its rows are for."""
        if len({attempt.result.get(plain_name(name)) for attempt in completed}) > 1:
            return True
        if plain_name(name).startswith("try"):  # it counts the judge's tries
            return False
        return len(set(labels)) > 1 if labels[1:] else name in self._may_be_trials

    def _counted(
        self,
        row: int,
        counters: dict[str, list[Any]],
        attempts: list[AttemptRecord],
        completed: list[AttemptRecord],
    ) -> AttemptRecord:
        """The attempt on which every reading of the row's counters agrees."""
        given = {k: v for k, labels in counters.items() if (v := labels[row]) is not None}
        readings = [
            reading
            for name, label in given.items()
            for reading in self._readings(name, label, attempts)
        ]
        found = {a.id for reading in readings or [completed] for a in reading}
        found &= {attempt.id for attempt in completed}
        said = " and ".join(f"{k} {shortened(repr(v))}" for k, v in given.items())
        on_item = f"on item {quoted(completed[0].item)}"
        if not found:
            has = counted(len(completed), "completed attempt")
            problem = f"has {said}, which fits none of the {has} {on_item}"
            advice = "`onetake log` lists their trials and numbers."
            for name in given.keys() & self._others.keys():
                advice = f"If it only puts the trials in order, give {flag('order-field', name)}."
            raise self._refusal(row, problem, advice)
        if len(found) > 1 or any(found.isdisjoint(a.id for a in each) for each in readings):
            problem = f"has {said or 'no trial'}, which does not settle the attempt {on_item}"
            raise self._refusal(row, problem, _GIVE_IDS)
        return self._by_id[found.pop()]

    def _readings(
        self, name: str, label: int | str, attempts: list[AttemptRecord]
    ) -> Iterator[list[AttemptRecord]]:
        """The attempts that a counter's value fits, for each way in which it may be meant."""
        plain = plain_name(name)
        if any(plain in attempt.result for attempt in attempts):
            yield [attempt for attempt in attempts if attempt.result.get(plain) == label]
            if name in self._from_zero or name in self._others or isinstance(label, str):
                return  # onetake never counts so: these are the imported rows' own labels
        wanted = label + (name in self._from_zero) if isinstance(label, int) else label
        for count in _COUNTS.get(plain, ["trial"]):
            yield [attempt for attempt in attempts if getattr(attempt, count) == wanted]

    def _in_order(self, rows: list[int], completed: list[AttemptRecord]) -> list[AttemptRecord]:
        """For rows that do not say which attempt they judge."""
        results = self._results
        failed = sum(results.endings[row][0] != "completed" for row in rows)
        if len(completed) == 1 and len(rows) - failed <= 1:
            return completed * len(rows)  # the judge's tries at it
        trials = sorted((a for a in completed if a.trial), key=lambda a: a.trial or 0)
        if len(rows) == 1 and (not results.order or results.order[rows[0]] == self._lowest_order):
            return trials[:1]
        # A failed row may be a trial's only try, or one that the next row repeats.
        if len(rows) == len(trials) == len(completed) and not failed:
            return trials
        raise InputError(
            f"{results.columns.name} has {counted(len(rows), 'row')} for item "
            f"{quoted(completed[0].item)}, on which {quoted(completed[0].participant)} has "
            f"{counted(len(completed), 'completed attempt')}, and does not settle which judges "
            "which. Nothing was imported. Give each row a `trial`, `number` or `attempt_id` "
            "field; `onetake log --csv` lists them."
        )

    def _completed(self, row: int, attempt: AttemptRecord) -> AttemptRecord:
        if attempt.status != "completed":
            problem = f"is for an attempt on item {quoted(attempt.item)} that has not completed"
            raise self._refusal(row, problem, "Leave the row out.")
        return attempt

    def _refusal(self, row: int, problem: str, advice: str = "") -> InputError:
        where = self._results.columns.where(row)
        return InputError(f"{where} {problem}. Nothing was imported. {advice}".rstrip())


def _label(cell: Any) -> int | str | None:
    text = str(cell).strip()
    if whole := _WHOLE.fullmatch(text):
        return int(whole[1])
    return None if text.lower() in MISSING else text


def _without_content(attempt: AttemptRecord) -> AttemptRecord:
    """Its `result` becomes the counters of the row that it was imported from, if any."""
    row = attempt.result if "imported" in attempt.provenance else {}
    labels = {n: _label(v) for key, v in row.items() if COUNTER.fullmatch(n := plain_name(key))}
    return replace(attempt, result=labels, config=None, meta=None, provenance={})
