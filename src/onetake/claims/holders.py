"""Looking at an area's markers. Nothing here changes a file or makes a contender fail."""

import contextlib
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from onetake.claims.liveness import State, facts_of, liveness
from onetake.claims.marker import marker_path, slot_name, tools_in
from onetake.claims.paths import StrPath, not_a_folder, real_area
from onetake.claims.record import Reading, Record, read
from onetake.errors import StorageError
from onetake.system.locks.anchors import is_anchored

if TYPE_CHECKING:
    from pathlib import Path


class Holder(NamedTuple):
    """A marker, and the state of its run when it was read. `holders` returns these.

    What the marker does not say is None, or an empty tuple.

    Attributes:
        tool: The tool that the area is claimed for.
        pid: The id of the process that claimed it, on `host`.
        argv: That process's command line, with credentials masked.
        started: When it claimed, as the marker has it. onetake writes ISO 8601, in UTC.
        host: The name of its machine.
        user: The name of its account.
        reads: The paths that it reads, relative to the area.
        writes: The paths that it writes, likewise.
        state: `live`, `stale` (it has ended), `unknown` or `unreadable`. Each of `waiters` is
            `waiting`.
        reason: Why it has that state, for people to read.
        area: The area's absolute path, with links resolved.
        child: The pid of the command that `onetake hold` started. None for any other claim.
        slot: The slot that it holds, if the tool has `slots`.
        slots: All the slots that it would have taken.

    Example:
        for holder in onetake.holders("work"):
            print(holder.tool, holder.pid, holder.state, holder.reason)
    """

    tool: str
    pid: int | None
    argv: tuple[str, ...]
    started: str | None
    host: str | None
    user: str | None
    reads: tuple[str, ...]
    writes: tuple[str, ...]
    state: State
    reason: str
    area: str
    child: int | None = None
    slot: str | None = None
    slots: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        """What its marker is named after, and `onetake clear --tool` takes: `judge`, or `gpu@0`."""
        return slot_name(self.tool, self.slot)

    @property
    def marker(self) -> "Path":
        """The path of the marker file."""
        from pathlib import Path

        return Path(marker_path(self.area, self.name))

    def to_dict(self) -> dict[str, Any]:
        """The fields and `marker`, as JSON values. `slot` and `slots` only if it has any."""
        fields = {k: list(v) if isinstance(v, tuple) else v for k, v in self._asdict().items()}
        shown = {k: v for k, v in fields.items() if self.slots or k not in ("slot", "slots")}
        return {**shown, "marker": marker_path(self.area, self.name)}


class Finding(NamedTuple):
    holder: Holder
    record: Record | None
    locked: bool = False


def holders(area: StrPath) -> list[Holder]:
    """A `Holder` for every marker in the area, live or not, sorted by tool. Changes nothing.

    Args:
        area: The folder to look in. One that does not exist has no holders.

    Raises:
        InputError: `area` is not a path, or is a file.
        StorageError: The folder cannot be read.

    Example:
        running = [each.tool for each in onetake.holders("work") if each.state == "live"]
    """
    with looking_into(folder := real_area(area)):
        findings = [examine(folder, tool) for tool in tools_in(folder)]
    return [finding.holder for finding in findings if finding]


@contextlib.contextmanager
def looking_into(folder: str) -> Iterator[None]:
    if os.path.isfile(folder):
        raise not_a_folder(folder)
    try:
        yield
    except NotADirectoryError:
        raise not_a_folder(folder) from None
    except OSError as error:
        message = f"cannot look into {folder}: {error.strerror}. Check its permissions and mount."
        raise StorageError(message, path=folder) from error


def examine(area: str, tool: str) -> Finding | None:
    """Gather the facts about one marker and judge it. None if there is no marker."""
    path = marker_path(area, tool)
    reading = read(path)
    while reading is not None:
        finding = _judge(area, tool, reading)
        # Outside the gate, the marker may have changed hands while the listing was read.
        if reading.locked or (again := read(path)) == reading:
            return finding
        reading = again
    return None


def nameless(area: str, tool: str) -> Finding:
    """A run that is known only by its anchor."""
    return Finding(holder_of(area, tool, None, "live", "its marker was removed or replaced"), None)


def _judge(area: str, tool: str, reading: Reading) -> Finding | None:
    locked, record, problem = reading
    if record and record.is_guard:
        return None
    if not locked and is_anchored(area, tool):
        return nameless(area, tool)
    state, reason = liveness(facts_of(area, tool, locked, record))
    if record is None:
        reason = f"its marker cannot be read: {problem}" if locked else problem
    return Finding(holder_of(area, tool, record, state, reason), record, locked)


def holder_of(area: str, tool: str, record: Record | None, state: State, reason: str) -> Holder:
    if record is None:
        return Holder(tool, None, (), None, None, None, (), (), state, reason, area)
    who = record.pid, record.argv, record.started, record.host, record.user
    child, _ = record.command_process()
    base = record.base_tool
    # Under another name, as a copy of a slot's marker would be, it is no slot.
    tool, slot = (base, record.slot) if slot_name(base, record.slot) == tool else (tool, None)
    paths = record.reads, record.writes
    return Holder(tool, *who, *paths, state, reason, area, child, slot, record.slots)
