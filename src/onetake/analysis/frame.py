"""A history as a pandas frame, whose columns of metrics are named as they are in CSV."""

import math
from collections.abc import Collection
from datetime import datetime
from operator import attrgetter, itemgetter, methodcaller
from typing import Any

from onetake.analysis.metrics import Metric, values_in
from onetake.extras import needs_extra
from onetake.ledger.views import History, Judged
from onetake.system.memory import without_collecting

ATTEMPT_COLUMNS = (
    *("participant", "item", "number", "status", "canonical", "trial", "score", "started"),
    *("ended", "reason", "result", "id", "config", "meta", "provenance"),
)
_TAKEN = (*ATTEMPT_COLUMNS, "item_key", "retired", "contested")


Source = tuple[str, str]
"""The scorer that gave a metric, and its name. An attempt's own has the scorer ""."""

_DURATION = ("", "duration")


class MetricColumns:
    """Collects the metrics that attempts have, besides `score`, and then names their columns."""

    def __init__(self, history: History) -> None:
        self._scorers = [scorer.name for scorer in history.scorers]
        self._live = [scorer.name for scorer in history.scorers if not scorer.retired]
        self._seen = {_DURATION, *((name, name) for name in self._live)}

    def values(self, judged: Judged) -> dict[Source, float]:
        own = values_in(judged.attempt)
        found = {("", name): value for name, value in own.items() if name != "score"}
        for verdict in judged.judgements:
            if verdict.status == "completed" and verdict.scorer in self._live:
                found |= {(verdict.scorer, k): v for k, v in values_in(verdict).items()}
        self._seen.update(found)
        return found

    def names(self, others: Collection[str] = ()) -> dict[Source, str]:
        """In order. A name that means something else gets `result.` or `scorer.` before it."""
        rank = {name: place for place, name in enumerate(["", *self._live])}
        sources = sorted(self._seen, key=lambda s: (rank[s[0]], s != _DURATION, s[1]))
        taken = {*_TAKEN, *others}
        names = {s: s[1] for s in sources if s[1] not in taken and self._means(*s)}
        taken.update(names.values())
        for source in sources:
            if source not in names:
                names[source] = _free(*source, taken)
                taken.add(names[source])
        return {source: names[source] for source in sources}

    def _means(self, scorer: str, name: str) -> bool:
        """Whether `summary` would take the name for this metric."""
        return (Metric.parse(name, self._scorers).scorer or "") == scorer


def _free(scorer: str, name: str, taken: Collection[str]) -> str:
    prefix = "scorer." if scorer else "result."
    name = prefix + name
    while name in taken:
        name = prefix + name
    return name


_TIMES = ("started", "ended")
_TYPES = {
    **dict.fromkeys(("number", "item_key"), "int64"),
    **dict.fromkeys(("trial", "score"), "float64"),
    **dict.fromkeys(("result", "config", "meta", "provenance"), "object"),
    **dict.fromkeys(("canonical", "retired", "contested"), "bool"),
    **dict.fromkeys(_TIMES, "datetime64[us, UTC]"),
}


@without_collecting()
def frame_of(history: History, participant: str | None) -> Any:
    """As `Registry.to_frame`."""
    with needs_extra("pandas", "a data frame", "pandas"):
        import pandas as pd  # type: ignore[import-untyped]

    names, metrics = (*ATTEMPT_COLUMNS, "item_key", "contested"), MetricColumns(history)
    fields_of, attempts, values = attrgetter(*names), [], []
    for judged in history.judged(participant):
        values.append(metrics.values(judged))
        attempts.append(fields_of(judged.attempt))
    cells = {name: list(map(itemgetter(n), attempts)) for n, name in enumerate(names)}
    for name in _TIMES:
        cells[name] = [time and datetime.fromisoformat(time) for time in cells[name]]
    keys = cells["item_key"]
    cells["retired"] = [key in history.retired for key in keys]

    rows: dict[int, dict[str, Any]] = {key: {} for key in sorted({*keys})}
    for key, data in history.item_rows():
        if key in rows:
            rows[key] = dict(_fields("data", data))
    fields = dict.fromkeys(name for row in rows.values() for name in row)

    def holding_any_text(kind: Any, values: list[Any], dtype: str | None = None) -> Any:
        try:
            return kind(values, dtype=dtype)
        except UnicodeEncodeError:  # Arrow's strings cannot hold a lone surrogate
            return kind(values, dtype=object)

    def series(column: list[Any], dtype: str | None) -> Any:
        missing = pd.NaT if dtype == _TYPES["started"] else math.nan
        if None in column:
            column = [missing if cell is None else cell for cell in column]
        return holding_any_text(pd.Series, column, dtype)

    columns = {name: series(column, _TYPES.get(name)) for name, column in cells.items()}
    if not any(cells["reason"]):  # or it would be taken for numbers
        columns["reason"] = columns["reason"].astype(object)
    for source, name in metrics.names(fields).items():
        columns[name] = series([own.get(source) for own in values], "float64")
    places = pd.Index(rows).get_indexer(columns["item_key"])
    for name in fields:
        column = [row.get(name) for row in rows.values()]
        # As floats, which is what a gap makes of them, long ids would be rounded.
        exact = any(isinstance(cell, int) and abs(cell) > 2**53 for cell in column)
        by_item = series(column, "object" if exact else None)
        columns[name] = by_item.take(places).reset_index(drop=True)
    frame = pd.DataFrame(dict(enumerate(columns.values())))
    frame.columns = holding_any_text(pd.Index, list(columns))
    frame.attrs["pool_size"] = len(history.keys)
    frame.attrs["lower_is_better"] = history.settings["lower_is_better"]
    return frame


def _fields(name: str, value: Any) -> list[tuple[str, Any]]:
    """The values by dotted path. A key that holds dots comes last, so it wins as in `--by`."""
    if not isinstance(value, dict):
        return [(name, value)]
    keys = sorted(value, key=methodcaller("count", "."))
    return [each for key in keys for each in _fields(f"{name}.{key}", value[key])]
