"""Which attempt a run starts next, and when it has none left to start."""

import heapq
import math
import time
from collections import deque
from dataclasses import replace
from typing import NamedTuple

from onetake.errors import InputError, PoolBusy, PoolComplete
from onetake.ledger.attempt import Attempt
from onetake.ledger.lifecycle import OnlyFailuresLeft
from onetake.ledger.placement import Track
from onetake.ledger.worker import POLL_S, ItemChanged, Round, Worker
from onetake.runner.options import Options
from onetake.runner.result import Ending
from onetake.text import notice

FIRST_DELAY_S = 0.5
LONGEST_DELAY_S = 60.0

Goal = tuple[int, int]
"""What retries have in common: an item's key, and a trial or a replay's negative serial number."""


class Turn(NamedTuple):
    """A reserved attempt. With a `refusal`, its item had changed and it has already failed."""

    attempt: Attempt
    goal: Goal
    refusal: str | None = None


class _Retry(NamedTuple):
    due: float
    goal: Goal
    item: str


class Agenda:
    """Due retries come first, then replays, then the named items or the whole pool.

    One thread at a time may call `next`. Any thread may call `retry_later`.
    """

    def __init__(self, worker: Worker, options: Options) -> None:
        self._store = worker.store
        self._options = options
        self._round = Round(
            worker, replace(options.request, scoring_timeout=options.scoring_timeout)
        )
        self._replays = deque(_replayable(worker, options, name) for name in options.replays)
        named = [worker.pool.find(name).id for name in options.items]
        self._targets: dict[str | None, None] = dict.fromkeys(named)  # None is the whole pool
        if not options.items and not options.replays:
            self._targets[None] = None
        self._stuck: set[str | None] = set()
        self._failures: dict[Goal, int] = {}
        self._new_retries: deque[_Retry] = deque()
        self._retries: list[_Retry] = []
        self._allowance = options.limit or math.inf
        self._said_waiting = False

    def next(self, *, idle: bool) -> Turn | float | Ending:
        """An attempt; or the most seconds to wait for a running one to end; or why it is over.

        `idle` says that none of this run's attempts was running before the call.
        """
        if turn := self._retry() or self._fresh():
            return turn
        blocked = bool(self._allowance > 0 and self._targets)
        pause_s = self._retries[0].due - time.monotonic() if self._retries else math.inf
        if blocked and idle:
            self._round.say_if_held_here()
        if blocked and (self._options.wait or (idle and self._round.holder_may_be_dead())):
            if idle and not self._said_waiting:
                notice("the rest is reserved by other workers: waiting to see them finish or die")
                self._said_waiting = True
            return min(pause_s, POLL_S)
        if self._retries or not idle:
            return pause_s
        if self._targets or self._replays:
            return "busy" if blocked else "limit"
        return "failures" if self._stuck else "complete"

    def retry_later(self, turn: Turn) -> float | None:
        """Note an error. Returns the delay in seconds, if it will be tried again."""
        failures = self._failures[turn.goal] = self._failures.get(turn.goal, 0) + 1
        if failures > self._options.retries:
            return None
        delay_s = min(FIRST_DELAY_S * (1 << min(failures - 1, 16)), LONGEST_DELAY_S)
        self._new_retries.append(
            _Retry(time.monotonic() + delay_s, turn.goal, turn.attempt.item.id)
        )
        return delay_s

    def _fresh(self) -> Turn | None:
        if self._allowance <= 0:
            return None
        if self._replays:
            serial = -len(self._replays)
            turn: Turn | None = self._reserve(self._replays.popleft(), serial)
        else:
            turn = self._open_trial()
        self._allowance -= turn is not None
        return turn

    def _open_trial(self) -> Turn | None:
        """Targets that are done with are dropped, so those that stay are reserved by someone."""
        dropped = []
        try:
            for target in self._targets:
                try:
                    return self._reserve(target)
                except PoolComplete:
                    dropped.append(target)
                except OnlyFailuresLeft:
                    dropped.append(target)
                    self._stuck.add(target)
                except PoolBusy:
                    continue
            return None
        finally:
            for target in dropped:
                del self._targets[target]

    def _retry(self) -> Turn | None:
        while self._new_retries:
            heapq.heappush(self._retries, self._new_retries.popleft())
        while self._retries and self._retries[0].due <= time.monotonic():
            retry = heapq.heappop(self._retries)
            for target in self._stuck & {None, retry.item}:  # a success may open further trials
                self._stuck.remove(target)
                self._targets[target] = None
            if turn := self._reserve_again(retry):
                if turn.goal not in self._failures:  # a new trial of the item was ahead of it
                    heapq.heappush(self._retries, retry)
                    self._allowance -= 1
                return turn
        return None

    def _reserve_again(self, retry: _Retry) -> Turn | None:
        key, serial = retry.goal
        self._round.set_aside.discard(key)
        try:
            return self._reserve(retry.item, serial)
        except (PoolBusy, PoolComplete):
            return None  # another worker has it, or it has failed `max_attempts` times
        except InputError:
            if self._store.read(lambda db: db.entry(retry.item)):
                raise
            return None  # it was retired meanwhile
        finally:
            self._round.set_aside.add(key)

    def _reserve(self, item: str | None, serial: int = 0) -> Turn:
        request, refusal = self._round.request, None
        if (request.item, request.replay) != (item, serial < 0):
            self._round.request = replace(request, item=item, replay=serial < 0)
        try:
            attempt = self._round.reserve()
        except ItemChanged as changed:
            attempt, refusal = changed.attempt, str(changed)
        return Turn(attempt, (attempt.item_key, attempt.trial or serial), refusal)


def _replayable(worker: Worker, options: Options, name: str) -> str:
    """The id of an item to replay. Checked now, so that a run is not refused half-way."""
    entry, participant = worker.pool.find(name), options.request.participant
    tries = worker.store.read(lambda db: db.tries(participant, entry.key, 0))
    Track(entry, tries).replay(participant)
    return entry.id
