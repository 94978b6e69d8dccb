"""One attempt at work, between the scheduler and the driver that executes it."""

import queue
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import repeat

from onetake.errors import InputError, RetryLater
from onetake.ledger.attempt import Attempt
from onetake.ledger.outcome import Outcome, as_score
from onetake.ledger.pool import Pool
from onetake.runner.agenda import Goal, delay_after
from onetake.runner.options import Options
from onetake.runner.rate import Rate
from onetake.text import counted

MOST_DEFERRALS = 100

Finished = tuple["Job", Outcome | list[Outcome] | BaseException]


@dataclass(eq=False)
class Turn:
    """An attempt in a run. With a `refusal`, its item has changed and it is not to be made."""

    attempt: Attempt
    goal: Goal
    may_retry: bool = True
    refusal: Outcome | None = None


class Job:
    """One call or command, for one attempt or a batch. Safe for any thread.

    Its driver calls `begin`, then does the work, then calls `finish`.
    """

    def __init__(
        self,
        turns: list[Turn],
        pool: Pool,
        timeouts: "Timeouts",
        rate: Rate | None,
        report: Callable[[Finished], None],
    ) -> None:
        self.turns = turns
        self.verdict: Outcome | None = None
        self.stops_with: Exception | None = None  # a `StopRun`, or the error that ends the run
        self._pool = pool
        self._timeouts = timeouts
        self._rate = rate
        self._report = report
        self._deferrals = 0
        self._on_cut: Callable[[Outcome], None] | None = None

    @property
    def attempts(self) -> list[Attempt]:
        return [turn.attempt for turn in self.turns if not turn.refusal]

    @property
    def may_defer(self) -> bool:
        return self._deferrals < MOST_DEFERRALS

    def begin(self) -> bool:
        """Whether the work is to be done. If not, the job has finished."""
        for turn in self.turns:
            try:
                self._pool.check(turn.attempt.item)  # here, so that hashing holds up nobody else
            except InputError as error:
                turn.may_retry, turn.refusal = False, Outcome.unfinished("error", error)
        if self.verdict or not self.attempts:
            self.finish(self.verdict or [])
            return False
        self._timeouts.watch(self)
        return True

    def defer(self, later: RetryLater) -> Iterator[float]:
        """The seconds to sleep, in turn, before the next call. The timeout then begins anew."""
        self._timeouts.forget(self)
        self._deferrals += 1
        yield delay_after(self._deferrals) if later.after is None else later.after
        while self._rate and (wait_s := self._rate.take(len(self.attempts))):
            yield wait_s
        self._timeouts.watch(self)

    def outcomes(self, end: Outcome | list[Outcome]) -> list[Outcome]:
        """Each turn's, from one for all or from one for each attempt that was made."""
        given = repeat(end) if isinstance(end, Outcome) else iter(end)
        return [turn.refusal or self._with_deferrals(next(given)) for turn in self.turns]

    def on_cut(self, handler: Callable[[Outcome], None]) -> None:
        """Say how to make the work finish soon with a verdict. It may be called twice."""
        self._on_cut = handler
        if self.verdict:
            handler(self.verdict)

    def cut_short(self, verdict: Outcome) -> None:
        self.verdict = self.verdict or verdict
        if self._on_cut:
            self._on_cut(verdict)

    def finish(self, end: Outcome | list[Outcome] | BaseException) -> None:
        """The first call counts. An exception ends the run."""
        self._report((self, end))
        self._timeouts.forget(self)

    def _with_deferrals(self, outcome: Outcome) -> Outcome:
        if not self._deferrals:
            return outcome
        said = f"called again {counted(self._deferrals, 'time')} after RetryLater"
        return outcome._replace(reason="; ".join(filter(None, (said, outcome.reason))))


class Timeouts:
    """A thread of its own, because the scheduler's may be waiting for the store."""

    def __init__(self, options: Options) -> None:
        self._seconds = options["timeout"]
        self._score = as_score(options["timeout_score"])
        self._deadlines: dict[Job, float] = {}  # in order, since every job has the same time
        self._lock = threading.Lock()
        self._closed = threading.Event()

    def start(self) -> None:
        if self._seconds is not None:
            arguments = [self._seconds]
            threading.Thread(None, self._keep, "onetake-timeouts", arguments, daemon=True).start()

    def watch(self, job: Job) -> None:
        if self._seconds is not None:
            with self._lock:
                self._deadlines[job] = time.monotonic() + self._seconds

    def forget(self, job: Job) -> None:
        if self._seconds is not None:
            with self._lock:
                self._deadlines.pop(job, None)

    def close(self) -> None:
        self._closed.set()

    def _keep(self, seconds: float) -> None:
        reason = f"timed out after {seconds:g} s"
        verdict = Outcome(
            "error" if self._score is None else "completed", self._score, None, reason
        )
        wait_s = seconds
        while not self._closed.wait(wait_s):
            with self._lock:
                job, deadline = next(iter(self._deadlines.items()), (None, 0))
            wait_s = seconds if job is None else max(0, deadline - time.monotonic())
            if job and not wait_s:
                self.forget(job)
                job.cut_short(verdict)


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
