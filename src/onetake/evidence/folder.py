"""An export folder: its files' names and text, and how to read them back."""

import codecs
import contextlib
import io
import json
import os
import re
import threading
import time
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from pathlib import Path
from typing import IO, Any, NamedTuple

from onetake.errors import InputError, StorageError
from onetake.evidence.formats import record_document
from onetake.jsontext import encode
from onetake.ledger.chain import Seal
from onetake.ledger.judgements import JudgementRecord
from onetake.ledger.records import AttemptRecord, Event, PoolEntry
from onetake.ledger.worker import attempt_name
from onetake.stores import refuse_url
from onetake.system.locks.file_locks import LockFile
from onetake.system.locks.gate import GIVE_UP_AFTER_S
from onetake.system.processes.quoting import command_text, path_text
from onetake.system.storage.durable import exists, names_in
from onetake.system.storage.user_paths import expand_home_of_history
from onetake.text import slug

_EVENT_LINE = re.compile(
    rb'\{"position":([1-9][0-9]{0,17}),"hash":"([0-9a-f]{64})","body":(\{.*\})\}'
)
_TAIL_BYTES = 4096
_SHOW_LIFE_EVERY_S = GIVE_UP_AFTER_S / 6
_MARKS = {
    codecs.BOM_UTF8: "it starts with a byte-order mark",
    codecs.BOM_UTF16_LE: "it was saved as UTF-16",
    codecs.BOM_UTF16_BE: "it was saved as UTF-16",
}

PRETTY = json.JSONEncoder(indent=2, allow_nan=False)


class DamagedLine(InputError):
    """A line of an export's events or pool cannot be understood."""


class GitConflict(DamagedLine):
    """Git has left the lines of two histories in one file."""


class ResavedLine(DamagedLine):
    """An editor has changed the file's encoding or its lines."""


class Extent(NamedTuple):
    """How far an export's two logs reached between two writes, in bytes, and which were cut off."""

    log: int
    pool: int
    torn: list[Path]


class Offset(NamedTuple):
    """A place in an export: the events and items before it, and their bytes."""

    events: int
    items: int
    log: int
    pool: int


START = Offset(0, 0, 0, 0)


class ExportFolder:
    """Reads an export. Line ends may have been converted, and the last line may be cut off."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.attributes = path / ".gitattributes"
        self.pool = path / "pool.jsonl"
        self.log = path / "events.jsonl"
        self.attempts = path / "attempts"
        self.judgements = path / "judgements"
        self.summary = path / "summary.json"
        self.workers = path / ".workers"
        self.writer: threading.Thread | None = None  # while it has the lock
        self._showed_life = time.monotonic()

    def events(self, start: int = 0, end: int | None = None) -> Iterator[Event]:
        """The events between two offsets. A last line that was cut off is passed over."""
        for number, line in enumerate(self._lines(self.log, start, end), start=1):
            self.show_life()
            if event := parse_event(line):
                yield event
            elif not _may_be_cut_off(line):
                raise self._damaged(self.log, number, line, "an event")

    def entries(self, end: int | None = None, since: Offset = START) -> Iterator[PoolEntry]:
        """Every item of the pool, but for a last line that was cut off."""
        for key, line in enumerate(self._lines(self.pool, since.pool, end), start=since.items + 1):
            self.show_life()
            if entry := _parse_entry(key, line):
                yield entry
            elif not _may_be_cut_off(line):
                raise self._damaged(self.pool, key, line, "an item")

    def open_log(self, path: Path) -> contextlib.AbstractContextManager[IO[bytes]]:
        """The events or the pool. One that is missing is empty."""
        return open(path, "rb") if exists(path) else io.BytesIO()

    def _lines(self, path: Path, start: int, end: int | None) -> Iterator[bytes]:
        with self.open_log(path) as file:
            offset = file.seek(start)
            for line in file:
                if end is not None and offset >= end:
                    return
                offset += len(line)
                yield line

    def _damaged(self, path: Path, number: int, line: bytes, expected: str) -> DamagedLine:
        where = f"{path} line {number}"
        if line.startswith((b"<<<<<<<", b"=======", b">>>>>>>")):
            return GitConflict(f"{where} holds a git conflict: two histories have diverged")
        if how := resaved(line) or (line.isspace() and "it is blank"):
            return ResavedLine(f"{where} is not {expected}: {how}.")
        return DamagedLine(f"{where} is not {expected} as onetake writes one.")

    def holds_exactly(self, path: Path, lines: Iterable[bytes]) -> bool:
        """Compare a log with what it should hold, without parsing it."""
        for found, line in zip_longest(self._lines(path, 0, None), lines, fillvalue=b""):
            self.show_life()
            if found != line and found.replace(b"\r\n", b"\n") != line:
                return False
        return True

    def exists(self) -> bool:
        is_registry = exists(self.path / "registry.db")
        return not is_registry and (exists(self.log) or exists(self.pool))

    def extent(self) -> Extent:
        """Wait for a write that is under way. What lies before these offsets never changes.

        The lock is held only for this look, so a reader that is slow or suspended stalls nobody.
        """
        with contextlib.ExitStack() as held:
            # A copy may lack the file, or lie where there are no locks and so no writers.
            with contextlib.suppress(OSError, StorageError):
                file = held.enter_context(LockFile(str(self.attributes), os.O_RDONLY))
                if self.writer is not threading.current_thread():
                    file.lock(lambda waited_s: waited_s < GIVE_UP_AFTER_S, shared=True)
            logs = (self.log, self.pool)
            log, pool = (path.stat().st_size if exists(path) else 0 for path in logs)
            return Extent(log, pool, [path for path in logs if self.is_torn(path)])

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            message = f"{self.path} could not be read: {error}."
            raise StorageError(message, path=self.path) from error

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StorageError(
                f"the export at {self.path} could not be written: {error}. The registry is not "
                "affected, and the next export mends the folder.",
                path=self.path,
            ) from error

    def has_history(self) -> bool:
        with self.reading():
            return bool(last_line(self.log))

    def last_event(self) -> Event | None:
        """The last event, found without reading the rest. None if the last line is not whole."""
        line = last_line(self.log)
        return parse_event(line) if line.endswith(b"\n") else None

    def is_torn(self, path: Path) -> bool:
        line = last_line(path)
        whole = parse_event(line) if path == self.log else _parse_entry(0, line)
        return bool(line) and not whole and _may_be_cut_off(line)

    def record_name(self, record: AttemptRecord) -> str:
        """The file of an attempt or a judgement, from the export's folder."""
        self.show_life()
        name = attempt_name(record.participant, record.item, record.number, record.id)
        if isinstance(record, JudgementRecord):
            return f"judgements/{slug(record.scorer)}-{name}.json"
        return f"attempts/{name}.json"

    def record_folders(self, version: int) -> list[Path]:
        """In an export of version 1, a folder called judgements is the user's own."""
        return [self.attempts, self.judgements] if version != 1 else [self.attempts]

    def record_names(self, version: int) -> set[str]:
        return {
            f"{folder.name}/{name}"
            for folder in self.record_folders(version)
            for name in names_in(folder)
            if name.endswith(".json") and not name.startswith(".")
        }

    def summary_seal(self) -> Seal | None:
        """The seal at which summary.json was made, if it says."""
        try:
            with open(self.summary, "rb") as file:
                return seal_in(file.read(512))
        except FileNotFoundError:
            return None

    def activity(self) -> list[int]:
        """Changes for as long as whoever holds the folder is at work."""
        paths = (self.attributes, self.pool, self.attempts, self.judgements, self.log)
        return [path.stat().st_mtime_ns for path in paths if exists(path)]

    def show_life(self) -> None:
        """Reading a large export takes minutes, and a waiter must not take that for a stall."""
        if time.monotonic() - self._showed_life > _SHOW_LIFE_EVERY_S:
            self._showed_life = time.monotonic()
            with contextlib.suppress(OSError):
                os.utime(self.attributes)


class ReadOnlyFolder(ExportFolder):
    """An export in which not even a file's time may change."""

    def show_life(self) -> None:
        """Its reader does not hold the folder, so nobody waits for a sign."""


def folder_at(path: str | os.PathLike[str]) -> ExportFolder:
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise InputError(f"an export is a folder, not {path!r}.")
    refuse_url(path, "An export is always a folder.")
    return ExportFolder(Path(expand_home_of_history(path)).resolve())


def merge_command(folder: ExportFolder, location: str | None = None) -> str:
    """What mends a divergence. Without a `location`, a registry beside the export is looked for."""
    if location is None:
        beside = [path.parent for path in folder.path.parent.glob("*/registry.db")]
        location = str(beside[0]) if len(beside) == 1 else "REGISTRY"
    registry = path_text(Path(location)) if os.path.isabs(location) else location
    return command_text(["onetake", "merge", registry, path_text(folder.path)])


def event_line(event: Event) -> bytes:
    return f'{{"position":{event.position},"hash":"{event.hash}","body":{event.body}}}\n'.encode()


def parse_event(line: bytes) -> Event | None:
    match = _EVENT_LINE.fullmatch(line.rstrip(b"\r\n"))
    if match is None:
        return None
    try:
        body = match[3].decode("ascii")
        return Event(int(match[1]), json.loads(body)["kind"], match[2].decode(), body)
    except (ValueError, KeyError, RecursionError):
        return None


def seal_in(summary: bytes) -> Seal | None:
    found = re.search(rb'"seal": "([0-9]{1,18}:[0-9a-f]{64})"', summary[:512])
    return Seal.parse(found[1].decode()) if found else None


def record_text(record: AttemptRecord) -> bytes:
    return (_indented(record_document(record), "\n") + "\n").encode()


def _indented(value: object, margin: str) -> str:
    """Parsed JSON as `PRETTY` writes it, in a fraction of the time."""
    if not value or not isinstance(value, dict | list):
        return encode(value)
    inner = margin + "  "
    if isinstance(value, list):
        return f"[{','.join([inner + _indented(each, inner) for each in value])}{margin}]"
    members = [f"{inner}{encode(key)}: {_indented(each, inner)}" for key, each in value.items()]
    return f"{{{','.join(members)}{margin}}}"


def read_normalised(path: Path) -> bytes | None:
    """A file's bytes with its line ends as they were written, or None if it is missing."""
    try:
        return path.read_bytes().replace(b"\r\n", b"\n")
    except FileNotFoundError:
        return None


def last_line(path: Path) -> bytes:
    try:
        with open(path, "rb") as file:
            size, span = file.seek(0, os.SEEK_END), _TAIL_BYTES
            while True:
                file.seek(max(0, size - span))
                tail = file.read()
                start = tail.rfind(b"\n", 0, -1) + 1
                if start or span >= size:
                    return tail[start:]
                span *= 16
    except (FileNotFoundError, NotADirectoryError):
        return b""


def resaved(text: bytes) -> str | None:
    """How a file, or a line of one, was changed in saving it. None if nothing shows that."""
    for mark, how in _MARKS.items():
        if text.startswith(mark):
            return how
    if b"\0{\0" in b"\0" + text[:4]:
        return "it was saved as UTF-16"
    if b"\r" in text.rstrip(b"\r\n"):
        return "its lines end in CR alone"
    return None


def _may_be_cut_off(line: bytes) -> bool:
    """Such a line is dropped. With other line ends, a whole history would pass for one."""
    return not line.endswith(b"\n") and not resaved(line)


def _parse_entry(key: int, line: bytes) -> PoolEntry | None:
    try:
        row: dict[str, Any] = json.loads(line)
        data = encode(row["data"]) if "data" in row else None
        entry = PoolEntry(key, row["id"], row["digest"], row.get("path"), data)
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    return entry if entry.line().encode()[:-1] == line.rstrip(b"\r\n") else None
