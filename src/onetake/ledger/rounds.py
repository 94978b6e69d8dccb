"""One pass over a pool, which never comes back to a trial that failed in it."""

import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

from onetake.errors import InputError, PoolBusy, PoolComplete
from onetake.ledger.attempt import Attempt
from onetake.ledger.request import Request
from onetake.ledger.reservation import Bookmark, OnlyFailuresLeft
from onetake.ledger.worker import ItemChanged, Worker, how_to_release
from onetake.text import notice

POLL_S = 0.25  # other processes have no way to wake one that waits for them


class Round:
    """For one thread at a time."""

    def __init__(self, worker: Worker, request: Request) -> None:
        self._worker = worker
        self.request = request
        self.bookmark = Bookmark()
        self._absent_since: float | None = None
        self._caller = threading.current_thread()
        self._said_held_here = False

    def note_start(self) -> None:
        if self.request.seed is not None or self.request.allow_change:
            # Said once: two rounds that disagree would otherwise undo each other at every step.
            self.request = replace(self.request, seed=None, allow_change=False)
        self._absent_since = None

    def each(self, targets: Sequence[str | None]) -> Iterator[Attempt]:
        """Attempts until none can be had, even after waiting to see whether a holder has died.

        A target is an item's id, or None for the whole pool.
        """
        while targets:
            busy: list[str | None] = []
            dealt = False
            for target in targets:
                for attempt in self._of(target, busy):
                    dealt = True
                    yield attempt
            targets = busy
            if busy and not dealt:
                self.say_if_held_here()
                if not self.holder_may_be_dead():
                    return
                time.sleep(POLL_S)

    def _of(self, target: str | None, busy: list[str | None]) -> Iterator[Attempt]:
        while True:
            request = self.request if target is None else self.request.naming(target, replay=False)
            try:
                attempt = self._worker.reserve(request, self.bookmark)
            except (PoolComplete, OnlyFailuresLeft):
                return
            except PoolBusy:
                busy.append(target)
                return
            except ItemChanged as changed:
                self.note_start()
                notice(f"{changed.attempt} failed: {changed}")
            except InputError:
                if self._worker.is_retired(target):  # meanwhile
                    return
                raise
            else:
                self.note_start()
                yield attempt

    def say_if_held_here(self) -> None:
        """Say once that waiting is no use, if this very program is in the way."""
        if not self._said_held_here and (
            own := self._worker.held_here(self.request, self.bookmark, self._caller)
        ):
            self._said_held_here = True
            notice(how_to_release(own))

    def holder_may_be_dead(self) -> bool:
        """Whether a holder is missing, and has not yet had all its time to come back."""
        store = self._worker.store
        scoring = self.request.scorer is not None
        running = store.read(lambda db: [*(db.running_judgements() if scoring else db.running())])
        holders = {each.worker for each in running if each.participant == self.request.participant}
        if not store.absent(set(filter(None, holders))):
            self._absent_since = None
            return False
        if self._absent_since is None:
            self._absent_since = time.monotonic()
        return time.monotonic() - self._absent_since < store.grace_s() + POLL_S
