"""Bringing a registry up to an export, event by event and byte for byte."""

from itertools import islice
from operator import attrgetter

from onetake.errors import InputError
from onetake.evidence.audit import Audit
from onetake.evidence.export import ExportIsAhead, shared_events
from onetake.evidence.folder import START, DamagedLine, ExportFolder, Offset
from onetake.evidence.verify_export import verify_export
from onetake.ledger.chain import Seal
from onetake.ledger.events import KINDS
from onetake.ledger.pool import digest_of
from onetake.ledger.store import Store, Transaction
from onetake.ledger.versions import announce, refuse_old_workers
from onetake.ledger.views import History, paged


def checked_seal(folder: ExportFolder, *, events_only: bool) -> Seal:
    """The export's seal, if it verifies."""
    found = verify_export(folder, events_only=events_only)
    if found.seal is None:
        raise InputError(
            f"the export at {folder.path} does not verify, so nothing was restored from it: "
            f"{found.problems[0]} `onetake verify` lists every problem.",
            path=folder.path,
        )
    return Seal.parse(found.seal)


class Follower:
    """Catches one registry up from an export again and again, and audits each event only once."""

    def __init__(self, folder: ExportFolder, store: Store) -> None:
        self._folder = folder
        self._store = store
        self._audited: tuple[Audit, Offset] | None = None

    def catch_up(self) -> int | None:
        """Count the events gained. None, with nothing changed, if the export has any problem."""
        audit, since = self._audited or (Audit((), _refuse), START)
        self._audited, extent = None, self._folder.extent()
        audit.entries = self._folder.entries(extent.pool, since)
        try:
            for _ in audit.replay(self._folder.events(since.log, extent.log)):
                pass
        except DamagedLine:
            return None
        added = catch_up(self._folder, audit.seal, self._store, since)
        self._audited = audit, Offset(audit.seal.position, len(audit.ids), extent.log, extent.pool)
        return added


def _refuse(kind: str, message: str) -> None:
    raise DamagedLine(message)


def catch_up(folder: ExportFolder, seal: Seal, store: Store, since: Offset = START) -> int:
    """Append the events up to `seal` that the registry lacks, all or none, and count them.

    A registry whose history has diverged from the export's is refused. What lies before `since`
    is known to be shared.
    """
    history = History(store)
    try:
        shared_events(history, folder, since)
    except ExportIsAhead:
        pass
    else:
        return 0

    changed = InputError(f"{folder.path} changed while it was read. Try again.")

    def append_rest(tx: Transaction) -> int | None:
        tx.lock_exclusive()
        if (head := tx.head()) != history.seal:
            return None
        entries = islice(folder.entries(since=since), tx.last_key() - since.items, None)
        events = folder.events(since.log)
        for event in islice(events, head.position - since.events, seal.position - since.events):
            fact = event.data
            if KINDS[event.kind].effect == "upgrade" and head.position:
                refuse_old_workers(tx, store.location)
            if event.kind != "added":
                tx.append(fact, body=event.body)
                continue
            held = tx.last_key()
            tx.append(fact, body=event.body, entries=islice(entries, fact["count"]))
            # Read back, because the items may not fit in memory.
            if digest_of(paged(tx.entries, attrgetter("key"), held)) != fact["digest"]:
                raise changed
        if tx.head() != max(seal, head):
            raise changed
        return max(0, seal.position - head.position)

    added = store.transact(append_rest)
    if added and history.seal.position and history.format < History(store).format:
        announce(store.location)
    # If someone else wrote meanwhile, they may have restored the same events: look again.
    return catch_up(folder, seal, store, since) if added is None else added
