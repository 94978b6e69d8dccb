"""The data of the item-by-participant grid, which the page's script draws a screen at a time."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from onetake.analysis import Summary
from onetake.report.timeline import Span
from onetake.text import printable

MOST_ROWS = 100_000  # a page of many more is slow to open, and taller than browsers can scroll


def grid_of(
    pool: Mapping[int, str],
    summaries: Sequence[Summary],
    spans: Mapping[str, Sequence[Span]],
    lower_is_better: bool,
) -> dict[str, Any]:
    """`pool` has the id of each item that is not retired, by key."""
    rows = {key: row for row, key in enumerate(islice(pool, MOST_ROWS))}
    ends = [
        end
        for summary in summaries
        for kind in (summary.first, summary.trials, summary.latest, summary.best)
        for end in (kind.min, kind.max)
        if end is not None
    ]
    low, high = min(ends, default=0), max(ends, default=0)
    return {
        "ids": [printable(pool[key]) for key in rows],
        "worst": high if lower_is_better else low,
        "best": low if lower_is_better else high,
        "columns": [_column(summary, rows, spans[summary.participant]) for summary in summaries],
    }


def _column(summary: Summary, rows: Mapping[int, int], spans: Sequence[Span]) -> dict[str, Any]:
    """Lists with an entry for each row, and `other`: the statuses, by row, of the few that need it.

    A kind of score that equals `first` throughout is left out.
    """
    completed = [0] * len(rows)
    other: dict[int, Counter[str]] = {}
    for span in spans:
        if (row := rows.get(span.item_key)) is None:
            continue
        if span.status == "completed":
            completed[row] += 1
        else:
            other.setdefault(row, Counter())[span.status] += 1
    items = summary.items[: len(rows)]
    scores = {"first": [item.first for item in items]}
    for kind in ("trials", "latest", "best"):
        if (values := [getattr(item, kind) for item in items]) != scores["first"]:
            scores[kind] = values
    return {"name": printable(summary.participant), "completed": completed, "other": other} | scores
