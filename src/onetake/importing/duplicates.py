"""Telling which rows were imported before, though their file has grown or been saved again."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from onetake.errors import InputError
from onetake.jsontext import encode_sorted
from onetake.ledger.imports import ImportedAttempt
from onetake.ledger.outcome import Outcome
from onetake.ledger.records import AttemptRecord
from onetake.masking import MASK, stands_for
from onetake.sources.missing import with_nan
from onetake.sources.vocabulary import plain_name

_TRUTHS = {"true": "1", "false": "0"}


class Match(NamedTuple):
    """The rows that repeat no earlier attempt, by index, and the attempts that no row repeats."""

    new: list[int]
    missing: list[AttemptRecord]


def match(arrivals: Sequence[ImportedAttempt], earlier: Sequence[AttemptRecord]) -> Match:
    """Pair one participant's rows on one item with the attempts that were imported before.

    A row repeats an attempt if the status, the score and every field that both sides have are the
    same. Each attempt is paired once, so equal rows are as many attempts as there are of them.
    """
    now = [arrival.outcome() for arrival in arrivals]
    before = [Outcome(a.status, a.score, a.result, a.reason) for a in earlier]
    if now[: len(before)] == before:
        return Match(list(range(len(before), len(now))), [])
    hidden = [field for each in before for field in each.result.items() if MASK in str(field[1])]
    for row in (each.result for each in now):  # stored rows have their credentials masked
        row.update((name, value) for name, value in hidden if stands_for(value, row.get(name)))
    shared = sorted(_names(now) & _names(before))
    unpaired: dict[Hashable, list[AttemptRecord]] = defaultdict(list)
    for outcome, attempt in zip(before, earlier, strict=True):
        unpaired[_gist(outcome, shared)].append(attempt)
    new = []
    for index, outcome in enumerate(now):
        if twins := unpaired.get(_gist(outcome, shared)):
            twins.pop()
        else:
            new.append(index)
    missing = [attempt for attempts in unpaired.values() for attempt in attempts]
    last = max((a.number for a in earlier if a.status == "completed"), default=0)
    passed_over = [a.result for a in missing if a.status != "completed" and a.number < last]
    for index in new:
        if now[index].status == "completed" and now[index].result in passed_over:
            raise InputError(
                f"{arrivals[index].where} was imported before as not completed, and a later row "
                "has taken its trial. Nothing was imported. A recorded attempt never changes, so "
                "import this reading under another name (--as), or into a new registry."
            )
    return Match(new, missing)


def could_double(
    new: Sequence[ImportedAttempt], missing: Sequence[AttemptRecord]
) -> AttemptRecord | None:
    """An earlier attempt of which one of the new rows may be an edited copy."""
    if not new or not missing:
        return None
    was = [attempt.provenance.get("order") for attempt in missing]
    now = [arrival.order for arrival in new if arrival.order is not None]
    if None not in was and now and min(now) > max(order or 0 for order in was):
        return None  # the source itself numbers them as later trials
    statuses = {"completed", *(arrival.status for arrival in new)}
    return next((attempt for attempt in missing if attempt.status in statuses), None)


def _names(outcomes: Sequence[Outcome]) -> set[str]:
    return set(map(plain_name, {name for outcome in outcomes for name in outcome.result}))


def _gist(outcome: Outcome, names: Sequence[str]) -> Hashable:
    row = {plain_name(name): value for name, value in outcome.result.items()}
    return outcome.status, _loosely(outcome.score), *(_loosely(row.get(name)) for name in names)


def _loosely(value: Any) -> str:
    """A value without what a spreadsheet changes: `1.0`, `1,0`, `1` and `TRUE` are alike.

    So are NaN and an empty cell, a time with and without its `T`, and numbers that agree to the
    ten decimals which pandas writes.
    """
    if isinstance(value, dict | list):
        return encode_sorted(with_nan(value))
    text = "" if value is None else str(value).strip()
    if text.lower() == "nan":
        return ""
    try:
        number = float(_TRUTHS.get(text.lower(), text).replace(",", "."))
    except ValueError:
        return re.sub(r"^(\d{4}-\d\d-\d\d)T", r"\1 ", text)
    return f"{round(number, 10) or number:.14g}"
