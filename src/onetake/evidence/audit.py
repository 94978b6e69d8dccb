"""Replaying a chain of events, to see that it is whole and that it obeys the rules."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from onetake.evidence.audit_scoring import ScoringAudit
from onetake.evidence.replayed import (
    AttemptEvents,
    Broken,
    identity,
    require,
    require_score,
    set_up_in,
)
from onetake.ledger.chain import EMPTY, Seal, next_hash
from onetake.ledger.events import KINDS
from onetake.ledger.pool import digest_of
from onetake.ledger.records import Event, EventBody, Plan, PoolEntry
from onetake.ledger.views import check_format

ProblemSink = Callable[[str, str], None]
"""Takes the kind of a problem, and what is wrong."""

_decode = json.JSONDecoder().raw_decode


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
        if "code" in fact or "set_aside" in fact:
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
