"""Verifying a registry: its chain, and every table against what the chain adds up to."""

import contextlib
import json
from collections.abc import Iterable
from itertools import chain, zip_longest
from operator import itemgetter
from typing import cast

from onetake.evidence.audit import AttemptEvents, Audit, JudgementEvents, ProblemSink, ScoringAudit
from onetake.evidence.verification import Findings, Verification, describe, describe_judgement
from onetake.jsontext import encode
from onetake.ledger.chain import EMPTY, Seal
from onetake.ledger.judgements import PREFIX
from onetake.ledger.records import EventBody, details_of
from onetake.ledger.store import DamagedRow, Store
from onetake.ledger.views import History, durable_history, no_registry, paged
from onetake.stores import Location, open_store
from onetake.stores.judgements import JudgementReads
from onetake.stores.reads import Params, SqlRow

# The columns of the `attempts` query. The `judgements` query adds five.
_DETAILS, _POSITION, _SCORER = 8, 9, 18
_SHARED = ("participant", "item", "item_key", "number", "trial")
_scorer_columns = itemgetter("scorer", "attempt", "try_number")
_NO_FILTER = dict.fromkeys(["participant", "item", "scorer"])
_BEFORE_ANY = -(2**63)
_RUNNING: EventBody = dict.fromkeys(["score", "result", "reason", "at"]) | {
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
    attempts = _Rows(history, findings.report)
    judgements = _JudgementRows(history, findings.report, audit.scoring)
    for _, told in audit.replay(findings.watching(history.events(), seal)):
        if told and told.end:
            (judgements if type(told) is JudgementEvents else attempts).match(told)
    attempts.finish(audit.running.values())
    judgements.finish(audit.scoring.running.values())
    _match_scorers(history, audit, findings.report)
    _match_pool(history, audit, findings.report)
    _match_plans(history, audit, findings.report)
    for fault in faults:
        findings.report("table", fault)
    return history.seal


class _Rows:
    """The attempts table as it is stored, read in step with the events, so memory stays flat."""

    _start_columns = itemgetter("attempt", *_SHARED)

    def __init__(self, history: History, report: ProblemSink) -> None:
        def page(after: int, limit: int) -> list[SqlRow]:
            params = _NO_FILTER | {"after": after, "limit": limit}
            return history.store.read(lambda db: self._page(cast(JudgementReads, db), params))

        self._store = history.store
        self._report = report
        self._last = self._latest_end = history.seal.position
        self._rows = paged(page, itemgetter(_POSITION), _BEFORE_ANY)
        self._next = next(self._rows, None)
        self._unmatched: dict[int, SqlRow] = {}

    def match(self, expected: AttemptEvents) -> None:
        self._read_up_to(expected.started.position)
        row = self._unmatched.pop(expected.started.position, None)
        try:
            if row and self._same_start(row, expected) and self._same_end(row, expected):
                return
            wrong = "differs from its events" if row else "is missing"
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            wrong = f"is damaged ({error})"
        self._report("table", f"{self._describe(expected.start)} {wrong}")

    def finish(self, running: Iterable[AttemptEvents]) -> None:
        for each in running:
            self.match(each)
        self._read_up_to(self._last)
        for row in self._unmatched.values():
            named = dict(zip(_SHARED, row[1:], strict=False))
            named |= zip(("scorer", "attempt", "try_number"), row[_SCORER:], strict=False)
            self._report("table", f"{self._describe(named)} is not explained by events")

    def _page(self, db: JudgementReads, params: Params) -> list[SqlRow]:
        return list(db.page("attempts", params))

    def _describe(self, named: EventBody) -> str:
        return describe(named["participant"], named["item"], named["number"])

    def _read_up_to(self, position: int) -> None:
        while self._next and self._next[_POSITION] <= position:
            self._unmatched[self._next[_POSITION]] = self._next
            self._next = next(self._rows, None)

    def _same_end(self, row: SqlRow, expected: AttemptEvents) -> bool:
        status, canonical, score, text, reason, ended, position = row[_POSITION + 1 : _SCORER - 1]
        end = expected.end or _RUNNING
        if position is not None and position > self._last:  # it has ended since the call began
            self._latest_end = max(self._latest_end, position)
            return expected.end is None
        return (
            (status, bool(canonical), score, reason)
            == (end["kind"].removeprefix(PREFIX), end["canonical"], end["score"], end["reason"])
            and (ended, position) == (end.get("ended", end["at"]), expected.end_position)
            and row[_SCORER - 1] == end.get("output_digest")
            and (end["result"] is None if text is None else _holds(text, end["result"]))
        )

    def _same_start(self, row: SqlRow, expected: AttemptEvents) -> bool:
        start = expected.start
        columns = (*self._start_columns(start), start.get("started", start["at"]), start["worker"])
        # As a rule the details are the very text with which the event ends.
        body, text = expected.started.body, row[_DETAILS]
        is_its_end = "{" + body[body.find(',"config":') + 1 :] == text
        return row[:_DETAILS] == columns and (is_its_end or _holds(text, details_of(start)))


class _JudgementRows(_Rows):
    """The same for the judgements table."""

    _start_columns = itemgetter("judgement", *_SHARED)

    def __init__(self, history: History, report: ProblemSink, audit: ScoringAudit) -> None:
        super().__init__(history, report)
        self._audit = audit

    def finish(self, running: Iterable[AttemptEvents]) -> None:
        super().finish(running)
        later = chain([self._next] if self._next else [], self._rows)
        latest = max((row[_POSITION] for row in later), default=0)
        if _is_beyond_the_chain(self._store, max(latest, self._latest_end)):
            self._report("table", "a judgement cites an event that the chain does not have")

    def _page(self, db: JudgementReads, params: Params) -> list[SqlRow]:
        return list(db.page("judgements", params))

    def _describe(self, named: EventBody) -> str:
        return describe_judgement(named)

    def _same_start(self, row: SqlRow, expected: AttemptEvents) -> bool:
        period = self._audit.period_of(expected.start, expected.started.position)
        own = row[_SCORER:-1] == (*_scorer_columns(expected.start), period)
        return own and super()._same_start(row, expected)


def _is_beyond_the_chain(store: Store, position: object) -> bool:
    """Ask after reading the row that cites it: a worker commits a row with its event."""
    return not isinstance(position, int) or position > store.read(lambda db: db.head()).position


def _holds(text: str, value: object) -> bool:
    """Compared as text, because in Python true equals 1."""
    return text == encode(value) or repr(json.loads(text)) == repr(value)


def _match_pool(history: History, audit: Audit, report: ProblemSink) -> None:
    added = (position for position, count in audit.added for _ in range(count))
    for key, (entry, position) in enumerate(zip_longest(history.entries(), added), start=1):
        found = entry and (entry.key, entry.added, entry.retired)
        if found != (key, position, audit.retired.get(key)):
            report("table", f"item {key} of the pool was not added or retired as its events say")


def _match_scorers(history: History, audit: Audit, report: ProblemSink) -> None:
    stored = {scorer.name: scorer for scorer in history.store.read(lambda db: db.scorers())}
    for name in sorted(stored.keys() | audit.scoring.scorers.keys(), key=str):
        row = stored.get(name)
        changed_since = (
            row
            and not _is_beyond_the_chain(history.store, row.changed)
            and row.changed > history.seal.position
        )
        if not changed_since and row != audit.scoring.scorers.get(name):
            report("table", f"the scorer {name!r} differs from its events")


def _match_plans(history: History, audit: Audit, report: ProblemSink) -> None:
    stored = history.store.read(lambda db: db.plans())
    for name in sorted(stored.keys() | audit.plans.keys()):
        changed_since = name in stored and stored[name][1] > history.seal.position
        if not changed_since and stored.get(name) != audit.plans.get(name):
            report("table", f"the seed, trials, config or code of {name!r} differ from the events")
