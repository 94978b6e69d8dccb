"""Putting what one history has gained since a split on top of another, which is kept as it is.

Attempts and judgements are matched by id, so a merge can be repeated. Each keeps its times and
details. Clocks decide nothing: a trial or a verdict that both sides completed stays the kept one's.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from hashlib import sha256
from itertools import chain
from operator import attrgetter

from onetake.errors import InputError
from onetake.evidence.merged_setups import merged_rescores, setup_events
from onetake.ledger.events import new_event
from onetake.ledger.judgements import PREFIX, JudgementRecord, id_in, identity_of
from onetake.ledger.lifecycle import TAKEN_OVER, ending, late
from onetake.ledger.outcome import Outcome
from onetake.ledger.placement import Track
from onetake.ledger.pool import append_entries
from onetake.ledger.provenance import author
from onetake.ledger.records import AttemptRecord, EventBody, PoolEntry
from onetake.ledger.store import Transaction, Try
from onetake.ledger.versions import append_upgrades
from onetake.ledger.views import History, attempts_in, entries_in, format_of, judgements_in, paged
from onetake.text import listed

_CITATION = ("attempt", "participant", "item", "item_key", "number", "trial")
_NAMING = (*_CITATION, "judgement", "try_number")
_DISPLACED = f"{PREFIX}displaced"
_NOTES = ("imported", "scorer-retired", "participant-retired", "store-set")
_LATE = ("late", f"{PREFIX}late")


class Merger:
    """Brings `source` into `tx`. The two have their first `shared` events in common."""

    def __init__(self, tx: Transaction, source: History, shared: int) -> None:
        self._tx, self._source, self._shared = tx, source, shared
        self._has_begun = False
        self._rescores, self._outdated = merged_rescores(tx, source)
        self._keys: dict[int, int] = {}  # the kept key of each item that the source added
        self._held: dict[str, AttemptRecord] = {}  # what may differ since the split, by first id
        self._answers: dict[str, str] = {}  # the first id of each of the source's attempts
        self._tracks: dict[tuple[str, int], Track] = {}
        self._last_tries: dict[tuple[str, str], JudgementRecord] = {}  # by scorer and attempt
        self._notes: set[tuple[str, ...]] = set()
        self._kept_rows, self._own_rows = Counter[str](), Counter[str]()

    def run(self) -> None:
        if format_of(self._tx, self._tx.head().position) < self._source.format:
            append_upgrades(self._tx)
        for fact in self._rescores:  # first, since they decide which of the kept verdicts count
            self._append(fact)
        self._read_kept()
        self._bring_pool()
        self._bring_plans()
        for event in setup_events(self._tx, self._source, self._shared, self._outdated):
            self._append(event)
        for record in chain(self._source.attempts(), self._source.judgements()):
            if self._is_since_split(record):
                self._bring(record)
        for fact in self._since_split(*_NOTES, _DISPLACED, *_LATE):
            self._bring_note(fact)

    def _read_kept(self) -> None:
        tx = self._tx
        for record in chain(attempts_in(tx), judgements_in(tx)):
            if self._is_since_split(record) or isinstance(record, JudgementRecord):
                bare = self._hold(record)
                if row := _imported_row(record, record.item_key, self._kept_rows):
                    self._held[row] = bare
        for event in paged(tx.events, attrgetter("position"), self._shared):
            if event.kind in ("imported", _DISPLACED, *_LATE):
                self._notes.add(_note_key(event.data))

    def _bring_pool(self) -> None:
        """The nth item of one id and content is the same item on both sides."""
        kept = defaultdict(list)
        for entry in entries_in(self._tx):
            kept[entry.id, entry.digest].append(entry.key)
        seen: Counter[tuple[str, str]] = Counter()
        new = defaultdict(list)
        for entry in self._source.entries():
            same, nth = kept.get(name := (entry.id, entry.digest), ()), seen[name]
            seen[name] += 1
            if nth >= len(same):
                new[entry.added].append(entry)
            elif same[nth] != entry.key:
                self._keys[entry.key] = same[nth]
        for event in self._source.events(self._shared):
            if event.kind == "retired":
                self._retire(event.data)
            elif entries := new.get(event.position):
                self._add(entries)

    def _add(self, entries: list[PoolEntry]) -> None:
        for entry in entries:  # a mistake that was retired unused need not stand in the way
            attempts = self._source.attempts(item_id=entry.id)
            in_the_way = entry.retired and self._tx.entry(entry.id)
            if in_the_way and all(each.item_key != entry.key for each in attempts):
                self._keys[entry.key] = 0
        if not (entries := [entry for entry in entries if entry.key not in self._keys]):
            return
        if taken := [entry.id for entry in entries if self._tx.entry(entry.id)]:
            raise InputError(
                f"both sides added {listed(taken)}, with different content. Nothing was merged. "
                "Whoever added it to the export must `onetake retire` it and share that; then "
                "merge again."
            )
        self._begin()
        first = self._tx.last_key() + 1
        self._keys.update((entry.key, key) for key, entry in enumerate(entries, first))
        append_entries(self._tx, entries)

    def _retire(self, fact: EventBody) -> None:
        named = zip(fact["items"], map(self._key, fact["item_keys"]), strict=True)
        live = {name: key for name, key in named if (e := self._tx.entry(name)) and e.key == key}
        if live:
            self._append(fact | {"items": [*live], "item_keys": [*live.values()]})

    def _bring_plans(self) -> None:
        """A participant whom only the source knows keeps its seed."""
        plans = self._source.store.read(lambda db: db.plans())
        for name, (plan, _) in plans.items():
            if self._tx.plan(name) is None:
                told = (e for e in self._since_split("planned") if e["participant"] == name)
                first = next(each for each in told if each["seed"] == plan.seed)
                self._append(first | {"trials": plan.trials})

    def _bring(self, record: AttemptRecord) -> None:
        first_id, own_id = _first_id(record), record.id
        row = _imported_row(record, self._key(record.item_key), self._own_rows)
        if row in self._held and first_id not in self._held:  # both sides imported it
            first_id = row
        self._answers[record.id] = first_id
        held = self._held.get(first_id)
        if held and held.status == "running" and record.status != "running":
            if record.status != "completed" or self._may_complete(held):
                self._end(held, Outcome.of(record), ended=record.ended)
                return
            held = self._end(held, TAKEN_OVER)
        if held:
            if held.status != "abandoned":
                return
            if record.status != "completed":
                self._bring_late(held, record)
                return
            # An end never changes, so a result that was given up for lost needs a new record.
            own_id = sha256(f"{first_id} completed".encode()).hexdigest()[:16]
        origin = {**(record.merged or {}), "seal": str(self._source.seal)}
        if own_id != first_id:
            origin["id"] = first_id
        if isinstance(record, JudgementRecord):
            self._place_judgement(record, own_id, {"try_number": record.try_number} | origin)
        else:
            self._place(record, own_id, {"number": record.number, "trial": record.trial} | origin)

    def _bring_late(self, abandoned: AttemptRecord, record: AttemptRecord) -> None:
        """Keep how it ended in its own clone, or what it had saved there."""
        outcome = Outcome.of(record)
        if record.status == "running":
            saved = self._source.store.read(lambda db: db.progress(record.id))
            outcome = Outcome("abandoned", result=saved)
        is_other_end = record.ended is None or record.ended != abandoned.ended
        if outcome.status != "abandoned" or (outcome.result is not None and is_other_end):
            self._bring_note(late(identity_of(abandoned), outcome))

    def _place(self, record: AttemptRecord, own_id: str, origin: EventBody) -> None:
        key, trial = self._key(record.item_key), origin["trial"]
        track = self._track(record.participant, key)
        if record.status == "completed" and (number := track.running_on(trial)):
            self._end(self._tx.attempt(record.participant, key, number), TAKEN_OVER)
        is_taken = track.has_completed(trial) or track.running_on(trial)
        slot = track.take(None if is_taken else trial)
        placed = replace(record, item_key=key, number=slot.number, trial=slot.trial)
        self._write(replace(placed, id=own_id, merged=origin))

    def _place_judgement(self, record: JudgementRecord, own_id: str, origin: EventBody) -> None:
        first_id = _first_id(record)
        if any((_DISPLACED, first_id, end) in self._notes for end in (record.status, "completed")):
            return
        cited = self._cite(identity_of(record))
        if self._is_set_aside(record):  # it contends with nothing
            self._write(replace(record, id=own_id, merged=origin, set_aside=True, **cited))
            return
        last = self._last_tries.get((record.scorer, cited["attempt"]))
        number = last.try_number + 1 if last else 1
        placed = replace(record, id=own_id, merged=origin, try_number=number, **cited)
        if last and last.status == "running" and record.status == "completed":
            self._end(last, TAKEN_OVER)
        elif last and last.status in ("running", "completed"):
            if record.status != "running":  # R9 leaves it no row, so the chain alone keeps it
                told = _start(placed) | ending(identity_of(placed), Outcome.of(record))
                own = {"status": record.status, "canonical": False, "ended": record.ended}
                self._append(told | own | {"kind": _DISPLACED})
            return
        self._write(placed)

    def _write(self, record: AttemptRecord) -> None:
        self._append(_start(record))
        if record.status == "running":
            self._hold(record)
        else:
            self._end(record, Outcome.of(record), ended=record.ended)

    def _end(self, held: AttemptRecord, outcome: Outcome, **time: str | None) -> AttemptRecord:
        self._append(ending(identity_of(held), outcome) | time)
        if not isinstance(held, JudgementRecord):
            track = self._track(held.participant, held.item_key)
            track.update([Try(held.number, held.trial, outcome.status)])
        return self._hold(replace(held, status=outcome.status))

    def _may_complete(self, held: AttemptRecord) -> bool:
        """One that lost its trial while it ran may complete only beside that trial's result."""
        made_as = (held.merged or {}).get("trial", held.trial)
        track = self._track(held.participant, held.item_key)
        return made_as == held.trial or track.has_completed(made_as)

    def _bring_note(self, fact: EventBody) -> None:
        """An event that has no row of its own."""
        if fact["kind"] == "scorer-retired":
            if any(s.name == fact["scorer"] and not s.retired for s in self._tx.scorers()):
                self._append(fact)
            return
        if fact["kind"] == "participant-retired":
            if fact["participant"] not in self._tx.retired_participants():
                self._append(fact)
            return
        if fact["kind"] == "store-set":
            if fact["store"] not in self._tx.stores():
                self._append(fact)
            return
        if (key := _note_key(fact)) in self._notes:
            return
        held = self._held.get(key[1])
        if fact["kind"] == _DISPLACED:
            if held and held.status not in ("running", "abandoned"):
                return
            origin = fact["merged"] | {"seal": str(self._source.seal)}
            fact = fact | self._cite(fact) | {"merged": origin}
        elif held:
            if held.status != "abandoned":  # the kept history has the outcome itself
                return
            fact = fact | {k: v for k, v in identity_of(held).items() if k in _NAMING}
        elif fact["kind"] in _LATE and id_in(fact) in self._answers:
            return  # of a judgement that was displaced
        self._notes.add(key)
        self._append(fact)

    def _cite(self, judgement: EventBody) -> EventBody:
        """How the kept history names the attempt that the source's judgement is of."""
        answer = self._held.get(self._answers.get(judgement["attempt"], ""))
        named = identity_of(answer) if answer else judgement  # if it ended before the split
        return {name: named[name] for name in _CITATION}

    def _hold(self, record: AttemptRecord) -> AttemptRecord:
        bare = replace(record, config=None, meta=None, provenance={}, result=None)
        self._held[_first_id(record)] = bare
        if isinstance(bare, JudgementRecord) and not bare.set_aside:
            self._last_tries[bare.scorer, bare.attempt] = bare
        return bare

    def _track(self, participant: str, key: int) -> Track:
        if (participant, key) not in self._tracks:
            entry, tries = PoolEntry(key, "", "", None, None), self._tx.tries(participant, key, 0)
            self._tracks[participant, key] = Track(entry, tries)
        return self._tracks[participant, key]

    def _key(self, own_key: int) -> int:
        return self._keys.get(own_key, own_key)

    def _is_set_aside(self, own: AttemptRecord) -> bool:
        return isinstance(own, JudgementRecord) and (own.set_aside or own.scorer in self._outdated)

    def _is_since_split(self, record: AttemptRecord) -> bool:
        return record.end_position is None or record.end_position > self._shared

    def _since_split(self, *kinds: str) -> Iterator[EventBody]:
        return (event.data for event in self._source.events(self._shared) if event.kind in kinds)

    def _append(self, fact: EventBody) -> None:
        self._begin()
        self._tx.append(fact)

    def _begin(self) -> None:
        """A merge that brings nothing leaves no trace."""
        if not self._has_begun:
            self._has_begun = True
            self._tx.append(new_event("merged", seal=str(self._source.seal), **author()))


def _first_id(record: AttemptRecord) -> str:
    first: str = (record.merged or {}).get("id", record.id)
    return first


def _start(record: AttemptRecord) -> EventBody:
    named = identity_of(record)
    names = [*_CITATION, "worker", "config", "meta", "provenance", "started", "merged"]
    if isinstance(record, JudgementRecord):
        names = ["judgement", "scorer", "try_number", *names, *["set_aside"] * record.set_aside]
        return new_event(f"{PREFIX}started", **{name: named[name] for name in names})
    return new_event("started", **{name: named[name] for name in names})


def _imported_row(record: AttemptRecord, key: int, seen: Counter[str]) -> str:
    """What names an imported attempt in any clone: its source, and its turn on its item."""
    if "imported" not in record.provenance or isinstance(record, JudgementRecord):
        return ""
    seen[name := json.dumps([record.provenance["imported"], record.participant, key])] += 1
    return f"{name}{seen[name]}"


def _note_key(fact: EventBody) -> tuple[str, ...]:
    if fact["kind"] == "imported":
        return fact["kind"], json.dumps(fact)
    return fact["kind"], fact.get("merged", {}).get("id") or id_in(fact), fact["status"]
