"""Running a Python function on each item."""

import contextlib
import contextvars
import inspect
import traceback
from collections.abc import Callable
from functools import partial
from typing import Any

from onetake.errors import InputError
from onetake.ledger.attempt import Attempt, outcome_of
from onetake.ledger.outcome import Outcome
from onetake.ledger.worker import Worker
from onetake.runner.folders import make_folder
from onetake.runner.jobs import Job, Threads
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
    context, threads = contextvars.copy_context(), Threads()

    def launch(job: Job) -> None:
        # Python cannot kill a thread: a call that is cut short keeps running, unrecorded.
        job.on_cut(job.finish)
        if options["jobs"] == 1 and options["timeout"] is None:
            scheduler.in_callers_thread(partial(_call, function, job))
        else:
            threads.run(job, partial(context.copy().run, _call, function, job))

    scheduler = Scheduler(worker, options, launch)
    with contextlib.closing(threads):
        return scheduler.run()


def prepare(job: Job) -> bool:
    """Begin a job and make its folder. If this returns False, the job has finished."""
    try:
        if ready := job.begin():
            make_folder(job.attempt)
    except Exception as fault:
        job.finish(fault)
        return False
    return ready


def _call(function: Callable[[Attempt], Any], job: Job) -> None:
    if prepare(job):
        try:
            job.finish(returned(function(job.attempt)))
        except Exception as error:
            job.finish(raised(error))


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
