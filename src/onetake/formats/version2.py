"""Version 2's judgement files and summary.json, key by key. Its attempt files are version 1's."""

from typing import Any

from onetake.analysis import Summary
from onetake.formats import version1
from onetake.ledger.judgements import JudgementRecord

_JUDGEMENT = (
    *("scorer", "participant", "item", "number", "trial", "try_number", "status", "score"),
    *("result", "reason", "started", "ended", "id", "attempt", "item_key", "worker", "config"),
    *("meta", "provenance", "position", "end_position"),
)


def judgement(record: JudgementRecord) -> dict[str, Any]:
    return {name: getattr(record, name) for name in _JUDGEMENT}


def summary(of: Summary) -> dict[str, Any]:
    older = version1.summary(of)
    items = older.pop("items")
    added = {"condition_changes": of.condition_changes, "trial_counts": of.trial_counts}
    return {**older, **added, "items": items}
