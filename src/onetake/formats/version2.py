"""Version 2's summary.json, key by key. Its attempt files are version 1's."""

from typing import Any

from onetake.analysis import Summary
from onetake.formats import version1


def summary(of: Summary) -> dict[str, Any]:
    older = version1.summary(of)
    items = older.pop("items")
    added = {"condition_changes": of.condition_changes, "trial_counts": of.trial_counts}
    return {**older, **added, "items": items}
