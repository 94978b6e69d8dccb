"""What each format version's export holds, key by key. A released version's part never changes.

The classes may gain fields. `verify` compares old exports with what is written here.
"""

from collections.abc import Iterable
from typing import Any

from onetake.analysis import Summary
from onetake.ledger.chain import Seal
from onetake.ledger.judgements import JudgementRecord
from onetake.ledger.records import AttemptRecord, EventBody

_ATTEMPT = (
    *("participant", "item", "number", "status", "canonical", "trial", "score", "result", "reason"),
    *("started", "ended", "id", "item_key", "worker", "config", "meta", "provenance", "position"),
    "end_position",
)
_JUDGEMENT = (
    *("scorer", "participant", "item", "number", "trial", "try_number", "status", "score"),
    *("result", "reason", "started", "ended", "id", "attempt", "item_key", "worker", "config"),
    *("meta", "provenance", "position", "end_position"),
)
_TOTALS = ("completed", "remaining", "restarted", "retired", "lower_is_better", "config_changes")
_SINCE_VERSION_2 = ("condition_changes", "trial_counts", "contested")
_COUNTS = ("running", "completed", "aborted", "error", "abandoned")
_KINDS = ("first", "trials", "latest", "best")
_STATISTICS = ("count", "mean", "median", "stdev", "min", "max", "ci95", "pool_mean")
_ITEM = ("id", "attempts", *_KINDS)


def record_document(record: AttemptRecord) -> dict[str, Any]:
    """An attempt's or a judgement's file. A later version's keys are there only if they are set."""
    if isinstance(record, JudgementRecord):
        return _pick(record, [*_JUDGEMENT, *_set(record, "set_aside", "merged")])
    merged = ("merged", "contested") if record.merged else ()
    return _pick(record, [*_ATTEMPT, *_set(record, "output_digest"), *merged])


def summary_document(
    settings: EventBody, version: int, seal: Seal, summaries: Iterable[Summary]
) -> dict[str, Any]:
    """The content of summary.json."""
    return {
        "format": version,
        "registry": settings["registry"],
        "seal": str(seal),
        "participants": [_summary(each, version) for each in summaries],
    }


def _summary(of: Summary, version: int) -> dict[str, Any]:
    statistics = {kind: _pick(getattr(of, kind), _STATISTICS) for kind in _KINDS}
    for kind, each in statistics.items():
        interval = each["ci95"] if version >= 3 else getattr(of, kind)._unbounded
        each["ci95"] = interval and list(interval)
    return {
        "participant": of.participant,
        "pool": {"size": of.pool.size},
        **_pick(of, _TOTALS),
        "attempts": _pick(of.attempts, _COUNTS),
        **statistics,
        **_pick(of, ("pass_at", "pass_all", *(_SINCE_VERSION_2 if version >= 2 else ()))),
        "items": [_pick(item, _ITEM) for item in of.items],
    }


def _set(record: AttemptRecord, *names: str) -> list[str]:
    return [name for name in names if getattr(record, name)]


def _pick(source: object, names: Iterable[str]) -> dict[str, Any]:
    return {name: getattr(source, name) for name in names}
