"""Judgements: a scorer's verdicts on completed attempts.

A judgement lives as an attempt does, under lifecycle.py. A scorer's tries at one attempt are
numbered, at most one of them is running or completed, and the completed one is the verdict.

That holds within a period. A rescore begins the next, and sets aside all that started before it.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from onetake.errors import InputError
from onetake.jsontext import encode_sorted
from onetake.ledger.events import new_event
from onetake.ledger.records import AttemptRecord, EventBody, PoolEntry
from onetake.sources.item import Item

PREFIX = "judgement-"  # of the kinds of its events, which otherwise are an attempt's
LABELS = {"labels": "onetake view"}  # the config of a scorer whose verdicts people give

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
    `canonical` says that it completed, and so is the scorer's verdict, unless a rescore has
    `set_aside` the `period` in which it started. That is None if a merge brought it set aside.
    """

    scorer: str = field(kw_only=True)
    attempt: str = field(kw_only=True)
    try_number: int = field(kw_only=True)
    period: int | None = field(default=0, kw_only=True)
    set_aside: bool = field(default=False, kw_only=True)

    def to_dict(self) -> dict[str, Any]:
        shown = {name: getattr(self, name) for name in _SHOWN}
        if self.set_aside:
            shown["set_aside"] = True
        return shown | {"merged": self.merged} if self.merged else shown


@dataclass(frozen=True)
class Answer:
    """A completed attempt, as a scorer gets it.

    Attributes:
        item: Its item, with `id`, and `path` or `data`.
        result: What it recorded: the answer to judge.
        folder: A checked copy of its files, which is the scorer's own until it returns. None if it
            had no folder.
        participant, number, trial, id, score, output_digest: As in its `AttemptRecord`.
    """

    item: Item
    result: Any
    folder: Path | None
    participant: str
    number: int
    trial: int | None
    id: str
    score: float | None
    output_digest: str | None = None


class Scorer(NamedTuple):
    """`config` and `code` are JSON text, and the rest are positions of events.

    `changed` is the last of them, and `period` that of the last rescore, or 0.
    """

    name: str
    config: str | None
    added: int
    changed: int
    retired: int | None
    code: str | None = None
    period: int = 0

    @property
    def is_labels(self) -> bool:
        return self.code is None and self.config == encode_sorted(LABELS)


class Unjudged(NamedTuple):
    """A completed attempt for a scorer to judge, that try's number, and its rank in the queue."""

    attempt: AttemptRecord
    entry: PoolEntry
    try_number: int
    rank: int = 0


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
