"""Two participants, item by item."""

import sys
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, field, is_dataclass
from itertools import compress
from typing import Any

from onetake.analysis.direction import is_spent
from onetake.analysis.distributions import sign_test
from onetake.analysis.doubt import KINDS, Basis, Doubts, doubts_of, lead_stands
from onetake.analysis.paired import Finding, PairedScores
from onetake.analysis.statistics import Interval, bounded, mean
from onetake.analysis.summary import Scope, Summary
from onetake.errors import InputError
from onetake.text import counted, listed, quoted

ALLOWABLE = (*KINDS, "unfinished")


@dataclass(frozen=True)
class Gate:
    """Whether both have done the whole pool, and A's lead is beyond `margin` and beyond doubt."""

    passed: bool
    margin: float
    reason: str


@dataclass(frozen=True)
class Sides:
    """One figure for each side."""

    a: int = 0
    b: int = 0


@dataclass(frozen=True)
class Restarted(Sides):
    """For each side, the items whose canonical attempt was not attempt 1."""


@dataclass(frozen=True)
class Comparison:
    """A against B, over the items that both have a canonical score for.

    `mean_difference` is A minus B. `ci95` is Tango's interval for it if the scores take two values,
    and otherwise Student's, or None if the differences are all equal. A win is an item on which A
    did better, whichever way is better. `p_value` is the exact two-sided sign test's. `better`
    names the one that the whole interval favours or, with equal differences, the sign test.
    With `clusters`, which counts those among the pairs, `ci95` is the cluster-robust interval.

    `doubts` counts the doubtful items of the `leader`, who is A unless B is ahead. If they could
    explain its lead, the comparison is `doubtful` and nobody is `better`. `imported`,
    `config_changes` and `condition_changes` say how each side's results came about.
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
    leader: str = field(default="", kw_only=True)
    doubts: Doubts = field(default=Doubts(), kw_only=True)
    doubtful: bool = field(default=False, kw_only=True)
    imported: Sides = field(default=Sides(False, False), kw_only=True)
    config_changes: Sides = field(default=Sides(), kw_only=True)
    condition_changes: Sides = field(default=Sides(), kw_only=True)
    metric: str = field(default="score", kw_only=True)
    scope: Scope = field(default_factory=Scope, kw_only=True)
    clusters: int | None = field(default=None, kw_only=True)
    groups: "dict[str, Comparison] | None" = field(default=None, kw_only=True)
    _unscored: Sides = field(default=Sides(), kw_only=True, repr=False)

    @property
    def verdict(self) -> str:
        """What the scores show, in a sentence."""
        if not self.pairs:
            what = "score" if self.metric == "score" else f"value for {self.metric}"
            lacking = "".join(
                f" {name} has {counted(count, 'completed item')} with no {what}."
                for name, count in ((self.a, self._unscored.a), (self.b, self._unscored.b))
                if count
            )
            return f"{self.a} and {self.b} have no scored item in common.{lacking}"
        if self.doubtful:
            return f"{self.leader} is ahead, but its doubtful items could explain that."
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
        figures = {
            name: asdict(value) if is_dataclass(type(value)) else value
            for name, value in vars(self).items()
            if name not in added and name[0] != "_"
        }
        figures |= {"ci95": self.ci95 and list(self.ci95), **self.scope.to_dict()}
        if self.metric != "score":
            figures["metric"] = self.metric
        if self.clusters is not None:
            figures["clusters"] = self.clusters
        if self.groups is not None:
            figures["groups"] = {name: group.to_dict() for name, group in self.groups.items()}
        return figures


def compare(
    a: Summary, b: Summary, *, on: Basis = "first", margin: float = 0.0, allow: Iterable[str] = ()
) -> Comparison:
    """The summaries must be of one metric and one pool, at one moment."""
    if on not in ("first", "trials"):
        raise InputError(f"a comparison is on 'first' or 'trials', not {on!r}.")
    if not isinstance(margin, int | float) or not abs(margin) <= sys.float_info.max:
        raise InputError(f"the margin must be a finite number, not {margin!r}.")
    allow = _allowed(allow)
    firsts = zip(a._columns.first, b._columns.first, strict=True)
    is_paired = [ours is not None and theirs is not None for ours, theirs in firsts]
    ours, theirs = (list(compress(getattr(side._columns, on), is_paired)) for side in (a, b))
    pairs = list(zip(ours, theirs, strict=True))
    clusters = None if a._item_clusters is None else list(compress(a._item_clusters, is_paired))
    groups = None
    if a.groups is not None and b.groups is not None:
        groups = {
            name: compare(group, b.groups[name], on=on, margin=margin, allow=allow)
            for name, group in a.groups.items()
        }
    scores = PairedScores(
        pairs,
        lower_is_better=a.lower_is_better,
        binary_trials=bool(a.pass_at and b.pass_at),
        clusters=clusters,
    )
    lead = (scores.mean_difference or 0) * (-1 if a.lower_is_better else 1)
    # Below 0, the margin lets A lead from behind.
    is_b = scores.leader == "b" or (not scores.leader and lead < min(margin, 0))
    leader, other = (b, a) if is_b else (a, b)
    doubtful = scores.leader is not None and not lead_stands(
        leader, other, abs(lead), len(pairs), on=on, allow=allow
    )
    part = None if "unfinished" in allow else _part_of_pool(a, b, on, allow)
    gate = scores.leads_by(margin, a.participant)
    if gate.shown and not lead_stands(a, b, lead, len(pairs), on=on, margin=margin, allow=allow):
        whose = f"the doubtful items of {quoted(a.participant)} ({doubts_of(a, on)})"
        gate = Finding(False, f"{gate.reason}, but {whose} could explain that; see --allow")
    if part:
        gate = Finding(False, part + " (--allow unfinished judges the rest)" * gate.shown)
    fractions = not is_spent(a.metric) and all(0 <= score <= 1 for score in scores.seen)
    return Comparison(
        a=a.participant,
        b=b.participant,
        on=on,
        lower_is_better=a.lower_is_better,
        pairs=len(pairs),
        unpaired=a.pool.size - len(pairs),
        mean_a=mean(ours) if pairs else None,
        mean_b=mean(theirs) if pairs else None,
        mean_difference=scores.mean_difference,
        ci95=bounded(scores.interval, -1, 1) if fractions else scores.interval,
        wins=scores.wins,
        ties=scores.ties,
        losses=scores.losses,
        p_value=sign_test(scores.wins, scores.losses),
        better=leader.participant if scores.leader and not doubtful else None,
        gate=Gate(gate.shown, float(margin), gate.reason),
        restarted=Restarted(a.restarted, b.restarted),
        leader=leader.participant,
        doubts=doubts_of(leader, on),
        doubtful=doubtful,
        imported=Sides(a._imported, b._imported),
        config_changes=Sides(a.config_changes, b.config_changes),
        condition_changes=Sides(a.condition_changes, b.condition_changes),
        metric=a.metric,
        scope=a.scope,
        clusters=None if clusters is None else len(set(clusters)),
        groups=groups,
        _unscored=Sides(a.completed - a.first.count, b.completed - b.first.count),
    )


def _allowed(allow: Iterable[str]) -> Collection[str]:
    kinds = list(allow) if isinstance(allow, Iterable) and not isinstance(allow, str) else [allow]
    if unknown := [kind for kind in kinds if kind not in ALLOWABLE]:
        raise InputError(f"the kinds to allow are {listed(ALLOWABLE)}, not {unknown[0]!r}.")
    return frozenset(map(str, kinds))


def _part_of_pool(a: Summary, b: Summary, on: Basis, allow: Collection[str]) -> str | None:
    """Why the gate would judge only part of the pool, if it would."""
    for side in (a, b):
        if side.remaining:
            done = f"{side.completed:,} of {counted(side.pool.size, 'item')}"
            return f"{quoted(side.participant)} has completed only {done}"
    if a.scope.undecided:
        return f"{counted(a.scope.undecided, 'item')} with no result yet may be among those chosen"
    waited_for = [a, b]
    if a.metric == "score":  # it never comes later, and an item of A's without one is weighed
        waited_for = [] if "failed" in allow else [b]
    for side in waited_for:
        if count := side._unscored_trials if on == "trials" else side.completed - side.first.count:
            lacking = counted(count, "completed attempt")
            return f"{quoted(side.participant)} has {lacking} with no {a.metric}"
    return None
