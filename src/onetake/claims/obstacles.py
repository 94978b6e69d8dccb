"""What stands in a claim's way."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from onetake.claims.claim import ENCLOSING
from onetake.claims.clashes import Clash, clash
from onetake.claims.command_lines import has_launcher
from onetake.claims.holders import Finding, Holder, examine
from onetake.claims.marker import ClaimRequest, marker_path, signs_of_others, tools_in
from onetake.claims.slots import marked_slots


class Obstacle(NamedTuple):
    """A marker that is not stale, or the `ticket` of a waiter who came first.

    With a `clash`, it is another tool's. If every slot is taken, `others` hold the rest.
    """

    finding: Finding
    clash: Clash | None = None
    others: tuple[Finding, ...] = ()
    ticket: str | None = None
    other_slots: tuple[str, ...] = ()  # those asked for, if the holder has different ones

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.finding, *self.others

    def markers(self) -> list[str]:
        return [marker_path(each.holder.area, each.holder.name) for each in self.findings]


def locked(request: ClaimRequest) -> Obstacle | None:
    """The marker that the request would have, if its lock is held."""
    found = examine(request.area, request.name)
    return (_other_slots(request, found) or Obstacle(found)) if found and found.locked else None


def judge(request: ClaimRequest) -> tuple[Obstacle | None, list[Holder]]:
    """What is in the way, or else the stale holders whose markers may go inside the gate."""
    area, tool, stale = request.area, request.tool, []
    own, harness = examine(area, tool), examine(area, f"{tool}.py")
    if harness and harness.holder.state != "stale" and (not own or own.holder.state == "stale"):
        return Obstacle(harness), []
    if harness and harness.holder.state == "stale":
        stale.append(harness.holder)
    for name in (tool, *_slots_to_judge(request)):
        found = own if name == tool else examine(area, name)
        excludes = request.slot is None or name in (tool, request.name)
        if found and found.holder.state == "stale":
            stale += [found.holder] * excludes
        elif found and (obstacle := _other_slots(request, found) or (excludes and Obstacle(found))):
            return obstacle, []
    return in_paths(request), stale


def _slots_to_judge(request: ClaimRequest) -> list[str]:
    """An area may be large, so it is listed only if there is a sign of slots."""
    own, _, guard, _ = signs_of_others(request.area, request.tool)
    if request.slots or os.path.lexists(guard) or os.path.lexists(own):
        return marked_slots(request.area, request.tool)
    return []


def _other_slots(request: ClaimRequest, found: Finding) -> Obstacle | None:
    theirs = found.holder.slots
    differ = request.slots and theirs and set(theirs) != set(request.slots)
    return Obstacle(found, other_slots=request.slots) if differ else None


def other_kind(request: ClaimRequest) -> Iterator[Obstacle]:
    """The runs of its tool that have a slot, if it has none, or else the run that has none."""
    area, tool = request.area, request.tool
    for name in marked_slots(area, tool) if request.slot is None else [tool]:
        if (found := examine(area, name)) and found.holder.state != "stale":
            yield Obstacle(found)


def is_own_launch(obstacle: Obstacle, request: ClaimRequest) -> bool:
    """Whether it is the `hold` around this process, which started this tool through a launcher."""
    found = obstacle.finding
    encloses = found.record and found.record.id in os.environ.get(ENCLOSING, "").split()
    return bool(encloses and found.holder.name == request.tool and has_launcher(found.holder.argv))


def in_paths(request: ClaimRequest, own_id: str | None = None) -> Obstacle | None:
    """Another tool's run whose paths clash with these."""
    if not request.reads and not request.writes:
        return None
    for tool in tools_in(request.area):
        found = examine(request.area, tool) if tool != request.name else None
        if found is None or found.holder.state == "stale":
            continue
        if found.record is None:  # its paths cannot be read, so they may be ours
            return Obstacle(found)
        if own_id and found.record.id == own_id:  # our own marker, listed in another case
            continue
        if found_clash := clash(request.area, request, found.record):
            return Obstacle(found, found_clash)
    return None
