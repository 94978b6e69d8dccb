"""The life of an attempt. Each function runs inside one transaction.

    start ──> running ──> completed   canonical if it is trial 1
                      ├─> aborted     ┐
                      ├─> error       ├ the trial is open again, at the back of the queue
                      └─> abandoned   ┘ an outcome that still arrives is kept as `late`

A trial has at most one attempt that is running or completed, and trials after the first wait for
it to complete. So trial 1's completion is the first completion, and nothing needs to be compared.
"""

import os
from collections.abc import Callable, Collection
from typing import Any

from onetake.errors import InputError, PoolBusy, PoolComplete
from onetake.jsontext import encode_sorted
from onetake.ledger.chain import fact
from onetake.ledger.config import refuse_change
from onetake.ledger.outcome import Outcome
from onetake.ledger.records import Fact, Plan, PoolEntry, Slot, Status
from onetake.ledger.request import Request
from onetake.ledger.store import Search, Transaction

ID_LENGTH = 16


class OnlyFailuresLeft(PoolBusy):
    """Nothing is reserved, and all that is open has been set aside or has failed too often."""


def start(
    tx: Transaction,
    request: Request,
    named: PoolEntry | None,
    set_aside: Collection[int],
    describe: Callable[[Slot, Plan], Fact],
) -> tuple[Fact, PoolEntry]:
    """Reserve what `request` asks for. `describe` makes the `started` event."""
    plan = _settle_plan(tx, request)
    _settle_config(tx, request, plan)
    if named is not None and tx.entry(named.id) != named:
        raise InputError(f"item {named.id!r} has just been retired. Choose another.")
    if named is not None and request.replay:
        slot = _replay_slot(tx, request.participant, named)
    else:
        slot = _trial_slot(tx, Search(request, None if named is None else named.key, set_aside))
    started = describe(slot, plan)
    tx.append(started)
    return started, slot.entry


def end(tx: Transaction, started: Fact, outcome: Outcome) -> Status | None:
    """Record an outcome, and return the status that the attempt had until now."""
    before = tx.status(started)
    if before == "running":
        tx.append(ending(started, outcome))
    elif before == "abandoned":
        late = ending(started, outcome)
        tx.append(late | {"kind": "late", "status": outcome.status, "canonical": False})
    return before


def end_all(tx: Transaction, workers: Collection[str], outcome: Outcome) -> list[Fact]:
    """End every running attempt of these workers."""
    endings = [
        ending(attempt.to_dict() | {"attempt": attempt.id}, outcome)
        for attempt in tx.running()
        if attempt.worker in workers
    ]
    if endings:
        tx.alone()
    for each in endings:
        tx.append(each)
    return endings


def abandon_dead(tx: Transaction) -> list[Fact]:
    """Record the attempts of dead workers as abandoned."""
    dead = tx.dead_workers()
    return end_all(tx, dead, Outcome("abandoned", reason="its worker died")) if dead else []


def starting(participant: str, slot: Slot, attempt_id: str, **details: Any) -> Fact:
    """The event that starts an attempt. `details` are its worker, config, meta and provenance."""
    return fact(
        "started",
        attempt=attempt_id,
        participant=participant,
        item=slot.entry.id,
        item_key=slot.entry.key,
        number=slot.number,
        trial=slot.trial,
        **details,
    )


def ending(started: Fact, outcome: Outcome) -> Fact:
    """The event that ends an attempt."""
    return fact(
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
    """A random name for a registry, a worker or an attempt."""
    return os.urandom(ID_LENGTH // 2).hex()


def _settle_plan(tx: Transaction, request: Request) -> Plan:
    """A first reservation, another seed or more trials rebuilds the participant's queue."""
    old = tx.plan(request.participant)
    new = old or Plan(seed=int.from_bytes(os.urandom(4)), trials=1, config=None)
    if request.seed is not None:
        new = new._replace(seed=request.seed)
    if request.repeat > new.trials:
        new = new._replace(trials=request.repeat)
    if new != old:
        tx.alone()
        tx.append(
            fact("planned", participant=request.participant, seed=new.seed, trials=new.trials)
        )
    return new


def _settle_config(tx: Transaction, request: Request, plan: Plan) -> None:
    if request.config is None or encode_sorted(request.config) == plan.config:
        return
    pinned = tx.config_is_pinned(request.participant)
    if pinned and not request.allow_change:
        raise refuse_change(request, plan)
    tx.alone()
    kind = "reconfigured" if pinned else "configured"
    tx.append(fact(kind, participant=request.participant, config=request.config))


def _trial_slot(tx: Transaction, search: Search) -> Slot:
    if slot := tx.take_slot(search):
        return slot
    left, request = tx.leftovers(search), search.request
    what = "every item that is left" if request.item is None else f"item {request.item!r}"
    if left.reserved:
        raise PoolBusy(
            f"{what} is reserved by a worker of {request.participant!r}. "
            "Try again later; `onetake status` shows who is running what."
        )
    if left.failed:
        raise OnlyFailuresLeft(f"{what} has failed for {request.participant!r}.")
    what = "the pool" if request.item is None else what
    raise PoolComplete(
        f"{request.participant!r} has completed {what}; nothing is left to do. "
        "To play an item again, ask for a replay."
    )


def _replay_slot(tx: Transaction, participant: str, entry: PoolEntry) -> Slot:
    earlier = tx.attempts_on(participant, entry.key)
    if not any(attempt.canonical for attempt in earlier):
        raise InputError(
            f"{participant!r} has not completed item {entry.id!r}, so it cannot be replayed. "
            "Reserve it for a first attempt."
        )
    return Slot(entry, number=len(earlier) + 1, trial=None)
