"""Rows that are about the items and are none: totals, and lists of ids under an outcome's name."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby, takewhile

from onetake.errors import InputError
from onetake.importing.advice import flag
from onetake.importing.columns import Columns, read_numbers
from onetake.sources import Layout, Row
from onetake.sources.formats import suffix
from onetake.sources.vocabulary import names_a_total, plain_name
from onetake.sources.wrappers import ABOUT
from onetake.text import listed, quoted

_LIST = r"(?:\w+_)??(?:{})(?:_(?:ids?|tasks|tests|items|instances|problems|questions|cases|list))?"
_PASSED = "resolved|solved|pass(ed|es|ing)?|correct|success(es|ful)?|succeeded"
_OUTCOMES = {  # the first that fits
    "failed": rf"(un|in|not_)({_PASSED})|fail(ed|s|ures?|ing)?|wrong",
    "passed": _PASSED,
    "other": r"error(ed|s)?|timed?_?outs?|crashed|empty_patch|no_(generation|logs|apply)",
}


def summary_keys(keys: list[str]) -> list[str]:
    """A notice, if some keys of an object are named like facts about all the others."""
    found = [
        key
        for key in dict.fromkeys(keys)
        if key.lower() in ABOUT or plain_name(key) in ("passed", "failed", "resolved", "unresolved")
    ]
    if not found:
        return []
    return [f"the keys taken as items include {listed(found)}. If that is no item, remove it"]


def refuse_lists_of_ids(columns: Columns, keys: list[str]) -> None:
    """`{"passed": [1, 2], "failed": [3]}` has three items, and not two with their trials."""
    if columns.fields.keys() != {"value"}:
        return
    outcomes = {key: _outcome(key) for key in dict.fromkeys(keys)}
    if {"passed", "failed"}.isdisjoint(outcomes.values()):
        return
    numbers = read_numbers(values := columns.values("value"))
    if numbers and (len(outcomes) == len(keys) or not _may_be_ids(numbers)):
        return
    lists = defaultdict(list)
    for key, value in zip(keys, values, strict=True):
        lists[key].append(str(value))
    if any(len(set(each)) < len(each) for each in lists.values()):
        return
    taken = [key for key, outcome in outcomes.items() if outcome in ("passed", "failed")]
    ids = {each for key in taken for each in lists[key]}
    for key in (key for key, outcome in outcomes.items() if outcome == "other"):
        if ids.isdisjoint(lists[key]):  # or else it would add trials
            taken.append(key)
            ids.update(lists[key])
    flags = ["--id-field value --score-field :key"]
    flags += [flag("score-word", f"{key}={int(outcomes[key] == 'passed')}") for key in taken]
    flags += [flag("where", f":key={key}") for key in taken if len(taken) < len(lists)]
    is_whole = {"passed", "failed"} <= {*outcomes.values()} and ids.issuperset(map(str, values))
    more = (
        " Those lists may leave items out, so give the whole pool with --items too; the figure "
        "is then the summary's `pool_mean`."
    )
    raise InputError(
        f"{columns.name} seems to have lists of ids under {listed(lists)}, and not scores. Nothing "
        f"was imported. To score each id by its list, give {' '.join(flags)}."
        f"{'' if is_whole else more} (If the keys are items, name :key as the id's field.)"
    )


def check_totals(
    columns: Columns,
    ids: Sequence[str],
    participants: Sequence[str],
    scores: Sequence[float],
    layout: Layout,
) -> list[str]:
    """Tell of a file's last rows if they are named like totals, and refuse them if they add up."""
    if layout.footer_rows == 0:
        return []
    for _, group in groupby(range(len(ids)), columns.origin):
        rows = list(group)
        footer = list(takewhile(lambda row: names_a_total(ids[row]), reversed(rows)))
        if not footer:
            continue
        first, above = footer[-1], rows[: -len(footer)]
        said = f"{columns.where(first)} ({quoted(ids[first])}) looks like a totals row"
        if not _is_from_a_table(columns.at(first)):
            return [f"{said}, and is taken as an item. If it is none, remove it"]
        count = len(set(map(columns.where, footer))) + (layout.footer_rows or 0)
        advice = f"Give --footer-rows {count} to leave it out"
        own = [scores[row] for row in above if participants[row] == participants[first]]
        if layout.footer_rows is None and _adds_up(own, scores[first]):
            raise InputError(f"{said}. {advice}, or --footer-rows 0 to keep it.")
        return [f"{said}, and is taken as an item. {advice}"]
    return []


def _outcome(key: str) -> str | None:
    name = plain_name(key)
    return next((k for k, v in _OUTCOMES.items() if re.fullmatch(_LIST.format(v), name)), None)


def _may_be_ids(numbers: list[float]) -> bool:
    return max(numbers) > 1 and all(map(float.is_integer, numbers))


def _is_from_a_table(row: Row) -> bool:
    return row.origin.endswith(" line") and suffix(row.file) not in (".json", ".jsonl", ".ndjson")


def _adds_up(scores: list[float], stated: float) -> bool:
    """Whether it is their sum, or their mean as people round it."""
    scores = [score for score in scores if not math.isnan(score)]
    if not scores[1:]:
        return False
    mean = sum(scores) / len(scores)
    figures = sum(scores), mean, 100 * mean
    return any(math.isclose(stated, each, rel_tol=0.01, abs_tol=0.005) for each in figures)
