"""Looking at an area's markers. Nothing here changes a file or makes a contender fail."""

import os
from typing import TYPE_CHECKING, Any, NamedTuple

from onetake.claims import witnesses
from onetake.claims.marker import MOST_BYTES, SUFFIX, marker_path
from onetake.claims.paths import StrPath, not_a_folder, real_area
from onetake.claims.record import Record, Unreadable, parse
from onetake.claims.verdict import Facts, State, verdict
from onetake.errors import StorageError
from onetake.system.locks.anchors import is_anchored
from onetake.system.locks.marker_snapshot import MarkerSnapshot, look
from onetake.system.processes import listing
from onetake.system.storage.mounts import mount_on

if TYPE_CHECKING:
    from pathlib import Path


class Holder(NamedTuple):
    """A marker, and the verdict on its run when it was looked at.

    `state` is `live`, `stale`, `unknown` or `unreadable`, and `reason` says why. What the marker
    does not tell is None or empty. `child` is the pid of the command that `onetake hold` started.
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

    @property
    def marker(self) -> "Path":
        from pathlib import Path

        return Path(marker_path(self.area, self.tool))

    def to_dict(self) -> dict[str, Any]:
        lists = {"argv": list(self.argv), "reads": list(self.reads), "writes": list(self.writes)}
        return {**self._asdict(), **lists, "marker": marker_path(self.area, self.tool)}


class Finding(NamedTuple):
    holder: Holder
    record: Record | None
    locked: bool = False


def holders(area: StrPath) -> list[Holder]:
    """Every marker in the area, by tool. An area that does not exist has none."""
    folder = real_area(area)
    try:
        findings = [examine(folder, tool) for tool in tools_in(folder)]
    except OSError as error:
        if isinstance(error, NotADirectoryError) or os.path.isfile(folder):  # Wine's error differs
            raise not_a_folder(folder) from None
        message = f"cannot look into {folder}: {error.strerror}. Check its permissions and mount."
        raise StorageError(message, path=folder) from error
    return [finding.holder for finding in findings if finding]


def tools_in(area: str) -> list[str]:
    try:
        names = os.listdir(area)
    except FileNotFoundError:
        return []
    markers = [name for name in names if name.endswith(SUFFIX) and not name.startswith(".")]
    return sorted(name.removesuffix(SUFFIX) for name in markers)


def examine(area: str, tool: str) -> Finding | None:
    """Gather the facts about one marker and judge it. None if there is no marker."""
    path = marker_path(area, tool)
    sight = look(path, MOST_BYTES + 1)
    while sight is not None:
        finding = _judge(area, tool, sight)
        if sight.locked:
            return finding
        # Outside the gate, the marker may have changed hands while the listing was read.
        before, sight = sight, look(path, MOST_BYTES + 1)
        if sight == before:
            return finding
    return None


def nameless(area: str, tool: str) -> Finding:
    """A run that is known only by its anchor."""
    return Finding(_holder(area, tool, None, "live", "its marker was removed or replaced"), None)


def _judge(area: str, tool: str, sight: MarkerSnapshot) -> Finding:
    if not sight.locked and is_anchored(area, tool):
        return nameless(area, tool)
    record, problem = _read(sight)
    state, reason = verdict(_facts(area, tool, sight.locked, record))
    if record is None:
        reason = f"its marker cannot be read: {problem}" if sight.locked else problem
    return Finding(_holder(area, tool, record, state, reason), record, sight.locked)


def _read(sight: MarkerSnapshot) -> tuple[Record | None, str]:
    try:
        return (None, sight.problem) if sight.content is None else (parse(sight.content), "")
    except Unreadable as problem:
        return None, str(problem)


def _facts(area: str, tool: str, locked: bool, record: Record | None) -> Facts:
    if locked or record is None:  # the listing cannot change the verdict, so it is not read
        return Facts(locked, record is not None, False, False, "hidden")
    process = witnesses.listed(record, tool, tools_in(area) if record.version is None else [])
    seen_alive = process == "this tool" and record.version is not None
    here = mount_on(area, os.stat(area).st_dev)
    return Facts(
        locked=False,
        readable=True,
        listing_shows_us=listing.shows_this_process(),
        out_of_reach=not seen_alive and witnesses.out_of_reach(record, here),
        process=process,
    )


def _holder(area: str, tool: str, record: Record | None, state: State, reason: str) -> Holder:
    if record is None:
        return Holder(tool, None, (), None, None, None, (), (), state, reason, area)
    who = record.pid, record.argv, record.started, record.host, record.user
    child, _ = record.command_process()
    return Holder(tool, *who, record.reads, record.writes, state, reason, area, child)
