"""Keeping up with a registry, and reading again only what its new events have touched."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from onetake.analysis.figures import Figures, Kept
from onetake.errors import StorageError
from onetake.export_reader import is_outdated, open_to_read
from onetake.ledger.events import KINDS
from onetake.ledger.views import History
from onetake.reader import HistoryReader, history_of

_MOST_EVENTS = 20_000  # with more, it is as quick to read everyone's figures again
_OF_ONE_PARTICIPANT = ("start", "end", "late", "plan", "configure")


class Moment(NamedTuple):
    """All that a page depends on. A worker's death is no event, so those `gone` are part of it."""

    history: History
    gone: frozenset[tuple[str, str | None]]  # each participant, and its worker

    @property
    def version(self) -> str:
        return f"{self.history.seal.hash[:16]}{hash(self.gone):x}"


class Followed:
    """A registry, an export, or a read-only copy. The last two are opened again as they change.

    `active` are the participants that have been seen at work, whose progress stays in sight.
    """

    def __init__(self, reader: HistoryReader, options: Mapping[str, Any]) -> None:
        self.reader = reader
        self._opened = contextlib.ExitStack()
        self.active: set[str] = set()
        self._scope = {name: options.get(name) for name in ("by", "cluster", "where")}
        self._kept: Kept = {}
        self._read: Moment | None = None
        self._folder = history_of(reader).store.folder

    def close(self) -> None:
        self._opened.close()

    def is_behind(self) -> bool:
        """Whether it is a copy that must be made again."""
        try:
            history_of(self.reader)
        except StorageError:
            if self._folder is None:
                raise
            return True
        return is_outdated(self.reader)

    def catch_up(self) -> None:
        if self._folder and self.is_behind():
            fresh = open_to_read(self._folder)
            self.reader = fresh
            self.close()
            self._opened.enter_context(fresh)

    def moment(self) -> Moment:
        history = history_of(self.reader)
        running = history.store.read(lambda db: [*db.running(), *db.running_judgements()])
        workers = {each.worker for each in running if each.worker}
        absent = history.store.absent(workers) if workers else set()
        gone = ((each.participant, each.worker) for each in running if each.worker in absent)
        return Moment(history, frozenset(gone))

    def figures(self, moment: Moment, participants: Sequence[str]) -> Figures:
        """For one thread at a time."""
        if (changed := self._changed(moment)) is None:
            self._kept.clear()
        for name in changed or ():
            self._kept.pop(name, None)
        self._read = moment
        return Figures(moment.history, participants, self._kept, **self._scope)

    def _changed(self, moment: Moment) -> set[str] | None:
        """Whose figures, since they were last read. None is everyone's."""
        if self._read is None:
            return None
        history, last = moment.history, self._read.history.seal
        if history.seal.position - last.position > _MOST_EVENTS or not history.passes_through(last):
            return None
        names = {name for name, _ in self._read.gone ^ moment.gone}
        for event in history.events(last.position):
            if KINDS[event.kind].effect in _OF_ONE_PARTICIPANT:
                names.add(event.data["participant"])
            elif event.kind != "imported":
                return None
        return names
