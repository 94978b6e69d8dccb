"""The data of the item-by-participant grid, which the page's script draws a screen at a time."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

from onetake.analysis import Summary
from onetake.evidence.selection import Selection
from onetake.report.boards import Board
from onetake.report.numbers import Digits
from onetake.report.timeline import Span
from onetake.text import printable

MOST_ROWS = 100_000  # a page of many more is slow to open, and taller than browsers can scroll


def rows_of(pool: Iterable[int], retired: Iterable[int]) -> dict[int, int]:
    """Each item's row, by key. The retired ones come last."""
    keys = (*islice(pool, MOST_ROWS), *islice(retired, MOST_ROWS))
    return {key: row for row, key in enumerate(keys)}


def grid_of(
    selection: Selection,
    retired: Mapping[int, str],
    rows: Mapping[int, int],
    boards: Sequence[Board],
    spans: Mapping[str, Sequence[Span]],
) -> dict[str, Any]:
    """The first board's scores are at the top, and the rest in `others`. `spans` orders columns."""
    live = [key for key in rows if key in selection.pool]
    first, *others = (_scores(board, list(spans), len(live)) for board in boards)
    for column, (name, own) in zip(first["columns"], spans.items(), strict=True):
        column |= {"name": printable(name), **_counts(own, rows)}
    groups = {name: index for index, name in enumerate(selection.groups or ())}
    clusters: dict[Hashable, int] = {}
    return first | {
        "others": others,
        "ids": [printable(selection.pool[key]) for key in live],
        "retired": [printable(retired[key]) for key in rows if key in retired],
        "groups": list(map(printable, groups)),
        "groupOf": [groups[selection.group_of(key)] for key in live] if groups else [],
        "clusterOf": selection.clusters
        and [clusters.setdefault(selection.clusters[key], len(clusters)) for key in live],
    }


def _scores(board: Board, participants: Sequence[str], size: int) -> dict[str, Any]:
    ends = [
        end
        for summary in board.summaries.values()
        for kind in (summary.first, summary.trials, summary.latest, summary.best)
        for end in (kind.min, kind.max)
        if end is not None
    ]
    low, high = min(ends, default=0), max(ends, default=0)
    index = {name: index for index, name in enumerate(participants)}
    return {
        "metric": printable(board.metric),
        "lowerIsBetter": board.lower_is_better,
        "worst": high if board.lower_is_better else low,
        "best": low if board.lower_is_better else high,
        "digits": Digits.suiting(board.means),
        "scored": [index[summary.participant] for summary in board.scored],
        "columns": [column_of(board.summaries[name], size) for name in participants],
    }


def column_of(summary: Summary, size: int) -> dict[str, Any]:
    """A kind of score that equals `first` throughout is left out."""
    items = summary.items[:size]
    scores = {"first": [item.first for item in items]}
    for kind in ("trials", "latest", "best"):
        if (values := [getattr(item, kind) for item in items]) != scores["first"]:
            scores[kind] = values
    return {"restarted": summary.restarted, "binary": bool(summary.pass_at), **scores}


def _counts(spans: Sequence[Span], rows: Mapping[int, int]) -> dict[str, Any]:
    """`completed` has an entry for each row, and `other` for the few where more has happened."""
    completed = [0] * len(rows)
    other: dict[int, Counter[str]] = {}
    restarts = []
    for span in spans:
        if (row := rows.get(span.item_key)) is None:
            continue
        completed[row] += span.status == "completed" and not span.contested
        if span.status == "completed" and span.trial == 1 and span.number > 1:
            restarts.append(row)
        for event in span.events:
            other.setdefault(row, Counter())[event] += 1
    return {"completed": completed, "other": other, "restarts": restarts}
