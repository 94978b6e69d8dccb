"""Stopping a run once its comparison with another participant is settled (R15).

The run follows both sides' results in the random order, up to the first item that is unfinished,
at a fixed cost for each. When those look settled it pauses, lets what is running end, and asks
`compare`. So a run stops on nothing but what `compare` will say afterwards, doubts included.
"""

import math
import time
from collections.abc import Collection, Container
from dataclasses import dataclass, field
from typing import Literal

from onetake.analysis import Comparison, Summary, compare, direction
from onetake.analysis.betting import Bets
from onetake.analysis.doubt import possible_range
from onetake.analysis.figures import Figures, say_if_retired, summaries_of, unseen
from onetake.analysis.metrics import SCORE, Metric, choose_metric, require_known
from onetake.analysis.paired import gap
from onetake.analysis.tally import Tally, stage_of
from onetake.errors import InputError
from onetake.ledger.events import KINDS
from onetake.ledger.records import AttemptRecord, EventBody
from onetake.ledger.reservation import Vetoed
from onetake.ledger.views import History, require_participant
from onetake.ledger.worker import IDLE_PATIENCE_S, Worker
from onetake.runner.options import Options
from onetake.runner.order import Order
from onetake.tables import interval
from onetake.text import counted, notice, quoted

LOOK_S = 0.05
PATIENCE_S = 10.0  # for a rival that was started at the same time
_QUIET_S = 1.0  # that a worker may take between two starts
_LEAST_LEAD = 16  # items by which a run may be ahead of a rival or a scorer that is at work

Step = Literal["go", "wait", "settled"]


class Settled(Vetoed):
    """The rest of the pool is not needed."""


@dataclass
class _Side:
    """By key: the items `tried`, those `answered`, and the value of each that has `ended`."""

    name: str
    tried: set[int] = field(default_factory=set)
    answered: set[int] = field(default_factory=set)
    ended: dict[int, float | None] = field(default_factory=dict)

    def read(self, tally: Tally, keys: list[int]) -> None:
        for key in keys:
            if rows := tally.rows(key):
                self.tried.add(key)
                result = next((row for row in rows if row.is_canonical), None)
                if stage_of(rows) == "ended":
                    self.ended[key] = result and result.value
                elif result:
                    self.answered.add(key)


class Against:
    """For the one thread that talks to the store, but for `progress`."""

    def __init__(self, worker: Worker, options: Options, order: Order) -> None:
        self._worker, self._store, self._options, self._order = worker, worker.store, options, order
        self._names = options["request"].participant, str(options["against"])
        self._margin = options["margin"] or 0
        self._most_ahead = _LEAST_LEAD + 2 * options["jobs"] * (options["batch"] or 1)
        self._heard_at = dict.fromkeys(self._names, -math.inf)
        self._awaited: set[str] | None = None  # what was running when it first looked settled
        self._looked_at, self._look_after = 0, 0.0  # so many pairs, and a time
        self._shown = 0, ""  # on the bar, since so many pairs
        self._settled: Comparison | None = None
        self._is_metric_known = self._is_rival_known = self._said_waiting = False
        self._began = time.monotonic()
        self._read(history := History(self._store))
        say_if_retired(history, self._names)
        is_unscored = options["request"].command and options["request"].config["score"] == "none"
        if is_unscored and self.metric == SCORE:
            raise InputError("with --score none there is no score to settle. Name a --metric.")
        if not self._is_sample(tried := self._sides[0].tried):
            raise InputError(
                f"{quoted(self._names[0])} has tried {counted(len(tried), 'item')} out of this "
                "random order, so it cannot stop early. Leave out --against (against=), or choose "
                "the items with --where (where=)."
            )

    def step(self, *, is_idle: bool, judging: Container[str | None]) -> Step:
        """What to do in place of starting more. The scorers that are `judging` are this run's."""
        if self._settled:
            return "settled"
        self._catch_up()
        if not self._has_rival():
            return "wait"
        ours, theirs = self._sides
        lead = len(ours.tried) - len(theirs.tried)
        looks_settled = self._pairs > self._looked_at and self._looks_settled()
        # The side that is behind decides, as no more pairs can come once it has stopped.
        if lead >= (1 if looks_settled else self._most_ahead) and self._is_at_work(theirs):
            return "wait"
        # A look reads the whole history, so doubtful items must not bring one at every step.
        if looks_settled and (lead > 0 or self._pairs > self._looked_at * 1.05):
            is_unjudged = self.metric.scorer in judging and ours.answered
            if not is_idle or is_unjudged or time.monotonic() < self._look_after:
                return "wait"
            return self._ask_compare()
        return "wait" if len(ours.answered) >= self._most_ahead and self._is_at_work(ours) else "go"

    def left_open(self) -> list[int]:
        """Items that were tried in vain. They count against the participant until they are done."""
        ours, _ = self._sides
        return [key for key in self._keys if key in ours.ended and key not in self._completed]

    def progress(self) -> str:
        low, high = possible_range(self.metric.name, self._seen)
        if self._pairs < 2 or not 0 < high - low < math.inf:
            return ""
        if self._pairs > self._shown[0] * 1.02:  # with many distinct values it takes a while
            bounds = self._above.lower_bound(high - low), -self._below.lower_bound(high - low)
            self._shown = self._pairs, f"lead {interval(bounds)}"
        return self._shown[1]

    def outcome(self) -> tuple[Comparison, int]:
        """The comparison as the run leaves it, and how many items it has not tried."""
        spared = len(self._keys) - len(self._sides[0].tried)
        if self._settled:
            return self._settled, spared
        return compare(*self._summaries(), margin=self._margin), spared

    def _has_rival(self) -> bool:
        """In the end, refuse one that this run could never be paired with in a random order."""
        if not self._is_rival_known:
            waited_s = time.monotonic() - self._began
            try:
                self._require_rival()
                self._is_rival_known = True
            except _NotYet as refusal:
                if waited_s > PATIENCE_S and not self._options["wait"]:
                    raise InputError(str(refusal)) from None
                if waited_s > PATIENCE_S / 3 and not self._said_waiting:
                    self._said_waiting = True
                    notice(f"waiting to see whether {quoted(self._names[1])} is being run")
        return self._is_rival_known

    def _require_rival(self) -> None:
        theirs, size = self._sides[1], len(self._keys)
        plan, _ = self._store.read(lambda db: db.plans()).get(theirs.name, (None, 0))
        name, history = quoted(theirs.name), History(self._store)
        if plan is None:
            try:
                require_participant(theirs.name, history.participants())
            except InputError as unknown:
                raise _NotYet(str(unknown)) from None
        elif plan.seed != self._order.seed and len(theirs.tried) < size:
            raise InputError(
                f"{name} is unfinished, and takes the items in another order. Finish it first, "
                f"or give --seed {plan.seed} (seed=)."
            )
        if plan and not theirs.tried:
            self._heard_at[theirs.name] = time.monotonic() + PATIENCE_S
        if self._is_at_work(theirs):
            return
        if not any(value is not None for value in theirs.ended.values()):
            if theirs.ended and self.metric.scorer is None:  # it has results, without this number
                require_known(history, self.metric)
            raise _NotYet(
                f"{name} has no value of {self.metric.name}. Run it, and score it, first."
            )
        if not self._is_sample(theirs.ended.keys()):
            raise _NotYet(
                f"{name} has done {counted(len(theirs.ended), 'item')} of {size:,}, which are no "
                "random sample of them. Finish it first, or choose its items with --where (where=)."
            )

    def _is_sample(self, keys: Collection[int]) -> bool:
        """Whether these are the first in the random order, but for a smoke test or a few gaps."""
        return sum(self._places[key] >= len(keys) for key in keys) <= 3 + len(keys) // 10

    def _read(self, history: History) -> None:
        self._position = history.seal.position
        self.metric = _metric_of(history, self._options)
        lower = history.settings["lower_is_better"]
        try:
            self._sign = -1 if direction.lower_is_better(self.metric, lower, certain=True) else 1
        except InputError:
            raise InputError(
                f"the name {self.metric.name!r} does not settle which way is better, so a run "
                "cannot stop on it. Choose another --metric."
            ) from None
        self._keys = self._order.keys(history)
        self._places = {key: place for place, key in enumerate(self._keys)}
        tallies = Figures(history, self._names).tallies(self.metric)
        self._sides = ours, theirs = _Side(self._names[0]), _Side(self._names[1])
        for side in (ours, theirs):
            side.read(tallies[side.name], self._keys)
        own = tallies[ours.name]
        self._completed = {k for k in ours.ended if any(r.is_canonical for r in own.rows(k))}
        self._above, self._below, self._seen = Bets(), Bets(), (0.0, 0.0)
        self._reached = self._pairs = 0
        self._advance()

    def _catch_up(self) -> None:
        history = History(self._store)
        for event in history.events(self._position) if history.seal[0] > self._position else ():
            effect = KINDS[event.kind].effect
            if effect in ("add", "retire", "configure_scorer", "rescore"):
                return self._read(history)
            if effect in ("start", "end") and (fact := event.data)["participant"] in self._names:
                is_rivals_result = (event.kind, fact["participant"]) == (
                    "completed",
                    self._names[1],
                )
                if is_rivals_result and not self._is_metric_known:  # it decides the default
                    self._is_metric_known, self._heard_at[self._names[1]] = True, time.monotonic()
                    return self._read(history)
                self._take_in(fact, has_ended=effect == "end")
        self._position = history.seal.position
        return self._advance()

    def _take_in(self, fact: EventBody, *, has_ended: bool) -> None:
        side, key = self._sides[self._names.index(fact["participant"])], fact["item_key"]
        if self._waits_on(side, fact.get("scorer")):
            self._heard_at[side.name] = time.monotonic()
        if fact["trial"] != 1 or key not in self._places:
            return
        side.tried.add(key)
        is_measured = fact.get("scorer") == self.metric.scorer
        if not has_ended or side.ended.get(key) is not None:
            return
        if is_measured or fact["kind"] in ("error", "aborted", "abandoned"):
            side.answered.discard(key)
            side.ended[key] = self._value_in(fact) if fact["canonical"] else None
            if self._places[key] < self._reached:  # it had failed before, or was passed over
                self._pair(key)
        elif fact["kind"] == "completed":
            side.answered.add(key)

    def _value_in(self, fact: EventBody) -> float | None:
        if self.metric.part == "score":
            score: float | None = fact["score"]
            return score
        try:
            return self.metric.value_of(self._store.read(lambda db: db.record_of(fact)))
        except InputError:  # text among numbers is unscored
            return None

    def _advance(self) -> None:
        """An item that many have overtaken is passed over. Its worker may have died."""
        keys, sides = self._keys, self._sides
        overtaken = min(len(side.ended) for side in sides) - 2 * self._most_ahead
        while self._reached < len(keys) and (
            self._reached < overtaken or all(keys[self._reached] in side.ended for side in sides)
        ):
            self._pair(keys[self._reached])
            self._reached += 1

    def _pair(self, key: int) -> None:
        ours, theirs = (side.ended.get(key) for side in self._sides)
        if ours is not None and theirs is not None:
            self._above.add(lead := self._sign * gap(ours, theirs))
            self._below.add(-lead)
            self._seen = min(*self._seen, ours, theirs), max(*self._seen, ours, theirs)
            self._pairs += 1

    def _looks_settled(self) -> bool:
        low, high = possible_range(self.metric.name, self._seen)
        scale, margin = high - low, self._margin
        is_measurable = self._pairs > 1 and 0 < scale < math.inf
        return is_measurable and (
            self._above.exceeds(margin, scale) or self._below.exceeds(-margin, scale)
        )

    def _ask_compare(self) -> Step:
        began, (ours, theirs) = time.monotonic(), self._summaries()
        found = compare(ours, theirs, margin=self._margin, allow=["unfinished"])
        behind = compare(theirs, ours, margin=-self._margin, allow=["unfinished"])
        if found.gate.passed or behind.gate.passed:
            self._settled = found
            return "settled"
        tried = self._sides[0].tried
        running = {each.id for each, _ in self._running() if each.item_key in tried}
        self._awaited = running if self._awaited is None else self._awaited & running
        if self._awaited:  # other runners have them
            self._look_after = time.monotonic() + max(LOOK_S, 2 * (time.monotonic() - began))
            return "wait"
        self._awaited, self._looked_at = None, self._pairs
        return "go"

    def _summaries(self) -> list[Summary]:
        history = History(self._store)
        is_known = self.metric.scorer in (None, *(scorer.name for scorer in history.scorers))
        metric = self.metric.name if is_known else "score"
        return summaries_of(history, self._names, metric=metric, where=self._options["where"])

    def _waits_on(self, side: _Side, scorer: str | None) -> bool:
        """Whether such work may hold this run back: the rival's attempts, and any verdict on it."""
        return scorer == self.metric.scorer if scorer else side is self._sides[1]

    def _is_at_work(self, side: _Side) -> bool:
        quiet_s = time.monotonic() - self._heard_at[side.name]
        if quiet_s < _QUIET_S:
            return True
        may_be_slowed = side is self._sides[1] and quiet_s < IDLE_PATIENCE_S  # as by a rate
        return (may_be_slowed and self._worker.is_answering(side.name)) or any(
            each.participant == side.name and self._waits_on(side, scorer)
            for each, scorer in self._running()
        )

    def _running(self) -> list[tuple[AttemptRecord, str | None]]:
        """Both sides' attempts and judgements that have a live worker, each with its scorer."""
        found = self._store.read(lambda db: [*db.running(), *db.running_judgements()])
        found = [each for each in found if each.participant in self._names]
        gone, elsewhere = unseen(History(self._store), found)
        return [(r, getattr(r, "scorer", None)) for r in found if r.worker not in gone | elsewhere]


class _NotYet(InputError):
    """A refusal that the rival's own run may yet lift."""


def _metric_of(history: History, options: Options) -> Metric:
    """By default, the first of the run's own scorers."""
    own = list(options["scorers"] or ())
    name = options["metric"] or next(iter(own), None)
    if name is not None and (metric := Metric.parse(name, own)).scorer:
        return metric
    return choose_metric(history, name, [str(options["against"])])
