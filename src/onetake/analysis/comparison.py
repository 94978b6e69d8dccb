"""Two participants, item by item."""

import sys
from dataclasses import dataclass
from typing import Any, Literal

from onetake.analysis.distributions import sign_test
from onetake.analysis.paired import PairedScores
from onetake.analysis.statistics import Interval, mean
from onetake.analysis.summary import Summary
from onetake.errors import InputError
from onetake.text import counted

Basis = Literal["first", "trials"]


@dataclass(frozen=True)
class Gate:
    """Whether both have completed the pool, and A is shown to lead by over `margin`."""

    passed: bool
    margin: float
    reason: str


@dataclass(frozen=True)
class Restarted:
    """For each side, the items whose canonical attempt was not attempt 1."""

    a: int = 0
    b: int = 0


@dataclass(frozen=True)
class Comparison:
    """A against B, over the items that both have a canonical score for.

    `mean_difference` is A minus B. `ci95` is Tango's interval for it if the scores take two values,
    and otherwise Student's, or None if the differences are all equal. A win is an item on which A
    did better, whichever way is better. `p_value` is the exact two-sided sign test's. `better`
    names the one that the whole interval favours or, with equal differences, the sign test.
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
    restarted: Restarted = Restarted()

    @property
    def verdict(self) -> str:
        """What the scores show, in a sentence."""
        if not self.pairs:
            return f"{self.a} and {self.b} have no scored item in common."
        if self.ci95 is None and self.better is None:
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
        return vars(self) | {
            "ci95": self.ci95 and list(self.ci95),
            "gate": dict(vars(self.gate)),
            "restarted": dict(vars(self.restarted)),
        }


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
    scores = PairedScores(
        pairs,
        lower_is_better=a.lower_is_better,
        binary_trials=bool(a.pass_at and b.pass_at),
    )
    return Comparison(
        a=a.participant,
        b=b.participant,
        on=on,
        lower_is_better=a.lower_is_better,
        pairs=len(pairs),
        unpaired=a.pool.size - len(pairs),
        mean_a=mean([ours for ours, _ in pairs]) if pairs else None,
        mean_b=mean([theirs for _, theirs in pairs]) if pairs else None,
        mean_difference=scores.mean_difference,
        ci95=scores.interval,
        wins=scores.wins,
        ties=scores.ties,
        losses=scores.losses,
        p_value=sign_test(scores.wins, scores.losses),
        better={"a": a.participant, "b": b.participant, None: None}[scores.leader],
        gate=_gate(a, b, scores, float(margin)),
        restarted=Restarted(a.restarted, b.restarted),
    )


def _gate(a: Summary, b: Summary, scores: PairedScores, margin: float) -> Gate:
    if unfinished := next((side for side in (a, b) if side.remaining), None):
        done = f"{unfinished.completed:,} of {counted(unfinished.pool.size, 'item')}"
        passed, reason = False, f"{unfinished.participant!r} has completed only {done}"
    else:
        passed, reason = scores.leads_by(margin, a.participant)
    if a.restarted or b.restarted:
        reason += (
            f"; {a.participant!r} restarted {counted(a.restarted, 'item')}"
            f" and {b.participant!r} restarted {b.restarted:,}"
        )
    return Gate(passed, margin, reason)
