"""Running an async function on each item, as tasks of the caller's own event loop."""

import asyncio
import contextlib
import contextvars
import inspect
import re
import threading
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from onetake.errors import InputError, RetryLater
from onetake.ledger.worker import Worker
from onetake.runner.functions import Function, prepare
from onetake.runner.jobs import Ends, Job, Threads
from onetake.runner.options import Options, judges_of
from onetake.runner.result import RunResult
from onetake.runner.scheduler import Scheduler, Work
from onetake.system.processes.forks import ending_children

T = TypeVar("T")

_Task = asyncio.Task[Ends | None]
_NO_LOOP = re.compile("no (running|current) event loop")


async def run_coroutines(worker: Worker, options: Options, call: Callable[[Any], Any]) -> RunResult:
    """The loop never waits for the store. Cancelling passes on once the aborts are recorded."""
    driver, over = _TaskDriver(), asyncio.Event()
    judges = [driver.work(judge, its_options) for its_options, judge in judges_of(options)]
    scheduler = await asyncio.to_thread(Scheduler, worker, driver.work(call, options), judges)
    with scheduler.progress(), contextlib.closing(driver.threads):
        scheduler.start(lambda: _soon(driver.loop, over.set))
        try:
            await over.wait()
        except asyncio.CancelledError as cancellation:
            scheduler.stop(cancellation)
            try:
                while scheduler.is_worth_waiting_for():
                    await asyncio.sleep(0.01)
            finally:
                scheduler.say_fault()
            raise
    # The last comparison reads the store.
    return (
        await asyncio.to_thread(scheduler.conclude) if options["against"] else scheduler.conclude()
    )


class _TaskDriver:
    """Cutting a job short cancels its task, and the job finishes once that has cleaned up."""

    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self.threads = Threads()  # in the loop's own executor, jobs would wait for each other
        self._context = contextvars.copy_context()
        self._tasks: dict[_Task, bool] = {}  # whether each was cancelled

    def work(self, call: Callable[[Any], Any], options: Options) -> Work:
        function = Function(call, options)
        return Work(function.options, partial(self._launch, function))

    def _launch(self, function: Function, job: Job) -> None:
        self.loop.call_soon_threadsafe(self._begin, function, job, context=self._context.copy())

    def _begin(self, function: Function, job: Job) -> None:
        job.loop_thread = threading.get_ident()
        task = asyncio.create_task(self._call(function, job))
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
        if (end := job.verdict if self._tasks.pop(task) else end) is not None:
            job.finish(end)

    async def _call(self, function: Function, job: Job) -> Ends | None:
        handles = [each for a in job.attempts for each in (a, a._answer) if each]
        needs_disk = any(each.item.path or each.folder for each in handles)
        if not (await self._in_thread(job, partial(prepare, job)) if needs_disk else prepare(job)):
            return None
        while True:
            answer = None
            try:
                try:
                    answer = await self._answer(function, job, argument := function.argument(job))
                finally:
                    if function.must_catch_up(job, answer):
                        await self._in_thread(job, job.catch_up)
                return function.returned(job, argument, answer)
            except RetryLater as later:
                if not (job.may_defer and job.attempts):
                    raise
                waits = job.defer(later)
            for seconds in waits:
                await asyncio.sleep(seconds)

    async def _answer(self, function: Function, job: Job, argument: Any) -> Any:
        """A plain function is called in a thread, and never again in the loop: it may have paid."""
        call = partial(function.answer_to, argument)
        if inspect.iscoroutinefunction(function.call):
            answer = call()
        else:
            try:
                answer = await self._in_thread(job, call)
            except RuntimeError as error:  # as from `lambda batch: asyncio.gather(...)`
                if _NO_LOOP.search(str(error)):
                    job.stops_with = InputError(
                        "the function needs the event loop, but a plain function is called in a "
                        "thread. Make it an `async def`."
                    )
                raise
        with ending_children():
            return await answer if inspect.isawaitable(answer) else answer

    async def _in_thread(self, job: Job, work: Callable[[], T]) -> T:
        done = asyncio.Event()
        results: list[T] = []
        errors: list[BaseException] = []  # a future cannot hold every kind

        def task() -> None:
            try:
                results.append(work())
            except BaseException as error:
                errors.append(error)
            _soon(self.loop, done.set)

        self.threads.run(job, partial(contextvars.copy_context().run, task))
        await done.wait()
        if errors:
            raise errors.pop()
        return results[0]


def _soon(loop: asyncio.AbstractEventLoop, callback: Callable[[], None]) -> None:
    with contextlib.suppress(RuntimeError):  # the loop has been closed, and nobody is waiting
        loop.call_soon_threadsafe(callback)
