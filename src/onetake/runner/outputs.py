"""What an attempt or a judgement left, fit to show."""

import os
from collections import deque
from pathlib import Path
from typing import Any

from onetake.evidence.archives import File
from onetake.evidence.outputs import Outputs, Unavailable
from onetake.ledger.outcome import Outcome, item_in
from onetake.ledger.records import AttemptRecord
from onetake.ledger.views import History
from onetake.masking import mask_data
from onetake.runner import folders

STREAMS = (folders.STDOUT, folders.STDERR)

_MOST_LINES, _MOST_CHARACTERS = 20, 4000
_BYTES_READ = 1 << 16  # far more than is shown, so that no credential is cut off from its name


def located(history: History, stored: str | None) -> str | None:
    """The absolute form of a path that is stored relative to the registry."""
    return stored and os.path.abspath(Path(history.store.folder or "", stored))


def output_of(outputs: Outputs | None, record: AttemptRecord) -> dict[str, Any]:
    """The `folder`, and the end of each of the `STREAMS` with credentials masked.

    A sealed output is shown only as it was sealed. If that cannot be had, `unavailable` says why.
    An export has no `outputs`: one from elsewhere must not choose which files are read.
    """
    folder = outputs.folder_of(record) if outputs else None
    ends, more = {}, {}
    if outputs and record.output_digest:
        try:
            ends = dict(filter(None, outputs.read(record, _tail)))
        except Unavailable as error:
            more = {"unavailable": str(error)}
    elif folder:
        ends = {name: folders.tail(folder / name, _BYTES_READ) for name in STREAMS}
    shown = {name: _last_lines(ends.get(name, "")) for name in STREAMS}
    return {"folder": folder and str(folder), **shown, **more}


def shown_outcome(history: History, record: AttemptRecord) -> Outcome:
    """As it would be stored today: older releases stored results as they were given."""
    store = history.store
    return Outcome.of(record).masked(
        lambda: store.read(lambda db: item_in(db, record.item, store.folder))
    )


def _tail(file: File) -> tuple[str, str] | None:
    if file.name not in STREAMS:
        return None
    return file.name, folders.end_as_text(b"".join(deque(file.chunks(), maxlen=2))[-_BYTES_READ:])


def _last_lines(text: str) -> str:
    return "\n".join(mask_data(text).splitlines()[-_MOST_LINES:])[-_MOST_CHARACTERS:]
