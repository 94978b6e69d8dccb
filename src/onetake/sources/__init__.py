"""Folders and tables, read into items and rows."""

from onetake.sources.fields import (
    IdField,
    check_id,
    field,
    find_field,
    find_id_field,
    has_field,
    row_id,
)
from onetake.sources.files import check_unchanged, line_end_advice
from onetake.sources.item import Item
from onetake.sources.layout import Layout
from onetake.sources.pools import read_items
from onetake.sources.row import Cell, Row, digest_data, digest_rows
from onetake.sources.rows import Source, read_rows
from onetake.sources.scores import decimal_mark, read_score
from onetake.sources.times import read_times
from onetake.sources.where import rows_where

__all__ = [
    "Cell",
    "IdField",
    "Item",
    "Layout",
    "Row",
    "Source",
    "check_id",
    "check_unchanged",
    "decimal_mark",
    "digest_data",
    "digest_rows",
    "field",
    "find_field",
    "find_id_field",
    "has_field",
    "line_end_advice",
    "read_items",
    "read_rows",
    "read_score",
    "read_times",
    "row_id",
    "rows_where",
]
