"""An import from start to end: read it all, plan without a lock, write in one transaction."""

import contextlib
import os
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Unpack

from onetake.errors import InputError, PoolBusy
from onetake.evidence.folder import folder_at
from onetake.evidence.mirror import MirroredStore
from onetake.evidence.open import open_or_create, remind_of_export
from onetake.importing.options import ImportOptions
from onetake.importing.planning import Draft, Import, View
from onetake.importing.reading import Results
from onetake.importing.spool import Spool
from onetake.importing.tools import ToolResults, read_results
from onetake.importing.verdicts import Verdicts
from onetake.ledger.lifecycle import abandon_dead
from onetake.ledger.listing import Listing
from onetake.ledger.pool import Pool, append_entries, entries_of, found_registry
from onetake.ledger.records import EventBody
from onetake.ledger.scorers import find_scorer
from onetake.ledger.store import Store, Transaction
from onetake.ledger.views import History, NoRegistry, attempts_in, entries_in, judgements_in
from onetake.masking import mask_text
from onetake.sources.fields import has_field, id_names, one_id_field
from onetake.sources.layout import Layout
from onetake.sources.pools import REMEMBERED, read_items, remembered
from onetake.sources.rows import Source
from onetake.stores import Location, local_folder
from onetake.text import notice

Plan = Draft | Verdicts


class _NothingToMake(Exception):
    """A dry run has found no registry."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft


class _NewRegistry(NamedTuple):
    """What a registry is to be made with."""

    settings: EventBody
    entries: Listing


def import_into(history: History, source: Source, options: ImportOptions) -> Import:
    """Import into a registry that exists."""
    with contextlib.closing(Spool()) as spool:
        return _add(history.store, read_results(source, options, history.settings, spool), options)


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

    With a `scorer`, the registry must exist.

    Args:
        location, lower_is_better, export: As for `Registry`.
        source, options: As for `Registry.import_results`, whose errors this raises too.
        items: The pool. With None, a new registry's pool is the ids that the results name.

    Example:
        >>> onetake.import_results("paper", [{"id": "a", "score": 1}]).new_items
        1
    """
    home = local_folder(location)
    location = home or location
    evidence = None if export is None or options.get("dry_run") else folder_at(export)
    with contextlib.ExitStack() as stack:
        spool = stack.enter_context(contextlib.closing(Spool()))

        def prepare(settings: EventBody) -> tuple[Results, _NewRegistry, Draft | None]:
            results = read_results(source, options, settings, spool)
            founding = _NewRegistry({"ids_seen": True}, Listing([]))
            if items is not None:
                founding = _read_pool(items, home, options, settings)
            founding.settings["lower_is_better"] = bool(lower_is_better)
            if settings:
                return results, founding, None
            view = View(founding.settings, lambda: founding.entries)
            draft = Draft(_fitted(results, view), view, append=False)
            if options.get("dry_run"):
                raise _NothingToMake(draft)
            return results, founding, draft

        try:
            store, (results, founding, draft) = open_or_create(
                location, evidence, prepare, create=options.get("scorer") is None
            )
        except NoRegistry:
            raise NoRegistry(
                f"there is no registry at {mask_text(str(location))}, so no attempts to judge. "
                "Without --scorer, the rows are imported as attempts."
            ) from None
        except _NothingToMake as dry:
            return _announce(dry.draft, dry_run=True)
        stack.callback(store.close)
        if isinstance(store, MirroredStore):
            stack.callback(store.reconcile)
        if draft is not None and store.transact(partial(_found, founding, draft)):
            return _announce(draft, dry_run=False)
        _require_alike(store, home, founding)
        return _add(store, results, options)


def _read_pool(
    items: Source, home: Path | None, options: ImportOptions, settings: EventBody
) -> _NewRegistry:
    """Read `items` as the registry does, or else by the results' id field if they have it."""
    made_with: EventBody = {key: settings[key] for key in REMEMBERED if key in settings}
    if not made_with and options.get("id_hash") is not None:
        made_with["id_hash"] = options["id_hash"]
    id_field = one_id_field(options.get("id_field"), options.get("id_fields"))
    hint = id_field if id_names(id_field) and not settings else None
    layout = Layout(items_at=(options.get("layout") or Layout()).items_at)
    exclude = [home] if home else []
    try:
        found = read_items(items, id_hint=hint, exclude=exclude, layout=layout, **made_with)
        first = next(found)
        entries = entries_of(chain([first], found), home or Path.cwd())
    except InputError as error:
        raise InputError(
            f"{error} (These are the --items. To give them options of their own, "
            "run `onetake init` first, and import without --items.)",
            path=error.path,
        ) from None
    if hint is not None and all(has_field(first.data, name) for name in id_names(hint)):
        made_with |= remembered({"id_field": hint})
    return _NewRegistry(made_with, entries)


def _found(founding: _NewRegistry, draft: Draft, tx: Transaction) -> bool:
    """Make the registry with the results in it, unless someone else has just made one."""
    tx.lock_exclusive()
    if tx.head().position:
        return False
    found_registry(tx, **founding.settings)
    if founding.entries:
        append_entries(tx, founding.entries)
    draft.write(tx)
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
    now, scorer = History(store), options.get("scorer")

    def plan(view: View) -> Plan:
        if scorer is not None:
            return Verdicts(_fitted(results, view), view, scorer, known)
        return Draft(_fitted(results, view), view, append=options.get("append", False))

    def commit(draft: Plan | None, tx: Transaction) -> Plan | PoolBusy | None:
        tx.lock_exclusive()
        tx.require_current()
        abandon_dead(tx, store.folder, set((results if draft is None else draft).participants))
        if draft is None:
            draft = plan(_view_within(tx, now.settings))
        elif not draft.catch_up(tx):
            return None
        try:
            draft.settle(tx)
        except PoolBusy as busy:
            return busy  # by a commit, which keeps a server's note that a worker has gone missing
        if len(draft):
            draft.write(tx)
        return draft

    known = [] if scorer is None else now.participants()
    if scorer is not None:
        store.read(partial(find_scorer, name=scorer))  # which refuses a retired one
    first = plan(_view(now))
    if options.get("dry_run") or (scorer is not None and not len(first)):
        store.read(partial(first.settle, dead=store.absent(store.read(first.workers))))
        return _announce(first, dry_run=options.get("dry_run", False))
    answer = store.transact(partial(commit, first))
    del first  # or two plans would be in memory
    if answer is None and scorer is None:  # any result at all outdates a plan of verdicts
        answer = store.transact(partial(commit, plan(_view(History(store)))))
    while answer is None:  # under the lock, or a pool that keeps changing could starve it
        answer = store.transact(partial(commit, None))
    if isinstance(answer, PoolBusy):
        raise answer
    if len(answer):
        remind_of_export(store)
    return _announce(answer, dry_run=False)


def _fitted(results: Results, view: View) -> Results:
    if not isinstance(results, ToolResults):
        return results
    may_grow = view.settings.get("ids_seen", False)
    return results.fitted(view.entries, view.attempts, view.imports, may_grow=may_grow)


def _view(now: History) -> View:
    readers = now.entries, now.attempts, now.rare_events("imported")
    return View(now.settings, *readers, now.seal, lambda scorer: now.judgements(scorer=scorer))


def _view_within(tx: Transaction, settings: EventBody) -> View:
    readers = partial(entries_in, tx), partial(attempts_in, tx), tx.rare_events("imported")
    return View(settings, *readers, tx.head(), partial(judgements_in, tx))


def _announce(draft: Plan, *, dry_run: bool) -> Import:
    report = replace(draft.report(), dry_run=dry_run)
    for message in report.notices:
        notice(message)
    return report
