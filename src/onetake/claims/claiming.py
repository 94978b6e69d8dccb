"""Claiming an area: judge what is there, then take it, wait or refuse.

Most claims find nothing in their way, and they start other people's commands. So the modules that
judge, wait and refuse are imported only when there is something to judge.
"""

import contextlib
import functools
import os
import stat
import sys
import time
from collections.abc import Iterable
from os import F_OK

from onetake.claims.claim import GATE_NAME, Claim, HeldLocks
from onetake.claims.marker import ClaimRequest, marker_path, recordable, signs_of_others
from onetake.claims.paths import StrPath, declared, not_a_folder, real_area
from onetake.claims.tools import tool_name
from onetake.errors import InputError
from onetake.system.locks.anchors import is_anchored
from onetake.system.locks.gate import GateLock
from onetake.system.locks.marker_files import remove
from onetake.system.storage.mounts import Mount, mount_on
from onetake.text import notice

TYPE_CHECKING = False
if TYPE_CHECKING:
    from onetake.claims.holders import Finding, Holder
    from onetake.claims.obstacles import Obstacle

Slots = int | Iterable[str] | None

_MAX_RETRIES = 20


def claim_area(
    area: StrPath,
    tool: StrPath,
    *,
    reads: StrPath | Iterable[StrPath] = (),
    writes: StrPath | Iterable[StrPath] = (),
    wait: float = 0,
    slots: Slots = None,
) -> Claim:
    """Claim `area` for `tool`, and return the `Claim`, which is already held.

    At most one live run holds an area for a tool. Different tools run side by side, unless one
    writes a path that the other reads or writes. A marker whose run has ended is taken over, with
    a notice. A refusal changes no marker.

    Args:
        area: The folder to claim. It is created if needed; `~` and links are resolved.
        tool: The name of what is running, such as `"judge"`, or its script, as `__file__` is.
            It names the marker.
        reads: One path or several that the run reads, relative to the area or absolute inside it.
            A folder covers all that is in it, and a pattern such as `"logs/*.json"` is allowed.
        writes: Likewise, the paths that the run writes.
        wait: Seconds to wait for a live run to end. 0 refuses at once; `math.inf` never gives up.
            Waiters whose requests clash are served in the order they came.
        slots: A count or a list of names, to let that many runs of the tool in at once. Each gets
            a free one as `claim.slot`; a count is named from "0". None excludes every slot.

    Raises:
        AreaHeld: A live run, or an earlier waiter, is still in the way after `wait` seconds.
        MarkerUnreadable: A marker in the way cannot be read. Raised without waiting.
        LivenessUnknown: Its run may or may not be alive. Raised without waiting.
        InputError: An argument is invalid, such as a path outside the area.
        StorageError: The area cannot be written or locked.

    Example:
        with onetake.claim_area("work", "judge", reads="trials", writes="scores", wait=60):
            judge_trials()
    """
    return take(request_for(own_command(), area, tool, reads, writes, wait, slots), wait)


@functools.cache
def own_command() -> tuple[str, ...]:
    return recordable(sys.orig_argv)


def request_for(
    command: tuple[str, ...],
    area: StrPath,
    tool: StrPath,
    reads: StrPath | Iterable[StrPath],
    writes: StrPath | Iterable[StrPath],
    wait_s: float,
    slots: Slots,
) -> ClaimRequest:
    """`claim_area`'s arguments, checked. The marker shows `command`, which is `recordable`."""
    if not isinstance(wait_s, (int, float)) or isinstance(wait_s, bool) or not wait_s >= 0:
        raise InputError(f"wait is a number of seconds, 0 or more (inf: for ever), not {wait_s!r}.")
    area = real_area(area)
    paths = declared(area, reads, "reads"), declared(area, writes, "writes")
    request = ClaimRequest(area, tool_name(tool), command, *paths, wait_s > 0)
    if slots is not None:
        from onetake.claims.slots import slot_names

        request.slots = slot_names(request.tool, slots)
    return request


def take(request: ClaimRequest, wait_s: float) -> Claim:
    began, outcome = time.monotonic(), first_try(request)
    if isinstance(outcome, Claim):
        return outcome
    from onetake.claims.waiting import Waiting

    with Waiting(request, wait_s, began) as waiting:
        while not isinstance(outcome, Claim):
            waiting.sleep_or_refuse(outcome)
            outcome = claim_now(request)
    return outcome


def first_try(request: ClaimRequest) -> "Claim | Obstacle":
    if isinstance(outcome := claim_now(request), Claim):
        return outcome
    from onetake.claims.obstacles import is_own_launch

    if not is_own_launch(outcome, request):
        return outcome
    # `hold` keeps other runs out, so this claim only has to keep out those inside it.
    request.tool = request.name = f"{request.tool}.inner"
    return claim_now(request)


def claim_now(request: ClaimRequest) -> "Claim | Obstacle":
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
        return _anchored(request, request.tool)
    if request.slots:
        return _any_slot(request, mount)
    own, harness, guard, queue = signs_of_others(request.area, request.tool)
    marked = retrying or os.access(own, F_OK) or os.access(harness, F_OK) or os.access(guard, F_OK)
    if marked:
        from onetake.claims import obstacles

        # A held lock needs no gate to judge, so a crowd that is refused never delays the release.
        if obstacle := obstacles.locked(request):
            return obstacle
    if os.access(queue, F_OK) and (obstacle := _not_its_turn(request)):
        return obstacle
    return _attempt(HeldLocks(request, mount), marked)


def _any_slot(request: ClaimRequest, mount: Mount) -> "Claim | Obstacle":
    """Try each slot as a claim of its own. One that is in doubt is passed over, aloud."""
    from onetake.claims import messages, obstacles

    taken: list[Finding] = []
    has_turn = False
    for each in map(request.copy, request.slots):
        outcome: Claim | Obstacle | None = obstacles.locked(each)
        if outcome is None:
            if not has_turn and (outcome := obstacles.locked(request) or _not_its_turn(request)):
                return outcome
            has_turn, outcome = True, _attempt(HeldLocks(each, mount), marked=True)
        if isinstance(outcome, Claim):
            for doubt in (found for found in taken if found.holder.state != "live"):
                notice(f"passing over a slot: {messages.refusal(obstacles.Obstacle(doubt))}")
            return outcome
        if outcome.finding.holder.name != each.name or outcome.other_slots:
            return outcome  # it is in the way of every slot
        taken.append(outcome.finding)
    first, *others = sorted(taken, key=lambda found: found.holder.state == "live")
    return obstacles.Obstacle(first, others=tuple(others))


def _not_its_turn(request: ClaimRequest) -> "Obstacle | None":
    from onetake.claims import obstacles, queue

    if (waiter := queue.ahead(request)) is None or request.ticket:
        return waiter
    # A newcomer learns more from a holder's name, and must hear of doubt at once.
    holder = None if request.slots else obstacles.judge(request)[0]
    if holder and not holder.finding.locked:
        # Windows unlocks a marker to move or remove it. Inside the gate, none is seen half way.
        gate = GateLock(os.path.join(request.area, GATE_NAME))
        with contextlib.closing(gate), _ready(gate, request):
            holder = obstacles.judge(request)[0]
    return holder or waiter


def _ready(gate: GateLock, request: ClaimRequest) -> GateLock:
    """A task must not block its loop at the gate: it gets `GateBusy`, and tries again."""
    if request.task is not None:
        gate.lock_now()
    return gate


def _prepare(request: ClaimRequest) -> Mount | None:
    """The area's mount. None if it was deleted under a live run: a refusal must not remake it."""
    try:
        seen = os.stat(request.area)
    except FileNotFoundError:
        is_held = not request.slots and is_anchored(request.area, request.tool)
        if is_held and not os.path.exists(request.area):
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
        with _ready(locks.gate, locks.request):
            try:
                obstacle, stale = _judge_and_take(locks, marked)
            except BaseException:
                locks.end(in_gate=True)
                raise
            if obstacle:
                locks.end(in_gate=True)
                return obstacle
        for holder in stale:
            from onetake.claims.messages import takeover

            notice(takeover(holder))
        claim = Claim(locks, stale[-1] if stale else None)
        return claim
    finally:
        if claim is None:
            locks.end()
            locks.close()


def _judge_and_take(locks: HeldLocks, marked: bool) -> "tuple[Obstacle | None, list[Holder]]":
    """What is in the way, or else the stale holders that were replaced."""
    request = locks.request
    stale: list[Holder] = []
    has_paths = bool(request.reads or request.writes)
    is_unshared = locks.marker.mount.reach == "unshared"
    # A marker that has come since is met at the anchor, or at its name.
    if judged := marked or has_paths or is_unshared:
        from onetake.claims import messages, obstacles, slots

        obstacle, stale = obstacles.judge(request)
        if obstacle:
            return obstacle, []
    if taken := locks.take_anchors():
        return _anchored(request, taken), []
    for holder in stale:
        if holder.name != request.name:  # a slot's, the tool's or a harness's
            with messages.removing(holder):
                remove(marker_path(holder.area, holder.name))
    if judged and request.slot is None:
        slots.drop_guard(request.area, request.tool)
    if replaced := next((each for each in stale if each.name == request.name), None):
        with messages.removing(replaced):
            locks.begin(replacing=True)
    else:
        locks.begin(replacing=False)
    # Another machine may be beyond the gate's reach. Of two that both got here, one sees the other.
    if is_unshared and (obstacle := next(obstacles.other_kind(request), None)):
        return obstacle, []  # there, the last slot to leave may take a newcomer's stand-in along
    return obstacles.in_paths(request, locks.id) if has_paths else None, stale


def _anchored(request: ClaimRequest, name: str) -> "Obstacle":
    """The run that has the anchor, by name if its marker is there."""
    from onetake.claims import holders, obstacles

    named = obstacles.locked(request)
    if named is None and request.slot is None:
        named = next((each for each in obstacles.other_kind(request) if each.finding.locked), None)
    return named or obstacles.Obstacle(holders.nameless(request.area, name))
