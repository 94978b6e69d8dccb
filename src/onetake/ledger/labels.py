"""What each item has in a field, for choosing and grouping items."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from onetake.errors import InputError
from onetake.ledger.measuring import LISTED_FROM, parse_metric
from onetake.ledger.metrics import leaves
from onetake.ledger.views import History
from onetake.sources.where import look_up, matches
from onetake.text import listed, quoted, shortened


class Labels(NamedTuple):
    """A field's values by item key. `pending` items lack it, but a result may yet bring it."""

    values: dict[int, Any]
    pending: set[int]


def read_labels(
    history: History, names: Sequence[str], participants: Sequence[str]
) -> dict[str, Labels]:
    """Each field from the items' rows or, if no row has it, from these participants' results."""
    in_rows: dict[str, dict[int, Any]] = {name: {} for name in names}
    for entry in history.entries() if names else ():
        row = entry.data and json.loads(entry.data)
        for name, values in in_rows.items():
            if (value := look_up(row, "data", name)) is not None:
                values[entry.key] = value
    if in_rows.get("id") == {}:
        in_rows["id"] = history.ids.live | history.ids.retired
    return {
        name: Labels(values, set()) if values else _from_results(history, name, participants)
        for name, values in in_rows.items()
    }


def _from_results(history: History, name: str, participants: Sequence[str]) -> Labels:
    """An item's value is its canonical attempt's, or else that of the first that has one."""
    _, scorer, part = parse_metric(history, name)
    labels = Labels({}, set(history.ids.live))
    for participant in participants:
        own: dict[int, Any] = {}
        for row in history.measurements(participant, scorer, results=True):
            if final := row.canonical and row.completed:
                labels.pending.discard(row.item_key)
            value = look_up(row.result, "result", part)
            if value is None and part == "score":
                value = row.score
            if value is not None and (final or row.item_key not in own):
                own[row.item_key] = value
        for key, value in own.items():
            other = labels.values.setdefault(key, value)
            if key in history.ids.live and not matches(other, value):
                raise InputError(
                    f"the results of {listed(participants)} differ in {name!r} on item "
                    f"{quoted(history.ids.live[key])}: {shortened(repr(other))} and "
                    f"{shortened(repr(value))}. Use a field that describes the item."
                )
    if not labels.values:
        fields = dict.fromkeys(_some_fields(history, participants))
        known = f"The fields include {listed(fields, most=40)}." if fields else "They have none."
        raise InputError(
            f"no item's row and no result of {listed(participants)} has a value for the field "
            f"{name!r}. {known}"
        )
    labels.pending.difference_update(labels.values)
    return labels


def _some_fields(history: History, participants: Sequence[str]) -> Iterator[str]:
    entries = history.store.read(lambda db: db.entries(0, LISTED_FROM))
    rows = [json.loads(entry.data) for entry in entries if entry.data]
    for participant in participants:
        rows += (row.result for row in history.outer_measurements(participant, None, LISTED_FROM))
    return (path for row in rows if isinstance(row, dict) for path, _ in leaves(row))
