"""Tests for CI: whether A is better, whether it is worse, and whether a mean is good enough."""

import math
import sys
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from onetake.analysis.direction import is_spent
from onetake.analysis.doubt import (
    Basis,
    at_worst,
    doubts_of,
    least_leads,
    possible_range,
    retired_pairs,
    scores_of,
    worst_and_best,
)
from onetake.analysis.paired import EarlyScores, PairedScores, Scores, paired
from onetake.analysis.statistics import ROUNDING, mean
from onetake.errors import InputError
from onetake.tables import number
from onetake.text import counted, quoted

if TYPE_CHECKING:
    from onetake.analysis.summary import Summary


@dataclass(frozen=True)
class Gate:
    """A test that CI can act on. `margin` is the lead or the mean that it asks for."""

    passed: bool
    margin: float
    reason: str

    def __str__(self) -> str:
        return f"gate {'passed' if self.passed else 'not met'}: {self.reason}"


def check_finite(value: object, what: str) -> float:
    if not isinstance(value, int | float) or not abs(value) <= sys.float_info.max:
        raise InputError(f"{what} must be a finite number, not {value!r}.")
    return float(value)


def part_of_pool(a: "Summary", b: "Summary", on: Basis, allow: Collection[str]) -> str | None:
    """Why a gate on A's lead would judge only part of the pool, if it would."""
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


def not_worse(a: "Summary", b: "Summary", on: Basis, margin: float, allow: Collection[str]) -> Gate:
    """Passes unless B is shown to lead, as it is or with A's undone and doubtful at their worst.

    A baseline's own gaps never turn it green: if they could explain its lead, it is refused.
    """
    may_lack = {"failed", "unfinished"} & {*allow}
    if b.first.count < 2 or (2 * b.first.count < b.pool.size and not may_lack):
        raise InputError(
            f"{quoted(b.participant)} has {quoted(b.metric)} on {b.first.count:,} of "
            f"{counted(b.pool.size, 'item')}, so little could be shown to be worse. Run the "
            "baseline first, and score it; or "
            + ("judge those with --allow unfinished." if b.first.count > 1 else "give --metric.")
        )
    name, theirs = quoted(a.participant), scores_of(b, on)
    ends = worst_and_best(a, b, early=True)
    ours, retired = at_worst(a, ends[0], on=on, allow=allow)
    firsts = zip(theirs, a._columns.first, strict=True)
    lacking = sum(x is not None and y is None for x, y in firsts)
    lacks_most = 2 * lacking > b.first.count and not may_lack
    if lacks_most or len(paired(b, a, theirs, ours).values) < 2:
        of = counted(b.first.count, "item")
        gap = f"{name} has no {quoted(a.metric)} on {lacking:,} of the baseline's {of}"
        return Gate(False, margin, f"{gap}; run and score them")
    how = "worse" if not margin else f"behind by more than {-margin:g}"
    how = f"less than {margin:g} ahead" if margin > 0 else how
    hidden = [(y, x, cluster) for x, y, cluster in retired_pairs(a, b, retired, on, None)]

    def finding(baseline: Scores) -> str | None:
        leads = partial(_leads, b, a, baseline, margin=-margin, ends=ends)
        early = a._is_unfinished and "unfinished" in allow
        if leads(as_it_is := scores_of(a, on), (), early=early or bool(a._untried or a._running)):
            return f"{name} is shown to be {how}"
        if (hidden or ours != as_it_is) and leads(ours, hidden, early=early):
            return f"{name} could be {how}, with {_in_doubt(a, on)}"
        return None

    if not (reason := finding(theirs)):
        return Gate(True, margin, f"{name} is not shown to be {how}")
    worst, _ = worst_and_best(b, a, early=False)
    doubted = at_worst(b, worst, on=on, allow={*allow, "unfinished"}).scores
    if doubted != theirs and not finding(doubted):
        raise InputError(
            f"{name} looks {how}, but the doubtful items of the baseline {quoted(b.participant)} "
            f"({doubts_of(b, on)}) could explain that. Finish it or run a new one, or see --allow."
        )
    return Gate(False, margin, reason)


def _leads(
    b: "Summary",
    a: "Summary",
    theirs: Scores,
    ours: Scores,
    retired: Sequence[tuple[float, float, Hashable]],
    *,
    margin: float,
    ends: tuple[float, float],
    early: bool,
) -> bool:
    """Whether B is shown to lead A on these values, with the retired pairs or without."""
    test: Callable[..., PairedScores] = PairedScores
    if early or b._is_unfinished:
        least = [*least_leads(theirs, ours, (b._running, a._running), *ends)]
        test = partial(EarlyScores, scale=abs(ends[1] - ends[0]), least=least)
    for _, pairs, options in paired(b, a, theirs, ours).and_with(retired):
        if (scores := test(pairs, **options)).leads_by(margin).shown:
            return True
        by_items = options | {"clusters": None}
        if scores.interval is None and test(pairs, **by_items).leads_by(margin).shown:
            raise InputError(
                f"{quoted(a.participant)} falls short item by item, but the clusters are too few "
                "to test. Leave out --cluster."
            )
    return False


def threshold(summary: "Summary", under: Any, over: Any, allow: Collection[str]) -> Gate:
    """Whether the whole pool's mean lies from `under` to `over`, whatever is in doubt."""
    bounds = ((under, False), (over, True))
    gates = [
        _bound(summary, bound, is_most, allow) for bound, is_most in bounds if bound is not None
    ]
    return next((gate for gate in gates if not gate.passed), gates[0])


def _bound(summary: "Summary", given: Any, is_most: bool, allow: Collection[str]) -> Gate:
    bound = check_finite(given, "the mean to fail over" if is_most else "the mean to fail under")
    name, sign = quoted(summary.participant), -1 if is_most else 1
    low, high = possible_range(summary.metric, summary._extremes)
    has_bound = (high == 1 and not is_spent(summary.metric)) or not (is_most or low)
    # A restart may have flattered a score, but with no bound there is no worst to take.
    harmless = {"restarted"} if is_most != summary.lower_is_better or not has_bound else set()
    worst = (high if is_most else low) if has_bound else -sign * math.inf
    filled, retired = at_worst(summary, worst, on="first", allow={*allow, *harmless})
    scores = [score for score in filled if score is not None]
    hidden = [value for value in retired.values() if math.isfinite(value)]
    if hurts := scores and hidden and sign * (mean(hidden) - mean(scores)) < 0:
        scores += hidden
    is_changed = hurts or filled != summary._columns.first
    doubt = f", with {_in_doubt(summary, 'first')}" if is_changed else ""
    if summary.scope.undecided and "unfinished" not in allow:
        return Gate(False, bound, f"{name} has items to do that may be among those chosen")
    if not scores or math.isinf(max(map(abs, scores))):
        return Gate(False, bound, f"{name} has no mean over the whole pool{doubt or ': no values'}")
    found = mean(scores)
    passed = sign * (found - bound) >= -ROUNDING * abs(bound)
    side = (("under", "at least"), ("over", "at most"))[is_most][passed]
    reason = f"the mean of {name} is {number(found)}, {side} {bound:g}"
    return Gate(passed, bound, reason + doubt)


def _in_doubt(summary: "Summary", on: Basis) -> str:
    undone, doubts = len(summary._untried) + len(summary._running), doubts_of(summary, on)
    parts = [f"{undone:,} unfinished"] * bool(undone) + [str(doubts)] * bool(doubts)
    advice = "resume it" if undone or doubts.failed else "run it under a new name"
    return f"its items in doubt ({', '.join(parts)}) at their worst; {advice}, or see --allow"
