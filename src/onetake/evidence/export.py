"""Writing a registry's history as plain text, and never over history that it lacks."""

import contextlib
import itertools
import json
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from onetake.analysis.figures import Figures
from onetake.analysis.metrics import SCORE
from onetake.analysis.summary import summarize
from onetake.errors import InputError
from onetake.evidence.folder import (
    PRETTY,
    START,
    DamagedLine,
    ExportFolder,
    GitConflict,
    Offset,
    event_line,
    last_line,
    merge_command,
    read_normalised,
    record_text,
)
from onetake.evidence.formats import summary_document
from onetake.evidence.stamp import stamp
from onetake.ledger.chain import Seal
from onetake.ledger.judgements import JudgementRecord
from onetake.ledger.records import FORMAT, AttemptRecord, EventBody
from onetake.ledger.setups import exposed_credentials
from onetake.ledger.store import Store
from onetake.ledger.views import History, durable_history
from onetake.system.locks.gate import GateLock
from onetake.system.storage.durable import exists, make_subfolder, names_in, sync_file, write_whole
from onetake.text import listed, notice, slug

ATTRIBUTES = b"# Git must not convert the line ends of this evidence.\n* -text\n"
_NAMING = ("attempt", "participant", "item_key", "number", "judgement", "scorer", "try_number")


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
        require_own_folder(folder)
        folder.path.mkdir(parents=True, exist_ok=True)
        path = str(folder.attributes)
        gate = GateLock(path, progress=folder.activity, signed=False)
        with contextlib.closing(gate), gate:
            held = folder.attributes.read_bytes()
            if held != ATTRIBUTES and ATTRIBUTES.startswith(held):
                with open(folder.attributes, "r+b") as file:
                    file.write(ATTRIBUTES)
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
    _write_records(folder, _records(history))
    _append(folder, folder.log, map(event_line, history.events(events_held)))
    write_summary(history, folder)
    return Export(folder.path, str(history.seal), history.seal.position - events_held)


def stale_records(merged: History, folder: ExportFolder, sources: Iterable[History]) -> set[str]:
    """The files that a merge has renamed. Any other that `merged` does not explain is refused."""
    stale = folder.record_names(merged.format) - set(map(folder.record_name, _records(merged)))
    records = (record for each in (merged, *sources) for record in _records(each))
    known = {f"{slug(record.id)}.json" for record in records} if stale else set()
    if unknown := sorted(name for name in stale if name.rpartition("-")[2] not in known):
        raise InputError(
            f"{folder.path} has files that neither history explains: {listed(unknown)}. Nothing "
            "was merged. They may be all that the export has left of someone's attempts. Whoever "
            "made those should pull and merge. If nobody can, move the files elsewhere.",
            path=folder.path,
        )
    return stale


def write_over(store: Store, folder: ExportFolder, stale: Iterable[str]) -> None:
    """Make the folder hold a merged history, whatever git has left in it."""
    history = durable_history(store)
    for name in stale:
        (folder.path / name).unlink()
    _write_lines(folder, folder.pool, lambda: (e.line().encode() for e in history.entries()))
    _write_records(folder, _records(history))
    _write_lines(folder, folder.log, lambda: map(event_line, history.events()))
    write_summary(history, folder)


def _write_lines(folder: ExportFolder, path: Path, lines: Callable[[], Iterable[bytes]]) -> None:
    if not folder.holds_exactly(path, lines()):
        write_whole(path, lines())


def _records(history: History) -> Iterator[AttemptRecord]:
    """All that has a file of its own."""
    return itertools.chain(history.attempts(), history.judgements())


def record_named(history: History, named_by: EventBody) -> AttemptRecord:
    return history.as_it_stood(history.store.read(lambda db: db.record_of(named_by)))


def write_summary(history: History, folder: ExportFolder) -> None:
    """The last step of a check."""
    for path in (folder.pool, folder.log):
        sync_file(path)
    (figures := Figures(history, history.participants())).read([SCORE], as_recorded=True)
    pool = history.ids, history.keys, [*history.retired], history.settings["lower_is_better"]
    summaries = (
        summarize(name, tally, *pool, history.config_changes[name])
        for name, tally in figures.tallies(SCORE).items()
    )
    document = summary_document(history.settings, history.format, history.seal, summaries)
    _write_if_changed(folder.summary, (PRETTY.encode(document) + "\n").encode())
    stamp(folder.summary)


def write_news(store: Store, folder: ExportFolder, synced: Seal | None = None) -> bool:
    """Add the latest items, records and events, at a cost that depends on them alone.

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
    touched, added, rescored = {}, 0, []
    for fact in (event.data for event in history.events(last.position)):
        if "attempt" in fact:
            named_by = {key: fact[key] for key in _NAMING if key in fact}
            touched[tuple(named_by.values())] = named_by
        elif fact["kind"] == "scorer-rescored":  # its files say from now on that they are set aside
            rescored.append(history.judgements(scorer=fact["scorer"]))
        added += fact["count"] if fact["kind"] == "added" else 0
    if added:
        held = store.read(lambda db: db.last_key()) - added
        if not _pool_ends_at(history, folder, held, last.position):
            return False
        _append(folder, folder.pool, (e.line().encode() for e in history.entries(held)))
    records = (record_named(history, named_by) for named_by in touched.values())
    _write_records(folder, itertools.chain(records, *rescored))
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
                how = "is another registry's" if count == 1 else "has diverged from the registry"
                raise _diverged(history, folder, f"{how}, from event {count} on")
    except GitConflict:
        raise _diverged(history, folder, "has diverged, and is in a git conflict") from None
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
    foreign = folder.record_names(history.format if history.seal.position else FORMAT)
    for record in _records(history) if foreign else ():
        name = folder.record_name(record)
        unexplained = record.end_position is None or record.end_position > events_held
        if name in foreign and unexplained and _holds_another_end(folder.path / name, record):
            raise _lacking(history, folder, f"the end of {name}")
        foreign.discard(name)
    for subfolder in folder.record_folders(FORMAT):
        within = f"{subfolder.name}/"
        if unknown := sorted(n.removeprefix(within) for n in foreign if n.startswith(within)):
            raise _lacking(history, folder, f"unknown {subfolder.name}: {listed(unknown)}")
    if seal := folder.summary_seal():
        if not history.passes_through(seal):
            raise _lacking(history, folder, "the summary of another history")
    elif exists(folder.summary) and not exists(folder.log):
        raise _lacking(history, folder, "a summary.json of its own")


def _holds_another_end(path: Path, attempt: AttemptRecord) -> bool:
    try:
        found = json.loads(path.read_bytes())
        return found["ended"] is not None and found["ended"] != attempt.ended
    except (ValueError, LookupError, TypeError, RecursionError):
        return False  # damage, which writing the file again mends


def _diverged(history: History, folder: ExportFolder, how: str) -> InputError:
    return InputError(
        f"the history in {folder.path} {how}. It holds what {history.store.location} lacks, and "
        f"neither was changed. Run: {merge_command(folder, history.store.location)}",
        path=folder.path,
    )


def _lacking(history: History, folder: ExportFolder, what: str) -> InputError:
    return InputError(
        f"{folder.path} holds what the registry at {history.store.location} lacks: {what}. "
        "Neither was changed. `onetake verify` checks each. If git has left files of both sides "
        f"there, run: {merge_command(folder, history.store.location)}",
        path=folder.path,
    )


def require_own_folder(folder: ExportFolder) -> None:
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


def _is_ours(folder: ExportFolder) -> bool:
    """An export begins with its .gitattributes, which a copy may have lost."""
    attributes = read_normalised(folder.attributes)
    if attributes is not None and ATTRIBUTES.startswith(attributes):
        return True
    with contextlib.suppress(DamagedLine):
        return next(folder.events(), None) is not None
    return False


def _write_records(folder: ExportFolder, records: Iterable[AttemptRecord]) -> None:
    make_subfolder(made := folder.attempts)
    for record in records:
        path = folder.path / folder.record_name(record)
        if isinstance(record, JudgementRecord) and made != folder.judgements:
            make_subfolder(made := folder.judgements)
        _write_if_changed(path, record_text(record))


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
