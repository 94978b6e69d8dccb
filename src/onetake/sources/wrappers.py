"""Telling an object that wraps its rows from one that is keyed by id, and finding the rows."""

import shlex
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

from onetake.errors import InputError
from onetake.sources.fields import is_plainly_id, names_an_id
from onetake.sources.vocabulary import has_score, is_date, names_a_score, plain_name
from onetake.text import listed

MOST_KEYS = 50  # an object is judged by so many of its members

_DEEPEST = 12
_FAILED = {"error", "status", "exception", "reason", "message"}  # all that a failed item may have
_ROWS = {
    *("results", "data", "rows", "items", "samples", "records", "entries", "examples", "tasks"),
    *("instances", "questions", "problems", "cases", "tests", "predictions", "outputs", "evals"),
}
ABOUT = {
    *("results", "train", "test", "validation", "dev"),
    *("version", "schema_version", "timestamp", "date", "created", "created_at", "run_id"),
    *("config", "meta", "metadata", "summary", "stats", "model", "total", "count"),
    *("accuracy", "mean", "duration", "seed", "successes", "failures"),
    *("average", "overall"),
}


class Table(NamedTuple):
    """A place that may hold rows. The likelier sorts higher."""

    has_scores: bool
    has_ids: bool
    is_named_so: bool
    size: int
    path: str
    has_fields: bool = True
    is_keyed: bool = False


class Wrapper(InputError):
    """The refusal of an object whose keys may not be ids. `at` is where it lies."""

    def __init__(self, name: str, document: Mapping[str, Any], at: str | None = None) -> None:
        self._name, self._document, self._at = name, document, (at or "").strip(".")
        super().__init__(self._explain("--at"))

    def for_pool(self) -> InputError:
        return InputError(self._explain("--items-at"))

    def _explain(self, flag: str) -> str:
        document, at = self._document, self._at
        start = (
            f"{self._name} {f'has at {at!r}' if at else 'is'} an object, and it is not clear that "
            f"its keys are ids: {listed(map(str, document))}."
        )
        if any(is_plainly_id(str(key)) and _is_nested(each) for key, each in document.items()):
            return f"{start} If they are columns, save it as rows: in pandas, orient='records'."
        found = sorted(tables_in(document, at), reverse=True)
        found = [table for table in found if table.has_fields or flag == "--items-at"]
        advice = []
        if found:
            best = found[0]
            advice.append(
                f"The rows seem to be at {best.path!r}: give {flag} {shlex.quote(best.path)}."
            )
            if others := [table.path for table in found[1:] if table[:3] == best[:3]]:
                advice.append(f"There are more at {listed(others)}.")
        is_report = any(isinstance(value, int) for value in document.values()) and any(
            isinstance(value, list) and value and isinstance(value[0], str)
            for value in document.values()
        )  # counts beside lists of ids
        if not (is_report or is_wrapper(document) or _has_known_keys(document)):
            advice.append(f"If the keys are ids, give {flag} {shlex.quote(at + '.')} instead.")
        is_row = any(names_an_id(str(k)) and not _is_nested(v) for k, v in document.items())
        if is_row and not at and not (found and found[0].has_scores):
            advice.append("If the object is one row, give --format jsonl.")
        return " ".join([start, *(advice or ["No table was found in it."])])


def is_wrapper(document: Mapping[Any, Any], depth: int = 0) -> bool:
    """Whether the object is plainly no table. Members of a table are alike, but for failed ones."""
    members = {str(k): v for k, v in islice(document.items(), MOST_KEYS) if v is not None}
    nested = {key: value for key, value in members.items() if _is_nested(value)}
    singles = members.keys() - nested.keys()
    if any(plain_name(key) in ABOUT and is_date(key, members[key]) for key in singles):
        return True
    if not nested:
        return len(members) > 1 and 2 * sum(plain_name(k) in ABOUT for k in members) > len(members)
    records = [_first_record(value) for value in nested.values()]
    whole = [record for record in records if not (record and _FAILED.issuperset(record))]
    shared = max(Counter(key for record in whole for key in record).values(), default=len(whole))
    alike = len(nested) > 1 and 2 * shared > len(whole)
    if alike and not singles:
        return False
    if _has_known_keys(members) and not all(_is_scored(value) for value in nested.values()):
        return True
    if alike:
        return False
    if singles and any(_is_list_of_rows(value) for value in nested.values()):
        return True
    unscored = {key: value for key, value in nested.items() if not _is_scored(value)}
    tables = tables_in(unscored, "", depth + 1)
    return any(table.has_scores and table.has_ids and table.size > 1 for table in tables)


def tables_in(document: Mapping[Any, Any], at: str = "", depth: int = 0) -> Iterator[Table]:
    """The places below an object that may hold rows."""
    if depth > _DEEPEST:
        return
    for key, value in islice(document.items(), MOST_KEYS):
        if not _is_nested(value) or not value:
            continue
        path, named = f"{at}.{key}" if at else str(key), plain_name(str(key)) in _ROWS
        if isinstance(value, list):
            yield from _in_list(value, path, named, depth)
            continue
        below = list(tables_in(value, path, depth + 1))
        members = [each for each in islice(value.values(), MOST_KEYS) if each is not None]
        if not members or is_wrapper(value, _DEEPEST):
            yield from below
        elif not any(map(_is_nested, members)):
            are_ids = not any(names_a_score(str(k)) for k in islice(value, MOST_KEYS))
            if are_ids and (named or plain_name(str(key)) in ("scores", "rewards")):
                scored = not isinstance(members[0], str)
                yield Table(scored, True, named, len(value), path, is_keyed=True)
        elif all(map(_is_nested, members)) and not any(t.has_scores and t.has_ids for t in below):
            scored = has_score(_first_record(members[0]))
            yield Table(scored, True, named, len(value), path, is_keyed=True)
        else:
            yield from below


def _in_list(entries: list[Any], path: str, named: bool, depth: int) -> Iterator[Table]:
    first = entries[0]
    if not isinstance(first, Mapping):
        yield Table(False, False, named, len(entries), path, has_fields=False)
        return
    scored = any(map(has_score, entries[:MOST_KEYS]))
    yield Table(scored, _has_id(first), named, len(entries), path)
    if len(entries) == 1 or not scored:  # perhaps a list of runs, each with its rows
        inner = tables_in(first, f"{path}.0", depth + 1)
        yield from (
            t for t in inner if t.is_named_so or (t.has_scores and t.has_ids and not scored)
        )


def _has_known_keys(document: Mapping[Any, Any]) -> bool:
    names = [plain_name(str(key)) for key in islice(document, MOST_KEYS)]
    known = sum(name in _ROWS or name in ABOUT for name in names)
    return 2 * known >= len(names) > 0


def _first_record(value: Any) -> Mapping[Any, Any]:
    record = value[0] if isinstance(value, list) and value else value
    return record if isinstance(record, Mapping) else {}


def _is_scored(value: Any) -> bool:
    """Whether this is one item's own record."""
    return (
        isinstance(value, Mapping)
        and any(names_a_score(str(key)) for key in value)
        and not any(isinstance(each, list) and _is_list_of_rows(each) for each in value.values())
    )


def _is_list_of_rows(value: Any) -> bool:
    return isinstance(value, list) and _has_id(_first_record(value))


def _has_id(record: Mapping[Any, Any]) -> bool:
    return any(names_an_id(k) or plain_name(k).endswith(("idx", "index")) for k in map(str, record))


def _is_nested(value: Any) -> bool:
    return isinstance(value, Mapping | list)
