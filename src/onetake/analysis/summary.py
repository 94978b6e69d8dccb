"""A participant's attempts, added up."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from onetake.analysis.statistics import Statistics, describe, mean
from onetake.ledger.records import AttemptRecord, ScoreRow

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
class Summary:
    """A participant's results on the items that are not retired. docs/statistics.md defines each.

    `first` is the result that counts. `items` is the whole pool, in its listed order.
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
    items: tuple[ItemScores, ...]

    def to_dict(self) -> dict[str, Any]:
        return {
            **vars(self),
            "pool": dict(vars(self.pool)),
            "attempts": dict(vars(self.attempts)),
            **{kind: getattr(self, kind).to_dict() for kind in _KINDS},
            "pass_at": self.pass_at and dict(self.pass_at),
            "pass_all": self.pass_all and dict(self.pass_all),
            "trial_counts": dict(self.trial_counts),
            "items": [item.to_dict() for item in self.items],
        }

    def __repr__(self) -> str:  # without the items, which may be millions
        shown = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(self)[:-1])
        return f"Summary({', '.join(shown)})"


def summarize(
    participant: str,
    pool: Iterable[tuple[int, str]],
    attempts: Iterable[ScoreRow | AttemptRecord],
    *,
    lower_is_better: bool,
    retired: int,
    config_changes: int,
) -> Summary:
    """`pool` has each live item's key and id; `attempts` are the participant's, oldest first."""
    ids = dict(pool)
    counts = dict.fromkeys(ids, 0)
    first: dict[int, float | None] = {}
    # The other kinds hold only the items that have a result besides the first.
    latest: dict[int, float | None] = {}
    best: dict[int, float] = {}
    further: dict[int, list[float]] = {}  # the scores of trials after the first
    statuses = dict(vars(AttemptCounts()))
    restarted = 0
    changed_after = set()  # each change is marked on all the attempts of the run that made it
    better = min if lower_is_better else max
    for attempt in attempts:
        if (key := attempt.item_key) not in counts:
            continue
        counts[key] += 1
        statuses[attempt.status] += 1
        if attempt.status != "completed":
            continue
        changed_after.add(attempt.changed_after)
        score = attempt.score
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

    def statistics(column: list[float | None]) -> Statistics:
        scores = [score for score in column if score is not None]
        return describe(scores, pool_size=len(ids), lower_is_better=lower_is_better)

    firsts = list(map(first.get, ids))
    columns, described = [firsts], [statistics(firsts)]
    for kind in (trials, latest, best):
        columns.append(list(map(kind.get, ids, firsts)) if kind else firsts)
        described.append(statistics(columns[-1]) if kind else described[0])
    return Summary(
        participant=participant,
        pool=PoolSize(len(ids)),
        completed=len(first),
        remaining=len(ids) - len(first),
        restarted=restarted,
        retired=retired,
        lower_is_better=lower_is_better,
        config_changes=config_changes,
        attempts=AttemptCounts(**statuses),
        **dict(zip(_KINDS, described, strict=True)),
        pass_at=pass_at,
        pass_all=pass_all,
        condition_changes=len(changed_after - {None}),
        trial_counts=dict(trial_counts),
        items=tuple(
            map(ItemScores._make, zip(ids.values(), counts.values(), *columns, strict=True))
        ),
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
