"""Summaries of made-up histories, with no store behind them."""

import json
from collections import Counter

from onetake.analysis import summarize
from onetake.ledger.records import AttemptRecord


def summary_of(trials_by_item, *, name="p", lower_is_better=False):
    """Each item's list holds the scores of its trials, in order. An empty list is not played."""
    numbers, attempts = Counter(), []
    for key, scores in enumerate(trials_by_item, start=1):
        for score in scores:
            numbers[key] += 1
            number = numbers[key]
            start = (f"{key}.{number}", name, str(key), key, number, number, None, None, None, None)
            ending = {"status": "completed", "canonical": number == 1, "score": score}
            attempts.append(AttemptRecord(*start, {}, len(attempts), **ending))
    pool = [(key, str(key)) for key in range(1, len(trials_by_item) + 1)]
    return summarize(
        name, pool, attempts, lower_is_better=lower_is_better, retired=0, config_changes=0
    )


def strict_json(result):
    """A result's JSON text. NaN and infinity, which JSON lacks, raise."""
    return json.dumps(result.to_dict(), allow_nan=False)
