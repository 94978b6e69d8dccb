"""The ledger's reads, as SQL that both databases run."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from onetake.errors import InputError
from onetake.ledger.chain import EMPTY, Seal
from onetake.ledger.outcome import as_score
from onetake.ledger.records import AttemptRecord, Event, Plan, PoolEntry
from onetake.ledger.store import DamagedRow, Try

PAGE_BYTES = 4 << 20  # counted in characters

Params = Mapping[str, Any]
SqlRow = Sequence[Any]


class Reads(ABC):
    """Implements most of `ledger.store.Reader`, given a way to run the queries in reads.sql."""

    @abstractmethod
    def rows(self, name: str, params: Params) -> Sequence[SqlRow]:
        """Run a query, after every write so far."""

    def schema_version(self) -> int:
        """It is never below the history's format version, and above it after a restore."""
        return int(self.rows("schema_version", {})[0][0])

    def upgrades(self) -> list[Event]:
        found = self.rows("upgrades", {}) if self.schema_version() > 1 else ()
        return [Event(*row) for row in found]

    def head(self) -> Seal:
        return next((Seal(*row) for row in self.rows("head", {})), EMPTY)

    def events(self, after: int, limit: int) -> list[Event]:
        return [Event(*row) for row in self._page("events", {"after": after, "limit": limit})]

    def rare_events(self, kind: str) -> list[Event]:
        return [Event(*row) for row in self.rows("rare_events", {"kind": kind})]

    def entries(self, after: int, limit: int) -> list[PoolEntry]:
        return [PoolEntry(*row) for row in self._page("entries", {"after": after, "limit": limit})]

    def entry(self, item_id: str) -> PoolEntry | None:
        return next((PoolEntry(*row) for row in self.rows("entry", {"item": item_id})), None)

    def last_key(self) -> int:
        return int(self.rows("last_key", {})[0][0])

    def attempts(
        self, after: int, limit: int, participant: str | None, item_id: str | None
    ) -> list[AttemptRecord]:
        params = {"after": after, "limit": limit, "participant": participant, "item": item_id}
        return [_attempt(row) for row in self._page("attempts", params)]

    def attempt(self, participant: str, item_key: int, number: int) -> AttemptRecord:
        params = {"participant": participant, "item_key": item_key, "number": number}
        return _attempt(self.rows("attempt", params)[0])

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

    def _page(self, name: str, params: Params) -> Sequence[SqlRow]:
        """As many of a query's rows as fit in a page, measured before any is fetched."""
        limit = params["limit"]
        while limit > 1:
            limit, size = self.rows(f"size_of_{name}", {**params, "limit": limit})[0]
            if (size or 0) <= PAGE_BYTES:
                break
            limit = max(limit * PAGE_BYTES // size, 1)
        return self.rows(name, {**params, "limit": limit}) if limit else ()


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
