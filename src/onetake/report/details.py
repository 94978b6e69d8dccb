"""What only `details=True` puts on the page: items, results, hosts and the ends of outputs."""

import heapq
import json
from collections.abc import Container, Iterator, Mapping
from itertools import chain
from typing import Any

from onetake.evidence.outputs import Outputs
from onetake.ledger.records import AttemptRecord
from onetake.ledger.views import History
from onetake.runner.outputs import MOST_CHARACTERS, STREAMS, output_of, shown_outcome
from onetake.text import printable

MOST_BYTES = 20_000_000

Fields = list[tuple[str, str]]


def details_of(
    history: History,
    rows: Mapping[int, int],
    participants: Mapping[str, int],
    failed: Container[int],
    *,
    exported: bool,
) -> dict[int, dict[str, Fields]]:
    """By row, as many whole items as fit: the `failed` ones first, and then in the pool's order.

    A row has `item`, an attempt as `column/number`, and its nth judgement as `column/number/n`.
    """
    from jinja2.utils import htmlsafe_json_dumps

    outputs = None if exported else Outputs(history)
    order = sorted(rows, key=lambda key: key not in failed)
    ranks = {key: rank for rank, key in enumerate(order)}
    kept: dict[int, dict[str, Fields]] = {}
    sizes: dict[int, int] = {}
    last_first: list[int] = []
    size, end = 0, len(order)

    def fits(key: int) -> bool:
        return ranks.get(key, end) < end

    def items() -> Iterator[tuple[int, str, Fields]]:
        for entry in history.entries():
            if fits(entry.key):
                row = _fields("data", entry.data and json.loads(entry.data))
                name = entry.path and entry.path.rpartition("/")[2]
                yield entry.key, "item", _fields("file", name) + row

    def records() -> Iterator[tuple[int, str, Fields]]:
        for attempt, judgements in history.judged():
            if attempt.participant not in participants:
                continue
            name = f"{participants[attempt.participant]}/{attempt.number}"
            tries = ((f"{name}/{n}", each) for n, each in enumerate(judgements))
            for label, record in ((name, attempt), *tries):
                if fits(attempt.item_key):
                    yield attempt.item_key, label, _content(history, record, outputs)

    for key, name, fields in chain(items(), records()):
        if (rank := ranks[key]) not in kept:
            kept[rank], sizes[rank] = {}, 0
            heapq.heappush(last_first, -rank)
        if fields:
            kept[rank][name] = fields
            length = len(htmlsafe_json_dumps({name: fields}))
            sizes[rank] += length
            size += length
        while size > MOST_BYTES:
            end = -heapq.heappop(last_first)
            size -= sizes.pop(end)
            del kept[end]
    return {rows[order[rank]]: fields for rank, fields in kept.items()}


def fitted(text: str) -> str:
    """A long text loses its middle, since an error's cause comes last."""
    text = text.replace("\r\n", "\n")
    if (more := len(text) - MOST_CHARACTERS) > 0:
        half = MOST_CHARACTERS // 2
        text = f"{text[:half]}\n... ({more:,} more characters) ...\n{text[-half:]}"
    return printable(text, keep="\n\t")


def _content(history: History, record: AttemptRecord, outputs: Outputs | None) -> Fields:
    output = output_of(outputs, record)
    return [
        *_fields("result", shown_outcome(history, record).result),
        *_fields("host", record.provenance.get("host")),
        *_fields("output", "The sealed files are not here." if "unavailable" in output else None),
        *(field for name in STREAMS for field in _fields(name, output[name] or None)),
    ]


def _fields(name: str, value: Any) -> Fields:
    """A value's labelled text: one for each key of a mapping."""
    if value is None:
        return []
    parts = {f"{name}.{k}": v for k, v in value.items()} if isinstance(value, dict) else {}
    return [
        (
            fitted(label),
            fitted(part if isinstance(part, str) else json.dumps(part, ensure_ascii=False)),
        )
        for label, part in (parts or {name: value}).items()
    ]
