"""The life of an attempt. Each function runs inside one transaction.

    start ──> running ──> completed   canonical if it is trial 1
                      ├─> aborted     ┐
                      ├─> error       ├ the trial is open again, at the back of the queue
                      └─> abandoned   ┘ an outcome that still arrives is kept as `late`

A trial has at most one attempt that is running or completed, and trials after the first wait for
it to complete. So trial 1's completion is the first completion, and nothing needs to be compared.
"""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from onetake.errors import OnetakeError
from onetake.ledger.dealing import Dealer, Start
from onetake.ledger.events import new_event
from onetake.ledger.outcome import Outcome
from onetake.ledger.records import AttemptStatus, EventBody, Slot
from onetake.ledger.result_file import left_result
from onetake.ledger.store import DamagedRow, Transaction


@dataclass(eq=False)
class End:
    """An outcome to record. It is answered with the status that the attempt had `before`."""

    started: EventBody
    outcome: Outcome
    before: AttemptStatus | None = None


class Refused(Exception):
    """A start was refused after it had written. The transaction must be run again without it."""

    def __init__(self, start: Start) -> None:
        self.start = start


def end_and_start(tx: Transaction, ends: Sequence[End], starts: Sequence[Start]) -> None:
    """Answer each. The starts do not see the ends: all reading comes before the writing."""
    dealer = start_many(tx, starts)
    end_many(tx, ends)
    dealer.write()


def start_many(tx: Transaction, starts: Sequence[Start]) -> Dealer:
    """Choose each start's attempts, for the dealer to write. One refusal holds up no other."""
    dealer = Dealer(tx)
    for start in starts:
        start.started, start.refusal, start.notices, start.track = [], None, [], None
        try:
            dealer.deal(start)
        except OnetakeError as refusal:
            if isinstance(refusal, DamagedRow):
                raise
            start.refusal = refusal
            if dealer.wrote:
                raise Refused(start) from None
    return dealer


def end_many(tx: Transaction, ends: Sequence[End]) -> None:
    for end in ends:
        end.before = tx.status(end.started)
        if end.before == "running":
            tx.append(ending(end.started, end.outcome))
        elif end.before == "abandoned":
            late = {"kind": "late", "status": end.outcome.status, "canonical": False}
            tx.append(ending(end.started, end.outcome) | late)


def end_all(
    tx: Transaction, workers: Collection[str], outcome: Outcome, home: Path | None
) -> list[EventBody]:
    """End every running attempt of these workers, each with the result that it left on disk."""
    endings = []
    for attempt in tx.running():
        if attempt.worker in workers:
            output = attempt.provenance.get("output")
            left = left_result(Path(home or "", output)) if isinstance(output, str) else None
            started = attempt.to_dict() | {"attempt": attempt.id}
            endings.append(ending(started, outcome._replace(result=left)))
    if endings:
        tx.lock_exclusive()
    for each in endings:
        tx.append(each)
    return endings


def abandon_dead(tx: Transaction, home: Path | None) -> list[EventBody]:
    """Record the attempts of dead workers as abandoned. `home` is the registry's folder."""
    dead = tx.dead_workers()
    return end_all(tx, dead, Outcome("abandoned", reason="its worker died"), home) if dead else []


def starting(participant: str, slot: Slot, attempt_id: str, **details: Any) -> EventBody:
    """The event that starts an attempt. `details` are its worker, config, meta and provenance."""
    return new_event(
        "started",
        attempt=attempt_id,
        participant=participant,
        item=slot.entry.id,
        item_key=slot.entry.key,
        number=slot.number,
        trial=slot.trial,
        **details,
    )


def ending(started: EventBody, outcome: Outcome) -> EventBody:
    """The event that ends an attempt."""
    return new_event(
        outcome.status,
        attempt=started["attempt"],
        participant=started["participant"],
        item=started["item"],
        item_key=started["item_key"],
        number=started["number"],
        trial=started["trial"],
        canonical=outcome.status == "completed" and started["trial"] == 1,
        score=outcome.score,
        result=outcome.result,
        reason=outcome.reason,
    )


def new_id() -> str:
    """A random name for a registry or an attempt."""
    return os.urandom(8).hex()
