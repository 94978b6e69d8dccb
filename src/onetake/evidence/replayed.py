"""What the audits of attempts and of judgements share."""

import sys
from dataclasses import fields
from operator import itemgetter
from typing import Any, NamedTuple

from onetake.jsontext import encode_sorted
from onetake.ledger.judgements import PREFIX, JudgementRecord
from onetake.ledger.records import AttemptRecord, Event, EventBody, ended_by, started_by

identity = itemgetter("participant", "item", "item_key", "number", "trial")

_SHARED = tuple(field.name for field in fields(AttemptRecord))


class Broken(Exception):
    """An event breaks a rule."""


class AttemptEvents(NamedTuple):
    """An attempt as its events tell it. Far cheaper to make than a record."""

    started: Event
    start: EventBody
    end_position: int | None = None
    end: EventBody | None = None

    def record(self) -> AttemptRecord:
        attempt = started_by(self.start, self.started.position)
        return ended_by(attempt, self.end, self.end_position or 0) if self.end else attempt


class JudgementEvents(AttemptEvents):
    """A judgement as its events tell it."""

    __slots__ = ()

    def record(self) -> JudgementRecord:
        shared = super().record()
        values = {name: getattr(shared, name) for name in _SHARED}
        values |= {name: self.start[name] for name in ("scorer", "attempt", "try_number")}
        values |= {"id": self.start["judgement"], "status": shared.status.removeprefix(PREFIX)}
        return JudgementRecord(**values, set_aside="set_aside" in self.start)


def set_up_in(fact: EventBody) -> dict[str, Any]:
    """The `config` and the `code` that an event pins, each as JSON text or None."""
    require(isinstance(fact.get("code"), dict | None), "has a code that is not an object")
    stated = (name for name in ("config", "code") if fact.get(name) is not None)
    return {"config": None, "code": None} | {name: encode_sorted(fact[name]) for name in stated}


def require(condition: bool, otherwise: str) -> None:
    if not condition:
        raise Broken(otherwise)


def require_score(score: object) -> None:
    if not (score is None or (isinstance(score, int | float) and abs(score) <= sys.float_info.max)):
        raise Broken("has a score that is not a finite number")
