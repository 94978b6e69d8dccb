"""Every attempt without its content: what the timeline draws, and what a cell of the grid opens."""

import contextlib
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from onetake.analysis.figures import unseen
from onetake.analysis.metrics import Metric
from onetake.errors import InputError
from onetake.ledger.outcome import MAX_REASON
from onetake.ledger.records import AttemptRecord
from onetake.ledger.views import History, Judged
from onetake.report.details import fitted
from onetake.report.timeline import RETIRED, Span, Try, parse_time
from onetake.runner.outputs import shown_outcome
from onetake.sources.fields import leaves
from onetake.text import legible, shortened

_SAYS_WHY = re.compile(r"(^|[._ ])(error|reason|message|exception)(\.|$)", re.IGNORECASE)


def spans_of(
    history: History, every: Iterable[Judged], metrics: Sequence[Metric]
) -> Iterator[Span]:
    """One for each of these attempts."""
    running: list[AttemptRecord] = history.store.read(lambda db: db.running())
    if history.scorers:
        running += history.store.read(lambda db: db.running_judgements())
    gone, elsewhere = unseen(history, running)
    whereabouts = dict.fromkeys(gone, "gone") | dict.fromkeys(elsewhere, "elsewhere")
    retired_scorers = {scorer.name for scorer in history.scorers if scorer.retired}

    def status(record: AttemptRecord) -> str:
        is_running = record.status == "running"
        return sys.intern(
            whereabouts.get(record.worker or "", "running") if is_running else record.status
        )

    for judged in every:
        attempt, key = judged.attempt, judged.attempt.item_key
        tries = (
            Try(
                legible(each.scorer) + RETIRED * (each.scorer in retired_scorers),
                each.try_number,
                status(each),
                each.score,
                _reason(history, each),
            )
            for each in judged.judgements
        )
        yield Span(
            sys.intern(attempt.participant),
            history.ids[key],
            key,
            attempt.number,
            attempt.position,
            status(attempt),
            _reason(history, attempt),
            parse_time(attempt.started),
            parse_time(attempt.ended),
            attempt.worker is None,
            attempt.trial,
            attempt.contested,
            None
            if attempt.canonical and key not in history.retired
            else [_value(m, judged) for m in metrics],
            tuple(tries),
        )


def attempts_table(spans: Sequence[Span], rows: Mapping[int, int]) -> dict[str, Any]:
    """One participant's, as a list for each field. A field that never varies is given once."""
    own = [span for span in spans if span.item_key in rows]
    origin = next((time for span in own for time in (span.started, span.ended) if time), None)
    reasons: dict[str, int] = {}
    fields: dict[str, list[Any]] = {
        "row": [rows[span.item_key] for span in own],
        "number": [span.number for span in own],
        "status": [span.status for span in own],
        "trial": [span.trial for span in own],
        "contested": [int(span.contested) for span in own],
        "imported": [int(span.imported) for span in own],
        "started": [_milliseconds(origin, span.started) for span in own],
        "took": [_milliseconds(span.started or origin, span.ended) for span in own],
        "reason": [reasons.setdefault(span.reason, len(reasons)) for span in own],
        "values": [span.values for span in own],
        "tries": [span.tries for span in own],
    }
    return {
        "count": len(own),
        "origin": origin and origin.isoformat(),
        "reasons": list(reasons),
        "fields": {
            name: values[:1] if values[1:] == values[:-1] else values
            for name, values in fields.items()
        },
    }


def _reason(history: History, record: AttemptRecord) -> str:
    """An import's own says little, or is cut short, so what its row says of the error follows."""
    if not record.reason:
        return ""
    outcome = shown_outcome(history, record)
    lines = [reason := outcome.reason or ""]
    if record.worker is None and isinstance(outcome.result, dict):
        for path, value in leaves(outcome.result, whole=True):
            if value and repr(text := str(value)) not in reason:
                is_quoted = repr(shortened(text)) in reason
                if is_quoted or (isinstance(value, str) and _SAYS_WHY.search(path)):
                    lines.append(f"{path}: {text}")
    return fitted("\n".join(lines), MAX_REASON)


def _value(metric: Metric, judged: Judged) -> float | None:
    verdicts = (
        j for j in judged.judgements if j.scorer == metric.scorer and j.status == "completed"
    )
    record = next(verdicts, None) if metric.scorer else judged.attempt
    with contextlib.suppress(InputError):  # text among numbers is unscored
        return metric.value_of(record) if record else None
    return None


def _milliseconds(start: datetime | None, end: datetime | None) -> int | None:
    return round((end - start).total_seconds() * 1000) if start and end else None
