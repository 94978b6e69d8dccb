"""Waiting in the queue for a live run to end, or refusing."""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Iterator
from typing import Self

from onetake.claims import messages
from onetake.claims.claim import ENCLOSING, callers_claims, own_locks
from onetake.claims.holders import Finding
from onetake.claims.marker import ClaimRequest
from onetake.claims.obstacles import Obstacle
from onetake.claims.queue import Ticket, ahead
from onetake.system.locks.lock_watch import Wake, watching
from onetake.text import notice

_LOOK_AGAIN_S = 1.0
_MOST_WATCHED = 32  # each takes a thread and a descriptor
_FIRST_POLL_S, _LAST_POLL_S = 0.001, 0.05  # for a holder with no lock to sleep on


class Waiting:
    """The deadline and the ticket of one call, which `began` at that monotonic time."""

    def __init__(self, request: ClaimRequest, wait_s: float, began: float) -> None:
        self._request = request
        self._wait_s = min(wait_s, sys.float_info.max)
        self._deadline = began + self._wait_s
        self._poll_s = 0.0
        self._ticket: Ticket | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._ticket:
            self._ticket.remove()

    def sleep_or_refuse(self, obstacle: Obstacle) -> None:
        """Return when it is worth looking again."""
        woken = threading.Event()
        with self.pause(obstacle, woken.set) as most_s:
            woken.wait(most_s)

    @contextlib.contextmanager
    def pause(self, obstacle: Obstacle, wake: Wake) -> Iterator[float]:
        """Refuse, or yield how long to sleep unless `wake` is called first."""
        request, left_s = self._request, self._deadline - time.monotonic()
        advices = [_self_deadlock_advice(each, request, left_s > 0) for each in obstacle.findings]
        if all(advices):
            raise messages.refusal(obstacle, advices[0])
        if obstacle.finding.holder.state not in ("live", "waiting") or left_s <= 0:
            advice = f"Gave up after waiting {self._wait_s:g} s." if self._ticket else ""
            raise messages.refusal(obstacle, advice)
        if self._ticket:
            self._ticket.renew()
        else:
            self._ticket = Ticket(request, obstacle.finding)
            self._ticket.renew()
            request.ticket = self._ticket.name
            if not request.quiet:
                notice(f"waiting, as {messages.in_the_way(obstacle)}")
        # Only the first in line sleeps on the holder, so a release wakes one and not a crowd.
        before = obstacle if obstacle.ticket else ahead(request)
        paths = [before.ticket or ""] if before else obstacle.markers()
        with watching(paths[:_MOST_WATCHED], wake, may_keep_open=bool(before)) as is_watched:
            most_s = _LOOK_AGAIN_S if is_watched else self._poll_s
            self._poll_s = 0 if is_watched else min(2 * most_s or _FIRST_POLL_S, _LAST_POLL_S)
            yield min(left_s, most_s)


def _self_deadlock_advice(finding: Finding, request: ClaimRequest, would_wait: bool) -> str:
    """Say so if the holder is the caller itself. Another thread or task may wait for it."""
    holder = finding.holder
    if holder.state == "waiting":
        return ""
    own = own_locks(holder.area, holder.name)
    if own and (own in callers_claims(request) or not would_wait):
        return "This process already holds that claim itself. Use it, or release it first."
    if finding.record and finding.record.id in os.environ.get(ENCLOSING, "").split():
        return (
            "That is the `onetake hold` that this command itself runs under, so it already holds "
            "the claim. Claim the area in only one of the two."
        )
    if holder.pid == os.getpid() and not finding.locked:  # it wrote one by hand, or called `exec`
        return "That is this very process. Remove the marker that it left before claiming again."
    return ""
