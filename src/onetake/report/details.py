"""What only `details=True` puts on the page: items, results, hosts and the ends of outputs."""

import heapq
import json
from collections.abc import Container, Iterator, Mapping
from itertools import chain
from typing import Any

from onetake.evidence.outputs import Outputs
from onetake.ledger.records import AttemptRecord, PoolEntry
from onetake.ledger.views import History
from onetake.report.turns import Field, Part, Turn, fields_of
from onetake.runner.outputs import STREAMS, output_of, shown_outcome
from onetake.sources.vocabulary import ORDER, SCORE_FIELDS
from onetake.text import legible

MOST_BYTES = 20_000_000
MOST_CHARACTERS = 200_000  # of one value, or of one part of a turn

Fields = list[Field]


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
                yield entry.key, "item", fields_for(history, entry, outputs)

    def records() -> Iterator[tuple[int, str, Fields]]:
        for attempt, judgements in history.judged():
            if attempt.participant not in participants:
                continue
            name = f"{participants[attempt.participant]}/{attempt.number}"
            tries = ((f"{name}/{n}", each) for n, each in enumerate(judgements))
            for label, record in ((name, attempt), *tries):
                if fits(attempt.item_key):
                    yield attempt.item_key, label, fields_for(history, record, outputs)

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


def fields_for(
    history: History,
    subject: PoolEntry | AttemptRecord,
    outputs: Outputs | None,
    *,
    whole: bool = False,
) -> Fields:
    """What there is to read of an item, an attempt or a judgement, as reading.js takes it.

    Only the end of an output is given, even if values are wanted `whole`.
    """
    if isinstance(subject, PoolEntry):
        name = subject.path and subject.path.rpartition("/")[2]
        row = subject.data and json.loads(subject.data)
        if isinstance(row, dict):
            row = {k: v for k, v in row.items() if (k, str(v)) != ("id", subject.id)} or None
        values = {"file": name, "data": row}
    else:
        output = output_of(outputs, subject)
        values = {
            "result": _news(subject, shown_outcome(history, subject).result),
            "host": subject.provenance.get("host"),
            "output": "The sealed files are not here." if "unavailable" in output else None,
            **{name: output[name] or None for name in STREAMS},
        }

    def fit(value: Any) -> Any:
        if isinstance(value, list):
            return [Turn(fit(r), [Part(*map(fit, part)) for part in parts]) for r, parts in value]
        if isinstance(value, str):
            return fitted(value, None if whole else MOST_CHARACTERS)
        return value

    found = (fields_of(name, value) for name, value in values.items() if value is not None)
    return [(fit(label), fit(value)) for label, value in chain(*found)]


def fitted(text: str, most: int | None) -> str:
    """A long text loses its middle, since an error's cause comes last."""
    text = text.replace("\r\n", "\n")
    if most and (more := len(text) - most) > 0:
        text = f"{text[: most // 2]}\n... ({more:,} more characters) ...\n{text[-most // 2 :]}"
    return legible(text, keep="\n\t")


def _news(record: AttemptRecord, result: Any) -> Any:
    """A result without what the page shows already: its score, and a row's id and trial."""
    if not isinstance(result, dict):
        return result
    is_row = "imported" in record.provenance

    def is_shown(key: str, value: Any) -> bool:
        if key == "score" or (is_row and key in SCORE_FIELDS):
            return value == record.score or str(value) in (f"{record.score}", f"{record.score}.0")
        is_id = key.endswith("id") and str(value) == record.item
        is_trial = bool(ORDER.fullmatch(key)) and key != "number" and str(value).isdigit()
        return is_row and (is_id or is_trial)

    return {key: value for key, value in result.items() if not is_shown(key, value)} or None
