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
from pathlib import Path
from typing import Any

from onetake.errors import InputError, OnetakeError, PoolBusy, PoolComplete
from onetake.jsontext import encode_sorted
from onetake.ledger.chain import fact
from onetake.ledger.config import doubts_about, fills_in, pinned_config, refuse_change
from onetake.ledger.outcome import Outcome
from onetake.ledger.placement import Track
from onetake.ledger.records import AttemptStatus, EventBody, Plan, PoolEntry, Slot
from onetake.ledger.request import Request
from onetake.ledger.result_file import left_result
from onetake.ledger.store import Leftovers, Search, Transaction
from onetake.text import notice

ID_LENGTH = 16
_TRIALS_AT_A_TIME = 100
_ROWS_AT_A_TIME = 20_000


class OnlyFailuresLeft(PoolBusy):
    """Nothing is reserved, and all that is open has been set aside or has failed too often."""


def start(
    tx: Transaction,
    request: Request,
    named: PoolEntry | None,
    set_aside: Collection[int],
    describe: Callable[[Slot, Plan], EventBody],
) -> tuple[EventBody, PoolEntry]:
    """Reserve what `request` asks for. `describe` makes the `started` event."""
    tx.require_current()
    plan = _settle_plan(tx, request)
    _settle_config(tx, request, plan)
    if named is None:
        slot = _queued_slot(tx, Search(request, set_aside), plan)
    elif tx.entry(named.id) != named:
        raise InputError(f"item {named.id!r} has just been retired. Choose another.")
    else:
        slot = _named_slot(tx, request, named, set_aside)
    started = describe(slot, plan)
    tx.append(started)
    return started, slot.entry


def end(tx: Transaction, started: EventBody, outcome: Outcome) -> AttemptStatus | None:
    """Record an outcome, and return the status that the attempt had until now."""
    before = tx.status(started)
    if before == "running":
        tx.append(ending(started, outcome))
    elif before == "abandoned":
        late = ending(started, outcome)
        tx.append(late | {"kind": "late", "status": outcome.status, "canonical": False})
    return before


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
    if not (dead := tx.dead_workers()):
        return []
    tx.require_current()
    return end_all(tx, dead, Outcome("abandoned", reason="its worker died"), home)


def starting(participant: str, slot: Slot, attempt_id: str, **details: Any) -> EventBody:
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


def ending(started: EventBody, outcome: Outcome) -> EventBody:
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
    """A first reservation, another seed or more trials changes the participant's queue."""
    old = tx.plan(request.participant)
    new = old or Plan(seed=int.from_bytes(os.urandom(4)), trials=1, config=None)
    if request.seed is not None:
        new = new._replace(seed=request.seed)
    if request.repeat > new.trials:
        new = new._replace(trials=max(new.trials, min(request.repeat, _trials_at_a_time(tx))))
    if new != old:
        _record_plan(tx, request.participant, new)
    return new


def _trials_at_a_time(tx: Transaction) -> int:
    """Each planned trial is a row of the queue, so a large `repeat` is planned in steps."""
    return max(1, min(_TRIALS_AT_A_TIME, _ROWS_AT_A_TIME // max(1, tx.last_key())))


def _record_plan(tx: Transaction, participant: str, plan: Plan) -> None:
    tx.lock_exclusive()
    tx.append(fact("planned", participant=participant, seed=plan.seed, trials=plan.trials))


def _settle_config(tx: Transaction, request: Request, plan: Plan) -> None:
    if request.config is None or (config := encode_sorted(request.config)) == plan.config:
        return
    pinned, kind = pinned_config(plan), "configured"
    if encode_sorted(pinned) == config:
        return
    if tx.config_is_pinned(request.participant):
        if fills_in(pinned, request.config) and _pinned_by_first_release(tx, request.participant):
            tx.lock_exclusive()
            notice(
                f"the config of {request.participant!r} was stored with settings masked, so a "
                "change to those could not be seen. They are pinned from now on."
            )
        elif request.allow_change:
            kind = "reconfigured"
        else:
            raise refuse_change(request, pinned)
    tx.lock_exclusive()
    for message in doubts_about(request.config):
        notice(message)
    tx.append(fact(kind, participant=request.participant, config=request.config))


def _pinned_by_first_release(tx: Transaction, participant: str) -> bool:
    own = [attempt for attempt in tx.running() if attempt.participant == participant]
    own += filter(None, [tx.last_completed(participant)])
    return not any(a.config is not None and "conditions" in a.provenance for a in own)


def _queued_slot(tx: Transaction, search: Search, plan: Plan) -> Slot:
    request = search.request
    while not (slot := tx.take_slot(search)):
        if plan.trials >= request.repeat or not tx.lacks_trials(search):
            raise _nothing_left(request, tx.leftovers(search))
        plan = plan._replace(trials=min(request.repeat, plan.trials + _trials_at_a_time(tx)))
        _record_plan(tx, request.participant, plan)
    return slot


def _named_slot(
    tx: Transaction, request: Request, entry: PoolEntry, set_aside: Collection[int]
) -> Slot:
    track = Track(entry, tx.tries(request.participant, entry.key, 0))
    if request.replay:
        return track.replay(request.participant)
    most_failures = 0 if entry.key in set_aside else request.max_attempts
    found = track.open_trial(request.repeat, most_failures)
    if isinstance(found, Leftovers):
        raise _nothing_left(request, found)
    return found


def _nothing_left(request: Request, left: Leftovers) -> OnetakeError:
    what = "every item that is left" if request.item is None else f"item {request.item!r}"
    if left.reserved:
        return PoolBusy(
            f"{what} is reserved by a worker of {request.participant!r}. "
            "Try again later; `onetake status` shows who is running what."
        )
    if left.failed:
        return OnlyFailuresLeft(f"{what} has failed for {request.participant!r}.")
    what = "the pool" if request.item is None else what
    return PoolComplete(
        f"{request.participant!r} has completed {what}; nothing is left to do. "
        "To play an item again, ask for a replay."
    )
