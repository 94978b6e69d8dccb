"""Two participants, item by item."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from onetake.analysis.distributions import sign_test
from onetake.analysis.statistics import Interval, mean, t_interval
from onetake.analysis.summary import Summary
from onetake.errors import InputError

Basis = Literal["first", "trials"]


@dataclass(frozen=True)
class Gate:
    """Whether both have completed the pool, and the whole interval favours A by over `margin`."""

    passed: bool
    margin: float
    reason: str


@dataclass(frozen=True)
class Comparison:
    """A against B, over the items that both have a canonical score for.

    `mean_difference` is A minus B, and `ci95` is Student's interval for it. A win is an item on
    which A did better, whichever way is better. `p_value` is the exact two-sided sign test's.
    """

    a: str
    b: str
    on: Basis
    lower_is_better: bool
    pairs: int
    mean_a: float | None
    mean_b: float | None
    mean_difference: float | None
    ci95: Interval | None
    wins: int
    ties: int
    losses: int
    p_value: float
    gate: Gate

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"ci95": self.ci95 and list(self.ci95), "gate": dict(vars(self.gate))}


def compare(a: Summary, b: Summary, *, on: Basis = "first", margin: float = 0.0) -> Comparison:
    """The summaries must be of one pool at one moment."""
    if on not in ("first", "trials"):
        raise InputError(f"a comparison is on 'first' or 'trials', not {on!r}.")
    if not isinstance(margin, int | float) or not math.isfinite(margin):
        raise InputError(f"the margin must be a finite number, not {margin!r}.")
    pairs = [
        (getattr(ours, on), getattr(theirs, on))
        for ours, theirs in zip(a.items, b.items, strict=True)
        if ours.first is not None and theirs.first is not None
    ]
    differences = [ours - theirs for ours, theirs in pairs]
    above, below = sum(d > 0 for d in differences), sum(d < 0 for d in differences)
    wins, losses = (below, above) if a.lower_is_better else (above, below)
    measurable = bool(pairs) and all(map(math.isfinite, differences))
    interval = t_interval(differences) if measurable else None
    return Comparison(
        a=a.participant,
        b=b.participant,
        on=on,
        lower_is_better=a.lower_is_better,
        pairs=len(pairs),
        mean_a=mean([ours for ours, _ in pairs]) if pairs else None,
        mean_b=mean([theirs for _, theirs in pairs]) if pairs else None,
        mean_difference=mean(differences) if measurable else None,
        ci95=interval,
        wins=wins,
        ties=len(pairs) - wins - losses,
        losses=losses,
        p_value=sign_test(wins, losses),
        gate=_gate(a, b, interval, margin),
    )


def _gate(a: Summary, b: Summary, interval: Interval | None, margin: float) -> Gate:
    for side in (a, b):
        if side.remaining:
            done = f"{side.completed:,} of {side.pool.size:,}"
            return Gate(False, margin, f"{side.participant!r} has completed only {done} items")
    if interval is None:
        return Gate(False, margin, "an interval needs two items that both have a score for")
    passed = (-interval[1] if a.lower_is_better else interval[0]) > margin
    how_much = "the whole interval favours" if passed else "not all of the interval favours"
    return Gate(passed, margin, f"{how_much} {a.participant!r} by more than {margin:g}")
