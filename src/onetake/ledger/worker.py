"""A worker: the open handle that reserves items and records how their attempts end."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from onetake.errors import InputError, OnetakeError, PoolBusy, PoolComplete, StorageError
from onetake.ledger import lifecycle
from onetake.ledger.attempt import Attempt, outcome_of
from onetake.ledger.history import History
from onetake.ledger.outcome import Outcome
from onetake.ledger.pool import Pool, relative
from onetake.ledger.provenance import circumstances
from onetake.ledger.records import Fact, Plan, PoolEntry, Slot, Status
from onetake.ledger.request import Request
from onetake.ledger.store import Store, Transaction
from onetake.text import counted, listed, mask_command, notice, slug

POLL_S = 0.25  # other processes have no way to wake one that waits for them


class ItemChanged(InputError):
    """A file item was not what the pool was made with. Its attempt has ended in error."""

    attempt: Attempt

    def __reduce__(self) -> tuple[Any, ...]:
        return InputError, self.args, {"path": self.path}  # an attempt stays in its process


class Worker:
    """Safe to share between threads, and may hold many attempts.

    `keep_in_step` is called before each reservation, where it may refuse, and after each change.
    """

    def __init__(self, store: Store, pool: Pool, keep_in_step: Callable[[], None] | None) -> None:
        self.store = store
        self.pool = pool
        self._keep_in_step = keep_in_step
        self._circumstances: dict[str, Any] = {}
        self._unended: dict[str, tuple[int, str]] = {}  # each attempt's process and worker

    def reserve(self, request: Request, set_aside: set[int] | None = None) -> Attempt:
        """Start an attempt, or raise `PoolComplete` or `PoolBusy`.

        Failed trials of the items in `set_aside` are passed over, and if this attempt does not
        complete, its item's key is added to that set.
        """
        set_aside = set() if set_aside is None else set_aside
        if self._keep_in_step:
            self._keep_in_step()
        described: list[Fact] = []
        try:
            started, entry = self._start(request, set_aside, described)
            folder = request.output and request.output / _folder_name(started)
            record = partial(self._end, started, set_aside)
            attempt = Attempt(started, self.pool.item(entry), folder, record)
            self.changed()
            self._check(attempt)
        except BaseException as error:
            # The start may have been committed, and the caller will have no handle to end it.
            if described and described[-1]["attempt"] in self._unended:
                with contextlib.suppress(OnetakeError):
                    self._end(described[-1], set_aside, outcome_of(error))
            raise
        return attempt

    def changed(self) -> None:
        """Follow a commit. The commit stands, so a failure here is reported and not raised."""
        if self._keep_in_step:
            try:
                self._keep_in_step()
            except OnetakeError as error:
                notice(f"recorded, but the export was not refreshed: {error}")

    def abort_running(self, reason: str) -> None:
        """Abort all that this process has reserved through this worker and not ended."""
        if mine := {worker for pid, worker in list(self._unended.values()) if pid == os.getpid()}:
            outcome = Outcome.unfinished("aborted", reason)
            self.store.transact(lambda tx: lifecycle.end_all(tx, mine, outcome))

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
        self, request: Request, set_aside: set[int], described: list[Fact]
    ) -> tuple[Fact, PoolEntry]:
        named = None if request.item is None else self.pool.find(request.item)
        if self._circumstances.get("pid") != os.getpid():
            self._circumstances = circumstances()
        worker = self.store.enlist()

        def describe(slot: Slot, plan: Plan) -> Fact:
            described.append(started := self._describe(request, worker, slot, plan))
            self._unended[started["attempt"]] = os.getpid(), worker
            return started

        def work(tx: Transaction) -> tuple[Fact, PoolEntry] | list[Fact]:
            # Recovery commits by itself: it must stand even if the request is then refused.
            return lifecycle.abandon_dead(tx) or lifecycle.start(
                tx, request, named, set_aside, describe
            )

        while isinstance(answer := self.store.transact(work, durable=False), list):
            ids = listed(abandoned["item"] for abandoned in answer)
            notice(f"a worker died: {counted(len(answer), 'attempt')} abandoned, on {ids}")
            self.changed()
        return answer

    def _describe(self, request: Request, worker: str, slot: Slot, plan: Plan) -> Fact:
        chosen = "replay" if request.replay else "named" if request.item else request.order
        provenance = {**self._circumstances, "seed": plan.seed, "chosen": chosen}
        if request.command is not None:
            provenance["command"] = mask_command(request.command)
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

    def _end(self, started: Fact, set_aside: set[int], outcome: Outcome) -> Status:
        if outcome.status != "completed":
            set_aside.add(started["item_key"])  # before the commit lets another thread at it
        before = self.store.transact(lambda tx: lifecycle.end(tx, started, outcome))
        self._unended.pop(started["attempt"], None)
        if before is None:
            raise StorageError(
                f"{self.store.location} has no record that attempt {started['attempt']} started. "
                "It was replaced or rolled back meanwhile. Keep the result and `onetake import` it."
            )
        self.changed()
        repeated = before == outcome.status and self._recorded(started) == outcome
        return "running" if repeated else before

    def _recorded(self, started: Fact) -> Outcome:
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
            except PoolBusy:
                if not self.holder_may_be_dead():
                    return
                time.sleep(POLL_S)
            else:
                yield attempt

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


def _folder_name(started: Fact) -> str:
    return attempt_name(
        started["participant"], started["item"], started["number"], started["attempt"]
    )


def attempt_name(participant: str, item_id: str, number: int, attempt_id: str) -> str:
    """A file name for an attempt: readable, valid on every system, and never used twice."""
    return f"{slug(participant)}-{slug(item_id)}-{number}-{slug(attempt_id)}"
