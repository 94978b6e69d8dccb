"""Metrics: the numbers that can be read from what attempts and judgements store."""

import math
import re
from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple, Self

from onetake.errors import InputError
from onetake.ledger.outcome import as_score
from onetake.ledger.records import AttemptRecord
from onetake.sources import field
from onetake.text import shortened

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?", re.ASCII)
_TRUTHS = {"true": 1, "false": 0}
_NO_VALUE = (None, "", "NaN", "Infinity", "-Infinity")  # JSON has no NaN, so it is stored as text


class Metric(NamedTuple):
    """`part` is `score`, `duration` or a path in the result: of a `scorer`'s judgements, if any.

    `result.score` reaches a field of the result whose name is taken.
    """

    name: str
    scorer: str | None
    part: str

    @classmethod
    def parse(cls, name: object, scorers: Iterable[str]) -> Self:
        if not isinstance(name, str) or not name:
            raise InputError(f"a metric is a name, such as 'score' or 'usage.cost', not {name!r}.")
        # A scorer's name may hold dots itself.
        if fitting := [each for each in scorers if f"{name}.".startswith(f"{each}.")]:
            scorer = max(fitting, key=len)
            return cls(name, scorer, name[len(scorer) + 1 :] or "score")
        return cls(name, None, name)

    def value_of(self, record: AttemptRecord) -> float | None:
        """None if it has none. Text where a number should be is refused."""
        if self.part == "score":
            return record.score
        if self.part == "duration":
            return seconds_between(record.started, record.ended)
        return self.value_in(record.result, record.item, imported=record.worker is None)

    def value_in(self, result: Any, item: str, *, imported: bool) -> float | None:
        try:
            value = field(result, self.part)
        except KeyError:
            try:
                value = field({"result": result}, self.part)
            except KeyError:
                return None
        if value in _NO_VALUE:
            return None
        if (number := as_number(value, imported=imported)) is None:
            raise InputError(
                f"{self.name!r} is not a number: on item {item!r} it is "
                f"{shortened(repr(value))}. A metric is a number or a bool."
            )
        return number


def as_number(value: Any, *, imported: bool) -> float | None:
    """A result's value as a metric, if it is one. The cells of an imported table are text."""
    if imported and isinstance(value, str):
        text = value.strip().lower()
        value = float(text) if len(text) < 400 and _NUMBER.fullmatch(text) else _TRUTHS.get(text)
    if isinstance(value, int | float) and abs(value) < math.inf:
        try:
            return as_score(value)
        except InputError:  # an integer beyond a double
            return None
    return None


def seconds_between(started: str | None, ended: str | None) -> float | None:
    if not started or not ended:
        return None
    return (datetime.fromisoformat(ended) - datetime.fromisoformat(started)).total_seconds()
