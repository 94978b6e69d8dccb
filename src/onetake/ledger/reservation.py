"""Choosing the attempts that one transaction starts.

All are chosen before any is written. A server then takes the chain's lock only in the round trip
that commits.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import compress
from threading import Thread
from typing import NamedTuple

from onetake.errors import InputError, OnetakeError, PoolBusy, PoolComplete
from onetake.ledger.events import new_event
from onetake.ledger.judgements import Scorer, Unjudged
from onetake.ledger.placement import Track
from onetake.ledger.records import EventBody, Plan, PoolEntry, Slot
from onetake.ledger.request import Request
from onetake.ledger.scorers import find_scorer
from onetake.ledger.setups import event_to_settle
from onetake.ledger.store import Leftovers, OpenTrial, QueueOrder, Search, Transaction, Try
from onetake.text import quoted

_TRIALS_AT_A_TIME = 100
_ROWS_AT_A_TIME = 20_000
_ALWAYS_RESCAN_UP_TO = 128
_MOST_PASSED = 8
_RESERVED = Leftovers(reserved=True, failed=False)  # by picks that the database cannot see yet


class OnlyFailuresLeft(PoolBusy):
    """Nothing is reserved, and all that is open has been set aside or has failed too often."""


class Vetoed(PoolBusy):
    """There is work, and the run's own limits do not allow it."""


Veto = Callable[[Transaction], Vetoed | None]


def set_aside_key(started: EventBody) -> int:
    """A failed attempt sets its item aside, and a failed judgement just the attempt."""
    key: int = started["item_key"]
    return _answer_key(key, started["number"]) if "judgement" in started else key


def _answer_key(item_key: int, number: int) -> int:
    return item_key * 2**32 + number


class Bookmark:
    """What one pass over a pool remembers, so that a search need not begin from the start.

    `set_aside` has the keys of the items that failed in this pass. A scorer's pass has
    `judged_up_to` a rank of its queue, and while `following` a run it expects more answers.
    It keeps to one `period` of the scorer's.
    """

    def __init__(self) -> None:
        self.set_aside: set[int] = set()
        self.cursors: dict[QueueOrder, OpenTrial] = {}
        self.track: Track | None = None
        self.judged_up_to = 0
        self.following = False
        self.period: int | None = None
        self._dealt = self._rescan_at = 0

    def rewind(self) -> None:
        """What the cursors have passed was not committed."""
        self.cursors.clear()
        self.judged_up_to = 0

    def advance(self, count: int) -> None:
        """Trials may open behind the cursors, so go back to look, ever more rarely."""
        self._dealt += count
        if self._dealt >= self._rescan_at:
            self.cursors.clear()
            self._rescan_at = self._dealt * 9 // 8 if self._dealt > _ALWAYS_RESCAN_UP_TO else 0


class Holder(NamedTuple):
    """Who asks: a process, which has forked so often, its worker and its thread."""

    pid: int
    forks: int
    worker: str
    thread: Thread


@dataclass(frozen=True, eq=False)
class Start:
    """A request for up to `count` attempts.

    `named` is the request's item. `retry` asks for that trial of it, although it is set aside; or
    for a scorer, for its attempt of that number. `describe` makes the event that starts one. If
    there is work, a `veto` may still refuse it.
    """

    request: Request
    bookmark: Bookmark
    holder: Holder
    describe: Callable[[Slot | Unjudged, int | None], EventBody]
    named: PoolEntry | None = None
    count: int = 1
    retry: int | None = None
    veto: Veto | None = None
    may_take_over: bool = True  # from another clone


@dataclass
class Dealt:
    """The answer to a `Start`: what was `started`, or a `refusal`."""

    started: list[tuple[EventBody, Slot | Unjudged]] = field(default_factory=list)
    refusal: OnetakeError | None = None
    notices: list[str] = field(default_factory=list)
    track: Track | None = None


class Dealer:
    """One transaction's. `wrote` is set when it changes a plan or a set-up, or ends an attempt."""

    def __init__(self, tx: Transaction) -> None:
        self._tx = tx
        self._unwritten: list[EventBody] = []
        self._picked: dict[tuple[str, int], list[Slot]] = {}  # the same, by participant and item
        self._judged: set[tuple[str | None, str]] = set()  # the same, by scorer and attempt
        self.wrote = False

    def deal(self, start: Start, into: Dealt) -> None:
        """Raises the refusal, if there is one."""
        request, self._dealt = start.request, into
        self._tx.require_current()
        if request.scorer:
            self._for_scorer(start, request.scorer)
            return
        plan = self.settle_plan(request)
        self._settle_setup(request, plan)
        if start.named is None:
            self._from_queue(start, plan)
        else:
            self._of_item(start, start.named, plan)

    def write(self) -> None:
        for started in self._unwritten:
            self._tx.append(started)
        self._unwritten, self._picked, self._judged = [], {}, set()

    def _pick(self, start: Start, slot: Slot | Unjudged, plan: Plan | None) -> None:
        if start.veto and not self._dealt.started and (refusal := start.veto(self._tx)):
            raise refusal
        if isinstance(slot, Slot):
            self._picked.setdefault((start.request.participant, slot.entry.key), []).append(slot)
        else:
            self._judged.add((start.request.scorer, slot.attempt.id))
        self._unwritten.append(started := start.describe(slot, plan and plan.seed))
        self._dealt.started.append((started, slot))

    def _for_scorer(self, start: Start, name: str) -> None:
        request, bookmark, tx = start.request, start.bookmark, self._tx
        scorer = find_scorer(tx, name)
        if bookmark.period not in (None, period := scorer.period if scorer else 0):
            raise InputError(
                f"the scorer {name!r} was rescored while this run was going on, so it stops. "
                "Run it again with the new scorer."
            )
        bookmark.period = period
        limit, key = start.count + len(self._judged), start.named and start.named.key
        if scorer is None and not tx.has_answer(request.participant, key):  # spares filling a queue
            raise _nothing_left(request, Leftovers(reserved=bookmark.following, failed=False))
        self._settle_setup(request, scorer)
        search = Search(request, () if start.retry else bookmark.set_aside)
        if key:
            self._pick_answers(start, tx.unjudged_on_item(search, key, start.retry, limit))
        else:
            resumed = bookmark.judged_up_to
            self._scan_answers(start)
            if resumed and not self._dealt.started and not bookmark.following:
                self._pick_answers(start, tx.unjudged(search, 0, limit))  # which others had locked
        if not self._dealt.started:
            busy = bookmark.following or any(scorer == name for scorer, _ in self._judged)
            raise _nothing_left(request, _RESERVED if busy else tx.unjudged_leftovers(search, key))

    def _scan_answers(self, start: Start) -> None:
        """The keys that are set aside may be many, so they are sent only if many are in the way."""
        bookmark, seen = start.bookmark, 0
        while wanted := start.count - len(self._dealt.started):
            is_blocked = seen - len(self._dealt.started) > _MOST_PASSED
            search = Search(start.request, bookmark.set_aside if is_blocked else ())
            if not (found := self._tx.unjudged(search, bookmark.judged_up_to, wanted)):
                return
            keys = (_answer_key(each.attempt.item_key, each.attempt.number) for each in found)
            is_open = (key not in bookmark.set_aside for key in keys)
            self._pick_answers(start, compress(found, is_open))
            bookmark.judged_up_to, seen = found[-1].rank, seen + len(found)

    def _pick_answers(self, start: Start, found: Iterable[Unjudged]) -> None:
        for each in found:
            is_picked = (start.request.scorer, each.attempt.id) in self._judged
            if not is_picked and len(self._dealt.started) < start.count:
                self._pick(start, each, None)

    def _from_queue(self, start: Start, plan: Plan) -> None:
        request, bookmark = start.request, start.bookmark
        search = Search(request, bookmark.set_aside)
        while True:
            resumed = bool(bookmark.cursors)
            self._scan(start, plan)
            if self._dealt.started:
                return
            if resumed:
                bookmark.cursors.clear()
            elif plan.trials < request.repeat and self._tx.lacks_trials(search):
                more = min(request.repeat, plan.trials + self._trials_at_a_time())
                self._record_plan(request, plan := plan._replace(trials=more))
            else:
                own = any(name == request.participant for name, _ in self._picked)
                raise _nothing_left(request, _RESERVED if own else self._tx.leftovers(search))

    def _scan(self, start: Start, plan: Plan) -> None:
        request, bookmark = start.request, start.bookmark
        # In the listed order, those that came back follow in turn.
        orders: list[QueueOrder] = ["listed", "rank"] if request.order == "pool" else ["rank"]
        for order in orders:
            limit = start.count - len(self._dealt.started) + len(self._unwritten)
            after = bookmark.cursors.get(order)
            # The keys that are set aside may be many, so they are sent only if one is in the way.
            found = self._tx.open_trials(Search(request, ()), order, after, limit)
            if any(each.came_back and each.entry.key in bookmark.set_aside for each in found):
                search = Search(request, bookmark.set_aside)
                found = self._tx.open_trials(search, order, after, limit)
            for each in found:
                picked = self._picked.get((request.participant, each.entry.key), ())
                trials = [slot.trial for slot in picked if slot.trial]
                if each.trial not in trials and each.taken + len(trials) < request.repeat:
                    self._pick(start, Slot(each.entry, each.number + len(picked), each.trial), plan)
                    bookmark.cursors[order] = each
                    if len(self._dealt.started) == start.count:
                        return

    def _of_item(self, start: Start, entry: PoolEntry, plan: Plan) -> None:
        request, bookmark = start.request, start.bookmark
        if self._tx.entry(entry.id) != entry:
            raise InputError(f"item {quoted(entry.id)} has just been retired. Choose another.")
        # The worker puts it back once this has been committed.
        track, bookmark.track = bookmark.track, None
        if track is None or track.entry != entry:
            track = Track(entry)
        track.update(self._tx.tries(request.participant, entry.key, track.settled))
        picked = self._picked.get((request.participant, entry.key), ())
        track.update(Try(slot.number, slot.trial, "running") for slot in picked)
        self._dealt.track = track
        if request.replay:
            track.require_result(request.participant)
            self._pick(start, track.take(None), plan)
            return
        set_aside = entry.key in bookmark.set_aside and start.retry is None
        most_failures = 0 if set_aside else request.max_attempts
        while len(self._dealt.started) < start.count and (
            trial := track.open_trial(request.repeat, most_failures, start.retry)
        ):
            self._pick(start, track.take(trial), plan)
        if not self._dealt.started:
            raise _nothing_left(request, track.leftovers(request.repeat))

    def settle_plan(self, request: Request) -> Plan:
        """A first reservation, another seed or more trials changes the participant's queue."""
        old, inherited = self._tx.plan_to_deal_by(request.participant)
        new = old or Plan(seed=0, trials=1, config=None)
        if request.seed is not None:
            new = new._replace(seed=request.seed)
        elif inherited or not old:
            # One for all, so that unfinished runs pair up. Each clone has its own, or every clone
            # of a commit would be dealt the same item.
            self.lock_exclusive()
            new = new._replace(seed=self._tx.own_seed())
        if inherited:
            self.lock_exclusive()
            self._tx.set_inherited("seed", request.participant, False)
        if new.trials < min(request.repeat, _TRIALS_AT_A_TIME):
            trials = min(request.repeat, self._trials_at_a_time())
            new = new._replace(trials=max(new.trials, trials))
        if not old or new.seed != old.seed:
            self._record_plan(request, new, drawn=request.seed is None)
        elif new != old:
            self._record_plan(request, new)
        return new

    def _trials_at_a_time(self) -> int:
        """Each planned trial is a row of the queue, so a large `repeat` is planned in steps."""
        return max(1, min(_TRIALS_AT_A_TIME, _ROWS_AT_A_TIME // max(1, self._tx.last_key())))

    def _record_plan(self, request: Request, plan: Plan, **new_seed: bool) -> None:
        self.lock_exclusive()
        fields = {"participant": request.participant, "seed": plan.seed, "trials": plan.trials}
        self._tx.append(new_event("planned", **fields, **new_seed))

    def _settle_setup(self, request: Request, held: Plan | Scorer | None) -> None:
        # What this transaction has picked pins a set-up too, once it is written.
        if event_to_settle(self._tx, request, held):
            self.lock_exclusive()
            if event := event_to_settle(self._tx, request, held):
                self._tx.append(event)

    def lock_exclusive(self) -> None:
        self._tx.lock_exclusive()
        self.write()
        self.wrote = True


def _nothing_left(request: Request, left: Leftovers) -> OnetakeError:
    what = "every item that is left" if request.item is None else f"item {quoted(request.item)}"
    if left.reserved:
        return PoolBusy(
            f"{what} is reserved by a worker of {quoted(request.participant)}. "
            "Try again later; `onetake status` shows who is running what."
        )
    if left.failed:
        return OnlyFailuresLeft(f"{what} has failed for {quoted(request.participant)}.")
    what = "the pool" if request.item is None else what
    return PoolComplete(
        f"{quoted(request.participant)} has completed {what}; nothing is left to do. "
        "To play an item again, ask for a replay."
    )
