"""Claims for asyncio, and claims around each call of a function."""

import contextlib
import functools
import inspect
import time
from collections.abc import Callable, Generator, Iterable
from typing import TYPE_CHECKING, Any, TypeVar, cast

from onetake.claims.claim import Claim, current_task
from onetake.claims.claiming import Slots, claim_now, first_try, own_command, request_for, take
from onetake.claims.marker import ClaimRequest
from onetake.claims.obstacles import Obstacle
from onetake.claims.paths import StrPath
from onetake.claims.waiting import Waiting
from onetake.errors import Misuse, StorageError
from onetake.system.locks.gate import GIVE_UP_AFTER_S, GateBusy

if TYPE_CHECKING:
    import asyncio

T = TypeVar("T")
Function = TypeVar("Function", bound=Callable[..., Any])

_GATE_POLL_S, _LAST_GATE_POLL_S = 0.0005, 0.05


class PendingClaim:
    """What `aclaim_area` returns. It holds nothing until it is entered, or awaited."""

    def __init__(self, request: ClaimRequest, wait_s: float) -> None:
        self._request, self._wait_s = request, wait_s
        self._claim: Claim | None = None
        self._entered = False

    def __await__(self) -> Generator[Any, None, Claim]:
        return _take(self._request.copy(), self._wait_s).__await__()

    async def __aenter__(self) -> Claim:
        if self._entered:  # `__aexit__` is not told which block has ended
            raise Misuse("this is in use. Call aclaim_area(...) anew for each `async with`.")
        self._entered = True
        try:
            self._claim = await self
        except BaseException:
            self._entered = False
            raise
        return self._claim

    async def __aexit__(self, *_: object) -> None:
        claim, self._claim, self._entered = self._claim, None, False
        if claim is not None:
            await _release(claim)

    def __enter__(self) -> None:
        raise Misuse("aclaim_area is for `async with`. With a plain `with`, use claim_area.")

    def __exit__(self, *_: object) -> None:
        """Python looks for it before it calls `__enter__`."""

    def __call__(self, *_: object) -> None:
        raise Misuse("aclaim_area is not for decorating. Use @onetake.exclusive.")


def aclaim_area(
    area: StrPath,
    tool: StrPath,
    *,
    reads: StrPath | Iterable[StrPath] = (),
    writes: StrPath | Iterable[StrPath] = (),
    wait: float = 0,
    slots: Slots = None,
) -> PendingClaim:
    """`claim_area` for `async with`, which waits without blocking the loop.

    Tasks exclude each other as processes do, and wait in the same queue. A task that is cancelled
    leaves nothing held.

    Args:
        area, tool, reads, writes, wait, slots: As for `claim_area`.

    Example:
        async with onetake.aclaim_area("work", "gpu", slots=4, wait=600) as claim:
            await evaluate(device=claim.slot)
    """
    request = request_for(own_command(), area, tool, reads, writes, wait, slots)
    return PendingClaim(request, wait)


def exclusive(
    area: StrPath,
    tool: StrPath,
    *,
    reads: StrPath | Iterable[StrPath] = (),
    writes: StrPath | Iterable[StrPath] = (),
    wait: float = 0,
    slots: Slots = None,
) -> Callable[[Function], Function]:
    """A decorator that holds a claim during each call of a function or a coroutine function.

    Args:
        area, tool, reads, writes, wait, slots: As for `claim_area`. They are checked now, so a
            relative area is taken from the current folder as it is now.

    Example:
        @onetake.exclusive("work", "judge", writes="scores", wait=60)
        def judge_trials(): ...
    """
    request = request_for(own_command(), area, tool, reads, writes, wait, slots)

    def decorate(function: Function) -> Function:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise Misuse(
                "a generator runs after its call has returned, so `exclusive` would not cover it. "
                "Use claim_area or aclaim_area inside it."
            )

        def claimed(*args: Any, **keywords: Any) -> Any:
            if current_task() and inspect.iscoroutinefunction(inspect.unwrap(function)):
                return aclaimed(*args, **keywords)
            with take(request.copy(), wait):
                result = function(*args, **keywords)
            if inspect.iscoroutine(result):  # of an async function behind another decorator
                return awaited(lambda: result)
            return result

        async def awaited(call: Callable[[], Any]) -> Any:
            async with PendingClaim(request, wait):
                return await call()

        async def aclaimed(*args: Any, **keywords: Any) -> Any:
            return await awaited(lambda: function(*args, **keywords))

        wrapper = aclaimed if inspect.iscoroutinefunction(function) else claimed
        return cast(Function, functools.wraps(function)(wrapper))

    return decorate


async def _take(request: ClaimRequest, wait_s: float) -> Claim:
    """Each try is short and is never interrupted, so a cancellation finds nothing half taken."""
    import asyncio

    loop, began = asyncio.get_running_loop(), time.monotonic()
    request.task = current_task()
    outcome = await _past_the_gate(first_try, request)
    with Waiting(request, wait_s, began) as waiting:
        while isinstance(outcome, Obstacle):
            woken = asyncio.Event()
            with waiting.pause(outcome, functools.partial(_wake, loop, woken)) as most_s:
                timer = loop.call_later(most_s, woken.set)
                try:
                    await woken.wait()
                finally:
                    timer.cancel()
            outcome = await _past_the_gate(claim_now, request)
    return outcome


def _wake(loop: "asyncio.AbstractEventLoop", woken: "asyncio.Event") -> None:
    with contextlib.suppress(RuntimeError):  # the loop has just been closed
        loop.call_soon_threadsafe(woken.set)


async def _release(claim: Claim) -> None:
    locks = claim._locks
    try:
        with contextlib.suppress(OSError, StorageError):
            await _past_the_gate(lambda _: locks.gate.lock_now(), locks.request)
    finally:
        with contextlib.closing(locks.gate):  # if it was released early, nothing else unlocks that
            locks.release(may_wait=False)


async def _past_the_gate(step: Callable[[ClaimRequest], T], request: ClaimRequest) -> T:
    import asyncio

    deadline, pause_s = time.monotonic() + GIVE_UP_AFTER_S, _GATE_POLL_S
    while True:
        try:
            return step(request)
        except GateBusy:
            if time.monotonic() > deadline:
                raise
        await asyncio.sleep(pause_s)
        pause_s = min(2 * pause_s, _LAST_GATE_POLL_S)
