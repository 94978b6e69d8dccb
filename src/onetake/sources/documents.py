"""JSON and JSON Lines, read into rows."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from onetake.errors import InputError
from onetake.sources.fields import names_an_id
from onetake.sources.keyed import Wrapper, holds_records, is_about, is_table, is_wrapper
from onetake.sources.row import Row
from onetake.sources.scanner import MOST_KEYS, Scanner
from onetake.sources.vocabulary import folded
from onetake.text import listed


def read_json(scanner: Scanner, *, lines: bool, at: str | None) -> Iterator[Row]:
    """The rows of an array, of an object keyed by id, or of a run of values.

    `lines` says that an object standing alone is a row. `at` is the dotted path to the rows
    inside the document; a final "." says that the keys there are ids, whatever they look like.
    """
    first = scanner.peek()
    if at is not None:
        while scanner.peek():
            yield from _descend(scanner, at.strip("."), at)
    elif first == "[" or (first == "{" and not lines and _is_keyed(scanner)):
        yield from _unwrapped(scanner, None)
        if scanner.peek():
            raise scanner.invalid("more follows the end of the document; a row must be an object")
    else:
        yield from _values(scanner)


def read_records(scanner: Scanner) -> Iterator[Row]:
    """One file of many: a record, or an array of them."""
    if scanner.peek() == "[":
        yield from _members(scanner)
    else:
        yield Row(scanner.value(), scanner.name)
    if scanner.peek():
        raise scanner.invalid("more follows the first record, and a folder has one record a file")


def _values(scanner: Scanner) -> Iterator[Row]:
    origin = f"{scanner.name} line"
    while scanner.peek():
        line = scanner.line
        data = scanner.value()
        # Or `007` would be read as 0, 0 and 7.
        if not isinstance(data, dict) and scanner.peek() and scanner.line == line:
            raise scanner.invalid("a line holds one value; for a list of ids, give --format ids")
        yield Row(data, origin, line)


def _members(scanner: Scanner) -> Iterator[Row]:
    origin = f"{scanner.name} entry"
    for number, key in enumerate(scanner.members(), 1):
        yield Row(scanner.value(), origin, number, key)


def _unwrapped(scanner: Scanner, at: str | None) -> Iterator[Row]:
    """The members, unless they turn out to be those of a wrapper."""
    if scanner.peek() == "[":
        yield from _members(scanner)
        return
    origin = f"{scanner.name} entry"
    outline: dict[str, Any] = {}
    for number, key in enumerate(scanner.members(), 1):
        try:
            value = scanner.value()
        except InputError:
            # A value that is too large for a row may be what holds the rows.
            outline[str(key)] = large = not scanner.preview()[0] and _outline(scanner.start(10)[0])
            if large and (is_table(key, large) or is_wrapper(outline)):
                raise Wrapper(scanner.name, outline, at) from None
            raise
        if number <= MOST_KEYS or is_about(key):
            outline[str(key)] = _outline(value)
        yield Row(value, origin, number, key)
    if is_wrapper(outline):
        raise Wrapper(scanner.name, outline, at)


def _outline(value: Any, most: int = MOST_KEYS) -> Any:
    """Enough of a value to tell its shape by."""
    if isinstance(value, dict):
        return {key: _outline(each, 3) for key, each in islice(value.items(), MOST_KEYS)}
    if isinstance(value, list):
        return [_outline(each, 3) for each in value[:most]]
    return value[:100] if isinstance(value, str) else value


def _descend(scanner: Scanner, path: str, at: str) -> Iterator[Row]:
    if scanner.peek() not in ("[", "{"):
        scanner.value()
        raise InputError(f"{scanner.name} has a single value at {at!r}, not an array or an object.")
    if not path:
        yield from _members(scanner) if at.endswith(".") else _unwrapped(scanner, at)
        return
    passed: list[str] = []
    found = False
    for index, key in enumerate(scanner.members()):
        name = str(index) if key is None else key
        if not found and (path + ".").startswith(name + "."):
            found = True
            yield from _descend(scanner, path[len(name) + 1 :], at)
        else:
            passed += [name][: 30 - len(passed)]
            scanner.skip()
    if not found:
        raise InputError(
            f"{scanner.name} has nothing at {at!r}. "
            f"Where {path!r} should be, it has {listed(passed, most=30) or 'nothing'}."
        )


def _is_keyed(scanner: Scanner) -> bool:
    """Whether the object ahead is keyed by id, as against being one row."""
    document, more_follows = scanner.preview()
    if document is None:
        return True
    if more_follows:
        return False
    values = {key: value for key, value in document.items() if value is not None}
    singles = {key: value for key, value in values.items() if not isinstance(value, dict | list)}
    if len(singles) == len(values):
        if any(map(names_an_id, singles)) or len({type(v) is str for v in singles.values()}) > 1:
            return False
    elif "id" in map(folded, singles) and not any(map(holds_records, values.values())):
        return False
    if is_wrapper(document):
        raise Wrapper(scanner.name, document)
    return True
