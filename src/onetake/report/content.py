"""All that the page shows, read from one moment of a history."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from onetake.analysis.figures import Figures
from onetake.analysis.metrics import parse_metric
from onetake.analysis.summary import Scope
from onetake.ledger.records import EventBody
from onetake.ledger.views import History
from onetake.masking import mask_data
from onetake.report.attempts import attempts_table, spans_of
from onetake.report.boards import Board, boards_of
from onetake.report.details import details_of
from onetake.report.grid import grid_of, rows_of
from onetake.report.timeline import Lane, Span, lane_of, parse_time

MOST_FAILURES = 200
_MOST_REASONS = 10


class Retirement(NamedTuple):
    items: list[str]
    reason: str
    at: datetime | None


@dataclass(frozen=True)
class Content:
    """As in a summary, attempts that are contested or on retired items are in no count.

    `trouble` counts each participant's `Span.events`, and as `failed` the items that it tried in
    vain. `failures` are the latest attempts that did not complete, with crashes taking precedence.
    """

    registry_id: str
    as_of: datetime | None
    pool_size: int
    scope: Scope
    boards: list[Board]
    metrics_left_out: list[str]
    statuses: Counter[str]
    trouble: dict[str, Counter[str]]
    lanes: list[Lane]
    failures: list[Span]
    common_reasons: list[tuple[tuple[str, str], int]]
    grid: dict[str, Any]
    attempts: list[dict[str, Any]]
    details: dict[int, Any] | None
    retirements: list[Retirement]
    config_changes: list[tuple[str, datetime | None]]
    imported: Counter[str]
    late: int
    retired_participants: int


def content_of(
    history: History, options: Mapping[str, Any], *, details: bool, exported: bool
) -> Content:
    """`options` are `Registry.summary`'s."""
    scope = {name: options[name] for name in ("by", "cluster", "where")}
    figures = Figures(history, history.listed_participants(), **scope)
    boards, left_out = boards_of(figures, {k: v for k, v in options.items() if k not in scope})
    selection = figures.selection
    pool, retired = (
        {key: history.ids[key] for key in ks} for ks in (selection.keys, selection.retired)
    )
    keys = pool.keys() | retired.keys()
    spans: dict[str, list[Span]] = {name: [] for board in boards[:1] for name in board.summaries}
    for span in spans_of(history, [parse_metric(history, b.metric) for b in boards], keys):
        spans.get(span.participant, []).append(span)
    counted = {
        name: [span for span in own if span.item_key in pool and not span.contested]
        for name, own in spans.items()
    }
    everything = [span for own in counted.values() for span in own]
    rows = rows_of(pool, retired)
    columns = {name: index for index, name in enumerate(spans)}
    failed = {span.item_key for span in everything if span.failed}
    reasons = Counter((span.participant, span.headline) for span in everything if span.failed)
    retirements = (_fact_at(history, position) for position in sorted({*history.retired.values()}))
    changes = (event.data for event in history.rare_events("reconfigured"))
    return Content(
        registry_id=history.settings["registry"],
        as_of=parse_time(_fact_at(history, history.seal.position)["at"]),
        pool_size=len(pool),
        scope=selection.scope,
        boards=boards,
        metrics_left_out=left_out,
        statuses=Counter(span.status for span in everything),
        trouble={name: _trouble(own) for name, own in counted.items()},
        lanes=[lane_of(name, own) for name, own in counted.items()],
        failures=_failures(everything),
        common_reasons=[each for each in reasons.most_common(_MOST_REASONS) if each[1] > 1],
        grid=grid_of(selection, pool, retired, rows, boards, spans) if boards else {},
        attempts=[attempts_table(own, rows) for own in spans.values()],
        details=details_of(history, rows, columns, failed, exported=exported) if details else None,
        retirements=[
            Retirement(f["items"], mask_data(f["reason"]), parse_time(f["at"])) for f in retirements
        ],
        config_changes=[(change["participant"], parse_time(change["at"])) for change in changes],
        imported=Counter(span.participant for span in everything if span.imported),
        late=len(history.rare_events("late")),
        retired_participants=len(history.retired_participants),
    )


def _trouble(spans: Sequence[Span]) -> Counter[str]:
    failed = {span.item_key for span in spans if span.failed and span.status != "gone"}
    failed -= {span.item_key for span in spans if span.status == "completed"}
    return Counter(event for span in spans for event in span.events) + Counter(failed=len(failed))


def _failures(spans: Iterable[Span]) -> list[Span]:
    failed = [span for span in spans if span.failed]
    failed.sort(key=lambda span: (span.status in ("abandoned", "gone"), span.position))
    return sorted(failed[-MOST_FAILURES:], key=lambda span: span.position)


def _fact_at(history: History, position: int) -> EventBody:
    event = history.event(position)
    return event.data if event else {}
