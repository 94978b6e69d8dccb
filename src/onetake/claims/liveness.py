"""Whether a marker's run is alive: a pure function of facts, and how those are gathered."""

import os
from typing import Literal, NamedTuple

from onetake.claims.command_lines import runs_tool
from onetake.claims.marker import tools_in
from onetake.claims.record import Record
from onetake.claims.tools import same_tool
from onetake.system import machine
from onetake.system.processes import listing
from onetake.system.storage.mounts import Mount, mount_on, sync_service

State = Literal["live", "stale", "unknown", "unreadable", "waiting"]  # the last is a ticket's

# What the process listing says of the recorded pid.
Listed = Literal["this tool", "another tool", "something else", "ended", "hidden"]


class Facts(NamedTuple):
    locked: bool
    readable: bool
    listing_shows_us: bool
    out_of_reach: bool  # neither its process nor its lock would show from here
    process: Listed


class Liveness(NamedTuple):
    state: State
    reason: str


def liveness(facts: Facts) -> Liveness:
    """Only `stale` allows a takeover, and both the lock and the process listing must agree."""
    if facts.locked:
        return Liveness("live", "its lock is held")
    if not facts.readable:
        return Liveness("unreadable", "it holds no readable record")
    if not facts.listing_shows_us:
        return Liveness("unknown", "the process listing does not show even this process")
    if facts.out_of_reach:
        return Liveness("unknown", "it may be on another machine, whose locks may not show here")
    return _BY_PROCESS[facts.process]


_BY_PROCESS: dict[Listed, Liveness] = {
    "this tool": Liveness("live", "its process is still running"),
    "hidden": Liveness("unknown", "its pid is in use, and that process cannot be read"),
    "ended": Liveness("stale", "its run has ended"),
    "something else": Liveness("stale", "its pid now belongs to something else"),
    "another tool": Liveness("stale", "its pid belongs to another tool"),
}


def facts_of(area: str, tool: str, locked: bool, record: Record | None) -> Facts:
    if locked or record is None:  # the listing cannot change the outcome, so it is not read
        return Facts(locked, record is not None, False, False, "hidden")
    process = _listed(record, tool, area)
    seen_alive = process == "this tool" and record.version is not None
    here = mount_on(area, os.stat(area).st_dev)
    out_of_reach = not seen_alive and _out_of_reach(record, area, here)
    return Facts(locked, True, listing.shows_this_process(), out_of_reach, process)


def _out_of_reach(record: Record, area: str, here: Mount) -> bool:
    """Whether the run, or another contender for its marker, could be hidden from here."""
    if record.version is None:  # it took no lock, so only the listing can speak for it
        return record.host != machine.host() if record.host else not here.local
    if record.machine != machine.machine_id() and not same_kernel(record) and sync_service(area):
        return True
    if same_kernel(record) and record.device == str(here.device):
        return False
    # Both ends count: the folder that a VM reaches over virtiofs is a local one to its host. The
    # machine's name is no help, as a clone of this machine looks like its earlier boot.
    return here.reach == "unshared" or here.reach != record.locks


def _listed(record: Record, tool: str, area: str) -> Listed:
    """What has become of the recorded process."""
    if record.version is None:
        process = listing.find(record.pid)
        return _by_command_line(process.argv, tool, tools_in(area)) if process else "ended"
    # A run that could not read its namespace may well have been in ours.
    if not same_kernel(record) or record.namespace not in ("", listing.own_identity()[0]):
        return "ended"  # an earlier boot, or another container: the free lock proves it
    fate = _by_birth(record.pid, record.birth)
    child, birth = record.command_process()
    if child and fate != "this tool":
        its = _by_birth(child, birth)
        fate = its if its in ("this tool", "hidden") else fate
    is_anothers = fate == "this tool" and not same_tool(record.tool or "", tool)
    return "another tool" if is_anothers else fate


def _by_birth(pid: int, birth: str | None) -> Listed:
    process = listing.find(pid)
    if process is None:
        return "ended"
    if process.birth is None or birth is None:
        return "hidden"
    return "this tool" if process.birth == birth else "something else"


def _by_command_line(argv: tuple[str, ...] | None, tool: str, others: list[str]) -> Listed:
    if argv is None:
        return "hidden"
    if runs_tool(argv, tool):
        return "this tool"
    return "another tool" if any(runs_tool(argv, other) for other in others) else "something else"


def same_kernel(record: Record) -> bool:
    if record.boot and machine.boot_id():
        return record.boot == machine.boot_id()
    return record.machine == machine.machine_id()
