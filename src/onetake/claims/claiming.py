"""Claiming an area: judge what is there, then take it, wait or refuse."""

import functools
import os
import sys
import threading
import time
from collections.abc import Iterable, Sequence

from onetake.claims import messages
from onetake.claims.claim import ENCLOSING, Claim, Tenure, own_tenure
from onetake.claims.holders import (
    Finding,
    Holder,
    examine,
    marker_path,
    nameless,
    not_a_folder,
    tools_in,
)
from onetake.claims.paths import Clash, StrPath, clash, declared, real_area
from onetake.claims.record import VERSION, Record, recordable, timestamp
from onetake.claims.tools import tool_name
from onetake.claims.witnesses import Reach, reach_of
from onetake.errors import InputError
from onetake.system import machine, marker_files, processes
from onetake.system.anchors import is_anchored
from onetake.system.lock_watch import await_unlock
from onetake.text import notice

_LOOK_AGAIN_S = 1.0
_FIRST_POLL_S, _LAST_POLL_S = 0.001, 0.05  # for a holder with no lock to sleep on


def claim_area(
    area: StrPath,
    tool: str,
    *,
    reads: StrPath | Iterable[StrPath] = (),
    writes: StrPath | Iterable[StrPath] = (),
    wait: float = 0,
) -> Claim:
    """Claim `area` for `tool` now, creating the folder if needed.

    At most one live run holds an area for a tool. Different tools run side by side, unless one
    `writes` a path, relative to the area, that the other `reads` or `writes`. A marker whose run
    has ended is taken over, and that is printed on stderr.

    Raises `AreaHeld` if a live run is still in the way after `wait` seconds (`math.inf`: for
    ever), and `MarkerUnreadable` or `LivenessUnknown` at once when in doubt. A refusal changes no
    marker.
    """
    return claim_for(_own_command(), area, tool, reads, writes, wait)


@functools.cache
def _own_command() -> tuple[str, ...]:
    return recordable(sys.orig_argv)


def claim_for(
    command: Sequence[str],
    area: StrPath,
    tool: str,
    reads: StrPath | Iterable[StrPath],
    writes: StrPath | Iterable[StrPath],
    wait_s: float,
) -> Claim:
    """`claim_area`, for a marker that shows `command`, which is already `recordable`."""
    if not isinstance(wait_s, int | float) or isinstance(wait_s, bool) or not wait_s >= 0:
        raise InputError(f"wait is a number of seconds, 0 or more (inf: for ever), not {wait_s!r}.")
    area, tool = real_area(area), tool_name(tool)
    paths = declared(area, reads, "reads"), declared(area, writes, "writes")
    waiting = _Waiting(wait_s)
    while True:
        try:
            reach = _prepare(area, tool)
            return _attempt(Tenure(area, tool, _record(command, tool, *paths, reach)))
        except _InTheWay as caught:
            finding, found_clash = caught.args
        except OSError as error:
            raise messages.storage_failure("claim", area, error) from error
        waiting.sleep_or_refuse(finding, found_clash)


class _InTheWay(Exception):
    def __init__(self, finding: Finding, found_clash: Clash | None = None) -> None:
        super().__init__(finding, found_clash)


def _prepare(area: str, tool: str) -> Reach:
    if not os.path.isdir(area):
        # A run whose area was deleted still holds it, and a refusal must not bring it back.
        if is_anchored(area, tool) and not os.path.isdir(area):
            raise _InTheWay(nameless(area, tool))
        try:
            os.makedirs(area, exist_ok=True)
        except (FileExistsError, NotADirectoryError):
            raise not_a_folder(area) from None
    return reach_of(area)


def _record(
    command: Sequence[str], tool: str, reads: tuple[str, ...], writes: tuple[str, ...], reach: Reach
) -> Record:
    namespace, birth = processes.own_identity()
    return Record(
        pid=os.getpid(),
        argv=tuple(command),
        started=timestamp(),
        tool=tool,
        host=machine.host(),
        user=machine.user(),
        reads=reads,
        writes=writes,
        version=VERSION,
        id=os.urandom(8).hex(),
        machine=machine.machine_id(),
        boot=machine.boot_id(),
        namespace=namespace,
        birth=birth,
        device=reach.device,
        locks=reach.locks,
    )


def _attempt(tenure: Tenure) -> Claim:
    try:
        # Without the gate, two contenders could both judge one marker stale and both replace it.
        with tenure.gate:
            stale = _judge_and_take(tenure)
        if stale:
            notice(messages.takeover(stale))
        return Claim(tenure, stale)
    except BaseException:
        tenure.end()
        tenure.close()
        raise


def _judge_and_take(tenure: Tenure) -> Holder | None:
    found = examine(tenure.area, tenure.tool)
    if found and found.holder.state != "stale":
        raise _InTheWay(found)
    _check_paths(tenure)
    if not tenure.anchor.take():
        raise _InTheWay(nameless(tenure.area, tenure.tool))
    if found:
        _replace(tenure, found.holder)
    elif tenure.record.locks == "unshared":
        _begin_across_machines(tenure)
    else:
        tenure.begin()
    if tenure.record.locks == "unshared":
        _check_paths(tenure)  # of two machines that both passed the first check, one sees this
    return found.holder if found else None


def _check_paths(tenure: Tenure) -> None:
    if not tenure.record.reads and not tenure.record.writes:
        return
    for tool in tools_in(tenure.area):
        found = examine(tenure.area, tool) if tool != tenure.tool else None
        if found is None or found.holder.state == "stale":
            continue
        if found.record is None:  # its paths cannot be read, so they may be ours
            raise _InTheWay(found)
        if found.record.id != tenure.record.id and (
            found_clash := clash(tenure.area, tenure.record, found.record)
        ):
            raise _InTheWay(found, found_clash)


def _replace(tenure: Tenure, stale: Holder) -> None:
    try:
        tenure.begin()
    except PermissionError as error:
        raise messages.irremovable(stale, error) from error


def _begin_across_machines(tenure: Tenure) -> None:
    """The gate does not stop another machine here, so the marker's name is won first."""
    if not marker_files.reserve(tenure.marker.path):
        found = examine(tenure.area, tenure.tool)
        raise _InTheWay(found or nameless(tenure.area, tenure.tool))
    try:
        tenure.begin()
    except OSError:
        marker_files.remove(tenure.marker.path)
        raise


class _Waiting:
    """One call's patience."""

    def __init__(self, wait_s: float) -> None:
        self._wait_s = min(wait_s, sys.float_info.max)
        self._deadline = time.monotonic() + self._wait_s
        self._poll_s = _FIRST_POLL_S
        self._told = False

    def sleep_or_refuse(self, finding: Finding, found_clash: Clash | None) -> None:
        holder, left_s = finding.holder, self._deadline - time.monotonic()
        if advice := _why_waiting_is_futile(finding, left_s > 0):
            raise messages.refusal(holder, found_clash, advice)
        if holder.state not in ("live", "stale") or left_s <= 0:
            advice = f"Gave up after waiting {self._wait_s:g} s." if self._told else ""
            raise messages.refusal(holder, found_clash, advice)
        if not self._told:
            self._told = True
            notice(f"waiting, as {messages.obstacle(holder, found_clash)}")
        if await_unlock(marker_path(holder.area, holder.tool), min(left_s, _LOOK_AGAIN_S)):
            self._poll_s = _FIRST_POLL_S
        else:
            time.sleep(min(left_s, self._poll_s))
            self._poll_s = min(2 * self._poll_s, _LAST_POLL_S)


def _why_waiting_is_futile(finding: Finding, would_wait: bool) -> str:
    """Say so if the holder is the caller itself. Another thread may wait: the first can go on."""
    own = own_tenure(finding.holder.area, finding.holder.tool)
    if own and (own.thread == threading.get_ident() or not would_wait):
        return "This process already holds that claim itself. Use it, or release it first."
    if finding.record and finding.record.id in os.environ.get(ENCLOSING, "").split():
        return (
            "That is the `onetake hold` that this command itself runs under, so it already holds "
            "the claim. Claim the area in only one of the two."
        )
    return ""
