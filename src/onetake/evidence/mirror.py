"""A store whose export is kept in step with it, in whichever direction is needed.

Several registries may share one export folder. They then act as one: each write catches up,
commits and is exported under the folder's lock, and each worker shows there that it is alive.
"""

import contextlib
import os
from collections.abc import Callable, Collection
from typing import TypeVar, cast

from onetake.errors import OnetakeError
from onetake.evidence.export import ExportIsAhead, check_changes, exporting, write_all, write_news
from onetake.evidence.folder import ExportFolder, last_line
from onetake.evidence.restoring import Follower, catch_up, checked_seal
from onetake.evidence.stamp import stamped_at
from onetake.ledger.chain import Seal
from onetake.ledger.store import Reader, Store, Transaction
from onetake.ledger.views import History
from onetake.stores.worker_locks import WorkerLocks
from onetake.system.storage.durable import make_subfolder, names_in
from onetake.text import counted, notice

T = TypeVar("T")


class MirroredStore:
    """Implements `ledger.store.Store`. A history that has diverged is refused, and left as it is.

    A result is recorded even then: only work that calls `require_current` is refused.
    """

    def __init__(self, store: Store, export: ExportFolder) -> None:
        self.location = store.location
        self.folder = store.folder
        self._store = store
        self._export = export
        self._follower = Follower(export, store)
        self._workers = WorkerLocks(export.workers, "")
        self._worker: tuple[int, str] | None = None  # its process, and its name

    def refresh(self) -> None:
        """Catch up and export what is new. It leaves the summary as it is."""
        with exporting(self._export):
            self._refresh()

    def reconcile(self) -> None:
        """Catch up, check what has changed in the folder, and write all that it lacks."""
        with exporting(self._export):
            self._follow()
            if not check_changes(self._store, self._export):
                self._reconcile()

    def read(self, work: Callable[[Reader], T]) -> T:
        return self._store.read(work)

    def transact(self, work: Callable[[Transaction], T], *, durable: bool = True) -> T:
        with contextlib.ExitStack() as stack:
            behind = None
            synced: Seal | None = None
            try:
                stack.enter_context(exporting(self._export))
                with self._export.writing():
                    self._refresh()
                    self._show_alive()
            except OnetakeError as error:
                behind = error

            def mirrored(tx: Transaction) -> T:
                nonlocal synced
                # A server gives out positions only as it commits.
                before = tx.head() if durable and self.folder else None
                done = work(cast(Transaction, _Mirrored(tx, self._export, self._workers, behind)))
                synced = head if before and (head := tx.head()) != before else None
                return done

            result = self._store.transact(mirrored, durable=durable)
            try:
                if behind:
                    raise behind
                with self._export.writing():
                    self._refresh(synced)
            except OnetakeError as error:  # the commit stands
                notice(f"recorded, but the export was not refreshed: {error}")
            return result

    def sync(self) -> None:
        self._store.sync()

    def enlist(self) -> str:
        self._worker = os.getpid(), self._store.enlist()
        return self._worker[1]

    def lifeline(self) -> int | None:
        return self._store.lifeline()

    def absent(self, workers: Collection[str]) -> set[str]:
        return self._workers.absent(self._store.absent(workers))

    def grace_s(self) -> float:
        return self._store.grace_s()

    def close(self) -> None:
        with contextlib.closing(self._store):
            if self._workers.name:
                self._workers.close()
                with contextlib.suppress(OnetakeError), exporting(self._export):
                    self._tidy()

    def _refresh(self, synced: Seal | None = None) -> None:
        if not write_news(self._store, self._export, synced) and not self._follow():
            self._reconcile()

    def _follow(self) -> bool:
        """Catch up with another registry that writes to the folder. What git wrote needs more."""
        last = self._export.last_event()
        ahead = last and last.position > History(self._store).seal.position
        if not ahead or not stamped_at(self._export.summary):
            return False
        if added := self._follower.catch_up():
            notice(f"caught up from {self._export.path}: {counted(added, 'event')}")
        return bool(added)

    def _reconcile(self) -> None:
        if not History(self._store).seal.position and not last_line(self._export.log):
            return
        try:
            write_all(self._store, self._export)
        except ExportIsAhead:
            seal = checked_seal(self._export, events_only=True)
            added = catch_up(self._export, seal, self._store)
            notice(f"caught up from {self._export.path}: {counted(added, 'event')}")
            write_all(self._store, self._export)

    def _show_alive(self) -> None:
        if self._worker and self._worker[0] == os.getpid() and not self._workers.visible_name():
            make_subfolder(self._export.workers)
            (self._export.workers / ".gitignore").write_bytes(b"*\n")
            self._workers.enlist(self._worker[1])

    def _tidy(self) -> None:
        if names_in(self._export.workers) == [".gitignore"]:
            (self._export.workers / ".gitignore").unlink()
            self._export.workers.rmdir()


class _Mirrored:
    """A transaction that knows the export's workers, and why it is behind if it is."""

    def __init__(
        self,
        tx: Transaction,
        export: ExportFolder,
        workers: WorkerLocks,
        behind: OnetakeError | None,
    ) -> None:
        self._export = export
        self._tx = tx
        self._workers = workers
        self._behind = behind

    def require_current(self) -> None:
        if self._behind:
            raise self._behind

    def dead_workers(self) -> set[str]:
        # Behind, it cannot know whether their attempts have ended in another registry.
        return set() if self._behind else self._workers.absent(self._tx.dead_workers())

    def __getattr__(self, name: str) -> object:
        self._export.show_life()  # a large import holds the folder for minutes
        return getattr(self._tx, name)
