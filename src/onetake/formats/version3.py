"""Version 3's summary.json. Its other files are as in version 2."""

from typing import Any

from onetake.analysis import Summary
from onetake.formats import version1, version2


def summary(of: Summary) -> dict[str, Any]:
    """As in version 2, but with the intervals that `onetake summary` shows."""
    figures = version2.summary(of)
    for kind in version1.KINDS:
        interval = getattr(of, kind).ci95
        figures[kind]["ci95"] = interval and list(interval)
    return figures
