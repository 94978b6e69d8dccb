"""How the page writes its numbers and times."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple, Self

_MOST_DECIMALS = 3


class Digits(NamedTuple):
    """The same decimals throughout a board, so that columns line up. `small` ones have none."""

    decimals: int
    small: bool

    @classmethod
    def suiting(cls, means: Sequence[float]) -> Self:
        """By the size of the largest, and with more decimals if these tell two means apart."""
        size = max(map(abs, means), default=0)
        fewest = 3 if size < 10 else 2 if size < 1000 else 1 if size < 100_000 else 0
        choices = range(fewest, _MOST_DECIMALS + 1)
        return cls(max(choices, key=lambda n: len({round(m, n) for m in means})), size < 0.1)

    def number(self, value: float | None, *, signed: bool = False) -> str:
        """One that would lose its digits, or have too many, gets significant digits instead."""
        if value is None:
            return "–"
        size = abs(value)
        if size and (self.small or size >= 1e12):
            text = f"{size:.3g}"
        elif 0 < size < 10**-self.decimals:
            text = f"{size:.2g}"
        else:
            text = f"{size:,.{self.decimals}f}"
        return ("−" if value < 0 else "+" if signed and value else "") + text

    def interval(self, bounds: Sequence[float] | None, *, signed: bool = False) -> str:
        return " to ".join(self.number(end, signed=signed) for end in bounds or ()) or "–"


def p_value(value: float) -> str:
    return "< 0.0001" if value < 0.0001 else f"{value:.2g}"


def letters(count: int) -> str:
    """A, B, ... Z, AA: the name of a chart's point, which a number would make look like a rank."""
    return letters((count - 1) // 26) + chr(ord("A") + (count - 1) % 26) if count else ""


def moment(time: datetime | None) -> str:
    return "–" if time is None else time.replace(tzinfo=None).isoformat(" ", "seconds")


def duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("h", 3600), ("min", 60), ("s", 1)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.1f} {unit}"
    return f"{seconds * 1000:,.0f} ms"
