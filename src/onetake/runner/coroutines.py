"""Running an async function on each item, as tasks of the caller's own event loop."""

import asyncio
import contextlib
import contextvars
import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from onetake.errors import RetryLater
from onetake.ledger.outcome import Outcome
from onetake.ledger.worker import Worker
from onetake.runner.functions import Function, prepare
from onetake.runner.jobs import Job
from onetake.runner.options import Options, judges_of
from onetake.runner.result import RunResult
from onetake.runner.scheduler import Scheduler, Work

_Task = asyncio.Task[Outcome | list[Outcome] | None]


async def run_coroutines(worker: Worker, options: Options, call: Callable[[Any], Any]) -> RunResult:
    """The loop never waits for the store. Cancelling passes on once the aborts are recorded."""
    driver, over = _TaskDriver(), asyncio.Event()
    judges = [driver.work(judge, its_options) for its_options, judge in judges_of(options)]
    scheduler = await asyncio.to_thread(Scheduler, worker, driver.work(call, options), judges)
    with scheduler.progress():
        scheduler.start(lambda: _soon(driver.loop, over.set))
        try:
            await over.wait()
        except asyncio.CancelledError as cancellation:
            scheduler.stop(cancellation)
            await over.wait()
            scheduler.say_fault()
            raise
    return scheduler.conclude()


class _TaskDriver:
    """Cutting a job short cancels its task, and the job finishes once that has cleaned up."""

    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self._context = contextvars.copy_context()
        self._tasks: dict[_Task, bool] = {}  # whether each was cancelled

    def work(self, call: Callable[[Any], Any], options: Options) -> Work:
        return Work(options, partial(self._launch, Function(call, options)))

    def _launch(self, function: Function, job: Job) -> None:
        self.loop.call_soon_threadsafe(self._begin, function, job, context=self._context.copy())

    def _begin(self, function: Function, job: Job) -> None:
        task = asyncio.create_task(_call(function, job))
        self._tasks[task] = False
        task.add_done_callback(partial(self._finish, function, job))
        job.on_cut(lambda _: _soon(self.loop, partial(self._cancel, task)))

    def _cancel(self, task: _Task) -> None:
        if task.cancel():
            self._tasks[task] = True

    def _finish(self, function: Function, job: Job, task: _Task) -> None:
        try:
            end = task.result()
        except BaseException as error:
            end = function.raised(job, error)
        if end := (job.verdict if self._tasks.pop(task) else end):
            job.finish(end)


async def _call(function: Function, job: Job) -> Outcome | list[Outcome] | None:
    needs_disk = any(attempt.item.path or attempt.folder for attempt in job.attempts)
    if not (await asyncio.to_thread(prepare, job) if needs_disk else prepare(job)):
        return None
    while True:
        try:
            answer = function.call(function.argument(job))
            return function.returned(job, await answer if inspect.isawaitable(answer) else answer)
        except RetryLater as later:
            if not job.may_defer:
                raise
            waits = job.defer(later)
        for seconds in waits:
            await asyncio.sleep(seconds)


def _soon(loop: asyncio.AbstractEventLoop, callback: Callable[[], None]) -> None:
    with contextlib.suppress(RuntimeError):  # the loop has been closed, and nobody is waiting
        loop.call_soon_threadsafe(callback)
