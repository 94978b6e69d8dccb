"""What a source of verdicts would add to a registry. Nothing here writes."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import chain

from onetake.errors import InputError, PoolBusy
from onetake.importing.duplicates import match
from onetake.importing.planning import Import, View, summed_up
from onetake.importing.reading import Results
from onetake.importing.subjects import Subjects
from onetake.ledger.imports import record_verdicts
from onetake.ledger.judgements import JudgementRecord
from onetake.ledger.records import AttemptRecord
from onetake.ledger.scorers import find_scorer
from onetake.ledger.store import Reader, Transaction
from onetake.text import listed, quoted


class Verdicts:
    """Each new row, with its attempt and its try's number. Making it refuses what cannot be."""

    def __init__(self, results: Results, view: View, scorer: str, known: Sequence[str]) -> None:
        """`known` are those who have attempts."""
        self._results, self._scorer, self._seal = results, scorer, view.seal
        self.participants = sorted(set(results.participants))
        self._notices = [*results.notices]
        self._new: list[tuple[int, AttemptRecord, int]] = []
        self._running: list[JudgementRecord] = []
        _refuse_strangers(self.participants, known)
        rows: dict[str, list[int]] = defaultdict(list)
        attempts: dict[str, AttemptRecord] = {}
        for row, attempt in Subjects(results, self._attempts(view), view.entries, self._notices):
            rows[attempt.id].append(row)
            attempts[attempt.id] = attempt
        self._placed = sum(map(len, rows.values()))
        tries = defaultdict(list)
        for judgement in view.judgements(scorer):
            if judgement.attempt in rows and not judgement.set_aside:
                tries[judgement.attempt].append(judgement)
        for name, attempt in attempts.items():
            self._plan(rows[name], attempt, tries.get(name, []))

    def __len__(self) -> int:
        """How many judgements it adds."""
        return len(self._new)

    def catch_up(self, db: Reader) -> bool:
        """False if anything has been recorded since."""
        return db.head() == self._seal

    def workers(self, db: Reader) -> set[str]:
        """Those who are judging an attempt that a new row is for."""
        return {judgement.worker for judgement in self._running if judgement.worker}

    def settle(self, db: Reader, dead: Collection[str] = ()) -> None:
        """Raise PoolBusy if a worker that is not `dead` is judging one of the attempts."""
        if items := [judgement.item for judgement in self._running if judgement.worker not in dead]:
            raise PoolBusy(
                f"a worker of the scorer {self._scorer!r} is judging {listed(items)}. Nothing was "
                "imported. Try again later; `onetake status` shows who is running what."
            )

    def write(self, tx: Transaction) -> None:
        placed = ((self._results.attempt(row, a.item), a, number) for row, a, number in self._new)
        source = self._results.source(len(self)) | {"scorer": self._scorer}
        record_verdicts(tx, source, placed, is_known=find_scorer(tx, self._scorer) is not None)

    def report(self) -> Import:
        added = ((row, attempt.canonical) for row, attempt, _ in self._new)
        done = summed_up(self._results, added, len(self._results.ids) - self._placed)
        return replace(done, notices=tuple(self._notices), scorer=self._scorer)

    def _attempts(self, view: View) -> Iterable[AttemptRecord]:
        """Rows that were imported before mean the attempts of that time, whatever has run since."""
        attempts = chain.from_iterable(map(view.attempts, self.participants))
        source = self._results.source(0) | {"scorer": self._scorer}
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
