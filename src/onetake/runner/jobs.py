"""One attempt at work, between the scheduler and the driver that executes it."""

import contextlib
import queue
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from onetake.errors import InputError, RetryLater, StorageError
from onetake.ledger.attempt import Attempt, outcome_of
from onetake.ledger.events import now
from onetake.ledger.outcome import Outcome
from onetake.ledger.records import EventBody
from onetake.ledger.worker import Worker
from onetake.runner.answers import Elsewhere, for_scorer
from onetake.runner.clock import Timeouts
from onetake.runner.options import Options
from onetake.runner.pending import Goal, delay_after
from onetake.runner.rate import Rate
from onetake.runner.saves import Saves
from onetake.runner.scores import by_error_field
from onetake.runner.sealing import Sealer
from onetake.text import counted

MOST_DEFERRALS = 100

_SAVE_S, _SAVE_IN_LOOP_S = 0.25, 0.05  # the longest waits for a write that takes a millisecond
_ENDED_ITSELF = Outcome("completed")  # in place of the attempt's own outcome, which stands

Ends = Outcome | Mapping[Attempt, Outcome]
"""One for all of a job's attempts, or one for each that is still running."""

Finished = tuple["Job", Ends | BaseException | None]
"""None says that the work is over, and that its outcome is to follow."""


@dataclass(eq=False)
class Turn:
    """An attempt in a run. With a `refusal`, it cannot be made here."""

    attempt: Attempt
    goal: Goal
    may_retry: bool = True
    refusal: Outcome | None = None
    ended_at: str = ""
    output_digest: str | None = None


class Services(NamedTuple):
    """What a scheduler has for all its jobs."""

    worker: Worker
    timeouts: Timeouts
    saves: Saves
    sealer: Sealer
    report: Callable[[Finished], None]


class Job:
    """One call or command, for one attempt or a batch. Safe for any thread.

    Its driver calls `begin`, then does the work, then calls `finish`.
    """

    def __init__(
        self, turns: list[Turn], options: Options, rate: Rate | None, services: Services
    ) -> None:
        self.turns = turns
        self.options = options
        self.verdict: Outcome | None = None
        self.end: Ends | BaseException | None = None  # once it has finished
        self.stops_with: Exception | None = None  # a `StopRun`, or the error that ends the run
        self.loop_thread: int | None = None  # which it shares with the run's other jobs
        self._worker, self._timeouts, self._saves, self._sealer, self._report = services
        self._rate = rate
        self._deferrals = 0
        self._copies = contextlib.ExitStack()
        self._sealing = threading.Lock()
        self._on_cut: Callable[[Outcome], None] | None = None
        for turn in turns:
            turn.attempt._job = self

    @property
    def attempts(self) -> list[Attempt]:
        """Those that are still to be made."""
        return [t.attempt for t in self.turns if not t.refusal and t.attempt.status == "running"]

    @property
    def is_at_work(self) -> bool:
        """Sealing is part of it: a large folder takes its time."""
        return self.end is None or self._sealing.locked()

    @property
    def may_defer(self) -> bool:
        return self._deferrals < MOST_DEFERRALS

    @property
    def was_forked(self) -> bool:
        return any(self._worker.was_forked(turn.attempt._started) for turn in self.turns)

    def begin(self) -> bool:
        """Whether the work is to be done. If not, the job has finished."""
        for turn in self.turns:
            try:
                self._worker.pool.check(turn.attempt.item)  # here, hashing holds up nobody else
            except InputError as error:
                turn.may_retry, turn.refusal = False, Outcome.unfinished("error", error)
                continue
            if turn.attempt._answer:
                copy = partial(self._sealer.copy_for, turn.attempt, self._copies)
                given = for_scorer(turn.attempt._answer, self.options, copy, self._needs_folders)
                if isinstance(given, Outcome):
                    turn.refusal = given
                else:
                    turn.attempt._answer = given
        if self.verdict or not self.attempts:
            self.finish(self.verdict or {})
            return False
        self._timeouts.watch(self)
        return True

    def waiting(self) -> contextlib.AbstractContextManager[None]:
        """Around onetake's own work, which counts against no timeout."""
        return self._timeouts.paused(None if self._is_in_loop() else self)

    def write_progress(self, started: EventBody) -> None:
        with self.waiting():
            self._saves.hand_in(started, _SAVE_IN_LOOP_S if self._is_in_loop() else _SAVE_S)

    def catch_up(self) -> None:
        """After a call, with what its forked children have done."""
        # What it returned must reach the recorder, even if the store fails.
        with self.waiting(), contextlib.suppress(StorageError):
            for attempt in self.attempts:
                self._worker.catch_up(attempt)

    def screen(self, attempt: Attempt, outcome: Outcome) -> Outcome:
        """The outcome, or an error if its result tells of one. One that only may, stops the run."""
        name = self.options["error_field"]
        screened = by_error_field(outcome, name) if attempt.status == "running" else outcome
        if screened is not outcome and name is None:
            self.stops_with = InputError(f"{attempt} is kept as an error: {screened.reason}.")
        return screened

    def defer(self, later: RetryLater) -> Iterator[float]:
        """The seconds to sleep, in turn, before the next call. The timeout then begins anew."""
        self._timeouts.forget(self)
        self._deferrals += 1
        yield delay_after(self._deferrals) if later.after is None else later.after
        while self._rate and (wait_s := self._rate.take(len(self.attempts))):
            yield wait_s
        self._timeouts.watch(self)

    def outcomes(self, end: Ends) -> list[Outcome]:
        """Each turn's."""

        def of(attempt: Attempt) -> Outcome:
            given = end if isinstance(end, Outcome) else end.get(attempt, _ENDED_ITSELF)
            if given.status == "aborted" and attempt._offered:  # stopped as it waited for the store
                given = attempt._offered
            return self._with_deferrals(self.screen(attempt, given))

        given = ((turn, turn.refusal or of(turn.attempt)) for turn in self.turns)
        return [
            o._replace(output_digest=t.output_digest) if t.output_digest else o for t, o in given
        ]

    def sealed(self, attempt: Attempt, outcome: Outcome) -> Outcome:
        """The outcome with its folder's digest, once the folder is in the store."""
        if attempt.folder is None or attempt._answer:
            return outcome
        digest = self._sealer.seal(attempt, counts=outcome.status == "completed")
        return outcome._replace(output_digest=digest)

    def on_cut(self, handler: Callable[[Outcome], None]) -> None:
        """Say how to make the work finish soon with a verdict. It may be called twice."""
        self._on_cut = handler
        if self.verdict:
            handler(self.verdict)

    def cut_short(self, verdict: Outcome) -> None:
        self.verdict = self.verdict or verdict
        if self._on_cut:
            self._on_cut(verdict)

    def stop_clock(self) -> None:
        """The work is over. The time until it is recorded is no part of its duration."""
        self._timeouts.forget(self)
        for turn in self.turns:
            turn.ended_at = turn.ended_at or now()

    def make_way(self) -> None:
        """Let another job start, although this one has yet to finish."""
        self._report((self, None))

    def finish(self, end: Ends | BaseException, *, may_block: bool = False) -> None:
        """The first call counts. An exception ends the run."""
        self.stop_clock()
        if self.end is None:
            self.end = end
        first = self.turns[0].attempt
        if not first.folder and not self._has_copies():
            self._report((self, end))
        elif may_block:
            self._put_away()
        else:  # the caller may be an event loop, or be serving Ctrl-C
            threading.Thread(target=self._put_away, name="onetake-seal", daemon=True).start()

    def _has_copies(self) -> bool:
        return any(
            turn.attempt._answer and turn.attempt._answer.output_digest for turn in self.turns
        )

    def _put_away(self) -> None:
        """Seal each attempt's folder and remove each scorer's copy, and then report the end."""
        end = self.end
        assert end is not None
        with self._sealing:
            try:
                self._copies.close()
                outcomes = self.outcomes(outcome_of(end) if isinstance(end, BaseException) else end)
                for turn, outcome in zip(self.turns, outcomes, strict=True):
                    if turn.attempt.status == "running" and not turn.output_digest:
                        turn.output_digest = self.sealed(turn.attempt, outcome).output_digest
            except Exception as fault:
                end = fault
            self._report((self, end))

    def _is_in_loop(self) -> bool:
        return threading.get_ident() == self.loop_thread

    def _needs_folders(self) -> None:
        for turn in self.turns:
            if isinstance(turn.attempt._answer, Elsewhere):
                turn.refusal = turn.attempt._answer.unjudged

    def _with_deferrals(self, outcome: Outcome) -> Outcome:
        if not self._deferrals:
            return outcome
        said = f"called again {counted(self._deferrals, 'time')} after RetryLater"
        return outcome._replace(reason="; ".join(filter(None, (said, outcome.reason))))


class Threads:
    """Daemon threads, made as work is found and used again, so a large `jobs` costs nothing."""

    def __init__(self) -> None:
        self._tasks: queue.SimpleQueue[tuple[Job, Callable[[], None]] | None] = queue.SimpleQueue()
        self._idle: list[None] = []

    def run(self, job: Job, task: Callable[[], None]) -> None:
        """From one thread only. Whatever `task` raises finishes `job`."""
        if self._idle:
            self._idle.pop()
        else:
            threading.Thread(target=self._serve, name="onetake-job", daemon=True).start()
        self._tasks.put((job, task))

    def close(self) -> None:
        self._tasks.put(None)

    def _serve(self) -> None:
        while work := self._tasks.get():
            try:
                work[1]()
            except BaseException as fault:
                work[0].finish(fault)
            del work
            self._idle.append(None)
        self._tasks.put(None)
