"""A participant's attempts, added up."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, NamedTuple

from onetake.analysis.direction import is_spent
from onetake.analysis.doubt import DoubtfulItem
from onetake.analysis.statistics import Statistics, describe, mean, total
from onetake.ledger.records import AttemptRecord, ScoreRow
from onetake.text import printable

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
class Summary:
    """A participant's results on the items that are not retired. docs/statistics.md defines each.

    `first` is the result that counts. `items` is the whole pool, in its listed order. The scores
    are the values of `metric`, and `unscored` counts the completed attempts that have none.
    docs/metrics.md defines `metrics`, `total`, `groups`, `macro_mean` and `clusters`.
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
    # For comparisons: `unscored` without the replays, the cluster of each of `items`, and doubt's
    # evidence: items by key, and the least and the greatest value of any trial.
    _unscored_trials: int = field(default=0, kw_only=True, repr=False)
    _item_clusters: tuple[Hashable, ...] | None = field(default=None, kw_only=True, repr=False)
    _doubtful: dict[int, DoubtfulItem] = field(default_factory=dict, kw_only=True, repr=False)
    _retired_scores: dict[int, ItemScores] = field(default_factory=dict, kw_only=True, repr=False)
    _extremes: tuple[float, ...] = field(default=(), kw_only=True, repr=False)
    _imported: bool = field(default=False, kw_only=True, repr=False)
    items: tuple[ItemScores, ...]

    def to_dict(self) -> dict[str, Any]:
        return self._figures() | {"items": [item.to_dict() for item in self.items]}

    def _figures(self) -> dict[str, Any]:
        left_out = ("scope", "clusters", "macro_mean", "groups", "items")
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
        if self.groups is not None:
            figures["macro_mean"] = self.macro_mean
            figures["groups"] = {name: group._figures() for name, group in self.groups.items()}
        return figures

    def __str__(self) -> str:
        of = "" if self.metric == "score" else f", {self.metric}"
        done = f"{self.completed:,}/{self.pool.size:,} items completed"
        return printable(f"{self.participant}{of}: {self.first}; {done}")

    def __repr__(self) -> str:  # without the items, which may be millions
        names = (each.name for each in fields(self)[:-1] if each.repr)
        shown = (f"{name}={getattr(self, name)!r}" for name in names)
        return f"Summary({', '.join(shown)})"


def summarize(
    participant: str,
    pool: Iterable[tuple[int, str]],
    attempts: Iterable[ScoreRow | AttemptRecord],
    *,
    lower_is_better: bool,
    retired: int,
    config_changes: int,
    metric: str = "score",
    clusters: Mapping[int, Hashable] | None = None,
    failed_tries: Iterable[float] = (),
) -> Summary:
    """`pool` has each live item's key and id; `attempts` are the participant's, oldest first.

    Their scores are the values of `metric`. Those of a scorer's `failed_tries` count only in the
    total. `clusters` is by item key.
    """
    ids: list[str] = []
    counts: dict[int, int] = {}  # of attempts, for every key in the pool's order
    for key, item_id in pool:
        ids.append(item_id)
        counts[key] = 0
    first: dict[int, float | None] = {}
    # The other kinds hold only the items that have a result besides the first.
    latest: dict[int, float | None] = {}
    best: dict[int, float] = {}
    further: dict[int, list[float]] = {}  # the scores of trials after the first
    statuses = dict(vars(AttemptCounts()))
    restarted = unscored = unscored_trials = 0
    values = list(failed_tries)
    changed_after = set()  # each change is marked on all the attempts of the run that made it
    better = min if lower_is_better else max
    contested = set()
    for attempt in attempts:
        if attempt.contested:
            contested.add(attempt.item_key)
            continue
        if score := attempt.score:
            values.append(score)
        if (key := attempt.item_key) not in counts:
            continue
        counts[key] += 1
        statuses[attempt.status] += 1
        if attempt.status != "completed":
            continue
        changed_after.add(attempt.changed_after)
        if score is None:
            unscored += 1
            unscored_trials += attempt.trial is not None
        if attempt.canonical:
            first[key] = score
            restarted += attempt.number > 1
            if key not in latest:
                continue
        latest[key] = score
        if score is not None:
            so_far = best.get(key, first.get(key))
            best[key] = score if so_far is None else better(so_far, score)
            if (attempt.trial or 0) > 1:
                further.setdefault(key, []).append(score)

    passing = 0 if lower_is_better else 1
    once = [score for key, score in first.items() if score is not None and key not in further]
    binary, passed = {0, 1}.issuperset(once), once.count(passing)
    # Items, by their trials and their passes.
    tallies = +Counter({(1, 1): passed, (1, 0): len(once) - passed})
    trials: dict[int, float] = {}
    for key, scores in further.items():
        if (score := first.get(key)) is not None:
            scores.append(score)
        trials[key] = mean(scores)
        binary = binary and {0, 1}.issuperset(scores)
        tallies[len(scores), scores.count(passing)] += 1
    pass_at, pass_all = _pass_rates(tallies) if binary and tallies else (None, None)
    trial_counts: Counter[str] = Counter()
    for (count, _), how_many in sorted(tallies.items()):
        trial_counts[str(count)] += how_many

    item_clusters = None if clusters is None else tuple(clusters[key] for key in counts)

    def clusters_in(column: list[float | None]) -> list[Hashable]:
        pairs = zip(item_clusters or (), column, strict=True)
        return [cluster for cluster, score in pairs if score is not None]

    def statistics(column: list[float | None]) -> Statistics:
        scores = [score for score in column if score is not None]
        found = describe(
            scores,
            pool_size=len(ids),
            lower_is_better=lower_is_better,
            spent=is_spent(metric),
            clusters=None if clusters is None else clusters_in(column),
        )
        # An unscored answer is no 0. The score's own `pool_mean` is fixed by the export's format.
        if metric != "score" and len(scores) < completed:
            found = replace(found, pool_mean=None)
        return found

    firsts, completed = list(map(first.get, counts)), len(first)
    first.clear()  # at a million items this makes room for most of `items`
    columns, described = [firsts], [statistics(firsts)]
    for kind in (trials, latest, best):
        columns.append(list(map(kind.get, counts, firsts)) if kind else firsts)
        described.append(statistics(columns[-1]) if kind else described[0])
    return Summary(
        participant=participant,
        pool=PoolSize(len(ids)),
        completed=completed,
        remaining=len(ids) - completed,
        restarted=restarted,
        retired=retired,
        lower_is_better=lower_is_better,
        config_changes=config_changes,
        attempts=AttemptCounts(**statuses),
        first=described[0],
        trials=described[1],
        latest=described[2],
        best=described[3],
        pass_at=pass_at,
        pass_all=pass_all,
        condition_changes=len(changed_after - {None}),
        trial_counts=dict(trial_counts),
        metric=metric,
        total=total(values),
        unscored=unscored,
        contested=len(contested & counts.keys()),
        clusters=None if clusters is None else len(set(clusters_in(firsts))),
        _unscored_trials=unscored_trials,
        _item_clusters=item_clusters,
        items=tuple(map(ItemScores._make, zip(ids, counts.values(), *columns, strict=True))),
    )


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
