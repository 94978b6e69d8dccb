"""Where the letters of a chart's points go, so that none hides another."""

from collections.abc import Iterable
from itertools import islice, product

MOST_LETTERED = 40

_WIDE, _HIGH = 13, 11  # a letter's room, in percent of the chart at its smallest
_STEPS = sorted(product(range(-9, 10), repeat=2), key=lambda step: step[0] ** 2 + step[1] ** 2)


def spread(points: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """For each of the first points, the nearest free place. Places are percentages."""
    taken: list[tuple[float, float]] = []

    def is_free(x: float, y: float) -> bool:
        gaps = (max(abs(x - a) / _WIDE, abs(y - b) / _HIGH) for a, b in taken)
        return 0 <= x <= 100 and 0 <= y <= 100 and all(gap > 0.99 for gap in gaps)

    for point in islice(points, MOST_LETTERED):
        x, y = (float(share[:-1]) for share in point)
        near = ((x + across * _WIDE, y + down * _HIGH) for across, down in _STEPS)
        taken.append(next((place for place in near if is_free(*place)), (x, y)))
    return [(f"{x:.4g}%", f"{y:.4g}%") for x, y in taken]
