"""Ranks as ranges, from every pair's test, corrected by Holm's method.

So participants who are equally good are told apart in at most 5% of tables, however many they are.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import NamedTuple

from onetake.analysis.comparison import Verdict, compare
from onetake.analysis.distributions import sign_test, t_test
from onetake.analysis.doubt import at_worst, retired_pairs, worst_and_best
from onetake.analysis.statistics import ROUNDING, by_cluster, mean
from onetake.analysis.summary import Summary

Rank = tuple[int, int]

_LEVEL = 0.05
_NO_HOPE = 1.0  # a smaller score is significant in no test


class Place(NamedTuple):
    """`rank` is the best and the worst that it may be, or None for a mean of part of the pool.

    It is `in_doubt` if its doubtful items could explain its lead over someone.
    """

    rank: Rank | None
    summary: Summary
    in_doubt: bool = False


class Ranks:
    """By the mean of each participant's columns: its summaries of the same sets of items."""

    def __init__(self, columns: Mapping[str, Sequence[Summary]]) -> None:
        sides = [_Side(name, own) for name, own in columns.items() if own and all(map(_whole, own))]
        sides.sort(key=lambda side: -side.shares.merit)
        self._verdicts: dict[tuple[str, str], Verdict] = {}
        self._spans = {side.name: [1, len(sides)] for side in sides}
        pairs = list(combinations(sides, 2))
        chances = [_chance(a.shares, b.shares) for a, b in pairs]
        worst = [a.worst_cases(b) if a.has_doubt else (math.inf, 0) for a, b in pairs]
        self.in_doubt = {a.name for (a, _), case in zip(pairs, worst, strict=True) if case[0] <= 0}
        for passed, index in enumerate(sorted(range(len(pairs)), key=chances.__getitem__)):
            if chances[index] > (level := _LEVEL / (len(pairs) - passed)):
                break
            self._tell_apart(*pairs[index], stands=worst[index][1] <= level)
        rivals = (own for name, own in columns.items() if name not in self._spans)
        for top in (side for side in sides[:1] if side.has_doubt and self.of(side.name) == (1, 1)):
            if any(any(map(_is_withheld, top.columns, own)) for own in rivals):
                self._spans[top.name][1] = 2  # nobody is first for want of a ranked rival
                self.in_doubt.add(top.name)

    def of(self, name: str) -> Rank | None:
        return (span[0], span[1]) if (span := self._spans.get(name)) else None

    def verdict(self, name: str, other: str) -> Verdict | None:
        """None unless both are ranked."""
        is_ranked = name in self._spans and other in self._spans
        return self._verdicts.get((name, other), "unclear") if is_ranked else None

    def _tell_apart(self, upper: "_Side", lower: "_Side", *, stands: bool) -> None:
        down, up = (upper.name, lower.name), (lower.name, upper.name)
        if not stands:
            self.in_doubt.add(upper.name)
            self._verdicts[down] = self._verdicts[up] = "doubtful"
            return
        self._verdicts[down], self._verdicts[up] = "better", "worse"
        self._spans[upper.name][1] -= 1
        self._spans[lower.name][0] += 1


def ranking(summaries: Iterable[Summary]) -> list[Place]:
    """By the mean of first attempts. The unranked follow, those with more values first."""
    ordered = sorted(summaries, key=lambda s: (-s.first.count, -merit(s), s.participant))
    ranks = Ranks({each.participant: [each] for each in ordered})
    return [Place(ranks.of(s.participant), s, s.participant in ranks.in_doubt) for s in ordered]


def merit(summary: Summary) -> float:
    """The mean, signed so that more is better."""
    return (summary.first.mean or 0) * (-1 if summary.lower_is_better else 1)


class _Shares(NamedTuple):
    """What each item adds to a `merit`, or each cluster, which may lie in several columns.

    `values` are those that the items have. Three stand for any more.
    """

    merit: float
    each: tuple[float, ...]
    values: frozenset[float | None]
    are_clusters: bool

    def and_with(self, retired: Sequence[tuple[float, float]]) -> "_Shares":
        """With more values, each beside its weight."""
        more = tuple(value * weight for value, weight in retired)
        values = self.values.union(value for value, _ in retired)
        return _Shares(self.merit + math.fsum(more), self.each + more, values, self.are_clusters)


class _Side:
    """A ranked participant."""

    def __init__(self, name: str, columns: Sequence[Summary]) -> None:
        self.name, self.columns = name, columns
        self.has_doubt = any(each._doubtful for each in columns)
        self._weights = [
            (-1 if each.lower_is_better else 1) / (each.pool.size * len(columns))
            for each in columns
        ]
        shares = self._shares_of([each._columns.first for each in columns])
        self.shares = shares._replace(merit=mean([merit(each) for each in columns]))
        self._at_worst: dict[tuple[float, ...], tuple[_Shares, list[dict[int, float]]]] = {}

    def worst_cases(self, other: "_Side") -> tuple[float, float]:
        """Its lead and the p-value with its doubtful items at their worst, the retired or not."""
        sides = list(zip(self.columns, other.columns, strict=True))
        worst, best = zip(*(worst_and_best(*pair, early=False) for pair in sides), strict=True)
        if worst not in self._at_worst:  # most rivals have the same
            columns = map(partial(at_worst, on="first", allow=()), self.columns, worst)
            scores, values = zip(*columns, strict=True)
            self._at_worst[worst] = self._shares_of(scores), list(values)
        shares, retired = self._at_worst[worst]
        ours, theirs = [], []
        for pair, own, most, weight in zip(sides, retired, best, self._weights, strict=True):
            for value, rival in retired_pairs(*pair, own, "first", most):
                ours.append((value, weight))
                theirs.append((rival, weight))
        cases = [(shares, other.shares)]
        cases += [(shares.and_with(ours), other.shares.and_with(theirs))] if ours else []
        lead = min(a.merit - b.merit for a, b in cases) - ROUNDING * abs(shares.merit)
        return lead, max(_chance(*case) for case in cases)

    def _shares_of(self, columns: Sequence[Sequence[float | None]]) -> _Shares:
        shares: list[float] = []
        for scores, weight in zip(columns, self._weights, strict=True):
            shares += [weight * (score or 0) for score in scores]
        if clusters := [cluster for each in self.columns for cluster in each._item_clusters or ()]:
            shares = list(map(math.fsum, by_cluster(shares, clusters)))
        values = frozenset(list(set().union(*columns))[:3])
        return _Shares(math.fsum(shares), tuple(shares), values, bool(clusters))


def _chance(a: _Shares, b: _Shares) -> float:
    """The p-value of the difference between two means.

    Its score is the sum of the differences over the root of their squares' sum. For passes and
    fails that is McNemar's test, and for other scores it gives Student's t, as `compare` has them.
    """
    lead, count = a.merit - b.merit, len(a.each)
    if lead <= ROUNDING * abs(a.merit) or not (length := math.dist(a.each, b.each)):
        return 1.0
    if (score := lead / length) < _NO_HOPE or not math.isfinite(score):
        return 1.0
    values = a.values | b.values
    is_pass_or_fail = values <= {0, 1} or (len(values) == 2 and a.values & b.values)
    if is_pass_or_fail and not a.are_clusters:
        return t_test(score, math.inf)
    if (rest := count - score * score) < 1e-9 * count:  # the differences are all equal
        return sign_test(count, 0)
    return t_test(score * math.sqrt((count - 1) / rest), count - 1)


def _whole(summary: Summary) -> bool:
    return summary.first.count == summary.pool.size > 0 and not summary.scope.undecided


def _is_withheld(leader: Summary, rival: Summary) -> bool:
    found = compare(replace(leader, groups=None), rival)
    return found.doubtful and found.leader == leader.participant
