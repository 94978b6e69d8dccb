"""Rows that are about the items and are none: totals, and lists of ids under an outcome's name."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby, takewhile

from onetake.importing.advice import flag, unclear
from onetake.importing.columns import Columns, read_numbers
from onetake.sources import vocabulary as names
from onetake.sources.vocabulary import names_a_total, plain_name
from onetake.text import listed, quoted

_DIGIT = re.compile(r"\d").search


def refuse_totals(columns: Columns, labels: Sequence[str], left_out: int) -> None:
    """Refuse a file's last rows if they are named like totals, or in any language add up so."""
    for origin, group in groupby(range(len(labels)), columns.origin):
        rows = list(group)
        footer = list(takewhile(lambda row: names_a_total(labels[row]), reversed(rows)))
        footer = footer or rows[-1:] * _ends_in_a_total(columns, labels, rows)
        if footer and len(footer) < len(rows):
            first, count = footer[-1], len(set(map(columns.where, footer))) + left_out
            is_table = origin.endswith(" line") and ".json" not in origin
            raise unclear(
                f"{columns.where(first)} ({quoted(labels[first])}) looks like a totals row",
                (f"Give --footer-rows {count} to leave it out" if is_table else "Remove it")
                + ", or give --footer-rows 0 to keep it.",
            )


def _ends_in_a_total(columns: Columns, labels: Sequence[str], rows: list[int]) -> bool:
    """Whether the one label without a digit has a number that is the others' sum or mean."""
    *above, last = rows
    if len(above) < 3 or _DIGIT(labels[last]) or not all(_DIGIT(labels[row]) for row in above):
        return False
    for name in filter(names.names_a_score, columns.fields):
        values = columns.values(name)
        if numbers := read_numbers([values[row] for row in rows]):
            *rest, final = numbers
            fits = (abs(final - each) <= 0.0051 for each in (sum(rest), sum(rest) / len(rest)))
            if final not in rest and any(fits):
                return True
    return False


def refuse_lists_of_ids(columns: Columns, keys: list[str]) -> None:
    """`{"passed": [1, 2], "failed": [3]}` has three items, and not two with their trials."""
    lists = defaultdict(list)
    for key, value in zip(keys, values := columns.values("value"), strict=True):
        lists[key].append(str(value))
    scores = {key: 1 for key in lists if names.PASSED_IDS.fullmatch(plain_name(key))}
    scores |= {key: 0 for key in lists if names.FAILED_IDS.fullmatch(plain_name(key))}
    if not scores or any(len(set(each)) < len(each) for each in lists.values()):
        return
    numbers = read_numbers(values)
    if numbers and (len(lists) == len(keys) or max(numbers) <= 1 or any(n % 1 for n in numbers)):
        return
    has_both, ids = len(set(scores.values())) > 1, {each for key in scores for each in lists[key]}
    for key in lists:
        if names.BROKEN_IDS.fullmatch(plain_name(key)) and ids.isdisjoint(lists[key]):
            scores[key] = 0  # an id that is in two lists would have two trials
            ids.update(lists[key])
    flags = ["--id-field value --score-field :key"]
    flags += [flag("score-word", f"{key}={score}") for key, score in scores.items()]
    flags += [flag("where", f":key={key}") for key in scores if len(scores) < len(lists)]
    more = (
        " Those lists may leave items out, so give the whole pool with --items too; the figure "
        "is then the summary's `pool_mean`."
    )
    raise unclear(
        f"{columns.name} seems to have lists of ids under {listed(lists)}, and not scores",
        f"To score each id by its list, give {' '.join(flags)}."
        f"{'' if has_both and ids.issuperset(map(str, values)) else more} "
        "(If the keys are items, name :key as the id's field.)",
    )
