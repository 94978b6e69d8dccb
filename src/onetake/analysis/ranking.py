"""Ranks as ranges, from every pair's test, corrected by Holm's method.

So participants who are equally good are told apart in at most 5% of tables, however many they are.
"""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations, compress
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
        doubted = [
            lead <= 0 or chance <= _LEVEL < then
            for chance, (lead, then) in zip(chances, worst, strict=True)
        ]
        self.in_doubt = {upper.name for upper, _ in compress(pairs, doubted)}
        for passed, index in enumerate(sorted(range(len(pairs)), key=chances.__getitem__)):
            if chances[index] > (level := _LEVEL / (len(pairs) - passed)):
                break
            upper, lower = (side.name for side in pairs[index])
            if doubted[index]:
                self._verdicts[upper, lower] = self._verdicts[lower, upper] = "doubtful"
            elif worst[index][1] <= level:
                self._verdicts[upper, lower], self._verdicts[lower, upper] = "better", "worse"
                self._spans[upper][1] -= 1
                self._spans[lower][0] += 1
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

    `values` are those that the items have, where three stand for any more. `clusters` gives the
    place of each one's share.
    """

    merit: float
    each: Sequence[float]
    values: frozenset[float | None]
    clusters: dict[Hashable, int]

    def and_with(self, retired: Sequence[tuple[float, float, Hashable]]) -> "_Shares":
        """With more values, each with its weight and its cluster."""
        each, places = [*self.each], self.clusters.copy()
        for value, weight, cluster in retired:
            if (place := places.setdefault(cluster, len(each))) == len(each):
                each.append(0.0)
            each[place] += value * weight
        merit = self.merit + sum(value * weight for value, weight, _ in retired)
        return _Shares(merit, each, self.values.union(own[0] for own in retired), self.clusters)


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
        ours: list[tuple[float, float, Hashable]] = []
        theirs, lead, gain = [], shares.merit - other.shares.merit, 0.0
        for pair, own, most, weight in zip(sides, retired, best, self._weights, strict=True):
            for value, rival, cluster in retired_pairs(*pair, own, "first", most):
                unit = cluster if shares.clusters else len(ours)
                ours.append((value, weight, unit))
                theirs.append((rival, weight, unit))
                gain += weight * (value - rival) - abs(weight) * lead
        cases = [(shares, other.shares)]
        if gain < 0:  # retired items can undo a lead, and never rescue one
            cases.append((shares.and_with(ours), other.shares.and_with(theirs)))
        lead = min(a.merit - b.merit for a, b in cases) - ROUNDING * abs(shares.merit)
        return lead, max(_chance(*case) for case in cases)

    def _shares_of(self, columns: Sequence[Sequence[float | None]]) -> _Shares:
        shares: list[float] = []
        for scores, weight in zip(columns, self._weights, strict=True):
            shares += [weight * (score or 0) for score in scores]
        if clusters := [cluster for each in self.columns for cluster in each._item_clusters or ()]:
            shares = list(map(math.fsum, by_cluster(shares, clusters)))
        values = frozenset(list(set().union(*columns))[:3])
        places = {cluster: place for place, cluster in enumerate(dict.fromkeys(clusters))}
        return _Shares(math.fsum(shares), tuple(shares), values, places)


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
    if is_pass_or_fail and not a.clusters:
        return t_test(score, math.inf)
    if (rest := count - score * score) < 1e-9 * count:  # the differences are all equal
        return sign_test(count, 0)
    return t_test(score * math.sqrt((count - 1) / rest), count - 1)


def _whole(summary: Summary) -> bool:
    return summary.first.count == summary.pool.size > 0 and not summary.scope.undecided


def _is_withheld(leader: Summary, rival: Summary) -> bool:
    found = compare(replace(leader, groups=None), rival)
    return found.doubtful and found.leader == leader.participant
