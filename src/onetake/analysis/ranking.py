"""Participants in order of merit."""

from collections.abc import Iterable
from typing import NamedTuple

from onetake.analysis.summary import Summary


class Place(NamedTuple):
    """Equal means share a rank. Only those with scores who have completed the pool get one."""

    rank: int | None
    summary: Summary


def ranking(summaries: Iterable[Summary]) -> list[Place]:
    """By the mean of first attempts. The unranked follow, those with more completed first."""
    places: list[Place] = []
    for position, summary in enumerate(sorted(summaries, key=_merit), start=1):
        if summary.remaining or summary.first.mean is None:
            rank = None
        elif places and places[-1].summary.first.mean == summary.first.mean:
            rank = places[-1].rank
        else:
            rank = position
        places.append(Place(rank, summary))
    return places


def _merit(summary: Summary) -> tuple[bool, int, float, str]:
    mean = summary.first.mean
    badness = (mean or 0) * (1 if summary.lower_is_better else -1)
    return mean is None, summary.remaining, badness, summary.participant
