"""A store whose export is kept in step with it, in whichever direction is needed.

Several registries may share one export folder. They then act as one: each write catches up,
commits and is exported under the folder's lock, and each worker shows there that it is alive.

A handle that only reads leaves a sound export as it is, since git may have checked out an older
one on purpose.
"""

import contextlib
import os
from collections.abc import Callable, Collection
from typing import TypeVar, cast

from onetake.errors import InputError, OnetakeError
from onetake.evidence.export import ExportIsAhead, exporting, write_all, write_news
from onetake.evidence.folder import ExportFolder, ReadOnlyFolder, last_line
from onetake.evidence.quick_check import check_changes
from onetake.evidence.restoring import Follower, catch_up, checked_seal
from onetake.evidence.stamp import stamped_at
from onetake.evidence.verify_export import verify_export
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
        self._has_written = False  # or has tried to: a run with nothing left mends the export too

    def look(self) -> None:
        """Check the folder and catch up from it. Only one that does not verify is written to."""
        with self._export.reading():
            if self._export.exists() and (self._passes_quick_check() or self._passes_full_check()):
                return
        self.reconcile()

    def refresh(self) -> None:
        """Catch up, for work that reads the history before it writes."""
        if self._has_written:
            with exporting(self._export):
                self._refresh()
        elif self._export.has_history() and self._events_to_export() is None:
            self.look()

    def finish(self) -> None:
        """Before closing: complete the export after a write, or else say if it is behind."""
        if self._has_written:
            self.reconcile()
        elif missing := self._events_to_export():
            notice(
                f"the export at {self._export.path} is {counted(missing, 'event')} behind the "
                "registry, and was left as it is. The next write, or `onetake export`, brings it "
                "up to date."
            )

    def reconcile(self) -> None:
        """Catch up, check what has changed in the folder, and write all that it lacks."""
        with exporting(self._export):
            self._follow()
            if not check_changes(self._store, self._export):
                self._reconcile()

    def read(self, work: Callable[[Reader], T]) -> T:
        return self._store.read(work)

    def transact(self, work: Callable[[Transaction], T], *, durable: bool = True) -> T:
        self._has_written = True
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

    def _passes_quick_check(self) -> bool:
        """For a folder that onetake was the last to write: look only at what has changed."""
        if not stamped_at(self._export.summary):
            return False
        with exporting(self._export):
            self._follow()
            return check_changes(self._store, self._export, read_only=True)

    def _passes_full_check(self) -> bool:
        """Without the writers' lock, which may have to make its file."""
        folder = ReadOnlyFolder(self._export.path)
        if (seal := verify_export(folder).seal) is None:
            return False
        try:
            self._announce(catch_up(folder, Seal.parse(seal), self._store, in_step=True))
        except InputError:  # diverged, or met in the middle of a write: judge it under the lock
            return False
        return True

    def _events_to_export(self) -> int | None:
        """How many events the folder lacks. None if it does not end with one of the registry's."""
        with self._export.reading():
            last, is_empty = self._export.last_event(), not self._export.has_history()
        history = History(self._store)
        if last and history.event(last.position) == last:
            return history.seal.position - last.position
        return history.seal.position if is_empty else None

    def _announce(self, added: int | None) -> None:
        if added:
            notice(f"caught up from {self._export.path}: {counted(added, 'event')}")

    def _refresh(self, synced: Seal | None = None) -> None:
        if not write_news(self._store, self._export, synced) and not self._follow():
            self._reconcile()

    def _follow(self) -> bool:
        """Catch up with another registry that writes to the folder. What git wrote needs more."""
        last = self._export.last_event()
        ahead = last and last.position > History(self._store).seal.position
        if not ahead or not stamped_at(self._export.summary):
            return False
        self._announce(added := self._follower.catch_up())
        return bool(added)

    def _reconcile(self) -> None:
        if not History(self._store).seal.position and not last_line(self._export.log):
            return
        try:
            write_all(self._store, self._export)
        except ExportIsAhead:
            seal = checked_seal(self._export, events_only=True)
            self._announce(catch_up(self._export, seal, self._store, in_step=True))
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
