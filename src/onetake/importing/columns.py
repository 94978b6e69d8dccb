"""A source's rows, read a column at a time: what one cell means can depend on the others."""

import hashlib
import json
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache, partial
from typing import Any, cast
from unicodedata import normalize

from onetake.errors import InputError
from onetake.importing.spool import Spool
from onetake.jsontext import encode, encode_sorted
from onetake.masking import mask_text
from onetake.sources.fields import PLACES, field, has_field, is_blank, leaves, value_in
from onetake.sources.row import Row, digested
from onetake.sources.scores import decimal_mark, read_score
from onetake.sources.times import read_times
from onetake.sources.vocabulary import last_name, plain_name
from onetake.sources.where import label_text, number_in
from onetake.text import listed, shortened

FEW_VALUES = 10_000  # so many different cells of a column are worth remembering
SAMPLE_ROWS = 500  # nested fields are looked for in so many

_MOST_PATHS = 2000
_LABEL = re.compile(r"(\D*)([0-9]{1,15})(\D*)")


class Columns:
    """Keeps the rows as JSON in a spool."""

    def __init__(self, rows: Iterable[Row], name: str, spool: Spool) -> None:
        self.name = name
        self.is_tree = False  # whether its records lie in the folders below the one given
        self.fields: dict[str, Any] = {}
        self._spool = spool
        self._origins: list[str] = []
        self._numbers = array("q")
        self._keys: list[str | None] = []
        digest = hashlib.sha256()
        for row in rows:
            spool.append(f"{encode(row.data)},".encode())
            self.fields.update(row.data)
            self._origins.append(row.origin)
            self._numbers.append(row.number or 0)
            self._keys.append(row.key)
            digest.update(digested(row))
        self.digest = digest.hexdigest()

    def __len__(self) -> int:
        return len(self._origins)

    def json(self, index: int) -> str:
        return self._spool[index][:-1].decode()

    def row(self, index: int, data: Any = None) -> Row:
        """The row's place in the source, with this data."""
        return Row(data, self._origins[index], self._numbers[index] or None, self._keys[index])

    def origin(self, index: int) -> str:
        return self._origins[index]

    def where(self, index: int) -> str:
        origin, number = self._origins[index], self._numbers[index]
        return f"{origin} {number}" if number else origin

    def rows(self) -> Iterator[Row]:
        return (self.row(index, data) for index, data in enumerate(self.data()))

    def holds(self, pattern: re.Pattern[bytes]) -> bool:
        """Whether it is anywhere in the rows' JSON, which is quicker than reading them."""
        return any(map(pattern.search, self._spool.chunks()))

    def at(self, index: int) -> Row:
        return self.row(index, json.loads(self.json(index)))

    def sample(self) -> Iterator[Row]:
        """Rows from all over the source. The step is uneven, as rows often come in cycles."""
        size = min(len(self), SAMPLE_ROWS)
        step = len(self) // size
        return (self.at(n * len(self) // size + n % step) for n in range(size))

    @cached_property
    def paths(self) -> list[str]:
        """Every field, and the nested values and objects that a sample of the rows has."""
        found = dict.fromkeys(self.fields)
        for row in self.sample():
            for leaf, _ in leaves(row.data) if len(found) < _MOST_PATHS else ():
                found[leaf], path = None, leaf.partition(".[")[0]
                while (path := path.rpartition(".")[0]) and path not in found:
                    if has_field(row, path):  # a key may have dots of its own
                        found[path] = None
        return list(found)

    def matching(self, pattern: re.Pattern[str]) -> list[str]:
        """The fields, at any depth but in no list, whose plain name this is."""
        return [p for p in self.paths if "[" not in p and pattern.fullmatch(last_name(p))]

    def named(self, *names: str) -> list[str]:
        """The fields that have one of these names, in any spelling."""
        found: dict[str, str] = {}
        for name in self.fields:
            if (plain := plain_name(name)) in names:
                found.setdefault(plain, name)
        return list(found.values())

    def values(self, name: str) -> list[Any]:
        """Each row's value. A row may lack the field, but not every row."""
        values: list[Any] = []
        texts: dict[str, str] = {}  # equal cells share their memory
        found = False
        for data in self.rows() if name in PLACES else self.data():
            try:
                value, found = field(data, name), True
            except KeyError:
                value = None
            if isinstance(value, str) and len(texts) < FEW_VALUES:
                value = texts.setdefault(value, value)
            values.append(value)
        if not found:
            raise InputError(f"{self.name} has no field {name!r}. {self.describe_fields()}")
        return values

    def describe_fields(self) -> str:
        return f"Its fields are {listed(self.paths, most=40) or 'none'}."

    def shown(self, index: int, name: str) -> str:
        """A cell, for a message."""
        value = value_in(self.at(index), name)
        return "" if value is None else shortened(mask_text(label_text(value)), 40)

    def show(self, rows: Sequence[int], *names: str | None) -> str:
        """The first few of these rows, with what they have in these fields."""
        shown = []
        for row in rows[:3]:
            cells = ", ".join(f"{name}={self.shown(row, name)!r}" for name in names if name)
            shown.append(f"{self.where(row)} ({cells})" if cells else self.where(row))
        return ", ".join(shown) + (f" and {len(rows) - 3:,} more" if rows[3:] else "")

    def data(self) -> Iterator[Any]:
        for chunk in self._spool.chunks():
            yield from json.loads(b"[%b]" % chunk[:-1])


def is_error(value: Any) -> bool:
    """Whether a cell of an error field is not empty. False and 0 are empty, as text too."""
    if isinstance(value, str):
        says_none = value.strip().lower() in ("no", "no error", "[]", "{}")
        return not (is_blank(value) or says_none or number_in(value) == 0)
    return any(map(is_error, value.values())) if isinstance(value, dict) else bool(value)


def gist(value: Any) -> str:
    """A question's text, without case or spacing, however its accents are encoded."""
    text = encode_sorted(value) if isinstance(value, dict | list) else label_text(value)
    return " ".join(normalize("NFC", text.casefold()).split())


def read_order(columns: Columns, name: str, time_format: str | None) -> list[Any]:
    """What to sort rows by: numbers, labels such as `run-2`, or times."""
    values = columns.values(name)
    if time_format is None and (numbers := read_numbers(values)):
        return numbers
    for row in (row for row, value in enumerate(values) if is_blank(value)):
        raise InputError(f"{columns.where(row)} has nothing in the --order-field. Fill it in.")
    labels = [_LABEL.fullmatch(str(value).strip()) for value in values]
    if all(labels) and len({label.group(1, 3) for label in labels if label}) == 1:
        return [float(label[2]) for label in labels if label]
    try:
        return read_times(values, columns.where, time_format)
    except InputError as error:
        raise InputError(f"the --order-field must hold all numbers or all times. {error}") from None


def read_numbers(values: Sequence[Any]) -> list[float] | None:
    """The values as numbers, if every one is."""
    read = lru_cache(FEW_VALUES)(partial(read_score, where="", decimal=decimal_mark(values)))
    try:
        numbers = list(map(read, values))
    except (InputError, TypeError):  # a list cannot be remembered, and is no number
        return None
    return None if None in numbers else cast("list[float]", numbers)
