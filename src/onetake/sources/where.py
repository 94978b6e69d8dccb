"""`--where`: when a field has a wanted value, and the rows of a source that do."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from onetake.errors import InputError
from onetake.jsontext import encode_sorted, plain
from onetake.sources.fields import EMPTY, has_field, look_up
from onetake.sources.row import Row
from onetake.text import counted, listed, notice, shortened

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?", re.ASCII)
_TRUTHS = {"true": 1, "false": 0}
_MOST_NOTED = 1000


def rows_where(rows: Iterable[Row], where: Mapping[str, Any] | None, source: str) -> Iterator[Row]:
    """The rows that have a wanted value in every field of `where`. `source` is for messages.

    A field that no row has, or a choice of no row, raises InputError once all have been read.
    """
    wanted = {} if where is None else check_where(where)
    if not wanted:
        yield from rows
        return
    seen = _Seen(wanted)
    chosen, near_misses, first_miss = 0, 0, ""
    for row in rows:
        values = {name: look_up(row, "data", name) for name in wanted}
        seen.note(row, values)
        unmet = [n for n in wanted if not any(matches(values[n], each) for each in wanted[n])]
        if not unmet:
            chosen += 1
            yield row
        elif all(_nearly_matches(values[name], wanted[name]) for name in unmet):
            near_misses += 1
            first_miss = first_miss or f"{row.where}, with {shortened(repr(values[unmet[0]]))}"
    if seen.rows and (seen.unknown or not chosen):
        raise seen.refusal(source)
    if near_misses:
        notice(
            f"--where left out {counted(near_misses, 'row')} whose value is only spelled "
            f"differently, such as {first_miss}. To take those too, give that value as well."
        )


def check_where(where: object) -> dict[str, list[Any]]:
    """Each field, and the values of which it must have one."""
    if not isinstance(where, Mapping):
        raise InputError(f"where maps fields to values, as in {{'split': 'test'}}, not {where!r}.")
    return {
        check_field(name, "where"): plain(
            list(wanted) if isinstance(wanted, list | tuple | set | frozenset) else [wanted],
            f"the value for {name!r}",
        )
        for name, wanted in where.items()
    }


def check_field(name: object, option: str) -> str:
    if not isinstance(name, str) or not name:
        raise InputError(f"{option} needs a field's name, such as 'category', not {name!r}.")
    return name


def matches(value: Any, wanted: Any) -> bool:
    """A command line and a CSV file hold only text, so text can match a number or a bool."""
    if value is None or wanted in EMPTY:
        return value is None and wanted in EMPTY
    if label_text(value) == label_text(wanted):
        return True
    if isinstance(value, str) == isinstance(wanted, str):
        return False
    text, other = (value, wanted) if isinstance(value, str) else (wanted, value)
    number = number_in(text)
    return number is not None and abs(number) < 2**53 and number == other


def label_text(value: Any) -> str:
    """7, 7.0 and "7" are one label."""
    if isinstance(value, str):
        return value
    return encode_sorted(int(value) if isinstance(value, float) and value.is_integer() else value)


def number_in(text: str) -> float | None:
    """The number that a cell spells, with `true` as 1 and `false` as 0."""
    text = text.strip().lower()
    return float(text) if len(text) < 400 and _NUMBER.fullmatch(text) else _TRUTHS.get(text)


def _nearly_matches(value: Any, options: list[Any]) -> bool:
    return isinstance(value, str) and _roughly(value) in map(_roughly, map(label_text, options))


def _roughly(text: str) -> str:
    """Without case, outer spaces, a final full stop, and forms of one letter."""
    return unicodedata.normalize("NFKC", text).casefold().strip().rstrip(".")


class _Seen:
    """Enough of the rows' fields and values to say what could have been asked for."""

    def __init__(self, wanted: dict[str, list[Any]]) -> None:
        self.rows = 0
        self.unknown = list(wanted)
        self._wanted = wanted
        self._fields: dict[str, Any] = {}
        self._values: dict[str, set[str]] = {name: set() for name in wanted}

    def note(self, row: Row, values: dict[str, Any]) -> None:
        self.rows += 1
        if self.unknown:
            places = (row, {"data": row.data})
            self.unknown = [n for n in self.unknown if not any(has_field(p, n) for p in places)]
            if isinstance(row.data, dict) and len(self._fields) < _MOST_NOTED:
                self._fields.update(dict.fromkeys(row.data))
        for name, value in values.items():
            if value is not None and len(self._values[name]) < _MOST_NOTED:
                self._values[name].add(shortened(label_text(value)))

    def refusal(self, source: str) -> InputError:
        if self.unknown:
            fields = f"Its fields are {listed(self._fields, most=30)}."
            return InputError(
                f"{source} has no field {listed(self.unknown)} for --where (where=). "
                + (fields if self._fields else "It has no rows with fields.")
            )
        asked = (f"{n}={' or '.join(map(label_text, each))}" for n, each in self._wanted.items())
        found = (
            f"The values of {name!r} {'are' if len(texts) < _MOST_NOTED else 'include'} "
            f"{listed(sorted(texts), most=20) or 'all blank'}."
            for name, texts in self._values.items()
        )
        return InputError(f"{source} has no row with {' and '.join(asked)}. {' '.join(found)}")
