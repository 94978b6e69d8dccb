"""A worker: the open handle that reserves items and records how their attempts end."""

import contextlib
import os
import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

from onetake.errors import InputError, OnetakeError, PoolBusy, PoolComplete, StorageError
from onetake.ledger import lifecycle
from onetake.ledger.attempt import Attempt, outcome_of
from onetake.ledger.conditions import Conditions
from onetake.ledger.outcome import Outcome
from onetake.ledger.pool import Pool, relative
from onetake.ledger.provenance import circumstances
from onetake.ledger.records import AttemptRecord, AttemptStatus, EventBody, Plan, PoolEntry, Slot
from onetake.ledger.request import Request
from onetake.ledger.store import Store, Transaction
from onetake.ledger.views import History
from onetake.masking import mask_command
from onetake.text import counted, listed, notice, slug

POLL_S = 0.25  # other processes have no way to wake one that waits for them


class ItemChanged(InputError):
    """A file item was not what the pool was made with. Its attempt has ended in error."""

    attempt: Attempt

    def __reduce__(self) -> tuple[Any, ...]:
        return InputError, self.args, {"path": self.path}  # an attempt stays in its process


class _Held(NamedTuple):
    """An attempt that was started here and has not ended."""

    pid: int
    worker: str
    thread: threading.Thread
    set_aside: set[int]  # its round's, which tells one round's attempts from another's


# Of every handle: a notebook's cell that is run again opens a new one, and loses the old.
_held: dict[str, _Held] = {}


class Worker:
    """Safe to share between threads, and may hold many attempts."""

    def __init__(self, store: Store, pool: Pool) -> None:
        self.store = store
        self.pool = pool
        self._circumstances: dict[str, Any] = {}
        self._names: set[str] = set()
        self._conditions = Conditions(store)

    def reserve(self, request: Request, set_aside: set[int] | None = None) -> Attempt:
        """Start an attempt, or raise `PoolComplete` or `PoolBusy`.

        Failed trials of the items in `set_aside` are passed over, and if this attempt does not
        complete, its item's key is added to that set.
        """
        set_aside = set() if set_aside is None else set_aside
        described: list[EventBody] = []
        try:
            started, entry = self._start(request, set_aside, described)
            folder = request.output and request.output / _folder_name(started)
            record = partial(self._end, started, set_aside)
            attempt = Attempt(started, self.pool.item(entry), folder, record)
            self._check(attempt)
        except BaseException as error:
            if type(error) is PoolBusy and (own := self.held_here(request, set_aside)):
                raise PoolBusy(_how_to_release(own)) from None
            # The start may have been committed, and the caller will have no handle to end it.
            if described and described[-1]["attempt"] in _held:
                with contextlib.suppress(OnetakeError):
                    self._end(described[-1], set_aside, outcome_of(error))
            raise
        return attempt

    def abort_running(self, reason: str, *, of_any_handle: bool = False) -> int:
        """Abort and count what this process has reserved through this worker, and not ended."""
        held = [each for each in list(_held.values()) if each.pid == os.getpid()]
        mine = {each.worker for each in held if of_any_handle or each.worker in self._names}
        if not mine:
            return 0
        outcome, home = Outcome.unfinished("aborted", reason), self.store.folder
        endings = self.store.transact(lambda tx: lifecycle.end_all(tx, mine, outcome, home))
        for ending in endings:
            _held.pop(ending["attempt"], None)
        return len(endings)

    @property
    def has_reserved(self) -> bool:
        return bool(self._names)

    def held_here(
        self, request: Request, set_aside: set[int], caller: threading.Thread | None = None
    ) -> list[AttemptRecord]:
        """The attempts in this request's way that the caller's own program has left running.

        Those of the caller's round, and of other threads that are still at work, will be ended.
        """
        idle = (caller or threading.current_thread(), threading.main_thread())
        left = {
            attempt_id
            for attempt_id, held in list(_held.items())
            if held.pid == os.getpid()
            and held.set_aside is not set_aside
            and (held.thread in idle or not held.thread.is_alive())
        }
        running = self.store.read(lambda db: db.running()) if left else []
        own = (a for a in running if a.id in left and a.participant == request.participant)
        return [attempt for attempt in own if request.item in (None, attempt.item)]

    def _check(self, attempt: Attempt) -> None:
        """After the reservation, so that hashing a large item holds up nobody else."""
        try:
            self.pool.check(attempt.item)
        except InputError as error:
            attempt.fail(str(error))
            refusal = ItemChanged(str(error), path=error.path)
            refusal.attempt = attempt
            raise refusal from None

    def _start(
        self, request: Request, set_aside: set[int], described: list[EventBody]
    ) -> tuple[EventBody, PoolEntry]:
        named = None if request.item is None else self._find(request.item)
        if self._circumstances.get("pid") != os.getpid():
            self._circumstances = circumstances()
        provenance = self._provenance(request)
        self._names.add(worker := self.store.enlist())

        def describe(slot: Slot, plan: Plan) -> EventBody:
            started = self._describe(request, worker, slot, provenance | {"seed": plan.seed})
            described.append(started)
            thread = threading.current_thread()
            _held[started["attempt"]] = _Held(os.getpid(), worker, thread, set_aside)
            return started

        def work(tx: Transaction) -> tuple[EventBody, PoolEntry] | list[EventBody]:
            # Recovery commits by itself: it must stand even if the request is then refused.
            return lifecycle.abandon_dead(tx, self.store.folder) or lifecycle.start(
                tx, request, named, set_aside, describe
            )

        while isinstance(answer := self.store.transact(work, durable=False), list):
            ids = listed(abandoned["item"] for abandoned in answer)
            notice(f"a worker died: {counted(len(answer), 'attempt')} abandoned, on {ids}")
        self._conditions.announce(request.participant)
        return answer

    def _find(self, name: str) -> PoolEntry:
        try:
            return self.pool.find(name)
        except InputError:  # an export that is kept in step may have gained it
            self.store.transact(lambda tx: tx.require_current(), durable=False)
            return self.pool.find(name)

    def _provenance(self, request: Request) -> dict[str, Any]:
        chosen = "replay" if request.replay else "named" if request.item else request.order
        provenance = {**self._circumstances, "seed": None, "chosen": chosen}
        if request.command is not None:
            provenance["command"] = _masked(tuple(request.command))
        return provenance | self._conditions.of(request, provenance["git"])

    def _describe(
        self, request: Request, worker: str, slot: Slot, provenance: EventBody
    ) -> EventBody:
        started = lifecycle.starting(
            request.participant,
            slot,
            lifecycle.new_id(),
            worker=worker,
            config=request.config,
            meta=request.meta,
            provenance=provenance,
        )
        if request.output is not None:
            folder, home = request.output / _folder_name(started), self.store.folder
            provenance["output"] = relative(folder, home) if home else str(folder)
        return started

    def _end(self, started: EventBody, set_aside: set[int], outcome: Outcome) -> AttemptStatus:
        if outcome.status != "completed":
            set_aside.add(started["item_key"])  # before the commit lets another thread at it
        before = self.store.transact(lambda tx: lifecycle.end(tx, started, outcome))
        _held.pop(started["attempt"], None)
        if before is None:
            raise StorageError(
                f"{self.store.location} has no record that attempt {started['attempt']} started. "
                "It was replaced or rolled back meanwhile. Keep the result and `onetake import` it."
            )
        repeated = before == outcome.status and self._recorded(started) == outcome
        return "running" if repeated else before

    def _recorded(self, started: EventBody) -> Outcome:
        """What is stored, for a call that is repeated after its commit was not acknowledged."""
        self.store.sync()
        key = started["participant"], started["item_key"], started["number"]
        attempt = History(self.store).attempt(*key)
        return Outcome(attempt.status, attempt.score, attempt.result, attempt.reason)


class Round:
    """One pass over a pool, which never comes back to a trial that failed in it.

    To try a failed item again, discard its `item_key` from `set_aside`.
    """

    def __init__(self, worker: Worker, request: Request) -> None:
        self._worker = worker
        self.request = request
        self.set_aside: set[int] = set()
        self._absent_since: float | None = None
        self._caller = threading.current_thread()
        self._said_held_here = False

    def reserve(self) -> Attempt:
        attempt = self._worker.reserve(self.request, self.set_aside)
        if self.request.seed is not None or self.request.allow_change:
            # Said once: two rounds that disagree would otherwise undo each other at every step.
            self.request = replace(self.request, seed=None, allow_change=False)
        self._absent_since = None
        return attempt

    def each(self) -> Iterator[Attempt]:
        """Attempts until none can be had, even after waiting to see whether a holder has died."""
        while True:
            try:
                attempt = self.reserve()
            except (PoolComplete, lifecycle.OnlyFailuresLeft):
                return
            except ItemChanged as changed:
                notice(f"{changed.attempt} failed: {changed}")
            except PoolBusy:
                self.say_if_held_here()
                if not self.holder_may_be_dead():
                    return
                time.sleep(POLL_S)
            else:
                yield attempt

    def say_if_held_here(self) -> None:
        """Say once that waiting is no use, if this very program is in the way."""
        whole_pool = replace(self.request, item=None, replay=False)
        if not self._said_held_here and (
            own := self._worker.held_here(whole_pool, self.set_aside, self._caller)
        ):
            self._said_held_here = True
            notice(_how_to_release(own))

    def holder_may_be_dead(self) -> bool:
        """Whether a holder is missing, and has not yet had all its time to come back."""
        store = self._worker.store
        running = store.read(lambda db: db.running())
        holders = {each.worker for each in running if each.participant == self.request.participant}
        if not store.absent(set(filter(None, holders))):
            self._absent_since = None
            return False
        if self._absent_since is None:
            self._absent_since = time.monotonic()
        return time.monotonic() - self._absent_since < store.grace_s() + POLL_S


def _how_to_release(own: list[AttemptRecord]) -> str:
    return (
        f"this process itself has reserved {listed(attempt.item for attempt in own)} for "
        f"{own[0].participant!r}, and has not ended {counted(len(own), 'attempt')}. Complete or "
        "abort them. If they were dropped, `registry.abort_running()` releases them, as does "
        "closing the registry that reserved them."
    )


@lru_cache(maxsize=16)
def _masked(command: tuple[str, ...]) -> list[str]:
    return mask_command(command)


def _folder_name(started: EventBody) -> str:
    return attempt_name(
        started["participant"], started["item"], started["number"], started["attempt"]
    )


def attempt_name(participant: str, item_id: str, number: int, attempt_id: str) -> str:
    """A file name for an attempt: readable, valid on every system, and never used twice."""
    return f"{slug(participant)}-{slug(item_id)}-{number}-{slug(attempt_id)}"
