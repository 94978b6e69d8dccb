"""Bringing a registry up to an export, event by event and byte for byte."""

from itertools import islice

from onetake.errors import InputError
from onetake.evidence.export import ExportIsAhead, shared_events
from onetake.evidence.folder import ExportFolder
from onetake.evidence.verify_export import verify_export
from onetake.ledger.chain import Seal
from onetake.ledger.events import KINDS
from onetake.ledger.pool import digest_of
from onetake.ledger.store import Store, Transaction
from onetake.ledger.versions import announce, refuse_old_workers
from onetake.ledger.views import History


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


def catch_up(folder: ExportFolder, seal: Seal, store: Store) -> int:
    """Append the events up to `seal` that the registry lacks, all or none, and count them.

    A registry whose history has diverged from the export's is refused.
    """
    history = History(store)
    try:
        shared_events(history, folder)
    except ExportIsAhead:
        pass
    else:
        return 0

    def append_rest(tx: Transaction) -> int | None:
        tx.lock_exclusive()
        if (head := tx.head()) != history.seal:
            return None
        entries = islice(folder.entries(), tx.last_key(), None)
        for event in islice(folder.events(), head.position, seal.position):
            fact = event.data
            if KINDS[event.kind].effect == "upgrade" and head.position:
                refuse_old_workers(tx, store.location)
            new_items = list(islice(entries, fact["count"])) if event.kind == "added" else []
            if event.kind == "added" and digest_of(new_items) != fact["digest"]:
                break
            tx.append(fact, body=event.body, entries=new_items)
        if tx.head() != max(seal, head):
            raise InputError(f"{folder.path} changed while it was read. Try again.")
        return max(0, seal.position - head.position)

    added = store.transact(append_rest)
    if added and history.seal.position and history.format < History(store).format:
        announce(store.location)
    # If someone else wrote meanwhile, they may have restored the same events: look again.
    return catch_up(folder, seal, store) if added is None else added
