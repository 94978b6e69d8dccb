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

_MOST_SURPRISES = 20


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
    terms, began = ClaimRequest(area, tool_name(tool), command, *paths, launcher), time.monotonic()
    outcome = _claim_now(terms)
    if isinstance(outcome, Claim):
        return outcome
    from onetake.claims.obstacles import is_own_launch
    from onetake.claims.waiting import Waiting

    if is_own_launch(outcome, terms):
        # `hold` keeps other runs out, so this claim only has to keep out those inside it.
        terms = ClaimRequest(area, f"{terms.tool}.inner", command, *paths)
        outcome = _claim_now(terms)
    waiting = Waiting(wait_s, began)
    while not isinstance(outcome, Claim):
        waiting.sleep_or_refuse(outcome)
        outcome = _claim_now(terms)
    return outcome


def _claim_now(terms: ClaimRequest) -> "Claim | Obstacle":
    surprises = 0
    while True:
        try:
            return _look_and_attempt(terms, surprised=surprises > 0)
        except OSError as error:
            # The area was deleted under us, or a marker appeared after we had looked.
            surprises += 1
            surprising = isinstance(error, FileNotFoundError | FileExistsError)
            if not surprising or surprises > _MOST_SURPRISES:
                from onetake.claims.messages import storage_failure

                raise storage_failure("claim", terms.area, error) from error


def _look_and_attempt(terms: ClaimRequest, *, surprised: bool) -> "Claim | Obstacle":
    if (mount := _prepare(terms)) is None:
        return _anchored(terms)
    own, harness = marker_paths(terms.area, terms.tool)
    marked = surprised or os.access(own, os.F_OK) or os.access(harness, os.F_OK)
    if marked:
        from onetake.claims import obstacles

        # A held lock needs no gate to judge, so a crowd that is refused never delays the release.
        if obstacle := obstacles.locked(terms):
            return obstacle
    return _attempt(HeldLocks(terms, mount), marked)


def _prepare(terms: ClaimRequest) -> Mount | None:
    """The area's mount. None if it was deleted under a live run: a refusal must not remake it."""
    try:
        seen = os.stat(terms.area)
    except FileNotFoundError:
        if is_anchored(terms.area, terms.tool) and not os.path.exists(terms.area):
            return None
        os.makedirs(terms.area, exist_ok=True)
        seen = os.stat(terms.area)
    except NotADirectoryError:
        raise not_a_folder(terms.area) from None
    if not stat.S_ISDIR(seen.st_mode):
        raise not_a_folder(terms.area)
    return mount_on(terms.area, seen.st_dev)


def _attempt(tenure: HeldLocks, marked: bool) -> "Claim | Obstacle":
    claim = None
    try:
        # Without the gate, two contenders could both judge one marker stale and both replace it.
        with tenure.gate:
            try:
                obstacle, stale = _judge_and_take(tenure, marked)
            except BaseException:
                tenure.end()
                raise
            if obstacle:
                tenure.end()
                return obstacle
        if stale:
            from onetake.claims.messages import takeover

            notice(takeover(stale))
        claim = Claim(tenure, stale)
        return claim
    finally:
        if claim is None:
            tenure.end()
            tenure.close()


def _judge_and_take(tenure: HeldLocks, marked: bool) -> "tuple[Obstacle | None, Holder | None]":
    """What is in the way, or else the stale holder that was replaced, if there was one."""
    terms, stale = tenure.terms, None
    has_paths = bool(terms.reads or terms.writes)
    # A marker that has come since is met at the anchor, or at its name.
    if marked or has_paths or terms.launcher:
        from onetake.claims import obstacles

        obstacle, stale = obstacles.judge(terms)
        if obstacle:
            return obstacle, None
    if not tenure.anchor.take():
        return _anchored(terms), None
    _begin(tenure, stale)
    # Another machine may be beyond the gate's reach. Of two that both got here, one sees the other.
    return obstacles.in_paths(terms, tenure.id) if has_paths else None, stale


def _begin(tenure: HeldLocks, stale: "Holder | None") -> None:
    try:
        tenure.begin(replacing=stale is not None)
    except PermissionError as error:
        if stale is None:
            raise
        from onetake.claims.messages import irremovable

        raise irremovable(stale, error) from error


def _anchored(terms: ClaimRequest) -> "Obstacle":
    """The run that has the anchor, by name if its marker is there."""
    from onetake.claims import holders, obstacles

    named = obstacles.locked(terms) or obstacles.launched_by(terms)
    return named or obstacles.Obstacle(holders.nameless(terms.area, terms.tool))
