"""The data of the item-by-participant grid, which the page's script draws a screen at a time."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice
from typing import Any

from onetake.analysis import Summary
from onetake.analysis.doubt import Basis, doubtful_keys, retired_scores
from onetake.analysis.selection import Selection
from onetake.analysis.summary import ItemScores
from onetake.report.boards import Board
from onetake.report.pairs import Pairing
from onetake.report.timeline import Span
from onetake.text import legible

MOST_ROWS = 100_000  # a page of many more is slow to open, and taller than browsers can scroll


def rows_of(pool: Iterable[int], retired: Iterable[int]) -> dict[int, int]:
    """Each item's row, by key. The retired ones come last."""
    keys = (*islice(pool, MOST_ROWS), *islice(retired, MOST_ROWS))
    return {key: row for row, key in enumerate(keys)}


def grid_of(
    selection: Selection,
    ids: Sequence[str],
    boards: Sequence[Board],
    counts: Mapping[str, dict[str, Any]],
    pairings: Sequence[dict[str, list[Pairing]]],
) -> dict[str, Any]:
    """The first board's scores are at the top, and the rest in `others`. `counts` has the order."""
    rows, live = rows_of(selection.keys, selection.retired), selection.keys[:MOST_ROWS]
    columns = {name: index for index, name in enumerate(counts)}
    first: dict[str, Any]
    first, *others = (
        _scores(board, columns, rows, len(live)) | {"pairings": own}
        for board, own in zip(boards, pairings, strict=True)
    )
    for column, (name, own) in zip(first["columns"], counts.items(), strict=True):
        column |= {"name": legible(name), **own}
    groups = {name: index for index, name in enumerate(selection.groups or ())}
    return first | {
        "others": others,
        "ids": [legible(ids[key]) for key in live],
        "retired": [legible(ids[key]) for key in islice(rows, len(live), None)],
        "groups": list(map(legible, groups)),
        "groupOf": [groups[selection.group_of(key)] for key in live] if groups else [],
        "isCut": len(live) < len(selection.keys),
    }


def _scores(
    board: Board, columns: Mapping[str, int], rows: Mapping[int, int], live: int
) -> dict[str, Any]:
    ends = [
        end
        for summary in board.summaries.values()
        for kind in (summary.first, summary.trials, summary.latest, summary.best)
        for end in (kind.min, kind.max)
        if end is not None
    ]
    low, high = min(ends, default=0), max(ends, default=0)
    return {
        "metric": legible(board.metric),
        "lowerIsBetter": board.lower_is_better,
        "worst": high if board.lower_is_better else low,
        "best": low if board.lower_is_better else high,
        "scored": [columns[summary.participant] for summary in board.scored],
        "columns": [_column(board.summaries[name], rows, live) for name in columns],
    }


def _column(summary: Summary, rows: Mapping[int, int], live: int) -> dict[str, Any]:
    """A kind of score that equals `first` throughout is left out. `doubtful` lists rows."""
    retired, unplayed = retired_scores(summary), ItemScores("")
    rest = [retired.get(key, unplayed) for key in islice(rows, live, None)]
    scores: dict[str, Any] = {}
    for kind in ("first", "trials", "latest", "best"):
        values = getattr(summary._columns, kind)[:live] + [getattr(item, kind) for item in rest]
        if values != scores.get("first"):
            scores[kind] = values

    def doubtful(on: Basis) -> list[int]:
        keys = chain(*doubtful_keys(summary, on).values())
        return sorted({rows[key] for key in keys if key in rows})

    return scores | {"doubtful": [doubtful("first"), doubtful("trials")]}


def counts_of(spans: Sequence[Span], rows: Mapping[int, int]) -> dict[str, Any]:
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
