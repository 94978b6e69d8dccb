"""What a marker says: a JSON object, written by onetake or by a harness of the user's own."""

import json
from typing import Any, NamedTuple

from onetake.claims.marker import MOST_BYTES, SLOT_MARK, VERSION, recordable, timestamp
from onetake.claims.paths import is_path
from onetake.system.locks.marker_files import look


class Record(NamedTuple):
    """A marker's content. A hand-written one has no `version`, and may have only a `pid`."""

    pid: int
    argv: tuple[str, ...]
    started: str | None
    tool: str | None = None
    host: str | None = None
    user: str | None = None
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    version: int | None = None
    id: str | None = None
    # Which process the pid meant
    machine: str | None = None
    boot: str | None = None
    namespace: str | None = None
    birth: str | None = None
    # Who can see its lock
    device: str | None = None
    locks: str | None = None
    # The pid and birth of the command that `hold` started
    child: str | None = None
    # The slot that it holds, of those that it would have taken
    slot: str | None = None
    slots: tuple[str, ...] = ()
    # In a waiter's ticket: the id of the claim that it first found in its way
    behind: str | None = None

    @property
    def base_tool(self) -> str:
        """The tool's name without the slot's."""
        tool = self.tool or ""
        return tool if self.slot is None else tool.rpartition(SLOT_MARK)[0]

    @property
    def is_guard(self) -> bool:
        """Of what is in a marker's place: whether it only stands for the tool's slots."""
        return bool(self.slots) and self.slot is None

    def command_process(self) -> tuple[int | None, str | None]:
        pid, _, birth = (self.child or "").strip().partition(" ")
        named = pid.isascii() and pid.isdigit() and len(pid) <= 10 and 0 < int(pid) < 2**32
        return (int(pid), birth or None) if named else (None, None)


_LISTS = ("argv", "reads", "writes", "slots")
_TEXTS = [name for name in Record._fields if name not in ("pid", "version", *_LISTS)]
_NEEDED_FROM_ONETAKE = ("tool", "id", "machine", "boot", "namespace", "device", "locks")


class Unreadable(Exception):
    """The bytes are not a record. The message says why, as a clause."""


class Reading(NamedTuple):
    """What is in a marker's or a ticket's place. Without a `record`, `problem` says why."""

    locked: bool
    record: Record | None
    problem: str = ""


def read(path: str) -> Reading | None:
    """None if nothing is there. It never blocks, and harms neither a holder nor a contender."""
    if (seen := look(path, MOST_BYTES + 1)) is None:
        return None
    locked, content = seen
    if isinstance(content, str):
        return Reading(locked, None, content)
    try:
        return Reading(locked, parse(content))
    except Unreadable as problem:
        return Reading(locked, None, str(problem))


def parse(content: bytes) -> Record:
    """Any bytes give a record or raise `Unreadable`."""
    fields = _object(content)
    version, pid = fields.get("version"), fields.get("pid")
    if type(version) is int and version > VERSION:
        raise Unreadable(f"it has format version {version}, which needs a newer onetake")
    if type(pid) is not int or not 0 < pid < 2**32:
        raise Unreadable("its 'pid' is not a process id")
    if type(version) is int and version == VERSION:
        needed: tuple[str, ...] = ("argv", "started", *_NEEDED_FROM_ONETAKE)
    else:
        needed, fields = (), _hand_written(fields)
    if missing := [name for name in needed if fields.get(name) is None]:
        raise Unreadable(f"it has no {missing[0]!r}")
    texts = {name: _text(fields, name) for name in _TEXTS}
    lists = {name: _words(fields, name) for name in _LISTS}
    return Record(pid=pid, version=fields.get("version"), **texts, **lists)


def _object(content: bytes) -> dict[str, Any]:
    if len(content) > MOST_BYTES:
        raise Unreadable("it is over the limit of 1 MiB")
    if not content.strip(b"\0 \r\n"):
        raise Unreadable("it is empty")
    try:
        fields = json.loads(content)  # which also reads the BOM and UTF-16 that PowerShell writes
    except (ValueError, RecursionError):
        raise Unreadable("it is not valid JSON") from None
    if not isinstance(fields, dict):
        raise Unreadable("it is not a JSON object")
    return fields


def _hand_written(fields: dict[str, Any]) -> dict[str, Any]:
    kept = {name: fields.get(name) for name in ("started", "host", "user", *_LISTS[:3])}
    if type(fields.get("started")) in (int, float) and 0 <= fields["started"] < 2**34:
        kept["started"] = timestamp(int(fields["started"]))
    if isinstance(kept["argv"], str):
        kept["argv"] = kept["argv"].split()
    return kept


def _text(fields: dict[str, Any], name: str) -> Any:
    if not isinstance(fields.get(name), str | None):
        raise Unreadable(f"its {name!r} is not text")
    return fields.get(name)


def _words(fields: dict[str, Any], name: str) -> Any:
    words = [] if fields.get(name) is None else fields[name]
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise Unreadable(f"its {name!r} is not a list of text")
    if name == "argv":
        return recordable(words)
    if not all(map(is_path, words)):
        raise Unreadable(f"its {name!r} holds something that is not a path")
    return tuple(words)
