"""An export that is kept in step with a registry, in whichever direction is needed."""

from onetake.evidence.export import ExportIsAhead, exporting, write_all, write_news
from onetake.evidence.folder import ExportFolder, last_line
from onetake.evidence.restoring import catch_up, checked_seal
from onetake.ledger.history import History
from onetake.ledger.store import Store
from onetake.text import counted, notice


class Mirror:
    """Each method refuses a history that has diverged, and then changes neither side."""

    def __init__(self, store: Store, folder: ExportFolder) -> None:
        self._store = store
        self._folder = folder

    def refresh(self) -> None:
        """Cheap enough for every start and end. It leaves the summary as it is."""
        with exporting(self._folder):
            if not write_news(self._store, self._folder):
                self._reconcile()

    def reconcile(self) -> None:
        """Compare everything, and write the summary too."""
        with exporting(self._folder):
            self._reconcile()

    def _reconcile(self) -> None:
        if not History(self._store).seal.position and not last_line(self._folder.log):
            return
        try:
            write_all(self._store, self._folder)
        except ExportIsAhead:
            seal = checked_seal(self._folder, events_only=True)
            added = catch_up(self._folder, seal, self._store)
            notice(f"caught up from {self._folder.path}: {counted(added, 'event')}")
            write_all(self._store, self._folder)
