"""The flags that a refusal or a notice offers, found by looking at the rows."""

import shlex
from collections.abc import Callable

from onetake.errors import InputError
from onetake.importing.columns import Columns, value_in
from onetake.importing.options import ImportOptions
from onetake.importing.scoring import Scoring
from onetake.sources import Row
from onetake.sources.fields import names_an_id
from onetake.sources.vocabulary import OF_A_RUN, is_date, last_name, names_a_score, names_a_time
from onetake.sources.wrappers import tables_in

_KINDS = ("type", "kind", "event", "event_type", "record_type", "row_type")
_MOST_TRIED = 30


def flag(name: str, value: str) -> str:
    """As it is typed in a shell."""
    return f"--{name} {shlex.quote(value)}"


def score_paths(columns: Columns) -> list[str]:
    """The paths that are named like scores, and hold nothing else."""
    named = [
        path
        for path in columns.paths
        if names_a_score(path) and not names_a_time(path) and not names_an_id(last_name(path))
    ][:_MOST_TRIED]
    found: dict[str, list[object]] = {path: [] for path in named}
    for row in columns.sample() if named else ():
        for path in list(found):
            try:
                value = value_in(row, path)
            except InputError:  # it fits several entries
                value = {}
            if isinstance(value, dict | list) or is_date(path, value) or len(str(value)) > 30:
                del found[path]
            elif value is not None:
                found[path].append(value)
    paths = [path for path, values in found.items() if values and Scoring(values, {}).reads(values)]
    # Beside `scores.match.value`, `scores.match.answer` is no score, though it may be a number.
    ends = [p for p in paths if names_a_score(name := last_name(p)) or name in ("value", "mean")]
    return ends or paths


def rows_inside(columns: Columns, options: ImportOptions, *, least: int = 1) -> str:
    """Advice, if what was taken for a row holds at `least` so many rows."""
    row = columns.at(0)
    start = [(options.get("at") or "").strip(".")]
    if is_entry := row.origin.endswith("entry"):
        if not row.file and row.key is None:
            return ""  # a list from Python
        start.append(row.key or "0")
    own = {last_name(n) for n in row.data if names_an_id(n) and not OF_A_RUN.search(last_name(n))}
    if own - ({"id", "name"} if len(columns) == 1 else set()):
        return ""  # it is one item's row, and what it lists would lose that id
    is_anonymous = not own and row.key is None  # or else such keys are those of its metrics
    found = tables_in(row.data, ".".join(filter(None, start)))
    tables = (table for table in found if is_anonymous or not table.is_keyed)
    best = max((t for t in tables if t.has_scores and t.has_ids and t.size >= least), default=None)
    if best is None:
        return ""
    # One item's own record may well list its tests.
    is_run = best.is_named_so and last_name(best.path) not in ("tests", "cases")
    if not is_run and (len(columns) > 1 or least > 1):
        return ""
    more = (
        ", and import each other entry's in the same way" if is_entry and len(columns) > 1 else ""
    )
    return f"The rows seem to be at {best.path!r}: give {flag('at', best.path)}{more}."


def kind_of_row(columns: Columns, is_wanted: Callable[[Row], bool]) -> str:
    """Advice, if the source is a log in which only one type of row is wanted."""
    for name in (path for path in columns.paths if last_name(path) in _KINDS):
        kinds: dict[bool, set[str]] = {True: set(), False: set()}
        for row in columns.sample():
            kind = value_in(row, name)
            kinds[kind is not None and is_wanted(row)].add(str(kind))
        if len(kinds[True]) == 1 and kinds[False] and kinds[True].isdisjoint(kinds[False]):
            kind = kinds[True].pop()
            return f"To take only the {kind!r} rows, give {flag('where', f'{name}={kind}')}."
    return ""
