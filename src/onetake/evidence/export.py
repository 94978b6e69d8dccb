"""Writing a registry's history as plain text, and never over history that it lacks."""

import contextlib
import itertools
import json
import os
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from onetake.errors import InputError
from onetake.evidence.folder import (
    PRETTY,
    DamagedLine,
    ExportFolder,
    attempt_text,
    event_line,
    last_line,
    read_normalised,
)
from onetake.evidence.summaries import summary_document, summary_of
from onetake.ledger.chain import Seal
from onetake.ledger.config import exposed_credentials
from onetake.ledger.records import AttemptRecord, Event
from onetake.ledger.store import Store
from onetake.ledger.views import History, durable_history
from onetake.system.locks.gate import GateLock
from onetake.system.storage.durable import exists, make_subfolder, names_in, sync_file, write_whole
from onetake.text import listed, notice

_ATTRIBUTES = b"# Git must not convert the line ends of this evidence.\n* -text\n"


@dataclass(frozen=True)
class Export:
    """An export's folder and seal, and how many events it gained."""

    folder: Path
    seal: str
    new_events: int

    def to_dict(self) -> dict[str, Any]:
        return {"folder": str(self.folder), "seal": self.seal, "new_events": self.new_events}


class ExportIsAhead(InputError):
    """The folder holds all of this registry's history, and more."""


def export(store: Store, folder: ExportFolder) -> Export:
    """Check the whole folder against the registry, then write what is missing or out of date."""
    with exporting(folder):
        done = write_all(store, folder)
    warn_of_credentials(store, "export")
    return done


def warn_of_credentials(store: Store, what: str) -> None:
    """onetake 0.1 stored some credentials as they were given, and history cannot be changed."""
    configs = (event.data for event in store.read(lambda db: db.config_events()))
    if exposed := exposed_credentials(configs):
        notice(
            f"this history holds a credential, unmasked, in a config: {listed(exposed)}. It cannot "
            f"be removed. Revoke it before you share the {what}."
        )


@contextlib.contextmanager
def exporting(folder: ExportFolder) -> Iterator[None]:
    """Have the folder to this process. The lock is on a file that an export holds anyway."""
    with folder.writing():
        _make(folder)
        path = str(folder.attributes)
        gate = GateLock(path, progress=folder.activity, signed=False)
        with contextlib.closing(gate), gate:
            held = folder.attributes.read_bytes()
            if held != _ATTRIBUTES and _ATTRIBUTES.startswith(held):
                with open(folder.attributes, "r+b") as file:
                    file.write(_ATTRIBUTES)
            folder.writer = threading.current_thread()
            try:
                yield
            finally:
                folder.writer = None


def write_all(store: Store, folder: ExportFolder) -> Export:
    history = durable_history(store)
    events_held = shared_events(history, folder)
    items_held = _shared_items(history, folder)
    _refuse_foreign_records(history, folder, events_held)
    # The events go in after the files that they explain, and decide what the export holds.
    _append(folder, folder.pool, (e.line().encode() for e in history.entries(items_held)))
    _write_attempts(folder, history.attempts())
    _append(folder, folder.log, map(event_line, history.events(events_held)))
    for path in (folder.pool, folder.log):
        sync_file(path)
    summaries = (summary_of(history, name) for name in history.participants())
    document = summary_document(history.settings, history.format, history.seal, summaries)
    _write_if_changed(folder.summary, (PRETTY.encode(document) + "\n").encode())
    return Export(folder.path, str(history.seal), history.seal.position - events_held)


def write_news(store: Store, folder: ExportFolder) -> bool:
    """Add the latest attempts and events, at a cost that depends on them alone.

    Returns False, having written nothing, if the folder needs `write_all`.
    """
    history, last = History(store), folder.last_event()
    if last is None:
        return False
    if history.seal.position > last.position:
        history = durable_history(store)
    ours = history.events(last.position - 1)
    known, new_events = next(ours, None), list(ours)
    if known != last or any(event.kind == "added" for event in new_events):
        return False
    if new_events:
        _write_attempts(folder, _attempts_of(history, new_events))
        _append(folder, folder.log, map(event_line, new_events))
    return True


def shared_events(history: History, folder: ExportFolder) -> int:
    """How many events the folder holds. They must be the start of this history."""
    ours, count = history.events(), 0
    try:
        for count, theirs in enumerate(folder.events(), start=1):
            mine = next(ours, None)
            if mine is None:
                raise ExportIsAhead(
                    f"{folder.path} holds later history than {history.store.location}, so it was "
                    "left as it is. `onetake restore` brings the registry up to date.",
                    path=folder.path,
                )
            if mine != theirs:
                whose = (
                    "another registry's history" if count == 1 else "a history that has diverged"
                )
                raise _lacking(history, folder, f"{whose}, from event {count} on")
    except DamagedLine as error:
        raise _lacking(history, folder, f"something else ({str(error).rstrip('.')})") from None
    return count


def _shared_items(history: History, folder: ExportFolder) -> int:
    ours, count = history.entries(), 0
    try:
        for count, theirs in enumerate(folder.entries(), start=1):
            if (mine := next(ours, None)) is None or mine.line() != theirs.line():
                raise _lacking(history, folder, f"another item on line {count} of pool.jsonl")
    except DamagedLine as error:
        raise _lacking(history, folder, f"something else ({str(error).rstrip('.')})") from None
    return count


def _refuse_foreign_records(history: History, folder: ExportFolder, events_held: int) -> None:
    """The events may have been cut short, and the other files still show what they held."""
    foreign = folder.attempt_names()
    for attempt in history.attempts() if foreign else ():
        path = folder.attempt_file(attempt)
        unexplained = attempt.end_position is None or attempt.end_position > events_held
        if path.name in foreign and unexplained and _holds_another_end(path, attempt):
            raise _lacking(history, folder, f"the end of attempts/{path.name}")
        foreign.discard(path.name)
    if foreign:
        raise _lacking(history, folder, f"unknown attempts: {listed(sorted(foreign))}")
    if seal := folder.summary_seal():
        mine = next(history.events(seal.position - 1), None)
        if mine is None or Seal(mine.position, mine.hash) != seal:
            raise _lacking(history, folder, "the summary of another history")
    elif exists(folder.summary) and not exists(folder.log):
        raise _lacking(history, folder, "a summary.json of its own")


def _holds_another_end(path: Path, attempt: AttemptRecord) -> bool:
    try:
        found = json.loads(path.read_bytes())
        return found["ended"] is not None and found["ended"] != attempt.ended
    except (ValueError, LookupError, TypeError, RecursionError):
        return False  # damage, which writing the file again mends


def _lacking(history: History, folder: ExportFolder, what: str) -> InputError:
    return InputError(
        f"{folder.path} holds what the registry at {history.store.location} lacks: {what}. "
        "Neither was changed. Export to another folder to keep both; `onetake verify` checks "
        "each, and `onetake import` can bring one's attempts into the other.",
        path=folder.path,
    )


def _make(folder: ExportFolder) -> None:
    if folder.path.is_file() or exists(folder.path / "registry.db"):
        raise InputError(
            f"{folder.path} is a file or a registry. An export needs a folder of its own.",
            path=folder.path,
        )
    names = set(names_in(folder.path))
    # We would overwrite these, or with .git make `* -text` apply to a whole repository.
    at_risk = {".git", "events.jsonl", "pool.jsonl", "summary.json"}
    if names & at_risk and not _is_ours(folder):
        raise InputError(
            f"{folder.path} holds other things. An export needs a folder of its own.",
            path=folder.path,
        )
    folder.path.mkdir(parents=True, exist_ok=True)


def _is_ours(folder: ExportFolder) -> bool:
    """An export begins with its .gitattributes, which a copy may have lost."""
    attributes = read_normalised(folder.attributes)
    if attributes is not None and _ATTRIBUTES.startswith(attributes):
        return True
    with contextlib.suppress(DamagedLine):
        return next(folder.events(), None) is not None
    return False


def _attempts_of(history: History, events: Iterable[Event]) -> Iterator[AttemptRecord]:
    facts = (event.data for event in events)
    touched = {(f["participant"], f["item_key"], f["number"]) for f in facts if "attempt" in f}
    for participant, item_key, number in sorted(touched):
        yield history.attempt(participant, item_key, number)


def _write_attempts(folder: ExportFolder, attempts: Iterable[AttemptRecord]) -> None:
    make_subfolder(folder.attempts)
    for attempt in attempts:
        _write_if_changed(folder.attempt_file(attempt), attempt_text(attempt))


def _write_if_changed(path: Path, text: bytes) -> None:
    if read_normalised(path) != text:
        write_whole(path, text)


def _append(folder: ExportFolder, path: Path, lines: Iterable[bytes]) -> None:
    last = last_line(path)
    if folder.is_torn(path):
        os.truncate(path, path.stat().st_size - len(last))
    elif last and not last.endswith(b"\n"):
        lines = itertools.chain([b"\n"], lines)
    with open(path, "ab") as file:
        file.writelines(lines)
