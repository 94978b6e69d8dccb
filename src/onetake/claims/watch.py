"""Noticing that a claim is lost while its command runs, as after a long partition from NFS."""

import _thread
import contextlib
import os
from collections.abc import Callable

from onetake.claims.claim import Claim
from onetake.errors import ClaimLost
from onetake.system.locks.anchors import OUTLASTS_DELETION
from onetake.text import notice

_EVERY_S = 1.0


class Watch:
    """Says once that the claim is lost, and calls `stop` if another run has it.

    It looks from a thread, because a mount that hangs must not keep signals from the command.
    """

    def __init__(self, claim: Claim, stop: Callable[[], None]) -> None:
        self._claim, self._locks, self._stop = claim, claim._locks, stop
        self._looking, self._running = _thread.allocate_lock(), _thread.allocate_lock()
        self._running.acquire()
        self._told = False
        self._takeover: ClaimLost | None = None

    def start(self) -> None:
        with contextlib.suppress(RuntimeError):  # at a limit on threads, `finish` still looks
            _thread.start_new_thread(self._keep_looking, ())

    def finish(self) -> None:
        """Look for the last time, and raise `ClaimLost` if the claim was taken over."""
        self._looking.acquire()  # for good, so that the thread does nothing more
        self._running.release()
        if takeover := self._takeover or self._look():
            raise takeover

    def _keep_looking(self) -> None:
        while not self._takeover and not self._running.acquire(timeout=_EVERY_S):
            if not self._looking.acquire(blocking=False):
                return
            try:
                if takeover := self._look():
                    self._takeover = takeover
                    self._stop()
                    notice("this run has lost its claim to another, so its command is told to stop")
            finally:
                self._looking.release()

    def _look(self) -> ClaimLost | None:
        path = self._locks.marker.path
        try:
            self._claim.check()
        except ClaimLost as loss:
            if pid := self._successor(path):
                return ClaimLost(
                    f"the claim {path} was taken over by {pid}, so two runs may have worked there "
                    "at once. Check what they wrote.",
                    path=path,
                )
            if not self._told and not self._is_only_deleted(path):
                self._told = True
                notice(f"this run has lost its claim: {loss}")
        return None

    def _successor(self, path: str) -> str | None:
        """The other run whose marker is there. A hand-written one may be the command's own."""
        from onetake.claims.record import read

        try:
            record = reading.record if (reading := read(path)) else None
        except OSError:
            return None
        if record is None or record.id in (None, self._locks.id):
            return None
        return f"pid {record.pid} on {record.host}"

    def _is_only_deleted(self, path: str) -> bool:
        """On a local disk the anchor still keeps others out, so a command may clear its area."""
        return OUTLASTS_DELETION and self._locks.marker.mount.local and not os.path.lexists(path)
