"""Where the next attempt on an item goes: its number, and its trial or none for a replay.

A named item, an imported row and a merged attempt are placed here. For any item at all, the queue
in the database gives the same answer without reading the item's attempts.
"""

from collections import Counter
from collections.abc import Iterable

from onetake.errors import InputError
from onetake.ledger.records import AttemptStatus, PoolEntry, Slot
from onetake.ledger.store import Leftovers, Try
from onetake.text import quoted


class Track:
    """One participant's attempts on one item. It can be kept, and brought up to date."""

    def __init__(self, entry: PoolEntry, earlier: Iterable[Try] = ()) -> None:
        self.entry = entry
        self._number = 0
        self._running: dict[int, int | None] = {}  # each one's trial, by number
        self._completed: set[int] = set()
        self._failures: Counter[int] = Counter()  # has a key for each trial that ended unfinished
        self._first_incomplete = self._first_untried = 1
        self.update(earlier)

    @property
    def has_result(self) -> bool:
        return 1 in self._completed

    @property
    def is_reserved(self) -> bool:
        """Whether its first attempt is running."""
        return 1 in self._running.values()

    @property
    def settled(self) -> int:
        """The attempts up to this number have ended, so they need not be read again."""
        return min(self._running, default=self._number + 1) - 1

    def has_completed(self, trial: int | None) -> bool:
        return trial in self._completed

    def running_on(self, trial: int | None) -> int | None:
        """The number of the attempt that is running on this trial."""
        return next((n for n, each in self._running.items() if trial and each == trial), None)

    def update(self, tries: Iterable[Try]) -> None:
        for number, trial, status in tries:
            if number > self._number or number in self._running:
                self._note(number, trial, status)

    def take(self, trial: int | None, status: AttemptStatus = "running") -> Slot:
        """Add the next attempt."""
        self._note(self._number + 1, trial, status)
        return Slot(self.entry, self._number, trial)

    def require_result(self, participant: str) -> None:
        if not self.has_result:
            raise InputError(
                f"{quoted(participant)} has not completed item {quoted(self.entry.id)}, so it "
                "cannot be replayed. Reserve it for a first attempt (--item, or item=)."
            )

    def open_trial(
        self, repeat: int, most_failures: int | None = None, only: int | None = None
    ) -> int | None:
        """The lowest open trial up to `repeat`, unless it was tried and has failed that often."""
        running = set(self._running.values()) - {None}
        first = self._first_untried if most_failures == 0 else self._first_incomplete
        wants_more = self.has_result and len(self._completed) + len(running) < repeat
        last = repeat if wants_more else 1
        for trial in range(only or first, min(only or last, last) + 1):
            if trial in self._completed or trial in running:
                continue
            if most_failures is None or self._failures.get(trial, -1) < most_failures:
                return trial
        return None

    def leftovers(self, repeat: int) -> Leftovers:
        reserved = any(trial and trial <= repeat for trial in self._running.values())
        return Leftovers(reserved, failed=self.open_trial(repeat) is not None)

    def _note(self, number: int, trial: int | None, status: AttemptStatus) -> None:
        self._number = max(self._number, number)
        if status == "running":
            self._running[number] = trial
            return
        self._running.pop(number, None)
        if trial is None:
            return
        if status == "completed":
            self._completed.add(trial)
        else:
            self._failures[trial] += status != "aborted"  # a job may be preempted many times
        while self._first_incomplete in self._completed:
            self._first_incomplete += 1
        while self._first_untried in self._completed or self._first_untried in self._failures:
            self._first_untried += 1
