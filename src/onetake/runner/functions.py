"""Running a Python function on each item."""

import contextlib
import contextvars
import inspect
import time
import traceback
from collections.abc import Callable, Iterable, Mapping, Set
from functools import partial
from typing import Any

from onetake.errors import InputError, RetryLater, StopRun
from onetake.ledger.attempt import Attempt, outcome_of
from onetake.ledger.outcome import Outcome
from onetake.ledger.worker import Worker
from onetake.pinning.functions import FunctionCode
from onetake.runner.answers import Elsewhere
from onetake.runner.batches import Batch
from onetake.runner.folders import make_folder
from onetake.runner.jobs import Ends, Job, Threads
from onetake.runner.options import Options, judges_of, with_code
from onetake.runner.result import RunResult
from onetake.runner.scheduler import Scheduler, Work
from onetake.runner.scores import answered, salvaged, scored
from onetake.system.processes.forks import ending_children
from onetake.text import counted

_SLICE_S = 0.25


class Function:
    """The user's function, and what it means when it returns or raises."""

    def __init__(self, call: Callable[[Any], Any], options: Options) -> None:
        if not callable(call):
            raise InputError(f"a run needs a function of the attempt, not {call!r}.")
        self.call = call
        request = options["request"]
        code = FunctionCode(call, request.participant, is_scorer=bool(request.scorer))
        self.options = with_code(options, code)

    def argument(self, job: Job) -> Any:
        given = [attempt._answer or attempt for attempt in job.attempts]
        # Asking for a missing folder ends the call, so let it come before the rest are paid for.
        given.sort(key=lambda each: not isinstance(each, Elsewhere))
        return Batch(given) if self.options["batch"] else given[0]

    def answer_to(self, argument: Any) -> Any:
        """Call the function. A batch's outcomes may be lazy, and are then its work too."""
        with ending_children():
            answer = self.call(argument)
            return list(answer) if self.options["batch"] and _is_many(answer) else answer

    def must_catch_up(self, job: Job, answer: Any) -> bool:
        """Whether a forked child may have what the answer lacks. A whole one waits for no store."""
        if not job.was_forked:
            return False
        parts = answer if self.options["batch"] else [answer]
        if answer is None or not isinstance(parts, list):
            return True
        return any(self._meaning(part).status != "completed" for part in parts)

    def returned(self, job: Job, argument: Any, answer: Any) -> Ends:
        if inspect.iscoroutine(answer):
            answer.close()
            return Outcome.unfinished("error", "the function returned a coroutine. Use `arun`.")
        if not self.options["batch"]:
            return {attempt: self._outcome(job, attempt, answer) for attempt in job.attempts}
        many = _is_many(answer)
        answer = list(answer) if many else answer
        if not job.attempts:  # it has ended each of them itself
            return {}
        attempt_of = {id(turn.attempt._answer or turn.attempt): turn.attempt for turn in job.turns}
        attempts = [attempt_of[id(each)] for each in argument.meant]
        if not many or len(answer) != len(attempts):
            said = counted(len(answer), "outcome") if many else f"a {type(answer).__name__}"
            fault = (
                f"was given {counted(len(attempts), 'attempt')} and returned {said}. It must "
                "return a list with one outcome for each, in order"
            )
        elif argument.is_rearranged():
            fault = (
                "changed the list that it was given, so its outcomes could be in the old order or "
                "in the new. Work on a copy, and return them in the order of the list"
            )
        else:
            return {
                a: self._outcome(job, a, each) for a, each in zip(attempts, answer, strict=True)
            }
        job.stops_with = error = InputError(
            f"the function {fault}. The attempts ended in error, with all that it returned as "
            "their result."
        )
        kept = salvaged({"returned": answer, "of": [attempt.item.id for attempt in attempts]})
        failure = Outcome.unfinished("error", error, kept)
        return {attempt: _beside_saved(failure, attempt) for attempt in attempts}

    def raised(self, job: Job, error: BaseException) -> Ends:
        if isinstance(error, StopRun):
            job.stops_with = error
        return {attempt: _raised(error, attempt) for attempt in job.attempts}

    def _outcome(self, job: Job, attempt: Attempt, answer: Any) -> Outcome:
        if isinstance(answer, Exception) and self.options["batch"]:
            if isinstance(answer, RetryLater):
                return Outcome.unfinished("error", "RetryLater must be raised, for a whole batch")
            if isinstance(answer, StopRun):
                job.stops_with = answer
            return _raised(answer, attempt)
        outcome = self._meaning(answer)
        return outcome if outcome.status == "completed" else _beside_saved(outcome, attempt)

    def _meaning(self, answer: Any) -> Outcome:
        is_answer = self.options["scorers"] is not None
        return answered(answer) if is_answer else scored(answer, "the function returned")


class ThreadDriver:
    """With one job and no timeout, functions run in the caller's thread; else in others."""

    def __init__(self) -> None:
        self.threads = Threads()
        self._context = contextvars.copy_context()

    def run(self, worker: Worker, main: Work) -> RunResult:
        judges = [self.work(judge, options) for options, judge in judges_of(main.options)]
        self.scheduler = Scheduler(worker, main, judges)
        with contextlib.closing(self.threads):
            return self.scheduler.run()

    def work(self, call: Callable[[Any], Any], options: Options) -> Work:
        if inspect.iscoroutinefunction(call):
            raise InputError("this function is async. Use `await registry.arun(...)`, or `ascore`.")
        function = Function(call, options)
        return Work(function.options, partial(self._launch, function))

    def await_stop(self, within_s: float) -> Outcome | None:
        return self.scheduler.await_stop(within_s)

    def _launch(self, function: Function, job: Job) -> None:
        # Python cannot kill a thread: a call that is cut short keeps running, unrecorded.
        job.on_cut(job.finish)
        if function.options["jobs"] == 1 and function.options["timeout"] is None:
            self.scheduler.in_callers_thread(partial(_call, function, job))
        else:
            self.threads.run(job, partial(self._context.copy().run, _call, function, job))


def run_function(worker: Worker, options: Options, function: Callable[[Any], Any]) -> RunResult:
    driver = ThreadDriver()
    return driver.run(worker, driver.work(function, options))


def prepare(job: Job) -> bool:
    """Begin a job and make its folders. If this returns False, the job has finished."""
    try:
        if ready := job.begin():
            for attempt in job.attempts:
                if attempt.folder:
                    with job.waiting():
                        make_folder(attempt)
    except Exception as fault:
        job.finish(fault)
        return False
    return ready


def _call(function: Function, job: Job) -> None:
    ready = prepare(job)
    while ready:
        answer = None
        try:
            try:
                answer = function.answer_to(argument := function.argument(job))
            finally:
                if function.must_catch_up(job, answer):
                    job.catch_up()
            job.finish(function.returned(job, argument, answer))
            return
        except Exception as error:
            if not (isinstance(error, RetryLater) and job.may_defer and job.attempts):
                job.finish(function.raised(job, error))
                return
            waits = job.defer(error)
        ready = all(_sleep(job, seconds) for seconds in waits)


def _is_many(answer: Any) -> bool:
    """Whether it is outcomes in an order. A future or a pydantic model can be iterated too."""
    is_one = isinstance(answer, str | bytes | Mapping | Set) or hasattr(answer, "model_dump")
    return isinstance(answer, Iterable) and not is_one and not inspect.isawaitable(answer)


def _sleep(job: Job, seconds: float) -> bool:
    """Whether the job is still wanted after that time."""
    deadline = time.monotonic() + seconds
    while not job.verdict and (left_s := deadline - time.monotonic()) > 0:
        time.sleep(min(left_s, _SLICE_S))
    return not job.verdict


def _raised(error: BaseException, attempt: Attempt) -> Outcome:
    """The exception does not pass on, so its traceback is kept: as the result, if that is free."""
    outcome = outcome_of(error)
    trace = Outcome.unfinished(
        "error", "".join(traceback.format_exception(error, limit=-10))
    ).reason
    if attempt._saved is not None:
        return Outcome.unfinished(outcome.status, f"{outcome.reason}\n{trace}")
    return outcome._replace(result={"traceback": trace})


def _beside_saved(failure: Outcome, attempt: Attempt) -> Outcome:
    """What is kept of a faulty return must not displace a cost that was saved."""
    if isinstance(attempt._saved, dict) and isinstance(failure.result, dict):
        return failure._replace(result=attempt._saved | failure.result)
    return failure
