"""Rows that are about the items and are none: totals, and lists of ids under an outcome's name."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from itertools import groupby, islice, takewhile
from typing import Any

from onetake.importing.advice import flag, unclear
from onetake.importing.columns import Columns, read_numbers
from onetake.sources import vocabulary as names
from onetake.sources.fields import is_blank
from onetake.sources.vocabulary import names_a_total, plain_name
from onetake.text import listed, quoted

_NUMBERED = re.compile(r"\d(?![\d.,]* ?%)").search  # as `q7` is, and the quartile `25%` is not
_MOST_TOTALS = 12


def refuse_totals(columns: Columns, labels: Sequence[str], score: str | None, dropped: int) -> None:
    """Refuse the rows at a file's end, or its start, that seem to sum up the others."""
    scores = cache(lambda: columns.values(score) if score else [])
    for origin, group in groupby(range(len(labels)), columns.origin):
        if (rows := list(group))[1:] and (found := _totals(columns, labels, rows, scores)):
            count = len(set(map(columns.where, found))) + dropped
            is_footer = origin.endswith(" line") and ".json" not in origin and found[0] != rows[0]
            raise unclear(
                f"{columns.where(found[0])} ({quoted(labels[found[0]])}) looks like a totals row",
                (f"Give --footer-rows {count} to leave out" if is_footer else "Remove")
                + f" {listed(dict.fromkeys(labels[row] for row in found))}, or give "
                "--footer-rows 0 to keep it.",
            )


def _totals(
    columns: Columns, labels: Sequence[str], rows: list[int], scores: Callable[[], list[Any]]
) -> list[int]:
    """Those of one file's rows that are set apart by their labels, and add up or are named so."""
    named = [row for row in rows[-_MOST_TOTALS:] if names_a_total(labels[row])]
    apart = _unnumbered_end(labels, rows)
    block = apart or (rows[rows.index(named[0]) :] if named else [])
    if block and scores() and _adds_up(scores(), block, rows):
        return block
    if columns.row(rows[0]).key is not None:  # keys that are named so are refused as they are read
        return []
    last = [*takewhile(named.__contains__, reversed(rows))][::-1]
    return apart if apart and named else last if len(last) < len(rows) else []


def _unnumbered_end(labels: Sequence[str], rows: list[int]) -> list[int]:
    """The few first or last rows whose labels have no number, if all the others have one."""
    odd = list(islice((row for row in rows if not _NUMBERED(labels[row])), _MOST_TOTALS + 1))
    are_few = len(odd) <= min(_MOST_TOTALS, len(rows) - 3)
    return odd if are_few and odd in (rows[: len(odd)], rows[-len(odd) :]) else []


def _adds_up(scores: list[Any], block: list[int], rows: list[int]) -> bool:
    """Whether a score in the block is the others' sum, count or mean, and not just like theirs."""
    others = (scores[row] for row in rows if row not in block)
    if not (rest := read_numbers([cell for cell in others if not is_blank(cell)])) or not rest[1:]:
        return False
    told = {number for row in block for number in read_numbers([scores[row]]) or ()}
    mean = sum(rest) / len(rest)
    return any(
        min(abs(number - figure) for figure in (sum(rest), len(rest), mean)) <= 0.0051
        or (number > max(rest) and abs(number - 100 * mean) <= 0.51)
        for number in told - {min(rest), max(rest)}
    )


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
