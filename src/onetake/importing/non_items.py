"""Rows that are about the items and are none: totals, and lists of ids under an outcome's name."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby, islice, takewhile

from onetake.importing.advice import flag, unclear
from onetake.importing.columns import Columns, read_numbers
from onetake.sources import vocabulary as names
from onetake.sources.fields import value_in
from onetake.sources.vocabulary import names_a_total, plain_name
from onetake.text import listed, quoted

_NUMBERED = re.compile(r"\d(?![\d.,]* ?%)").search  # as `q7` is, and the quartile `25%` is not
_MOST_TOTALS = 12


def refuse_totals(columns: Columns, labels: Sequence[str], score: str | None, dropped: int) -> None:
    """Refuse the rows at a file's end, or its start, that seem to sum up the others."""
    for origin, group in groupby(range(len(labels)), columns.origin):
        if (rows := list(group))[1:] and (found := sorted(_totals(columns, labels, rows, score))):
            count = len(set(map(columns.where, found))) + dropped
            is_footer = origin.endswith(" line") and ".json" not in origin and found[0] != rows[0]
            raise unclear(
                f"{columns.where(found[0])} ({quoted(labels[found[0]])}) looks like a totals row",
                (f"Give --footer-rows {count} to leave out" if is_footer else "Remove")
                + f" {listed(dict.fromkeys(labels[row] for row in found))}, or give "
                "--footer-rows 0 to keep it.",
            )


def _totals(
    columns: Columns, labels: Sequence[str], rows: list[int], score: str | None
) -> list[int]:
    """Of one file's rows. Something sets them apart, and one adds up; or they are named so."""

    def number(row: int) -> float | None:
        read = read_numbers([score and value_in(columns.at(row), score)])
        return read[0] if read else None

    def adds_up(block: list[int], told: list[int], *, binary: bool = False) -> bool:
        figures = {each for each in map(number, told) if each is not None}
        others = (value_in(columns.at(row), score or "") for row in rows if row not in block)
        rest = figures and read_numbers([cell for cell in others if cell is not None])
        return bool(rest and (not binary or {*rest} <= {0, 1}) and _sums_up(figures, rest))

    odd = list(islice((row for row in rows if not _NUMBERED(labels[row])), _MOST_TOTALS + 1))
    for inwards in (rows[: -_MOST_TOTALS - 1 : -1], rows[:_MOST_TOTALS]):
        named = [row for row in inwards if names_a_total(labels[row])]
        is_apart = 0 < len(odd) <= len(rows) - 3 and sorted(inwards[: len(odd)]) == odd
        if is_apart and (adds_up(odd, odd) or (named and columns.row(rows[0]).key is None)):
            return odd
        if named and adds_up(block := inwards[: inwards.index(named[-1]) + 1], named):
            return block
        block = [*takewhile(lambda row: number(row) not in (0, 1, None), inwards)]
        are_few = 2 * len(block) + 1 < len(rows)
        stand_alone = all(labels.count(labels[row]) == 1 for row in block)
        if are_few and stand_alone and adds_up(block, block, binary=True):
            return block
    last = [*takewhile(lambda row: names_a_total(labels[row]), reversed(rows))]
    # Keys that are named so have been refused as they were read.
    return last if len(last) < len(rows) and columns.row(rows[0]).key is None else []


def _sums_up(figures: set[float], rest: list[float]) -> bool:
    """Whether one is the sum, the count or the mean of the rest, and not just a score like them."""
    mean, most = sum(rest) / len(rest), max(rest)
    return len(rest) > 1 and any(
        abs(figure - mean) <= 0.0051
        if figure < most
        else abs(figure - sum(rest)) <= 0.0051
        or figure == len(rest)
        or abs(figure - 100 * mean) < 0.6
        for figure in figures - {min(rest), most}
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
