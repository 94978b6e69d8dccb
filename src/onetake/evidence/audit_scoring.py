"""The audit's rules for scorers and judgements."""

from array import array
from collections import defaultdict
from operator import itemgetter

from onetake.evidence.replayed import Broken, JudgementEvents, require, require_score
from onetake.evidence.verification import describe_judgement
from onetake.jsontext import encode_sorted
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
        # By scorer and attempt: the last try, and whether one is running or completed.
        self._tries: dict[str, dict[int, int]] = defaultdict(dict)
        self._taken: dict[str, set[int]] = defaultdict(set)

    def note_completed(self, attempt: EventBody) -> None:
        self._newly_completed.append(hash(_citation(attempt)))

    def apply(self, effect: Effect, event: Event, fact: EventBody) -> JudgementEvents | None:
        match effect:
            case "start":
                return self._start(event, fact)
            case "end":
                return self._end(fact, event.position)
            case "late":
                require(_identity(fact) in self._abandoned, "is late for a judgement not abandoned")
            case "configure_scorer":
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
        config = None if fact["config"] is None else encode_sorted(fact["config"])
        self.scorers[name] = Scorer(name, config, added, position, None)

    def _start(self, event: Event, fact: EventBody) -> JudgementEvents:
        self._completed.update(self._newly_completed)
        del self._newly_completed[:]
        name, answer = fact["scorer"], hash(_citation(fact))
        last, taken = self._tries[name].get(answer, 0), answer in self._taken[name]
        require(fact["judgement"] not in self.running, "has the id of a running judgement")
        judgement = self.running[fact["judgement"]] = JudgementEvents(event, fact)
        self._tries[name][answer] = fact["try_number"]
        self._taken[name].add(answer)
        if "merged" not in fact or name not in self.scorers:  # the other side had not retired it
            self._live(name)
        if answer not in self._completed:
            wrong = "which is no completed attempt"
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
        if not completed:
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
