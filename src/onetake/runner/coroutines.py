"""Running an async function on each item, as tasks of the caller's own event loop."""

import asyncio
import contextlib
import contextvars
import inspect
import threading
from collections.abc import Awaitable, Callable
from typing import Any

from onetake.errors import InputError
from onetake.ledger.attempt import Attempt
from onetake.ledger.outcome import Outcome
from onetake.ledger.worker import Worker
from onetake.runner.folders import make_folder
from onetake.runner.functions import raised, returned
from onetake.runner.options import Options
from onetake.runner.result import RunResult
from onetake.runner.scheduler import Scheduler

AsyncFunction = Callable[[Attempt], Awaitable[Any]]


async def run_coroutines(worker: Worker, options: Options, function: AsyncFunction) -> RunResult:
    """The loop never waits for the store. Cancelling passes on once the aborts are recorded."""
    if not callable(function):
        raise InputError(f"arun needs an async function of the attempt, not {function!r}.")
    loop, context, over = asyncio.get_running_loop(), contextvars.copy_context(), asyncio.Event()
    scheduler = await asyncio.to_thread(
        Scheduler, worker, options, lambda attempt: Task(function, attempt, loop, context.copy())
    )
    scheduler.start(lambda: _soon(loop, over.set))
    try:
        await over.wait()
    except asyncio.CancelledError as cancellation:
        scheduler.stop(cancellation)
        await over.wait()
        raise
    return scheduler.conclude()


class Task:
    """One call. Cutting it short cancels it, and its attempt ends once it has cleaned up."""

    def __init__(
        self,
        function: AsyncFunction,
        attempt: Attempt,
        loop: asyncio.AbstractEventLoop,
        context: contextvars.Context,
    ) -> None:
        make_folder(attempt)
        self._loop = loop
        self._verdict: Outcome | None = None
        self._ended = threading.Event()
        loop.call_soon_threadsafe(self._begin, function, attempt, context=context)

    def finish(self) -> Outcome:
        self._ended.wait()
        try:
            answer = self._task.result()
        except BaseException as error:
            return self._verdict or raised(error)
        return self._verdict or returned(answer)

    def cut_short(self, verdict: Outcome) -> None:
        _soon(self._loop, lambda: self._cancel(verdict))

    def _begin(self, function: AsyncFunction, attempt: Attempt) -> None:
        self._task = asyncio.create_task(_call(function, attempt))
        self._task.add_done_callback(lambda _: self._ended.set())

    def _cancel(self, verdict: Outcome) -> None:
        if self._task.cancel():
            self._verdict = self._verdict or verdict


async def _call(function: AsyncFunction, attempt: Attempt) -> Any:
    answer = function(attempt)
    return await answer if inspect.isawaitable(answer) else answer


def _soon(loop: asyncio.AbstractEventLoop, callback: Callable[[], None]) -> None:
    with contextlib.suppress(RuntimeError):  # the loop has been closed, and nobody is waiting
        loop.call_soon_threadsafe(callback)
