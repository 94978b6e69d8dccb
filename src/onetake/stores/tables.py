"""The ledger's reads and its one write, as SQL that both databases run."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from onetake.errors import InputError
from onetake.jsontext import encode, encode_sorted
from onetake.ledger.chain import EMPTY, Seal
from onetake.ledger.outcome import as_score
from onetake.ledger.records import (
    ENDINGS,
    AttemptRecord,
    AttemptStatus,
    Event,
    EventBody,
    Plan,
    PoolEntry,
    Slot,
)
from onetake.ledger.store import DamagedRow, Leftovers, Search, Try

Params = Mapping[str, Any]
SqlRow = Sequence[Any]

_NO_CAP = 2**31 - 1
_ALL_TRIALS = {"participant": None, "after": 0, "trial": 1}


class Tables(ABC):
    """Implements `ledger.store.Transaction`, given a way to run the statements in queries.sql."""

    @abstractmethod
    def rows(self, name: str, params: Params) -> Sequence[SqlRow]:
        """Run a query, after every write so far."""

    @abstractmethod
    def write(self, name: str, params: Params) -> None:
        """Run a statement, now or at the latest with the commit."""

    @abstractmethod
    def extend_chain(self, kind: str, body: str) -> None:
        """Append an event's row, with the next position and hash."""

    @abstractmethod
    def lock_exclusive(self) -> None: ...

    @abstractmethod
    def dead_workers(self) -> set[str]: ...

    def require_current(self) -> None:  # noqa: B027 - only a mirrored store can be behind
        pass

    def head(self) -> Seal:
        return next((Seal(*row) for row in self.rows("head", {})), EMPTY)

    def events(self, after: int, limit: int) -> list[Event]:
        return [Event(*row) for row in self.rows("events", {"after": after, "limit": limit})]

    def rare_events(self, kind: str) -> list[Event]:
        return [Event(*row) for row in self.rows("rare_events", {"kind": kind})]

    def entries(self, after: int, limit: int) -> list[PoolEntry]:
        return [PoolEntry(*row) for row in self.rows("entries", {"after": after, "limit": limit})]

    def entry(self, item_id: str) -> PoolEntry | None:
        return next((PoolEntry(*row) for row in self.rows("entry", {"item": item_id})), None)

    def last_key(self) -> int:
        return int(self.rows("last_key", {})[0][0])

    def attempts(
        self, after: int, limit: int, participant: str | None, item_id: str | None
    ) -> list[AttemptRecord]:
        params = {"after": after, "limit": limit, "participant": participant, "item": item_id}
        return [_attempt(row) for row in self.rows("attempts", params)]

    def attempts_on(self, participant: str, item_key: int) -> list[AttemptRecord]:
        params = {"participant": participant, "item_key": item_key}
        return [_attempt(row) for row in self.rows("attempts_on", params)]

    def tries(self, participant: str, item_key: int, after: int) -> list[Try]:
        params = {"participant": participant, "item_key": item_key, "after": after}
        return [Try(*row) for row in self.rows("tries", params)]

    def last_completed(self, participant: str) -> AttemptRecord | None:
        return next(map(_attempt, self.rows("last_completed", {"participant": participant})), None)

    def config_events(self) -> list[Event]:
        return [Event(*row) for row in self.rows("config_events", {})]

    def running(self) -> list[AttemptRecord]:
        return [_attempt(row) for row in self.rows("running", {})]

    def participants(self, position: int) -> list[str]:
        return [name for (name,) in self.rows("participants", {"position": position})]

    def plans(self) -> dict[str, tuple[Plan, int]]:
        return {name: (Plan(*plan), changed) for name, changed, *plan in self.rows("plans", {})}

    def faults(self) -> list[str]:
        return [fault for (fault,) in self.rows("faults", _ALL_TRIALS)]

    def plan(self, participant: str) -> Plan | None:
        return next((Plan(*row) for row in self.rows("plan", {"participant": participant})), None)

    def config_is_pinned(self, participant: str) -> bool:
        return bool(self.rows("config_is_pinned", {"participant": participant})[0][0])

    def take_slot(self, search: Search) -> Slot | None:
        if search.request.order == "pool":
            queries = ["slot_as_listed", "slot_by_rank"]  # then those that came back, in turn
        else:
            queries = ["slot_by_rank"]
        params = _search_params(search)
        for query in queries:
            for *entry, number, trial in self.rows(query, params):
                return Slot(PoolEntry(*entry), number, trial)
        return None

    def lacks_trials(self, search: Search) -> bool:
        return bool(self.rows("lacks_trials", _search_params(search))[0][0])

    def leftovers(self, search: Search) -> Leftovers:
        return Leftovers(*map(bool, self.rows("leftovers", _search_params(search))[0]))

    def status(self, started: EventBody) -> AttemptStatus | None:
        return next((status for (status,) in self.rows("status", started)), None)

    def append(
        self, fact: EventBody, *, body: str | None = None, entries: Iterable[PoolEntry] = ()
    ) -> None:
        kind = fact["kind"]
        if kind == "started":
            self.write("leave_queue", fact)  # first: the chain's head is the last lock taken
        self.extend_chain(kind, encode(fact) if body is None else body)
        if kind == "started":
            self._start(fact)
        elif kind in ENDINGS:
            self._end(fact)
        elif kind == "planned":
            self._plan(fact)
        elif kind in ("configured", "reconfigured"):
            self.write("set_config", fact | {"config": encode_sorted(fact["config"])})
        elif kind == "added":
            last = self.last_key()
            for entry in entries:
                self.write("insert_item", entry._asdict())
            self.write("fill_queues", _ALL_TRIALS | {"after": last})
        elif kind == "retired":
            keys = {"keys": encode(fact["item_keys"])}
            self.write("retire_items", keys)
            self.write("drop_items_from_queues", keys)

    def _plan(self, fact: EventBody) -> None:
        old, first = self.plan(fact["participant"]), 1
        if old and old.seed == fact["seed"] and old.trials <= fact["trials"]:
            first = old.trials + 1  # the trials that were planned before keep their ranks
        else:
            self.write("empty_queue", fact)
        self.write("set_plan", fact)
        self.write("fill_queues", {"participant": fact["participant"], "after": 0, "trial": first})

    def _start(self, fact: EventBody) -> None:
        columns = {
            "started": fact.get("started", fact["at"]),
            "states_config": fact["config"] is not None,
            "details": encode({key: fact[key] for key in ("config", "meta", "provenance")}),
        }
        self.write("start_attempt", fact | columns)

    def _end(self, fact: EventBody) -> None:
        columns = {
            "status": fact["kind"],
            "result": None if fact["result"] is None else encode(fact["result"]),
            "ended": fact.get("ended", fact["at"]),
        }
        self.write("end_attempt", fact | columns)
        if fact["kind"] != "completed" and fact["trial"] is not None:
            self.write("return_to_queue", fact)


def _search_params(search: Search) -> Params:
    return {
        "participant": search.request.participant,
        "repeat": search.request.repeat,
        "max_attempts": search.request.max_attempts or _NO_CAP,
        "keys": encode(list(search.set_aside)) if search.set_aside else "[]",
    }


def _attempt(row: SqlRow) -> AttemptRecord:
    details, position, status, canonical, score, result, reason, ended, end_position = row[8:]
    try:
        parsed = json.loads(details)
        start = (*row[:8], parsed["config"], parsed["meta"], parsed["provenance"], position)
        outcome = (as_score(score), result and json.loads(result), reason, ended, end_position)
    except (ValueError, LookupError, TypeError, RecursionError, InputError) as error:
        raise DamagedRow(
            f"the attempt that started at position {position} is damaged ({error}). "
            "Run `onetake verify`."
        ) from error
    values: tuple[Any, ...] = (*start, status, bool(canonical), *outcome)
    return AttemptRecord(*values)
