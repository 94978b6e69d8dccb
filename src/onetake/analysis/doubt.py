"""Which items are doubtful, and a participant's values with those at their worst (R12).

Comparisons, gates and ranks test a lead a second time on those values. See docs/statistics.md.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING, Literal, NamedTuple

from onetake.analysis.direction import is_spent
from onetake.analysis.statistics import mean
from onetake.analysis.tally import Tally
from onetake.errors import InputError
from onetake.text import listed

if TYPE_CHECKING:
    from onetake.analysis.summary import ItemScores, Summary

Basis = Literal["first", "trials"]

KINDS = ("failed", "restarted", "contested", "retired")
ALLOWABLE = (*KINDS, "unfinished")


@dataclass(frozen=True)
class Doubts:
    """How many of a participant's items are doubtful, by kind. An item may be of several."""

    failed: int = 0
    restarted: int = 0
    contested: int = 0
    retired: int = 0

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def __str__(self) -> str:
        return ", ".join(f"{n:,} {kind}" for kind, n in vars(self).items() if n) or "none"


@dataclass
class Trial:
    """What became of one trial. `rivals` are the values that gave way to it in a merge.

    It is `lost` if it completed and has no value, on an item that was retired: no scorer will come.
    """

    value: float | None = None
    failed: bool = False
    restarted: bool = False
    lost: bool = False
    rivals: list[float | None] = field(default_factory=list)


class DoubtfulItem(NamedTuple):
    """`index_in_pool` is its place in a summary's `items`, or None if it is retired."""

    index_in_pool: int | None
    trials: dict[int, Trial]

    @property
    def is_lost(self) -> bool:
        return 1 in self.trials and self.trials[1].lost

    def trials_on(self, on: Basis) -> list[Trial]:
        return [each for number, each in self.trials.items() if on == "trials" or number == 1]

    def kinds(self, on: Basis) -> set[str]:
        trials = self.trials_on(on)
        if self.index_in_pool is None:
            was_played = any(t.failed or t.lost or t.value is not None for t in trials)
            return {"retired"} if was_played else set()
        found = ((t.failed, t.restarted, t.rivals) for t in trials)
        return {kind for each in found for kind, has in zip(KINDS, each, strict=False) if has}


def doubtful_items(tally: Tally, places: Mapping[int, int | None]) -> dict[int, DoubtfulItem]:
    """By key. `places` has the `index_in_pool` of each item that may be doubtful."""
    found = {}
    for key, index in places.items():
        trials: defaultdict[int, Trial] = defaultdict(Trial)
        erred = set()
        for row in tally.rows(key):
            if (number := row.rival_of or row.trial) is None or row.status == "running":
                continue
            trial = trials[number]
            if row.rival_of:
                trial.rivals.append(row.value)
            elif row.status == "completed":
                was_judged = row.tries is None or any(each != "running" for each in row.tries)
                trial.value, trial.failed = row.value, row.value is None and was_judged
                trial.restarted = row.value is not None and row.tries is None and number in erred
                trial.lost = row.value is None and index is None
            else:
                trial.failed = True
                erred |= {number} if row.status == "error" else set()
        if (item := DoubtfulItem(index, dict(trials))).kinds("trials"):
            found[key] = item
    return found


def check_allowed(allow: Iterable[str]) -> Collection[str]:
    kinds = list(allow) if isinstance(allow, Iterable) and not isinstance(allow, str) else [allow]
    if unknown := [kind for kind in kinds if kind not in ALLOWABLE]:
        raise InputError(f"the kinds to allow are {listed(ALLOWABLE)}, not {unknown[0]!r}.")
    return frozenset(map(str, kinds))


def doubtful_keys(summary: "Summary", on: Basis = "first") -> dict[str, list[int]]:
    """The keys of a participant's doubtful items, by kind."""
    keys: dict[str, list[int]] = {kind: [] for kind in KINDS}
    for key, item in summary._doubtful.items():
        for kind in item.kinds(on):
            keys[kind].append(key)
    return keys


def doubts_of(summary: "Summary", on: Basis = "first") -> Doubts:
    return Doubts(*map(len, doubtful_keys(summary, on).values()))


def kinds_held(summary: "Summary", on: Basis, allow: Collection[str]) -> tuple[str, ...]:
    """The kinds of its doubtful items that are not allowed."""
    found = doubtful_keys(summary, on).items()
    return tuple(kind for kind, keys in found if keys and kind not in allow)


def retired_scores(summary: "Summary") -> "dict[int, ItemScores]":
    """What was recorded on the retired items, by key."""
    return summary._retired_scores


class AtWorst(NamedTuple):
    """A value or None for each item of the pool, and by key the `retired` items that it played."""

    scores: list[float | None]
    retired: dict[int, float]


def at_worst(summary: "Summary", worst: float, *, on: Basis, allow: Collection[str]) -> AtWorst:
    """Its values, with the doubtful and the undone at their worst, but for the kinds in `allow`."""
    worse = max if summary.lower_is_better else min

    def value_of(trial: Trial) -> float | None:
        if trial.value is None:
            return worst if trial.lost or (trial.failed and "failed" not in allow) else None
        if trial.restarted and "restarted" not in allow:
            return worst
        rivals = () if "contested" in allow else trial.rivals
        return worse(worst if each is None else each for each in (trial.value, *rivals))

    scores, retired = scores_of(summary, on), {}
    for index in () if "unfinished" in allow else chain(summary._untried, summary._running):
        scores[index] = worst
    for key, item in summary._doubtful.items():
        values = map(value_of, item.trials_on(on) if item.kinds(on) - {*allow} else ())
        if not (counted := [value for value in values if value is not None]):
            continue
        if item.index_in_pool is None:
            retired[key] = mean(counted)
        else:
            scores[item.index_in_pool] = mean(counted)
    return AtWorst(scores, retired)


class RetiredPair(NamedTuple):
    """Two participants' values on a retired item. Without clusters, its key stands for one."""

    ours: float
    theirs: float
    cluster: Hashable


def retired_pairs(
    own: "Summary", other: "Summary", values: Mapping[int, float], on: Basis, best: float | None
) -> list[RetiredPair]:
    """Each of its `values` on retired items beside the other's, or else beside `best`."""
    pairs = []
    for key, value in values.items():
        cluster = own._retired_clusters.get(key, key)
        if (theirs := other._retired_scores.get(key)) and theirs.first is not None:
            pairs.append(RetiredPair(value, getattr(theirs, on), cluster))
        elif best is not None and (
            own._retired_scores[key].first is not None or own._doubtful[key].is_lost
        ):  # The other can no longer play it, or be judged on it, and might have won.
            pairs.append(RetiredPair(value, best, cluster))
    return pairs


def least_leads(
    ours: Sequence[float | None],
    theirs: Sequence[float | None],
    awaited: tuple[Collection[int], Collection[int]],
    worst: float,
    best: float,
) -> Iterator[float]:
    """The least that our lead can be on each item whose value is `awaited` from us or from them."""
    for index in {*awaited[0], *awaited[1]}:
        own, other = ours[index], theirs[index]
        if own is None or other is None:
            own = worst if own is None and index in awaited[0] else own
            other = best if other is None and index in awaited[1] else other
            if own is not None and other is not None:
                yield own - other if worst < best else other - own


def scores_of(summary: "Summary", on: Basis) -> list[float | None]:
    """What each item brings to a comparison: nothing, without a canonical score."""
    firsts, trials = summary._columns.first, summary._columns.trials
    if on == "first":
        return firsts.copy()
    return [None if first is None else each for first, each in zip(firsts, trials, strict=True)]


def worst_and_best(leader: "Summary", other: "Summary", *, early: bool) -> tuple[float, float]:
    """Of the two's values, on retired items too, or `early` of those that may yet come.

    A leader that only ever passes shows no failure, so there the range is extended to one.
    """
    ends = [*leader._extremes, *other._extremes]
    if leader.pass_at and not is_spent(leader.metric):
        ends += 0, 1
    elif len(set(leader._extremes)) < 2:
        ends.append(0)
    low, high = possible_range(leader.metric, ends) if early else (min(ends), max(ends))
    return (high, low) if leader.lower_is_better else (low, high)


def possible_range(metric: str, seen: Collection[float]) -> tuple[float, float]:
    """What a value that is yet to come is taken to lie within: 0..1, or else 0 and those seen."""
    low, high = min([0, *seen]), max([0, *seen])
    return (0, 1) if low == 0 and high <= 1 and not is_spent(metric) else (low, high)
