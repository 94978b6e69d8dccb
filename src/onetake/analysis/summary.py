"""A participant's attempts, added up."""

import math
from array import array
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from onetake.analysis.direction import is_spent
from onetake.analysis.doubt import DoubtfulItem, doubtful_items
from onetake.analysis.gates import Gate
from onetake.analysis.printing import summary_blocks
from onetake.analysis.statistics import Statistics, describe, mean, total
from onetake.analysis.tally import Row, Tally, stage_of
from onetake.tables import Block, Printed

_KINDS = ("first", "trials", "latest", "best")


@dataclass(frozen=True)
class PoolSize:
    size: int


@dataclass(frozen=True)
class AttemptCounts:
    running: int = 0
    completed: int = 0
    aborted: int = 0
    error: int = 0
    abandoned: int = 0


class ItemScores(NamedTuple):
    """One item's scores, each None until there is one. `trials` is the mean over its trials."""

    id: str
    attempts: int = 0
    first: float | None = None
    trials: float | None = None
    latest: float | None = None
    best: float | None = None

    def to_dict(self) -> dict[str, Any]:
        return self._asdict()


class ItemColumns(NamedTuple):
    """The fields of each `ItemScores`. `attempts` has, by index, only the unusual counts."""

    ids: Sequence[str]
    attempts: dict[int, int]
    first: list[float | None]
    trials: list[float | None]
    latest: list[float | None]
    best: list[float | None]

    def each(self) -> Iterator[ItemScores]:
        counts = (
            self.attempts.get(n, int(first is not None)) for n, first in enumerate(self.first)
        )
        return map(ItemScores._make, zip(self.ids, counts, *self[2:], strict=True))


@dataclass(frozen=True)
class Scope:
    """The fields by which items were grouped, clustered and chosen.

    `missing_fields` counts the items that lack each. `undecided` items may yet match `where`,
    once they have a result.
    """

    by: str | None = None
    cluster: str | None = None
    where: dict[str, list[Any]] = field(default_factory=dict)
    missing_fields: dict[str, int] = field(default_factory=dict)
    undecided: int = 0

    def to_dict(self) -> dict[str, Any]:
        """Only what is set."""
        return {name: value for name, value in asdict(self).items() if value}


@dataclass(frozen=True)
class Summary(Printed):
    """A participant's results on the items that are not retired. docs/statistics.md defines each.

    `first` is the result that counts. `items` is the whole pool, in its listed order. The scores
    are the values of `metric`, and `unscored` counts the completed attempts that have none.
    docs/metrics.md defines `metrics`, `total`, `groups`, `macro_mean` and `clusters`. `gate` is
    there if `fail_under` or `fail_over` was given.
    """

    participant: str
    pool: PoolSize
    completed: int
    remaining: int
    restarted: int
    retired: int
    lower_is_better: bool
    config_changes: int
    attempts: AttemptCounts
    first: Statistics
    trials: Statistics
    latest: Statistics
    best: Statistics
    pass_at: dict[str, float] | None
    pass_all: dict[str, float] | None
    condition_changes: int = field(default=0, kw_only=True)
    trial_counts: dict[str, int] = field(default_factory=dict, kw_only=True)
    metric: str = field(default="score", kw_only=True)
    metrics: tuple[str, ...] = field(default=(), kw_only=True)
    total: float | None = field(default=0.0, kw_only=True)
    unscored: int = field(default=0, kw_only=True)
    contested: int = field(default=0, kw_only=True)
    scope: Scope = field(default_factory=Scope, kw_only=True)
    clusters: int | None = field(default=None, kw_only=True)
    macro_mean: float | None = field(default=None, kw_only=True)
    groups: "dict[str, Summary] | None" = field(default=None, kw_only=True)
    gate: Gate | None = field(default=None, kw_only=True)
    # For comparisons: `unscored` without the replays, the cluster of each of `items`, and doubt's
    # evidence: items by key, and the least and the greatest value of any trial.
    _unscored_trials: int = field(default=0, kw_only=True, repr=False)
    _item_clusters: tuple[Hashable, ...] | None = field(default=None, kw_only=True, repr=False)
    _retired_clusters: dict[int, Hashable] = field(default_factory=dict, kw_only=True, repr=False)
    _doubtful: dict[int, DoubtfulItem] = field(kw_only=True, repr=False, compare=False)
    _retired_scores: dict[int, ItemScores] = field(default_factory=dict, kw_only=True, repr=False)
    _extremes: tuple[float, ...] = field(kw_only=True, repr=False, compare=False)
    # The indices of the items whose first value is being made, of those yet to be begun, and of
    # the answers on which the scorer has failed.
    _running: frozenset[int] = field(kw_only=True, repr=False, compare=False)
    _untried: Sequence[int] = field(kw_only=True, repr=False, compare=False)
    _unjudged: frozenset[int] = field(kw_only=True, repr=False, compare=False)
    _imported: bool = field(default=False, kw_only=True, repr=False)
    _columns: ItemColumns = field(kw_only=True, repr=False)

    @cached_property
    def items(self) -> tuple[ItemScores, ...]:
        """Made when they are asked for, since they may be millions."""
        return tuple(self._columns.each())

    @property
    def _is_unfinished(self) -> bool:
        return bool(self._running or self._untried or self.scope.undecided)

    def to_dict(self) -> dict[str, Any]:
        return self._figures() | {"items": [item.to_dict() for item in self._columns.each()]}

    def _figures(self) -> dict[str, Any]:
        left_out = ("scope", "clusters", "macro_mean", "groups", "gate", "items")
        figures = {
            **{k: v for k, v in vars(self).items() if k not in left_out and k[0] != "_"},
            "pool": dict(vars(self.pool)),
            "attempts": dict(vars(self.attempts)),
            **{kind: getattr(self, kind).to_dict() for kind in _KINDS},
            "pass_at": self.pass_at and dict(self.pass_at),
            "pass_all": self.pass_all and dict(self.pass_all),
            "trial_counts": dict(self.trial_counts),
            "metrics": list(self.metrics),
            **self.scope.to_dict(),
        }
        if self.clusters is not None:
            figures["clusters"] = self.clusters
        if self.gate is not None:
            figures["gate"] = asdict(self.gate)
        if self.groups is not None:
            figures["macro_mean"] = self.macro_mean
            figures["groups"] = {name: group._figures() for name, group in self.groups.items()}
        return figures

    def _blocks(self) -> Iterable[Block]:
        yield from summary_blocks(self)
        yield from [str(self.gate)] if self.gate else ()


def summarize(
    participant: str,
    tally: Tally,
    ids: Sequence[str],
    keys: Sequence[int],
    retired: Sequence[int],
    lower_is_better: bool,
    config_changes: int = 0,
    clusters: Mapping[int, Hashable] | None = None,
) -> Summary:
    """Over the pool's items with these `keys`. The `retired` ones count only in total and doubt.

    `ids` and `clusters` are by key.
    """
    columns, unusual = _item_columns(tally, ids, keys, lower_is_better)
    rows = [row for own in unusual.values() for row in own if not row.rival_of]
    done = [row for row in rows if row.status == "completed"]
    once = [value for key in keys if (value := tally.plain[key]) is not None]
    statuses = Counter[str](row.status for row in rows) + Counter(completed=len(once))
    completed = len(once) + sum(row.trial == 1 for row in done)
    trial_counts, pass_at, pass_all = _over_trials(once, unusual.values(), lower_is_better)
    item_clusters = None if clusters is None else tuple(clusters[key] for key in keys)

    def clusters_in(column: list[float | None]) -> list[Hashable]:
        pairs = zip(item_clusters or (), column, strict=True)
        return [cluster for cluster, score in pairs if score is not None]

    def statistics(column: list[float | None]) -> Statistics:
        scores = [score for score in column if score is not None]
        found = describe(
            scores,
            pool_size=len(keys),
            lower_is_better=lower_is_better,
            spent=is_spent(tally.metric.name),
            clusters=None if clusters is None else clusters_in(column),
        )
        # An unscored answer is no 0. The score's own `pool_mean` is fixed by the export's format.
        if tally.metric.name != "score" and len(scores) < completed:
            found = replace(found, pool_mean=None)
        return found

    first = statistics(columns.first)
    trials, latest, best = (statistics(each) if unusual else first for each in columns[3:])
    as_recorded, _ = _item_columns(tally, ids, retired, lower_is_better)
    weighed = (row for own in (*unusual.values(), *map(tally.rows, retired)) for row in own)
    seen = once + _values(row for row in weighed if row.trial or row.rival_of)
    stages = {index: stage_of(own) for index, own in unusual.items()}
    lacking = (n for n, value in enumerate(columns.first) if value is None)
    untried = (n for n in lacking if stages.get(n, "untried") == "untried")
    return Summary(
        participant=participant,
        pool=PoolSize(len(keys)),
        completed=completed,
        remaining=len(keys) - completed,
        restarted=sum(row.trial == 1 and row.number > 1 for row in done),
        retired=len(retired),
        lower_is_better=lower_is_better,
        config_changes=config_changes,
        attempts=AttemptCounts(**statuses),
        first=first,
        trials=trials,
        latest=latest,
        best=best,
        pass_at=pass_at,
        pass_all=pass_all,
        # Each change is marked on all the attempts of the run that made it.
        condition_changes=len({row.changed_after for row in done} - {None}),
        trial_counts=trial_counts,
        metric=tally.metric.name,
        total=total(tally.values(keys) + tally.values(retired)),
        unscored=sum(row.value is None for row in done),
        contested=sum(any(row.rival_of for row in own) for own in unusual.values()),
        clusters=None if clusters is None else len(set(clusters_in(columns.first))),
        _unscored_trials=sum(row.value is None and row.trial is not None for row in done),
        _item_clusters=item_clusters,
        _retired_clusters={key: clusters[key] for key in retired} if clusters else {},
        _doubtful=doubtful_items(tally, {keys[n]: n for n in unusual} | dict.fromkeys(retired)),
        _retired_scores=dict(zip(retired, as_recorded.each(), strict=True)),
        _extremes=(min(seen), max(seen)) if seen else (),
        _running=frozenset(n for n, stage in stages.items() if stage == "running"),
        _untried=array("q", untried if first.count < len(keys) else ()),
        _unjudged=frozenset(n for n, own in unusual.items() if any(map(_judged_in_vain, own))),
        _imported=tally.imported,
        _columns=columns,
    )


def _item_columns(
    tally: Tally, ids: Sequence[str], keys: Sequence[int], lower_is_better: bool
) -> tuple[ItemColumns, dict[int, list[Row]]]:
    """And by index, the attempts on the items that are not plain."""
    first = [tally.plain[key] for key in keys]
    found = enumerate(map(tally.others.get, keys if tally.others else ()))
    unusual = {index: rows for index, rows in found if rows}
    trials, latest, best = (first.copy() if unusual else first for _ in range(3))
    attempts = {}
    for index, own in unusual.items():
        rows = [row for row in own if not row.rival_of]
        if done := [row for row in rows if row.status == "completed"]:
            first[index] = next((row.value for row in done if row.trial == 1), None)
            has_further = any(row.value is not None and (row.trial or 0) > 1 for row in done)
            trials[index] = mean(_trials(done)) if has_further else first[index]
            latest[index] = done[-1].value
            best[index] = (min if lower_is_better else max)(_values(done), default=None)
        if len(rows) != (first[index] is not None):
            attempts[index] = len(rows)
    return ItemColumns([ids[key] for key in keys], attempts, first, trials, latest, best), unusual


def _judged_in_vain(row: Row) -> bool:
    return bool(row.is_canonical and row.tries and row.tries[-1] not in ("running", "completed"))


def _values(rows: Iterable[Row]) -> list[float]:
    return [row.value for row in rows if row.value is not None and row.status == "completed"]


def _trials(rows: Iterable[Row]) -> list[float]:
    return _values(row for row in rows if row.trial)


def _over_trials(
    once: list[float], unusual: Iterable[list[Row]], lower_is_better: bool
) -> tuple[dict[str, int], dict[str, float] | None, dict[str, float] | None]:
    """How many items have each number of trials; and if all are 0 or 1, the pass rates."""
    passing = 0 if lower_is_better else 1
    binary, passed = {0, 1}.issuperset(once), once.count(passing)
    tallies = +Counter({(1, 1): passed, (1, 0): len(once) - passed})  # by trials and passes
    for scores in filter(None, map(_trials, unusual)):
        binary = binary and {0, 1}.issuperset(scores)
        tallies[len(scores), scores.count(passing)] += 1
    counts: Counter[str] = Counter()
    for (trials, _), items in sorted(tallies.items()):
        counts[str(trials)] += items
    pass_at, pass_all = _pass_rates(tallies) if binary and tallies else (None, None)
    return dict(counts), pass_at, pass_all


def _pass_rates(tallies: Counter[tuple[int, int]]) -> tuple[dict[str, float], dict[str, float]]:
    """Unbiased pass@k and pass^k, for each k that every item has the trials for.

    They are the chances that k of an item's trials, drawn without replacement, do not all fail,
    and that they all pass.
    """
    pass_at, pass_all, items = {}, {}, tallies.total()
    all_fail = {tally: float(count) for tally, count in tallies.items()}
    all_pass = dict(all_fail)
    for drawn in range(min(trials for trials, _ in tallies)):
        for trials, passes in tallies:
            all_fail[trials, passes] *= max(trials - passes - drawn, 0) / (trials - drawn)
            all_pass[trials, passes] *= max(passes - drawn, 0) / (trials - drawn)
        pass_at[str(drawn + 1)] = (items - math.fsum(all_fail.values())) / items
        pass_all[str(drawn + 1)] = math.fsum(all_pass.values()) / items
    return pass_at, pass_all
