"""Reading scorers, judgements and saved progress."""

import json
from dataclasses import fields
from typing import Any

from onetake.jsontext import encode
from onetake.ledger.judgements import JudgementRecord, Scorer, Unjudged
from onetake.ledger.records import AttemptRecord, Event, EventBody, PoolEntry
from onetake.ledger.store import Leftovers, Search
from onetake.stores.reads import Reads, SqlRow, attempt_from

_ATTEMPT_COLUMNS = 18
_OWN_COLUMNS = ("scorer", "attempt", "try_number", "period")


class JudgementReads(Reads):
    """The rest of `ledger.store.Reader`."""

    def scorers(self) -> list[Scorer]:
        return [Scorer(*row) for row in self.rows("scorers", {})]

    def judgements(
        self, after: int, limit: int, participant: str | None, scorer: str | None
    ) -> list[JudgementRecord]:
        params = {"participant": participant, "scorer": scorer, "after": after, "limit": limit}
        return [_judgement(row) for row in self.page("judgements", params)]

    def judgements_by_answer(
        self, after: tuple[int, int], limit: int, participant: str | None, last: int
    ) -> list[tuple[int, JudgementRecord]]:
        params = {"first": after[0], "after": after[1], "participant": participant, "last": last}
        found = self.page("judgements_by_answer", params | {"limit": limit})
        return [(row[-1], _judgement(row[:-1])) for row in found]

    def record_of(self, named_by: EventBody) -> AttemptRecord:
        if "judgement" in named_by:
            return _judgement(self.rows("judgement", named_by)[0])
        return self.attempt(named_by["participant"], named_by["item_key"], named_by["number"])

    def scorer_changes(self) -> list[Event]:
        # With ORDER BY, a planner might read every event.
        return [Event(*row) for row in sorted(map(tuple, self.rows("scorer_changes", {})))]

    def running_judgements(self) -> list[JudgementRecord]:
        return [_judgement(row) for row in self.rows("running_judgements", {})]

    def has_judged(self, scorer: str) -> bool:
        return bool(self.rows("has_judged", {"scorer": scorer})[0][0])

    def workers_with_work(self, participant: str) -> set[str]:
        return {name for (name,) in self.rows("workers_with_work", {"participant": participant})}

    def progress(self, running_id: str) -> Any:
        found = self.rows("progress", {"id": running_id})
        return json.loads(found[0][0]) if found else None

    def inherited_workers(self) -> set[str]:
        return {name for (name,) in self.rows("inherited_workers", {})}

    def has_answer(self, participant: str, item_key: int | None) -> bool:
        return bool(self.rows("has_answer", {"participant": participant} | _scope(item_key))[0][0])

    def unjudged(self, search: Search, after: int, limit: int) -> list[Unjudged]:
        params = _params(search) | {"after": after, "limit": limit}
        return [_unjudged(row) for row in self.rows("unjudged", params)]

    def unjudged_on_item(
        self, search: Search, item_key: int, number: int | None, limit: int
    ) -> list[Unjudged]:
        params = _params(search) | _scope(number) | {"item_key": item_key, "limit": limit}
        return [_unjudged(row) for row in self.rows("unjudged_on_item", params)]

    def unjudged_leftovers(self, search: Search, item_key: int | None) -> Leftovers:
        params = _params(search) | _scope(item_key)
        return Leftovers(*map(bool, self.rows("unjudged_leftovers", params)[0]))


def _params(search: Search) -> dict[str, Any]:
    return {
        "participant": search.request.participant,
        "scorer": search.request.scorer,
        "max_attempts": search.request.max_attempts,
        "keys": encode(list(search.set_aside)),
    }


def _scope(only: int | None) -> dict[str, int]:
    return {"first": only or 0, "last": only or 2**62}


def _judgement(row: SqlRow) -> JudgementRecord:
    shared = attempt_from(row[:_ATTEMPT_COLUMNS])
    own = dict(zip(_OWN_COLUMNS, row[_ATTEMPT_COLUMNS:-1], strict=True))
    values = [getattr(shared, field.name) for field in fields(AttemptRecord)]
    return JudgementRecord(*values, **own, set_aside=bool(row[-1]))


def _unjudged(row: SqlRow) -> Unjudged:
    entry = PoolEntry(*row[_ATTEMPT_COLUMNS:-2])
    return Unjudged(attempt_from(row[:_ATTEMPT_COLUMNS]), entry, *row[-2:])
