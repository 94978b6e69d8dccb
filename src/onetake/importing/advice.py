"""Refusals, and the flags that they offer. A flag is offered only if it is sure to fit."""

import re
import shlex
from collections.abc import Callable

from onetake.errors import InputError
from onetake.importing.columns import Columns, value_in
from onetake.importing.options import ImportOptions
from onetake.sources import Row
from onetake.sources.fields import names_an_id
from onetake.sources.vocabulary import KIND, last_name
from onetake.sources.wrappers import tables_in


def flag(name: str, value: str) -> str:
    """As it is typed in a shell."""
    return f"--{name}{'=' if value.startswith('-') else ' '}{shlex.quote(value)}"


def unclear(problem: str, advice: str) -> InputError:
    """The refusal of what could be read in two ways."""
    return InputError(f"{problem}. Nothing was imported. {advice}")


def rows_inside(columns: Columns, options: ImportOptions, *, least: int = 1) -> str:
    """Advice, if the source's only row holds a table of at `least` so many results."""
    row = columns.at(0)
    own = {last_name(name) for name in row.data if names_an_id(name)} - {"id", "name", "run_id"}
    if len(columns) > 1 or own or not row.file:
        return ""
    start = [(options.get("at") or "").strip(".")]
    if row.origin.endswith("entry"):
        start.append(row.key or "0")
    found = tables_in(row.data, ".".join(filter(None, start)))
    best = max((t for t in found if t.has_scores and t.has_ids and t.size >= least), default=None)
    if best is None or (least > 1 and (best.is_keyed or re.search("(tests|cases)$", best.path))):
        return ""  # one item's own record may well list its metrics or its tests
    return f"The rows seem to be at {best.path!r}: give {flag('at', best.path)}."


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
