"""A chart's axis. Decimal arithmetic keeps its labels round and its span from overflowing."""

import math
from collections.abc import Iterable
from decimal import Context, Decimal, localcontext

_STEPS = 5  # at most, before the ends are rounded outwards


class Scale:
    """Covers the values, from one round tick to another. Places are percentages of the width."""

    def __init__(self, values: Iterable[float]) -> None:
        ends = [Decimal(f"{value:.12g}") for value in values] or [Decimal(0)]
        with localcontext(Context()):  # not the caller's, whose precision may be anything
            low, high = min(ends), max(ends)
            if low == high:
                low, high = sorted((Decimal(0), low or Decimal(1)))
            least = (high - low) / _STEPS
            steps = (Decimal(digit).scaleb(least.adjusted()) for digit in (1, 2, 5, 10))
            step = next(step for step in steps if step >= least)
            marks = [step * n for n in range(math.floor(low / step), math.ceil(high / step) + 1)]
            self._low, self._span = marks[0], marks[-1] - marks[0]
            labels = [_label(mark.normalize()) for mark in marks]
        self.ticks = [(f"{100 * n / (len(marks) - 1):.4g}%", text) for n, text in enumerate(labels)]

    def covers(self, value: float) -> bool:
        return -1e-9 <= self._share(value) <= 1 + 1e-9

    def at(self, value: float) -> str:
        """Where a value lies. One that is off the scale lies at its end."""
        return f"{100 * min(max(self._share(value), 0), 1):.4g}%"

    def range(self, bounds: tuple[float, float]) -> tuple[str, str, str]:
        """Where an interval's ends lie, and its style: dashed if it runs off the scale."""
        low, high = map(self.at, bounds)
        return low, high, "range" if all(map(self.covers, bounds)) else "range cut"

    def down(self, value: float) -> str:
        """The same on an axis that runs upwards."""
        return f"{100 - float(self.at(value)[:-1]):.4g}%"

    def _share(self, value: float) -> float:
        with localcontext(Context()):
            return float((Decimal(value) - self._low) / self._span)


def _label(mark: Decimal) -> str:
    return format(mark, ",f" if -5 < mark.adjusted() < 7 else "e").replace("-", "−")
