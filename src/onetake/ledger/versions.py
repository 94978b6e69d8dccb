"""From one format version to the next.

A history's version is that of its `created` event, until an event in the chain upgrades it. So
earlier seals still hold. Appending that event migrates the database, in the same transaction.
"""

import os
import time

from onetake.errors import PoolBusy
from onetake.ledger.events import new_event
from onetake.ledger.records import FORMAT
from onetake.ledger.store import Store, Transaction
from onetake.ledger.views import History, format_of
from onetake.text import notice

_WORKER_MARK = f"v{FORMAT}"  # version 1's workers have names of hex digits
WORKER_NAME_LENGTH = 16
_POLL_S = 0.25


class OldWorker(PoolBusy):
    """A program that would not understand the new format is at work."""


def new_worker_name() -> str:
    """A random name that tells which format its program knows."""
    return _WORKER_MARK + os.urandom(8).hex()[: WORKER_NAME_LENGTH - len(_WORKER_MARK)]


def upgrade(store: Store) -> bool:
    """Bring a registry to the newest format, and say whether it was not there yet."""

    def work(tx: Transaction) -> bool | None:
        tx.require_current()
        dead = tx.dead_workers()
        tx.lock_exclusive()
        if format_of(tx, tx.head().position) == FORMAT:
            return False
        refuse_old_workers(tx, store.location)
        if any(_is_old(attempt.worker) and attempt.worker not in dead for attempt in tx.running()):
            return None  # its worker has gone, and a server gives it some time to come back
        append_upgrade(tx)
        return True

    if History(store).format == FORMAT:
        return False
    deadline = time.monotonic() + store.grace_s()
    while (done := store.transact(work)) is None:
        if time.monotonic() > deadline:
            raise _old_worker(store.location)
        time.sleep(_POLL_S)
    if done:
        announce(store.location)
    return done


def append_upgrade(tx: Transaction) -> None:
    # It bears the last event's time, so that clones which each upgrade do not diverge by that.
    at = tx.events(tx.head().position - 1, 1)[0].data["at"]
    tx.append(new_event(f"upgraded-to-format-{FORMAT}", at=at, format=FORMAT))


def refuse_old_workers(tx: Transaction, location: str) -> None:
    old = set(filter(_is_old, tx.workers()))
    if old - tx.absent(old):
        raise _old_worker(location)


def announce(location: str) -> None:
    notice(
        f"upgraded {location} to format version {FORMAT}. Its seals still hold. onetake 0.1 can "
        "no longer open it, or an export that is made of it from now on."
    )


def _is_old(worker: str | None) -> bool:
    return worker is not None and not worker[-WORKER_NAME_LENGTH:].startswith(_WORKER_MARK)


def _old_worker(location: str) -> OldWorker:
    return OldWorker(
        f"{location} must be upgraded to format version {FORMAT} for this, and a worker of an "
        "older onetake is using it. Nothing was changed. Let that worker end, and try again."
    )
