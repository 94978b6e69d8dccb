"""Summaries of made-up histories, with no store behind them."""

import json

from onetake.analysis import summarize
from onetake.analysis.metrics import SCORE
from onetake.analysis.tally import Row, Tally


def summary_of(trials_by_item, *, name="p", lower_is_better=False):
    """Each item's list holds the scores of its trials, in order. An empty list is not played."""
    tally = Tally(SCORE, len(trials_by_item))
    for key, scores in enumerate(trials_by_item, start=1):
        for number, score in enumerate(scores, start=1):
            tally.add(key, Row(0, number, number, "completed", score))
    keys = range(1, len(trials_by_item) + 1)
    return summarize(name, tally, ["", *map(str, keys)], keys, (), lower_is_better)


def summary_with(scores, *, name="p", running=(), failed=(), lower_is_better=False, clusters=None):
    """One score for each item, or None if it is untried or its index is `running` or `failed`."""
    tally = Tally(SCORE, len(scores))
    tally.plain[1:] = scores
    for status, indices in (("running", running), ("error", failed)):
        for index in indices:
            tally.add(index + 1, Row(0, 1, 1, status, None))
    keys = range(1, len(scores) + 1)
    by_key = clusters and dict(zip(keys, clusters, strict=True))
    return summarize(name, tally, ["", *map(str, keys)], keys, (), lower_is_better, 0, by_key)


def strict_json(result):
    """A result's JSON text. NaN and infinity, which JSON lacks, raise."""
    return json.dumps(result.to_dict(), allow_nan=False)
