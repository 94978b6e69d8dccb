"""A source's rows, read a column at a time: what one cell means can depend on the others."""

import re
from collections.abc import Sequence
from typing import Any

from onetake.errors import InputError
from onetake.sources import Cell, Row, decimal_mark, field, read_score, read_times
from onetake.sources.fields import folded
from onetake.sources.row import MISSING
from onetake.text import listed

_LABEL = re.compile(r"(\D*)([0-9]{1,15})(\D*)")


class Columns:
    def __init__(self, rows: Sequence[Row], name: str) -> None:
        self.rows = rows
        self.name = name
        self.fields: dict[str, None] = dict.fromkeys(key for row in rows for key in row.data)

    def named(self, *names: str) -> list[str]:
        """The fields that have one of these names, in any spelling."""
        found: dict[str, str] = {}
        for name in self.fields:
            if (plain := plain_name(name)) in names:
                found.setdefault(plain, name)
        return list(found.values())

    def cells(self, name: str) -> list[Cell]:
        """Each row's cell. A row may lack the field, but not every row."""
        cells, found = [], False
        for row in self.rows:
            try:
                cells.append(Cell(field(row.data, name), row))
                found = True
            except KeyError:
                cells.append(Cell(None, row))
        if not found:
            raise InputError(f"{self.name} has no field {name!r}. {self.describe_fields()}")
        return cells

    def describe_fields(self) -> str:
        return f"Its fields are {listed(self.fields, most=30) or 'none'}."


def plain_name(text: str) -> str:
    """`Is First`, `is-first` and `isFirst` as `is_first`."""
    return folded(re.sub("(?<=[a-z])(?=[A-Z])|-", "_", text))


def read_order(cells: Sequence[Cell], time_format: str | None) -> list[Any]:
    """What to sort rows by: numbers, labels such as `run-2`, or times."""
    for cell in cells:
        if str(cell.value).strip().lower() in MISSING:
            raise InputError(f"{cell.where} has nothing in the --order-field. Fill it in.")
    if time_format is None and (numbers := read_numbers(cells)):
        return numbers
    labels = [_LABEL.fullmatch(str(cell.value).strip()) for cell in cells]
    if all(labels) and len({label.group(1, 3) for label in labels if label}) == 1:
        return [float(label[2]) for label in labels if label]
    try:
        return read_times(cells, time_format)
    except InputError as error:
        raise InputError(f"the --order-field must hold all numbers or all times. {error}") from None


def read_numbers(cells: Sequence[Cell]) -> list[float] | None:
    """The cells as numbers, if every one is."""
    decimal = decimal_mark(cell.value for cell in cells)
    numbers = []
    for cell in cells:
        try:
            number = read_score(cell.value, "", decimal=decimal)
        except InputError:
            return None
        if number is None:
            return None
        numbers.append(number)
    return numbers


def first_of(places: Sequence[str]) -> str:
    """For a message about several rows."""
    return places[0] + (f" and {len(places) - 1:,} more" if places[1:] else "")
