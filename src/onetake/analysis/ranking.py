"""Participants in order of merit."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from operator import sub
from typing import NamedTuple

from onetake.analysis.comparison import compare
from onetake.analysis.doubt import score_range, weigher
from onetake.analysis.summary import Summary


class Place(NamedTuple):
    """`rank` is the best and the worst that it may be, or None for a mean of part of the pool.

    Equal means share a rank. Where doubtful items could explain a lead, the two ranges overlap.
    """

    rank: tuple[int, int] | None
    summary: Summary


def ranking(summaries: Iterable[Summary]) -> list[Place]:
    """By the mean of first attempts. The unranked follow, those with more values first."""
    ordered = sorted(summaries, key=lambda s: (-s.first.count, -_merit(s), s.participant))
    ranked = [each for each in ordered if each.first.count == each.pool.size > 0]
    unranked = ordered[len(ranked) :]
    merits = [_merit(each) for each in ranked]
    firsts = {merit: rank for rank, merit in reversed(list(enumerate(merits, start=1)))}
    rises, worst = Counter[int](), [firsts[merit] for merit in merits]
    seen = [end for each in ranked for end in each._extremes]
    extremes = (min(seen), max(seen)) if seen else ()
    for index, leader in enumerate(ranked):
        if not leader._doubtful:
            continue
        low, high = score_range(leader, *extremes)
        at_stake = (high - low) * len(leader._doubtful) / leader.pool.size
        stands, merit = weigher(leader, leader.pool.size), merits[index]
        # Further leads are clearly more than its doubtful items are worth.
        end = bisect_right(merits, 1.01 * at_stake, key=partial(sub, merit))
        for other in reversed(range(firsts[merit] - 1, end)):
            if not (lead := merit - merits[other]) and worst[index] > other + 1:
                break  # an equal does not rise, so only the last one matters
            if other != index and not stands(ranked[other], lead):
                worst[index] = max(worst[index], index + 1, other + 1)
                rises[other] += lead > 0
        if worst[index] == 1 and any(_is_withheld(leader, each) for each in unranked):
            worst[index] = 2  # nobody is first for want of a ranked rival
    ranks = [(firsts[merit] - rises[index], worst[index]) for index, merit in enumerate(merits)]
    return [*map(Place, ranks, ranked), *(Place(None, each) for each in unranked)]


def _is_withheld(leader: Summary, rival: Summary) -> bool:
    found = compare(replace(leader, groups=None), rival)
    return found.doubtful and found.leader == leader.participant


def _merit(summary: Summary) -> float:
    return (summary.first.mean or 0) * (-1 if summary.lower_is_better else 1)
