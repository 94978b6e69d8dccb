"""Rows from Python and from Parquet as plain JSON, in which missing values are None.

onetake 0.1 stored NaN as the text "NaN". So a row that holds one also carries that `legacy`
reading, by which the items and attempts that were made from it then are still recognised.
"""

import contextlib
import math
import sys
from collections.abc import Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from onetake import jsontext
from onetake.errors import InputError
from onetake.sources.row import Row
from onetake.text import shortened

LEGACY_NAN = "NaN"

_WRITTEN_AS_TEXT = (date, time, timedelta, UUID)


def as_plain(row: Row) -> Row:
    """A private copy in plain JSON within the limits. Dates and times become ISO 8601 text."""
    where, has_nan = row.where, False

    def convert(value: Any, depth: int) -> Any:
        nonlocal has_nan
        if value is None or isinstance(value, str | int):
            return value
        if isinstance(value, float):
            has_nan |= math.isnan(value)
            return None if math.isnan(value) else value
        if depth >= jsontext.MAX_DEPTH:
            return jsontext.plain(value, where, depth)  # which refuses it
        if isinstance(value, dict | Mapping):
            copy = {_key(key): convert(each, depth + 1) for key, each in value.items()}
            return copy if len(copy) == len(value) else value  # which is refused
        if isinstance(value, list | tuple):
            return [convert(each, depth + 1) for each in value]
        if (pandas := sys.modules.get("pandas")) and (value is pandas.NA or value is pandas.NaT):
            return None
        if isinstance(value, _WRITTEN_AS_TEXT):
            return as_text(value)
        if isinstance(value, Decimal):
            return _number(value)
        return convert(value.tolist(), depth + 1) if hasattr(value, "tolist") else value

    data, legacy = _storable(convert(row.data, 0), where), None
    if has_nan:
        with contextlib.suppress(InputError):  # 0.1 refused this row, so nothing was made from it
            legacy = Row(jsontext.storable(row.data, where), row.origin, row.number, row.key)
    return Row(data, row.origin, row.number, row.key, legacy)


def as_text(value: date | time | timedelta | UUID) -> str:
    """Dates, times and durations are written as in ISO 8601."""
    if isinstance(value, timedelta):
        microseconds = (value.days * 86_400 + value.seconds) * 10**6 + value.microseconds
        return iso_duration(microseconds * 1000 + getattr(value, "nanoseconds", 0))  # pandas'
    return str(value) if isinstance(value, UUID) else value.isoformat()


def iso_duration(nanoseconds: int) -> str:
    """A minute and a half is `PT90S`."""
    seconds, rest = divmod(abs(nanoseconds), 10**9)
    number = f"{seconds}.{rest:09}".rstrip("0").rstrip(".")
    return f"{'-' if nanoseconds < 0 else ''}PT{number}S"


def _key(key: object) -> object:
    return as_text(key) if isinstance(key, _WRITTEN_AS_TEXT) else key


def _number(value: Decimal) -> int | float | str | None:
    """A decimal as a number, or as text if that would lose a digit."""
    if value.is_nan():
        return None
    if value == value.to_integral_value() and value.is_finite() and value.adjusted() < 100:
        return int(value)
    return float(value) if Decimal(repr(float(value))) == value else str(value)


def _storable(data: Any, where: str) -> Any:
    try:
        return jsontext.storable(data, where)
    except InputError:
        # Looked for only now, so that the rows that are sound cost no more.
        for name, value in data.items() if isinstance(data, dict) else ():
            jsontext.storable({name: value}, f"{where}, in the column {shortened(str(name))!r},")
        raise


def without_legacy_nan(value: Any) -> Any:
    """Plain JSON with None for each "NaN"."""
    if isinstance(value, dict):
        return {key: without_legacy_nan(each) for key, each in value.items()}
    if isinstance(value, list):
        return [without_legacy_nan(each) for each in value]
    return None if value == LEGACY_NAN else value
