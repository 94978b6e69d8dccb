"""Storing an outcome, and keeping hold of it while the store fails."""

import math
import threading
import time
from collections.abc import Sequence
from typing import Any

from onetake.errors import StorageError
from onetake.jsontext import encode
from onetake.ledger.attempt import Attempt
from onetake.ledger.outcome import Outcome
from onetake.text import notice, shortened

PATIENCE_S = 5.0
_PAUSE_S = 0.5


class NotRecorded(StorageError):
    """Results could not be stored. `unrecorded` has each `(attempt, score, result)`.

    Those attempts are still running, so `attempt.complete(score, result)` may be called again.
    """

    def __init__(self, cause: BaseException, in_hand: Sequence[tuple[Attempt, Outcome]]) -> None:
        self.unrecorded = [(attempt, each.score, each.result) for attempt, each in in_hand]
        lines = "".join(f"\n  {_describe(*pair)}" for pair in in_hand)
        super().__init__(
            f"{cause}\nThe registry is whole, but lacks what follows. Once it can be written, "
            f"`onetake import` the results or run those items again.{lines}"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return StorageError, self.args  # an attempt stays in its process


def record(attempt: Attempt, outcome: Outcome, stopping: threading.Event, *, wait: bool) -> None:
    """End the attempt. A result is tried again for a while, or with `wait` until stopped."""
    deadline = math.inf if wait else time.monotonic() + PATIENCE_S
    said = False
    while True:
        try:
            return attempt._end(outcome)
        except StorageError as error:
            if outcome.status != "completed" or time.monotonic() >= deadline:
                raise
            if not said:
                notice(f"{error}\nTrying again to record {_describe(attempt, outcome)}")
                said = True
            if stopping.wait(_PAUSE_S):
                raise


def _describe(attempt: Attempt, outcome: Outcome) -> str:
    text = f"{attempt}: score {encode(outcome.score)}"
    if outcome.result is not None:
        text += f", result {shortened(encode(outcome.result), 2000)}"
    return f"{text}, output in {attempt.folder}" if attempt.folder else text
