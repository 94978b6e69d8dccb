"""Running attempts side by side, whatever it is that executes them.

Each job is a thread, a lane, that reserves an attempt, executes it and records it, again and again.
The caller's thread never touches the store, so it can always serve Ctrl-C, and an interrupt can
never land between a reservation and the code that ends it.
"""

import contextlib
import queue
import threading
from collections import Counter
from collections.abc import Callable
from typing import Protocol

from onetake.errors import AttemptEnded, StorageError
from onetake.ledger.attempt import Attempt, outcome_of
from onetake.ledger.outcome import Outcome, as_score
from onetake.ledger.views import History
from onetake.ledger.worker import Worker
from onetake.runner.agenda import Agenda, Goal, Turn
from onetake.runner.options import Options
from onetake.runner.recording import NotRecorded, record
from onetake.runner.result import Ending, Failure, RunResult
from onetake.runner.scores import error_field
from onetake.text import notice, shortened

CTRL_C = Outcome("aborted", reason="interrupted by Ctrl-C")
_SLICE_S = 0.25  # Windows delivers Ctrl-C only between waits


class Execution(Protocol):
    """One attempt's command or function, already started."""

    def finish(self) -> Outcome:
        """Wait for its end."""

    def cut_short(self, verdict: Outcome) -> None:
        """From any thread: unless it has ended, make `finish` return `verdict` soon."""


class Scheduler:
    """One run. `execute` starts an attempt; it is called in the lanes."""

    def __init__(
        self, worker: Worker, options: Options, execute: Callable[[Attempt], Execution]
    ) -> None:
        self._worker = worker
        self._options = options
        self._execute = execute
        self._agenda = Agenda(worker, options)
        if options.request.output is not None:
            worker.pool.exclude.add(options.request.output)
        self._errands: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._seeking = threading.Lock()  # held by the one lane that looks for work
        self._news = threading.Event()  # wakes that lane
        self._stopping = threading.Event()
        self._lock = threading.Lock()  # guards all that follows
        self._lanes = 0
        self._active = 0
        self._executions: set[Execution] = set()
        self._ending: Ending | None = None
        self._verdict: Outcome | None = None
        self._fault: BaseException | None = None
        self._in_hand: list[tuple[Attempt, Outcome]] = []
        self._counts: Counter[str] = Counter()
        self._failures: dict[Goal, Failure] = {}
        self._errors_in_a_row = 0
        self._noticed_error_field = False

    def run(self) -> RunResult:
        """Run to the end. An interrupt passes on once the attempts it aborts are recorded."""
        try:
            self.start(lambda: self._errands.put(lambda: None))
            self._serve()
        except BaseException as interrupt:
            self.stop(interrupt)
            self._serve()
            if self._fault:
                notice(str(self._trouble(self._fault)))
            raise
        return self.conclude()

    def in_callers_thread(self, errand: Callable[[], None]) -> None:
        """Have the thread that called `run` call `errand`."""
        self._errands.put(errand)

    def start(self, when_over: Callable[[], object]) -> None:
        """Begin. `when_over` is called, in another thread, once every attempt has been recorded."""
        self._when_over = when_over
        # From a thread of its own, so that an interrupt cannot land between counting and starting.
        threading.Thread(target=self._first_lane, name="onetake-lane", daemon=True).start()

    def stop(self, cause: BaseException) -> None:
        """Start nothing more, and abort what is running."""
        verdict = _abort_for(cause)
        with self._lock:
            self._ending, self._verdict = "interrupted", verdict
            executions = list(self._executions)
        self._stopping.set()
        self._news.set()
        for execution in executions:
            execution.cut_short(verdict)

    def await_stop(self, within_s: float) -> Outcome | None:
        """From a lane of `run`: the verdict of a stop whose signal arrives within that time."""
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
            raise self._trouble(self._fault)
        return self.result()

    def result(self) -> RunResult:
        """What has been done so far."""
        with self._lock:
            counts = self._counts
            return RunResult(
                participant=self._options.request.participant,
                started=counts.total(),
                completed=counts["completed"],
                failed=counts["error"],
                aborted=counts["aborted"],
                late=counts["abandoned"],
                errors=tuple(self._failures.values()),
                ending=self._ending or "interrupted",
            )

    def _trouble(self, fault: BaseException) -> BaseException:
        return NotRecorded(fault, self._in_hand) if self._in_hand else fault

    def _serve(self) -> None:
        while not self._is_over():
            try:
                errand = self._errands.get(timeout=_SLICE_S)
            except queue.Empty:
                continue
            errand()

    def _is_over(self) -> bool:
        with self._lock:
            return self._ending is not None and not self._lanes

    def _first_lane(self) -> None:
        with self._lock:
            self._lanes += 1
        self._lane()

    def _lane(self) -> None:
        try:
            while turn := self._take():
                self._play(turn)
        except BaseException as fault:
            with self._lock:
                self._fault = self._fault or fault
            self._halt("interrupted")
            if not isinstance(fault, Exception):  # a function called sys.exit()
                self.stop(fault)
        with self._lock:
            self._lanes -= 1
            last = not self._lanes
        if last:
            self._when_over()

    def _halt(self, ending: Ending) -> None:
        """Start nothing more, but let what is running finish."""
        with self._lock:
            self._ending = self._ending or ending
        self._news.set()

    def _take(self) -> Turn | None:
        with self._seeking:
            while True:
                self._news.clear()
                with self._lock:
                    if self._ending:
                        return None
                    idle = not self._active
                step = self._agenda.next(idle=idle)
                if isinstance(step, Turn):
                    with self._lock:
                        self._active += 1
                    return step
                if isinstance(step, str):
                    self._halt(step)
                else:
                    self._news.wait(min(step, threading.TIMEOUT_MAX))

    def _add_lane(self) -> None:
        """Lanes are made as work is found, so that a large `jobs` costs nothing by itself."""
        with self._lock:
            if self._active == self._lanes < self._options.jobs:
                threading.Thread(target=self._lane, name="onetake-lane", daemon=True).start()
                self._lanes += 1

    def _play(self, turn: Turn) -> None:
        attempt = turn.attempt
        try:
            self._add_lane()
            outcome = Outcome("error", reason=turn.refusal) if turn.refusal else self._run(attempt)
        except BaseException as fault:
            attempt.__exit__(type(fault), fault, None)
            self._tally(turn, outcome_of(fault), may_retry=False)
            raise
        self._tally(turn, self._record(attempt, outcome), may_retry=not turn.refusal)
        self._notice_error_field(attempt)

    def _notice_error_field(self, attempt: Attempt) -> None:
        if attempt.status == "completed" and (field := error_field(attempt._result)):
            with self._lock:
                noticed, self._noticed_error_field = self._noticed_error_field, True
            if not noticed:
                notice(
                    f"{attempt} is recorded as completed, although its result has {field}. To "
                    'report an error and leave the item open, put "status": "error" in the '
                    "result. This is said once a run."
                )

    def _run(self, attempt: Attempt) -> Outcome:
        if self._verdict:
            return self._verdict
        execution = self._execute(attempt)
        with self._lock:
            self._executions.add(execution)
        try:
            if self._verdict:  # `stop` came too early to see it
                execution.cut_short(self._verdict)
            with self._timed(execution):
                return execution.finish()
        finally:
            with self._lock:
                self._executions.remove(execution)

    def _timed(self, execution: Execution) -> contextlib.ExitStack:
        stack, options = contextlib.ExitStack(), self._options
        if options.timeout_s is not None:
            score = as_score(options.timeout_score)
            reason = f"timed out after {options.timeout_s:g} s"
            verdict = Outcome("error" if score is None else "completed", score, reason=reason)
            timer = threading.Timer(options.timeout_s, execution.cut_short, [verdict])
            timer.daemon = True
            timer.start()
            stack.callback(timer.cancel)
        return stack

    def _record(self, attempt: Attempt, outcome: Outcome) -> Outcome:
        """Store the outcome, and return the one that stands."""
        try:
            if attempt.status == "running":
                wait = self._options.wait or self._options.attended
                record(attempt, outcome, self._stopping, wait=wait)
                return outcome
        except AttemptEnded as ended:
            if attempt.status == "abandoned":
                notice(str(ended))
        except StorageError:
            if outcome.status == "completed":
                self._in_hand.append((attempt, outcome))
            raise
        if attempt.status == "completed":  # the function ended the attempt itself
            return Outcome("completed")
        key = attempt.participant, attempt.item_key, attempt.number
        return Outcome(attempt.status, reason=History(self._worker.store).attempt(*key).reason)

    def _tally(self, turn: Turn, outcome: Outcome, *, may_retry: bool) -> None:
        attempt, status, reason = turn.attempt, outcome.status, outcome.reason or ""
        with self._lock:
            self._counts[status] += 1
            self._failures.pop(turn.goal, None)
            if status == "completed":
                self._errors_in_a_row = 0
            else:
                self._failures[turn.goal] = Failure(
                    attempt.item.id, attempt.number, attempt.trial, status, reason, attempt.folder
                )
            delay_s = None
            if status == "error":
                self._errors_in_a_row += 1
                if self._errors_in_a_row == self._options.max_errors:
                    self._ending = self._ending or "max_errors"
                if may_retry and not self._ending:
                    delay_s = self._agenda.retry_later(turn)
            self._active -= 1
        self._news.set()
        if delay_s is not None:
            notice(f"{attempt} failed, trying again in {delay_s:g} s: {shortened(reason, 200)}")


def _abort_for(cause: BaseException) -> Outcome:
    what = type(cause).__name__
    if isinstance(cause, KeyboardInterrupt):
        if str(cause) in ("", "SIGINT"):
            return CTRL_C
        what = str(cause)
    return Outcome.unfinished("aborted", f"interrupted by {what}")
