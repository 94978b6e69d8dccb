"""Attempts together with their judgements, as a `History` has them."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol, cast

from onetake.ledger.judgements import JudgementRecord
from onetake.ledger.records import AttemptRecord, AttemptStatus
from onetake.ledger.store import Reader
from onetake.ledger.views import History, paged


class Judged(NamedTuple):
    """An attempt, and every try at judging it that has not been set aside, oldest first."""

    attempt: AttemptRecord
    judgements: list[JudgementRecord]


class LastTry(NamedTuple):
    """A scorer's newest try at one attempt. `canonical` is the attempt's."""

    position: int
    scorer: str
    participant: str
    item_key: int
    canonical: bool
    status: AttemptStatus
    score: float | None
    worker: str | None
    period: int | None


class JudgedReader(Reader, Protocol):
    """Reads for a registry that has a scorer."""

    def judgements_by_answer(
        self, after: tuple[int, int], limit: int, participant: str | None, item: str | None
    ) -> list[tuple[int, JudgementRecord]]:
        """A page of judgements, each after its attempt's position, by that and then its own."""

    def last_tries(self, after: int, limit: int, position: int) -> list[LastTry]:
        """A page of `last_tries`, by position, as they stood at `position`."""

    def answer_counts(self, position: int) -> dict[str, int]:
        """Each participant's completed attempts at `position`, on items still in the pool."""


def judged_attempts(
    history: History, participant: str | None = None, item_id: str | None = None
) -> Iterator[Judged]:
    """`History.attempts` with their judgements. Both come in one order, so memory stays flat."""

    def page(after: tuple[int, int], limit: int) -> list[tuple[int, JudgementRecord]]:
        return history.store.read(
            lambda db: cast(JudgedReader, db).judgements_by_answer(
                after, limit, participant, item_id
            )
        )

    last = history.seal.position
    rows = paged(page, lambda row: (row[0], row[1].position), (0, 0))
    ahead = next(rows, None) if history.scorers else None
    for attempt in history.attempts(participant, item_id):
        own = []
        while ahead and ahead[0] <= attempt.position:
            if ahead[0] == attempt.position and ahead[1].position <= last:
                own.append(history.as_it_stood(ahead[1]))
            ahead = next(rows, None)
        yield Judged(attempt, [each for each in own if not each.set_aside])


def last_tries(history: History) -> Iterator[LastTry]:
    """Where each scorer stands with each attempt that it has tried, on items still in the pool."""

    def page(after: int, limit: int) -> list[LastTry]:
        last = history.seal.position
        return history.store.read(lambda db: cast(JudgedReader, db).last_tries(after, limit, last))

    rows = paged(page, lambda row: row.position, 0) if history.scorers else ()
    return (row for row in rows if row.period == history.periods.get(row.scorer))


def answer_counts(history: History) -> dict[str, int]:
    """How many attempts of each participant a scorer has to judge."""
    last = history.seal.position
    return history.store.read(lambda db: cast(JudgedReader, db).answer_counts(last))
