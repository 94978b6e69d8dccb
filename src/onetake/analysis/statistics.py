"""The statistics of a list of scores. Whatever is undefined, or too large for JSON, is None."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from operator import mul
from typing import Any

from onetake.analysis.distributions import t_critical, wilson_interval
from onetake.text import counted

Interval = tuple[float, float]

ROUNDING = 1e-14  # of a score's size: 0.1 + 0.2 is no better than 0.3
FEW_CLUSTERS = 30  # below it, clustered intervals often cover less than they claim


@dataclass(frozen=True)
class Statistics:
    """One score for each item that has one.

    `stdev` is the sample's. `ci95` is Wilson's interval if every score is 0 or 1, and otherwise
    Student's, unless it is clustered; it stays within 0..1 if the scores do. `pool_mean` counts the
    rest of the pool as 0; it is given where scores lie in 0..1 and higher is better.
    """

    count: int = 0
    mean: float | None = None
    median: float | None = None
    stdev: float | None = None
    min: float | None = None
    max: float | None = None
    ci95: Interval | None = None
    pool_mean: float | None = None
    # The interval as its formula gives it, which exports of formats 1 and 2 hold.
    _unbounded: Interval | None = field(default=None, kw_only=True, repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        figures = {name: value for name, value in vars(self).items() if name[0] != "_"}
        return figures | {"ci95": self.ci95 and list(self.ci95)}

    def __str__(self) -> str:
        if self.mean is None:
            return "no scores"
        within = " (95% interval {:.4g} to {:.4g})".format(*self.ci95) if self.ci95 else ""
        return f"mean {self.mean:.6g}{within} over {counted(self.count, 'item')}"


def describe(
    scores: Sequence[float],
    *,
    pool_size: int,
    lower_is_better: bool,
    spent: bool = False,
    clusters: Sequence[Hashable] | None = None,
) -> Statistics:
    """What is `spent`, such as money or time, is no share of 1, however small it is."""
    if not scores:
        return Statistics()
    ordered, count = sorted(scores), len(scores)
    fractions = ordered[0] >= 0 and ordered[-1] <= 1 and not spent
    middle = ordered[(count - 1) // 2 : count // 2 + 1]
    centre, spread = mean(ordered), stdev(ordered)
    pool_mean = None
    if fractions and not lower_is_better:
        pool_mean = centre if count == pool_size else math.fsum(ordered) / pool_size
    if clusters is not None:
        plain = clustered_interval(scores, clusters)
    elif {0, 1}.issuperset(ordered):
        plain = wilson_interval(ordered.count(1), count)
    else:
        plain = _around(centre, spread, count)
    ci95 = plain
    if plain and plain[1] - plain[0] <= 10 * ROUNDING * max(-ordered[0], ordered[-1]):
        # No spread is no certainty. Scores within 0..1 can vary no more than passes and fails do.
        draws = count if clusters is None else len(set(clusters))
        ci95 = wilson_interval(centre * draws, draws) if fractions else None
    elif fractions or (spent and ordered[0] >= 0):
        ci95 = bounded(plain, 0, 1 if fractions else math.inf)
    return Statistics(
        count=count,
        mean=centre,
        median=middle[0] if count % 2 else mean(middle),
        stdev=spread,
        min=ordered[0],
        max=ordered[-1],
        ci95=ci95,
        pool_mean=pool_mean,
        _unbounded=plain,
    )


def bounded(interval: Interval | None, least: float, most: float) -> Interval | None:
    return interval and (max(interval[0], float(least)), min(interval[1], float(most)))


def mean(scores: Sequence[float]) -> float:
    """The same in any order, and exactly the score if they are all equal."""
    try:
        rounded = math.fsum(scores) / len(scores)
        if not math.isclose(rounded, scores[0], rel_tol=1e-6):  # then it has not left their range
            return rounded
    except OverflowError:
        rounded = 2 * math.fsum(score / 2 / len(scores) for score in scores)
    return float(min(max(rounded, min(scores)), max(scores)))


def stdev(scores: Sequence[float]) -> float | None:
    if len(scores) < 2:
        return None
    # In units of a power of two near the largest score, squares neither overflow nor vanish.
    unit = math.ldexp(0.5, math.frexp(max(map(abs, scores)))[1])
    centre = mean(scores) / unit
    gaps = [score / unit - centre for score in scores]
    spread = unit * math.sqrt(math.fsum(map(mul, gaps, gaps)) / (len(scores) - 1))
    return spread if math.isfinite(spread) else None


def t_interval(scores: Sequence[float]) -> Interval | None:
    """Student's 95% interval for the mean."""
    return _around(mean(scores), stdev(scores), len(scores))


def _around(centre: float, spread: float | None, count: int) -> Interval | None:
    if spread is None:
        return None
    reach = t_critical(count - 1) / math.sqrt(count) * spread
    return (centre - reach, centre + reach) if math.isfinite(abs(centre) + reach) else None


def clustered_interval(scores: Sequence[float], clusters: Sequence[Hashable]) -> Interval | None:
    """The 95% interval from the cluster-robust variance times G/(G - 1), with t on G - 1."""
    members = by_cluster(scores, clusters)
    if (count := len(members)) < 2:
        return None
    centre = mean(scores)
    # Each cluster's part of the mean's error. These add up to 0.
    errors = [(mean(each) - centre) * (len(each) / len(scores)) for each in members]
    if not all(map(math.isfinite, errors)) or (spread := stdev(errors)) is None:
        return None
    reach = t_critical(count - 1) * math.sqrt(count) * spread
    return (centre - reach, centre + reach) if math.isfinite(abs(centre) + reach) else None


def by_cluster(scores: Sequence[float], clusters: Sequence[Hashable]) -> list[list[float]]:
    members: dict[Hashable, list[float]] = {}
    for score, cluster in zip(scores, clusters, strict=True):
        members.setdefault(cluster, []).append(score)
    return list(members.values())


def total(values: Sequence[float]) -> float | None:
    try:
        return math.fsum(values)
    except OverflowError:
        return None
