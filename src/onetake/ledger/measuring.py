"""A metric's values in a history, and which metrics there are."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress

from onetake.errors import InputError
from onetake.ledger.judgements import retired_scorer
from onetake.ledger.metrics import Measurement, Metric, parts_of
from onetake.ledger.records import ScoreRow
from onetake.ledger.views import History
from onetake.sources.scores import UnclearNumber
from onetake.text import counted, listed, notice

LISTED_FROM = 250  # attempts, at each end of a participant's history

SCORE = Metric.of(None, "score")


def choose_metric(history: History, name: str | None, participants: Sequence[str]) -> Metric:
    """The default is `score` or, where none of their attempts has one, the first live scorer."""
    if name is not None:
        return parse_metric(history, name)
    live = _live_scorers(history)
    if not live or any(map(history.has_score, participants)):
        return SCORE
    return Metric.of(live[0], "score")


def parse_metric(history: History, name: str) -> Metric:
    """A retired scorer's is refused."""
    metric = Metric.parse(name, [scorer.name for scorer in history.scorers])
    if metric.scorer is not None and metric.scorer not in _live_scorers(history):
        raise retired_scorer(metric.scorer)
    return metric


def spent(
    history: History, participant: str, metric: Metric
) -> Iterator[tuple[Measurement, float]]:
    """Each ended attempt, or try of the scorer, that has a number, even one that is set aside."""
    rows = history.measurements(participant, metric.scorer, results=metric.is_in_result, spent=True)
    for row in rows:
        with suppress(InputError):  # a record that cannot be mended must not block
            if (value := metric.measure(row, "")) is not None:
                yield row, value


def _measured(
    history: History, participant: str, metric: Metric, items: Container[int] | None
) -> Iterator[tuple[Measurement, float | None]]:
    """A field that is only ever text is refused. A judge's odd "N/A" is no value, aloud."""
    live, retired, _ = history.ids
    first_refusal, refused, found = None, 0, False
    for row in history.measurements(participant, metric.scorer, results=metric.is_in_result):
        if items is None or row.item_key in items:
            try:
                value = metric.measure(row, live.get(row.item_key) or retired.get(row.item_key, ""))
            except UnclearNumber:
                raise
            except InputError as error:
                first_refusal, refused, value = first_refusal or error, refused + 1, None
            found = found or value is not None
            yield row, value
    if first_refusal and not found:
        raise first_refusal
    if first_refusal:
        notice(f"{counted(refused, 'value')} left out, as unscored: {first_refusal}")


class Values:
    """One participant's attempts, with a metric in place of the score.

    `failed_tries` has, by item, the values of a scorer's tries that gave no verdict or are set
    aside. `judged` has the positions of the attempts that the scorer has tried, or is None if the
    metric is their own.
    """

    def __init__(
        self, history: History, participant: str, metric: Metric, items: Container[int] | None
    ) -> None:
        self._history, self._participant, self._items = history, participant, items
        self._by_position: dict[int, float] | None = None
        self.failed_tries: defaultdict[int, list[float]] = defaultdict(list)
        self.judged: set[int] | None = None if metric.scorer is None else set()
        if metric != SCORE:
            self._by_position = {}
            for row, value in _measured(history, participant, metric, items):
                if self.judged is not None and row.has_ended:
                    self.judged.add(row.position)
                if value is None:
                    continue
                if row.completed or metric.scorer is None:
                    self._by_position[row.position] = value
                else:
                    self.failed_tries[row.item_key].append(value)
            if metric.scorer and history.periods.get(metric.scorer):
                self.failed_tries.clear()
                verdicts = dict(self._by_position)
                for row, value in spent(history, participant, metric):
                    if verdicts.get(row.position) == value:
                        del verdicts[row.position]
                    elif items is None or row.item_key in items:
                        self.failed_tries[row.item_key].append(value)

    def __bool__(self) -> bool:
        return bool(self._by_position or self.failed_tries)

    def rows(self) -> Iterable[ScoreRow]:
        rows, items = self._history.scores(self._participant), self._items
        if items is not None:
            rows = (row for row in rows if row.item_key in items)
        if self._by_position is None:
            return rows
        value_at = self._by_position.get
        return (ScoreRow(*row[:6], value_at(row.position), *row[7:]) for row in rows)


def metrics_of(history: History, participant: str, *, sample: bool) -> set[str]:
    """With `sample`, results are looked into only at the two ends of the history."""
    live = _live_scorers(history)
    scorers = [scorer.name for scorer in history.scorers]
    names = set(live)
    for scorer in (None, *live):
        if sample:
            rows = history.outer_measurements(participant, scorer, LISTED_FROM)
        else:
            rows = history.measurements(participant, scorer, results=True)
        for part in {part for row in rows for part in parts_of(row)}:
            taken = scorer is None and Metric.parse(part, scorers).scorer is not None
            names.add(f"result.{part}" if taken else Metric.of(scorer, part).name)
    return names


def in_order(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(names, key=lambda name: (name != "score", name != "duration", name)))


def require_known(history: History, metric: Metric) -> None:
    """For a metric that no value was found for. It may be one that only others have."""
    if not metric.is_in_result:
        return
    names = set(_live_scorers(history))
    for participant in history.participants():
        names |= metrics_of(history, participant, sample=False)
        if metric.name in names:
            return
    known = f"The metrics are {listed(in_order(names), most=100)}." if names else "There is none."
    raise InputError(f"there is no metric {metric.name!r}. {known}")


def _live_scorers(history: History) -> list[str]:
    return [scorer.name for scorer in history.scorers if not scorer.retired]
