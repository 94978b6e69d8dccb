"""Rows from Python and from Parquet as plain JSON, in which missing values are None.

onetake 0.1 stored NaN as the text "NaN", so what it made is compared with that in mind.
"""

import math
import sys
from collections.abc import Mapping
from typing import Any

from onetake import jsontext
from onetake.errors import InputError
from onetake.sources.row import Row
from onetake.text import shortened

LEGACY_NAN = "NaN"


def as_plain(row: Row) -> Row:
    """A private copy in plain JSON within the limits. Dates and times become ISO 8601 text."""
    where = row.where

    def convert(value: Any, depth: int) -> Any:
        if value is None or isinstance(value, str | int):
            return value
        if isinstance(value, float):
            return None if math.isnan(value) else value
        if depth >= jsontext.MAX_DEPTH:
            return jsontext.plain(value, where, depth)  # which refuses it
        if isinstance(value, dict | Mapping):
            return {key: convert(each, depth + 1) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [convert(each, depth + 1) for each in value]
        if (pandas := sys.modules.get("pandas")) and (value is pandas.NA or value is pandas.NaT):
            return None
        return convert(value.tolist(), depth + 1) if hasattr(value, "tolist") else value

    return row._replace(data=_storable(convert(row.data, 0), where))


def _storable(data: Any, where: str) -> Any:
    try:
        return jsontext.storable(data, where)
    except InputError:
        # Looked for only now, so that the rows that are sound cost no more.
        for name, value in data.items() if isinstance(data, dict) else ():
            jsontext.storable({name: value}, f"{where}, in the column {shortened(str(name))!r},")
        raise


def as_first_stored(row: Row) -> Row:
    """The row as onetake 0.1 would have read it, if each None in it was a NaN."""
    return row._replace(data=_replaced(row.data, None, LEGACY_NAN))


def without_legacy_nan(value: Any) -> Any:
    """Plain JSON with None for each "NaN"."""
    return _replaced(value, LEGACY_NAN, None)


def _replaced(value: Any, old: str | None, new: str | None) -> Any:
    if isinstance(value, dict):
        return {key: _replaced(each, old, new) for key, each in value.items()}
    if isinstance(value, list):
        return [_replaced(each, old, new) for each in value]
    return new if value == old else value
