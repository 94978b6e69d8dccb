"""Version 1's attempt files and summary.json, key by key.

The classes may gain fields. `verify` compares old exports with what is written here.
"""

from collections.abc import Iterable
from typing import Any

from onetake.analysis import Summary
from onetake.ledger.records import AttemptRecord

_ATTEMPT = (
    *("participant", "item", "number", "status", "canonical", "trial", "score", "result", "reason"),
    *("started", "ended", "id", "item_key", "worker", "config", "meta", "provenance", "position"),
    "end_position",
)
_TOTALS = ("completed", "remaining", "restarted", "retired", "lower_is_better", "config_changes")
_COUNTS = ("running", "completed", "aborted", "error", "abandoned")
KINDS = ("first", "trials", "latest", "best")
_STATISTICS = ("count", "mean", "median", "stdev", "min", "max", "ci95", "pool_mean")
_ITEM = ("id", "attempts", *KINDS)


def attempt(record: AttemptRecord) -> dict[str, Any]:
    return _pick(record, _ATTEMPT)


def summary(of: Summary) -> dict[str, Any]:
    statistics = {kind: _pick(getattr(of, kind), _STATISTICS) for kind in KINDS}
    for kind, each in statistics.items():
        interval = getattr(of, kind)._unbounded
        each["ci95"] = interval and list(interval)
    return {
        "participant": of.participant,
        "pool": {"size": of.pool.size},
        **_pick(of, _TOTALS),
        "attempts": _pick(of.attempts, _COUNTS),
        **statistics,
        **_pick(of, ("pass_at", "pass_all")),
        "items": [_pick(item, _ITEM) for item in of.items],
    }


def _pick(source: object, names: Iterable[str]) -> dict[str, Any]:
    return {name: getattr(source, name) for name in names}
