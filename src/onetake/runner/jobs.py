"""One attempt at work, between the scheduler and the driver that executes it."""

import queue
import threading
import time
from collections.abc import Callable

from onetake.errors import InputError
from onetake.ledger.attempt import Attempt
from onetake.ledger.outcome import Outcome, as_score
from onetake.ledger.pool import Pool
from onetake.runner.agenda import Goal
from onetake.runner.options import Options

Finished = tuple["Job", Outcome | BaseException]


class Job:
    """Safe for any thread. Its driver calls `begin`, then does the work, then calls `finish`."""

    def __init__(
        self,
        attempt: Attempt,
        goal: Goal,
        pool: Pool,
        timeouts: "Timeouts",
        report: Callable[[Finished], None],
    ) -> None:
        self.attempt = attempt
        self.goal = goal
        self.may_retry = True
        self.verdict: Outcome | None = None
        self._pool = pool
        self._timeouts = timeouts
        self._report = report
        self._on_cut: Callable[[Outcome], None] | None = None

    def begin(self) -> bool:
        """Whether the work is to be done. If not, the job has finished."""
        try:
            self._pool.check(self.attempt.item)  # here, so that hashing holds up nobody else
        except InputError as error:
            self.may_retry = False
            self.finish(Outcome.unfinished("error", error))
            return False
        if self.verdict:
            self.finish(self.verdict)
            return False
        self._timeouts.watch(self)
        return True

    def on_cut(self, handler: Callable[[Outcome], None]) -> None:
        """Say how to make the work finish soon with a verdict. It may be called twice."""
        self._on_cut = handler
        if self.verdict:
            handler(self.verdict)

    def cut_short(self, verdict: Outcome) -> None:
        self.verdict = self.verdict or verdict
        if self._on_cut:
            self._on_cut(verdict)

    def finish(self, end: Outcome | BaseException) -> None:
        """The first call counts. An exception ends the run."""
        self._report((self, end))
        self._timeouts.forget(self)


class Timeouts:
    """One thread for a whole run. It is not the scheduler's, which may be waiting for the store."""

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
