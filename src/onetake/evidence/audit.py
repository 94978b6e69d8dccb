"""Replaying a chain of events, to see that it is whole and that it obeys the rules."""

import json
import re
import sys
from array import array
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields
from itertools import islice
from operator import itemgetter
from typing import Any, NamedTuple

from onetake.evidence.verification import describe_judgement
from onetake.jsontext import encode_sorted
from onetake.ledger.chain import EMPTY, Seal, next_hash
from onetake.ledger.events import KINDS, Effect
from onetake.ledger.judgements import PREFIX, JudgementRecord, Scorer
from onetake.ledger.pool import digest_of
from onetake.ledger.records import (
    AttemptRecord,
    Event,
    EventBody,
    Plan,
    PoolEntry,
    ended_by,
    started_by,
)
from onetake.ledger.views import check_format

ProblemSink = Callable[[str, str], None]
"""Takes the kind of a problem, and what is wrong."""

_DIGEST = re.compile("[0-9a-f]{64}")
_decode = json.JSONDecoder().raw_decode


identity = itemgetter("participant", "item", "item_key", "number", "trial")

_SHARED = tuple(field.name for field in fields(AttemptRecord))


class Broken(Exception):
    """An event breaks a rule."""


class AttemptEvents(NamedTuple):
    """An attempt as its events tell it. Far cheaper to make than a record."""

    started: Event
    start: EventBody
    end_position: int | None = None
    end: EventBody | None = None

    def record(self) -> AttemptRecord:
        attempt = started_by(self.start, self.started.position)
        return ended_by(attempt, self.end, self.end_position or 0) if self.end else attempt


class JudgementEvents(AttemptEvents):
    """A judgement as its events tell it."""

    __slots__ = ()

    def record(self) -> JudgementRecord:
        shared = super().record()
        values = {name: getattr(shared, name) for name in _SHARED}
        values |= {name: self.start[name] for name in ("scorer", "attempt", "try_number")}
        values |= {"id": self.start["judgement"], "status": shared.status.removeprefix(PREFIX)}
        return JudgementRecord(**values, set_aside="set_aside" in self.start)


def set_up_in(fact: EventBody) -> dict[str, Any]:
    """The `config` and the `code` that an event pins, each as JSON text or None."""
    require(isinstance(fact.get("code"), dict | None), "has a code that is not an object")
    stated = (name for name in ("config", "code") if fact.get(name) is not None)
    return {"config": None, "code": None} | {name: encode_sorted(fact[name]) for name in stated}


def require(condition: bool, otherwise: str) -> None:
    if not condition:
        raise Broken(otherwise)


def require_score(score: object) -> None:
    if not (score is None or (isinstance(score, int | float) and abs(score) <= sys.float_info.max)):
        raise Broken("has a score that is not a finite number")


class Audit:
    """What the events add up to, worked out without the store's help."""

    def __init__(self, entries: Iterable[PoolEntry], report: ProblemSink) -> None:
        self._position, self._hash = EMPTY
        self.settings: EventBody = {}
        self.ids: list[str] = []  # by key, from 1
        self.retired: dict[int, int] = {}  # the event's position, by key
        self.added: list[tuple[int, int]] = []  # each event's position, and its count
        self.plans: dict[str, tuple[Plan, int]] = {}
        self.config_changes: list[tuple[str, int]] = []
        self.running: dict[str, AttemptEvents] = {}
        self.scoring = ScoringAudit()
        self._sound = True  # whether the last event matches its hash
        self.entries = iter(entries)  # those that no event has added yet
        self._report = report
        self._formats = [(0, 1)]  # each version, and the position where it begins
        self._abandoned: set[str] = set()
        self._merged_from: object = object()  # the seal that the last merge cites
        # By participant and item key: the last number, and a bit for each trial that is taken.
        self._numbers: dict[str, dict[int, int]] = defaultdict(dict)
        self._taken: dict[str, dict[int, int]] = defaultdict(dict)
        self._canonical: dict[str, set[int]] = defaultdict(set)

    @property
    def seal(self) -> Seal:
        return Seal(self._position, self._hash)

    @property
    def version(self) -> int:
        return self._formats[-1][1]

    def replay(
        self, events: Iterable[Event], *, spare_items: bool = False
    ) -> Iterator[tuple[Event, AttemptEvents | None]]:
        """Check each event, and yield it with the attempt or judgement that it starts or ends."""
        for event in events:
            attempt = None
            try:
                self._follow(event)
                attempt = self._apply(event)
            except Broken as broken:
                self._report("rule", f"event {event.position} {broken}")
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
                self._report("chain", f"event {event.position} is malformed ({error!r})")
            yield event, attempt
        if not self.settings:
            self._report("chain", "the history has no first event")
        if not spare_items and (extra := next(self.entries, None)):
            self._report(
                "pool", f"no event added item {extra.id!r}, number {extra.key} of the pool"
            )

    def format_at(self, position: int) -> int:
        return [version for begins, version in self._formats if begins <= position][-1]

    def _follow(self, event: Event) -> None:
        # Going on from the recorded hash names each damaged event once, and not all that follow.
        position, before = self._position, self._hash
        self._position, self._hash = event.position, event.hash
        follows = event.position == position + 1
        self._sound = follows and next_hash(before, event.body) == event.hash
        if not follows:
            self._report("chain", f"event {event.position} follows event {position}")
        elif not self._sound:
            self._report("chain", f"event {event.position} does not match its hash")

    def _apply(self, event: Event) -> AttemptEvents | None:
        # Plain conditions, because this runs for every event.
        (fact, length), kind = _decode(event.body), event.kind
        if length != len(event.body):
            fact = event.data
        if fact["kind"] != kind:
            raise Broken("is filed under another kind")
        if (kind == "created") != (event.position == 1):
            raise Broken("is out of place")
        if kind not in KINDS:
            if kind.startswith("upgraded-to-format-") and self._sound:
                check_format(fact["format"], "this history")
            raise Broken(f"is of the unknown kind {kind!r}")
        version, fields, effect = KINDS[kind]
        if "code" in fact or "set_aside" in fact or "output_digest" in fact:
            version = max(version, 3)
        if version > self._formats[-1][1]:
            raise Broken("comes before the upgrade that it needs")
        if not fields <= fact.keys():
            raise Broken("lacks a field")
        if kind == "merged":
            self._merged_from = fact["seal"]
        elif "merged" in fact and fact["merged"]["seal"] != self._merged_from:
            raise Broken("cites a merge that is not the last one")
        if kind.startswith(("scorer-", "judgement-")):
            return self.scoring.apply(effect, event, fact)
        if "judgement" in fact:  # a store would take it for a judgement's
            raise Broken("names a judgement")
        match effect:
            case "start":
                return self._start(event, fact)
            case "end":
                return self._end(fact, event.position)
            case "create":
                self.settings = fact
                self._formats.append((event.position, fact["format"]))
            case "upgrade":
                if self._sound:
                    check_format(fact["format"], "this history")
                in_turn = fact["format"] == self.version + 1 == version + 1
                require(in_turn, "upgrades out of turn")
                self._formats.append((event.position, fact["format"]))
            case "add":
                self._add(fact, event.position)
            case "retire":
                for key, item_id in zip(fact["item_keys"], fact["items"], strict=True):
                    self._require_item(key, item_id)
                    self.retired[key] = event.position
            case "plan" | "configure":
                self._plan(fact, event.position)
            case "note" if kind == "store-set":
                require(isinstance(fact["store"], str) and fact["store"] != "", "names no store")
            case "late":
                require(fact["attempt"] in self._abandoned, "is late for an attempt not abandoned")
        return None

    def _add(self, fact: EventBody, position: int) -> None:
        first = len(self.ids) + 1

        def noted() -> Iterator[PoolEntry]:
            for entry in islice(self.entries, fact["count"]):
                self.ids.append(entry.id)
                yield entry

        self.added.append((position, fact["count"]))
        if digest_of(noted()) != fact["digest"]:
            span = f"{first} to {first + fact['count'] - 1}"
            self._report("pool", f"items {span} are not those that event {position} added")

    def _plan(self, fact: EventBody, position: int) -> None:
        name = fact["participant"]
        if fact["kind"] == "planned":
            old = self.plans[name][0] if name in self.plans else Plan(0, 0, None)
            plan = old._replace(seed=fact["seed"], trials=fact["trials"])
        else:
            plan = self.plans[name][0]._replace(**set_up_in(fact))
        if fact["kind"] == "reconfigured":
            self.config_changes.append((name, position))
        self.plans[name] = plan, position

    def _start(self, event: Event, fact: EventBody) -> AttemptEvents:
        name, item, key, number, trial = identity(fact)
        last, taken = self._numbers[name].get(key, 0), self._taken[name].get(key, 0)
        attempt = self.running[fact["attempt"]] = AttemptEvents(event, fact)
        self._numbers[name][key] = number
        bit = _bit(trial)
        self._taken[name][key] = taken | bit
        # A merge brings attempts on items that were retired here, and on trials that are taken.
        self._require_item(key, item, or_retired="merged" in fact)
        made_as = fact["merged"]["trial"] if "merged" in fact else trial
        if made_as != trial:
            require(trial is None and bool(taken & _bit(made_as)), "gives up an open trial (R10)")
        if number != last + 1:
            wrong = f"after attempt {last} (R3)"
        elif taken & bit:
            wrong = "on a trial that is taken (R1, R2)"
        elif made_as != 1 and key not in self._canonical[name]:
            wrong = "before the canonical one"
        else:
            return attempt
        raise Broken(f"starts attempt {number} of {name!r} on {item!r} {wrong}")

    def _end(self, fact: EventBody, position: int) -> AttemptEvents:
        require(fact["attempt"] in self.running, "ends an attempt that is not running (R4)")
        started, start, _, _ = self.running.pop(fact["attempt"])
        name, _, key, _, trial = own = identity(start)
        require(identity(fact) == own, "misdescribes its attempt")
        require_score(fact["score"])
        if "output_digest" in fact:
            require(bool(_DIGEST.fullmatch(fact["output_digest"])), "has a digest that is none")
        first = fact["kind"] == "completed" and key not in self._canonical[name]
        if first:
            self._canonical[name].add(key)
        if fact["kind"] == "completed":
            self.scoring.note_completed(start)
        else:
            self._taken[name][key] &= ~_bit(trial)
        if fact["kind"] == "abandoned":
            self._abandoned.add(fact["attempt"])
        require(fact["canonical"] == first, "is wrong about being the first completion (R2)")
        return AttemptEvents(started, start, position, fact)

    def _require_item(self, key: int, item_id: str, *, or_retired: bool = False) -> None:
        known = 0 < key <= len(self.ids) and self.ids[key - 1] == item_id
        if not known or (key in self.retired and not or_retired):
            raise Broken(f"names {item_id!r}, which is not item {key} of the pool")


def _bit(trial: int | None) -> int:
    require(trial is None or 0 < trial < 10**7, "has an impossible trial")
    return 0 if trial is None else 1 << trial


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
