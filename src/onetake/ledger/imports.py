"""Attempts and verdicts that were made elsewhere, and how they join a history.

Each is started and ended in one go, under the rules of lifecycle.py. An attempt takes the next
number and the lowest open trial. So a result that is canonical already stays so.
"""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from itertools import chain
from random import Random
from typing import NamedTuple, TypeVarTuple

from onetake.errors import PoolBusy
from onetake.jsontext import encode, quote
from onetake.ledger.events import new_event, now
from onetake.ledger.judgements import Unjudged, judging
from onetake.ledger.lifecycle import ending, new_id
from onetake.ledger.outcome import Outcome, item_in
from onetake.ledger.placement import Track
from onetake.ledger.provenance import author
from onetake.ledger.records import AttemptRecord, AttemptStatus, Ended, EventBody, PoolEntry, Slot
from onetake.ledger.short_paths import with_short_paths
from onetake.ledger.store import Transaction
from onetake.masking import quick_test
from onetake.text import quoted

_BATCH_CHARACTERS = 1 << 16  # of rows

_Place = TypeVarTuple("_Place")


class ImportedAttempt(NamedTuple):
    """An attempt, or a try at a judgement, as a source tells it.

    `result` is its row as JSON, `where` that row's place, and `order` the row's own number.
    """

    participant: str
    item: str
    status: AttemptStatus
    reason: str | None
    score: float | None
    result: str
    started: str | None
    ended: str | None
    where: str
    order: float | None

    def outcome(self) -> Outcome:
        return Outcome(self.status, self.score, json.loads(self.result), self.reason)


def place(track: Track, participant: str, status: AttemptStatus) -> Slot:
    if track.is_reserved:
        raise PoolBusy(
            f"item {quoted(track.entry.id)} is reserved by a worker of {quoted(participant)}, so "
            "it is not yet known which attempt is first. Nothing was imported. Try again "
            "later; `onetake status` shows who is running what."
        )
    return track.take(track.open_trial(sys.maxsize), status)


def record(
    tx: Transaction, source: EventBody, placed: Iterable[tuple[ImportedAttempt, int, int, int]]
) -> None:
    """Write an `imported` event, and then each attempt with its item's key, number and trial.

    Workers wait meanwhile, so the events are put together from text that is JSON already. A test
    holds them equal to those of `starting` and `ending`.
    """
    tx.append(_imported(source))
    planned = not tx.plans().keys().isdisjoint(source["participants"])
    origin = encode(_origin(source))[1:-1]
    for batch in _batches(tx, placed):
        tx.append_ended(list(_ended(batch, origin)), planned=planned)


def record_verdicts(
    tx: Transaction,
    source: EventBody,
    placed: Iterable[tuple[ImportedAttempt, AttemptRecord, int]],
    *,
    is_known: bool,
) -> None:
    """Write an `imported` event, and then each row as that try at judging its attempt.

    The source's scorer is added first, unless it `is_known`.
    """
    scorer = source["scorer"]
    if not is_known:
        tx.append(new_event("scorer-configured", scorer=scorer, config=None))
    tx.append(_imported(source))
    for row, attempt, try_number in chain.from_iterable(_batches(tx, placed)):
        entry = PoolEntry(attempt.item_key, attempt.item, "", None, None)
        started = judging(
            scorer,
            Unjudged(attempt, entry, try_number),
            new_id(),
            worker=None,
            config=None,
            meta=None,
            provenance={**_origin(source), "from": row.where, "order": row.order},
            started=row.started,
        )
        tx.append(started)
        tx.append(ending(started, row.outcome()) | {"ended": row.ended})


def _origin(source: EventBody) -> EventBody:
    """What each row's provenance says of its source. Metrics need the columns' decimal marks."""
    marks = {"decimals": source["decimals"]} if source.get("decimals") else {}
    return {"imported": source["digest"], **marks}


def _imported(source: EventBody) -> EventBody:
    return new_event(
        "imported", **source | {"source": with_short_paths(source["source"])}, **author()
    )


def _batches(
    tx: Transaction, placed: Iterable[tuple[ImportedAttempt, *_Place]]
) -> Iterator[list[tuple[ImportedAttempt, *_Place]]]:
    batch, size = [], 0
    for each in placed:
        batch.append(each)
        if (size := size + len(each[0].result)) > _BATCH_CHARACTERS:
            yield list(_masked(tx, batch))
            batch, size = [], 0
    if batch:
        yield list(_masked(tx, batch))


def _masked(
    tx: Transaction, batch: list[tuple[ImportedAttempt, *_Place]]
) -> Iterator[tuple[ImportedAttempt, *_Place]]:
    """The rows as they are stored: with no credential, and no absolute path of their file."""
    may_hold_credential, short = quick_test(), lru_cache(maxsize=1)(with_short_paths)
    is_clean = not may_hold_credential("\n".join([each[0].result for each in batch]))
    for each in batch:
        row = given = each[0]
        if not is_clean and may_hold_credential(row.result):
            outcome = row.outcome().masked(partial(item_in, tx, row.item, None))
            row = row._replace(result=encode(outcome.result), reason=outcome.reason)
        if row.where.startswith(os.sep) or row.where[1:2] == ":":
            file, space, number = row.where.rpartition(" ")
            row = row._replace(
                where=short(file) + space + number if number.isdigit() else short(row.where)
            )
        yield each if row is given else (row, *each[1:])


def _ended(placed: Iterable[tuple[ImportedAttempt, int, int, int]], origin: str) -> Iterator[Ended]:
    at, draw = now(), Random().getrandbits  # as `new_id`, without a system call for each
    for attempt, key, number, trial in placed:
        participant, item, status, reason, score, result, started, ended, where, order = attempt
        name, canonical = f"{draw(64):016x}", status == "completed" and trial == 1
        shared = (
            f'"at":"{at}","attempt":"{name}","participant":{quote(participant)},'
            f'"item":{quote(item)},"item_key":{key},"number":{number},"trial":{trial}'
        )
        details = (
            f'"config":null,"meta":null,"provenance":{{{origin},'
            f'"from":{quote(where)},"order":{_json(order)}}}'
        )
        start = f'{{"kind":"started",{shared},"worker":null,{details},"started":{_json(started)}}}'
        end = (
            f'{{"kind":"{status}",{shared},"canonical":{"true" if canonical else "false"},'
            f'"score":{_json(score)},"result":{result},"reason":{_json(reason)},'
            f'"ended":{_json(ended)}}}'
        )
        slot = name, participant, key, number, trial
        outcome = status, canonical, score, reason, started, ended
        yield Ended._make((*slot, *outcome, f"{{{details}}}", result, start, end))


def _json(value: str | float | None) -> str:
    if value is None:
        return "null"
    return quote(value) if isinstance(value, str) else repr(value)
