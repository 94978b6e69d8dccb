"""Slots: each is an ordinary claim under a name of its own, such as `gpu@0`.

While any has a marker, a guard file tells claims without slots to look for them. Machines that
share a mount may not share the gate, and then only a name that is created exclusively keeps the two
kinds apart. So there a copy also stands in for the tool's own marker.
"""

import contextlib
import os
from collections.abc import Iterable

from onetake.claims.marker import SLOT_MARK, amended, guard_path, marker_path, slot_name, tools_in
from onetake.claims.record import read
from onetake.claims.tools import MOST_BYTES, same_tool
from onetake.errors import InputError
from onetake.system.locks.marker_files import MarkerFile, remove
from onetake.text import shortened

MOST_SLOTS = 1000

_OF_NO_RUN: dict[str, object] = {"slot": None, "reads": [], "writes": []}
_OF_NO_RUN |= {"machine": "-", "boot": "-", "locks": "unshared"}
_OF_NO_RUN |= {"argv": ["(this stands for the tool's slots: do not clear it while one is held)"]}


def slot_names(tool: str, slots: object) -> tuple[str, ...]:
    """The slots that a count, or a list of names, stands for."""
    if isinstance(slots, int) and not isinstance(slots, bool) and 0 < slots <= MOST_SLOTS:
        slots = range(slots)
    is_list = isinstance(slots, Iterable) and not isinstance(slots, str | bytes)
    given = [*zip(slots, range(MOST_SLOTS + 1), strict=False)] if is_list else []  # type: ignore[call-overload]
    names = tuple(str(each) if type(each) is int else each for each, _ in given)
    if not 0 < len(names) <= MOST_SLOTS:
        raise InputError(
            f"slots is a count from 1 to {MOST_SLOTS:,}, or a list of names such as ['0', '1'], "
            f"not {shortened(repr(slots))}."
        )
    for name in names:
        if not isinstance(name, str) or not name.strip() or not name.isprintable():
            raise InputError(f"a slot's name is text, such as '0', not {shortened(repr(name))}.")
        if len(slot_name(tool, name).encode()) > MOST_BYTES:
            raise InputError(f"the slot's name {shortened(name)!r} is too long for a file's name.")
    if len({name.casefold() for name in names}) < len(names):
        raise InputError(f"two of the slots have one name: {shortened(', '.join(names))}.")
    return names


def marked_slots(area: str, tool: str) -> list[str]:
    """The names of the tool's slots that have a marker."""
    return [name for name in tools_in(area) if same_tool(name.rpartition(SLOT_MARK)[0], tool)]


def place_guard(area: str, tool: str, marker: MarkerFile) -> str:
    """Inside the gate, before a slot's `marker` is placed. Returns the last file's path.

    Raises `FileExistsError` if a marker has the stand-in's name.
    """
    paths = [guard := guard_path(area, tool)]
    if not marker.mount.local:
        paths.append(marker_path(area, tool))
    for path in paths:
        if not _is_guard(path):
            content = amended(marker.content, tool=tool, **_OF_NO_RUN)
            file = MarkerFile(path, marker.draft, content, marker.mount)
            with contextlib.closing(file):
                file.place(replacing=path == guard and os.path.lexists(path))
    return paths[-1]


def drop_guard(area: str, tool: str) -> None:
    """Inside the gate, once no slot has a marker."""
    paths = [path for path in (guard_path(area, tool), marker_path(area, tool)) if _is_guard(path)]
    if paths and not marked_slots(area, tool):
        for path in paths:
            remove(path)


def _is_guard(path: str) -> bool:
    reading = read(path)
    return bool(reading and reading.record and reading.record.is_guard)
