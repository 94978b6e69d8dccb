"""A worker: the open handle that reserves items and records how their attempts end."""

import contextlib
import os
import threading
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

from onetake.errors import InputError, OnetakeError, PoolBusy, StorageError
from onetake.ledger import lifecycle
from onetake.ledger.attempt import Attempt, outcome_of
from onetake.ledger.batching import Batcher
from onetake.ledger.conditions import Conditions
from onetake.ledger.dealing import Bookmark, Start
from onetake.ledger.lifecycle import End
from onetake.ledger.outcome import Outcome
from onetake.ledger.pool import Pool, relative
from onetake.ledger.provenance import circumstances
from onetake.ledger.records import AttemptRecord, AttemptStatus, EventBody, Plan, PoolEntry, Slot
from onetake.ledger.request import Request
from onetake.ledger.store import Store, Transaction
from onetake.ledger.views import History
from onetake.masking import mask_command
from onetake.text import counted, listed, notice, slug

_UNACKNOWLEDGED = Outcome("aborted", reason="its start was not acknowledged")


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
    bookmark: Bookmark


class _Changes(NamedTuple):
    ends: Sequence[End]
    starts: Sequence[Start]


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
        self._batcher = Batcher(self._commit)

    def reserve(self, request: Request, bookmark: Bookmark | None = None) -> Attempt:
        """Start one attempt, or raise `PoolComplete` or `PoolBusy`."""
        start = self.prepare(request, bookmark or Bookmark())
        try:
            self.commit((), [start])
            if start.refusal:
                raise start.refusal
            (attempt,) = self.attempts_of(start)
            if attempt.item.path is not None:
                self._check(attempt)
        except BaseException as error:
            if type(error) is PoolBusy and (own := self.held_here(request, start.bookmark)):
                raise PoolBusy(how_to_release(own)) from None
            self.withdraw([start], error)
            raise
        return attempt

    def prepare(
        self, request: Request, bookmark: Bookmark, count: int = 1, retry: int | None = None
    ) -> Start:
        """Do all that a start needs outside its transaction."""
        named = None if request.item is None else self._find(request.item)
        provenance = self._provenance(request)
        self._names.add(worker := self.store.enlist())
        held = _Held(provenance["pid"], worker, threading.current_thread(), bookmark)
        describe = partial(self._describe, request, held, provenance)
        return Start(request, bookmark, describe, named, count, retry)

    def commit(self, ends: Sequence[End], starts: Sequence[Start]) -> None:
        """Answer these in one transaction, along with whatever other threads have ready.

        After an error the ends may be repeated, and the starts must be withdrawn.
        """
        for end in ends:
            if end.outcome.status != "completed" and (held := _held.get(end.started["attempt"])):
                held.bookmark.set_aside.add(end.started["item_key"])  # before it can be dealt again
        self._batcher.submit(_Changes(ends, starts))
        for start in starts:
            if start.started:
                for message in start.notices:
                    notice(message)
                self._conditions.announce(start.request.participant)

    def attempts_of(self, start: Start) -> list[Attempt]:
        output = start.request.output
        return [
            Attempt(
                started, self.pool.item(entry), output and output / _folder_name(started), self._end
            )
            for started, entry in start.started
        ]

    def withdraw(self, starts: Sequence[Start], error: BaseException) -> None:
        """End what these may have started, since nobody will get the handles."""
        bodies = (started for start in starts for started, _ in start.started)
        if ends := [End(body, outcome_of(error)) for body in bodies if body["attempt"] in _held]:
            with contextlib.suppress(OnetakeError):
                self.commit(ends, ())

    def answer_to(self, end: End) -> AttemptStatus:
        """`running` if a committed end counts, or else the status that kept it out."""
        if end.before is None:
            raise StorageError(
                f"{self.store.location} has no record that attempt {end.started['attempt']} "
                "started. It was replaced or rolled back meanwhile. Keep the result and "
                "`onetake import` it."
            )
        repeated = end.before == end.outcome.status and self._recorded(end.started) == end.outcome
        return "running" if repeated else end.before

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
        self, request: Request, bookmark: Bookmark, caller: threading.Thread | None = None
    ) -> list[AttemptRecord]:
        """The attempts in this request's way that the caller's own program has left running.

        Those of the caller's round, and of other threads that are still at work, will be ended.
        """
        idle = (caller or threading.current_thread(), threading.main_thread())
        left = {
            attempt_id
            for attempt_id, held in list(_held.items())
            if held.pid == os.getpid()
            and held.bookmark is not bookmark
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

    def _commit(self, batch: Sequence[_Changes]) -> None:
        ends = [end for changes in batch for end in changes.ends]
        starts = [start for changes in batch for start in changes.starts]
        # Left from a batch that failed, which may yet have been committed.
        ends += [End(body, _UNACKNOWLEDGED) for start in starts for body, _ in start.started]
        answerable = list(starts)

        def work(tx: Transaction) -> list[EventBody]:
            _forget_starts(starts)
            abandoned = lifecycle.abandon_dead(tx, self.store.folder) if starts else []
            lifecycle.end_and_start(tx, ends, answerable)
            return abandoned

        while True:
            try:
                abandoned = self.store.transact(work, durable=bool(ends))
                break
            except lifecycle.Refused as refused:
                answerable.remove(refused.start)
        for end in ends:
            _held.pop(end.started["attempt"], None)
        for start in answerable:
            start.bookmark.advance(len(start.started))
            start.bookmark.track = start.track
        if abandoned:
            ids = listed(each["item"] for each in abandoned)
            notice(f"a worker died: {counted(len(abandoned), 'attempt')} abandoned, on {ids}")

    def _find(self, name: str) -> PoolEntry:
        try:
            return self.pool.find(name)
        except InputError:  # an export that is kept in step may have gained it
            self.store.transact(lambda tx: tx.require_current(), durable=False)
            return self.pool.find(name)

    def _provenance(self, request: Request) -> dict[str, Any]:
        if self._circumstances.get("pid") != os.getpid():
            self._circumstances = circumstances()
        chosen = "replay" if request.replay else "named" if request.item else request.order
        provenance = {**self._circumstances, "seed": None, "chosen": chosen}
        if request.command is not None:
            provenance["command"] = _masked(tuple(request.command))
        provenance.update(self._conditions.of(request, provenance["git"]))
        return provenance

    def _describe(
        self, request: Request, held: _Held, provenance: dict[str, Any], slot: Slot, plan: Plan
    ) -> EventBody:
        started = lifecycle.starting(
            request.participant,
            slot,
            lifecycle.new_id(),
            worker=held.worker,
            config=request.config,
            meta=request.meta,
            provenance=provenance | {"seed": plan.seed},
        )
        if request.output is not None:
            folder, home = request.output / _folder_name(started), self.store.folder
            started["provenance"]["output"] = relative(folder, home) if home else str(folder)
        _held[started["attempt"]] = held
        return started

    def _end(self, started: EventBody, outcome: Outcome) -> AttemptStatus:
        self.commit([end := End(started, outcome)], ())
        return self.answer_to(end)

    def _recorded(self, started: EventBody) -> Outcome:
        """What is stored, for a call that is repeated after its commit was not acknowledged."""
        self.store.sync()
        key = started["participant"], started["item_key"], started["number"]
        attempt = History(self.store).attempt(*key)
        return Outcome(attempt.status, attempt.score, attempt.result, attempt.reason)


def _forget_starts(starts: Sequence[Start]) -> None:
    """Before a transaction's work is run again: what it chose was not committed."""
    for start in starts:
        for started, _ in start.started:
            _held.pop(started["attempt"], None)
        if start.started:
            start.bookmark.cursors.clear()
        start.started = []


def how_to_release(own: list[AttemptRecord]) -> str:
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
