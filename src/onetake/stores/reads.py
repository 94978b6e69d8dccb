"""The ledger's reads, as SQL that both databases run."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache
from operator import itemgetter
from typing import Any, cast

from onetake.errors import InputError
from onetake.jsontext import encode
from onetake.ledger.chain import EMPTY, Seal
from onetake.ledger.outcome import as_score
from onetake.ledger.records import (
    AttemptRecord,
    AttemptStatus,
    Event,
    Plan,
    PoolEntry,
    changed_after,
)
from onetake.ledger.store import USUAL, Columns, State, Try, Wanted, damaged_attempt

PAGE_BYTES = 4 << 20  # counted in characters
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, RecursionError, InputError)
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

    def retired_participants(self) -> dict[str, int]:
        events = (Event(*row) for row in self.rows("settings", {"kind": "participant-retired"}))
        return {event.data["participant"]: event.position for event in events}

    def stores(self) -> list[str]:
        rows = sorted(map(tuple, self.rows("settings", {"kind": "store-set"})), reverse=True)
        return list(dict.fromkeys(Event(*row).data["store"] for row in rows))

    def entries(self, after: int, limit: int) -> list[PoolEntry]:
        return [PoolEntry(*row) for row in self.page("entries", {"after": after, "limit": limit})]

    def entry(self, item_id: str) -> PoolEntry | None:
        return next((PoolEntry(*row) for row in self.rows("entry", {"item": item_id})), None)

    def entries_with_id(self, item_id: str) -> list[PoolEntry]:
        return sorted(PoolEntry(*row) for row in self.rows("entries_with_id", {"item": item_id}))

    def ids(self, after: int, limit: int, position: int) -> list[str]:
        params = {"after": after, "limit": limit, "position": position}
        return list(json.loads(self.rows("ids", params)[0][0] or "[]"))

    def item_rows(self, after: int, limit: int) -> list[tuple[int, Any]]:
        rows = self.page("item_rows", {"after": after, "limit": limit})
        return list(
            zip([key for key, _ in rows], _parse_all([data for _, data in rows]), strict=True)
        )

    def pool_at(self, position: int) -> tuple[int, dict[int, int]]:
        params = {"position": position}
        retired = {row[0]: row[1] for row in self.rows("retired_by", params)}
        return self.rows("added_by", params)[0][0], retired

    def last_key(self) -> int:
        return int(self.rows("last_key", {})[0][0])

    def attempts(
        self, after: int, limit: int, participant: str | None, share: bool = False
    ) -> list[AttemptRecord]:
        params = {"after": after, "limit": limit, "participant": participant}
        parse = cache(_decode) if share else _decode
        return [attempt_from(row, parse) for row in self.page("attempts", params)]

    def attempt(self, participant: str, item_key: int, number: int) -> AttemptRecord:
        params = {"participant": participant, "item_key": item_key, "number": number}
        return attempt_from(self.rows("attempt", params)[0])

    def positions(self, participants: Sequence[str], item_key: int) -> list[int]:
        params = {"names": _names(participants), "item_key": item_key}
        return [found for (found,) in self.rows("positions", params)]

    def attempts_at(self, positions: list[int]) -> list[AttemptRecord]:
        found = map(attempt_from, self.page("attempts_at", _at(positions)))
        return sorted(found, key=lambda attempt: attempt.position)

    def spans(self, participants: Sequence[str], position: int) -> dict[str, tuple[int, int]]:
        found = self.rows("spans", {"names": _names(participants), "position": position})
        return {name: (first, last) for name, first, last in found}

    def latest(self, participant: str, last: int, count: int) -> int:
        params = {"participant": participant, "last": last, "limit": count}
        return int(self.rows("latest", params)[0][0])

    def columns(self, wanted: Wanted, last: int, after: int, limit: int) -> Columns | None:
        params = wanted._asdict() | {"last": last, "after": after, "limit": limit}
        params["names"] = _names(wanted.participants)
        own = "columns" if wanted.times or wanted.longest else "scores"
        name = "judged_columns" if wanted.scorer else own
        if not (rows := self.page(name, params) if wanted.longest else self.rows(name, params)):
            return None
        try:
            return _columns(rows)
        except _DAMAGE:
            for row in rows:  # to say which
                try:
                    _columns([row])
                except _DAMAGE as error:
                    raise damaged_attempt(row[0], error) from error
            raise

    def has_score(self, participant: str, position: int) -> bool:
        params = {"participant": participant, "position": position}
        return bool(self.rows("has_score", params)[0][0])

    def changed(self, wanted: Wanted, after: int, limit: int) -> list[tuple[int, str | None]]:
        name, found = "changed_judgements" if wanted.scorer else "changed_attempts", []
        for start, details in self.page(name, wanted._asdict() | {"after": after, "limit": limit}):
            try:
                found.append((start, changed_after(json.loads(details)["provenance"])))
            except _DAMAGE as error:
                raise damaged_attempt(start, error) from error
        return found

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


def _names(participants: Sequence[str]) -> str:
    return json.dumps(list(participants), ensure_ascii=False)


def _columns(rows: Sequence[SqlRow]) -> Columns:
    page: Any = Columns(*(list(map(itemgetter(n), rows)) for n in range(len(rows[0]))))
    scores = {score: _score(score) for score in set(page.score)}
    details = _parse_all(page.decimals) if any(page.decimals) else page.decimals
    return Columns._make(page)._replace(
        state=list(map(_state, page.state)),
        score=list(map(scores.__getitem__, page.score)),
        result=_parse_all(page.result),
        decimals=[each and each["provenance"].get("decimals") for each in details],
        tried=[each and _state(each) for each in page.tried],
    )


@lru_cache(maxsize=1024)
def _state(text: str | None) -> State:
    if text is None:
        return USUAL
    number, trial, status, *flags = text.split()
    has = (flag in flags for flag in ("imported", "merged", "aside"))
    return State(int(number), int(trial) or None, cast("AttemptStatus", status), *has)


def _parse_all(texts: Sequence[str | None]) -> list[Any]:
    """As one document, which takes a third of the time."""
    values: list[Any] = json.loads(f"[{','.join([text or 'null' for text in texts])}]")
    if len(values) != len(texts):
        raise ValueError("it is not one JSON value")
    return values


def _score(value: Any) -> float | None:
    if type(value) is float and -1e15 < value < 1e15:  # as `as_score` would, in a third of the time
        return int(value) if value.is_integer() else value
    return as_score(value)


def attempt_from(row: SqlRow, parse: Callable[[str], Any] = _decode) -> AttemptRecord:
    details, position, status, canonical, score, result, reason, ended, end_position = row[8:17]
    try:
        parsed = parse(details)[0]
        start = (*row[:8], parsed["config"], parsed["meta"], parsed["provenance"], position)
        outcome = (_score(score), result and _decode(result)[0], reason, ended, end_position)
    except _DAMAGE as error:
        raise damaged_attempt(position, error) from error
    values: tuple[Any, ...] = (*start, status, bool(canonical), *outcome, parsed.get("merged"))
    return AttemptRecord(*values, *row[17:])
