"""What a source of verdicts would add to a registry. Nothing here writes."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from onetake.errors import InputError, PoolBusy
from onetake.importing.duplicates import match
from onetake.importing.planning import Import, View
from onetake.importing.reading import Results
from onetake.importing.subjects import Subjects
from onetake.ledger.imports import ImportedAttempt
from onetake.ledger.judgements import JudgementRecord
from onetake.ledger.records import ENDINGS, AttemptRecord, EventBody
from onetake.text import listed, quoted


class ScorerView(NamedTuple):
    """A scorer's judgements, and who has attempts, at the moment of a `View`."""

    name: str
    judgements: Iterable[JudgementRecord]
    participants: Sequence[str]


class Verdicts:
    """Each new row, with its attempt and its try's number. Making it refuses what cannot be."""

    def __init__(self, results: Results, view: View, scorer: ScorerView) -> None:
        self._results, self._scorer = results, scorer.name
        self._participants = sorted(set(results.participants))
        self._notices = [*results.notices]
        self._new: list[tuple[int, AttemptRecord, int]] = []
        self._running: list[JudgementRecord] = []
        _refuse_strangers(self._participants, scorer.participants)
        rows: dict[str, list[int]] = defaultdict(list)
        attempts: dict[str, AttemptRecord] = {}
        for row, attempt in Subjects(results, self._attempts(view), view.entries, self._notices):
            rows[attempt.id].append(row)
            attempts[attempt.id] = attempt
        self._placed = sum(map(len, rows.values()))
        tries = defaultdict(list)
        for judgement in scorer.judgements:
            if judgement.attempt in rows and not judgement.set_aside:
                tries[judgement.attempt].append(judgement)
        for name, attempt in attempts.items():
            self._plan(rows[name], attempt, tries.get(name, []))

    def __len__(self) -> int:
        """How many judgements it adds."""
        return len(self._new)

    def workers(self) -> set[str]:
        """Those who are judging an attempt that a new row is for."""
        return {judgement.worker for judgement in self._running if judgement.worker}

    def busy(self, dead: Collection[str] = ()) -> PoolBusy | None:
        items = [judgement.item for judgement in self._running if judgement.worker not in dead]
        if not items:
            return None
        return PoolBusy(
            f"a worker of the scorer {self._scorer!r} is judging {listed(items)}. Nothing was "
            "imported. Try again later; `onetake status` shows who is running what."
        )

    def placed(self) -> Iterator[tuple[ImportedAttempt, AttemptRecord, int]]:
        for row, attempt, try_number in self._new:
            yield self._results.attempt(row, attempt.item), attempt, try_number

    def source(self) -> EventBody:
        """The content of the `imported` event."""
        return self._results.source(len(self)) | {"scorer": self._scorer}

    def report(self, *, dry_run: bool) -> Import:
        results = self._results
        added = [(results.endings[row][0], attempt.canonical) for row, attempt, _ in self._new]
        counts = Counter[str](status for status, _ in added)
        return Import(
            source=results.columns.name,
            digest=results.digest,
            fields=results.fields,
            participants=tuple(self._participants),
            rows=len(results.ids),
            imported=len(self),
            already_imported=self._placed - len(self),
            retired=len(results.ids) - self._placed,
            attempts={status: counts[status] for status in ENDINGS},
            canonical=added.count(("completed", True)),
            new_items=0,
            notices=tuple(self._notices),
            dry_run=dry_run,
            scorer=self._scorer,
            encoding=results.encoding,
        )

    def _attempts(self, view: View) -> Iterable[AttemptRecord]:
        """Rows that were imported before mean the attempts of that time, whatever has run since."""
        attempts = chain.from_iterable(map(view.attempts, self._participants))
        source = self.source()
        same = ("scorer", "rows_digest", "participants")
        for event in view.imports:
            if all(event.data.get(key) == source[key] for key in same):
                return (a for a in attempts if 0 < (a.end_position or 0) < event.position)
        return attempts

    def _plan(self, rows: list[int], attempt: AttemptRecord, tries: list[JudgementRecord]) -> None:
        endings = self._results.endings
        rows.sort(key=lambda row: endings[row][0] == "completed")  # no try follows the verdict
        if rows[1:] and endings[rows[-2]][0] == "completed":
            one, other = map(self._results.columns.where, rows[-2:])
            raise InputError(
                f"{one} and {other} judge the same attempt on item {quoted(attempt.item)}, and a "
                "scorer has one verdict for each. Nothing was imported. Keep one of them."
            )
        if tries:
            rows = self._new_rows(rows, attempt, tries)
        if rows:
            self._running += [each for each in tries if each.status == "running"]
        self._new += [(row, attempt, n) for n, row in enumerate(rows, len(tries) + 1)]

    def _new_rows(
        self, rows: list[int], attempt: AttemptRecord, tries: list[JudgementRecord]
    ) -> list[int]:
        arrivals = [self._results.attempt(row, attempt.item) for row in rows]
        new = match(arrivals, [each for each in tries if "imported" in each.provenance]).new
        if (verdict := tries[-1]).status != "completed":
            return [rows[at] for at in new]
        # A worker's result is no row, so only its score can be compared.
        agreed = None if "imported" in verdict.provenance else ("completed", verdict.score)
        for arrival in map(arrivals.__getitem__, new):
            if (arrival.status, arrival.score) != agreed:
                raise InputError(
                    f"{arrival.where} differs from the verdict that {self._scorer!r} gave "
                    f"{quoted(attempt.participant)} on item {quoted(attempt.item)}. Nothing was "
                    "imported. A verdict never changes: retire the scorer (`onetake retire "
                    "--scorer`), and import under a new name."
                )
        return []


def _refuse_strangers(named: Sequence[str], known: Sequence[str]) -> None:
    if strangers := [name for name in named if name not in known]:
        others = f"The participants are {listed(known, most=20)}." if known else "Nobody has any."
        raise InputError(
            f"there are no attempts by {listed(strangers)} to judge. Nothing was imported. "
            f"Say whose attempts they are with --as. {others}"
        )
