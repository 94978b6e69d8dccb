"""Attempts that were made elsewhere, and how they join a history.

Each is started and ended in one go, under the rules of lifecycle.py: it takes the next number and
the lowest open trial. So a result that is canonical already stays so.
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from onetake.errors import PoolBusy
from onetake.ledger.chain import fact
from onetake.ledger.lifecycle import ending, new_id, starting
from onetake.ledger.outcome import Outcome
from onetake.ledger.provenance import author
from onetake.ledger.records import AttemptRecord, EventBody, PoolEntry, Slot
from onetake.ledger.store import Transaction


class ImportedAttempt(NamedTuple):
    """An attempt as a source tells it. `where` is its row, and `order` that row's own number."""

    participant: str
    item: str
    outcome: Outcome
    started: str | None
    ended: str | None
    where: str
    order: float | None


class Track:
    """One participant's attempts on one item, as far as they decide where the next one goes."""

    def __init__(
        self, entry: PoolEntry, earlier: Collection[AttemptRecord], dead: Collection[str]
    ) -> None:
        running = {a.trial for a in earlier if a.status == "running" and a.worker not in dead}
        self._entry = entry
        self._reserved = 1 in running
        self._taken = running | {a.trial for a in earlier if a.status == "completed"}
        self._number = len(earlier)
        self._trial = 1
        self.had_result = any(attempt.canonical for attempt in earlier)

    def place(self, arrival: ImportedAttempt) -> Slot:
        if self._reserved:
            raise PoolBusy(
                f"item {self._entry.id!r} is reserved by a worker of {arrival.participant!r}, so "
                "it is not yet known which attempt is first. Nothing was imported. Try again "
                "later; `onetake status` shows who is running what."
            )
        while self._trial in self._taken:
            self._trial += 1
        if arrival.outcome.status == "completed":
            self._taken.add(self._trial)
        self._number += 1
        return Slot(self._entry, self._number, self._trial)


def record(
    tx: Transaction, source: EventBody, placed: Iterable[tuple[ImportedAttempt, Slot]]
) -> None:
    """Write an `imported` event that describes the source, and then its attempts."""
    tx.append(fact("imported", **source, **author()))
    for arrival, slot in placed:
        provenance = {"imported": source["digest"], "from": arrival.where, "order": arrival.order}
        started = starting(
            arrival.participant,
            slot,
            new_id(),
            worker=None,
            config=None,
            meta=None,
            provenance=provenance,
            started=arrival.started,
        )
        tx.append(started)
        tx.append(ending(started, arrival.outcome) | {"ended": arrival.ended})
