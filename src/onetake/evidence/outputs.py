"""Sealed outputs (R16): finding an attempt's files, and handing out only the sealed ones."""

import contextlib
import os
import re
import shutil
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from onetake.errors import InputError, StorageError
from onetake.evidence.archives import Altered, File, Files, digest_of, in_folder, unpack
from onetake.evidence.output_store import OutputStore
from onetake.evidence.verification import Findings, OutputCounts, Verification, describe
from onetake.ledger.events import new_event
from onetake.ledger.lifecycle import new_id
from onetake.ledger.provenance import author
from onetake.ledger.records import AttemptRecord
from onetake.ledger.store import Store, Transaction
from onetake.ledger.views import History
from onetake.text import counted

T = TypeVar("T")

DIFFERS = "differs from what was sealed"
_REST_S = 30.0  # for a store that has failed, since each try may take as long


class Unavailable(StorageError):
    """No place has the sealed files."""


class Outputs:
    """A history's. Each is looked for in its attempt's folder, and then in the stores."""

    def __init__(self, history: History, given: OutputStore | None = None) -> None:
        self._home = home = history.store.folder
        known = [OutputStore(each, home) for each in history.store.read(lambda db: db.stores())]
        self._failed: dict[OutputStore | None, tuple[float, str]] = {}  # until when, and why
        # The one that was given may hold credentials.
        self.stores = [*filter(None, [given]), *(s for s in known if str(s) != str(given))]

    def folder_of(self, record: AttemptRecord) -> Path | None:
        """Where it was made, which may be on another machine."""
        stored = record.provenance.get("output")
        return Path(os.path.abspath(Path(self._home or "", stored))) if stored else None

    def read(
        self, record: AttemptRecord, visit: Callable[[File], T], undo: Callable[[], object] = str
    ) -> list[T]:
        """What `visit` makes of each sealed file. After files that differ, `undo` is called."""
        said = []
        for place, outcome in self._tries(record, visit):
            if isinstance(outcome, list):
                return outcome
            undo()
            said.append(f"{place} {outcome}" if outcome in (DIFFERS, "is not there") else outcome)
        host = record.provenance.get("host")
        raise Unavailable(f"{'; '.join(said)}. It was made on {host}")

    def copy(self, record: AttemptRecord, folder: Path) -> None:
        """Make `folder`, with the sealed files in it. It is not left behind otherwise."""
        remove = partial(shutil.rmtree, folder, ignore_errors=True)
        try:
            self.read(record, partial(unpack, folder=folder), remove)
            folder.mkdir(parents=True, exist_ok=True)
        except BaseException:
            remove()
            raise

    def fetch(self, record: AttemptRecord, target: Path) -> None:
        what = describe(record.participant, record.item, record.number)
        if record.output_digest is None:
            folder = self.folder_of(record)
            raise InputError(
                f"{what} has no sealed output" + (f": see {folder}." if folder else ".")
            )
        if os.path.lexists(target) and (not target.is_dir() or any(target.iterdir())):
            raise InputError(f"{target} is in use. Give a new or an empty folder.", path=target)
        # One that is there stays: it may be a mount, or somebody's current folder.
        draft = (target if target.is_dir() else target.parent) / f".onetake-{new_id()}"
        try:
            self.copy(record, draft)
            if draft.parent == target:
                for name in os.listdir(draft):
                    (draft / name).rename(target / name)
            else:
                draft.rename(target)
        except (Unavailable, OSError) as error:
            raise StorageError(f"the output of {what} could not be fetched: {error}.") from None
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def check(self, history: History, found: Verification) -> Verification:
        """`found`, with a problem for each place in which an output differs."""
        findings, checked, unreachable = Findings(), 0, 0
        for record in (each for each in history.attempts() if each.output_digest):
            outcomes = dict(self._tries(record, id))
            for place in (place for place, outcome in outcomes.items() if outcome == DIFFERS):
                what = describe(record.participant, record.item, record.number)
                findings.report("output", f"the output of {what} in {place} {DIFFERS}")
            is_reached = any(
                isinstance(each, list) or each == DIFFERS for each in outcomes.values()
            )
            checked, unreachable = checked + is_reached, unreachable + (not is_reached)
        problems = found.problems + findings.conclude(history.seal).problems
        places = " or in ".join(["their own folders", *map(str, self.stores)])
        notes = [f"{counted(unreachable, 'output')} could not be reached, in {places}"]
        return replace(
            found,
            ok=not problems,
            problems=problems,
            seal=None if problems else found.seal,
            notes=(*found.notes, *notes * bool(unreachable)),
            outputs=OutputCounts(checked, unreachable),
        )

    def _tries(
        self, record: AttemptRecord, visit: Callable[[File], T]
    ) -> Iterator[tuple[str, list[T] | str]]:
        """Each place, with what was made of its files or why nothing was."""
        digest, folder = record.output_digest or "", self.folder_of(record)
        if not re.fullmatch("[0-9a-f]{64}", digest):  # it is to name a file
            return
        for store in (None, *self.stores):
            place, made = f"its archive in {store}" if store else str(folder), []
            if store and time.monotonic() < (failure := self._failed.get(store, (0, "")))[0]:
                yield place, failure[1]
                continue
            try:
                with store.files(digest) if store else _files_in(folder) as files:
                    is_same = files and digest_of(files, lambda f: made.append(visit(f))) == digest  # noqa: B023
                outcome = "is not there" if files is None else made if is_same else DIFFERS
            except Altered:
                outcome = DIFFERS
            except (StorageError, InputError, OSError) as error:
                outcome = str(error).rstrip(".")
                self._failed[store] = time.monotonic() + _REST_S, outcome
            yield place, outcome


def remember(store: Store, outputs: OutputStore) -> None:
    """Have later runs, and readers, use this store."""
    location = outputs.as_recorded(store.folder)

    def note(tx: Transaction) -> None:
        tx.require_current()
        tx.lock_exclusive()
        if tx.stores()[:1] != [location]:
            tx.append(new_event("store-set", store=location, **author()))

    if store.read(lambda db: db.stores())[:1] != [location]:
        store.transact(note)


def _files_in(folder: Path | None) -> contextlib.AbstractContextManager[Files | None]:
    is_here = folder and os.path.isdir(folder) and os.access(folder, os.R_OK | os.X_OK)
    return contextlib.closing(in_folder(folder)) if folder and is_here else contextlib.nullcontext()
