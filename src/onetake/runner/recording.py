"""Storing outcomes, and keeping hold of them while the store fails."""

import math
import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from onetake.errors import AttemptEnded, StorageError
from onetake.jsontext import encode
from onetake.ledger.attempt import Attempt
from onetake.ledger.lifecycle import Answers, End
from onetake.ledger.outcome import Outcome
from onetake.ledger.reservation import Dealt, Start
from onetake.ledger.worker import Worker
from onetake.runner.jobs import Turn
from onetake.text import notice, shortened

PATIENCE_S = 5.0
PAUSE_S = 0.5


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


class Committed(NamedTuple):
    """The turns that ended, each with the outcome that stands, and what the starts were `dealt`.

    That is None if they were not made.
    """

    recorded: list[tuple[Turn, Outcome]]
    dealt: Mapping[Start, Dealt] | None
    fault: BaseException | None = None


class Recorder:
    """A result is tried again for a while, or if `patient` until the run is stopped."""

    def __init__(self, worker: Worker, *, patient: bool) -> None:
        self._worker = worker
        self._patience_s = math.inf if patient else PATIENCE_S
        self._waiting: dict[Turn, Outcome] = {}
        self._deadlines: dict[Turn, float] = {}  # of those that have been refused
        self._in_hand: list[tuple[Attempt, Outcome]] = []

    @property
    def has_unrecorded(self) -> bool:
        return bool(self._waiting)

    @property
    def is_failing(self) -> bool:
        return bool(self._deadlines)

    def add(self, turn: Turn, outcome: Outcome) -> Outcome:
        """Returns the outcome that is expected to stand: a function may have given its own."""
        self._waiting[turn] = outcome
        return turn.attempt._outcome or outcome

    def pending(self) -> list[tuple[Turn, Outcome]]:
        """What has yet to be recorded. For any thread."""
        return list(self._waiting.copy().items())

    def commit(self, starts: Sequence[Start], *, stopping: bool) -> Committed:
        """Record all that has been added, and make `starts` in the same transaction."""
        return self._commit(list(self._waiting), starts, stopping)

    def explain(
        self, fault: BaseException, pending: Sequence[tuple[Attempt, Outcome]] = ()
    ) -> BaseException:
        """The error that ends a run, with the results that it leaves unrecorded."""
        in_hand = [*self._in_hand, *pending]
        return NotRecorded(fault, in_hand) if in_hand else fault

    def _commit(self, turns: list[Turn], starts: Sequence[Start], stopping: bool) -> Committed:
        running = (turn for turn in turns if turn.attempt.status == "running")
        ends = {t: End(t.attempt._started, self._waiting[t], at=t.ended_at) for t in running}
        began, answers = time.monotonic(), Answers({}, {})
        try:
            if ends or starts:
                answers = self._worker.commit(list(ends.values()), starts)
        except Exception as error:
            self._worker.withdraw(starts, error)
            # The fault may be the starts' or one result's. A store that hangs is everyone's.
            if ends and starts:
                return self._commit(turns, (), stopping)._replace(dealt=None)
            if len(ends) > 1 and time.monotonic() - began < PATIENCE_S:
                each = [self._commit([turn], (), stopping) for turn in turns]
                faults = (one.fault for one in each if one.fault)
                return Committed(
                    [pair for one in each for pair in one.recorded], None, next(faults, None)
                )
            gave_up = [self._refused(turn, error, stopping) for turn in ends]
            return Committed([], None, error if any(gave_up) or not ends else None)
        recorded, fault = [], None
        for turn in turns:
            outcome = self._waiting.pop(turn)
            self._deadlines.pop(turn, None)
            try:
                recorded.append((turn, self._standing(turn.attempt, ends.get(turn), answers)))
            except Exception as error:
                fault = error
                self._in_hand += [(turn.attempt, outcome)] * (outcome.status == "completed")
        return Committed(recorded, answers.dealt, fault)

    def _standing(self, attempt: Attempt, end: End | None, answers: Answers) -> Outcome:
        try:
            if end:
                attempt._settle(end.outcome, self._worker.answer_to(end, answers.before[end]))
        except AttemptEnded as ended:
            if attempt.status == "abandoned":
                notice(str(ended))
        if attempt._outcome:
            return attempt._outcome
        record = self._worker.store.read(lambda db: db.record_of(attempt._started))
        return Outcome(attempt.status, reason=record.reason)

    def _refused(self, turn: Turn, error: Exception, stopping: bool) -> bool:
        """Note that the store refused a turn's outcome, and say whether it is given up."""
        outcome, now = self._waiting[turn], time.monotonic()
        if isinstance(error, StorageError) and outcome.status == "completed":
            if turn not in self._deadlines:
                self._deadlines[turn] = now + self._patience_s
                notice(f"{error}\nTrying again to record {_describe(turn.attempt, outcome)}")
            if now < self._deadlines[turn] and not stopping:
                return False
        if outcome.status == "completed":
            self._in_hand.append((turn.attempt, outcome))
        del self._waiting[turn]
        self._deadlines.pop(turn, None)
        return True


def _describe(attempt: Attempt, outcome: Outcome) -> str:
    text = f"{attempt}: score {encode(outcome.score)}"
    if outcome.result is not None:
        text += f", result {shortened(encode(outcome.masked().result), 2000)}"
    return f"{text}, output in {attempt.folder}" if attempt.folder else text
