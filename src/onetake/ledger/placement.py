"""Where the next attempt on an item goes: its number, and its trial or none for a replay."""

from collections import Counter
from collections.abc import Iterable

from onetake.errors import InputError
from onetake.ledger.records import PoolEntry, Slot
from onetake.ledger.store import Leftovers, Try


class Track:
    """One participant's attempts on one item."""

    def __init__(self, entry: PoolEntry, earlier: Iterable[Try]) -> None:
        self._entry = entry
        self._number = 0
        self._completed: set[int] = set()
        self._running: set[int] = set()
        self._failures: Counter[int] = Counter()  # has a key for each trial that ended unfinished
        for number, trial, status in earlier:
            self._number = number
            if trial is None:
                continue
            if status == "completed":
                self._completed.add(trial)
            elif status == "running":
                self._running.add(trial)
            else:
                self._failures[trial] += status != "aborted"

    def replay(self, participant: str) -> Slot:
        if 1 not in self._completed:
            raise InputError(
                f"{participant!r} has not completed item {self._entry.id!r}, so it cannot be "
                "replayed. Reserve it for a first attempt (--item, or item=)."
            )
        return Slot(self._entry, self._number + 1, None)

    def open_trial(self, repeat: int, most_failures: int | None) -> Slot | Leftovers:
        """The lowest open trial up to `repeat` that has not failed `most_failures` times."""
        taken, failed = self._completed | self._running, False
        last = repeat if 1 in self._completed and len(taken) < repeat else 1
        for trial in range(1, last + 1):
            if trial in taken:
                continue
            if trial not in self._failures or most_failures is None:
                return Slot(self._entry, self._number + 1, trial)
            if self._failures[trial] < most_failures:
                return Slot(self._entry, self._number + 1, trial)
            failed = True
        return Leftovers(reserved=any(trial <= repeat for trial in self._running), failed=failed)
