"""Whether a lead stands, once the leader's doubtful items are taken at their worst (R12).

`lead_stands` is the one rule, for comparisons, the gate and ranks. See docs/statistics.md.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Literal, NamedTuple

from onetake.analysis.direction import is_spent
from onetake.analysis.statistics import ROUNDING, mean
from onetake.ledger.records import ScoreRow

if TYPE_CHECKING:
    from onetake.analysis.summary import ItemScores, Summary

Basis = Literal["first", "trials"]

KINDS = ("failed", "restarted", "contested", "retired")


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
    """What became of one trial. `rivals` are the values that gave way to it in a merge."""

    value: float | None = None
    failed: bool = False
    restarted: bool = False
    rivals: list[float | None] = field(default_factory=list)


class DoubtfulItem(NamedTuple):
    """`index_in_pool` is its place in a summary's `items`, or None if it is retired."""

    index_in_pool: int | None
    trials: dict[int, Trial]

    def trials_on(self, on: Basis) -> list[Trial]:
        return [each for number, each in self.trials.items() if on == "trials" or number == 1]

    def kinds(self, on: Basis) -> set[str]:
        trials = self.trials_on(on)
        if self.index_in_pool is None:
            return {"retired"} if any(t.failed or t.value is not None for t in trials) else set()
        found = ((t.failed, t.restarted, t.rivals) for t in trials)
        return {kind for each in found for kind, has in zip(KINDS, each, strict=False) if has}


def doubtful_items(
    rows: Sequence[ScoreRow],
    pool: Iterable[int],
    retired: Container[int],
    *,
    judged: Container[int] | None,
    contested_trials: Mapping[int, int],
) -> dict[int, DoubtfulItem]:
    """By item key, from a participant's attempts, oldest first.

    If the values are a scorer's, `judged` has the positions of the attempts that it has tried.
    `contested_trials` has, by position, the trial that each contested attempt was made as.
    """
    keys = {
        row.item_key
        for row in rows
        if row.score is None
        or row.status != "completed"
        or row.contested
        or row.item_key in retired
    }
    items: defaultdict[int, defaultdict[int, Trial]] = defaultdict(lambda: defaultdict(Trial))
    erred = set()
    for row in rows:
        key, number = row.item_key, contested_trials.get(row.position, row.trial)
        if key not in keys or number is None or row.status == "running":
            continue
        trial = items[key][number]
        if row.contested:
            trial.rivals.append(row.score)
        elif row.status == "completed":
            trial.value = row.score
            trial.failed = row.score is None and (judged is None or row.position in judged)
            trial.restarted = row.score is not None and judged is None and (key, number) in erred
        else:
            trial.failed = True
            if row.status == "error":
                erred.add((key, number))
    places = {key: index for index, key in enumerate(pool) if key in items} if items else {}
    found = ((key, DoubtfulItem(places.get(key), dict(trials))) for key, trials in items.items())
    return {key: item for key, item in found if item.kinds("trials")}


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
    return weigher(leader, pairs, on=on, margin=margin, allow=allow)(other, lead)


def weigher(
    leader: "Summary",
    pairs: int,
    *,
    on: Basis = "first",
    margin: float = 0.0,
    allow: Collection[str] = (),
) -> Callable[["Summary", float], bool]:
    """`lead_stands` for any rival and lead. What depends on the leader alone is done once."""
    doubtful = [(key, item) for key, item in leader._doubtful.items() if item.kinds(on) - {*allow}]
    if not doubtful:
        return lambda other, lead: True
    sign = -1 if leader.lower_is_better else 1  # so that more is better
    own_low, own_high = score_range(leader)
    # Each item adds what it gains beyond the margin, in shares so that nothing overflows.
    share = 1 / (pairs + len(doubtful))

    def at_worst(trial: Trial, worst: float) -> float | None:
        if trial.value is None:
            return worst if trial.failed and "failed" not in allow else None
        if trial.restarted and "restarted" not in allow:
            return worst
        rivals = () if "contested" in allow else trial.rivals
        return min(worst if each is None else sign * each for each in (trial.value, *rivals))

    @cache
    def items_at(worst: float) -> list[tuple[int, int | None, float]]:
        found = []
        for key, item in doubtful:
            values = (at_worst(trial, worst) for trial in item.trials_on(on))
            if counted := [value for value in values if value is not None]:
                found.append((key, item.index_in_pool, mean(counted)))
        return found

    def stands(other: "Summary", lead: float) -> bool:
        low, high = other._extremes or (own_low, own_high)
        low, high = min(low, own_low), max(high, own_high)
        worst, best = (low, high) if sign > 0 else (-high, -low)
        in_pool, in_retired = (lead - margin) * (pairs * share), 0.0
        for key, index, value in items_at(worst):
            if index is None:
                ours, theirs = leader._retired_scores[key], other._retired_scores.get(key)
                if theirs and theirs.first is not None:
                    in_retired += (value - sign * getattr(theirs, on) - margin) * share
                elif ours.first is not None:  # the other can no longer play it, and might have won
                    in_retired += (value - best - margin) * share
            elif (theirs := other.items[index]).first is not None:
                if (ours := leader.items[index]).first is None:
                    in_pool += (value - sign * getattr(theirs, on) - margin) * share
                else:
                    in_pool += (value - sign * getattr(ours, on)) * share
        # Retired items can undo a lead, and never rescue one.
        return in_pool + min(in_retired, 0) > ROUNDING * max(-low, high)

    return stands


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
