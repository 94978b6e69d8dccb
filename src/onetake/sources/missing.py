"""Rows from Python and from Parquet as plain JSON, in which missing values are None."""

import math
import sys
from collections.abc import Mapping
from typing import Any

from onetake import jsontext
from onetake.errors import InputError
from onetake.sources.row import Row
from onetake.text import shortened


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


def with_nan(value: Any) -> Any:
    """Plain JSON with "NaN" for each None, which is how format 1 holds a missing value."""
    if isinstance(value, dict):
        return {key: with_nan(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(with_nan, value))
    return "NaN" if value is None else value
