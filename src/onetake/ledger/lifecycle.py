"""The life of an attempt. Each function runs inside one transaction.

    start ──> running ──> completed   canonical if it is trial 1
                      ├─> aborted     ┐
                      ├─> error       ├ the trial is open again, at the back of the queue
                      └─> abandoned   ┘ an outcome that still arrives is kept as `late`

A trial has at most one attempt that is running or completed, and trials after the first wait for
it to complete. So trial 1's completion is the first completion, and nothing needs to be compared.
A judgement has the same life, with one scorer and one attempt in place of the trial.
"""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from onetake.errors import OnetakeError, PoolBusy
from onetake.ledger.events import new_event, now
from onetake.ledger.judgements import PREFIX, id_in, identity_of
from onetake.ledger.outcome import Outcome, item_in
from onetake.ledger.records import AttemptRecord, AttemptStatus, EventBody, Slot
from onetake.ledger.reservation import Dealer, Dealt, Start
from onetake.ledger.result_file import left_result
from onetake.ledger.store import DamagedRow, Transaction
from onetake.system.processes.quoting import command_text
from onetake.text import quoted

TAKEN_OVER = Outcome("abandoned", reason="another clone took it over")
UNACKNOWLEDGED = Outcome("aborted", reason="its start was not acknowledged")


@dataclass(eq=False)
class End:
    """An outcome to record."""

    started: EventBody
    outcome: Outcome
    has_progress: bool = False
    at: str = field(default_factory=now)  # when it ended, however long the store then takes


class Answers(NamedTuple):
    """The status that each end's attempt had `before`, and what each start was `dealt`."""

    before: dict[End, AttemptStatus | None]
    dealt: dict[Start, Dealt]


class HeldElsewhere(PoolBusy):
    """Another clone has published its reservation (R17)."""


class Refused(Exception):
    """A start was refused after it had written. The transaction must be run again without it."""

    def __init__(self, start: Start, answer: Dealt) -> None:
        self.start, self.answer = start, answer


def end_and_start(tx: Transaction, ends: Sequence[End], starts: Sequence[Start]) -> Answers:
    """As a rule the starts do not see the ends: reading comes before writing."""
    before: dict[End, AttemptStatus | None] = {}
    if any(start.veto for start in starts):  # it judges by all that has ended, here or elsewhere
        tx.lock_exclusive()
        before = {end: _end(tx, end) for end in ends}
    dealer = Dealer(tx)
    dealt = {start: _answer(tx, dealer, start) for start in starts}
    before = before or {end: _end(tx, end) for end in ends}
    dealer.write()
    return Answers(before, dealt)


def _answer(tx: Transaction, dealer: Dealer, start: Start) -> Dealt:
    """Choose a start's attempts, for the dealer to write. Its refusal holds up no other."""
    dealt, dealer.wrote = Dealt(), False
    try:
        _deal(tx, dealer, start, dealt)
    except DamagedRow:
        raise
    except OnetakeError as refusal:
        if dealer.wrote:
            raise Refused(start, Dealt(refusal=refusal)) from None
        dealt.refusal = refusal
    return dealt


def _deal(tx: Transaction, dealer: Dealer, start: Start, dealt: Dealt) -> None:
    """What another clone was running is dealt only when nothing else is left."""
    try:
        dealer.deal(start, dealt)
    except PoolBusy as busy:
        held = _running_elsewhere(tx, start) if type(busy) is PoolBusy else None
        if held is None:
            raise
        where = held.provenance
        running = (
            f"running in another clone ({where.get('user')} on {where.get('host')}, since "
            f"{held.started})"
        )
        if not start.may_take_over:
            raise HeldElsewhere(
                f"item {quoted(held.item)} is {running}. If that will never end, take it with "
                f"{command_text(['--item', held.item, '--take-over'])} (take_over=True)."
            ) from None
        dealer.lock_exclusive()
        tx.append(ending(identity_of(held), TAKEN_OVER))
        dealt.notices.append(
            f"item {quoted(held.item)} was {running}, and is taken over. If it ends there too, "
            "`onetake merge` keeps both."
        )
        dealer.deal(start, dealt)


def _running_elsewhere(tx: Transaction, start: Start) -> AttemptRecord | None:
    """The oldest attempt or judgement of another clone that is in this start's way."""
    request, workers = start.request, tx.inherited_workers()
    if not workers or start.bookmark.following:
        return None
    found: Iterable[AttemptRecord]
    if request.scorer:
        found = (each for each in tx.running_judgements() if each.scorer == request.scorer)
    else:
        found = (each for each in tx.running() if each.trial and each.trial <= request.repeat)
    for each in found:
        if each.worker in workers and each.participant == request.participant:
            entry = tx.entry(each.item)
            if (
                entry
                and entry.key == each.item_key
                and (not start.named or entry.key == start.named.key)
            ):
                return each
    return None


def _end(tx: Transaction, end: End) -> AttemptStatus | None:
    before = tx.status(end.started)
    if before == "running":
        tx.append(ending(end.started, end.outcome) | {"at": end.at})
    elif before == "abandoned":
        tx.append(late(end.started, end.outcome))
    if end.has_progress:
        tx.save_progress(id_in(end.started), None)
    return before


def end_all(
    tx: Transaction, workers: Collection[str], outcome: Outcome, home: Path | None
) -> list[EventBody]:
    """End all that these workers have running, each with the result that it left or last saved."""
    running = [each for each in (*tx.running(), *tx.running_judgements()) if each.worker in workers]
    if running:
        tx.lock_exclusive()
    endings = []
    for record in running:
        output, saved = record.provenance.get("output"), tx.progress(record.id)
        left = left_result(Path(home or "", output)) if isinstance(output, str) else None
        result = saved if left is None else left
        final = outcome._replace(result=result).masked(partial(item_in, tx, record.item, home))
        endings.append(ending(identity_of(record), final))
        tx.append(endings[-1])
        if saved is not None:
            tx.save_progress(record.id, None)
    return endings


def abandon_dead(
    tx: Transaction, home: Path | None, taking_over: Collection[str] = ()
) -> list[EventBody]:
    """Record the attempts of dead workers as abandoned. `home` is the registry's folder.

    Another clone's workers cannot be seen. They count as dead only if they are at work for a
    participant whom the caller is `taking_over`.
    """
    dead = tx.dead_workers()
    if dead and (elsewhere := tx.inherited_workers()):
        running = (*tx.running(), *tx.running_judgements()) if taking_over else ()
        dead -= elsewhere - {each.worker for each in running if each.participant in taking_over}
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
    """The event that ends an attempt or a judgement."""
    kind: str = outcome.status
    own, counts = {}, started["trial"] == 1
    if "judgement" in started:
        kind, counts = PREFIX + kind, True
        own = {key: started[key] for key in ("judgement", "scorer", "try_number")}
    return new_event(
        kind,
        **own,
        attempt=started["attempt"],
        participant=started["participant"],
        item=started["item"],
        item_key=started["item_key"],
        number=started["number"],
        trial=started["trial"],
        canonical=outcome.status == "completed" and counts,
        score=outcome.score,
        result=outcome.result,
        reason=outcome.reason,
        **({"output_digest": outcome.output_digest} if outcome.output_digest else {}),
    )


def late(started: EventBody, outcome: Outcome) -> EventBody:
    """The event that keeps an outcome which came after its attempt or judgement was abandoned."""
    kind = f"{PREFIX}late" if "judgement" in started else "late"
    return ending(started, outcome) | {"kind": kind, "status": outcome.status, "canonical": False}


def new_id() -> str:
    """A random name for a registry or an attempt."""
    return os.urandom(8).hex()
