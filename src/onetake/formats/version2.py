"""Version 2's attempt files, judgement files and summary.json, key by key."""

from typing import Any

from onetake.analysis import Summary
from onetake.formats import version1
from onetake.ledger.judgements import JudgementRecord
from onetake.ledger.records import AttemptRecord

_JUDGEMENT = (
    *("scorer", "participant", "item", "number", "trial", "try_number", "status", "score"),
    *("result", "reason", "started", "ended", "id", "attempt", "item_key", "worker", "config"),
    *("meta", "provenance", "position", "end_position"),
)


def attempt(record: AttemptRecord) -> dict[str, Any]:
    """As in version 1, unless a merge brought it."""
    older = version1.attempt(record)
    if record.merged is None:
        return older
    return older | {"merged": record.merged, "contested": record.contested}


def judgement(record: JudgementRecord) -> dict[str, Any]:
    """Only a history of version 3 can have set one aside."""
    content = {name: getattr(record, name) for name in _JUDGEMENT}
    if record.set_aside:
        content["set_aside"] = True
    return content if record.merged is None else content | {"merged": record.merged}


def summary(of: Summary) -> dict[str, Any]:
    older = version1.summary(of)
    items = older.pop("items")
    added = {name: getattr(of, name) for name in ("condition_changes", "trial_counts", "contested")}
    return {**older, **added, "items": items}
