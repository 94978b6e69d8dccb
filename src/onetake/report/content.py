"""All that the page shows, read from one moment of a history."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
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
from onetake.report.grid import counts_of, grid_of, rows_of
from onetake.report.pairs import Pairing, pairings_of
from onetake.report.timeline import Lane, Span, lane_of, parse_time
from onetake.system.memory import without_collecting

MOST_FAILURES = 200
_MOST_REASONS = 10
_NUMBERED = re.compile(r"((?<![\w.-])[\w.-]*\d(?:[\w.-]*\w)?|\d+)", re.ASCII)


class Retirement(NamedTuple):
    names: list[str]
    reason: str
    at: datetime | None


class Track(NamedTuple):
    """What the page shows of one participant's attempts, besides their scores."""

    lane: Lane
    trouble: Counter[str]
    failures: list[Span]
    imported: int
    counts: dict[str, Any]


@dataclass(frozen=True)
class Content:
    """As in a summary, attempts that are contested or on retired items are in no count.

    `trouble` counts each participant's `Span.events`, and as `failed` the items that it tried in
    vain. `failures` are the latest attempts and judgements that did not complete, with crashes
    taking precedence, and `failure_counts` has how many there are of each.
    """

    registry_id: str
    as_of: datetime | None
    pool_size: int
    scope: Scope
    boards: list[Board]
    charted: list[Board]  # those that the others may be charted against
    statuses: Counter[str]
    trouble: dict[str, Counter[str]]
    lanes: list[Lane]
    failures: list[Span]
    failure_counts: Counter[str]
    common_reasons: list[tuple[Span, str, int]]
    grid: dict[str, Any]
    retirements: list[Retirement]
    retired_scorers: list[Retirement]
    config_changes: list[tuple[str, datetime | None]]
    imported: Counter[str]
    late: int
    retired_participants: int
    metrics_left_out: list[str] = field(default_factory=list)
    attempts: list[dict[str, Any]] = field(default_factory=list)
    details: dict[int, Any] | None = None


@without_collecting()
def content_of(
    history: History, options: Mapping[str, Any], *, details: bool, exported: bool
) -> Content:
    """`options` are `Registry.summary`'s."""
    scope = {name: options[name] for name in ("by", "cluster", "where")}
    figures = Figures(history, history.listed_participants(), **scope)
    boards, left_out = boards_of(figures, {k: v for k, v in options.items() if k not in scope})
    selection = figures.selection
    pool, rows = set(selection.keys), rows_of(selection.keys, selection.retired)
    keys = pool.union(selection.retired)
    chosen = (each for each in history.judged() if each.attempt.item_key in keys)
    spans: dict[str, list[Span]] = {name: [] for board in boards[:1] for name in board.summaries}
    for span in spans_of(history, chosen, [parse_metric(history, b.metric) for b in boards]):
        spans.get(span.participant, []).append(span)
    tracks = {name: track_of(name, own, pool, rows) for name, own in spans.items()}
    columns = {name: index for index, name in enumerate(spans)}
    failed = {span.item_key for track in tracks.values() for span in track.failures}
    return replace(
        content_from(figures, boards, tracks, pairings_of(boards, columns)),
        metrics_left_out=left_out,
        attempts=[attempts_table(own, rows) for own in spans.values()],
        details=details_of(history, rows, columns, failed, exported=exported) if details else None,
    )


def track_of(
    name: str, spans: Sequence[Span], pool: Container[int], rows: Mapping[int, int]
) -> Track:
    own = [span for span in spans if span.item_key in pool and not span.contested]
    failures = [failure for span in own for failure in span.failures]
    imported = sum(span.imported for span in own)
    return Track(lane_of(name, own), _trouble(own), failures, imported, counts_of(spans, rows))


def content_from(
    figures: Figures,
    boards: list[Board],
    tracks: Mapping[str, Track],
    pairings: Sequence[dict[str, list[Pairing]]],
) -> Content:
    """All but what a cell opens. `tracks` are in the first board's order."""
    history, selection = figures.history, figures.selection
    failures = [failure for track in tracks.values() for failure in track.failures]
    counts = {name: track.counts for name, track in tracks.items()}
    changes = (event.data for event in history.rare_events("reconfigured"))
    return Content(
        registry_id=history.settings["registry"],
        as_of=parse_time(_fact_at(history, history.seal.position)["at"]),
        pool_size=len(selection.keys),
        scope=selection.scope,
        boards=boards,
        charted=boards,
        statuses=sum((track.lane.statuses for track in tracks.values()), Counter()),
        trouble={name: track.trouble for name, track in tracks.items()},
        lanes=[track.lane for track in tracks.values()],
        failures=_latest(failures),
        failure_counts=Counter("judgement" if span.scorer else "attempt" for span in failures),
        common_reasons=_common_reasons(failures),
        grid=grid_of(selection, history.ids, boards, counts, pairings) if boards else {},
        retirements=[_retirement(history, at) for at in sorted({*history.retired.values()})],
        retired_scorers=[_retirement(history, s.retired) for s in history.scorers if s.retired],
        config_changes=[(change["participant"], parse_time(change["at"])) for change in changes],
        imported=+Counter({name: track.imported for name, track in tracks.items()}),
        late=len(history.rare_events("late")),
        retired_participants=len(history.retired_participants),
    )


def _trouble(spans: Sequence[Span]) -> Counter[str]:
    failed = {span.item_key for span in spans if span.failed and span.status != "gone"}
    failed -= {span.item_key for span in spans if span.status == "completed"}
    return Counter(event for span in spans for event in span.events) + Counter(failed=len(failed))


def _latest(failures: Iterable[Span]) -> list[Span]:
    failed = sorted(
        failures, key=lambda span: (span.status in ("abandoned", "gone"), span.position)
    )
    return sorted(failed[-MOST_FAILURES:], key=lambda span: span.position)


def _common_reasons(failures: Iterable[Span]) -> list[tuple[Span, str, int]]:
    """Reasons that differ only in numbers or ids are one, with a mark where they differ."""
    alike: dict[tuple[str, ...], list[tuple[Span, list[str]]]] = {}
    for span in failures:
        pieces = _NUMBERED.split(span.headline)
        alike.setdefault((span.participant, span.scorer, *pieces[::2]), []).append((span, pieces))
    found = []
    for group in sorted(alike.values(), key=len, reverse=True)[:_MOST_REASONS]:
        columns = zip(*(pieces for _, pieces in group), strict=True)
        reason = "".join(each[0] if len(set(each)) == 1 else "…" for each in columns)
        found += [(group[0][0], reason, len(group))] if group[1:] else []
    return found


def _retirement(history: History, position: int) -> Retirement:
    fact = _fact_at(history, position)
    names = [fact["scorer"]] if "scorer" in fact else fact["items"]
    return Retirement(names, mask_data(fact["reason"]), parse_time(fact["at"]))


def _fact_at(history: History, position: int) -> EventBody:
    event = history.event(position)
    return event.data if event else {}
