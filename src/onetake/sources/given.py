"""Python's collections and data frames, read into rows."""

from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any

from onetake import jsontext
from onetake.errors import InputError
from onetake.sources.fields import id_text
from onetake.sources.row import Row


def given_rows(source: Any) -> Iterator[Row]:
    """The members of a Python collection, as they are. A mapping is keyed by id."""
    if hasattr(source, "to_dicts"):  # Polars; a data frame would otherwise give its columns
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


def _is_iterable(source: object) -> bool:
    return isinstance(source, Iterable) or hasattr(source, "__getitem__")
