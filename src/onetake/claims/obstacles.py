"""What stands in a claim's way."""

import os
from typing import NamedTuple

from onetake.claims.claim import ENCLOSING
from onetake.claims.clashes import Clash, clash
from onetake.claims.command_lines import outer_name, tool_of
from onetake.claims.holders import Finding, Holder, examine, tools_in
from onetake.claims.marker import ClaimRequest
from onetake.claims.tools import same_tool


class Obstacle(NamedTuple):
    """A marker that is not stale. With a `clash`, it is another tool's."""

    finding: Finding
    clash: Clash | None = None


def locked(request: ClaimRequest) -> Obstacle | None:
    """The tool's marker, if its lock is held."""
    found = examine(request.area, request.tool)
    return Obstacle(found) if found and found.locked else None


def judge(request: ClaimRequest) -> tuple[Obstacle | None, Holder | None]:
    """What is in the way, or else the stale holder whose marker may be replaced inside the gate."""
    own, harness = examine(request.area, request.tool), examine(request.area, f"{request.tool}.py")
    for found in (own, harness):
        if found and found.holder.state != "stale":
            return Obstacle(found), None
    return _named_after_launcher(request) or in_paths(request), own.holder if own else None


def _named_after_launcher(request: ClaimRequest) -> Obstacle | None:
    """A run of the same tool that is named after its launcher, as onetake 0.1 names it."""
    found = examine(request.area, request.launcher) if request.launcher else None
    if found is None or found.holder.state == "stale":
        return None
    if found.record is None:  # if it is only anchored, that is by other tools' runs
        return Obstacle(found) if found.locked or found.holder.state != "live" else None
    argv = found.record.argv
    return Obstacle(found) if not argv or same_tool(tool_of(argv), request.tool) else None


def launched_by(request: ClaimRequest) -> Obstacle | None:
    """A live run whose launcher has this tool's name, and which therefore shares its anchor."""
    for tool in tools_in(request.area):
        found = examine(request.area, tool)
        if found and found.locked and same_tool(_launcher(found), request.tool):
            return Obstacle(found)
    return None


def is_own_launch(obstacle: Obstacle, request: ClaimRequest) -> bool:
    """Whether it is the `hold` around this process, which started this tool through a launcher."""
    found = obstacle.finding
    encloses = found.record and found.record.id in os.environ.get(ENCLOSING, "").split()
    return bool(encloses and found.holder.tool == request.tool and _launcher(found))


def _launcher(found: Finding) -> str:
    argv = found.holder.argv
    return outer_name(argv) if argv and outer_name(argv) != tool_of(argv) else ""


def in_paths(request: ClaimRequest, own_id: str | None = None) -> Obstacle | None:
    """Another tool's run whose paths clash with these."""
    if not request.reads and not request.writes:
        return None
    for tool in tools_in(request.area):
        found = examine(request.area, tool) if tool != request.tool else None
        if found is None or found.holder.state == "stale":
            continue
        if found.record is None:  # its paths cannot be read, so they may be ours
            return Obstacle(found)
        if own_id and found.record.id == own_id:  # our own marker, listed in another case
            continue
        if found_clash := clash(request.area, request, found.record):
            return Obstacle(found, found_clash)
    return None
