"""Metrics: the numbers that can be read from what attempts and judgements store."""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple, Self

from onetake.errors import InputError
from onetake.ledger.judgements import JudgementRecord
from onetake.ledger.outcome import as_score
from onetake.ledger.records import AttemptRecord
from onetake.sources.fields import field, has_field
from onetake.sources.row import MISSING
from onetake.sources.scores import UnclearNumber, read_number
from onetake.sources.where import look_up
from onetake.text import quoted, shortened

_NO_VALUE = (None, "", "NaN", "Infinity", "-Infinity")  # JSON has no NaN, so it is stored as text
_TRUTHS = {"true": 1, "false": 0}
_OWN_PARTS = ("score", "duration")


class Measurement(NamedTuple):
    """What metrics need of an attempt, or of a try at judging it. Until it ends, that is nothing.

    As a store reads it, `position` and `canonical` are always the attempt's. `decimals` has the
    decimal marks that an import found for its columns.
    """

    position: int
    item_key: int
    completed: bool = False
    canonical: bool = False
    score: float | None = None
    started: str | None = None
    ended: str | None = None
    imported: bool = False
    result: Any = None
    decimals: Mapping[str, str] | None = None

    @property
    def has_ended(self) -> bool:
        return bool(self.started or self.imported)

    @classmethod
    def of(cls, record: AttemptRecord) -> Self:
        return cls(
            record.position,
            record.item_key,
            record.status == "completed",
            record.canonical,
            record.score,
            record.started,
            record.ended,
            record.worker is None,
            record.result,
            decimals_in(record.provenance),
        )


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

    @classmethod
    def of(cls, scorer: str | None, part: str) -> Self:
        if scorer is None:
            return cls(part, None, part)
        return cls(scorer if part == "score" else f"{scorer}.{part}", scorer, part)

    @property
    def is_in_result(self) -> bool:
        return self.part not in _OWN_PARTS

    def value_of(self, record: AttemptRecord) -> float | None:
        """None if it has none. Text where a number should be is refused."""
        return self.measure(Measurement.of(record), record.item)

    def measure(self, row: Measurement, item: str) -> float | None:
        if self.part == "score":
            return row.score
        if self.part == "duration":
            return seconds_between(row.started, row.ended)
        value = look_up(row.result, "result", self.part)
        if type(value) is float and value % 1 > 0:  # the usual case, which needs no converting
            return value
        if value in _NO_VALUE or (row.imported and str(value).strip().lower() in MISSING):
            return None
        try:
            number = as_number(value, imported=row.imported, decimal=_decimal(row, self.part))
        except UnclearNumber as error:
            raise UnclearNumber(
                f"{self.name!r} on item {quoted(item)} is {error}. Import the file into a new "
                "registry, or under another name, with --decimal comma or --decimal point."
            ) from None
        if number is None:
            raise InputError(
                f"{self.name!r} is not a number: on item {quoted(item)} it is "
                f"{shortened(repr(value))}. A metric is a number or a bool."
            )
        return number


def decimals_in(provenance: Any) -> Mapping[str, str] | None:
    """The decimal marks that an import recorded with an attempt."""
    marks = provenance.get("decimals") if isinstance(provenance, dict) else None
    return marks if isinstance(marks, dict) else None


def _decimal(row: Measurement, part: str) -> str | None:
    names = (part, part.removeprefix("result.")) if row.decimals else ()
    return next(
        (field(row.decimals, name) for name in names if has_field(row.decimals, name)), None
    )


def names_in(record: AttemptRecord) -> Iterator[str]:
    """The metrics that an attempt, or a judgement, has a value for."""
    return iter(values_in(record))


def values_in(record: AttemptRecord) -> dict[str, float]:
    """Each of a record's metrics, by name. A judgement's names start with its scorer's."""
    scorer = record.scorer if isinstance(record, JudgementRecord) else None
    parts = parts_of(Measurement.of(record))
    return {Metric.of(scorer, part).name: value for part, value in parts.items()}


def parts_of(row: Measurement) -> dict[str, float]:
    """The score, the duration, and the result's numbers and bools. Lists are not looked into."""
    own = {"score": row.score, "duration": seconds_between(row.started, row.ended)}
    found = {part: value for part, value in own.items() if value is not None}
    result = row.result
    for path, value in leaves(result if isinstance(result, dict) else {"result": result}):
        with suppress(UnclearNumber):  # which is refused when it is asked for
            number = as_number(value, imported=row.imported, decimal=_decimal(row, path))
            if number is not None and path and (path, number) != ("score", row.score):
                found[f"result.{path}" if path in _OWN_PARTS else path] = number
    return found


def leaves(mapping: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each value that is not itself a mapping, and its dotted path."""
    for key, value in mapping.items():
        if isinstance(value, dict):
            yield from leaves(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def as_number(value: Any, *, imported: bool, decimal: str | None = None) -> float | None:
    """A result's value as a metric, if it is one. The cells of an imported table are text."""
    if imported and isinstance(value, str):
        value = _TRUTHS.get(value.strip().lower(), read_number(value, decimal))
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
