"""The ledger's reads, as SQL that both databases run."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any, cast

from onetake.errors import InputError
from onetake.jsontext import encode
from onetake.ledger.chain import EMPTY, Seal
from onetake.ledger.metrics import Measurement, decimals_in
from onetake.ledger.outcome import as_score
from onetake.ledger.records import (
    AttemptRecord,
    Event,
    Plan,
    PoolEntry,
    ScoreRow,
    changed_after,
)
from onetake.ledger.store import StandingRow, Try, damaged_attempt, stored_score

PAGE_BYTES = 4 << 20  # counted in characters
_SHORT_DETAILS = 4000
_decode = json.JSONDecoder().raw_decode  # `loads` takes twice as long, looking for white space

Params = Mapping[str, Any]
SqlRow = Sequence[Any]


class Reads(ABC):
    """Implements most of `ledger.store.Reader`, given a way to run the queries in reads.sql."""

    @abstractmethod
    def rows(self, name: str, params: Params) -> Sequence[SqlRow]:
        """Run a query, after every write so far."""

    def upgrades(self) -> list[Event]:
        return [Event(*row) for row in self.rows("upgrades", {})]

    def head(self) -> Seal:
        return next((Seal(*row) for row in self.rows("head", {})), EMPTY)

    def events(self, after: int, limit: int) -> list[Event]:
        return [Event(*row) for row in self.page("events", {"after": after, "limit": limit})]

    def rare_events(self, kind: str) -> list[Event]:
        return [Event(*row) for row in self.rows("rare_events", {"kind": kind})]

    def entries(self, after: int, limit: int) -> list[PoolEntry]:
        return [PoolEntry(*row) for row in self.page("entries", {"after": after, "limit": limit})]

    def entry(self, item_id: str) -> PoolEntry | None:
        return next((PoolEntry(*row) for row in self.rows("entry", {"item": item_id})), None)

    def ids(self, after: int, limit: int, position: int) -> list[tuple[int, str, int | None]]:
        found = self.rows("ids", {"after": after, "limit": limit, "position": position})
        return cast("list[tuple[int, str, int | None]]", found)

    def pool_size(self, position: int) -> tuple[int, int]:
        added, retired = self.rows("pool_size", {"position": position})[0]
        return added - retired, retired

    def last_key(self) -> int:
        return int(self.rows("last_key", {})[0][0])

    def attempts(
        self, after: int, limit: int, participant: str | None, item_id: str | None
    ) -> list[AttemptRecord]:
        params = {"after": after, "limit": limit, "participant": participant, "item": item_id}
        return [attempt_from(row) for row in self.page("attempts", params)]

    def attempt(self, participant: str, item_key: int, number: int) -> AttemptRecord:
        params = {"participant": participant, "item_key": item_key, "number": number}
        return attempt_from(self.rows("attempt", params)[0])

    def positions(self, participant: str, position: int) -> list[int]:
        params = {"participant": participant, "position": position}
        return sorted([found for (found,) in self.rows("positions", params)])

    def attempts_at(self, positions: list[int]) -> list[AttemptRecord]:
        found = map(attempt_from, self.page("attempts_at", _at(positions)))
        return sorted(found, key=lambda attempt: attempt.position)

    def scores(self, positions: list[int], position: int) -> list[ScoreRow]:
        params = {**_at(positions), "position": position, "number": _SHORT_DETAILS}
        return [
            ScoreRow(
                start,
                key,
                number,
                trial,
                status,
                trial == 1 and status == "completed",
                stored_score(score, start),
                details and self._changed_after(details, start),
                bool(displaced) and status == "completed" and self._is_contested(start),
            )
            for start, key, number, trial, status, score, details, displaced in sorted(
                self.rows("scores", params), key=itemgetter(0)
            )
        ]

    def measurements(
        self,
        positions: list[int],
        position: int,
        scorer: str | None,
        period: int | None,
        longest: int,
    ) -> list[Measurement]:
        params = {**_at(positions), "position": position, "number": longest}
        params |= {"scorer": scorer, "period": period}
        name = "measurements" if scorer is None else "judged_measurements"
        found = self.page(name, params) if longest else self.rows(name, params)
        return [_measurement(row) for row in sorted(found, key=itemgetter(0))]

    def has_score(self, participant: str, position: int) -> bool:
        params = {"participant": participant, "position": position}
        return bool(self.rows("has_score", params)[0][0])

    def changed_judgements(
        self, after: int, limit: int, scorer: str, period: int, position: int
    ) -> list[tuple[int, str | None]]:
        params = {"after": after, "limit": limit, "position": position}
        whose, found = {"scorer": scorer, "period": period}, []
        for start, details in self.page("changed_judgements", {**params, **whose}):
            try:
                found.append((start, changed_after(json.loads(details)["provenance"])))
            except (ValueError, LookupError, TypeError, RecursionError) as error:
                raise damaged_attempt(start, error) from error
        return found

    def standings(self, after: int, limit: int, position: int, retired: int) -> list[StandingRow]:
        params = {"after": after, "limit": limit, "position": position, "number": retired}
        return cast("list[StandingRow]", self.rows("standings", params))

    def tries(self, participant: str, item_key: int, after: int) -> list[Try]:
        params = {"participant": participant, "item_key": item_key, "after": after}
        return [Try(*row) for row in self.rows("tries", params)]

    def config_events(self) -> list[Event]:
        return [Event(*row) for row in self.rows("config_events", {})]

    def running(self) -> list[AttemptRecord]:
        return [attempt_from(row) for row in self.rows("running", {})]

    def participants(self, position: int) -> list[str]:
        return [name for (name,) in self.rows("participants", {"position": position})]

    def plans(self) -> dict[str, tuple[Plan, int]]:
        return {name: (Plan(*plan), changed) for name, changed, *plan in self.rows("plans", {})}

    def _is_contested(self, position: int) -> bool:
        return self.attempts_at([position])[0].contested

    def _changed_after(self, details: str, position: int) -> str | None:
        try:
            return changed_after(json.loads(details)["provenance"])
        except (ValueError, LookupError, TypeError, RecursionError):  # cut short, or damaged
            return self.attempts_at([position])[0].changed_after

    def page(self, name: str, params: Params) -> Sequence[SqlRow]:
        """As many of a query's rows as fit in a page, measured before any is fetched."""
        limit = params["limit"]
        while limit > 1:
            limit, size = self.rows(f"size_of_{name}", {**params, "limit": limit})[0]
            if (size or 0) <= PAGE_BYTES:
                break
            limit = max(limit * PAGE_BYTES // size, 1)
        return self.rows(name, {**params, "limit": limit}) if limit else ()


def _at(positions: list[int]) -> Params:
    bounds = {"after": positions[0] - 1, "key": positions[-1]}
    return {"keys": encode(positions), "limit": len(positions), **bounds}


def _measurement(row: SqlRow) -> Measurement:
    position, key, has_ended, completed, canonical, score, *facts, result, details = row
    if not has_ended:
        return Measurement(position, key)
    try:
        result = result and _decode(result)[0]
        decimals = details and decimals_in(json.loads(details)["provenance"])
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise damaged_attempt(position, error) from error
    if score is not None:
        score = stored_score(score, position)
    return Measurement._make((position, key, completed, canonical, score, *facts, result, decimals))


def attempt_from(row: SqlRow) -> AttemptRecord:
    details, position, status, canonical, score, result, reason, ended, end_position = row[8:]
    try:
        parsed = json.loads(details)
        start = (*row[:8], parsed["config"], parsed["meta"], parsed["provenance"], position)
        outcome = (as_score(score), result and json.loads(result), reason, ended, end_position)
    except (ValueError, LookupError, TypeError, RecursionError, InputError) as error:
        raise damaged_attempt(position, error) from error
    values: tuple[Any, ...] = (*start, status, bool(canonical), *outcome, parsed.get("merged"))
    return AttemptRecord(*values)
