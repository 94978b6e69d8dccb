"""What a record notes about its process and its lock, and what those notes prove later."""

import functools
import os
from typing import NamedTuple

from onetake.claims.record import Record
from onetake.claims.tools import runs_tool, same_tool
from onetake.claims.verdict import Listed
from onetake.system import machine, processes
from onetake.system.mounts import mount_of


class Reach(NamedTuple):
    """Who sees the locks in an area. `locks` is `local`, `network` or `unshared`."""

    device: str
    locks: str


def reach_of(area: str) -> Reach:
    return _reach(area, os.stat(area).st_dev)


@functools.lru_cache(maxsize=64)
def _reach(area: str, device: int) -> Reach:
    mount = mount_of(area)
    locks = "local" if mount.local else "network" if mount.shares_locks else "unshared"
    return Reach(str(device), locks)


def out_of_reach(record: Record, here: Reach) -> bool:
    """Whether the run could be alive with neither its process nor its lock showing here."""
    if record.version is None:  # it took no lock, so only the listing can speak for it
        return record.host != machine.host() if record.host else here.locks != "local"
    if _same_boot(record):
        if record.namespace == processes.own_identity()[0] or record.device == here.device:
            return False
    elif record.machine == machine.machine_id():
        return False
    # Both ends count: the folder that a VM reaches over virtiofs is a local one to its host.
    return here.locks == "unshared" or here.locks != record.locks


def listed(record: Record, tool: str, others: list[str]) -> Listed:
    """What has become of the recorded process. `others` are the area's other tools."""
    if record.version is not None and not _pid_means_the_same(record):
        return "ended"  # an earlier boot, or another container: the free lock is the witness
    process = processes.find(record.pid)
    if process is None:
        return "ended"
    if record.version is None:
        return _by_command_line(process.argv, tool, others)
    if process.birth is None or record.birth is None:
        return "hidden"
    if process.birth != record.birth:
        return "something else"
    return "this tool" if same_tool(record.tool or "", tool) else "another tool"


def _by_command_line(argv: tuple[str, ...] | None, tool: str, others: list[str]) -> Listed:
    if argv is None:
        return "hidden"
    if runs_tool(argv, tool):
        return "this tool"
    return "another tool" if any(runs_tool(argv, other) for other in others) else "something else"


def _same_boot(record: Record) -> bool:
    return bool(record.boot) and record.boot == machine.boot_id()


def _pid_means_the_same(record: Record) -> bool:
    if record.boot and machine.boot_id():
        same_kernel = _same_boot(record)
    else:
        same_kernel = record.machine == machine.machine_id()
    # A run that could not read its namespace may well have been in ours.
    return same_kernel and record.namespace in ("", processes.own_identity()[0])
