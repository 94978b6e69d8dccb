"""Attempts that were made elsewhere, and how they join a history.

Each is started and ended in one go, under the rules of lifecycle.py: it takes the next number and
the lowest open trial. So a result that is canonical already stays so.
"""

import json
import sys
from collections.abc import Iterable
from typing import NamedTuple, Protocol, cast

from onetake.errors import PoolBusy
from onetake.jsontext import encode, quote
from onetake.ledger.events import new_event, now
from onetake.ledger.lifecycle import new_id
from onetake.ledger.outcome import Outcome
from onetake.ledger.placement import Track
from onetake.ledger.provenance import author
from onetake.ledger.records import AttemptStatus, EventBody, Slot
from onetake.ledger.store import Transaction


class ImportedAttempt(NamedTuple):
    """An attempt as a source tells it.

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


class _Importer(Protocol):
    def append_ended(self, row: EventBody, start: str, end: str, *, planned: bool) -> None: ...


def place(track: Track, participant: str, status: AttemptStatus) -> Slot:
    if track.is_reserved:
        raise PoolBusy(
            f"item {track.entry.id!r} is reserved by a worker of {participant!r}, so "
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
    tx.append(new_event("imported", **source, **author()))
    plans, digest, importer = tx.plans(), quote(source["digest"]), cast(_Importer, tx)
    for attempt, key, number, trial in placed:
        participant, item, status, reason, score, result, started, ended, where, order = attempt
        name, canonical = new_id(), status == "completed" and trial == 1
        shared = (
            f'"at":"{now()}","attempt":"{name}","participant":{quote(participant)},'
            f'"item":{quote(item)},"item_key":{key},"number":{number},"trial":{trial}'
        )
        details = (
            f'"config":null,"meta":null,"provenance":{{"imported":{digest},'
            f'"from":{quote(where)},"order":{_json(order)}}}'
        )
        start = f'{{"kind":"started",{shared},"worker":null,{details},"started":{_json(started)}}}'
        end = (
            f'{{"kind":"{status}",{shared},"canonical":{"true" if canonical else "false"},'
            f'"score":{_json(score)},"result":{result},"reason":{_json(reason)},'
            f'"ended":{_json(ended)}}}'
        )
        row = {
            "attempt": name,
            "participant": participant,
            "item_key": key,
            "number": number,
            "trial": trial,
            "started": started,
            "details": f"{{{details}}}",
            "status": status,
            "canonical": canonical,
            "score": score,
            "result": result,
            "reason": reason,
            "ended": ended,
        }
        importer.append_ended(row, start, end, planned=participant in plans)


def _json(value: str | float | None) -> str:
    return "null" if value is None else encode(value)
