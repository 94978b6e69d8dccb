"""What a page asks for when it needs it: one item's attempts, and the answers that hold a text."""

import time
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

from onetake.analysis.metrics import values_in
from onetake.errors import InputError
from onetake.ledger.judgements import PREFIX
from onetake.ledger.records import ENDINGS, AttemptRecord, PoolEntry
from onetake.ledger.views import History, Judged
from onetake.report.attempts import spans_of
from onetake.report.details import fields_for
from onetake.text import legible

_SEARCH_S = 0.3  # at a time, so that the first finds show at once, and typing on ends the search


def attempts_on(history: History, key: str, participant: str) -> list[Judged]:
    """The item goes by its key, and the participant by its name as the page writes it."""
    item = _entry(history, key)
    names = (name for name in history.participants() if legible(name) == participant)
    every = (judged for name in names for judged in history.judged(name, item.id))
    return [judged for judged in every if judged.attempt.item_key == item.key]


def item_content(history: History, key: str, participants: Sequence[str]) -> dict[str, Any]:
    """As cell.js takes it, with a list of attempts for each of these participants."""

    def own(record: AttemptRecord) -> dict[str, Any]:
        fields = fields_for(history, record, None, whole=True)
        if source := record.provenance.get("from"):
            fields.append(("imported from", legible(str(source))))
        return {"id": record.id, "fields": fields, "hasOutput": "output" in record.provenance}

    def described(every: list[Judged]) -> Iterator[dict[str, Any]]:
        for span, (attempt, tries) in zip(spans_of(history, every, ()), every, strict=True):
            values = values_in(attempt)
            names = (
                "number",
                "status",
                "trial",
                "contested",
                "imported",
                "reason",
                "started",
                "ended",
            )
            yield own(attempt) | {
                **{name: getattr(span, name) for name in names},
                "metrics": [(name, values.get(name)) for name in ("score", "duration")],
                "tries": [
                    t._asdict() | own(each) for t, each in zip(span.tries, tries, strict=True)
                ],
            }

    return {
        "fields": fields_for(history, _entry(history, key), None, whole=True),
        "attempts": [list(described(attempts_on(history, key, name))) for name in participants],
    }


def search(history: History, text: str, participant: str, after: str) -> dict[str, Any]:
    """The keys of items on which a result, a verdict or a reason holds the text, in any case.

    It reads for a moment, and goes on `after` where it stopped. That makes it keep up with a run.
    A merge may have replaced what was read by then, and it then begins afresh.
    """
    position, _, digest = after.partition(":")
    start = history.event(int(position)) if position.isdecimal() and len(position) < 18 else None
    last = start if start and start.hash == digest else None
    is_fresh, deadline, wanted, keys = (
        last is None,
        time.monotonic() + _SEARCH_S,
        _folded(text),
        set(),
    )
    # JSON writes such a text as it is, so most events need no parsing.
    is_plain = wanted.isascii() and wanted.isprintable() and not {'"', "\\"} & {*wanted}
    for last in history.events(last.position if last else 0):  # noqa: B020
        body = last.body
        is_end = last.kind.removeprefix(PREFIX) in ENDINGS
        if is_end and (not is_plain or "\\u" in body or wanted in _folded(body)):
            fact = last.data
            is_theirs = participant in ("", legible(fact["participant"]))
            if is_theirs and _holds([fact["result"], fact["reason"]], wanted):
                keys.add(fact["item_key"])
        if time.monotonic() > deadline:
            break
    return {
        "keys": sorted(keys),
        "after": last and f"{last.position}:{last.hash}",
        "isFresh": is_fresh,
        "isDone": last is None or last.position == history.seal.position,
    }


def _holds(value: Any, wanted: str) -> bool:
    if isinstance(value, dict | list):
        inner = value.values() if isinstance(value, dict) else value
        return any(_holds(each, wanted) for each in inner)
    return (
        wanted in _folded(value)
        if isinstance(value, str)
        else type(value) in (int, float) and wanted == str(value)
    )


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _entry(history: History, key: str) -> PoolEntry:
    after = int(key) - 1 if key.isdecimal() and len(key) < 10 else history.added
    found = (
        history.store.read(lambda db: db.entries(after, 1)) if 0 <= after < history.added else []
    )
    if not found:
        raise InputError("there is no such item.")
    return found[0]
