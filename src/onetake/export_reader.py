"""Reading an export as if it were a registry."""

import contextlib
import os
from typing import Self

from onetake.errors import InputError
from onetake.evidence.export import ExportIsAhead, shared_events
from onetake.evidence.folder import ExportFolder, ReadOnlyFolder, folder_at, merge_command
from onetake.evidence.open import export_with_news
from onetake.evidence.restoring import catch_up, checked_seal
from onetake.ledger.chain import Seal
from onetake.ledger.pool import Pool
from onetake.reader import HistoryReader, history_of
from onetake.registry import Registry
from onetake.stores import Location, local_folder
from onetake.stores.sqlite.folder import DATABASE
from onetake.stores.sqlite.temporary import TemporaryStore
from onetake.text import notice


class ExportReader(HistoryReader):
    """An export as it stood when `open_export` was called, with a registry's reading methods."""

    def __init__(self, folder: ExportFolder) -> None:
        self._folder = folder
        with folder.reading():
            seal = _verified_seal(folder)
            self._store = TemporaryStore(folder.path)
            try:
                if catch_up(folder, seal, self._store) != seal.position:
                    raise InputError(f"{folder.path} changed while it was read. Try again.")
            except BaseException:
                self._store.close()
                raise
        self._pool = Pool(self._store, folder.path, ())

    def close(self) -> None:
        """Drop the private copy. May be repeated."""
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<ExportReader {self.location}>"


def open_export(folder: str | os.PathLike[str]) -> ExportReader:
    """Verify an export, and read it with a registry's reading methods. Nothing is written to it.

    The history is copied as it is opened, so later changes to the folder are not seen. An attempt
    that is running in the export is never shown as gone: it may be running in someone's clone.

    Args:
        folder: The export's folder, which may be read-only.

    Raises:
        InputError: There is no export, it does not verify, or its format is too new.
        StorageError: It could not be read, or there is no room for the temporary copy.

    Example:
        >>> folder = registry.export("evidence").folder
        >>> with onetake.open_export(folder) as evidence:
        ...     evidence.summary("human").first.mean
        0.5
    """
    return ExportReader(ReadOnlyFolder(folder_at(folder).path))


def open_to_read(location: Location, *, as_it_is: bool = False) -> Registry | ExportReader:
    """The registry or the export that is at `location`.

    Figures must leave nothing out. So a registry whose export is ahead of it, as after a pull, is
    read from there, and one that has diverged is refused, unless it is to be shown `as_it_is`.
    """
    if (path := local_folder(location)) is not None:
        with (folder := ReadOnlyFolder(path)).reading():
            if folder.exists():
                return ExportReader(folder)
    registry = Registry(location)
    if not (news := export_with_news(store := history_of(registry).store)):
        return registry
    advice = f"Run: {merge_command(news, store.location)}"
    if as_it_is:
        notice(f"the export at {news.path} has history that this registry lacks. {advice}")
        return registry
    with registry, news.reading(), contextlib.suppress(ExportIsAhead):
        shared_events(history_of(registry), news)
    notice(f"reading the export at {news.path}, which is ahead of this registry. {advice}")
    return ExportReader(news)


def is_outdated(reader: HistoryReader) -> bool:
    """Whether this is a copy of an export that has since moved to another event."""
    if not isinstance(reader, ExportReader):
        return False
    with reader._folder.reading():
        last = reader._folder.last_event()
    return last is not None and (last.position, last.hash) != history_of(reader).seal


def _verified_seal(folder: ExportFolder) -> Seal:
    if (folder.path / DATABASE).is_file():
        raise InputError(
            f"{folder.path} is a registry, not an export. Open it with `Registry`.",
            path=folder.path,
        )
    return checked_seal(folder, events_only=False, undone="read from it")
