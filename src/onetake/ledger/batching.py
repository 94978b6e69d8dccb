"""Group commit: what the threads of one process have ready shares a transaction and a sync."""

import os
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Generic, TypeVar

T = TypeVar("T")
A = TypeVar("A")
_Waiting = dict[int, tuple[T, list[A]]]  # each change, and the place for its answer


class Batcher(Generic[T, A]):
    """Whoever gets the lock commits for all who are waiting. No thread of its own is needed."""

    def __init__(self, commit: Callable[[Sequence[T]], A]) -> None:
        self._commit = commit
        # By process, because in a forked child the lock's holder may not exist.
        self._queues: dict[int, tuple[_Waiting[T, A], AbstractContextManager[bool]]] = {}

    def submit(self, change: T) -> A:
        """The answer to the batch that had `change`. An error or an interrupt is this caller's."""
        pid, key = os.getpid(), id(change)
        waiting, lock = self._queues.get(pid) or self._queues.setdefault(
            pid, ({}, threading.RLock())
        )
        answer: list[A] = []
        try:
            waiting[key] = change, answer
            with lock:
                if not answer:
                    self._lead(key, waiting)
                del waiting[key]
        except BaseException:
            waiting.pop(key, None)
            with lock:  # another thread may be committing it, and the caller must know
                raise
        return answer[0]

    def _lead(self, own: int, waiting: _Waiting[T, A]) -> None:
        """If this fails, the others still wait, and each of them will try in turn."""
        batch = {key: each for key, each in waiting.copy().items() if not each[1]}
        try:
            answered = self._commit([change for change, _ in batch.values()])
        except Exception:
            if len(batch) == 1:
                raise
            batch = {own: batch[own]}  # the fault may be another's
            answered = self._commit([batch[own][0]])
        for _, answer in batch.values():  # one step each, so an interrupt leaves none half told
            answer.append(answered)
