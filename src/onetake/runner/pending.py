"""Which attempts a run starts next, and when it has none left to start."""

import heapq
import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from onetake.errors import InputError, OnetakeError, PoolBusy, PoolComplete
from onetake.ledger.attempt import Attempt
from onetake.ledger.lifecycle import HeldElsewhere
from onetake.ledger.placement import Track
from onetake.ledger.pool import entries_named
from onetake.ledger.reservation import Dealt, OnlyFailuresLeft, Start, Veto, Vetoed
from onetake.ledger.rounds import POLL_S, Round
from onetake.ledger.views import History
from onetake.ledger.worker import Worker
from onetake.runner.options import Options
from onetake.runner.order import still_open
from onetake.runner.result import Ending
from onetake.text import notice

FIRST_DELAY_S = 0.5
LONGEST_DELAY_S = 60.0

Goal = tuple[int, int]
"""What retries have in common: an item's key, and a trial, a replay's negative serial number or
the number of an attempt to judge."""


def delay_after(failures: int) -> float:
    return min(FIRST_DELAY_S * (1 << min(failures - 1, 16)), LONGEST_DELAY_S)


class _Retry(NamedTuple):
    due: float
    goal: Goal
    item: str


class _Asked(NamedTuple):
    start: Start
    serial: int  # a replay's, or 0
    is_retry: bool


class Agenda:
    """Due retries come first, then replays, then the targets: named items, or None for the pool."""

    def __init__(self, worker: Worker, options: Options, follows: Callable[[], bool]) -> None:
        self._follows = follows
        self._veto: Veto | None = None
        self._worker = worker
        self._options = options
        self._round = Round(worker, options["request"])
        self.retired: list[InputError] = []  # of the items that were named, and are passed over
        self._replays = deque(map(self._replayable, self._live(options["replays"])))
        named = dict.fromkeys(
            options["items"] if options["where"] else self._live(options["items"])
        )
        if self.retired and not (named or self._replays):
            raise self.retired[0]
        self._targets: deque[str | None] = deque(named or ([] if self._replays else [None]))
        self._watched: set[str] = set()  # a scorer's named items, while answers may come
        history = History(worker.store)
        if options["where"]:
            self._targets = deque(still_open(history, self._round.request, options["items"]))
        if named and self._round.request.scorer:
            self._watched, self._seen = set(named), history.seal.position
            if self._round.request.participant not in history.participants():
                self._targets.clear()
        self._blocked: list[str | None] = []  # targets that are reserved by someone
        self._stuck: set[str | None] = set()  # targets with only failures left
        self._asked: list[_Asked] = []
        self._failures: dict[Goal, int] = {}
        self._retries: list[_Retry] = []
        self._allowance = options["limit"] or math.inf
        self._said_waiting = False
        self._held_elsewhere = self._said_held = ""

    def put_first(self, ids: Sequence[str]) -> None:
        self._targets.extendleft(reversed(ids))

    def ask(self, room: int, veto: Veto | None) -> list[Start]:
        """Starts for up to `room` attempts. Once they are committed, call `answers`."""
        self._asked, self._veto = [], veto
        if self._targets and self._round.request.scorer and not self._options["items"]:
            self._round.bookmark.following = self._follows()
        while self._retries and self._retries[0].due <= time.monotonic() and room:
            room -= self._ask_again(heapq.heappop(self._retries))
        room = int(min(room, self._allowance))
        while self._replays and room:
            serial = -len(self._replays)
            room -= self._ask(self._replays.popleft(), serial=serial)
        while self._targets and room:
            count = max(1, room // len(self._targets))
            room -= self._ask(self._targets.popleft(), count=count)
        return [asked.start for asked in self._asked]

    def answers(
        self, answered: Mapping[Start, Dealt]
    ) -> tuple[list[tuple[Attempt, Goal]], OnetakeError | None]:
        """The attempts that were started, and a refusal that must end the run."""
        turns, going_on, vetoed = [], [], []
        fault: OnetakeError | None = None
        for asked in self._asked:
            start, serial, is_retry = asked
            dealt = answered[start]
            for attempt in self._worker.attempts_of(start, dealt):
                which = attempt.number if start.request.scorer else serial or attempt.trial or 0
                turns.append((attempt, (attempt.item_key, which)))
            if not is_retry:
                self._allowance -= len(dealt.started)
            if isinstance(dealt.refusal, Vetoed):
                fault = fault or dealt.refusal
                vetoed.append(asked)
            elif dealt.refusal and not isinstance(dealt.refusal, PoolBusy | PoolComplete):
                if not self._worker.is_retired(start.request.item):
                    fault = fault or dealt.refusal
            elif is_retry or serial:
                continue  # if refused, another worker has it, or it has failed too often
            elif dealt.started:
                request = start.request
                may_have_more = request.item is None or request.scorer or request.repeat > 1
                going_on += [request.item] if may_have_more else []
            elif isinstance(dealt.refusal, OnlyFailuresLeft):
                self._stuck.add(start.request.item)
            elif isinstance(dealt.refusal, PoolBusy):
                if isinstance(dealt.refusal, HeldElsewhere):
                    self._held_elsewhere = str(dealt.refusal)
                self._blocked.append(start.request.item)
        if self._round.request.scorer:  # few items have a second answer, and batches stay full
            self._targets.extend(going_on)
        else:
            self._targets.extendleft(reversed(going_on))
        self._asked = vetoed
        self.take_back()
        if turns:
            self._round.note_start()
        return turns, fault

    def take_back(self) -> None:
        """What was asked could not be committed, and is to be asked again."""
        for start, serial, is_retry in reversed(self._asked):
            item = start.request.item
            if is_retry and item and start.named:
                goal = start.named.key, serial or start.retry or 0
                heapq.heappush(self._retries, _Retry(0, goal, item))
            elif serial and item:
                self._replays.appendleft(item)
            else:
                self._targets.appendleft(item)
        self._asked = []

    def look_again(self) -> None:
        """An attempt has ended, here or perhaps elsewhere, so what was reserved may be open."""
        self._targets.extendleft(reversed(self._blocked))
        self._blocked.clear()

    def pause(self, *, idle: bool) -> float | Ending:
        """The most seconds to wait before asking again, or why the run is over.

        `idle` says that none of this run's attempts is running.
        """
        if self._watched:
            self._take_up_answers()
        if self._allowance > 0 and (self._targets or self._replays):
            return 0
        blocked = bool(self._allowance > 0 and self._blocked)
        pause_s = max(0, self._retries[0].due - time.monotonic()) if self._retries else math.inf
        if self._watched and self._allowance > 0:
            return min(pause_s, POLL_S if self._options["wait"] else math.inf)
        if blocked and self._round.bookmark.following:
            if not self._follows():
                self.look_again()
                return 0
            return min(pause_s, POLL_S if self._options["wait"] else math.inf)
        if blocked and idle:
            self._round.say_if_held_here()
            if self._held_elsewhere != self._said_held:
                notice(self._held_elsewhere)
                self._said_held = self._held_elsewhere
        if blocked and (
            self._options["wait"]
            or (idle and not self._said_held and self._round.holder_may_be_dead())
        ):
            if idle and not self._said_waiting:
                notice("the rest is reserved: waiting to see its workers finish or die")
                self._said_waiting = True
            return min(pause_s, POLL_S)
        if self._retries or not idle:
            return pause_s
        if self._targets or self._blocked or self._replays:
            return "busy" if blocked else "limit"
        return "failures" if self._stuck else "complete"

    def retry_later(self, attempt: Attempt, goal: Goal) -> float | None:
        """Note an error. Returns the delay in seconds, if it will be tried again."""
        failures = self._failures[goal] = self._failures.get(goal, 0) + 1
        if failures > self._options["retries"]:
            return None
        delay_s = delay_after(failures)
        heapq.heappush(self._retries, _Retry(time.monotonic() + delay_s, goal, attempt.item.id))
        return delay_s

    def _take_up_answers(self) -> None:
        """Ask only for the named items that have a new answer, and not for all at each one."""
        follows, history = self._follows(), History(self._worker.store)  # in this order
        for event in history.events(self._seen):
            answered = event.kind == "completed" and event.data["item"] in self._watched
            if answered and event.data["participant"] == self._round.request.participant:
                self._targets.append(event.data["item"])
        self._seen = history.seal.position
        if not follows:
            self._watched = set()

    def _ask_again(self, retry: _Retry) -> int:
        for target in self._stuck & {None, retry.item}:  # a success may open further trials
            self._stuck.remove(target)
            self._targets.append(target)
        _, trial = retry.goal
        return self._ask(retry.item, serial=min(trial, 0), retry=trial)

    def _ask(
        self, item: str | None, *, count: int = 1, serial: int = 0, retry: int | None = None
    ) -> int:
        """Returns the number of attempts asked for, which is 0 if the item has been retired."""
        request = self._round.request
        if item is not None:
            request = request.naming(item, replay=serial < 0)
        try:
            start = self._worker.prepare(request, self._round.bookmark, count, retry, self._veto)
        except InputError:
            if self._worker.is_retired(item):
                return 0
            raise
        self._asked.append(_Asked(start, serial, retry is not None))
        return count

    def _live(self, names: Iterable[str]) -> list[str]:
        """The ids of those that are not retired. A name that is unknown is refused."""
        ids = []
        for name in names:
            try:
                ids.append(self._worker.pool.find(name).id)
            except InputError as refusal:
                entries_named(History(self._worker.store), name)
                self.retired.append(refusal)
        return ids

    def _replayable(self, item_id: str) -> str:
        """Checked now, so that a run is not refused half-way."""
        entry, participant = self._worker.pool.find(item_id), self._round.request.participant
        tries = self._worker.store.read(lambda db: db.tries(participant, entry.key, 0))
        Track(entry, tries).require_result(participant)
        return item_id
