"""Attempts that were made elsewhere, and how they join a history.

Each is started and ended in one go, under the rules of lifecycle.py: it takes the next number and
the lowest open trial. So a result that is canonical already stays so.
"""

import sys
from collections.abc import Collection, Iterable
from typing import NamedTuple

from onetake.errors import PoolBusy
from onetake.ledger.events import new_event
from onetake.ledger.lifecycle import ending, new_id, starting
from onetake.ledger.outcome import Outcome
from onetake.ledger.placement import Track
from onetake.ledger.provenance import author
from onetake.ledger.records import AttemptRecord, AttemptStatus, EventBody, PoolEntry, Slot
from onetake.ledger.store import Transaction, Try


class ImportedAttempt(NamedTuple):
    """An attempt as a source tells it. `where` is its row, and `order` that row's own number."""

    participant: str
    item: str
    outcome: Outcome
    started: str | None
    ended: str | None
    where: str
    order: float | None


def track_of(entry: PoolEntry, earlier: Iterable[AttemptRecord], dead: Collection[str]) -> Track:
    """An item's track, as it will be once the attempts of `dead` workers are abandoned."""

    def status(attempt: AttemptRecord) -> AttemptStatus:
        gone = attempt.status == "running" and attempt.worker in dead
        return "abandoned" if gone else attempt.status

    return Track(entry, (Try(each.number, each.trial, status(each)) for each in earlier))


def place(track: Track, arrival: ImportedAttempt) -> Slot:
    if track.is_reserved:
        raise PoolBusy(
            f"item {track.entry.id!r} is reserved by a worker of {arrival.participant!r}, so "
            "it is not yet known which attempt is first. Nothing was imported. Try again "
            "later; `onetake status` shows who is running what."
        )
    return track.take(track.open_trial(sys.maxsize), arrival.outcome.status)


def record(
    tx: Transaction, source: EventBody, placed: Iterable[tuple[ImportedAttempt, Slot]]
) -> None:
    """Write an `imported` event that describes the source, and then its attempts."""
    tx.append(new_event("imported", **source, **author()))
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
