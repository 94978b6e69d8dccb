"""Refusals, and the flags that they offer. A flag is offered only if it is sure to fit."""

import shlex
from collections.abc import Callable

from onetake.errors import InputError
from onetake.importing.columns import Columns
from onetake.importing.options import ImportOptions
from onetake.sources.fields import names_an_id, value_in
from onetake.sources.keyed import is_scored, is_table, tables_in
from onetake.sources.row import Row
from onetake.sources.vocabulary import KIND, last_name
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
    at = f"{at}.{entry}".strip(".")
    tables = {path: rows for path, rows in tables_in(row.data, at) if is_scored(rows)}
    paths = [path for path, rows in tables.items() if len(rows) >= least]
    if least > 1 or any(map(names_an_id, row.data)):  # one item may have tests, or several scores
        paths = [p for p in paths if is_table("", tables[p]) and not p.endswith(("tests", "cases"))]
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
