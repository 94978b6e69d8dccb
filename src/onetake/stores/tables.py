"""What each event does to the tables, and the queries that the rules decide by."""

import os
from abc import abstractmethod
from collections.abc import Collection, Iterable
from typing import Any, cast

from onetake.jsontext import encode, encode_sorted
from onetake.ledger.events import KINDS
from onetake.ledger.judgements import PREFIX
from onetake.ledger.records import AttemptStatus, Ended, EventBody, Plan, PoolEntry, details_of
from onetake.ledger.store import Inherited, Leftovers, OpenTrial, QueueOrder, Search, Transaction
from onetake.ledger.versions import append_upgrades
from onetake.stores.judgements import JudgementReads
from onetake.stores.reads import Params

_ALL_TRIALS = {"participant": None, "after": 0, "trial": 1}
_BACK = 1 << 60  # as in queries.sql


class Tables(JudgementReads):
    """Implements `ledger.store.Transaction`, given a way to run the statements in queries.sql."""

    @abstractmethod
    def write(self, name: str, params: Params) -> None:
        """Run a statement, now or at the latest with the commit."""

    @abstractmethod
    def extend_chain(self, kind: str, body: str) -> None:
        """Append an event's row, with the next position and hash."""

    @abstractmethod
    def upgrade_first(self) -> None:
        """Before a transaction's first event: `upgrade`, unless that is known to be needless."""

    @abstractmethod
    def lock_exclusive(self) -> None: ...

    @abstractmethod
    def absent(self, workers: Collection[str]) -> set[str]: ...

    @abstractmethod
    def dead_workers(self) -> set[str]: ...

    def require_current(self) -> None:
        """Only a mirrored store can be behind."""

    def upgrade(self) -> bool:
        return append_upgrades(cast(Transaction, self))

    def workers(self) -> set[str]:
        return {worker for (worker,) in self.rows("workers", {})}

    def faults(self) -> list[str]:
        return [fault for (fault,) in self.rows("faults", _ALL_TRIALS)]

    def plan(self, participant: str) -> Plan | None:
        return next((Plan(*row) for row in self.rows("plan", {"participant": participant})), None)

    def plan_to_deal_by(self, participant: str) -> tuple[Plan | None, bool]:
        found = self.rows("plan_to_deal_by", {"participant": participant})
        return (Plan(*found[0][:-1]), bool(found[0][-1])) if found else (None, False)

    def set_inherited(self, kind: Inherited, name: str, inherited: bool) -> None:
        self.write("inherit" if inherited else "disinherit", {"kind": kind, "participant": name})

    def own_seed(self) -> int:
        if found := self.rows("own_seed", {}):
            return int(found[0][0])
        seed = int.from_bytes(os.urandom(4))
        self.write("inherit", {"kind": "own seed", "participant": str(seed)})
        return seed

    def has_worked(self, participant: str) -> bool:
        return bool(self.rows("has_worked", {"participant": participant})[0][0])

    def open_trials(
        self, search: Search, order: QueueOrder, after: OpenTrial | None, limit: int
    ) -> list[OpenTrial]:
        params = _search_params(search)
        params["trial"], params["after"], params["limit"] = 0, 0, limit
        if after:
            params["trial"] = after.trial
            params["after"] = after.rank if order == "rank" else after.entry.key
        return [
            OpenTrial(PoolEntry(*entry), number, trial, rank, rank >= _BACK, taken)
            for *entry, number, trial, rank, taken in self.rows(f"slots_by_{order}", params)
        ]

    def lacks_trials(self, search: Search) -> bool:
        return bool(self.rows("lacks_trials", _search_params(search))[0][0])

    def leftovers(self, search: Search) -> Leftovers:
        return Leftovers(*map(bool, self.rows("leftovers", _search_params(search))[0]))

    def status(self, started: EventBody) -> AttemptStatus | None:
        query = "judgement_status" if "judgement" in started else "status"
        return next((status for (status,) in self.rows(query, started)), None)

    def save_progress(self, running_id: str, progress: Any) -> None:
        if progress is None:
            self.write("drop_progress", {"id": running_id})
        else:
            self.write("save_progress", {"id": running_id, "result": encode(progress)})

    def append(
        self, fact: EventBody, *, body: str | None = None, entries: Iterable[PoolEntry] = ()
    ) -> None:
        kind = fact["kind"]
        effect = KINDS[kind].effect
        if body is None and kind != "created":
            self.upgrade_first()
        if kind == "started":
            self.write("leave_queue", fact)  # first: the chain's head is the last lock taken
        elif effect == "start" and not fact.get("set_aside"):
            self.write("leave_unjudged", fact)
        self.extend_chain(kind, encode(fact) if body is None else body)
        match effect:
            case "start":
                self._start(fact)
            case "end":
                self._end(fact)
            case "plan":
                self._plan(fact)
            case "configure":
                self.write("set_config", fact | _set_up(fact))
            case "add":
                last = self.last_key()
                self.insert_items(entries)
                self.write("fill_queues", _ALL_TRIALS | {"after": last})
            case "retire":
                keys = {"keys": encode(fact["item_keys"])}
                self.write("retire_items", keys)
                self.write("drop_items_from_queues", keys)
                self.write("drop_items_from_unjudged", keys)
            case "configure_scorer" | "rescore":
                self.write("set_scorer", fact | _set_up(fact))
                if effect == "rescore":
                    self.write("begin_period", fact)
                    self.write("empty_unjudged", fact)
                self.write("fill_unjudged_of_scorer", fact)
            case "retire_scorer":
                self.write("retire_scorer", fact)
                self.write("empty_unjudged", fact)

    def append_ended(self, batch: list[Ended], *, planned: bool) -> None:
        self.insert_ended(batch, planned=planned)
        self.write("fill_unjudged_since", {"events": 2 * len(batch)})

    def insert_ended(self, batch: list[Ended], *, planned: bool) -> None:
        for each in batch:
            row = each._asdict()
            self.extend_chain("started", each.start)
            self.write("start_attempt", row | {"worker": None, "states_config": False})
            self.extend_chain(each.status, each.end)
            self.write("end_attempt", row | {"output_digest": None})
            if planned:
                self.write("leave_queue", row)
                if each.status != "completed":
                    self.write("return_to_queue", row)

    def insert_items(self, entries: Iterable[PoolEntry]) -> None:
        for entry in entries:
            self.write("insert_item", entry._asdict())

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
            "details": encode(details_of(fact)),
            "set_aside": bool(fact.get("set_aside")),
        }
        self.write("start_judgement" if "judgement" in fact else "start_attempt", fact | columns)

    def _end(self, fact: EventBody) -> None:
        columns = {
            "status": fact["kind"].removeprefix(PREFIX),
            "result": None if fact["result"] is None else encode(fact["result"]),
            "ended": fact.get("ended", fact["at"]),
            "output_digest": fact.get("output_digest"),
        }
        is_judgement = "judgement" in fact
        self.write("end_judgement" if is_judgement else "end_attempt", fact | columns)
        if fact["kind"] == "completed":
            self.write("join_unjudged", fact)
        elif columns["status"] != "completed" and (is_judgement or fact["trial"] is not None):
            self.write("return_to_unjudged" if is_judgement else "return_to_queue", fact)


def _set_up(fact: EventBody) -> dict[str, str | None]:
    named = {name: fact.get(name) for name in ("config", "code")}
    return {name: None if value is None else encode_sorted(value) for name, value in named.items()}


def _search_params(search: Search) -> dict[str, Any]:
    return {
        "participant": search.request.participant,
        "repeat": search.request.repeat,
        "max_attempts": search.request.max_attempts,
        "keys": encode(list(search.set_aside)) if search.set_aside else "[]",
    }
