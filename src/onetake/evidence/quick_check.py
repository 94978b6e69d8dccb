"""Checking an export that onetake wrote last, by the files that have changed since."""

import json
import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from onetake.errors import StorageError
from onetake.evidence.export import record_named, write_summary
from onetake.evidence.folder import ExportFolder, event_line, read_normalised, record_text
from onetake.evidence.stamp import changed_since, stamp, stamped_at
from onetake.ledger.store import Store
from onetake.ledger.views import History
from onetake.system.storage.durable import exists


def check_changes(store: Store, folder: ExportFolder, *, read_only: bool = False) -> bool:
    """Check the files that have changed since the last check, and bring the summary up to date.

    Returns False, having written nothing, if the folder needs `write_all`.
    """
    history, checked = History(store), stamped_at(folder.summary)
    last, summarised = folder.last_event(), folder.summary_seal()
    if not (checked and last and summarised) or (last.position, last.hash) != history.seal:
        return False
    logs, subfolders = (folder.log, folder.pool), [folder.attempts]
    if not history.passes_through(summarised):
        return False
    if store.read(lambda db: db.judgements(0, 1, None, None)) or (
        history.format > 1 and exists(folder.judgements)
    ):
        subfolders.append(folder.judgements)
    if not all(map(exists, (*logs, *subfolders))):
        return False
    changed = {name for each in subfolders for name in _changed_in(each, checked)}
    # A folder's size may be 0, so only its time tells that files came or went.
    same = all(p.stat().st_mtime_ns < checked for p in subfolders) and summarised == history.seal
    if same and not changed and not any(changed_since(p.stat(), checked) for p in logs):
        return True
    if not _matches(history, folder, changed):
        return False
    if read_only:
        return True
    if summarised == history.seal:
        stamp(folder.summary)
    else:
        write_summary(history, folder)
    return True


def _changed_in(subfolder: Path, checked: int) -> list[str]:
    with os.scandir(subfolder) as files:
        return [f"{subfolder.name}/{f.name}" for f in files if changed_since(f.stat(), checked)]


def _matches(history: History, folder: ExportFolder, changed: set[str]) -> bool:
    """Whether the logs are this history's, each record has a file, and the changed are right."""
    names, kinds = folder.record_names(history.format), Counter[str]()

    def event_lines() -> Iterator[bytes]:
        for event in history.events():
            kinds[event.kind] += 1
            yield event_line(event)

    return (
        folder.holds_exactly(folder.log, event_lines())
        and folder.holds_exactly(folder.pool, (e.line().encode() for e in history.entries()))
        and len(names) == kinds["started"] + kinds["judgement-started"]
        and all(_is_current(history, folder, name) for name in changed & names)
    )


def _is_current(history: History, folder: ExportFolder, name: str) -> bool:
    text = read_normalised(folder.path / name) or b""
    try:
        found = json.loads(text)
        record = record_named(
            history, found | {"judgement": found["id"]} if "scorer" in found else found
        )
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError, StorageError):
        return False  # `write_all` mends the file, or names the fault
    return folder.record_name(record) == name and record_text(record) == text
