"""The end of what an attempt or a judgement printed, fit to show."""

import os
from pathlib import Path
from typing import Any

from onetake.ledger.outcome import Outcome, item_in
from onetake.ledger.records import AttemptRecord
from onetake.ledger.views import History
from onetake.masking import mask_data
from onetake.runner import folders

STREAMS = (folders.STDOUT, folders.STDERR)
MOST_CHARACTERS = 4000

_MOST_LINES = 20
_BYTES_READ = 1 << 16  # far more than is shown, so that no credential is cut off from its name


def located(history: History, stored: str | None) -> str | None:
    """The absolute form of a path that is stored relative to the registry."""
    return stored and os.path.abspath(Path(history.store.folder or "", stored))


def output_of(history: History, provenance: dict[str, Any], *, exported: bool) -> dict[str, Any]:
    """The `folder`, and the end of each of the `STREAMS` with credentials masked."""
    # An export holds no output, and one from elsewhere must not choose which files are read.
    folder = None if exported else located(history, provenance.get("output"))
    ends = {name: _end_of(Path(folder, name)) if folder else "" for name in STREAMS}
    return {"folder": folder, **ends}


def shown_outcome(history: History, record: AttemptRecord) -> Outcome:
    """As it would be stored today: older releases stored results as they were given."""
    store, outcome = (
        history.store,
        Outcome(record.status, record.score, record.result, record.reason),
    )
    return outcome.masked(lambda: store.read(lambda db: item_in(db, record.item, store.folder)))


def _end_of(path: Path) -> str:
    text: str = mask_data(folders.tail(path, _BYTES_READ))
    return "\n".join(text.splitlines()[-_MOST_LINES:])[-MOST_CHARACTERS:]
