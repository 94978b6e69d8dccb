"""How far two metrics agree on the same attempts: a judge and another, or people's labels."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import StatisticsError, correlation
from typing import Any, NamedTuple

from onetake.analysis.distributions import Z, wilson_interval
from onetake.analysis.figures import Figures
from onetake.analysis.metrics import parse_metric, require_known
from onetake.analysis.paired import gap
from onetake.analysis.statistics import Interval, mean
from onetake.ledger.views import History
from onetake.sources.where import label_text
from onetake.tables import Block, Printed, Table, interval, number
from onetake.text import counted

MOST_CATEGORIES = 11  # ratings from 0 to 10
_MOST_SHOWN = 20


class Disagreement(NamedTuple):
    """An attempt, and its two values."""

    participant: str
    item: str
    number: int
    a: float
    b: float


@dataclass(frozen=True)
class Agreement(Printed):
    """Over the `count` completed attempts that have a value of both metrics.

    `agreement` is the share on which they are equal. Scores of up to 11 values have Cohen's `kappa`
    with its `ci95`, and `confusion[a][b]` counts each pair of values. Those of more than two have
    Spearman's `rank_correlation`. `mean_difference` is a minus b. The widest `disagreements` come
    first.
    """

    a: str
    b: str
    count: int = 0
    agreement: float | None = None
    kappa: float | None = None
    ci95: Interval | None = None
    confusion: dict[str, dict[str, int]] | None = None
    rank_correlation: float | None = None
    mean_difference: float | None = None
    disagreements: tuple[Disagreement, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        listed = [each._asdict() for each in self.disagreements]
        return vars(self) | {"ci95": self.ci95 and list(self.ci95), "disagreements": listed}

    def _blocks(self) -> Iterator[Block]:
        if not self.count:
            yield f"No attempt has a value of both {self.a} and {self.b}."
            return
        same = f"{self.count - len(self.disagreements):,} of {counted(self.count, 'attempt')}"
        yield f"{self.a} and {self.b} agree on {same} ({self.agreement:.1%})."
        if self.kappa is not None:
            yield f"kappa {number(self.kappa)}, 95% interval {interval(self.ci95)}"
        if self.rank_correlation is not None:
            yield f"rank correlation {number(self.rank_correlation)}"
        yield f"mean difference {number(self.mean_difference)} ({self.a} minus {self.b})"
        if self.confusion:
            rows = ([f"{self.a} {value}", *row.values()] for value, row in self.confusion.items())
            yield from ("", Table.of(["", *(f">{self.b} {v}" for v in self.confusion)], rows))
        if shown := self.disagreements[:_MOST_SHOWN]:
            header = ["participant", "item", ">attempt", f">{self.a}", f">{self.b}"]
            yield from ("", Table.of(header, ([*d[:3], *map(number, d[3:])] for d in shown)))
        if more := len(self.disagreements) - len(shown):
            yield f"and {more:,} more, which --json lists"


def agreement_of(
    history: History,
    a: str,
    b: str,
    participants: Sequence[str],
    where: Mapping[str, Any] | None = None,
) -> Agreement:
    metrics = [parse_metric(history, name) for name in (a, b)]
    figures = Figures(history, participants, where=where)
    figures.read(metrics)
    pairs = []
    for name in participants:
        ours, theirs = (figures.tallies(metric)[name] for metric in metrics)
        for key in figures.selection.keys:
            others = {row.number: row.value for row in theirs.rows(key)}
            for row in (r for r in ours.rows(key) if r.status == "completed" and not r.rival_of):
                if row.value is not None and (other := others.get(row.number)) is not None:
                    pairs.append(Disagreement(name, history.ids[key], row.number, row.value, other))
    if not pairs:
        for metric in metrics:
            require_known(history, metric)
        return Agreement(a, b)
    return agreement_on(a, b, pairs)


def agreement_on(a: str, b: str, pairs: Sequence[Disagreement]) -> Agreement:
    differing = sorted((p for p in pairs if gap(p.a, p.b)), key=lambda p: -abs(p.a - p.b))
    counts = Counter((pair.a, pair.b if gap(pair.a, pair.b) else pair.a) for pair in pairs)
    values = sorted({value for pair in counts for value in pair})
    kappa, bounds, confusion = None, None, None
    if len(values) <= MOST_CATEGORIES:
        kappa, bounds = _kappa(counts, len(pairs))
        confusion = {label_text(x): {label_text(y): counts[x, y] for y in values} for x in values}
    difference = mean([pair.a for pair in pairs]) - mean([pair.b for pair in pairs])
    return Agreement(
        a,
        b,
        count=len(pairs),
        agreement=(len(pairs) - len(differing)) / len(pairs),
        kappa=kappa,
        ci95=bounds,
        confusion=confusion,
        rank_correlation=_spearman(pairs) if values[2:] else None,
        mean_difference=difference if math.isfinite(difference) else None,
        disagreements=tuple(differing),
    )


def _kappa(
    counts: Mapping[tuple[float, float], int], total: int
) -> tuple[float | None, Interval | None]:
    """With the variance of Fleiss, Cohen and Everitt (1969)."""
    rows, columns = Counter[float](), Counter[float]()
    for (x, y), count in counts.items():
        rows[x] += count
        columns[y] += count
    same = sum(count for (x, y), count in counts.items() if x == y)
    chance = sum(count * columns[x] for x, count in rows.items()) / total**2
    if chance == 1:
        return None, None
    kappa = (same / total - chance) / (1 - chance)
    squares = math.fsum(
        count / total * ((x == y) - (columns[x] + rows[y]) / total * (1 - kappa)) ** 2
        for (x, y), count in counts.items()
    )
    variance = (squares - (kappa - chance * (1 - kappa)) ** 2) / (total * (1 - chance) ** 2)
    if variance > 1e-12:
        low, high = (kappa + side * Z * math.sqrt(variance) for side in (-1, 1))
    else:  # no spread is no certainty
        low, high = ((end - chance) / (1 - chance) for end in wilson_interval(same, total))
    return kappa, (max(low, -1.0), min(high, 1.0))


def _spearman(pairs: Sequence[Disagreement]) -> float | None:
    def ranks(values: list[float]) -> list[float]:
        middle, below = {}, 0
        for value, count in sorted(Counter(values).items()):
            middle[value], below = below + count / 2, below + count
        return [middle[value] for value in values]

    try:
        return correlation(ranks([pair.a for pair in pairs]), ranks([pair.b for pair in pairs]))
    except StatisticsError:  # one of them is constant
        return None
