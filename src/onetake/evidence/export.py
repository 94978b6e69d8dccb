"""Writing a registry's history as plain text, and never over history that it lacks."""

import contextlib
import itertools
import json
import os
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from onetake.errors import InputError, StorageError
from onetake.evidence.folder import (
    PRETTY,
    START,
    DamagedLine,
    ExportFolder,
    Offset,
    attempt_text,
    event_line,
    last_line,
    read_normalised,
)
from onetake.evidence.stamp import changed_since, stamp, stamped_at
from onetake.evidence.summaries import summary_document, summary_of
from onetake.ledger.chain import Seal
from onetake.ledger.config import exposed_credentials
from onetake.ledger.records import AttemptRecord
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
    _write_summary(history, folder)
    return Export(folder.path, str(history.seal), history.seal.position - events_held)


def check_changes(store: Store, folder: ExportFolder) -> bool:
    """Check the files that have changed since the last check, and bring the summary up to date.

    Returns False, having written nothing, if the folder needs `write_all`.
    """
    history, checked = History(store), stamped_at(folder.summary)
    last, summarised = folder.last_event(), folder.summary_seal()
    if not (checked and last and summarised) or (last.position, last.hash) != history.seal:
        return False
    paths = (folder.log, folder.pool, folder.attempts)
    if not all(map(exists, paths)) or not _passes_through(history, summarised):
        return False
    with os.scandir(folder.attempts) as files:
        changed = {file.name for file in files if changed_since(file.stat(), checked)}
    # A folder's size may be 0, so only its time tells that files came or went.
    same = folder.attempts.stat().st_mtime_ns < checked and summarised == history.seal
    if same and not changed and not any(changed_since(p.stat(), checked) for p in paths[:2]):
        return True
    if not _matches(history, folder, changed):
        return False
    if summarised == history.seal:
        stamp(folder.summary)
    else:
        _write_summary(history, folder)
    return True


def _matches(history: History, folder: ExportFolder, changed: set[str]) -> bool:
    """Whether the logs are this history's, each attempt has a file, and the changed are right."""
    names, kinds = folder.attempt_names(), Counter[str]()

    def event_lines() -> Iterator[bytes]:
        for event in history.events():
            kinds[event.kind] += 1
            yield event_line(event)

    return (
        folder.holds_exactly(folder.log, event_lines())
        and folder.holds_exactly(folder.pool, (e.line().encode() for e in history.entries()))
        and len(names) == kinds["started"]
        and all(_is_current(history, folder, folder.attempts / name) for name in changed & names)
    )


def _is_current(history: History, folder: ExportFolder, path: Path) -> bool:
    text = read_normalised(path) or b""
    try:
        found = json.loads(text)
        attempt = history.attempt(found["participant"], found["item_key"], found["number"])
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError, StorageError):
        return False  # `write_all` mends the file, or names the fault
    return folder.attempt_file(attempt) == path and attempt_text(attempt) == text


def _write_summary(history: History, folder: ExportFolder) -> None:
    """The last step of a check."""
    for path in (folder.pool, folder.log):
        sync_file(path)
    summaries = (summary_of(history, name) for name in history.participants())
    document = summary_document(history.settings, history.format, history.seal, summaries)
    _write_if_changed(folder.summary, (PRETTY.encode(document) + "\n").encode())
    stamp(folder.summary)


def write_news(store: Store, folder: ExportFolder, synced: Seal | None = None) -> bool:
    """Add the latest items, attempts and events, at a cost that depends on them alone.

    `synced` is known to be on the disk. Returns False, having written nothing, if the folder
    needs `write_all`.
    """
    history, last = History(store), folder.last_event()
    if last is None or last.position > history.seal.position:
        return False
    if history.seal.position == last.position:
        return history.seal.hash == last.hash
    if history.seal != synced:
        history = durable_history(store)
    if history.event(last.position) != last:
        return False
    touched, added = set(), 0
    for fact in (event.data for event in history.events(last.position)):
        if "attempt" in fact:
            touched.add((fact["participant"], fact["item_key"], fact["number"]))
        added += fact["count"] if fact["kind"] == "added" else 0
    if added:
        held = store.read(lambda db: db.last_key()) - added
        if not _pool_ends_at(history, folder, held, last.position):
            return False
        _append(folder, folder.pool, (e.line().encode() for e in history.entries(held)))
    _write_attempts(folder, (history.attempt(*key) for key in sorted(touched)))
    _append(folder, folder.log, map(event_line, history.events(last.position)))
    return True


def _pool_ends_at(history: History, folder: ExportFolder, key: int, position: int) -> bool:
    """Whether pool.jsonl ends with item `key`, and that is the last one added by `position`."""
    line = last_line(folder.pool).replace(b"\r\n", b"\n")
    # A writer that was killed may have left later items, and a retired one can be added again.
    found = [
        (e.key, e.added > position, e.line().encode() == line) for e in history.entries(key - 1)
    ]
    return found[:1] == [(key, False, True)] and all(new and not same for _, new, same in found[1:])


def _passes_through(history: History, seal: Seal) -> bool:
    event = history.event(seal.position)
    return event is not None and (event.position, event.hash) == seal


def shared_events(history: History, folder: ExportFolder, since: Offset = START) -> int:
    """How many events the folder holds. They must be the start of this history."""
    ours, count = history.events(since.events), since.events
    try:
        for count, theirs in enumerate(folder.events(since.log), start=since.events + 1):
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
        raise _lacking(history, folder, f"a damaged line ({str(error).rstrip('.')})") from None
    return count


def _shared_items(history: History, folder: ExportFolder) -> int:
    ours, count = history.entries(), 0
    try:
        for count, theirs in enumerate(folder.entries(), start=1):
            if (mine := next(ours, None)) is None or mine.line() != theirs.line():
                raise _lacking(history, folder, f"another item on line {count} of pool.jsonl")
    except DamagedLine as error:
        raise _lacking(history, folder, f"a damaged line ({str(error).rstrip('.')})") from None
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
        if not _passes_through(history, seal):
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
