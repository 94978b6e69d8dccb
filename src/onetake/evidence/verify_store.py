"""Verifying a registry: its chain, and every table against what the chain adds up to."""

import contextlib
import json
from itertools import zip_longest
from operator import itemgetter
from typing import cast

from onetake.evidence.audit import AttemptEvents, Audit, ProblemSink
from onetake.evidence.verification import Findings, Verification, describe
from onetake.jsontext import encode
from onetake.ledger.chain import EMPTY, Seal
from onetake.ledger.store import DamagedRow, Store
from onetake.ledger.views import History, durable_history, no_registry, paged
from onetake.stores import Location, open_store
from onetake.stores.reads import Reads, SqlRow

# The columns of the `attempts` query.
_DETAILS, _POSITION = 8, 9
_start_columns = itemgetter("attempt", "participant", "item", "item_key", "number", "trial")
_RUNNING = dict.fromkeys(["score", "result", "reason", "at"]) | {
    "kind": "running",
    "canonical": False,
}


def verify_location(location: Location, seal: Seal | None) -> Verification:
    """Open, verify and close a registry. One that is too damaged to open fails to verify."""
    try:
        store = open_store(location, create=False)
    except DamagedRow as error:
        return _unreadable(error, Findings())
    with contextlib.closing(store):
        return verify_store(store, seal)


def verify_store(store: Store, seal: Seal | None) -> Verification:
    """Safe while workers run: it judges the history as it stood when the call began."""
    findings = Findings()
    try:
        return findings.conclude(_check(store, seal, findings))
    except DamagedRow as error:
        return _unreadable(error, findings)


def _unreadable(error: DamagedRow, findings: Findings) -> Verification:
    # The rest of the message sends its reader to `verify`.
    findings.report("database", str(error).partition(" Run `onetake verify`")[0])
    return findings.conclude(EMPTY)


def _check(store: Store, seal: Seal | None, findings: Findings) -> Seal:
    faults = store.read(lambda db: db.faults())  # first: a corrupt file may return any rows at all
    history = durable_history(store)
    if not history.seal.position and not store.read(lambda db: db.last_key()):
        raise no_registry(store.location)
    audit = Audit(history.entries(), findings.report)
    rows = _Rows(history, findings.report)
    for _, attempt in audit.replay(findings.watching(history.events(), seal)):
        if attempt and attempt.end:
            rows.match(attempt)
    for attempt in audit.running.values():
        rows.match(attempt)
    rows.finish()
    _match_pool(history, audit, findings.report)
    _match_plans(history, audit, findings.report)
    for fault in faults:
        findings.report("table", fault)
    return history.seal


class _Rows:
    """The attempts table as it is stored, read in step with the events, so memory stays flat."""

    def __init__(self, history: History, report: ProblemSink) -> None:
        def page(after: int, limit: int) -> list[SqlRow]:
            params = {"after": after, "limit": limit, "participant": None, "item": None}
            return list(history.store.read(lambda db: cast(Reads, db).page("attempts", params)))

        self._report = report
        self._last = history.seal.position
        self._rows = paged(page, itemgetter(_POSITION), 0)
        self._next = next(self._rows, None)
        self._unmatched: dict[int, SqlRow] = {}

    def match(self, expected: AttemptEvents) -> None:
        self._read_up_to(expected.started.position)
        row = self._unmatched.pop(expected.started.position, None)
        try:
            if row and _same_start(row, expected) and self._same_end(row, expected):
                return
            wrong = "differs from its events" if row else "is missing"
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            wrong = f"is damaged ({error})"
        start = expected.start
        what = describe(start["participant"], start["item"], start["number"])
        self._report("table", f"{what} {wrong}")

    def finish(self) -> None:
        self._read_up_to(self._last)
        for _, participant, item, _, number, *_ in self._unmatched.values():
            self._report(
                "table", f"{describe(participant, item, number)} is not explained by events"
            )

    def _read_up_to(self, position: int) -> None:
        while self._next and self._next[_POSITION] <= position:
            self._unmatched[self._next[_POSITION]] = self._next
            self._next = next(self._rows, None)

    def _same_end(self, row: SqlRow, expected: AttemptEvents) -> bool:
        status, canonical, score, text, reason, ended, position = row[_POSITION + 1 :]
        end = expected.end or _RUNNING
        if position is not None and position > self._last:  # it has ended since the call began
            return expected.end is None
        return (
            (status, bool(canonical), score, reason)
            == (end["kind"], end["canonical"], end["score"], end["reason"])
            and (ended, position) == (end.get("ended", end["at"]), expected.end_position)
            and (end["result"] is None if text is None else _holds(text, end["result"]))
        )


def _same_start(row: SqlRow, expected: AttemptEvents) -> bool:
    start = expected.start
    columns = (*_start_columns(start), start.get("started", start["at"]), start["worker"])
    details = {"config": start["config"], "meta": start["meta"], "provenance": start["provenance"]}
    return row[:_DETAILS] == columns and _holds(row[_DETAILS], details)


def _holds(text: str, value: object) -> bool:
    """Compared as text, because in Python true equals 1."""
    return text == encode(value) or repr(json.loads(text)) == repr(value)


def _match_pool(history: History, audit: Audit, report: ProblemSink) -> None:
    added = (position for position, count in audit.added for _ in range(count))
    for key, (entry, position) in enumerate(zip_longest(history.entries(), added), start=1):
        found = entry and (entry.key, entry.added, entry.retired)
        if found != (key, position, audit.retired.get(key)):
            report("table", f"item {key} of the pool was not added or retired as its events say")


def _match_plans(history: History, audit: Audit, report: ProblemSink) -> None:
    stored = history.store.read(lambda db: db.plans())
    for name in sorted(stored.keys() | audit.plans.keys()):
        changed_since = name in stored and stored[name][1] > history.seal.position
        if not changed_since and stored.get(name) != audit.plans.get(name):
            report("table", f"the seed, trials or config of {name!r} differ from the events")
