"""Group commit: what the threads of one process have ready shares a transaction and a sync."""

import os
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Generic, TypeVar

T = TypeVar("T")


class Batcher(Generic[T]):
    """Whoever gets the lock commits for all who are waiting. No thread of its own is needed."""

    def __init__(self, commit: Callable[[Sequence[T]], None]) -> None:
        self._commit = commit
        # By process, because in a forked child the lock's holder may not exist.
        self._queues: dict[int, tuple[dict[int, T], AbstractContextManager[bool]]] = {}

    def submit(self, change: T) -> None:
        """Return once `change` is committed. An error or an interrupt is this caller's alone."""
        pid, key = os.getpid(), id(change)
        waiting, lock = self._queues.get(pid) or self._queues.setdefault(
            pid, ({}, threading.RLock())
        )
        try:
            waiting[key] = change
            with lock:
                if key in waiting:
                    self._lead(change, waiting)
        except BaseException:
            waiting.pop(key, None)
            with lock:  # another thread may be committing it, and the caller must know
                raise

    def _lead(self, own: T, waiting: dict[int, T]) -> None:
        """If this fails, the others still wait, and each of them will try in turn."""
        batch = list(waiting.copy().values())
        try:
            self._commit(batch)
        except Exception:
            if len(batch) == 1:
                raise
            self._commit(batch := [own])  # the fault may be another's
        for change in batch:
            waiting.pop(id(change), None)
