"""What a registry holds, as frozen snapshots. Times are UTC, in ISO 8601."""

import json
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, NamedTuple, TypeVar

from onetake.jsontext import quote

FORMAT = 3

AttemptStatus = Literal["running", "completed", "aborted", "error", "abandoned"]
ENDINGS = ("completed", "aborted", "error", "abandoned")

EventBody = dict[str, Any]
"""An event's body, parsed. docs/formats.md lists the kinds and their fields."""


@dataclass(frozen=True, slots=True)
class AttemptRecord:
    """One try at one item.

    `item` is the item's id and `item_key` its place in the pool, which tells a retired item from a
    later one with the same id. `trial` is None for a replay. `position` and `end_position` are
    those of the events that started and ended it. If a merge brought it, `merged` has the `seal`
    of the history that it came from, and the `number` and `trial` that it was made as.
    `output_digest` is that of its folder as it ended, if it had one and its worker ended it.
    """

    id: str
    participant: str
    item: str
    item_key: int
    number: int
    trial: int | None
    started: str | None
    worker: str | None
    config: Any
    meta: Any
    provenance: dict[str, Any]
    position: int
    status: AttemptStatus = "running"
    canonical: bool = False
    score: float | None = None
    result: Any = None
    reason: str | None = None
    ended: str | None = None
    end_position: int | None = None
    merged: dict[str, Any] | None = None
    output_digest: str | None = None

    @property
    def contested(self) -> bool:
        """Whether it completed a trial that a merge gave to another. It enters no statistic."""
        was_trial = self.merged is not None and self.merged.get("trial") is not None
        return was_trial and self.trial is None and self.status == "completed"

    @property
    def changed_after(self) -> str | None:
        """If its run changed the script, timeout or git commit: the id of the result before."""
        return changed_after(self.provenance)

    def to_dict(self) -> dict[str, Any]:
        shown = {name: getattr(self, name) for name in _SHOWN}
        if self.output_digest:
            shown["output_digest"] = self.output_digest
        if self.merged:
            shown |= {"merged": self.merged, "contested": self.contested}
        return shown


def details_of(started: EventBody) -> dict[str, Any]:
    """The fields of a start that a store keeps as one JSON text."""
    names = ("config", "meta", "provenance", "merged")
    return {name: started[name] for name in names if name != "merged" or name in started}


def changed_after(provenance: dict[str, Any]) -> str | None:
    return provenance["changed"]["after"] if "changed" in provenance else None


Record = TypeVar("Record", bound=AttemptRecord)

_FIELDS = tuple(
    field.name for field in fields(AttemptRecord) if field.name not in ("merged", "output_digest")
)
_FIRST = ("participant", "item", "number", "status", "canonical", "trial", "score", "result")
_SHOWN = tuple(dict.fromkeys((*_FIRST, "reason", "started", "ended", *_FIELDS)))


def started_by(fact: EventBody, position: int) -> AttemptRecord:
    """The attempt that a `started` event describes."""
    return AttemptRecord(
        fact["attempt"],
        fact["participant"],
        fact["item"],
        fact["item_key"],
        fact["number"],
        fact["trial"],
        fact.get("started", fact["at"]),
        fact["worker"],
        fact["config"],
        fact["meta"],
        fact["provenance"],
        position,
        merged=fact.get("merged"),
    )


def ended_by(attempt: AttemptRecord, fact: EventBody, position: int) -> AttemptRecord:
    """The attempt after the event that ended it."""
    return replace(
        attempt,
        status=fact["kind"],
        canonical=fact["canonical"],
        score=fact["score"],
        result=fact["result"],
        reason=fact["reason"],
        ended=fact.get("ended", fact["at"]),
        end_position=position,
        output_digest=fact.get("output_digest"),
    )


def as_of(attempt: Record, position: int) -> Record:
    """The attempt, or the judgement, as it stood when the chain had reached `position`."""
    if attempt.end_position is None or attempt.end_position <= position:
        return attempt
    unset: dict[str, Any] = dict.fromkeys(("score", "result", "reason", "ended", "end_position"))
    return replace(attempt, status="running", canonical=False, output_digest=None, **unset)


@dataclass(frozen=True, slots=True)
class Event:
    """One link of the chain. `body` is the exact JSON text that `hash` covers."""

    position: int
    kind: str
    hash: str
    body: str

    @property
    def data(self) -> EventBody:
        """The body, parsed."""
        fact: EventBody = json.loads(self.body)
        return fact

    def to_dict(self) -> dict[str, Any]:
        return {"position": self.position, **self.data, "hash": self.hash}


class PoolEntry(NamedTuple):
    """An item as it is stored: `path` is relative to the registry and `data` is JSON text.

    `added` and `retired` are the positions of those events.
    """

    key: int
    id: str
    digest: str
    path: str | None
    data: str | None
    added: int = 0
    retired: int | None = None

    def line(self) -> str:
        """The text that an `added` event's digest covers, and an export's pool holds."""
        path = "" if self.path is None else f',"path":{quote(self.path)}'
        data = "" if self.data is None else f',"data":{self.data}'
        return f'{{"id":{quote(self.id)},"digest":{quote(self.digest)}{path}{data}}}\n'


class Plan(NamedTuple):
    """How a participant's queue is ranked, how many trials it holds, and its set-up as JSON."""

    seed: int
    trials: int
    config: str | None
    code: str | None = None


class Slot(NamedTuple):
    """Where the next attempt goes."""

    entry: PoolEntry
    number: int
    trial: int | None


class Ended(NamedTuple):
    """An imported attempt as it is stored: its row's columns, and the bodies of its two events."""

    attempt: str
    participant: str
    item_key: int
    number: int
    trial: int
    status: AttemptStatus
    canonical: bool
    score: float | None
    reason: str | None
    started: str | None
    ended: str | None
    details: str
    result: str
    start: str
    end: str


@dataclass(frozen=True)
class PoolChange:
    """The ids that were added or retired, and those that already were."""

    changed: tuple[str, ...]
    unchanged: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        return {"changed": list(self.changed), "unchanged": list(self.unchanged)}
