"""A worker's sign of life: an advisory lock, on a connection that does nothing else.

That connection is never in a transaction, so the server has no reason to end it while the worker
is busy or stopped. And nobody probes from it, so the lock's re-entrancy misleads no one.
"""

import contextlib
import selectors
import socket
import threading

import psycopg

from onetake.errors import OnetakeError
from onetake.ledger.lifecycle import new_id
from onetake.stores.postgres.session import Session
from onetake.stores.postgres.url import Address


class LivenessLock:
    """Holds the lock from now until `close`, and takes it again whenever the connection is lost."""

    def __init__(self, address: Address) -> None:
        self.name = new_id()
        self._address = address
        self._closed = threading.Event()
        self.held = threading.Event()
        session = self._locked()
        self._wake_read, self._wake_write = socket.socketpair()  # wakes the keeper
        self._keeper = threading.Thread(
            target=self._keep, args=[session], name="onetake-life", daemon=True
        )
        self._keeper.start()

    def close(self) -> None:
        self._closed.set()
        with contextlib.suppress(OSError):
            self._wake_write.send(b"!")
        self._keeper.join(1)  # it may be in the middle of connecting, and then lets go by itself
        self.forget()

    def forget(self) -> None:
        """In a forked child, which has no keeper."""
        self._wake_write.close()
        if not self._keeper.is_alive():
            self._wake_read.close()

    def _locked(self) -> Session:
        session, me = Session(self._address), {"worker": self.name}
        try:
            session.execute_batch(
                [session.call("hold_liveness", me), session.call("clear_absence", me)]
            )
        except BaseException:
            session.close()
            raise
        self.held.set()
        return session

    def _keep(self, first: Session) -> None:
        pause_s = min(1.0, max(0.05, self._address.grace_s / 10))
        with self._wake_read:
            self._watch(first)
            while not self._closed.is_set():
                try:
                    self._watch(self._locked())
                except (psycopg.Error, OnetakeError):
                    self._closed.wait(pause_s)

    def _watch(self, session: Session) -> None:
        """Return when the connection is lost or the worker is closed."""
        with (
            contextlib.closing(session),
            selectors.DefaultSelector() as selector,
            contextlib.suppress(psycopg.Error),
        ):
            selector.register(self._wake_read, selectors.EVENT_READ)
            selector.register(session.fileno(), selectors.EVENT_READ)
            while selector.select() and not self._closed.is_set():
                session.execute_batch([b"SELECT 1"])  # the server spoke unasked: is that the end?
        self.held.clear()
