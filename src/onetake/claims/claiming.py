"""Claiming an area: judge what is there, then take it, wait or refuse.

Most claims find nothing in their way, and they start other people's commands. So the modules that
judge, wait and refuse are imported only when there is something to judge.
"""

import functools
import os
import stat
import sys
import time
from collections.abc import Iterable

from onetake.claims.claim import Claim, HeldLocks
from onetake.claims.marker import ClaimRequest, marker_paths, recordable
from onetake.claims.paths import StrPath, declared, not_a_folder, real_area
from onetake.claims.tools import tool_name
from onetake.errors import InputError
from onetake.system.locks.anchors import is_anchored
from onetake.system.storage.mounts import Mount, mount_on
from onetake.text import notice

TYPE_CHECKING = False
if TYPE_CHECKING:
    from onetake.claims.holders import Holder
    from onetake.claims.obstacles import Obstacle

_MAX_RETRIES = 20


def claim_area(
    area: StrPath,
    tool: str,
    *,
    reads: StrPath | Iterable[StrPath] = (),
    writes: StrPath | Iterable[StrPath] = (),
    wait: float = 0,
) -> Claim:
    """Claim `area` for `tool`, and return the `Claim`, which is already held.

    At most one live run holds an area for a tool. Different tools run side by side, unless one
    writes a path that the other reads or writes. A marker whose run has ended is taken over, with
    a notice. A refusal changes no marker.

    Args:
        area: The folder to claim. It is created if needed; `~` and links are resolved.
        tool: The name of what is running, such as `"judge"`. It names the marker.
        reads: One path or several that the run reads, relative to the area or absolute inside it.
            A folder covers all that is in it, and a pattern such as `"logs/*.json"` is allowed.
        writes: Likewise, the paths that the run writes.
        wait: Seconds to wait for a live run to end. 0 refuses at once; `math.inf` never gives up.

    Raises:
        AreaHeld: A live run is still in the way after `wait` seconds.
        MarkerUnreadable: A marker in the way cannot be read. Raised without waiting.
        LivenessUnknown: Its run may or may not be alive. Raised without waiting.
        InputError: An argument is invalid, such as a path outside the area.
        StorageError: The area cannot be written or locked.

    Example:
        with onetake.claim_area("work", "judge", reads="trials", writes="scores", wait=60):
            judge_trials()
    """
    return claim_for(_own_command(), area, tool, reads, writes, wait)


@functools.cache
def _own_command() -> tuple[str, ...]:
    return recordable(sys.orig_argv)


def claim_for(
    command: tuple[str, ...],
    area: StrPath,
    tool: str,
    reads: StrPath | Iterable[StrPath],
    writes: StrPath | Iterable[StrPath],
    wait_s: float,
    launcher: str | None = None,
) -> Claim:
    """`claim_area`, for a marker that shows `command`, which is already `recordable`."""
    if not isinstance(wait_s, (int, float)) or isinstance(wait_s, bool) or not wait_s >= 0:
        raise InputError(f"wait is a number of seconds, 0 or more (inf: for ever), not {wait_s!r}.")
    area = real_area(area)
    paths = declared(area, reads, "reads"), declared(area, writes, "writes")
    request, began = (
        ClaimRequest(area, tool_name(tool), command, *paths, launcher),
        time.monotonic(),
    )
    outcome = _claim_now(request)
    if isinstance(outcome, Claim):
        return outcome
    from onetake.claims.obstacles import is_own_launch
    from onetake.claims.waiting import Waiting

    if is_own_launch(outcome, request):
        # `hold` keeps other runs out, so this claim only has to keep out those inside it.
        request = ClaimRequest(area, f"{request.tool}.inner", command, *paths)
        outcome = _claim_now(request)
    waiting = Waiting(wait_s, began)
    while not isinstance(outcome, Claim):
        waiting.sleep_or_refuse(outcome)
        outcome = _claim_now(request)
    return outcome


def _claim_now(request: ClaimRequest) -> "Claim | Obstacle":
    retries = 0
    while True:
        try:
            return _look_and_attempt(request, retrying=retries > 0)
        except OSError as error:
            # The area was deleted under us, or a marker appeared after we had looked.
            retries += 1
            raced = isinstance(error, FileNotFoundError | FileExistsError)
            if not raced or retries > _MAX_RETRIES:
                from onetake.claims.messages import storage_failure

                raise storage_failure("claim", request.area, error) from error


def _look_and_attempt(request: ClaimRequest, *, retrying: bool) -> "Claim | Obstacle":
    if (mount := _prepare(request)) is None:
        return _anchored(request)
    own, harness = marker_paths(request.area, request.tool)
    marked = retrying or os.access(own, os.F_OK) or os.access(harness, os.F_OK)
    if marked:
        from onetake.claims import obstacles

        # A held lock needs no gate to judge, so a crowd that is refused never delays the release.
        if obstacle := obstacles.locked(request):
            return obstacle
    return _attempt(HeldLocks(request, mount), marked)


def _prepare(request: ClaimRequest) -> Mount | None:
    """The area's mount. None if it was deleted under a live run: a refusal must not remake it."""
    try:
        seen = os.stat(request.area)
    except FileNotFoundError:
        if is_anchored(request.area, request.tool) and not os.path.exists(request.area):
            return None
        os.makedirs(request.area, exist_ok=True)
        seen = os.stat(request.area)
    except NotADirectoryError:
        raise not_a_folder(request.area) from None
    if not stat.S_ISDIR(seen.st_mode):
        raise not_a_folder(request.area)
    return mount_on(request.area, seen.st_dev)


def _attempt(locks: HeldLocks, marked: bool) -> "Claim | Obstacle":
    claim = None
    try:
        # Without the gate, two contenders could both judge one marker stale and both replace it.
        with locks.gate:
            try:
                obstacle, stale = _judge_and_take(locks, marked)
            except BaseException:
                locks.end()
                raise
            if obstacle:
                locks.end()
                return obstacle
        if stale:
            from onetake.claims.messages import takeover

            notice(takeover(stale))
        claim = Claim(locks, stale)
        return claim
    finally:
        if claim is None:
            locks.end()
            locks.close()


def _judge_and_take(locks: HeldLocks, marked: bool) -> "tuple[Obstacle | None, Holder | None]":
    """What is in the way, or else the stale holder that was replaced, if there was one."""
    request, stale = locks.request, None
    has_paths = bool(request.reads or request.writes)
    # A marker that has come since is met at the anchor, or at its name.
    if marked or has_paths or request.launcher:
        from onetake.claims import obstacles

        obstacle, stale = obstacles.judge(request)
        if obstacle:
            return obstacle, None
    if not locks.anchor.take():
        return _anchored(request), None
    _begin(locks, stale)
    # Another machine may be beyond the gate's reach. Of two that both got here, one sees the other.
    return obstacles.in_paths(request, locks.id) if has_paths else None, stale


def _begin(locks: HeldLocks, stale: "Holder | None") -> None:
    try:
        locks.begin(replacing=stale is not None)
    except PermissionError as error:
        if stale is None:
            raise
        from onetake.claims.messages import irremovable

        raise irremovable(stale, error) from error


def _anchored(request: ClaimRequest) -> "Obstacle":
    """The run that has the anchor, by name if its marker is there."""
    from onetake.claims import holders, obstacles

    named = obstacles.locked(request) or obstacles.launched_by(request)
    return named or obstacles.Obstacle(holders.nameless(request.area, request.tool))
