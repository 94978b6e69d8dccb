"""Telling an object that is keyed by id from one that wraps its rows."""

import shlex
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from onetake.errors import InputError
from onetake.sources.fields import has_score, is_plainly_id, names_an_id
from onetake.sources.scanner import MOST_KEYS
from onetake.sources.vocabulary import ABOUT, plain_name
from onetake.text import listed

_DEEPEST = 12


class Wrapper(InputError):
    """The refusal of an object whose keys may not be ids. `at` is where it lies."""

    def __init__(self, name: str, document: Mapping[Any, Any], at: str | None = None) -> None:
        self._name, self._document, self._at = name, document, (at or "").strip(".")
        super().__init__(self._explain("--at"))

    def for_pool(self) -> InputError:
        return InputError(self._explain("--items-at"))

    def _explain(self, flag: str) -> str:
        document, at = self._document, self._at
        keys = sorted(map(str, document), key=lambda key: not is_about(key))
        said = [
            f"{self._name} {f'has at {at!r}' if at else 'is'} an object, and it is not clear that "
            f"its keys are ids: {listed(keys)}."
        ]
        if _has_columns(document):
            return f"{said[0]} If they are columns, save it as rows: in pandas, orient='records'."
        tables = dict(tables_in(document, at))
        scored = [path for path, table in tables.items() if is_scored(table)]
        if len(paths := scored or list(tables)) == 1:
            said.append(f"For the rows at {paths[0]!r}, give {flag} {shlex.quote(paths[0])}.")
        elif paths:
            said.append(f"There are rows at {listed(paths, most=20)}: choose with {flag}.")
        kinds = set(map(_kind, _members(document).values()))
        are_figures = kinds == {"values"} and 2 * sum(map(is_about, keys)) > len(keys)
        if not scored and len(kinds) == 1 and not are_figures:
            said.append(f"If every key is an id, give {flag} {shlex.quote(at + '.')} with the dot.")
        elif not scored and not at and any(map(names_an_id, keys)):
            said.append("If the object is one row, give --format jsonl.")
        return " ".join(said if said[1:] else [*said, "No table was found in it."])


def is_wrapper(document: Mapping[Any, Any]) -> bool:
    """An object is keyed by id if its members are alike, and none is a table or a total."""
    members = _members(document)
    if any(map(is_about, document)) or _has_columns(members):
        return True
    if len(set(map(_kind, members.values()))) > 1 or any(map(is_table, members, members.values())):
        return True
    if len(members) == 1:
        return any(tables_in(members, ""))
    records = [each for each in members.values() if isinstance(each, Mapping)]
    shared = max(Counter(key for record in records for key in record).values(), default=0)
    unscored = {key: each for key, each in members.items() if not _has_own_score(each)}
    return 2 * shared <= len(records) > 0 and any(is_scored(t) for _, t in tables_in(unscored, ""))


def is_about(key: object) -> bool:
    """Whether a key is named like a fact about all the others, as `total` is."""
    return isinstance(key, str) and len(key) < 20 and plain_name(key) in ABOUT


def is_table(key: object, value: Any) -> bool:
    """Whether a member is a list of rows that have ids of their own."""
    first = value[0] if isinstance(value, list) and holds_records(value) else {}
    return any(is_plainly_id(str(name)) and str(each) != str(key) for name, each in first.items())


def holds_records(value: Any) -> bool:
    entries = _entries(value)
    return bool(entries) and all(isinstance(entry, Mapping) for entry in entries)


def tables_in(document: Mapping[Any, Any], at: str, depth: int = 0) -> Iterator[tuple[str, Any]]:
    """The places below an object that may hold rows: of two that are nested, the scored one."""
    for key, value in _members(document).items() if depth < _DEEPEST else ():
        if not (entries := _entries(value)):
            continue
        path = f"{at}.{key}" if at else str(key)
        inner = value if isinstance(value, Mapping) else {0: entries[0]} if not value[1:] else {}
        below = list(tables_in(inner, path, depth + 1))
        if holds_records(value):
            is_one = any(map(_has_own_score, entries)) or not below or entries[1:]
            is_rows = is_one and (isinstance(value, list) or not is_wrapper(value))
        elif isinstance(value, Mapping):  # such as scores by id
            is_rows = (
                not depth
                and _kind(entries) == "values"
                and (is_about(key) or has_score({str(key): 0}))
                and bool(entries[1:])
            )
            is_rows = is_rows and not below and not is_wrapper(value)
        else:
            is_rows = not depth and len(document) == 1
        yield from [(path, value)] if is_rows else below


def _members(document: Mapping[Any, Any]) -> dict[Any, Any]:
    first = islice(document.items(), MOST_KEYS)
    return {
        key: value
        for key, value in first
        if value is not None and (type(value) is not list or value)
    }


def _entries(value: Any) -> list[Any]:
    if isinstance(value, Mapping):
        return list(_members(value).values())
    return value[:MOST_KEYS] if isinstance(value, list) else []


def _kind(value: Any) -> str:
    if isinstance(value, list) and isinstance(value[0], str | Mapping):
        return "names" if isinstance(value[0], str) else "records"
    return "record" if isinstance(value, Mapping) else "values"


def _has_columns(document: Mapping[Any, Any]) -> bool:
    return any(is_plainly_id(str(key)) and _entries(each) for key, each in document.items())


def _has_own_score(record: Any) -> bool:
    return isinstance(record, Mapping) and has_score(dict.fromkeys(map(str, record)))


def is_scored(table: Any) -> bool:
    return any(has_score(entry) or isinstance(entry, int | float) for entry in _entries(table))
