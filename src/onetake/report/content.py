"""All that the page shows, read from one moment of a history. The statistics are `analysis`'s."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from onetake.analysis import Comparison, Statistics, Summary, compare
from onetake.analysis.ranking import Place, ranking
from onetake.analysis.statistics import Interval
from onetake.evidence.summaries import summary_of
from onetake.ledger.records import EventBody
from onetake.ledger.views import History
from onetake.report.grid import grid_of
from onetake.report.scale import Scale
from onetake.report.timeline import Lane, Span, lane_of, parse_time, span_of

MOST_BASELINES = 12  # every pair of a hundred participants would swamp the page
MOST_FAILURES = 200


class Pairing(NamedTuple):
    """Everyone else against one baseline."""

    baseline: str
    comparisons: list[Comparison]
    scale: Scale


class Retirement(NamedTuple):
    items: list[str]
    reason: str
    at: datetime | None


@dataclass(frozen=True)
class Content:
    """`lead` compares the top two, if two are ranked.

    `failures` are the latest attempts that did not complete, with crashes taking precedence.
    """

    registry_id: str
    as_of: datetime | None
    lower_is_better: bool
    pool_size: int
    statuses: Counter[str]
    places: list[Place]
    lead: Comparison | None
    first_scale: Scale
    repeated: list[Summary]
    repeated_scale: Scale
    pairings: list[Pairing]
    lanes: list[Lane]
    failures: list[Span]
    grid: dict[str, Any]
    retirements: list[Retirement]
    config_changes: list[tuple[str, datetime | None]]
    imported: Counter[str]
    late: int

    @property
    def typical(self) -> float:
        """The size of the largest mean."""
        return max((abs(place.summary.first.mean or 0) for place in self.places), default=0)


def content_of(history: History) -> Content:
    places = ranking(summary_of(history, name) for name in history.participants())
    summaries = [place.summary for place in places]
    pool = history.ids.live
    ids = pool | history.ids.retired
    spans = {
        name: [span_of(name, ids[timing.item_key], timing) for timing in history.timings(name)]
        for name in (summary.participant for summary in summaries)
    }
    everything = [span for own in spans.values() for span in own]
    repeated = [s for s in summaries if s.attempts.completed > s.completed and s.best.count]
    retirements = (_fact_at(history, position) for position in sorted(history.ids.retirements))
    changes = (event.data for event in history.rare_events("reconfigured"))
    lower_is_better = bool(history.settings["lower_is_better"])
    return Content(
        registry_id=history.settings["registry"],
        as_of=parse_time(_fact_at(history, history.seal.position)["at"]),
        lower_is_better=lower_is_better,
        pool_size=len(pool),
        statuses=Counter(span.status for span in everything),
        places=places,
        lead=compare(*summaries[:2]) if places[1:] and places[1].rank else None,
        first_scale=_scale_of([summary.first for summary in summaries]),
        repeated=repeated,
        repeated_scale=Scale(
            mean
            for s in repeated
            for mean in (s.first.mean, s.latest.mean, s.best.mean)
            if mean is not None
        ),
        pairings=_pairings([summary for summary in summaries if summary.first.count]),
        lanes=[lane_of(name, own) for name, own in spans.items()],
        failures=_failures(everything),
        grid=grid_of(pool, summaries, spans, lower_is_better),
        retirements=[Retirement(f["items"], f["reason"], parse_time(f["at"])) for f in retirements],
        config_changes=[(change["participant"], parse_time(change["at"])) for change in changes],
        imported=Counter(span.participant for span in everything if span.imported),
        late=len(history.rare_events("late")),
    )


def _pairings(scored: Sequence[Summary]) -> list[Pairing]:
    pairings = []
    for baseline in scored[:MOST_BASELINES] if len(scored) > 1 else ():
        found = [compare(other, baseline) for other in scored if other is not baseline]
        estimates = [(each.pairs, each.mean_difference, each.ci95) for each in found]
        pairings.append(Pairing(baseline.participant, found, Scale([0, *_extent(estimates)])))
    return pairings


def _scale_of(statistics: Sequence[Statistics]) -> Scale:
    return Scale(_extent([(each.count, each.mean, each.ci95) for each in statistics]))


def _extent(estimates: Sequence[tuple[int, float | None, Interval | None]]) -> Iterable[float]:
    """What a chart must cover: not a smoke test's vast interval, which would dwarf the rest."""
    most = max((count for count, _, _ in estimates), default=0)
    for count, centre, interval in estimates:
        if centre is not None:
            yield centre
        if interval and 2 * count >= most:
            yield from interval


def _failures(spans: Iterable[Span]) -> list[Span]:
    failed = [span for span in spans if span.failed]
    failed.sort(key=lambda span: (span.status == "abandoned", span.position))
    return sorted(failed[-MOST_FAILURES:], key=lambda span: span.position)


def _fact_at(history: History, position: int) -> EventBody:
    event = history.event(position)
    return event.data if event else {}
