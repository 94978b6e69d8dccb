"""The audit's rules for scorers and judgements."""

from array import array
from bisect import bisect
from collections import defaultdict
from operator import itemgetter

from onetake.evidence.replayed import Broken, JudgementEvents, require, require_score, set_up_in
from onetake.evidence.verification import describe_judgement
from onetake.ledger.events import Effect
from onetake.ledger.judgements import Scorer
from onetake.ledger.records import Event, EventBody

_CITATION = ("attempt", "participant", "item", "item_key", "number", "trial")
_citation = itemgetter(*_CITATION)
_identity = itemgetter("judgement", "scorer", "try_number", *_CITATION)


class ScoringAudit:
    """It knows a completed attempt by a 64-bit hash of the fields that cite it, to stay small."""

    def __init__(self) -> None:
        self.scorers: dict[str, Scorer] = {}
        self.running: dict[str, JudgementEvents] = {}
        self._abandoned: set[tuple[object, ...]] = set()
        # They enter the set only as a judgement starts, so a history without any pays 8 bytes each.
        self._newly_completed = array("q")
        self._completed: set[int] = set()
        self._periods: dict[str, list[int]] = defaultdict(lambda: [0])  # where each one began
        # By scorer and attempt, in this period: the last try, and if one is running or completed.
        self._tries: dict[str, dict[int, int]] = defaultdict(dict)
        self._taken: dict[str, set[int]] = defaultdict(set)

    def note_completed(self, attempt: EventBody) -> None:
        self._newly_completed.append(hash(_citation(attempt)))

    def period_of(self, start: EventBody, position: int) -> int | None:
        """That of the judgement which started at `position`."""
        periods = self._periods[start["scorer"]]
        return None if "set_aside" in start else periods[bisect(periods, position) - 1]

    def is_set_aside(self, start: EventBody, position: int) -> bool:
        """By the events so far."""
        return self.period_of(start, position) != self._periods[start["scorer"]][-1]

    def apply(self, effect: Effect, event: Event, fact: EventBody) -> JudgementEvents | None:
        match effect:
            case "start":
                return self._start(event, fact)
            case "end":
                return self._end(fact, event.position)
            case "late":
                require(_identity(fact) in self._abandoned, "is late for a judgement not abandoned")
            case "configure_scorer" | "rescore":
                self._configure(fact, event.position)
            case "retire_scorer":
                scorer = self._live(fact["scorer"])
                retired = scorer._replace(changed=event.position, retired=event.position)
                self.scorers[scorer.name] = retired
        return None

    def _configure(self, fact: EventBody, position: int) -> None:
        name, added = fact["scorer"], position
        require(isinstance(name, str), "names a scorer by what is not text")
        if name in self.scorers or fact["kind"] == "scorer-reconfigured":
            added = self._live(name).added
        if fact["kind"] == "scorer-rescored":
            self._periods[name].append(position)
            self._tries[name], self._taken[name] = {}, set()
        period = self._periods[name][-1]
        scorer = Scorer(name, None, added, position, None, period=period)
        self.scorers[name] = scorer._replace(**set_up_in(fact))

    def _start(self, event: Event, fact: EventBody) -> JudgementEvents:
        self._completed.update(self._newly_completed)
        del self._newly_completed[:]
        name, answer = fact["scorer"], hash(_citation(fact))
        last, taken = self._tries[name].get(answer, 0), answer in self._taken[name]
        require(fact["judgement"] not in self.running, "has the id of a running judgement")
        judgement = self.running[fact["judgement"]] = JudgementEvents(event, fact)
        if counts := "set_aside" not in fact:
            self._tries[name][answer] = fact["try_number"]
            self._taken[name].add(answer)
        else:
            require(fact["set_aside"] is True and "merged" in fact, "is set aside by no merge")
        if "merged" not in fact or name not in self.scorers:  # the other side had not retired it
            self._live(name)
        if answer not in self._completed:
            wrong = "which is no completed attempt"
        elif not counts:
            return judgement
        elif fact["try_number"] != last + 1:
            wrong = f"after try {last}"
        elif taken:
            wrong = "while another try is running or completed (R9)"
        else:
            return judgement
        raise Broken(f"starts {describe_judgement(fact)}, {wrong}")

    def _end(self, fact: EventBody, position: int) -> JudgementEvents:
        require(fact["judgement"] in self.running, "ends a judgement that is not running (R9)")
        started, start, _, _ = self.running.pop(fact["judgement"])
        completed = fact["kind"] == "judgement-completed"
        if not completed and not self.is_set_aside(start, started.position):
            self._taken[start["scorer"]].discard(hash(_citation(start)))
        if fact["kind"] == "judgement-abandoned":
            self._abandoned.add(_identity(start))
        require(_identity(fact) == _identity(start), "misdescribes its judgement")
        require_score(fact["score"])
        require(fact["canonical"] is completed, "is wrong about being the verdict (R9)")
        return JudgementEvents(started, start, position, fact)

    def _live(self, name: str) -> Scorer:
        require(name in self.scorers, f"names the unknown scorer {name!r}")
        require(not self.scorers[name].retired, f"names the retired scorer {name!r}")
        return self.scorers[name]
