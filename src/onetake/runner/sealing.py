"""A run's outputs (R16): sealed before an attempt's end is recorded, and copied for each scorer."""

import contextlib
import os
import tempfile
import time
from functools import partial
from pathlib import Path

from onetake.errors import InputError, StorageError
from onetake.evidence.archives import Altered, digest_of, in_folder, unpack
from onetake.evidence.output_store import OutputStore
from onetake.evidence.outputs import Outputs, remember
from onetake.ledger.attempt import Attempt
from onetake.ledger.views import History
from onetake.ledger.worker import Worker
from onetake.runner.folders import writing_to
from onetake.runner.options import Options
from onetake.runner.pending import delay_after
from onetake.text import notice

_LONGEST_PAUSE_S = 5.0


class Sealer:
    """For a run's jobs. A store that cannot be written is refused before any work."""

    def __init__(self, worker: Worker, options: Options) -> None:
        self._registry, request = worker.store, options["request"]
        given = None if options["store"] is None else OutputStore(options["store"])
        self._outputs = Outputs(History(worker.store), given)
        self._store = None
        if request.output and not request.scorer and self._outputs.stores:
            self._store = self._outputs.stores[0]
            if not given and self._store.folder and not self._store.folder.is_dir():
                raise InputError(
                    f"this registry keeps outputs in {self._store}, which is not here. Mount it, "
                    "or name a store with --store (store=)."
                )
            self._store.check()
            remember(worker.store, self._store)
            worker.pool.exclude.update(filter(None, [self._store.folder]))
        self._is_failing = False

    def seal(self, attempt: Attempt, *, counts: bool) -> str | None:
        """The digest of its folder. If it `counts`, this waits for as long as the store is out."""
        assert attempt.folder is not None
        if not counts and not os.path.isdir(attempt.folder):  # it was stopped before it had one
            return None
        failures = 0
        while True:
            digest = None
            try:
                digest = digest_of(in_folder(attempt.folder))
                if self._store and (counts or not self._is_failing):
                    digest = _put(self._store, attempt.folder, digest)
                    self._is_failing = False
                return digest
            except (Altered, StorageError, OSError) as error:
                if not counts:
                    return digest
                if not self._is_failing:
                    said = str(error) or "its files keep changing"
                    notice(f"waiting to keep the output of {attempt}: {said}")
                self._is_failing, failures = True, failures + 1
                time.sleep(min(delay_after(failures), _LONGEST_PAUSE_S))

    def copy_for(self, judgement: Attempt, cleanup: contextlib.ExitStack) -> Path:
        """A checked copy of the answer's folder. Raises `Unavailable`."""
        name, key, number = judgement.participant, judgement.item_key, judgement.number
        answer = self._registry.read(lambda db: db.attempt(name, key, number))
        beside = judgement.folder.parent if judgement.folder else Path(tempfile.gettempdir())
        with writing_to(beside):
            beside.mkdir(parents=True, exist_ok=True)
            private = cleanup.enter_context(_scratch(beside))
        folder = Path(private, "answer")
        self._outputs.copy(answer, folder)
        return folder


def _put(store: OutputStore, folder: Path, digest: str) -> str:
    """The digest of what was stored. A folder that is still being written is copied first."""
    try:
        store.put(folder, digest)
    except Altered:
        with _scratch(folder.parent) as still:
            digest = digest_of(in_folder(folder), partial(unpack, folder=Path(still)))
            store.put(Path(still), digest)
    return digest


def _scratch(parent: Path) -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix=".onetake-", dir=parent, ignore_cleanup_errors=True)
