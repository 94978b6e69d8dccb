"""Running an async function on each item, as tasks of the caller's own event loop."""

import asyncio
import contextlib
import contextvars
import inspect
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from onetake.errors import InputError
from onetake.ledger.attempt import Attempt
from onetake.ledger.outcome import Outcome
from onetake.ledger.worker import Worker
from onetake.runner.functions import prepare, raised, returned
from onetake.runner.jobs import Job
from onetake.runner.options import Options
from onetake.runner.result import RunResult
from onetake.runner.scheduler import Scheduler

AsyncFunction = Callable[[Attempt], Awaitable[Any]]


async def run_coroutines(worker: Worker, options: Options, function: AsyncFunction) -> RunResult:
    """The loop never waits for the store. Cancelling passes on once the aborts are recorded."""
    if not callable(function):
        raise InputError(f"arun needs an async function of the attempt, not {function!r}.")
    loop, context, over = asyncio.get_running_loop(), contextvars.copy_context(), asyncio.Event()
    tasks: set[asyncio.Task[Outcome | None]] = set()  # the loop holds them only weakly

    def create_task(job: Job) -> None:
        tasks.add(task := asyncio.create_task(_call(function, job)))
        task.add_done_callback(partial(finish, job))
        job.on_cut(lambda _: _soon(loop, partial(cancel, task, job)))

    def cancel(task: asyncio.Task[Outcome | None], job: Job) -> None:
        if task.cancel():  # its attempt ends once it has cleaned up
            cancelled.add(job)

    def finish(job: Job, task: asyncio.Task[Outcome | None]) -> None:
        tasks.remove(task)
        try:
            outcome = task.result()
        except BaseException as error:
            outcome = raised(error)
        if outcome := (job.verdict if job in cancelled else outcome):
            job.finish(outcome)
        cancelled.discard(job)

    def launch(job: Job) -> None:
        loop.call_soon_threadsafe(create_task, job, context=context.copy())

    cancelled: set[Job] = set()
    scheduler = await asyncio.to_thread(Scheduler, worker, options, launch)
    with scheduler.progress():
        scheduler.start(lambda: _soon(loop, over.set))
        try:
            await over.wait()
        except asyncio.CancelledError as cancellation:
            scheduler.stop(cancellation)
            await over.wait()
            raise
    return scheduler.conclude()


async def _call(function: AsyncFunction, job: Job) -> Outcome | None:
    attempt = job.attempt
    needs_disk = attempt.item.path or attempt.folder
    if not (await asyncio.to_thread(prepare, job) if needs_disk else prepare(job)):
        return None
    answer = function(attempt)
    return returned(await answer if inspect.isawaitable(answer) else answer)


def _soon(loop: asyncio.AbstractEventLoop, callback: Callable[[], None]) -> None:
    with contextlib.suppress(RuntimeError):  # the loop has been closed, and nobody is waiting
        loop.call_soon_threadsafe(callback)
