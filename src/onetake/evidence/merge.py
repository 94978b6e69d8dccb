"""Merging a registry and an export whose histories have diverged.

The merged history is put together and audited in a temporary registry. The registry takes it in
one transaction, and the export is written last. So after a kill the registry holds either history,
and the same merge finishes the job.
"""

import contextlib
import os
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, takewhile
from pathlib import Path
from typing import NoReturn

from onetake.errors import InputError, PoolBusy, StorageError
from onetake.evidence.conflict import side_to_keep
from onetake.evidence.export import exporting, stale_records, write_over
from onetake.evidence.folder import DamagedLine, ExportFolder, GitConflict, folder_at
from onetake.evidence.merge_result import Merge, result_of
from onetake.evidence.merging import Merger
from onetake.evidence.restoring import (
    append_events,
    catch_up,
    checked_seal,
    inherit,
    running_workers,
)
from onetake.evidence.revisions import Revisions, Side
from onetake.evidence.verify_export import verify_export
from onetake.evidence.verify_store import verify_store
from onetake.ledger.records import FORMAT, Event
from onetake.ledger.store import Store, Transaction
from onetake.ledger.views import History, NoRegistry, durable_history
from onetake.stores import Location, open_store
from onetake.stores.sqlite.store import SqliteStore
from onetake.stores.sqlite.tables import SqliteTables
from onetake.stores.sqlite.temporary import TemporaryStore
from onetake.system.processes.quoting import command_text, path_text
from onetake.text import counted


def merge(
    location: Location,
    export: str | os.PathLike[str],
    *,
    keep: str | None = None,
    dry_run: bool = False,
) -> Merge:
    """Give a registry and an export one history again: all of it, or nothing.

    One history is kept, so its seals stay valid: in git that of the remote's default branch, and
    elsewhere the export's. All other attempts, judgements and items go on top. Where both sides
    completed an item, the kept attempt stays canonical and the other is contested. It is safe to
    kill and to repeat, and never commits.

    Args:
        location: The registry's folder or URL. Its former database stays there as a backup.
        export: The export's folder, which may be in a git conflict.
        keep: The git revision whose history is kept instead.
        dry_run: Say what would happen, and change nothing.

    Raises:
        PoolBusy: A worker of the registry is running.
        InputError: The two have other pools, or other configs under one name; one does not
            verify; git cannot tell which to keep; or the registry is on PostgreSQL and would have
            to be rewritten.

    Example:
        >>> seal = registry.export("evidence").seal
        >>> _ = onetake.restore("evidence", "copy")
        >>> onetake.merge("copy", "evidence").seal == seal
        True
    """
    folder = folder_at(export)
    if not folder.has_history():
        raise InputError(f"there is no export at {folder.path}.", path=folder.path)
    with contextlib.ExitStack() as stack:

        def temporary() -> Store:
            return stack.enter_context(contextlib.closing(TemporaryStore(folder.path)))

        try:
            store = stack.enter_context(contextlib.closing(open_store(location, create=False)))
        except NoRegistry:
            if verify_export(folder, events_only=True).ok:  # or there is no other way to make one
                raise
            store = temporary() if dry_run else open_store(location, create=True)
            stack.callback(store.close)
        if not dry_run:
            store.transact(lambda tx: _refuse_workers(tx, store), durable=False)
        stack.enter_context(folder.reading() if dry_run else exporting(folder))
        ours = verified(store, store.location)
        git = stack.enter_context(Revisions(folder))
        combining = git.combining()
        local = [side for name in combining for side in git.at(name)] + git.in_folder()
        kept = side_to_keep(git, local or _refuse(folder), ours.seal, keep)

        next_source = partial(_next_source, git, folder, local)
        as_kept, sources, merged = put_together(ours, kept, next_source, temporary)
        stale = stale_records(merged, folder, sources)
        rewrites = not merged.passes_through(ours.seal)
        if rewrites and store.folder is None:
            raise _never_rewritten(store, folder, keep)
        backup = _backup_name(ours) if rewrites and not dry_run else None
        done = result_of(kept, ours, [as_kept, *sources], merged, folder.path)
        done = replace(done, backup=backup, in_conflict=bool(combining))
        if dry_run:
            return replace(done, seal=None, dry_run=True)
        if backup and isinstance(store, SqliteStore):
            store.copy_to(backup)
        adopt(ours, merged)
        write_over(store, folder, stale)
        return done


def put_together(
    ours: History,
    kept: Side,
    next_source: Callable[[list[History]], Side | None],
    temporary: Callable[[], Store],
) -> tuple[History, list[History], History]:
    """The kept history, all that is put on top of it, and the outcome, which is audited."""
    draft, sources = temporary(), [ours]
    if ours.passes_through(kept.seal):
        draft.transact(lambda tx: _append_rest(tx, ours))
    else:
        catch_up(kept.folder, kept.seal, draft)
    as_kept = History(draft)
    # A commit may hold what the registry never caught up with.
    while other := next_source([History(draft), *sources]):
        catch_up(other.folder, other.seal, committed := temporary())
        sources.append(History(committed))
    for source in sources:
        if source.seal.position:
            _bring(source, draft)
    return as_kept, sources, verified(draft, "the merged history")


def not_held(sides: Iterable[Side], held: list[History]) -> Side | None:
    return next((s for s in sides if not any(each.passes_through(s.seal) for each in held)), None)


def _next_source(
    git: Revisions, folder: ExportFolder, local: list[Side], held: list[History]
) -> Side | None:
    """A history that those `held` lack: a local one, or one that git dropped but for its files."""

    def dropped() -> Iterator[Side]:
        records = (record for each in held for record in chain(each.attempts(), each.judgements()))
        if strays := folder.record_names(FORMAT).difference(map(folder.record_name, records)):
            yield from git.that_wrote(sorted(strays))

    return not_held(chain(local, dropped()), held)


def _refuse(folder: ExportFolder) -> NoReturn:
    try:
        for _ in chain(folder.events(), folder.entries()):
            pass
    except GitConflict:
        raise InputError(
            f"{folder.path} holds git's conflict markers, and git does not show its two sides. "
            "Nothing was merged. Find the last commit of the others' that has no markers, "
            f"and merge again after: git checkout COMMIT -- {path_text(folder.path)}",
            path=folder.path,
        ) from None
    except DamagedLine:
        pass
    checked_seal(folder, events_only=True, undone="merged")
    raise InputError(f"{folder.path} changed while it was read. Try again.")


def verified(store: Store, name: str) -> History:
    history = durable_history(store)
    if history.seal.position and (problems := verify_store(store, None).problems):
        raise InputError(f"{name} does not verify, so nothing was merged: {problems[0]}")
    return history


def _bring(source: History, draft: Store) -> None:
    kept = History(draft)
    shared = sum(1 for _ in _common(source.events(), kept.events()))
    if not shared:
        _require_same_pool(source, kept)
    draft.transact(lambda tx: Merger(tx, source, shared).run())


def _common(ours: Iterable[Event], theirs: Iterable[Event]) -> Iterator[tuple[Event, Event]]:
    return takewhile(lambda pair: pair[0].hash == pair[1].hash, zip(ours, theirs, strict=False))


def _require_same_pool(source: History, kept: History) -> None:
    """Two people may each have made the registry, before either had shared an export."""

    def founding(history: History) -> tuple[bool, set[tuple[str, str]]]:
        first = next(history.entries(), None)
        entries = takewhile(lambda entry: first and entry.added == first.added, history.entries())
        return history.settings["lower_is_better"], {(each.id, each.digest) for each in entries}

    (our_way, ours), (their_way, theirs) = founding(source), founding(kept)
    if ours != theirs or our_way != their_way:
        how = (
            f"{counted(len(ours - theirs), 'item')} only in the registry, and "
            f"{len(theirs - ours):,} only in the export"
            if ours != theirs
            else "lower scores are better in only one of them"
        )
        raise InputError(
            f"the export is of another registry, which was made with another pool: {how}. Nothing "
            "was merged. Keep them apart, or bring results across with `onetake import`."
        )


def _refuse_workers(tx: Transaction, store: Store, unaffected: Container[str] = ()) -> None:
    known = {name for name in tx.workers() if name not in unaffected}
    if alive := known - tx.absent(known):
        raise PoolBusy(
            f"{store.location} has {counted(len(alive), 'worker')} running. Nothing was merged. "
            "Let each run end, close each registry that has reserved an item, and try again."
        )


def _backup_name(ours: History) -> Path:
    name = f"before-merge-{ours.seal.position}-{ours.seal.hash[:8]}.db"
    return Path(ours.store.folder or "", name)


def adopt(ours: History, merged: History, unaffected: Container[str] = ()) -> None:
    """Make `merged` the registry's history. No worker may be alive, but for the `unaffected`."""
    store, rewrites = ours.store, not merged.passes_through(ours.seal)
    if merged.seal == ours.seal:
        return

    def replace_history(tx: Transaction) -> None:
        tx.lock_exclusive()
        _refuse_workers(tx, store, unaffected)
        if tx.head() != ours.seal:
            raise PoolBusy(f"{store.location} changed meanwhile. Nothing was merged. Try again.")
        own = running_workers(tx) - tx.inherited_workers()
        running = chain(tx.running(), tx.running_judgements())
        saved = {each.id: tx.progress(each.id) for each in running}
        if rewrites and isinstance(tx, SqliteTables):
            tx.start_over()
        drawn = _append_rest(tx, merged)
        inherit(tx, running_workers(tx) - own, drawn)
        for each in chain(tx.running(), tx.running_judgements()):
            tx.save_progress(each.id, saved.get(each.id))

    store.transact(replace_history)


def _append_rest(tx: Transaction, history: History) -> set[str]:
    events, entries = history.events(tx.head().position), history.entries(tx.last_key())
    damaged = StorageError(f"the pool of {history.store.location} changed while it was read.")
    return append_events(tx, events, entries, damaged)


def _never_rewritten(store: Store, folder: ExportFolder, keep: str | None) -> InputError:
    url, export = store.location, path_text(folder.path)

    def steps(*commands: list[str]) -> str:
        return "".join(f"\n  {command_text(['onetake', *words])}" for words in commands)

    gather = steps(  # only a merge can read an export that is in a git conflict
        ["export", url, "server-export"],
        ["restore", "server-export", "local"],
        ["merge", "local", export, *(["--keep", keep] if keep else [])],
    )
    keep_server = steps(["merge", "local", "server-export"], ["restore", "server-export", url])
    keep_export = steps(["restore", export, "NEW-URL"])
    return InputError(
        f"{url} has diverged from {export}, and a PostgreSQL registry is never rewritten. Nothing "
        f"was merged. Stop its workers, and merge a copy:{gather}\nThen keep the server's history, "
        f"which server-export holds in place of {export}:{keep_server}\nOr keep the export's "
        f"history and its seals, and go on under a new ?registry= name:{keep_export}"
    )
