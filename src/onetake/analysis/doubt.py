"""Whether a lead stands, once the leader's doubtful items are taken at their worst (R12).

`lead_stands` is the one rule, for comparisons, the gate and ranks. See docs/statistics.md.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import chain
from typing import TYPE_CHECKING, Literal, NamedTuple

from onetake.analysis.direction import is_spent
from onetake.analysis.statistics import ROUNDING, mean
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


def retired_scores(summary: "Summary") -> "dict[int, ItemScores]":
    """What was recorded on the retired items, by key."""
    return summary._retired_scores


def lead_stands(
    leader: "Summary",
    other: "Summary",
    lead: float,
    pairs: int,
    *,
    on: Basis = "first",
    margin: float = 0.0,
    allow: Collection[str] = (),
) -> bool:
    """Whether a mean `lead` on so many `pairs` clears the margin, with the doubtful at their worst.

    Kinds in `allow` are left as the figures have them.
    """
    if not any(item.kinds(on) - {*allow} for item in leader._doubtful.values()):
        return True
    return weigher(leader, pairs, on=on, margin=margin, allow=allow)(other, lead) > 0


def weigher(
    leader: "Summary",
    pairs: int,
    *,
    on: Basis = "first",
    margin: float = 0.0,
    allow: Collection[str] = (),
) -> Callable[["Summary", float], float]:
    """What is left of a lead over any rival, beyond the margin. The leader's part is done once."""
    if not leader._doubtful:
        return lambda other, lead: lead - margin
    sign = -1 if leader.lower_is_better else 1  # so that more is better
    own_low, own_high = score_range(leader)
    # Each item adds what it gains beyond the margin, in shares so that nothing overflows.
    share = 1 / (pairs + len(leader._doubtful))
    items_at = cache(partial(values_at_worst, leader, on=on, allow=allow))

    def left(other: "Summary", lead: float) -> float:
        low, high = other._extremes or (own_low, own_high)
        low, high = min(low, own_low), max(high, own_high)
        worst, best = (low, high)[::sign]
        in_pool, in_retired = (lead - margin) * (pairs * share), 0.0
        for key, index, value in items_at(worst):
            if index is None:
                ours, theirs = leader._retired_scores[key], other._retired_scores.get(key)
                if theirs and theirs.first is not None:
                    in_retired += (sign * (value - getattr(theirs, on)) - margin) * share
                elif ours.first is not None or leader._doubtful[key].is_lost:
                    # The other can no longer play it, or be judged on it, and might have won.
                    in_retired += (sign * (value - best) - margin) * share
            elif (their_score := score_at(other, index, on)) is not None:
                if (our_score := score_at(leader, index, on)) is None:
                    in_pool += (sign * (value - their_score) - margin) * share
                else:
                    in_pool += sign * (value - our_score) * share
        # Retired items can undo a lead, and never rescue one.
        return (in_pool + min(in_retired, 0) - ROUNDING * max(-low, high)) / (share * (pairs or 1))

    return left


def values_at_worst(
    summary: "Summary", worst: float, *, on: Basis, allow: Collection[str]
) -> list[tuple[int, int | None, float]]:
    """The key, the `index_in_pool` and the value of each doubtful item, taken at its worst."""
    worse = max if summary.lower_is_better else min

    def at_worst(trial: Trial) -> float | None:
        if trial.value is None:
            return worst if trial.lost or (trial.failed and "failed" not in allow) else None
        if trial.restarted and "restarted" not in allow:
            return worst
        rivals = () if "contested" in allow else trial.rivals
        return worse(worst if each is None else each for each in (trial.value, *rivals))

    found = []
    for key, item in summary._doubtful.items():
        values = map(at_worst, item.trials_on(on) if item.kinds(on) - {*allow} else ())
        if counted := [value for value in values if value is not None]:
            found.append((key, item.index_in_pool, mean(counted)))
    return found


def scores_at_worst(
    summary: "Summary", worst: float, *, on: Basis, allow: Collection[str]
) -> list[float | None]:
    """Each item's, with the doubtful at their worst, and so the undone unless they are allowed."""
    scores = scores_of(summary, on)
    for index in () if "unfinished" in allow else chain(summary._untried, summary._running):
        scores[index] = worst
    for _, place, value in values_at_worst(summary, worst, on=on, allow=allow):
        if place is not None:
            scores[place] = value
    return scores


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
    if on == "first":
        return summary._columns.first.copy()
    return [score_at(summary, index, on) for index in range(summary.pool.size)]


def score_at(summary: "Summary", index: int, on: Basis) -> float | None:
    """What an item brings to a comparison: nothing, without a canonical score."""
    columns = summary._columns
    return (
        columns.first[index]
        if on == "first" or columns.first[index] is None
        else columns.trials[index]
    )


def score_range(leader: "Summary", *seen: float) -> tuple[float, float]:
    """The least and the greatest of its values, on retired items too, and of those `seen`.

    A leader that only ever passes shows no failure, so there the range is extended to one.
    """
    ends = [*leader._extremes, *seen]
    if leader.pass_at and not is_spent(leader.metric):
        ends += 0, 1
    elif len(set(leader._extremes)) < 2:
        ends.append(0)
    return min(ends), max(ends)


def possible_range(metric: str, seen: Collection[float]) -> tuple[float, float]:
    """What a value that is yet to come is taken to lie within: 0..1, or else 0 and those seen."""
    low, high = min([0, *seen]), max([0, *seen])
    return (0, 1) if low == 0 and high <= 1 and not is_spent(metric) else (low, high)
