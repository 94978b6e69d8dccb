"""Running a Python function on each item."""

import contextvars
import inspect
import threading
import traceback
from collections.abc import Callable
from typing import Any

from onetake.errors import InputError
from onetake.ledger.attempt import Attempt, outcome_of
from onetake.ledger.outcome import Outcome
from onetake.ledger.worker import Worker
from onetake.runner.folders import make_folder
from onetake.runner.options import Options
from onetake.runner.result import RunResult
from onetake.runner.scheduler import Scheduler
from onetake.runner.scores import scored


def run_function(worker: Worker, options: Options, function: Callable[[Attempt], Any]) -> RunResult:
    """With one job and no timeout, `function` runs in the caller's thread; else in new ones."""
    if not callable(function):
        raise InputError(f"run needs a function of the attempt, not {function!r}.")
    if inspect.iscoroutinefunction(function):
        raise InputError("this function is async. Use `await registry.arun(...)`.")
    context = contextvars.copy_context()

    def execute(attempt: Attempt) -> Call:
        call = Call(function, attempt)
        if options.jobs == 1 and options.timeout_s is None:
            scheduler.in_callers_thread(call.make)
        else:
            threading.Thread(target=context.copy().run, args=[call.make_aside], daemon=True).start()
        return call

    scheduler = Scheduler(worker, options, execute)
    return scheduler.run()


class Call:
    """One call. Python cannot kill a thread, so one that is cut short is left to run, unheard."""

    def __init__(self, function: Callable[[Attempt], Any], attempt: Attempt) -> None:
        make_folder(attempt)
        self._function = function
        self._attempt = attempt
        self._ends: list[Outcome | BaseException] = []  # the first one counts
        self._ended = threading.Event()

    def make(self) -> None:
        if self._ends:
            return
        try:
            self._end(returned(self._function(self._attempt)))
        except Exception as error:
            self._end(raised(error))

    def make_aside(self) -> None:
        try:
            self.make()
        except BaseException as stop:
            self._end(stop)

    def finish(self) -> Outcome:
        self._ended.wait()
        if isinstance(self._ends[0], BaseException):
            raise self._ends[0]
        return self._ends[0]

    def cut_short(self, verdict: Outcome) -> None:
        self._end(verdict)

    def _end(self, end: Outcome | BaseException) -> None:
        self._ends.append(end)
        self._ended.set()


def returned(answer: Any) -> Outcome:
    if inspect.iscoroutine(answer):
        answer.close()
        return Outcome.unfinished("error", "the function returned a coroutine. Use `arun`.")
    return scored(answer, "the function returned")


def raised(error: BaseException) -> Outcome:
    """The exception does not pass on, so its traceback is kept as the attempt's result."""
    outcome = outcome_of(error)
    trace = Outcome.unfinished("error", "".join(traceback.format_exception(error, limit=-10)))
    return outcome._replace(result={"traceback": trace.reason})
