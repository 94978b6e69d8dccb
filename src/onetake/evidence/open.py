"""Opening a registry that may first have to be made."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Protocol, TypeVar, runtime_checkable

from onetake.errors import InputError, OnetakeError
from onetake.evidence.export import warn_of_credentials
from onetake.evidence.folder import DamagedLine, ExportFolder, ReadOnlyFolder, last_line
from onetake.evidence.mirror import MirroredStore
from onetake.ledger.chain import Seal
from onetake.ledger.pool import relative
from onetake.ledger.records import EventBody
from onetake.ledger.store import Store
from onetake.ledger.views import History, NoRegistry
from onetake.stores import Location, open_store
from onetake.system.processes.quoting import command_text
from onetake.text import notice

T = TypeVar("T")


@runtime_checkable
class InStep(Protocol):
    """A store that is kept in step with an export."""

    def refresh(self) -> None:
        """Catch up, for work that reads the history before it writes."""

    def finish(self) -> None:
        """Before closing."""


def open_or_create(
    location: Location,
    export: ExportFolder | None,
    prepare: Callable[[EventBody], T],
    *,
    create: bool = True,
    sync: bool = False,
) -> tuple[Store, T]:
    """The store, made if it is missing and `create` allows, and what `prepare` returned.

    `prepare` gets the registry's settings, which are empty if there is none yet. It runs before
    anything is made, so that bad input leaves nothing behind.
    """
    with contextlib.ExitStack() as on_failure:
        store, settings = None, {}
        with contextlib.suppress(*[NoRegistry] if create else []):
            store = open_in_step(location, export, create=False, sync=sync)
            on_failure.callback(store.close)
            settings = History(store).settings
        prepared = prepare(settings)
        store = store or open_in_step(location, export, create=True, sync=sync)
        on_failure.pop_all()
        return store, prepared


_LAST_EXPORT = "export.txt"


def open_in_step(
    location: Location, export: ExportFolder | None, *, create: bool, sync: bool = False
) -> Store:
    """Open the store, caught up from `export`. One that is missing is restored from it."""
    if sync:
        from onetake.evidence.syncing import SyncedStore  # subprocess is slow to import

        if export is None:
            raise InputError("--sync (sync=) publishes an export. Name its folder with --export.")
        return _remembering(SyncedStore(location, export, create=create), export)
    store = open_store(location, create=create or bool(export and export.has_history()))
    if export is None:
        return store
    mirrored = MirroredStore(store, export)
    try:
        # One that was kept in step and is gone may be missing only from this branch.
        if export.has_history() or _last_export(store) != export.path:
            mirrored.look()
        warn_of_credentials(store, "export")
    except BaseException:
        store.close()
        raise
    return _remembering(mirrored, export)


def _remembering(store: Store, export: ExportFolder) -> Store:
    if store.folder:
        with contextlib.suppress(OSError):  # only a reminder depends on it
            (store.folder / _LAST_EXPORT).write_text(relative(export.path, store.folder), "utf-8")
    return store


def remind_of_export(store: Store) -> None:
    """After a change: say so, if the export that was last kept in step has not followed it."""
    if not isinstance(store, InStep) and (path := _last_export(store)):
        with contextlib.suppress(OSError, ValueError, OnetakeError):
            last = ExportFolder(path).last_event()
            if last and last.position < History(store).seal.position:
                command = command_text(["onetake", "export", str(store.folder), str(path)])
                notice(
                    f"the export is now out of date. Give --export next time; now run: {command}"
                )


def export_with_news(store: Store) -> ExportFolder | None:
    """The export that was last kept in step, if it has since gained history, as by a pull."""
    if path := _last_export(store):
        folder = ReadOnlyFolder(path)
        with contextlib.suppress(OSError, DamagedLine):
            if last := folder.last_event():
                history = History(store)  # after it: a worker commits first, and then exports
                is_new = not history.passes_through(Seal(last.position, last.hash))
                return folder if is_new and next(folder.events()) == history.event(1) else None
            return folder if last_line(folder.log).startswith(b">>>>>>>") else None
    return None


def _last_export(store: Store) -> Path | None:
    """The export that was last kept in step. Only a registry in a folder remembers it."""
    if store.folder:
        with contextlib.suppress(OSError, ValueError):
            stored = (store.folder / _LAST_EXPORT).read_text("utf-8")
            return Path(os.path.normpath(store.folder / stored))
    return None
