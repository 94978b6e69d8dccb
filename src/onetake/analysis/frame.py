"""A history as a pandas frame."""

import json
import math
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from onetake.analysis.columns import ATTEMPT_COLUMNS, MetricColumns
from onetake.extras import needs_extra
from onetake.ledger.judged import judged_attempts
from onetake.ledger.views import History

_TIMES = ("started", "ended")
_TYPES = {
    **dict.fromkeys(("number", "item_key"), "int64"),
    **dict.fromkeys(("trial", "score"), "float64"),
    **dict.fromkeys(("result", "config", "meta", "provenance"), "object"),
    **dict.fromkeys(("canonical", "retired", "contested"), "bool"),
    **dict.fromkeys(_TIMES, "datetime64[us, UTC]"),
}


def frame_of(history: History, participant: str | None) -> Any:
    """As `Registry.to_frame`."""
    with needs_extra("pandas", "a data frame", "pandas"):
        import pandas as pd  # type: ignore[import-untyped]

    cells: dict[str, list[Any]] = {name: [] for name in (*ATTEMPT_COLUMNS, "item_key", "contested")}
    metrics, values = MetricColumns(history), []
    for judged in judged_attempts(history, participant):
        values.append(metrics.values(judged))
        for name, column in cells.items():
            column.append(getattr(judged.attempt, name))
    for name in _TIMES:
        cells[name] = [time and datetime.fromisoformat(time) for time in cells[name]]
    keys = cells["item_key"]
    cells["retired"] = [key in history.ids.retired for key in keys]

    attempted = set(keys)
    rows = {
        entry.key: dict(_fields("data", json.loads(entry.data))) if entry.data else {}
        for entry in history.entries()
        if entry.key in attempted
    }
    fields = dict.fromkeys(name for row in rows.values() for name in row)

    def holding_any_text(kind: Any, values: list[Any], dtype: str | None = None) -> Any:
        try:
            return kind(values, dtype=dtype)
        except UnicodeEncodeError:  # Arrow's strings cannot hold a lone surrogate
            return kind(values, dtype=object)

    def series(column: list[Any], dtype: str | None) -> Any:
        missing = pd.NaT if dtype == _TYPES["started"] else math.nan
        cells = [missing if cell is None else cell for cell in column]
        return holding_any_text(pd.Series, cells, dtype)

    columns = {name: series(column, _TYPES.get(name)) for name, column in cells.items()}
    if not any(cells["reason"]):  # or it would be taken for numbers
        columns["reason"] = columns["reason"].astype(object)
    for source, name in metrics.names(fields).items():
        columns[name] = series([own.get(source) for own in values], "float64")
    for name in fields:
        column = [rows[key].get(name) for key in keys]
        # As floats, which is what a gap makes of them, long ids would be rounded.
        exact = any(isinstance(cell, int) and abs(cell) > 2**53 for cell in column)
        columns[name] = series(column, "object" if exact else None)
    frame = pd.DataFrame(dict(enumerate(columns.values())))
    frame.columns = holding_any_text(pd.Index, list(columns))
    frame.attrs["pool_size"] = len(history.ids.live)
    frame.attrs["lower_is_better"] = history.settings["lower_is_better"]
    return frame


def _fields(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """The values by dotted path. A key that holds dots comes last, so it wins as in `--by`."""
    if isinstance(value, dict):
        for key in sorted(value, key=lambda key: key.count(".")):
            yield from _fields(f"{name}.{key}", value[key])
    else:
        yield name, value
