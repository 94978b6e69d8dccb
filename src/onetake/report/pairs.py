"""Everyone against each baseline, as `compare` has it, in the words that the page shows."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from onetake.analysis import Comparison, compare
from onetake.analysis.doubt import Basis
from onetake.analysis.statistics import Interval
from onetake.report.boards import Board, extent
from onetake.report.numbers import Digits, p_value
from onetake.report.scale import Scale
from onetake.text import counted

# All pairs are quadratic. So a page has only so many baselines, rows and pairs of scores.
MOST_BASELINES = 30
_MOST_ROWS, _MOST_SCORES = 12_000, 4_000_000


class Row(NamedTuple):
    """One participant, by its column in the grid, minus the baseline. Places are on the scale."""

    column: int
    tone: str
    verdict: str
    notes: list[str]
    difference: str
    pairs: str
    interval: str
    centre: str | None
    range: tuple[str, str, str] | None
    counts: list[str]
    p: str
    unconfirmed: bool


class Pairing(NamedTuple):
    baseline: int
    ticks: Sequence[tuple[str, str]]
    zero: str
    rows: list[Row]


def pairings_of(
    boards: Sequence[Board], columns: Mapping[str, int]
) -> list[dict[str, list[Pairing]]]:
    """For each board and basis, its top participants as baselines. The first has half the room."""
    found = []
    for board in boards:
        shares = min(len(boards), 2) if board is boards[0] else 2 * (len(boards) - 1)
        count = max(_room(board, shares * len(_bases(board))), 2 if board is boards[0] else 1)
        found.append(pairings_for(board, range(len(board.scored))[:count], columns))
    return found


def pairings_for(
    board: Board,
    baselines: Sequence[int],
    columns: Mapping[str, int],
    compare: Callable[..., Comparison] = compare,
) -> dict[str, list[Pairing]]:
    """For each basis. `baselines` are places among the scored."""
    sides = [replace(summary, groups=None) for summary in board.scored]
    digits = Digits.suiting(board.means)

    @cache
    def between(upper: int, lower: int, on: Basis) -> Comparison:
        return compare(sides[upper], sides[lower], on=on)

    def against(baseline: int, on: Basis) -> Pairing:
        name = sides[baseline].participant
        found = [between(*sorted((n, baseline)), on) for n in range(len(sides)) if n != baseline]
        scale = Scale([0, *extent([(each.pairs, *_lead(each, name)) for each in found])])
        rows = [_row(each, name, scale, digits, columns) for each in found]
        return Pairing(columns[name], scale.ticks, scale.at(0), rows)

    return {on: [against(baseline, on) for baseline in baselines] for on in _bases(board)}


def _bases(board: Board) -> list[Basis]:
    return ["first", "trials"] if board.has_trials else ["first"]


def _room(board: Board, shares: int) -> int:
    """How many baselines fit in one of so many shares. Two baselines have a pair in common."""
    others, size = len(board.scored) - 1, board.places[0].summary.pool.size
    return sum(
        shares * count * others <= _MOST_ROWS
        and shares * (count * others - math.comb(count, 2)) * size <= _MOST_SCORES
        for count in range(1, min(others + 1, MOST_BASELINES) + 1)
    )


def _lead(found: Comparison, baseline: str) -> tuple[float | None, Interval | None]:
    """The other's mean minus the baseline's, and its interval."""
    if found.b == baseline or found.mean_difference is None:
        return found.mean_difference, found.ci95
    return -found.mean_difference, found.ci95 and (-found.ci95[1], -found.ci95[0])


def _row(
    found: Comparison, baseline: str, scale: Scale, digits: Digits, columns: Mapping[str, int]
) -> Row:
    order = 1 if found.b == baseline else -1
    centre, bounds = _lead(found, baseline)
    if found.better is not None:
        tone = verdict = "worse" if found.better == baseline else "better"
    elif found.doubtful:
        tone, verdict = "faint", "in doubt"
    else:
        tone, verdict = "faint", "no clear difference" if bounds else "cannot tell"
    notes = []
    if found.unpaired:
        pool = found.pairs + found.unpaired
        notes.append(f"on {counted(found.pairs, 'shared item')} of {pool:,}")
    if found.doubts and (found.doubtful or found.better is not None):
        effect = "could be due to" if found.doubtful else "stands despite"
        whose = "the baseline’s" if found.leader == baseline else "its"
        notes.append(f"the lead {effect} {whose} items: {found.doubts}")
    return Row(
        column=columns[(found.a, found.b)[::order][0]],
        tone=tone,
        verdict=verdict,
        notes=notes,
        difference=digits.number(centre, signed=True),
        pairs=f"{found.pairs:,}",
        interval=digits.interval(bounds, signed=True),
        centre=None if centre is None else scale.at(centre),
        range=bounds and scale.range(bounds),
        counts=[f"{count:,}" for count in (found.wins, found.ties, found.losses)[::order]],
        p=p_value(found.p_value),
        unconfirmed=found.better is not None and not found.sign_test_agrees,
    )
