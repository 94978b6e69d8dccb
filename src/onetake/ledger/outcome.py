"""How an attempt ended, checked before anything is written."""

import math
from typing import Any, NamedTuple, Self

from onetake.errors import InputError
from onetake.jsontext import storable
from onetake.ledger.records import AttemptStatus
from onetake.masking import mask_known, mask_text
from onetake.text import printable, shortened

MAX_REASON = 4000


class Outcome(NamedTuple):
    status: AttemptStatus
    score: float | None = None
    result: Any = None
    reason: str | None = None

    @classmethod
    def completed(cls, score: object, result: object) -> Self:
        return cls("completed", as_score(score), storable(result, "the result"))

    @classmethod
    def unfinished(cls, status: AttemptStatus, reason: object, result: object = None) -> Self:
        """An outcome that does not count. The reason is made safe to store and to print."""
        text = printable(mask_known(mask_text(str(reason)[: 2 * MAX_REASON])), keep="\n\t")
        return cls(status, None, storable(result, "the result"), shortened(text, MAX_REASON))


def as_score(value: Any) -> float | None:
    """A score in its one stored form: a double, written without a fraction where it is whole."""
    if value is None:
        return None
    try:
        number = float(value) if hasattr(value, "__float__") else math.nan
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if isinstance(value, str) or not math.isfinite(number):
        shown = "an integer this large" if isinstance(value, int) else shortened(repr(value))
        raise InputError(f"a score is a finite number or a bool, not {shown}.")
    return int(number) if number.is_integer() and abs(number) <= 2**53 else number
