"""A board is everyone's results in one metric. The statistics are `analysis`'s."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from onetake.analysis import Comparison, Summary, compare
from onetake.analysis.direction import is_spent, likeliest_costs
from onetake.analysis.doubt import doubts_of
from onetake.analysis.figures import Figures
from onetake.analysis.metrics import Metric, in_order
from onetake.analysis.ranking import Place, ranking
from onetake.analysis.statistics import Interval
from onetake.errors import InputError
from onetake.report.scale import Scale
from onetake.report.scatter import spread

MOST_METRICS = 12
_MOST_COSTS = 3
# Each further metric adds a value for every attempt and a row for every participant.
_MOST_VALUES, _MOST_ROWS = 600_000, 4000


class Tradeoff(NamedTuple):
    """Each participant's summary on a board, beside that of what it spent."""

    metric: str
    points: list[tuple[Summary, Summary]]
    across: Scale
    up: Scale
    lettered: list[tuple[str, str]]


@dataclass(frozen=True)
class Board:
    """`spending` names the metrics that this one is charted against."""

    places: list[Place]
    spending: Sequence[str]

    @property
    def metric(self) -> str:
        return self.places[0].summary.metric

    @property
    def lower_is_better(self) -> bool:
        return self.places[0].summary.lower_is_better

    @cached_property
    def summaries(self) -> dict[str, Summary]:
        """By participant, the best first."""
        return {place.summary.participant: place.summary for place in self.places}

    @cached_property
    def scored(self) -> list[Summary]:
        return [s for s in self.summaries.values() if s.first.count]

    @cached_property
    def repeated(self) -> list[Summary]:
        return [
            s
            for s in self.summaries.values()
            if s.attempts.completed > s.completed and s.best.count
        ]

    @cached_property
    def has_trials(self) -> bool:
        return any(count != "1" for s in self.repeated for count in s.trial_counts)

    @cached_property
    def means(self) -> list[float]:
        return [s.first.mean for s in self.scored if s.first.mean is not None]

    @cached_property
    def lead(self) -> Comparison | None:
        """The top two, if two are ranked."""
        return compare(*self.scored[:2]) if self.places[1:] and self.places[1].rank else None

    @cached_property
    def firm(self) -> set[str]:
        return _firm(self.places)

    @cached_property
    def firm_over_trials(self) -> set[str]:
        """Those of `firm` whose later trials add no doubt."""
        clean = (s for s in self.repeated if doubts_of(s, "trials") == doubts_of(s))
        return self.firm & {s.participant for s in clean}

    @cached_property
    def firm_by_group(self) -> dict[str, set[str]]:
        groups = [s.groups for s in self.scored if s.groups]
        return {name: _firm(ranking(own[name] for own in groups)) for name in groups[0]}

    @cached_property
    def scale(self) -> Scale:
        return Scale(extent([(s.first.count, s.first.mean, s.first.ci95) for s in self.scored]))

    @cached_property
    def repeated_scale(self) -> Scale:
        means = (kind.mean for s in self.repeated for kind in (s.first, s.latest, s.best))
        return Scale(mean for mean in means if mean is not None)

    @cached_property
    def group_scale(self) -> Scale:
        groups = (group for s in self.scored for group in (s.groups or {}).items())
        means = (s.first.mean for name, s in groups if s.participant in self.firm_by_group[name])
        return Scale(mean for mean in means if mean is not None)

    def tradeoffs(self, boards: Sequence["Board"]) -> Iterable[Tradeoff]:
        """Against cost and against time, where at least two have both figures."""
        named = {board.metric: board for board in boards}
        for name in () if is_spent(self.metric) else filter(named.get, self.spending):
            pairs = ((s, named[name].summaries.get(s.participant)) for s in self.scored)
            points = [(s, spent) for s, spent in pairs if spent and spent.first.count]
            if points[1:]:
                across = Scale([0, *(spent.first.mean or 0 for _, spent in points)])
                means = ((spent.first.mean or 0, s.first.mean or 0) for s, spent in points)
                lettered = spread((across.at(x), self.scale.down(y)) for x, y in means)
                yield Tradeoff(name, points, across, self.scale, lettered)


def boards_of(figures: Figures, options: Mapping[str, Any]) -> tuple[list[Board], list[str]]:
    """The board that `options` ask for, then other metrics', and the metrics that are left out."""
    history = figures.history
    if not (summaries := figures.summaries(**options)):
        return [], []
    scorers = [scorer.name for scorer in history.scorers]
    names, costs, time = metrics_in(summaries, scorers)
    boards = [Board(ranking(summaries), costs + time)]
    foremost = [name for name in names if name == "score" or name in scorers]
    foremost += costs[:1] + time + costs[1:]
    others = [name for name in dict.fromkeys([*foremost, *names]) if name != boards[0].metric]
    values = sum(max(sum(vars(s.attempts).values()), s.pool.size) for s in summaries)
    room = min(MOST_METRICS, _MOST_VALUES // (values or 1), _MOST_ROWS // len(summaries))
    room = max(room - 1, 0)
    figures.read(Metric.parse(name, scorers) for name in others[:room])
    for name in others[:room]:
        # Refused if it is text for one participant, or if its name does not tell its direction.
        with contextlib.suppress(InputError):
            if (board := Board(ranking(figures.summaries(name)), costs + time)).scored:
                boards.append(board)
    shown = {board.metric for board in boards}
    return boards, [name for name in others if name not in shown]


def metrics_in(
    summaries: Sequence[Summary], scorers: Sequence[str]
) -> tuple[Sequence[str], list[str], list[str]]:
    """All their names, and those to chart the others against: of costs, and of time."""
    names = in_order({name for s in summaries for name in s.metrics})
    costs = likeliest_costs(n for n in names if not Metric.parse(n, scorers).scorer)[:_MOST_COSTS]
    return names, costs, [name for name in names if name == "duration"]


def _firm(places: Sequence[Place]) -> set[str]:
    """The ranked, whom doubt puts below nobody with a worse mean. Only their means get a colour."""
    return {place.summary.participant for place in places if place.rank and not place.in_doubt}


def extent(estimates: Sequence[tuple[int, float | None, Interval | None]]) -> Iterable[float]:
    """What a chart must cover: not a smoke test's vast interval, which would dwarf the rest."""
    most = max((count for count, _, _ in estimates), default=0)
    for count, centre, interval in estimates:
        if centre is not None:
            yield centre
        if interval and 2 * count >= most:
            yield from interval
