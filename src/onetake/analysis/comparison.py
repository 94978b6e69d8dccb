"""Two participants, item by item."""

from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, field, is_dataclass
from itertools import compress
from operator import itemgetter
from typing import Any, Literal, NamedTuple

from onetake.analysis.direction import is_spent
from onetake.analysis.distributions import sign_test
from onetake.analysis.doubt import (
    Basis,
    Doubts,
    at_worst,
    check_allowed,
    doubts_of,
    kinds_held,
    least_leads,
    possible_range,
    retired_pairs,
    scores_of,
    worst_and_best,
)
from onetake.analysis.gates import Gate, check_finite, not_worse, part_of_pool
from onetake.analysis.paired import EarlyScores, Finding, PairedScores, gap, paired
from onetake.analysis.printing import comparison_blocks
from onetake.analysis.statistics import Interval, bounded, mean
from onetake.analysis.summary import Scope, Summary
from onetake.errors import InputError
from onetake.tables import Block, Printed
from onetake.text import counted, quoted

Verdict = Literal["better", "worse", "unclear", "doubtful"]
Listing = Literal["wins", "losses", "ties"]

_SIGNS = {"wins": 1, "losses": -1, "ties": 0}


class PairedItem(NamedTuple):
    """An item's id, and A's and B's value on it."""

    id: str
    a: float
    b: float


@dataclass(frozen=True)
class Sides:
    """One figure for each side."""

    a: int = 0
    b: int = 0


@dataclass(frozen=True)
class Restarted(Sides):
    """For each side, the items whose canonical attempt was not attempt 1."""


@dataclass(frozen=True)
class Comparison(Printed):
    """A against B, over the items that both have a canonical score for.

    `mean_difference` is A minus B. `ci95` is Tango's interval for it if the scores take two values,
    and otherwise Student's, or None if the differences are all equal. A win is an item on which A
    did better, whichever way is better. `p_value` is the exact two-sided sign test's. `better`
    names the one that the whole interval favours or, with equal differences, the sign test.
    With `clusters`, which counts those among the pairs, `ci95` is the cluster-robust interval.

    `doubts` counts the doubtful items of the `leader`, who is A unless B is ahead. If they, or
    the other's failed judgements, could explain its lead, it is `doubtful` and nobody is `better`.
    `imported`, `config_changes` and `condition_changes` say how each side's results came about.

    It is `early` while either side has items to attempt or to judge, and `ci95` is then the one
    that holds however often one looks. About `items_needed` pairs would show a difference of
    `detect`, or else the one seen, four times in five. `items` are those that `list` asked for.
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
    early: bool = field(default=False, kw_only=True)
    items_needed: int | None = field(default=None, kw_only=True)
    detect: float | None = field(default=None, kw_only=True)
    items: tuple[PairedItem, ...] | None = field(default=None, kw_only=True)
    _unscored: Sides = field(default=Sides(), kw_only=True, repr=False)
    _failed: Sides = field(default=Sides(), kw_only=True, repr=False, compare=False)
    _held_against: tuple[str, ...] = field(default=(), kw_only=True, repr=False)

    @property
    def verdict(self) -> Verdict:
        """Of A."""
        if self.better is None:
            return "doubtful" if self.doubtful else "unclear"
        return "better" if self.better == self.a else "worse"

    @property
    def headline(self) -> str:
        """What the scores show, in a sentence."""
        if not self.pairs:
            what = "score" if self.metric == "score" else f"value for {self.metric}"
            lacking = "".join(
                f" {name} has {counted(count, 'completed item')} with no {what}."
                for name, count in ((self.a, self._unscored.a), (self.b, self._unscored.b))
                if count
            )
            return f"{self.a} and {self.b} have no scored item in common.{lacking}"
        if self.doubtful and not self._held_against:
            return (
                f"{self.leader} is ahead, but the scorer's failures on the other's answers could "
                "explain that. Score them again, or give --allow failed."
            )
        if self.doubtful:
            return f"{self.leader} is ahead, but its doubtful items could explain that."
        if self.ci95 is None and self.better is None:
            return f"These scores cannot tell whether {self.a} is better than {self.b}."
        if self.better is None:
            return (
                f"There is no clear difference between {self.a} and {self.b}{' yet' * self.early}."
            )
        so_far = (
            f", on the {self.pairs:,} items that both have a score for" if self.unpaired else ""
        )
        return f"{self.a} is {self.verdict} than {self.b}{so_far}."

    @property
    def sign_test_agrees(self) -> bool:
        """Whether wins and losses alone, at the 5% level, point to the `better` one too."""
        ahead = self.a if self.wins > self.losses else self.b
        return self.p_value < 0.05 and ahead == self.better

    def to_dict(self) -> dict[str, Any]:
        """What an option adds is there only if it was used."""
        added = ("metric", "scope", "clusters", "groups", "detect", "items")
        figures = {
            name: asdict(value) if is_dataclass(type(value)) else value
            for name, value in vars(self).items()
            if name not in added and name[0] != "_"
        }
        figures |= {"ci95": self.ci95 and list(self.ci95), "verdict": self.verdict}
        figures |= self.scope.to_dict()
        if self.detect is not None:
            figures["detect"] = self.detect
        if self.items is not None:
            figures["items"] = [item._asdict() for item in self.items]
        if self.metric != "score":
            figures["metric"] = self.metric
        if self.clusters is not None:
            figures["clusters"] = self.clusters
        if self.groups is not None:
            figures["groups"] = {name: group.to_dict() for name, group in self.groups.items()}
        return figures

    def _blocks(self) -> Iterable[Block]:
        return comparison_blocks(self)


def compare(
    a: Summary,
    b: Summary,
    *,
    on: Basis = "first",
    margin: float = 0.0,
    allow: Iterable[str] = (),
    fail_if_worse: bool = False,
    detect: float | None = None,
    listing: Listing | None = None,
) -> Comparison:
    """The summaries must be of one metric and one pool, at one moment."""
    if on not in ("first", "trials"):
        raise InputError(f"a comparison is on 'first' or 'trials', not {on!r}.")
    if listing not in (None, *_SIGNS):
        raise InputError(f"the items to list are 'wins', 'losses' or 'ties', not {listing!r}.")
    if detect is not None and not check_finite(detect, "the difference to detect") > 0:
        raise InputError(f"the difference to detect must be above 0, not {detect!r}.")
    margin, allow = check_finite(margin, "the margin"), check_allowed(allow)
    is_paired, pairs, options = paired(a, b, scores_of(a, on), scores_of(b, on))
    ours, theirs = ([*map(itemgetter(side), pairs)] for side in (0, 1))
    groups = None
    if a.groups is not None and b.groups is not None:
        groups = {
            name: compare(group, b.groups[name], on=on, margin=margin, allow=allow)
            for name, group in a.groups.items()
        }
    in_trials = on == "trials" and bool(a.attempts.running or b.attempts.running)
    if early := a._is_unfinished or b._is_unfinished or in_trials:
        scores: PairedScores = _early(a, b, pairs, on, options, allow)
    else:
        scores = PairedScores(pairs, **options)
    lead = (scores.mean_difference or 0) * (-1 if a.lower_is_better else 1)
    # Below 0, the margin lets A lead from behind.
    is_b = scores.leader == "b" or (not scores.leader and lead < min(margin, 0))
    leader, other = (b, a) if is_b else (a, b)
    gate = scores.leads_by(margin, a.participant)
    worst = _worst_cases(leader, other, on, allow, early) if scores.leader else []
    doubtful = any(case.leader != "a" for case in worst)
    if gate.shown and scores.leader != "a":
        worst = _worst_cases(a, b, on, allow, early)
    if gate_in_doubt := gate.shown and not all(case.leads_by(margin).shown for case in worst):
        cause = f"the scorer's failures on the answers of {quoted(b.participant)}"
        if kinds_held(a, on, allow):
            cause = f"the doubtful items of {quoted(a.participant)} ({doubts_of(a, on)})"
        gate = Finding(False, f"{gate.reason}, but {cause} could explain that; see --allow")
    if "unfinished" not in allow and (part := part_of_pool(a, b, on, allow)):
        gate = Finding(False, part + " (--allow unfinished judges the rest)" * gate.shown)
    items = None
    if listing:
        every = map(PairedItem, compress(a._columns.ids, is_paired), ours, theirs)
        wanted = _SIGNS[listing] * (-1 if a.lower_is_better else 1)
        items = tuple(each for each in every if _sign(gap(each.a, each.b)) == wanted)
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
        gate=not_worse(a, b, on, margin, allow)
        if fail_if_worse
        else Gate(gate.shown, margin, gate.reason),
        restarted=Restarted(a.restarted, b.restarted),
        leader=leader.participant,
        doubts=doubts_of(leader, on),
        doubtful=doubtful,
        imported=Sides(a._imported, b._imported),
        config_changes=Sides(a.config_changes, b.config_changes),
        condition_changes=Sides(a.condition_changes, b.condition_changes),
        metric=a.metric,
        scope=a.scope,
        clusters=None if options["clusters"] is None else len(set(options["clusters"])),
        groups=groups,
        early=early,
        items_needed=scores.items_needed(detect),
        detect=detect,
        items=items,
        _held_against=kinds_held(leader, on, allow) if doubtful or gate_in_doubt else (),
        _failed=Sides(doubts_of(a).failed, doubts_of(b).failed),
        _unscored=Sides(a.completed - a.first.count, b.completed - b.first.count),
    )


def _early(
    a: Summary,
    b: Summary,
    pairs: list[tuple[float, float]],
    on: Basis,
    options: dict[str, Any],
    allow: Collection[str],
) -> EarlyScores:
    """A scorer may fail on the best answers, so those that it has failed on could still win."""
    low, high = possible_range(a.metric, (*a._extremes, *b._extremes))
    ends = (high, low) if a.lower_is_better else (low, high)
    ours, theirs = scores_of(a, on), scores_of(b, on)
    may_win = [s._running if "failed" in allow else s._running | s._unjudged for s in (a, b)]
    least = [*least_leads(ours, theirs, (a._running, may_win[1]), *ends)]
    most = [-lead for lead in least_leads(theirs, ours, (b._running, may_win[0]), *ends)]
    return EarlyScores(pairs, scale=high - low, least=least, most=most, **options)


def _worst_cases(
    leader: Summary, other: Summary, on: Basis, allow: Collection[str], early: bool
) -> list[PairedScores]:
    """The pairs with the leader's doubtful items at their worst and the other's unjudged at best.

    Retired items can undo a lead and never rescue one, so they make a second case, if a worse.
    """
    unjudged = () if "failed" in allow else other._unjudged
    if not unjudged and not kinds_held(leader, on, allow):
        return []
    worst, best = worst_and_best(leader, other, early=early)
    ours, retired = at_worst(leader, worst, on=on, allow={*allow, "unfinished"})
    theirs = scores_of(other, on)
    for index in unjudged:
        theirs[index] = best
    pairs = paired(leader, other, ours, theirs)
    cases = pairs.and_with(retired_pairs(leader, other, retired, on, best))
    cases = [case for case in cases if case is pairs or case.lead < pairs.lead]
    if not early:
        return [PairedScores(case.values, **case.options) for case in cases]
    least = [*least_leads(ours, theirs, (leader._running, other._running), worst, best)]
    scale = abs(best - worst)
    return [EarlyScores(case.values, scale=scale, least=least, **case.options) for case in cases]


def _sign(value: float) -> int:
    return (value > 0) - (value < 0)
