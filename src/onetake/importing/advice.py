"""Refusals, and the flags that they offer. A flag is offered only if it is sure to fit."""

import shlex
from collections.abc import Callable, Iterator
from typing import Any

from onetake.errors import InputError
from onetake.importing.columns import Columns, value_in
from onetake.importing.options import ImportOptions
from onetake.sources import Row
from onetake.sources.fields import names_an_id
from onetake.sources.vocabulary import ITEM_ID, KIND, has_score, last_name
from onetake.text import listed


def flag(name: str, value: str) -> str:
    """As it is typed in a shell."""
    return f"--{name}{'=' if value.startswith('-') else ' '}{shlex.quote(value)}"


def unclear(problem: str, advice: str) -> InputError:
    """The refusal of what could be read in two ways."""
    return InputError(f"{problem}. Nothing was imported. {advice}")


def rows_inside(columns: Columns, options: ImportOptions, least: int = 1) -> str:
    """Advice, if the source's only row holds a table of at `least` so many results."""
    row = columns.at(0)
    own = {last_name(name) for name in row.data if names_an_id(name)} - {"id", "name", "run_id"}
    if len(columns) > 1 or own or not row.file:
        return ""
    entry = (row.key or "0") if row.origin.endswith("entry") else ""
    at = (options.get("at") or "").strip(".")
    found = _tables(row.data, at := f"{at}.{entry}".strip("."), least)
    # One item's own record may well list its tests.
    paths = [path for path in found if least == 1 or not path.endswith(("tests", "cases"))]
    if not any(map(names_an_id, row.data)):  # then scores by name are not one item's metrics
        keyed = (name for name in ("results", "scores") if isinstance(row.data.get(name), dict))
        paths = paths or [f"{at}.{name}".lstrip(".") for name in keyed]
    if not paths:
        return ""
    if paths[1:]:
        return f"There are rows at {listed(paths)}: choose with --at."
    return f"The rows seem to be at {paths[0]!r}: give {flag('at', paths[0])}."


def kind_of_row(columns: Columns, is_wanted: Callable[[Row], bool]) -> str:
    """Advice, if the source is a log in which only one type of row is wanted."""
    for name in columns.matching(KIND):
        kinds: dict[bool, set[str]] = {True: set(), False: set()}
        for row in columns.sample():
            kind = value_in(row, name)
            kinds[kind is not None and is_wanted(row)].add(str(kind))
        if len(kinds[True]) == 1 and kinds[False] and kinds[True].isdisjoint(kinds[False]):
            kind = kinds[True].pop()
            return f"To take only the {kind!r} rows, give {flag('where', f'{name}={kind}')}."
    return ""


def _tables(value: Any, at: str, least: int) -> Iterator[str]:
    """The paths of records that have scores, and ids or keys."""
    if not isinstance(value, dict | list) or not value:
        return
    is_list = isinstance(value, list)
    members = dict(enumerate(value[:50])) if isinstance(value, list) else value
    records = [each for each in members.values() if isinstance(each, dict) and has_score(each)]
    if (is_list and len(value) >= least and records and any(map(_names_an_item, records[0]))) or (
        not is_list and least == 1 and records[1:] and len(records) == len(value)
    ):
        yield at
    elif not is_list or len(value) == 1:
        for key, each in members.items():
            yield from _tables(each, f"{at}.{key}".lstrip("."), least)


def _names_an_item(name: str) -> bool:
    return last_name(name) != "name" and bool(
        names_an_id(name) or ITEM_ID.fullmatch(last_name(name))
    )
