"""A marker's name, and what this process writes in it. `record` reads one back."""

import functools
import json
import os
import time
from collections.abc import Sequence

from onetake.errors import InputError
from onetake.masking import mask_command
from onetake.system import machine
from onetake.system.processes import listing
from onetake.system.storage.mounts import Mount
from onetake.text import shortened

VERSION = 1
SUFFIX = ".running"
SLOT_MARK = "@"
QUEUE_NAME = ".onetake.queue"
MOST_BYTES = 1024 * 1024
_MOST_WORDS, _MOST_WORD_LENGTH = 64, 500

# A marker ends with blanks that `hold` fills in later. Half filled in, it is still valid JSON.
_CHILD_WIDTH = 32
_LAST_FIELDS = f',"started":"%s","id":"%s","child":"{" " * _CHILD_WIDTH}"}}\n'

Paths = tuple[str, ...]


def marker_path(area: str, tool: str) -> str:
    return os.path.join(area, tool + SUFFIX)


def tools_in(area: str) -> list[str]:
    try:
        names = os.listdir(area)
    except FileNotFoundError:
        return []
    markers = [name for name in names if name.endswith(SUFFIX) and not name.startswith(".")]
    return sorted(name.removesuffix(SUFFIX) for name in markers)


def guard_path(area: str, tool: str) -> str:
    return os.path.join(area, f".{tool}.slots")


@functools.lru_cache(maxsize=64)
def signs_of_others(area: str, tool: str) -> tuple[str, str, str, str]:
    """The tool's marker, a harness's that calls it `judge.py`, its slots' guard, and the queue."""
    markers = marker_path(area, tool), marker_path(area, f"{tool}.py")
    return *markers, guard_path(area, tool), os.path.join(area, QUEUE_NAME)


def slot_name(tool: str, slot: str | None) -> str:
    """What names the marker and the anchor. The slot is spelled as any file system allows."""
    if slot is None:
        return tool
    plain = (chr(b) if bytes([b]).isalnum() or b in b"-_" else f"%{b:02x}" for b in slot.encode())
    return f"{tool}{SLOT_MARK}{''.join(plain)}"


@functools.lru_cache(maxsize=1)
def timestamp(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def recordable(argv: Sequence[str]) -> tuple[str, ...]:
    """A command with its secrets masked, and cut short enough for any marker."""
    masked = mask_command([word[: 4 * _MOST_WORD_LENGTH] for word in argv[:_MOST_WORDS]])
    words = [shortened(word, _MOST_WORD_LENGTH) for word in masked]
    return tuple(words) if len(argv) <= _MOST_WORDS else (*words[:-1], "...")


class ClaimRequest:
    """What one call asks for. `command` is `recordable`, and the paths are `declared`."""

    slots: tuple[str, ...] = ()
    slot: str | None = None  # the one of them that is being tried
    quiet = False  # about waiting
    ticket: str | None = None  # its place in the queue, once it has one
    task: object = None  # the asyncio task that awaits it, and must not be kept at the gate

    def __init__(
        self,
        area: str,
        tool: str,
        command: tuple[str, ...],
        reads: Paths,
        writes: Paths,
        waits: bool,
    ) -> None:
        self.area, self.tool, self.name, self.command = area, tool, tool, command
        self.reads, self.writes, self.waits = reads, writes, waits

    def copy(self, slot: str | None = None) -> "ClaimRequest":
        """The same request for another call, or for one of its slots."""
        twin = object.__new__(ClaimRequest)
        vars(twin).update(vars(self), slot=slot, name=slot_name(self.tool, slot))
        return twin

    def content(self, claim_id: str, pid: int, user: str, mount: Mount) -> bytes:
        """The marker of a claim that this process makes now."""
        asked = self.name, self.command, self.reads, self.writes, self.slot, self.slots
        first = _first_fields(pid, user, mount, *asked)
        content = (first + _LAST_FIELDS % (timestamp(int(time.time())), claim_id)).encode()
        if len(content) > MOST_BYTES:
            raise InputError(
                "the declared paths would take the marker over its limit of 1 MiB. "
                "Declare the folders that hold them."
            )
        return content


@functools.lru_cache(maxsize=16)
def _first_fields(
    pid: int,
    user: str,
    mount: Mount,
    tool: str,
    argv: tuple[str, ...],
    reads: Paths,
    writes: Paths,
    slot: str | None,
    slots: tuple[str, ...],
) -> str:
    namespace, birth = listing.own_identity()
    fields = {
        "version": VERSION,
        "pid": pid,
        "tool": tool,
        "argv": argv,
        "host": machine.host(),
        "user": user,
        "reads": reads,
        "writes": writes,
        "machine": machine.machine_id(),
        "boot": machine.boot_id(),
        "namespace": namespace,
        "birth": birth,
        "device": str(mount.device),
        "locks": mount.reach,
        **({"slot": slot, "slots": slots} if slots else {}),
    }
    return json.dumps(fields, separators=(",", ":")).removesuffix("}")


def amended(content: bytes, **fields: object) -> bytes:
    """A marker's content with other fields, for a ticket or a guard."""
    return f"{json.dumps(json.loads(content) | fields)}\n".encode()


def child_note(pid: int) -> bytes:
    """The end of a marker whose command is this process."""
    process = listing.find(pid)
    note = f"{pid} {process.birth or ''}" if process else ""
    return f'{note:{_CHILD_WIDTH}}"}}\n'.encode()
