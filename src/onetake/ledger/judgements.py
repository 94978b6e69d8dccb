"""Judgements: a scorer's verdicts on completed attempts.

A judgement lives as an attempt does, under lifecycle.py. A scorer's tries at one attempt are
numbered, at most one of them is running or completed, and the completed one is the verdict.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from onetake.errors import InputError
from onetake.ledger.events import new_event
from onetake.ledger.records import AttemptRecord, EventBody, PoolEntry
from onetake.sources import Item

PREFIX = "judgement-"  # of the kinds of its events, which otherwise are an attempt's

_SHOWN = (
    *(
        "scorer",
        "participant",
        "item",
        "number",
        "trial",
        "try_number",
        "status",
        "score",
        "result",
    ),
    *("reason", "started", "ended", "id", "attempt", "item_key", "worker", "config", "meta"),
    *("provenance", "position", "end_position"),
)


@dataclass(frozen=True, slots=True)
class JudgementRecord(AttemptRecord):
    """One try of a `scorer` at judging the attempt whose id is `attempt`.

    `participant`, `item`, `number` and `trial` are that attempt's, and the rest is the try's own.
    `canonical` says that it completed, and so is the scorer's verdict.
    """

    scorer: str = field(kw_only=True)
    attempt: str = field(kw_only=True)
    try_number: int = field(kw_only=True)

    def to_dict(self) -> dict[str, Any]:
        shown = {name: getattr(self, name) for name in _SHOWN}
        return shown | {"merged": self.merged} if self.merged else shown


@dataclass(frozen=True)
class Answer:
    """A completed attempt, as a scorer gets it.

    Attributes:
        item: Its item, with `id`, and `path` or `data`.
        result: What it recorded: the answer to judge.
        folder: The folder with its files, or None if it had none.
        participant, number, trial, id, score: As in its `AttemptRecord`.
    """

    item: Item
    result: Any
    folder: Path | None
    participant: str
    number: int
    trial: int | None
    id: str
    score: float | None


class Scorer(NamedTuple):
    """`config` is JSON text. The rest are positions of events; `changed` is the last of them."""

    name: str
    config: str | None
    added: int
    changed: int
    retired: int | None


class Unjudged(NamedTuple):
    """A completed attempt that a scorer may judge, and the number of that try."""

    attempt: AttemptRecord
    entry: PoolEntry
    try_number: int


def judging(scorer: str, unjudged: Unjudged, judgement_id: str, **details: Any) -> EventBody:
    """The event that starts a judgement. `details` are its worker, config, meta and provenance."""
    attempt = unjudged.attempt
    return new_event(
        f"{PREFIX}started",
        judgement=judgement_id,
        scorer=scorer,
        try_number=unjudged.try_number,
        attempt=attempt.id,
        participant=attempt.participant,
        item=attempt.item,
        item_key=attempt.item_key,
        number=attempt.number,
        trial=attempt.trial,
        **details,
    )


def id_in(started: EventBody) -> str:
    """The id of the attempt, or of the judgement, that an event starts or ends."""
    own: str = started.get("judgement") or started["attempt"]
    return own


def identity_of(record: AttemptRecord) -> EventBody:
    """The fields by which an event names this attempt or judgement."""
    fields = record.to_dict()
    if isinstance(record, JudgementRecord):
        return fields | {"judgement": record.id}
    return fields | {"attempt": record.id}


def retired_scorer(name: str) -> InputError:
    return InputError(
        f"the scorer {name!r} was retired. Its judgements stay in the history, and count for "
        "nothing. Score under a new name."
    )
