"""Bringing a registry up to an export, event by event and byte for byte."""

from collections.abc import Iterable, Iterator
from itertools import islice
from operator import attrgetter

from onetake.errors import InputError
from onetake.evidence.audit import Audit
from onetake.evidence.export import ExportIsAhead, shared_events
from onetake.evidence.folder import START, DamagedLine, ExportFolder, Offset
from onetake.evidence.verify_export import verify_export
from onetake.ledger.chain import Seal
from onetake.ledger.pool import digest_of
from onetake.ledger.records import Event, PoolEntry
from onetake.ledger.store import Reader, Store, Transaction
from onetake.ledger.views import History, paged
from onetake.stores.worker_locks import WorkerLocks


def checked_seal(
    folder: ExportFolder, *, events_only: bool, undone: str = "restored from it"
) -> Seal:
    """The export's seal, if it verifies."""
    found = verify_export(folder, events_only=events_only)
    if found.seal is None:
        more = " `onetake verify` lists every problem." if found.problems[1:] else ""
        raise InputError(
            f"the export at {folder.path} does not verify, so nothing was {undone}: "
            f"{found.problems[0]}{more}",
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
        added = catch_up(self._folder, audit.seal, self._store, since, in_step=True)
        self._audited = audit, Offset(audit.seal.position, len(audit.ids), extent.log, extent.pool)
        return added


def _refuse(kind: str, message: str) -> None:
    raise DamagedLine(message)


def catch_up(
    folder: ExportFolder, seal: Seal, store: Store, since: Offset = START, *, in_step: bool = False
) -> int:
    """Append the events up to `seal` that the registry lacks, all or none, and count them.

    A registry whose history has diverged from the export's is refused. What lies before `since`
    is known to be shared. A registry that is kept `in_step` can see the folder's other workers.
    """
    history = History(store)
    try:
        shared_events(history, folder, since)
    except ExportIsAhead:
        pass
    else:
        return 0

    changed = InputError(f"{folder.path} changed while it was read. Try again.")
    locks = WorkerLocks(folder.workers, "")
    sharing = set(locks.shown() if in_step else ())
    # Registries that share a folder draw by one seed, or each would undo the other's draw.
    is_shared = bool(store.absent(sharing - locks.absent(sharing)))

    def append_rest(tx: Transaction) -> int | None:
        tx.lock_exclusive()
        if (head := tx.head()) != history.seal:
            return None
        entries = islice(folder.entries(since=since), tx.last_key() - since.items, None)
        events = folder.events(since.log)
        events = islice(events, head.position - since.events, seal.position - since.events)
        own = running_workers(tx) - tx.inherited_workers()
        drawn = append_events(tx, events, entries, changed)
        if tx.head() != max(seal, head):
            raise changed
        inherit(tx, running_workers(tx) - own - sharing, () if is_shared else drawn)
        return max(0, seal.position - head.position)

    added = store.transact(append_rest)
    # If someone else wrote meanwhile, they may have restored the same events: look again.
    return catch_up(folder, seal, store, since, in_step=in_step) if added is None else added


def append_events(
    tx: Transaction, events: Iterable[Event], entries: Iterator[PoolEntry], changed: Exception
) -> set[str]:
    """Append verbatim, and raise `changed` if `entries` are not the items that the events add.

    Returns the participants whom they leave with a new seed that nobody gave.
    """
    drawn = set()
    for event in events:
        fact = event.data
        if event.kind == "planned":
            old = tx.plan(name := fact["participant"])
            if old is None or old.seed != fact["seed"]:
                drawn.discard(name)
                if fact.get("drawn", True):  # format 1 does not say, and most were
                    drawn.add(name)
                tx.set_inherited("seed", name, False)
        if event.kind != "added":
            tx.append(fact, body=event.body)
            continue
        held = tx.last_key()
        tx.append(fact, body=event.body, entries=islice(entries, fact["count"]))
        # Read back, because the items may not fit in memory.
        if digest_of(paged(tx.entries, attrgetter("key"), held)) != fact["digest"]:
            raise changed
    return drawn


def running_workers(db: Reader) -> set[str]:
    return {each.worker for each in (*db.running(), *db.running_judgements()) if each.worker}


def inherit(tx: Transaction, workers: Iterable[str], seeds: Iterable[str]) -> None:
    """Note that these workers, and these participants' seeds, are other clones'."""
    for worker in workers:
        tx.set_inherited("worker", worker, True)
    for participant in seeds:
        tx.set_inherited("seed", participant, True)
