"""A worker: the open handle that reserves items and records how their attempts end."""

import contextlib
import os
import threading
import time
from collections.abc import Container, Iterable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from onetake.errors import InputError, OnetakeError, PoolBusy, StorageError
from onetake.ledger import lifecycle
from onetake.ledger.attempt import Attempt, outcome_of
from onetake.ledger.batching import Batcher
from onetake.ledger.chain import EMPTY
from onetake.ledger.judgements import Answer, Unjudged, id_in, judging
from onetake.ledger.lifecycle import Answers, End
from onetake.ledger.outcome import Outcome
from onetake.ledger.pool import Pool, relative
from onetake.ledger.provenance import circumstances
from onetake.ledger.records import AttemptRecord, AttemptStatus, EventBody, PoolEntry, Slot
from onetake.ledger.request import Request
from onetake.ledger.reservation import Bookmark, Dealt, Holder, Start, Veto, set_aside_key
from onetake.ledger.setups import conditions_of
from onetake.ledger.store import Reader, Store, Transaction
from onetake.ledger.views import History
from onetake.masking import mask_command
from onetake.sources.item import Item
from onetake.system.processes.forks import fork_count
from onetake.text import counted, listed, notice, quoted, slug

IDLE_PATIENCE_S = 65.0  # longer than the longest delay of a retry

_POLL_S = 0.25


class ItemChanged(InputError):
    """A file item was not what the pool was made with. Its attempt has ended in error."""

    attempt: Attempt

    def __reduce__(self) -> tuple[Any, ...]:
        return InputError, self.args, {"path": self.path}  # an attempt stays in its process


class _Held(NamedTuple):
    """An attempt that was started here and has not ended."""

    start: Start
    started: EventBody
    entry: PoolEntry


class _Changes(NamedTuple):
    ends: Sequence[End]
    starts: Sequence[Start]


# Of every handle: a notebook's cell that is run again opens a new one, and loses the old.
_held: dict[str, _Held] = {}


class Worker:
    """Safe to share between threads, and may hold many attempts.

    If it `is_synced`, each start goes to other clones before it is committed.
    """

    def __init__(self, store: Store, pool: Pool, *, is_synced: bool = False) -> None:
        self._is_synced = is_synced
        self.store = store
        self.pool = pool
        self._circumstances: dict[str, Any] = {}
        self._names: set[str] = set()
        self._batcher = Batcher(self._commit)
        self._unacknowledged: set[Start] = set()  # sent to the store; their callers have no answer
        self._saved: dict[str, Any] = {}  # each running attempt's last progress
        self._written: dict[str, Any] = {}  # and the last that went to the store from here
        self._quiet_since = EMPTY, 0.0
        self.runs: dict[object, Request] = {}  # of the runs that are going on

    def reserve(self, request: Request, bookmark: Bookmark | None = None) -> Attempt:
        """Start one attempt, or raise `PoolComplete` or `PoolBusy`."""
        start = self.prepare(request, bookmark or Bookmark())
        try:
            dealt = self.commit((), [start]).dealt[start]
            if dealt.refusal:
                raise dealt.refusal
            (attempt,) = self.attempts_of(start, dealt)
            if attempt.item.path is not None:
                self._check(attempt)
        except BaseException as error:
            if type(error) is PoolBusy and (own := self.held_here(request, start.bookmark)):
                raise PoolBusy(how_to_release(own)) from None
            self.withdraw([start], error)
            raise
        return attempt

    def prepare(
        self,
        request: Request,
        bookmark: Bookmark,
        count: int = 1,
        retry: int | None = None,
        veto: Veto | None = None,
    ) -> Start:
        """Do all that a start needs outside its transaction."""
        self.pool.check_line_ends()
        named = None if request.item is None else self._find(request.item)
        provenance = self._provenance(request)
        self._names.add(worker := self.store.enlist())
        holder = Holder(provenance["pid"], fork_count(), worker, threading.current_thread())
        describe = partial(self._describe, request, worker, provenance)
        may_take_over = request.take_over or not self._is_synced
        return Start(request, bookmark, holder, describe, named, count, retry, veto, may_take_over)

    def commit(self, ends: Sequence[End], starts: Sequence[Start]) -> Answers:
        """Answer these in one transaction, along with whatever other threads have ready.

        After an error the ends may be repeated, and the starts must be withdrawn.
        """
        for end in ends:
            own_id = id_in(end.started)
            if self.was_forked(end.started):
                self._read_progress(own_id)
            end.has_progress = own_id in self._saved
            if end.has_progress and end.outcome.result is None:
                end.outcome = end.outcome._replace(result=self._saved[own_id])
            end.outcome = self._masked(end.started, end.outcome)
            if end.outcome.status != "completed" and (held := _held.get(own_id)):
                # Before it can be dealt again.
                held.start.bookmark.set_aside.add(set_aside_key(end.started))
        answers = self._batcher.submit(_Changes(ends, starts))
        self._unacknowledged.difference_update(starts)
        for end in ends:
            self._saved.pop(id_in(end.started), None)
            self._written.pop(id_in(end.started), None)
        for dealt in map(answers.dealt.__getitem__, starts):
            for message in dealt.notices if dealt.started else ():
                notice(message)
        return answers

    def attempts_of(self, start: Start, dealt: Dealt) -> list[Attempt]:
        """The handles on what a committed start has started."""
        handles, output = [], start.request.output
        for started, slot in dealt.started:
            item, folder = self.pool.item(slot.entry), output and output / _folder_name(started)
            answer = self._answer(slot.attempt, item) if isinstance(slot, Unjudged) else None
            handles.append(Attempt(started, item, folder, self, answer))
        return handles

    def end(self, started: EventBody, outcome: Outcome) -> AttemptStatus:
        end = End(started, outcome)
        return self.answer_to(end, self.commit([end], ()).before[end])

    def note_progress(self, started: EventBody, progress: Any) -> None:
        """It counts at the attempt's end, even if it has not been written by then."""
        self._saved[id_in(started)] = progress

    def write_progress(self, of: Sequence[EventBody]) -> None:
        """Store what was last noted for these, so that it outlives a crash."""
        starts = {id_in(started): started for started in of}
        last = {own_id: self._saved.get(own_id) for own_id in starts}
        kept = {k: self._masked(starts[k], Outcome("running", result=last[k])) for k in starts}

        def keep(tx: Transaction) -> None:
            for own_id in [each for each in starts if tx.status(starts[each]) == "running"]:
                tx.save_progress(own_id, kept[own_id].result)

        self.store.transact(keep, durable=self._is_synced)  # which then does not fetch first
        self._written.update(each for each in last.items() if each[0] in self._saved)

    def was_forked(self, started: EventBody) -> bool:
        """Whether another process may have this attempt's handle, and so may have used it."""
        held = _held.get(id_in(started))
        return held is not None and held.start.holder.forks != fork_count()

    def catch_up(self, attempt: Attempt) -> None:
        """Tell a handle what a forked child has done with it."""
        if attempt.status == "running" and self.was_forked(started := attempt._started):
            attempt._saved = self._read_progress(id_in(started))
            if (found := self._recorded(started)).status not in ("running", "abandoned"):
                attempt._settle(found, self.end(started, found))

    def is_answering(self, participant: str) -> bool:
        """Whether a live worker of this participant has attempts running or still to start.

        One who has not begun is expected to.
        """
        if not self.store.read(lambda db: db.plans()).get(participant):
            return participant not in History(self.store).participants()
        if any(
            run.participant == participant and not run.scorer for run in list(self.runs.values())
        ):
            return True
        running = self.store.read(lambda db: db.running())
        busy = {each.worker for each in running if each.participant == participant and each.worker}
        if busy - self.store.absent(busy):
            return True
        others = self.store.read(lambda db: db.workers_with_work(participant)) - self._names
        if not others - self.store.absent(others):
            return False
        # Such a worker may be between two attempts, or may be an open notebook that is done.
        seal = History(self.store).seal
        if self._quiet_since[0] != seal:
            self._quiet_since = seal, time.monotonic()
        return time.monotonic() - self._quiet_since[1] < IDLE_PATIENCE_S

    def is_retired(self, item_id: str | None) -> bool:
        return item_id is not None and not self.store.read(lambda db: db.entry(item_id))

    def withdraw(self, starts: Sequence[Start], error: BaseException) -> None:
        """End what these may have started, since nobody will get the handles."""
        self._unacknowledged.difference_update(starts)
        # Aborted, and not set aside: it is no failure of the item's.
        outcome = outcome_of(error)._replace(status="aborted").masked()
        if ends := _ends_of(set(starts), outcome):
            with contextlib.suppress(OnetakeError):
                self._batcher.submit(_Changes(ends, ()))

    def answer_to(self, end: End, before: AttemptStatus | None) -> AttemptStatus:
        """`running` if a committed end counts, or else the status that kept it out."""
        if before is None:
            raise StorageError(
                f"{self.store.location} has no record that attempt {end.started['attempt']} "
                "started. It was replaced or rolled back meanwhile. Keep the result and "
                "`onetake import` it."
            )
        repeated = before == end.outcome.status and self._recorded(end.started) == end.outcome
        return "running" if repeated else before

    def abort_running(self, reason: str, *, of_any_handle: bool = False) -> int:
        """Abort and count what this process has reserved through this worker, and not ended."""
        holders = (each.start.holder for each in list(_held.values()))
        held = [each for each in holders if each.pid == os.getpid()]
        mine = {each.worker for each in held if of_any_handle or each.worker in self._names}
        if not mine:
            return 0
        outcome, home = Outcome.unfinished("aborted", reason), self.store.folder
        endings = self.store.transact(lambda tx: lifecycle.end_all(tx, mine, outcome, home))
        for ending in endings:
            _held.pop(id_in(ending), None)
        return len(endings)

    def abandon_missing(self, requests: Sequence[Request]) -> bool:
        """Whether a worker under one of these names was missing. It is given its time to return."""
        participants = {each.participant for each in requests if not each.scorer}
        scorers = {each.scorer for each in requests}

        def holders(db: Reader) -> set[str]:
            found = [each.worker for each in db.running() if each.participant in participants]
            found += [each.worker for each in db.running_judgements() if each.scorer in scorers]
            return set(filter(None, found)) - db.inherited_workers()

        if not self.store.absent(self.store.read(holders)):
            return False
        abandon = partial(lifecycle.abandon_dead, home=self.store.folder)
        deadline = time.monotonic() + self.store.grace_s()
        while True:
            _say_abandoned(self.store.transact(abandon, durable=False))
            if time.monotonic() >= deadline or not self.store.absent(self.store.read(holders)):
                return True
            time.sleep(_POLL_S)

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
            for attempt_id, (start, *_) in list(_held.items())
            if start.holder.pid == os.getpid()
            and start.bookmark is not bookmark
            and (start.holder.thread in idle or not start.holder.thread.is_alive())
        }
        running = self.store.read(lambda db: db.running()) if left else []
        own = (a for a in running if a.id in left and a.participant == request.participant)
        return [attempt for attempt in own if request.item in (None, attempt.item)]

    def _masked(self, started: EventBody, outcome: Outcome) -> Outcome:
        entry = held.entry if (held := _held.get(id_in(started))) else None
        return outcome.masked(lambda: self.pool.item(entry) if entry else None)

    def _read_progress(self, own_id: str) -> Any:
        if self._saved.get(own_id) is self._written.get(own_id):  # or else ours is the newer
            stored = self.store.read(lambda db: db.progress(own_id))
            self._saved[own_id] = self._written[own_id] = stored
        return self._saved[own_id]

    def _check(self, attempt: Attempt) -> None:
        """After the reservation, so that hashing a large item holds up nobody else."""
        try:
            self.pool.check(attempt.item)
        except InputError as error:
            attempt.fail(str(error))
            refusal = ItemChanged(str(error), path=error.path)
            refusal.attempt = attempt
            raise refusal from None

    def _commit(self, batch: Sequence[_Changes]) -> Answers:
        ends = [end for changes in batch for end in changes.ends]
        starts = [start for changes in batch for start in changes.starts]
        if ends and starts and self._is_synced:  # a result must not wait for the network
            before = self._commit([_Changes(ends, ())]).before
            return self._commit([_Changes((), starts)])._replace(before=before)
        if stale := self._unacknowledged.intersection(starts):  # they may have been committed
            self._transact(_ends_of(stale, lifecycle.UNACKNOWLEDGED), (), ())
            _forget((), stale)
        self._unacknowledged.update(starts)
        refused: dict[Start, Dealt] = {}
        while True:
            try:
                answers = self._transact(ends, starts, refused)
            except lifecycle.Refused as refusal:
                refused[refusal.start] = refusal.answer
            else:
                answers.dealt.update(refused)
                return answers

    def _transact(
        self, ends: Sequence[End], starts: Sequence[Start], refused: Container[Start]
    ) -> Answers:
        tries: list[list[str]] = []  # each time that the work is run, the ids that it chose

        def work(tx: Transaction) -> tuple[Answers, list[EventBody]]:
            if tries:
                _forget(tries[-1], starts)
            tries.append([])
            abandoned = lifecycle.abandon_dead(tx, self.store.folder) if starts else []
            answers = lifecycle.end_and_start(tx, ends, [s for s in starts if s not in refused])
            for start, dealt in answers.dealt.items():  # now, for the commit may go unanswered
                for started, slot in dealt.started:
                    tries[-1].append(id_in(started))
                    _held[id_in(started)] = _Held(start, started, slot.entry)
            return answers, abandoned

        try:
            answers, abandoned = self.store.transact(work, durable=bool(ends))
        except BaseException:
            _forget((), starts)
            raise
        for end in ends:
            _held.pop(id_in(end.started), None)
        for start, dealt in answers.dealt.items():
            start.bookmark.advance(len(dealt.started))
            start.bookmark.track = dealt.track
        _say_abandoned(abandoned)
        return answers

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
        provenance["conditions"] = conditions_of(request)
        if request.command is not None:
            provenance["command"] = _masked(tuple(request.command))
        return provenance

    def _describe(
        self,
        request: Request,
        worker: str,
        provenance: dict[str, Any],
        slot: Slot | Unjudged,
        seed: int | None,
    ) -> EventBody:
        if self._is_synced:  # the pool comes through the export, and its files only with a pull
            try:
                self.pool.check(self.pool.item(slot.entry))
            except InputError as error:
                pull = "It was not reserved. If it came from another clone, `git pull` first."
                raise InputError(f"{error}\n{pull}", path=error.path) from None
        details = {"worker": worker, "config": request.config, "meta": request.meta}
        details["provenance"] = provenance | {"seed": seed}
        if isinstance(slot, Slot):
            started = lifecycle.starting(request.participant, slot, lifecycle.new_id(), **details)
        else:
            started = judging(str(request.scorer), slot, lifecycle.new_id(), **details)
        if request.output is not None:
            folder, home = request.output / _folder_name(started), self.store.folder
            started["provenance"]["output"] = relative(folder, home) if home else str(folder)
        return started

    def _answer(self, attempt: AttemptRecord, item: Item) -> Answer:
        output = attempt.provenance.get("output")
        folder = Path(os.path.normpath(Path(self.store.folder or "", output))) if output else None
        names = ("participant", "number", "trial", "id", "score", "output_digest")
        return Answer(item, attempt.result, folder, *(getattr(attempt, name) for name in names))

    def _recorded(self, started: EventBody) -> Outcome:
        """What is stored, for a call that is repeated after its commit was not acknowledged."""
        self.store.sync()
        return Outcome.of(self.store.read(lambda db: db.record_of(started)))


def _say_abandoned(abandoned: list[EventBody]) -> None:
    if abandoned:
        ids = listed(each["item"] for each in abandoned)
        what = "judgement" if all("judgement" in each for each in abandoned) else "attempt"
        notice(f"a worker died: {counted(len(abandoned), what)} abandoned, on {ids}")


def _ends_of(starts: Container[Start], outcome: Outcome) -> list[End]:
    return [End(each.started, outcome) for each in list(_held.values()) if each.start in starts]


def _forget(ids: Iterable[str], starts: Iterable[Start]) -> None:
    """What a transaction chose, and did not commit."""
    for each in ids:
        _held.pop(each, None)
    for start in starts:
        start.bookmark.rewind()


def how_to_release(own: list[AttemptRecord]) -> str:
    return (
        f"this process itself has reserved {listed(attempt.item for attempt in own)} for "
        f"{quoted(own[0].participant)}, and has not ended {counted(len(own), 'attempt')}. Complete "
        "or abort them. If they were dropped, `registry.abort_running()` releases them, as does "
        "closing the registry that reserved them."
    )


@lru_cache(maxsize=16)
def _masked(command: tuple[str, ...]) -> list[str]:
    return mask_command(command)


def _folder_name(started: EventBody) -> str:
    whose = started.get("scorer") or started["participant"]
    return attempt_name(whose, started["item"], started["number"], id_in(started))


def attempt_name(participant: str, item_id: str, number: int, attempt_id: str) -> str:
    """A file name for an attempt: readable, valid on every system, and never used twice."""
    return f"{slug(participant)}-{slug(item_id)}-{number}-{slug(attempt_id)}"
