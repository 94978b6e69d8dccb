"""Waiting for a live run to end, or refusing."""

import os
import sys
import threading
import time

from onetake.claims import messages
from onetake.claims.claim import ENCLOSING, own_locks
from onetake.claims.holders import Finding
from onetake.claims.marker import marker_path
from onetake.claims.obstacles import Obstacle
from onetake.system.locks.lock_watch import await_unlock
from onetake.text import notice

_LOOK_AGAIN_S = 1.0
_FIRST_POLL_S, _LAST_POLL_S = 0.001, 0.05  # for a holder with no lock to sleep on


class Waiting:
    """The deadline of one call, which `began` at that monotonic time."""

    def __init__(self, wait_s: float, began: float) -> None:
        self._wait_s = min(wait_s, sys.float_info.max)
        self._deadline = began + self._wait_s
        self._poll_s = _FIRST_POLL_S
        self._told = False

    def sleep_or_refuse(self, obstacle: Obstacle) -> None:
        """Return when it is worth looking again."""
        holder, left_s = obstacle.finding.holder, self._deadline - time.monotonic()
        if advice := _self_deadlock_advice(obstacle.finding, left_s > 0):
            raise messages.refusal(holder, obstacle.clash, advice)
        if holder.state != "live" or left_s <= 0:
            advice = f"Gave up after waiting {self._wait_s:g} s." if self._told else ""
            raise messages.refusal(holder, obstacle.clash, advice)
        if not self._told:
            self._told = True
            notice(f"waiting, as {messages.obstacle(holder, obstacle.clash)}")
        if await_unlock(marker_path(holder.area, holder.tool), min(left_s, _LOOK_AGAIN_S)):
            self._poll_s = _FIRST_POLL_S
        else:
            time.sleep(min(left_s, self._poll_s))
            self._poll_s = min(2 * self._poll_s, _LAST_POLL_S)


def _self_deadlock_advice(finding: Finding, would_wait: bool) -> str:
    """Say so if the holder is the caller itself. Another thread may wait: the first can go on."""
    holder = finding.holder
    own = own_locks(holder.area, holder.tool)
    if own and (own.thread == threading.get_ident() or not would_wait):
        return "This process already holds that claim itself. Use it, or release it first."
    if finding.record and finding.record.id in os.environ.get(ENCLOSING, "").split():
        return (
            "That is the `onetake hold` that this command itself runs under, so it already holds "
            "the claim. Claim the area in only one of the two."
        )
    if holder.pid == os.getpid() and not finding.locked:  # it wrote one by hand, or called `exec`
        return "That is this very process. Remove the marker that it left before claiming again."
    return ""
