"""A run's policy for one kind of work: when to start more, try again or stop.

A run has one stream for its attempts, and one for each scorer's judgements.
"""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from onetake.errors import OnetakeError
from onetake.ledger.outcome import Outcome
from onetake.ledger.reservation import Dealt, Start, Vetoed
from onetake.ledger.store import Transaction
from onetake.ledger.worker import Worker
from onetake.runner.against import LOOK_S, Settled, Step
from onetake.runner.budget import Budget, OverBudget
from onetake.runner.jobs import Turn
from onetake.runner.options import Options
from onetake.runner.pending import Agenda, Goal
from onetake.runner.rate import Rate, TooSoon
from onetake.runner.result import Ending, Failure
from onetake.text import notice, quoted, shortened


class Stream:
    """For the scheduler's thread. A scorer's stays while `follows` says that more may come."""

    def __init__(
        self, worker: Worker, options: Options, budget: Budget | None, follows: Callable[[], bool]
    ) -> None:
        self.options = options
        self.agenda = Agenda(worker, options, follows)
        self.scorer = options["request"].scorer
        self.batch = options["batch"] or 1
        self.rate = None if options["rate"] is None else Rate(options["rate"], self.batch)
        self.ending: Ending | None = None
        self.unended = 0
        self.counts: Counter[str] = Counter()
        self.failures: dict[Goal, Failure] = {}
        self._budget = budget
        self._errors_in_a_row = 0
        self._has_more = False  # although the rate kept it from starting
        self._is_held = False  # by the comparison that it is to settle
        self._noticed_empty_answer = False

    def ask(self, free_jobs: int, step: Step) -> list[Start]:
        self._is_held = step == "wait"
        if self.ending or not free_jobs or self._is_held:
            return []
        if step == "settled":  # by a veto, so that a run with nothing left is complete
            return self.agenda.ask(1, lambda tx: Settled("it is settled"))
        room = free_jobs * self.batch
        too_soon = self.rate and not (room := min(room, self.rate.hold(self.batch)))
        if too_soon and (self.unended or self._has_more):
            return []
        if not too_soon and self._budget is None:
            return self.agenda.ask(room, None)
        if self._budget:
            self._budget.catch_up()

        def veto(tx: Transaction) -> Vetoed | None:
            over = self._budget and self._budget.refusal(tx, self.scorer)
            return over or (TooSoon("not yet") if too_soon else None)

        # The end of the run must not wait for the rate, so ask even if nothing may start.
        return self.agenda.ask(room or 1, veto)

    def answers(self, dealt: Mapping[Start, Dealt]) -> tuple[list[list[Turn]], OnetakeError | None]:
        """The batches that were started, and a refusal that must end the whole run."""
        started, refusal = self.agenda.answers(dealt)
        turns = [Turn(*each) for each in started]
        self.unended += len(turns)
        if self.rate:
            self.rate.release(len(turns))
            self._has_more = isinstance(refusal, TooSoon) or (self._has_more and not turns)
        self._notice_empty_answer(turns)
        if isinstance(refusal, OverBudget):
            notice(f"{refusal} Nothing more is started.")
            self.ending = self.ending or "budget"
        if isinstance(refusal, Settled):
            self.ending = self.ending or "settled"
        batches = [turns[first : first + self.batch] for first in range(0, len(turns), self.batch)]
        return batches, None if isinstance(refusal, Vetoed) else refusal

    def take_back(self) -> None:
        self.agenda.take_back()
        if self.rate:
            self.rate.release(0)

    def pause(self) -> float:
        """The most seconds to wait before asking again. If it is over, this sets `ending`."""
        step = math.inf if self.ending else self.agenda.pause(idle=not self.unended)
        if isinstance(step, str):
            self.ending = step
            return math.inf
        if self._is_held:
            return max(step, LOOK_S)
        if self.rate and (self.unended or self._has_more):
            return max(step, self.rate.wait_s(self.batch))
        return step

    def count_errors(self, outcomes: Sequence[Outcome]) -> None:
        """One job's, before the commit that would start more. A batch counts once."""
        statuses = {outcome.status for outcome in outcomes}
        if "completed" in statuses:
            self._errors_in_a_row = 0
        elif "error" in statuses:
            self._errors_in_a_row += 1
            if self._errors_in_a_row == self.options["max_errors"]:
                self.ending = self.ending or "max_errors"

    def tally(self, turn: Turn, outcome: Outcome) -> None:
        attempt, status = turn.attempt, outcome.status
        self.counts[status] += 1
        self.failures.pop(turn.goal, None)
        if status != "completed":
            where = attempt.item.id, attempt.number, attempt.trial
            reason = outcome.reason or ""
            self.failures[turn.goal] = Failure(*where, status, reason, attempt.folder, self.scorer)

    def follow_up(self, turn: Turn, outcome: Outcome) -> None:
        """Once an outcome is recorded."""
        attempt = turn.attempt
        if outcome.status == "error" and turn.may_retry and not self.ending:
            if (delay_s := self.agenda.retry_later(attempt, turn.goal)) is not None:
                reason = shortened((outcome.reason or "").partition("\n")[0], 200)
                notice(f"{attempt} failed, trying again in {delay_s:g} s: {reason}")
        elif outcome.status == "completed" and self._budget:
            self._budget.require_reported(self.scorer)

    def _notice_empty_answer(self, turns: Sequence[Turn]) -> None:
        for answer in filter(None, (turn.attempt._answer for turn in turns)):
            is_empty = answer.result is None and answer.score is None and answer.folder is None
            if is_empty and not self._noticed_empty_answer:
                self._noticed_empty_answer = True
                notice(
                    f"the answer on item {quoted(answer.item.id)} is null: its function returned "
                    "None. This is said once a run."
                )
