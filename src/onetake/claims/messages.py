"""The words of refusals and notices."""

import contextlib
import errno
from collections.abc import Iterator

from onetake.claims.holders import Holder
from onetake.claims.marker import marker_path
from onetake.claims.obstacles import Obstacle
from onetake.errors import AreaHeld, ClaimRefused, LivenessUnknown, MarkerUnreadable, StorageError
from onetake.system.processes.quoting import command_text
from onetake.text import listed, printable, shortened

_MOST_SLOTS = 16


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


def in_the_way(obstacle: Obstacle) -> str:
    """Who is in the way, and of what."""
    holder, clash = obstacle.finding.holder, obstacle.clash
    tool, area, who = printable(holder.tool), printable(holder.area), describe(holder)
    if obstacle.ticket:
        wish = f", as it {printable(clash.theirs)}" if clash else ""
        if obstacle.other_slots:
            wish = f" for other slots ({listed(holder.slots, most=16)}), so for every holder to end"
        return f"a run of {tool} came first, and is waiting in {area}{wish}: {who}"
    if clash:
        theirs, ours = printable(clash.theirs), printable(clash.ours)
        return f"this run {ours}, but {tool} {theirs} in {area}, held by {who}"
    if obstacle.other_slots:
        ours, theirs = (listed(each, most=16) for each in (obstacle.other_slots, holder.slots))
        return f"this run has the slots {ours}, but {tool} in {area} has {theirs}, held by {who}"
    if obstacle.others:
        held = [each.holder for each in obstacle.findings]
        lines = [f"\n  {printable(each.name)}: {describe(each)}" for each in held[:_MOST_SLOTS]]
        more = f"\n  and {len(held) - len(lines):,} more" * (len(held) > len(lines))
        return f"all {len(held):,} slots in {area} are held:{''.join(lines)}{more}"
    slot = "" if holder.slot is None else f", in slot {printable(holder.slot)}"
    return f"{tool} is already running in {area}{slot}, held by {who}"


def refusal(obstacle: Obstacle, advice: str = "") -> ClaimRefused:
    """The error for what is in the way. `advice` is for a live holder."""
    holder = obstacle.finding.holder
    path = marker_path(holder.area, holder.name)
    if holder.state in ("live", "waiting"):
        advice = advice or _advice(obstacle)
        return AreaHeld(f"{in_the_way(obstacle)}\n{advice}", path=obstacle.ticket or path)
    clear = command_text(["onetake", "clear", holder.area, "--tool", holder.name])
    way_out = printable(f"If {holder.name} is not running, remove that marker: {clear}")
    if holder.state == "unreadable":
        problem = printable(f"the marker {path} is unreadable: {holder.reason}.")
        return MarkerUnreadable(f"{problem}\n{way_out}", path=path)
    problem = printable(f"cannot tell whether the run in {path} has ended: {holder.reason}.")
    return LivenessUnknown(f"{problem}\nIt names {describe(holder)}\n{way_out}", path=path)


def _advice(obstacle: Obstacle) -> str:
    if obstacle.ticket:
        return "Wait for your turn (--wait, or wait=)."
    if obstacle.other_slots:
        return "Give the same slots, or wait for those runs to end."
    if (child := obstacle.finding.holder.child) and not obstacle.others:
        return f"Wait for that run to end, or stop it. Its command, pid {child}, keeps the claim."
    return f"Wait for {'one of those runs' if obstacle.others else 'that run'} to end, or stop it."


def takeover(holder: Holder) -> str:
    path = marker_path(holder.area, holder.name)
    return f"taking over the stale marker {path}, as {holder.reason}. It named {describe(holder)}"


@contextlib.contextmanager
def removing(holder: Holder) -> Iterator[None]:
    """For a block that removes or replaces the holder's marker, which may be another account's."""
    try:
        yield
    except PermissionError as error:
        path = marker_path(holder.area, holder.name)
        message = (
            f"the marker {path} is {holder.state} ({holder.reason}), but this account cannot "
            f"remove it: {error.strerror}. Ask {holder.user or 'its owner'} to remove it."
        )
        raise ClaimRefused(printable(message), path=path) from error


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
