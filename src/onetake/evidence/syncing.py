"""A store that is kept in step with an export on a git remote (R17).

A start is pushed inside its transaction, so it is made only if no other clone came first. Anything
else is committed first and pushed afterwards, so that no result waits for the network. If another
clone has pushed meanwhile, the two histories are merged. That never moves a running attempt, since
its start is in the remote's history, which is kept.
"""

import contextlib
import os
import random
import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeVar, cast

from onetake.errors import InputError, OnetakeError, StorageError
from onetake.evidence.export import require_own_folder, write_over
from onetake.evidence.folder import ExportFolder, folder_at, last_line
from onetake.evidence.merge import adopt, not_held, put_together, verified
from onetake.evidence.merge_result import Merge, lost_verdicts, result_of
from onetake.evidence.remote import GitFailed, Remote
from onetake.evidence.restoring import catch_up, checked_seal
from onetake.evidence.revisions import Revisions, Side
from onetake.ledger.chain import EMPTY, Seal
from onetake.ledger.events import KINDS
from onetake.ledger.judgements import id_in, identity_of
from onetake.ledger.lifecycle import UNACKNOWLEDGED, abandon_dead, ending
from onetake.ledger.records import FORMAT
from onetake.ledger.store import Reader, Store, Transaction
from onetake.ledger.views import History, paged
from onetake.stores import Location, local_folder, open_store
from onetake.stores.sqlite.temporary import TemporaryStore
from onetake.system.locks.file_locks import LockFile
from onetake.system.storage.durable import make_durable_folder, names_in, sync_names
from onetake.text import counted, listed, notice

T = TypeVar("T")

_FRESH_S = 5.0  # for so long, what was fetched is good enough to say that there is no work
_MOST_RACES, _MOST_REFUSALS = 100, 5


@dataclass(frozen=True)
class Sync:
    """The `seal` of registry and remote, the remote's `commit`, and the events it gained."""

    seal: str
    commit: str
    published: int

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


def sync(location: Location, export: str | os.PathLike[str]) -> Sync:
    """Fetch, merge and publish an export through the current branch's remote.

    Only the export is published, and never by force. It is safe to kill and to repeat.

    Args:
        location: The registry's folder. One that is missing is made from the export.
        export: The export's folder, in a git clone.

    Raises:
        InputError: The branch has no remote, or as for `merge`.
        StorageError: The remote could not be reached, or refused. Nothing is lost.
    """
    with contextlib.closing(SyncedStore(location, folder_at(export), create=False)) as store:
        try:
            store.update_clone()
        except GitFailed as error:
            raise StorageError(
                f"could not sync with {store.remote}: {error}\nNothing is lost."
            ) from None
        return Sync(str(History(store).seal), store.remote.tip, store.published)


class SyncedStore:
    """Implements `ledger.store.Store`. The export's own folder changes only in `finish`."""

    def __init__(self, location: Location, export: ExportFolder, *, create: bool) -> None:
        if (home := local_folder(location)) is None:
            raise InputError(
                "sync is for clones that each have a registry in a folder. Workers on PostgreSQL "
                "share theirs already: leave sync out, and commit the export with git."
            )
        require_own_folder(export)
        self.remote, self._export = Remote(export), export
        self._staging, self._own_workers = home / "sync" / "staging", home / "sync" / "workers"
        self._remote_seal, self._fetched_at, self.published = EMPTY, 0.0, 0
        self._merged_tip, self._said_unpublished = "", False
        self._unanswered: set[str] = set()  # starts that were pushed, maybe, and not committed
        self._holder: threading.Thread | None = None
        with self._alone(), self._revisions() as git, contextlib.ExitStack() as on_failure:
            self._clone = self.remote.head(), last_line(export.log)
            try:
                self._fetch()
            except GitFailed as error:
                raise self._unreachable(error) from None
            local = self._local_sides(git)
            self._store = open_store(location, create=create or bool(local or self._sides(git)))
            on_failure.callback(self._store.close)
            self.location, self.folder = self._store.location, self._store.folder
            self._take_in(git, local)
            on_failure.pop_all()

    def refresh(self) -> None:
        """Fetch, and merge what has come."""
        with self._alone():
            self._fetch()
            if self._merged_tip != self.remote.tip:
                with self._revisions() as git:
                    self._take_in(git, [])

    def update_clone(self) -> None:
        """Publish, and only then replace what the clone's branch and folder hold of the export."""
        with self._alone():
            clone = self.remote.head(), last_line(self._export.log)
            if clone != self._clone or self._unanswered:
                self._fetch()
                with self._revisions() as git:
                    self._take_in(git, self._local_sides(git))
            self._publish()
            self.remote.update_branch(clone[0])

    def finish(self) -> None:
        if self._try_to_publish():
            try:
                self.update_clone()
            except (OnetakeError, OSError) as error:
                notice(f"every result is published, but {self._export.path} is behind: {error}")

    def transact(self, work: Callable[[Transaction], T], *, durable: bool = True) -> T:
        def starting(tx: Transaction) -> tuple[T, set[str]]:
            before = tx.head().position
            done = work(tx)
            events = paged(tx.events, attrgetter("position"), before)
            starts = (event.data for event in events if KINDS[event.kind].effect == "start")
            if ids := {id_in(each) for each in starts if each["worker"]}:
                self._unanswered |= ids
                self._push(tx)
            return done, ids

        with self._alone():
            before = self._store.read(lambda db: db.head())
            if not durable and time.monotonic() > self._fetched_at + _FRESH_S:
                with contextlib.suppress(StorageError):  # a start would find that out
                    self.refresh()
            try:
                done, ids = self._racing(partial(self._store.transact, starting, durable=durable))
            except GitFailed as error:
                raise self._unreachable(error) from None
            self._unanswered -= ids
            if self._store.read(lambda db: db.head()) != before:
                self._try_to_publish()
            return done

    def read(self, work: Callable[[Reader], T]) -> T:
        return self._store.read(work)

    def sync(self) -> None:
        self._store.sync()

    def enlist(self) -> str:
        """Noted first: after a kill, its start may come back from the remote alone."""
        if not (note := self._own_workers / self._store.enlist()).exists():
            make_durable_folder(self._own_workers)
            note.touch()
            sync_names(self._own_workers)
        return note.name

    def lifeline(self) -> int | None:
        self.enlist()
        return self._store.lifeline()

    def absent(self, workers: Collection[str]) -> set[str]:
        return self._store.absent(workers)

    def grace_s(self) -> float:
        return self._store.grace_s()

    def close(self) -> None:
        self._store.close()

    @contextlib.contextmanager
    def _alone(self) -> Iterator[None]:
        """One thread of a clone at a time: a write in the middle of a merge would undo that."""
        if self._holder is threading.current_thread():
            yield
            return
        with contextlib.ExitStack() as stack:
            with self._export.writing():
                file = LockFile(str(self.remote.lock_file), os.O_RDWR | os.O_CREAT)
                stack.enter_context(file).lock(lambda _: True)
            stack.callback(setattr, self, "_holder", None)
            self._holder = threading.current_thread()
            yield

    def _revisions(self) -> Revisions:
        with self._export.writing():
            self._export.path.mkdir(parents=True, exist_ok=True)  # git is asked from there
        return Revisions(self._export)

    def _fetch(self) -> None:
        self._fetched_at = time.monotonic()  # a remote that is down is not asked more often
        self.remote.fetch()

    def _local_sides(self, git: Revisions) -> list[Side]:
        found = git.in_folder() if self._export.has_history() else []
        if not found and self._export.has_history():
            checked_seal(self._export, events_only=True, undone="synced")
        return found + git.at("HEAD")

    def _sides(self, git: Revisions) -> list[Side]:
        if not (found := git.at(self.remote.tip)) and self.remote.has_export():
            raise InputError(
                f"the export on {self.remote} does not verify, so nothing was synced. `git pull`, "
                "and `onetake verify` says what is wrong."
            )
        return found

    def _take_in(self, git: Revisions, local: list[Side]) -> None:
        """The remote's history is kept, with the registry's and the `local` ones on top."""
        store, tip, theirs = self._store, self.remote.tip, self._sides(git)
        own = set(names_in(self._own_workers))

        def abandon_own(tx: Transaction) -> None:
            for worker in own & tx.inherited_workers():
                tx.set_inherited("worker", worker, False)
            for each in (*tx.running(), *tx.running_judgements()):
                if each.id in self._unanswered:  # its worker lives, and does not know of it
                    tx.append(ending(identity_of(each), UNACKNOWLEDGED))
            if abandoned := abandon_dead(tx, store.folder):
                notice(f"a worker died: {counted(len(abandoned), 'attempt')} abandoned")

        for kept in (theirs or local)[:1]:
            if kept.begins_with(History(store).seal):
                catch_up(kept.folder, kept.seal, store)
            if not_held([kept, *local], [History(store)]):
                store.transact(abandon_own)  # or they would be merged as running
                ours = verified(store, store.location)
                with contextlib.ExitStack() as stack:

                    def temporary() -> Store:
                        return stack.enter_context(
                            contextlib.closing(TemporaryStore(self._staging))
                        )

                    more = partial(not_held, local)
                    as_kept, sources, merged = put_together(ours, kept, more, temporary)
                    done = result_of(kept, ours, [as_kept, *sources], merged, self._export.path)
                    adopt(ours, merged, unaffected=own)
                _say_what_gave_way(done)
        store.transact(abandon_own)
        self._merged_tip, self._remote_seal = tip, theirs[0].seal if theirs else EMPTY

    def _push(self, tx: Transaction) -> None:
        """In a transaction, which is also the lock on the staging folder."""
        if (seal := tx.head()) == self._remote_seal:
            return
        history = History(view := cast(Store, _Uncommitted(tx, self._store.folder)))
        if self._merged_tip != self.remote.tip or not history.passes_through(self._remote_seal):
            self._merged_tip = ""
            raise GitFailed("it has history that this clone has yet to merge")
        folder = ExportFolder(self._staging / self.remote.prefix)
        with folder.writing():
            folder.path.mkdir(parents=True, exist_ok=True)
            records = map(folder.record_name, chain(history.attempts(), history.judgements()))
            write_over(view, folder, folder.record_names(FORMAT).difference(records))
            self.remote.push(self._staging, _message(history, self._remote_seal))
        self.published += seal.position - self._remote_seal.position
        self._merged_tip, self._remote_seal = self.remote.tip, seal

    def _publish(self) -> None:
        with self._alone():
            self._racing(partial(self._store.transact, self._push))

    def _racing(self, pushing: Callable[[], T]) -> T:
        """If a push is rejected, merge what came first, and try again."""
        refusals = races = 0
        while True:
            built_on = self._merged_tip
            try:
                return pushing()
            except GitFailed:
                self.refresh()
                refusals, races = refusals + (self.remote.tip == built_on), races + 1
                if refusals == _MOST_REFUSALS or races == _MOST_RACES:
                    raise
                time.sleep(random.uniform(0, min(0.05 * races, 1)))

    def _try_to_publish(self) -> bool:
        try:
            self._publish()
        except OnetakeError as error:
            if not self._said_unpublished:
                later = "The next `onetake sync`, or run with --sync, publishes it."
                notice(f"all is recorded here, but not yet published: {error}\n{later}")
            self._said_unpublished = True
            return False
        return True

    def _unreachable(self, error: GitFailed) -> StorageError:
        return StorageError(
            f"could not sync with {self.remote}: {error}\nNothing is lost. To play offline, leave "
            "out --sync (sync=), and run `onetake sync` afterwards. Someone else may then play the "
            "same item."
        )


class _Uncommitted:
    """What a transaction sees, as far as writing an export needs a store."""

    def __init__(self, tx: Transaction, folder: Path | None) -> None:
        self._tx, self.folder, self.location = tx, folder, str(folder)

    def read(self, work: Callable[[Reader], T]) -> T:
        return work(self._tx)

    def sync(self) -> None:
        """If a power cut takes it back, the remote has it."""


def _say_what_gave_way(done: Merge) -> None:
    if items := [each.other.item for each in done.contested]:
        notice(
            f"another clone's result on {listed(items)} was published first, and counts. This "
            "one's is kept as contested."
        )
    for message in lost_verdicts(done):
        notice(message)


def _message(history: History, since: Seal) -> str:
    """It names no item and no score: players read the log."""
    kinds = Counter(event.kind for event in history.events(since.position))
    words = {"started": "start", "completed": "result", "judgement-completed": "judgement"}
    told = [counted(kinds[kind], word) for kind, word in words.items() if kinds[kind]]
    return f"Record {', '.join(told) or counted(kinds.total(), 'event')}\n\nSeal: {history.seal}"
