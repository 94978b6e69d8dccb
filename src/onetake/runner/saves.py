"""Saved progress, on its way from a run's jobs to the store."""

import threading
import time
from collections.abc import Callable

from onetake.errors import StorageError
from onetake.ledger.records import EventBody
from onetake.ledger.worker import Worker
from onetake.text import notice


class Saves:
    """The scheduler's thread writes them, so that a busy store holds up no job and no loop."""

    def __init__(self, worker: Worker, wake: Callable[[], None]) -> None:
        self._worker = worker
        self._wake = wake
        self._unwritten: list[tuple[float, EventBody, threading.Event]] = []
        self._said_failure = False

    def hand_in(self, started: EventBody, patience_s: float) -> None:
        """Return once it is written, or once the store is that far behind."""
        own = time.monotonic(), started, threading.Event()
        self._unwritten.append(own)
        self._wake()
        behind_since = (self._unwritten[:1] or [own])[0][0]
        own[2].wait(behind_since + patience_s - time.monotonic())

    def write(self) -> None:
        if not (batch := self._unwritten[:]):
            return
        try:
            self._worker.write_progress([started for _, started, _ in batch])
        except StorageError as error:  # no reason to throw a healthy attempt away
            if not self._said_failure:
                notice(f"{error}\nProgress that cannot be written is recorded as its attempt ends.")
            self._said_failure = True
        finally:
            del self._unwritten[: len(batch)]
            for _, _, written in batch:
                written.set()
