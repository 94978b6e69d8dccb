"""Timeouts. A job's clock stands still while the job waits for onetake."""

import contextlib
import threading
import time
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import Protocol

from onetake.ledger.outcome import Outcome, as_score
from onetake.runner.options import Options
from onetake.system.processes.forks import on_fork

_LOOK_AGAIN_S = 0.05  # at a clock that stands still


class Timed(Protocol):
    def cut_short(self, verdict: Outcome) -> None: ...


class _Clock:
    """It stands still during a fork, which waits until no thread is using the store."""

    def __init__(self) -> None:
        self._behind_s = 0.0
        self._stopped: list[float] = []  # its reading, once for each fork that is under way

    def now(self) -> float:
        return (self._stopped[:1] or [time.monotonic() - self._behind_s])[0]

    def stop(self) -> None:
        self._stopped.append(self.now())

    def resume(self) -> None:
        if self._stopped:
            self._behind_s = time.monotonic() - self._stopped[0]
            self._stopped.pop()


@cache
def _clock() -> _Clock:
    """Made once a store is open, so that its hooks come around the store's own."""
    clock = _Clock()
    on_fork(before=clock.stop, in_parent=clock.resume, in_child=clock._stopped.clear)
    return clock


class Timeouts:
    """A thread of its own, because the scheduler's may be waiting for the store."""

    def __init__(self, options: Options) -> None:
        self._seconds = options["timeout"]
        self._score = as_score(options["timeout_score"])
        self._now = _clock().now
        self._deadlines: dict[Timed, float] = {}
        self._pauses = Counter[Timed | None]()  # a job's threads may wait side by side
        self._paused_at: dict[Timed | None, float] = {}
        self._lock = threading.RLock()  # a signal handler may end an attempt
        self._closed = threading.Event()

    def start(self) -> None:
        if self._seconds is not None:
            arguments = [self._seconds]
            threading.Thread(None, self._keep, "onetake-timeouts", arguments, daemon=True).start()

    def watch(self, job: Timed) -> None:
        if self._seconds is not None:
            with self._lock:
                self._deadlines[job] = self._now() + self._seconds

    def forget(self, job: Timed) -> None:
        if self._seconds is not None:
            with self._lock:
                self._deadlines.pop(job, None)

    @contextlib.contextmanager
    def paused(self, job: Timed | None) -> Iterator[None]:
        """Stop this job's clock, or with None every job's."""
        with self._lock:
            self._pauses[job] += 1
            self._paused_at.setdefault(job, self._now())
        try:
            yield
        finally:
            with self._lock:
                self._pauses[job] -= 1
                if not self._pauses[job]:
                    del self._pauses[job]
                    waited_s = self._now() - self._paused_at.pop(job)
                    for each in self._deadlines.keys() & {job} if job else self._deadlines:
                        self._deadlines[each] += waited_s

    def close(self) -> None:
        self._closed.set()

    def _keep(self, seconds: float) -> None:
        reason = f"timed out after {seconds:g} s"
        verdict = Outcome(
            "error" if self._score is None else "completed", self._score, None, reason
        )
        wait_s = seconds
        while not self._closed.wait(wait_s):
            with self._lock:
                now, paused = self._now(), self._pauses.keys()
                due = [job for job, deadline in self._deadlines.items() if deadline <= now]
                due = [job for job in due if paused.isdisjoint((job, None))]
                for job in due:
                    del self._deadlines[job]
                wait_s = min(self._deadlines.values(), default=now + seconds) - now
                wait_s = wait_s if wait_s > 0 else _LOOK_AGAIN_S
            for job in due:
                job.cut_short(verdict)
