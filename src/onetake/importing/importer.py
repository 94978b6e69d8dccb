"""An import from start to end: read it all, then plan and write in one transaction."""

import contextlib
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple, Unpack

from onetake.errors import InputError, PoolBusy
from onetake.evidence.folder import folder_at
from onetake.evidence.mirror import MirroredStore
from onetake.evidence.opening import open_in_step, remind_of_export
from onetake.importing.options import ImportOptions
from onetake.importing.planning import Draft, Import, View
from onetake.importing.reading import Results, read_results
from onetake.ledger import imports
from onetake.ledger.lifecycle import abandon_dead
from onetake.ledger.listing import Listing
from onetake.ledger.pool import Pool, append_entries, entries_of, found_registry
from onetake.ledger.records import AttemptRecord, EventBody, PoolEntry
from onetake.ledger.store import Reader, Store, Transaction
from onetake.ledger.views import History, NoRegistry
from onetake.sources import Layout, Source, has_field, read_items
from onetake.stores import Location, local_folder
from onetake.text import notice

PAGE_ROWS = 1000


class _NewRegistry(NamedTuple):
    """What a registry is to be made with."""

    settings: EventBody
    entries: Listing


def import_into(history: History, source: Source, options: ImportOptions) -> Import:
    """Import into a registry that exists."""
    return _add(history.store, read_results(source, options, history.settings), options)


def import_results(
    location: Location,
    source: Source,
    *,
    items: Source | None = None,
    lower_is_better: bool = False,
    export: str | os.PathLike[str] | None = None,
    **options: Unpack[ImportOptions],
) -> Import:
    """Like `Registry.import_results`, and makes the registry in the same step if it is missing.

    Its pool is `items`, or else the ids that the results name. `export` is kept in step.
    """
    home = local_folder(location)
    location = home or location
    evidence = None if export is None or options.get("dry_run") else folder_at(export)
    with contextlib.ExitStack() as stack:

        def opened(*, create: bool) -> Store:
            store = open_in_step(location, evidence, create=create)
            stack.callback(store.close)
            if isinstance(store, MirroredStore):
                stack.callback(store.reconcile)
            return store

        try:
            store = opened(create=False)
            settings = History(store).settings
        except NoRegistry:
            settings = {}
        results = read_results(source, options, settings)
        founding = _NewRegistry({"ids_seen": True}, Listing([]))
        if items is not None:
            founding = _read_pool(items, home, options, settings)
        founding.settings["lower_is_better"] = bool(lower_is_better)
        if not settings:
            draft = Draft(results, View(*founding), append=False)  # before anything is made
            if options.get("dry_run"):
                return _announce(draft, dry_run=True)
            store = opened(create=True)
            if store.transact(lambda tx: _found(tx, founding, draft)):
                return _announce(draft, dry_run=False)
        _require_alike(store, home, founding)
        return _add(store, results, options)


def _read_pool(
    items: Source, home: Path | None, options: ImportOptions, settings: EventBody
) -> _NewRegistry:
    """Read `items` as the registry does, or else by the results' id field if they have it."""
    made_with: EventBody = {
        key: settings[key] for key in ("id_field", "id_hash") if key in settings
    }
    if not made_with and options.get("id_hash") is not None:
        made_with["id_hash"] = options["id_hash"]
    id_field = options.get("id_field")
    hint = id_field if isinstance(id_field, str) and not settings else None
    layout = Layout(items_at=(options.get("layout") or Layout()).items_at)
    exclude = [home] if home else []
    try:
        found = list(read_items(items, id_hint=hint, exclude=exclude, layout=layout, **made_with))
    except InputError as error:
        raise InputError(
            f"{error} (These are the --items. To give them options of their own, "
            "run `onetake init` first, and import without --items.)",
            path=error.path,
        ) from None
    if hint is not None and has_field(found[0].data, hint):
        made_with["id_field"] = hint
    return _NewRegistry(made_with, entries_of(found, home or Path.cwd()))


def _found(tx: Transaction, founding: _NewRegistry, draft: Draft) -> bool:
    """Make the registry with the results in it, unless someone else has just made one."""
    tx.lock_exclusive()
    if tx.head().position:
        return False
    found_registry(tx, **founding.settings)
    if founding.entries:
        append_entries(tx, founding.entries)
    _write(tx, draft)
    return True


def _require_alike(store: Store, home: Path | None, wanted: _NewRegistry) -> None:
    if wanted.entries:
        Pool(store, home or Path.cwd(), [home] if home else []).create_or_match(wanted.entries)
    if wanted.settings["lower_is_better"] and not History(store).settings["lower_is_better"]:
        raise InputError(
            f"the registry at {store.location} has higher scores as better. Nothing was imported. "
            "Leave out lower-is-better, or import into a new registry."
        )


def _add(store: Store, results: Results, options: ImportOptions) -> Import:
    history, append = History(store), options.get("append", False)
    settings = history.settings
    if options.get("dry_run"):
        busy = {attempt.worker for attempt in store.read(lambda db: db.running()) if attempt.worker}
        earlier, absent = history.rare_events("imported"), store.absent(busy)
        view = View(settings, history.entries(), history.attempts, earlier, absent)
        return _announce(Draft(results, view, append=append), dry_run=True)

    def work(tx: Transaction) -> Draft | PoolBusy:
        tx.lock_exclusive()
        tx.require_current()
        abandon_dead(tx, store.folder)
        view = View(settings, _entries(tx), partial(_attempts, tx), tx.rare_events("imported"))
        try:
            draft = Draft(results, view, append=append)
        except PoolBusy as busy:
            return busy  # by a commit, which keeps a server's note that a worker has gone missing
        if draft.placed:
            _write(tx, draft)
        return draft

    answer = store.transact(work)
    if isinstance(answer, PoolBusy):
        raise answer
    if answer.placed:
        remind_of_export(store)
    return _announce(answer, dry_run=False)


def _write(tx: Transaction, draft: Draft) -> None:
    if draft.new_entries:
        append_entries(tx, draft.new_entries)
    imports.record(tx, draft.source(), draft.placed)


def _announce(draft: Draft, *, dry_run: bool) -> Import:
    report = draft.report(dry_run=dry_run)
    for message in report.notices:
        notice(message)
    return report


def _entries(db: Reader) -> Iterator[PoolEntry]:
    after = 0
    while page := db.entries(after, PAGE_ROWS):
        yield from page
        after = page[-1].key


def _attempts(db: Reader, participant: str | None) -> Iterator[AttemptRecord]:
    after = 0
    while page := db.attempts(after, PAGE_ROWS, participant, None):
        yield from page
        after = page[-1].position
