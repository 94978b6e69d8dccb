"""Python's collections and data frames, read into rows."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any

from onetake import jsontext
from onetake.errors import InputError
from onetake.sources.arrow import arrow_rows
from onetake.sources.fields import id_text
from onetake.sources.row import Row


def given_rows(source: Any) -> Iterator[Row]:
    """The members of a Python collection, as they are. A mapping is keyed by id."""
    if _is_arrow(source):
        yield from arrow_rows(source)
        return
    if (polars := sys.modules.get("polars")) and isinstance(
        source, polars.DataFrame | polars.LazyFrame
    ):
        source = source.lazy().collect().iter_rows(named=True)
    elif hasattr(source, "to_dicts"):  # a data frame would otherwise give its columns
        source = source.to_dicts()
    elif hasattr(source, "columns") and hasattr(source, "to_dict"):
        named_index = any(name is not None for name in source.index.names)
        source = (source.reset_index() if named_index else source).to_dict("records")
    if isinstance(source, bytes | bytearray) or not _is_iterable(source):
        raise InputError(
            f"A source is a path, or an iterable of ids, paths or mappings, not {type(source)}."
        )
    if isinstance(source, Mapping):
        for number, (key, value) in enumerate(source.items(), 1):
            row = Row(value, "entry", number)
            yield row._replace(key=id_text(jsontext.plain(key, row.where), row))
        return
    unordered = isinstance(source, Set) and not hasattr(source, "mapping")  # a dict's keys have one
    for number, value in enumerate(sorted(source, key=str) if unordered else source, 1):
        yield Row(value, "entry", number)


def _is_arrow(source: object) -> bool:
    if not (pa := sys.modules.get("pyarrow")):
        return False
    kinds = [pa.Table, pa.RecordBatch, pa.RecordBatchReader, pa.Array, pa.ChunkedArray]
    if datasets := sys.modules.get("pyarrow.dataset"):
        kinds.append(datasets.Dataset)
    return isinstance(source, tuple(kinds))


def _is_iterable(source: object) -> bool:
    return isinstance(source, Iterable) or hasattr(source, "__getitem__")
