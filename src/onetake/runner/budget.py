"""Budgets: a participant's totals, over every worker and every earlier run."""

import math
from collections.abc import Iterable, Mapping
from fractions import Fraction
from operator import attrgetter

from onetake.analysis.metrics import Metric, values_in
from onetake.errors import InputError
from onetake.ledger.chain import EMPTY, Seal
from onetake.ledger.events import KINDS
from onetake.ledger.judgements import retired_scorer
from onetake.ledger.records import AttemptRecord, Event
from onetake.ledger.reservation import Vetoed
from onetake.ledger.store import Reader, Store
from onetake.ledger.views import ANY_LENGTH, History, paged
from onetake.text import listed, quoted

_ROUNDING = 1e-9  # ten times 0.1 has reached 1


class OverBudget(Vetoed):
    """A total has reached its budget."""


class Budget:
    """For the one thread that talks to the store."""

    def __init__(self, store: Store, participant: str, limits: Mapping[Metric, float]) -> None:
        self._store = store
        self._participant = participant
        self._limits = dict(limits)
        self._seal: Seal | None = None
        self._totals: dict[Metric, Fraction] = {}
        self._reported: set[Metric] = set()
        self._known: list[str] = []  # the metrics that such a result has
        self._expected: set[Metric] = set()  # a result that should hold it has come in this run

    def catch_up(self) -> None:
        """Outside a transaction, so that only what is committed is kept."""
        history = History(self._store)
        last = history.event(self._seal.position) if self._seal else None
        # A server that crashes may lose its last commits.
        if not last or (last.position, last.hash) != self._seal:
            self._totals = {metric: self._total(metric, history) for metric in self._limits}
        else:
            for event in history.events(last.position):
                self._totals = self._store.read(lambda db: self._plus(self._totals, [event], db))  # noqa: B023
        self._seal = history.seal

    def refusal(self, tx: Reader, scorer: str | None) -> OverBudget | None:
        """In the transaction of a start. A scorer is held only to budgets on its own metrics."""
        newer = paged(tx.events, attrgetter("position"), (self._seal or EMPTY).position)
        for metric, total in self._plus(self._totals, newer, tx).items():
            limit = self._limits[metric]
            if scorer in (None, metric.scorer) and total >= limit * (1 - _ROUNDING):
                return OverBudget(
                    f"{quoted(self._participant)} has a total {metric.name} of {float(total):.6g}, "
                    f"and the budget is {limit:.6g}."
                )
        self._refuse_unreported()
        return None

    def require_reported(self, scorer: str | None) -> None:
        """Once a result is in, even if nothing more is to start."""
        if any(m.scorer == scorer and m not in self._reported for m in self._limits):
            self.catch_up()
            self._refuse_unreported()

    def _refuse_unreported(self) -> None:
        """A budget that nothing counts towards would never stop the run."""
        for metric in self._expected:
            if metric not in self._reported:
                raise InputError(
                    f"the budget is on {metric.name!r}, and no result of "
                    f"{quoted(self._participant)} has that number, so it could never be reached. "
                    f"What has run is recorded. Put {metric.part!r} in each result, or choose "
                    f"among {listed(self._known, most=20)}."
                )

    def _total(self, metric: Metric, history: History) -> Fraction:
        if metric.scorer and all(scorer.name != metric.scorer for scorer in history.scorers):
            return Fraction()
        longest = ANY_LENGTH if metric.is_in_result else 0
        times = metric.part == "duration"
        pages = history.columns([self._participant], metric.scorer, times=times, longest=longest)
        found = (value for page in pages for value in metric.column(page))
        # Set aside or contested, it was spent. A record that cannot be mended must not block.
        if values := [value for value in found if isinstance(value, int | float)]:
            self._reported.add(metric)
        return sum(map(Fraction, values), Fraction())

    def _plus(
        self, totals: dict[Metric, Fraction], events: Iterable[Event], db: Reader
    ) -> dict[Metric, Fraction]:
        totals = dict(totals)
        for event in events:
            if KINDS[event.kind].effect != "end":
                continue
            if (ended := event.data)["participant"] == self._participant:
                record = db.record_of(ended)
                for metric in totals:
                    if metric.scorer == ended.get("scorer"):
                        totals[metric] += self._value(metric, record)
                        if record.status == "completed" and "timed out" not in (
                            record.reason or ""
                        ):
                            self._expected.add(metric)
                            self._known = self._known or list(values_in(record))
        return totals

    def _value(self, metric: Metric, record: AttemptRecord) -> Fraction:
        if (value := metric.value_of(record)) is not None:
            self._reported.add(metric)
        return Fraction(value or 0)


def limits_of(
    given: Mapping[str, float], history: History, own_scorers: Iterable[str], *, scoring: bool
) -> dict[Metric, float]:
    """A budget's metrics. When only `scoring`, `cost` is the scorer's own."""
    own, known = list(own_scorers), {scorer.name: scorer for scorer in history.scorers}
    limits = {}
    for name, limit in given.items():
        metric = Metric.parse(name, [*known, *own])
        if scoring and metric.scorer is None:
            metric = Metric(f"{own[0]}.{name}", own[0], name)
        if metric.scorer in known and known[metric.scorer].retired:
            raise retired_scorer(metric.scorer)
        if scoring and metric.scorer != own[0]:
            raise InputError(f"scoring as {own[0]!r} adds nothing to {name!r}, so it is no budget.")
        limits[metric] = limit
    return limits


def check_budget(given: object) -> dict[str, float]:
    if not isinstance(given, Mapping):
        raise InputError(f"a budget maps metrics to totals, as in {{'cost': 5}}, not {given!r}.")
    for name, limit in given.items():
        Metric.parse(name, ())
        if (
            isinstance(limit, bool)
            or not isinstance(limit, int | float)
            or not 0 <= limit < math.inf
        ):
            raise InputError(f"the budget for {name!r} must be a number from 0 up, not {limit!r}.")
    return dict(given)
