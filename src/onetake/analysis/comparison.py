"""Two participants, item by item."""

import math
import sys
from dataclasses import dataclass
from typing import Any, Literal

from onetake.analysis.distributions import sign_test
from onetake.analysis.statistics import Interval, mean, t_interval
from onetake.analysis.summary import Summary
from onetake.errors import InputError
from onetake.text import counted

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
    `better` names the one that the whole interval favours, if it favours either.
    """

    a: str
    b: str
    on: Basis
    lower_is_better: bool
    pairs: int
    unpaired: int
    mean_a: float | None
    mean_b: float | None
    mean_difference: float | None
    ci95: Interval | None
    wins: int
    ties: int
    losses: int
    p_value: float
    better: str | None
    gate: Gate

    @property
    def verdict(self) -> str:
        """What the interval says, in a sentence."""
        if not self.pairs:
            return f"{self.a} and {self.b} have no scored item in common."
        if self.ci95 is None:
            return f"These scores cannot tell whether {self.a} is better than {self.b}."
        if self.better is None:
            return f"There is no clear difference between {self.a} and {self.b}."
        so_far = (
            f", on the {self.pairs:,} items that both have a score for" if self.unpaired else ""
        )
        return (
            f"{self.a} is {'better' if self.better == self.a else 'worse'} than {self.b}{so_far}."
        )

    @property
    def sign_test_agrees(self) -> bool:
        """Whether wins and losses alone, at the 5% level, point to the `better` one too."""
        ahead = self.a if self.wins > self.losses else self.b
        return self.p_value < 0.05 and ahead == self.better

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"ci95": self.ci95 and list(self.ci95), "gate": dict(vars(self.gate))}


def compare(a: Summary, b: Summary, *, on: Basis = "first", margin: float = 0.0) -> Comparison:
    """The summaries must be of one pool at one moment."""
    if on not in ("first", "trials"):
        raise InputError(f"a comparison is on 'first' or 'trials', not {on!r}.")
    if not isinstance(margin, int | float) or not abs(margin) <= sys.float_info.max:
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
    better = None
    if interval and not interval[0] <= 0 <= interval[1]:
        better = (b if (interval[0] > 0) == a.lower_is_better else a).participant
    return Comparison(
        a=a.participant,
        b=b.participant,
        on=on,
        lower_is_better=a.lower_is_better,
        pairs=len(pairs),
        unpaired=a.pool.size - len(pairs),
        mean_a=mean([ours for ours, _ in pairs]) if pairs else None,
        mean_b=mean([theirs for _, theirs in pairs]) if pairs else None,
        mean_difference=mean(differences) if measurable else None,
        ci95=interval,
        wins=wins,
        ties=len(pairs) - wins - losses,
        losses=losses,
        p_value=sign_test(wins, losses),
        better=better,
        gate=_gate(a, b, len(pairs), interval, float(margin)),
    )


def _gate(a: Summary, b: Summary, pairs: int, interval: Interval | None, margin: float) -> Gate:
    for side in (a, b):
        if side.remaining:
            done = f"{side.completed:,} of {counted(side.pool.size, 'item')}"
            return Gate(False, margin, f"{side.participant!r} has completed only {done}")
    if pairs < 2:
        return Gate(False, margin, "an interval needs two items that both have a score for")
    if interval is None:
        return Gate(False, margin, "the differences are too large to compute an interval")
    passed = (-interval[1] if a.lower_is_better else interval[0]) > margin
    how_much = "the whole interval" if passed else "not all of the interval"
    claim = f"favours {a.participant!r}" + (f" by more than {margin:g}" if margin else "")
    if margin < 0:
        claim = f"has {a.participant!r} ahead, or behind by less than {-margin:g}"
    return Gate(passed, margin, f"{how_much} {claim}")
