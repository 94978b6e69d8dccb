"""Running attempts side by side, whatever it is that executes them.

One thread talks to the store. In each transaction it records all the jobs that have finished, and
reserves as many new ones. The caller's thread never touches the store, so it can always serve
Ctrl-C, and an interrupt can never land between a reservation and the code that ends it.
"""

import contextlib
import math
import queue
import threading
from collections import Counter
from collections.abc import Callable, Iterator

from onetake.errors import OnetakeError
from onetake.ledger.attempt import outcome_of
from onetake.ledger.dealing import Start
from onetake.ledger.outcome import Outcome
from onetake.ledger.worker import Worker
from onetake.runner.agenda import Agenda, Goal
from onetake.runner.jobs import Finished, Job, Timeouts
from onetake.runner.options import Options
from onetake.runner.recording import PAUSE_S, Recorder
from onetake.runner.result import Ending, Failure, RunResult
from onetake.runner.scores import error_field
from onetake.text import notice, shortened

CTRL_C = Outcome("aborted", reason="interrupted by Ctrl-C")
_SLICE_S = 0.25  # Windows delivers Ctrl-C only between waits


class Scheduler:
    """One run. `launch` is its driver: it sets a job going, and must not wait for it."""

    def __init__(self, worker: Worker, options: Options, launch: Callable[[Job], None]) -> None:
        self._worker = worker
        self._options = options
        self._launch = launch
        self._agenda = Agenda(worker, options)
        self._timeouts = Timeouts(options)
        self._recorder = Recorder(worker, patient=options["wait"] or options["attended"])
        if options["request"].output is not None:
            worker.pool.exclude.add(options["request"].output)
        self._errands: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._finished: queue.SimpleQueue[Finished | None] = queue.SimpleQueue()
        self._stopping = threading.Event()
        self._lock = threading.Lock()  # guards what other threads read of the following
        self._at_work = False
        self._running: set[Job] = set()
        self._ending: Ending | None = None
        self._verdict: Outcome | None = None
        self._fault: BaseException | None = None
        self._counts: Counter[str] = Counter()
        self._failures: dict[Goal, Failure] = {}
        self._errors_in_a_row = 0
        self._noticed_error_field = False

    def run(self) -> RunResult:
        """Run to the end. An interrupt passes on once the attempts it aborts are recorded."""
        try:
            with self.progress():
                try:
                    self.start(lambda: self._errands.put(lambda: None))
                    self._serve()
                except BaseException as interrupt:
                    self.stop(interrupt)
                    self._serve()
                    if self._fault:
                        notice(str(self._recorder.explain(self._fault)))
                    raise
        except KeyboardInterrupt as interrupt:
            vars(interrupt)["run_result"] = self.result()
            raise
        return self.conclude()

    @contextlib.contextmanager
    def progress(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            if self._options["progress"]:
                from onetake.runner.progress import progress_bar  # rich is slow to import

                stack.enter_context(progress_bar(self._worker, self._options, self.result))
            yield

    def in_callers_thread(self, errand: Callable[[], None]) -> None:
        """Have the thread that called `run` call `errand`."""
        self._errands.put(errand)

    def start(self, when_over: Callable[[], object]) -> None:
        """Begin. `when_over` is called, in another thread, once every attempt has been recorded."""
        threading.Thread(None, self._coordinate, "onetake-run", [when_over], daemon=True).start()

    def stop(self, cause: BaseException) -> None:
        """Start nothing more, and abort what is running."""
        verdict = _abort_for(cause)
        with self._lock:
            self._ending, self._verdict = "interrupted", verdict
            jobs = list(self._running)
        self._stopping.set()
        self._finished.put(None)
        for job in jobs:
            job.cut_short(verdict)

    def await_stop(self, within_s: float) -> Outcome | None:
        """From a job of `run`: the verdict of a stop whose signal arrives within that time."""
        if not self._stopping.wait(within_s):
            # Signal handlers run in the caller's thread, and before any errand that wakes it.
            awake = threading.Event()
            self.in_callers_thread(awake.set)
            while not awake.wait(_SLICE_S) and not self._stopping.is_set():
                pass
        return self._verdict

    def conclude(self) -> RunResult:
        """Once it is over: the result, or the error that ended the run."""
        if self._fault:
            raise self._recorder.explain(self._fault)
        return self.result()

    def result(self) -> RunResult:
        """What has been done so far."""
        with self._lock:
            counts = self._counts
            return RunResult(
                participant=self._options["request"].participant,
                started=counts.total(),
                completed=counts["completed"],
                failed=counts["error"],
                aborted=counts["aborted"],
                late=counts["abandoned"],
                errors=tuple(self._failures.values()),
                ending=self._ending or "interrupted",
            )

    def _serve(self) -> None:
        while not self._is_over():
            try:
                errand = self._errands.get(timeout=_SLICE_S)
            except queue.Empty:
                continue
            errand()

    def _is_over(self) -> bool:
        with self._lock:
            return self._ending is not None and not self._at_work

    def _coordinate(self, when_over: Callable[[], object]) -> None:
        with self._lock:
            self._at_work = True
        wait_s: float | None = 0
        try:
            self._timeouts.start()
        except RuntimeError as fault:  # no thread is to be had
            self._fail(fault)
        while wait_s is not None:
            try:
                self._collect(wait_s)
                self._commit()
                wait_s = self._next_wait()
            except BaseException as fault:
                self._fail(fault)
                wait_s = 0 if self._running else None
        self._timeouts.close()
        with self._lock:
            self._at_work = False
        when_over()

    def _collect(self, wait_s: float) -> None:
        """Take in every job that has finished, after waiting that long for one."""
        try:
            first = self._finished.get(timeout=min(wait_s, threading.TIMEOUT_MAX))
        except queue.Empty:
            if wait_s:
                self._agenda.look_again()
            return
        for finished in (first, *(self._finished.get() for _ in range(self._finished.qsize()))):
            if finished and finished[0] in self._running:
                self._take_in(*finished)

    def _take_in(self, job: Job, end: Outcome | BaseException) -> None:
        with self._lock:
            self._running.remove(job)
        if isinstance(end, BaseException):
            job.may_retry = False
            self._fail(end)
            end = outcome_of(end)
        outcome = self._recorder.add(job, end)
        # Before the commit, which would otherwise start more.
        if outcome.status == "completed":
            self._errors_in_a_row = 0
        elif outcome.status == "error":
            self._errors_in_a_row += 1
            if self._errors_in_a_row == self._options["max_errors"]:
                self._halt("max_errors")

    def _commit(self) -> None:
        starts = self._ask()
        recorded, started, fault = self._recorder.commit(starts, stopping=self._stopping.is_set())
        if started:
            self._launch_all()
        else:
            self._agenda.take_back()
        if fault:
            self._fail(fault)
        if recorded:
            self._agenda.look_again()
        for job, outcome in recorded:
            self._tally(job, outcome)

    def _ask(self) -> list[Start]:
        if self._ending or self._recorder.is_failing:
            return []
        try:
            return self._agenda.ask(self._options["jobs"] - len(self._running))
        except OnetakeError as fault:  # what has finished must still be recorded
            self._agenda.take_back()
            self._fail(fault)
            return []

    def _launch_all(self) -> None:
        turns, fault = self._agenda.answers()
        pool, report = self._worker.pool, self._finished.put
        jobs = [Job(attempt, goal, pool, self._timeouts, report) for attempt, goal in turns]
        with self._lock:
            self._running.update(jobs)
        for job in jobs:
            try:
                if self._verdict:  # `stop` came too early to see it
                    job.finish(self._verdict)
                else:
                    self._launch(job)
            except Exception as error:
                job.finish(error)
        if fault:
            self._fail(fault)

    def _next_wait(self) -> float | None:
        """The most seconds to wait for a job to finish, or None if the run is over."""
        if self._recorder.has_unrecorded:
            return PAUSE_S if self._recorder.is_failing else 0
        if not self._ending and len(self._running) < self._options["jobs"]:
            step = self._agenda.pause(idle=not self._running)
            if not isinstance(step, str):
                return step
            self._halt(step)
        return math.inf if self._running else None

    def _halt(self, ending: Ending) -> None:
        """Start nothing more, but let what is running finish."""
        with self._lock:
            self._ending = self._ending or ending

    def _fail(self, fault: BaseException) -> None:
        self._fault = self._fault or fault
        self._halt("interrupted")
        if not isinstance(fault, Exception):  # a function called sys.exit()
            self.stop(fault)

    def _tally(self, job: Job, outcome: Outcome) -> None:
        attempt, status, reason = job.attempt, outcome.status, outcome.reason or ""
        with self._lock:
            self._counts[status] += 1
            self._failures.pop(job.goal, None)
            if status != "completed":
                self._failures[job.goal] = Failure(
                    attempt.item.id, attempt.number, attempt.trial, status, reason, attempt.folder
                )
        if status == "error" and job.may_retry and not self._ending:
            if (delay_s := self._agenda.retry_later(attempt, job.goal)) is not None:
                notice(f"{attempt} failed, trying again in {delay_s:g} s: {shortened(reason, 200)}")
        elif status == "completed" and (field := error_field(outcome.result)):
            noticed, self._noticed_error_field = self._noticed_error_field, True
            if not noticed:
                notice(
                    f"{attempt} is recorded as completed, although its result has {field}. To "
                    'report an error and leave the item open, put "status": "error" in the '
                    "result. This is said once a run."
                )


def _abort_for(cause: BaseException) -> Outcome:
    what = type(cause).__name__
    if isinstance(cause, KeyboardInterrupt):
        if str(cause) in ("", "SIGINT"):
            return CTRL_C
        what = str(cause)
    return Outcome.unfinished("aborted", f"interrupted by {what}")
