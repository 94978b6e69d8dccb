"""Two participants, item by item."""

import sys
from dataclasses import dataclass, field
from typing import Any, Literal

from onetake.analysis.distributions import sign_test
from onetake.analysis.paired import PairedScores
from onetake.analysis.statistics import Interval, mean
from onetake.analysis.summary import Scope, Summary
from onetake.errors import InputError
from onetake.text import counted, quoted

Basis = Literal["first", "trials"]


@dataclass(frozen=True)
class Gate:
    """Whether both have a score for the whole pool, and A is shown to lead by over `margin`."""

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
    With `clusters`, which counts those among the pairs, `ci95` is the cluster-robust interval.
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
    metric: str = field(default="score", kw_only=True)
    scope: Scope = field(default_factory=Scope, kw_only=True)
    clusters: int | None = field(default=None, kw_only=True)
    groups: "dict[str, Comparison] | None" = field(default=None, kw_only=True)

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
        """What an option adds is there only if it was used."""
        added = ("metric", "scope", "clusters", "groups")
        figures = {name: value for name, value in vars(self).items() if name not in added} | {
            "ci95": self.ci95 and list(self.ci95),
            "gate": dict(vars(self.gate)),
            "restarted": dict(vars(self.restarted)),
            **self.scope.to_dict(),
        }
        if self.metric != "score":
            figures["metric"] = self.metric
        if self.clusters is not None:
            figures["clusters"] = self.clusters
        if self.groups is not None:
            figures["groups"] = {name: group.to_dict() for name, group in self.groups.items()}
        return figures


def compare(a: Summary, b: Summary, *, on: Basis = "first", margin: float = 0.0) -> Comparison:
    """The summaries must be of one metric and one pool, at one moment."""
    if on not in ("first", "trials"):
        raise InputError(f"a comparison is on 'first' or 'trials', not {on!r}.")
    if not isinstance(margin, int | float) or not abs(margin) <= sys.float_info.max:
        raise InputError(f"the margin must be a finite number, not {margin!r}.")
    pairs = [
        (getattr(ours, on), getattr(theirs, on))
        for ours, theirs in zip(a.items, b.items, strict=True)
        if ours.first is not None and theirs.first is not None
    ]
    clusters = None
    if a._item_clusters is not None:
        clusters = [
            cluster
            for cluster, ours, theirs in zip(a._item_clusters, a.items, b.items, strict=True)
            if ours.first is not None and theirs.first is not None
        ]
    groups = None
    if a.groups is not None and b.groups is not None:
        groups = {
            name: compare(group, b.groups[name], on=on, margin=margin)
            for name, group in a.groups.items()
        }
    scores = PairedScores(
        pairs,
        lower_is_better=a.lower_is_better,
        binary_trials=bool(a.pass_at and b.pass_at),
        clusters=clusters,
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
        gate=_gate(a, b, on, scores, float(margin)),
        restarted=Restarted(a.restarted, b.restarted),
        metric=a.metric,
        scope=a.scope,
        clusters=None if clusters is None else len(set(clusters)),
        groups=groups,
    )


def _unscored(side: Summary, on: Basis) -> int:
    """How many of the completed attempts that the comparison rests on have no value."""
    return side._unscored_trials if on == "trials" else side.completed - side.first.count


def _gate(a: Summary, b: Summary, on: Basis, scores: PairedScores, margin: float) -> Gate:
    if unfinished := next((side for side in (a, b) if side.remaining), None):
        done = f"{unfinished.completed:,} of {counted(unfinished.pool.size, 'item')}"
        passed, reason = False, f"{quoted(unfinished.participant)} has completed only {done}"
    elif a.scope.undecided:
        waiting = counted(a.scope.undecided, "item")
        passed, reason = False, f"{waiting} with no result yet may be among those chosen"
    else:
        passed, reason = scores.leads_by(margin, a.participant)
        # An attempt's own score never comes later, so an item without one is only left out.
        unjudged = next((side for side in (a, b) if _unscored(side, on)), None)
        if unjudged and a.metric != "score":
            lacking = counted(_unscored(unjudged, on), "completed attempt")
            reason = (
                f"{quoted(unjudged.participant)} has {lacking} with no {a.metric}; so far, {reason}"
            )
            passed = False
    if a.restarted or b.restarted:
        reason += (
            f"; {quoted(a.participant)} restarted {counted(a.restarted, 'item')}"
            f" and {quoted(b.participant)} restarted {b.restarted:,}"
        )
    return Gate(passed, margin, reason)
