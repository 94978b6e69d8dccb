"""Verifying a registry: its chain, and every table against what the chain adds up to."""

import contextlib
from collections.abc import Iterator
from itertools import zip_longest

from onetake.evidence.audit import Audit, ProblemSink
from onetake.evidence.verification import Findings, Verification, describe
from onetake.ledger.chain import EMPTY, Seal
from onetake.ledger.records import AttemptRecord
from onetake.ledger.store import DamagedRow, Store
from onetake.ledger.views import History, durable_history, no_registry
from onetake.stores import Location, open_store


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
        if attempt and attempt.status == "running":
            rows.read_up_to(attempt.position)
        elif attempt:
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
    """The attempts table, read in step with the events, so that memory stays flat."""

    def __init__(self, history: History, report: ProblemSink) -> None:
        self._report = report
        self._last = history.seal.position
        self._rows = self._readable(history)
        self._next = next(self._rows, None)
        self._unmatched: dict[int, AttemptRecord] = {}

    def read_up_to(self, position: int) -> None:
        while self._next and self._next.position <= position:
            self._unmatched[self._next.position] = self._next
            self._next = next(self._rows, None)

    def match(self, expected: AttemptRecord) -> None:
        self.read_up_to(expected.position)
        row = self._unmatched.pop(expected.position, None)
        # As text too, because in Python true equals 1.
        if row is None or row != expected or _json(row) != _json(expected):
            what = describe(expected.participant, expected.item, expected.number)
            self._report("table", f"{what} {'differs from its events' if row else 'is missing'}")

    def finish(self) -> None:
        self.read_up_to(self._last)
        for row in self._unmatched.values():
            what = describe(row.participant, row.item, row.number)
            self._report("table", f"{what} is not explained by events")

    def _readable(self, history: History) -> Iterator[AttemptRecord]:
        try:
            yield from history.attempts()
        except DamagedRow as error:
            self._report("table", str(error))


def _json(attempt: AttemptRecord) -> str:
    return repr((attempt.result, attempt.meta, attempt.config))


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
