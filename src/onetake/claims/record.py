"""What a marker says: a JSON object, written by onetake or by a harness of the user's own."""

import json
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from onetake.errors import InputError
from onetake.jsontext import encode
from onetake.text import mask_command, shortened

VERSION = 1
MOST_BYTES = 1024 * 1024
_MOST_WORDS, _MOST_WORD_LENGTH = 64, 500


class Record(NamedTuple):
    """A marker's content. A hand-written one has no `version`, and only the first three fields."""

    pid: int
    argv: tuple[str, ...]
    started: str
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


_LISTS = ("argv", "reads", "writes")
_TEXTS = [name for name in Record._fields if name not in ("pid", "version", *_LISTS)]
_NEEDED_FROM_ONETAKE = ("tool", "id", "machine", "boot", "namespace", "device", "locks")


class Unreadable(Exception):
    """The bytes are not a record. The message says why, as a clause."""


def to_bytes(record: Record) -> bytes:
    content = f"{encode(record._asdict())}\n".encode()
    if len(content) > MOST_BYTES:
        raise InputError(
            "the declared paths would take the marker over its limit of 1 MiB. "
            "Declare the folders that hold them."
        )
    return content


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
        needed, fields = ("argv", "started"), _hand_written(fields)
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
    kept = {name: fields.get(name) for name in ("started", "host", "user", *_LISTS)}
    if type(seconds := fields.get("started")) in (int, float) and 0 <= fields["started"] < 2**34:
        kept["started"] = timestamp(seconds)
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
    if not all(map(_is_path, words)):
        raise Unreadable(f"its {name!r} holds something that is not a path")
    return tuple(words)


def _is_path(text: str) -> bool:
    try:
        return b"\0" not in text.encode(errors="surrogateescape")
    except UnicodeError:
        return False


def timestamp(seconds: float | None = None) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def recordable(argv: Sequence[str]) -> tuple[str, ...]:
    """A command with its secrets masked, and cut short enough for any marker."""
    masked = mask_command([word[: 4 * _MOST_WORD_LENGTH] for word in argv[:_MOST_WORDS]])
    words = [shortened(word, _MOST_WORD_LENGTH) for word in masked]
    return tuple(words) if len(argv) <= _MOST_WORDS else (*words[:-1], "...")
