"""What a record notes about its process and its lock, and what those notes prove later."""

from onetake.claims.command_lines import runs_tool
from onetake.claims.record import Record
from onetake.claims.tools import same_tool
from onetake.claims.verdict import Listed
from onetake.system import machine
from onetake.system.processes import listing
from onetake.system.storage.mounts import Mount, sync_service


def out_of_reach(record: Record, area: str, here: Mount) -> bool:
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


def listed(record: Record, tool: str, others: list[str]) -> Listed:
    """What has become of the recorded process. `others` are the area's other tools."""
    if record.version is None:
        process = listing.find(record.pid)
        return _by_command_line(process.argv, tool, others) if process else "ended"
    # A run that could not read its namespace may well have been in ours.
    if not same_kernel(record) or record.namespace not in ("", listing.own_identity()[0]):
        return "ended"  # an earlier boot, or another container: the free lock proves it
    fate = _by_birth(record.pid, record.birth)
    child, birth = record.command_process()
    if (
        child
        and fate != "this tool"
        and (its := _by_birth(child, birth)) in ("this tool", "hidden")
    ):
        fate = its
    return (
        "another tool" if fate == "this tool" and not same_tool(record.tool or "", tool) else fate
    )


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
