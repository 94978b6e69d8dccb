"""A column for each metric, named alike in a data frame and in CSV."""

from collections.abc import Collection
from typing import NamedTuple

from onetake.ledger.judged import Judged
from onetake.ledger.metrics import Metric, values_in
from onetake.ledger.views import History

ATTEMPT_COLUMNS = (
    *("participant", "item", "number", "status", "canonical", "trial", "score", "started"),
    *("ended", "reason", "result", "id", "config", "meta", "provenance"),
)
_TAKEN = (*ATTEMPT_COLUMNS, "item_key", "retired", "contested")


class Source(NamedTuple):
    """A metric's name, and the scorer that gave it. An attempt's own has the scorer ""."""

    scorer: str
    name: str


_DURATION = Source("", "duration")


class MetricColumns:
    """Collects the metrics that attempts have, besides `score`, and then names their columns."""

    def __init__(self, history: History) -> None:
        self._scorers = [scorer.name for scorer in history.scorers]
        self._live = [scorer.name for scorer in history.scorers if not scorer.retired]
        self._seen = {_DURATION, *(Source(name, name) for name in self._live)}

    def values(self, judged: Judged) -> dict[Source, float]:
        own = values_in(judged.attempt)
        found = {Source("", name): value for name, value in own.items() if name != "score"}
        for verdict in judged.judgements:
            if verdict.status == "completed" and verdict.scorer in self._live:
                found |= {Source(verdict.scorer, k): v for k, v in values_in(verdict).items()}
        self._seen.update(found)
        return found

    def names(self, others: Collection[str] = ()) -> dict[Source, str]:
        """In order. A name that means something else gets `result.` or `scorer.` before it."""
        rank = {name: place for place, name in enumerate(["", *self._live])}
        sources = sorted(self._seen, key=lambda s: (rank[s.scorer], s != _DURATION, s.name))
        taken = {*_TAKEN, *others}
        names = {s: s.name for s in sources if s.name not in taken and self._means(s)}
        taken.update(names.values())
        for source in sources:
            if source not in names:
                names[source] = _free(source, taken)
                taken.add(names[source])
        return {source: names[source] for source in sources}

    def _means(self, source: Source) -> bool:
        """Whether `summary` would take the name for this metric."""
        return (Metric.parse(source.name, self._scorers).scorer or "") == source.scorer


def _free(source: Source, taken: Collection[str]) -> str:
    prefix = "scorer." if source.scorer else "result."
    name = prefix + source.name
    while name in taken:
        name = prefix + name
    return name
