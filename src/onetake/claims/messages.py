"""The words of refusals and notices."""

import errno

from onetake.claims.clashes import Clash
from onetake.claims.holders import Holder
from onetake.claims.marker import marker_path
from onetake.errors import AreaHeld, ClaimRefused, LivenessUnknown, MarkerUnreadable, StorageError
from onetake.system.processes.quoting import command_text
from onetake.text import printable, shortened


def describe(holder: Holder) -> str:
    """`pid 41 (ana on lab3, started 2025-01-31T09:30:00Z): python judge.py`"""
    if holder.pid is None:
        return f"an unknown holder ({holder.reason})"
    where = " on ".join(filter(None, (holder.user, holder.host)))
    child = f"command's pid {holder.child}" if holder.child else ""
    started = f"started {holder.started}" if holder.started else ""
    details = shortened(", ".join(filter(None, (where, started, child))), 200)
    command = f": {shortened(command_text(holder.argv), 400)}" if holder.argv else ""
    return printable(f"pid {holder.pid}{f' ({details})' if details else ''}{command}")


def obstacle(holder: Holder, clash: Clash | None) -> str:
    """Who is in the way, and of what."""
    tool, area = printable(holder.tool), printable(holder.area)
    if clash is None:
        return f"{tool} is already running in {area}, held by {describe(holder)}"
    theirs, ours = printable(clash.theirs), printable(clash.ours)
    return f"this run {ours}, but {tool} {theirs} in {area}, held by {describe(holder)}"


def refusal(holder: Holder, clash: Clash | None = None, advice: str = "") -> ClaimRefused:
    """The error for a marker that is in the way. `advice` is for a live holder."""
    path = marker_path(holder.area, holder.tool)
    if holder.state == "live":
        advice = advice or "Wait for that run to end, or stop it."
        return AreaHeld(f"{obstacle(holder, clash)}\n{advice}", path=path)
    clear = command_text(["onetake", "clear", holder.area, "--tool", holder.tool])
    way_out = printable(f"If {holder.tool} is not running, remove that marker: {clear}")
    if holder.state == "unreadable":
        problem = printable(f"the marker {path} is unreadable: {holder.reason}.")
        return MarkerUnreadable(f"{problem}\n{way_out}", path=path)
    problem = printable(f"cannot tell whether the run in {path} has ended: {holder.reason}.")
    return LivenessUnknown(f"{problem}\nIt names {describe(holder)}\n{way_out}", path=path)


def takeover(holder: Holder) -> str:
    path = marker_path(holder.area, holder.tool)
    return f"taking over the stale marker {path}, as {holder.reason}. It named {describe(holder)}"


def irremovable(holder: Holder, error: OSError) -> ClaimRefused:
    path = marker_path(holder.area, holder.tool)
    return ClaimRefused(
        printable(
            f"the marker {path} is {holder.state} ({holder.reason}), but this account cannot "
            f"remove it: {error.strerror}. Ask {holder.user or 'its owner'} to remove it."
        ),
        path=path,
    )


def storage_failure(doing: str, area: str, error: OSError) -> StorageError:
    advice = {
        errno.ENOSPC: "Free some space",
        errno.EDQUOT: "Free some space",
        errno.EROFS: "Use a folder that can be written",
        errno.EACCES: "Give this account write access",
        errno.EPERM: "Give this account write access",
    }.get(error.errno or 0, "Put that right")
    where = f" ({error.filename})" if error.filename not in (None, area) else ""
    message = f"cannot {doing} {area}: {error.strerror or error}{where}. {advice}, then try again."
    return StorageError(printable(message), path=area)
