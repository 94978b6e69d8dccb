"""A limit on how many calls one runner starts in a given time."""

import math
import re
import threading
import time
from collections import deque

from onetake.errors import InputError
from onetake.ledger.reservation import Vetoed

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
_RATE = r"(\d{1,9}(?:\.\d+)?) */ *(\d{1,6}(?:\.\d+)?)? *(s|sec|second|m|min|minute|h|hour|d|day)s?"
_MARGIN_S = 0.05  # calls do not all take the same time to reach a server
_LATENESS_S = 0.02  # that much may be made up for, or slow commits would lower the rate
_HELD_S = 0.005


class TooSoon(Vetoed):
    """There is work, and the rate does not allow it yet."""


class Rate:
    """Starts are spread evenly, and no window of the period holds more than `most`."""

    def __init__(self, text: object, batch: int) -> None:
        found = (
            re.fullmatch(_RATE, text.strip())
            if isinstance(text, str) and "ms" not in text
            else None
        )
        if not found or not float(found[1]) or not float(found[2] or 1):
            raise InputError(
                f"a rate is a count and a time, such as 20/s, 600/m or 100/h, not {text!r}."
            )
        self._interval_s = float(found[2] or 1) * _UNITS[found[3][0]] / float(found[1])
        self._most = max(1, math.floor(float(found[1])))
        if batch > self._most:
            raise InputError(f"a batch of {batch} is more than the rate {text} allows at once.")
        self._window_s = self._most * self._interval_s + _MARGIN_S
        self._recent: deque[float] = deque()
        self._next = -math.inf
        self._held = False
        self._lock = threading.Lock()

    def wait_s(self, count: int) -> float:
        """How long it is until `count` may start together."""
        with self._lock:
            return self._wait_s(count)

    def hold(self, batch: int) -> int:
        """How many may start now, in whole batches. Until `release`, no other thread gets any."""
        with self._lock:
            if self._wait_s(batch):
                return 0
            self._held = True
            late_s = min(time.monotonic() - self._next, _LATENESS_S)
            due = 1 + int(late_s / self._interval_s) // batch
            return batch * min(due, (self._most - len(self._recent)) // batch)

    def release(self, started: int) -> None:
        with self._lock:
            self._held = False
            self._note(started)

    def take(self, count: int) -> float:
        """Start `count` now and return 0, or else say how long to wait before asking again."""
        with self._lock:
            if not (wait_s := _HELD_S if self._held else self._wait_s(count)):
                self._note(count)
            return wait_s

    def _wait_s(self, count: int) -> float:
        now = time.monotonic()
        while self._recent and self._recent[0] + self._window_s <= now:
            self._recent.popleft()
        excess = len(self._recent) + count - self._most
        room_at = self._recent[excess - 1] + self._window_s if excess > 0 else now
        return max(0, room_at - now, self._next - now)

    def _note(self, count: int) -> None:
        if count:
            now = time.monotonic()
            self._recent.extend([now] * count)
            self._next = max(self._next, now - _LATENESS_S) + count * self._interval_s
