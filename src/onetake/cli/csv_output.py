"""CSV that spreadsheets and pandas both read as it was meant."""

import codecs
import csv
import json
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, TypeVar

from onetake.text import printable

Key = TypeVar("Key")

_JSON_COLUMNS = ("result", "config", "meta", "provenance", "details")


def print_csv(
    columns: Sequence[str],
    rows: Iterable[tuple[Mapping[str, Any], Mapping[Key, float]]],
    further_columns: Callable[[], Mapping[Key, str]] = dict,
) -> None:
    """Write UTF-8 to stdout, whatever the console's encoding.

    A row is a record, and numbers for the `further_columns`, which are named after the last row.
    Excel needs a byte-order mark to read other scripts, and plainer readers trip on one. So the
    rows wait in a file until the header is known, and whether all is ASCII.
    """
    with tempfile.TemporaryFile() as spool:
        count, ascii_only = 0, True
        for record, numbers in rows:
            cells = [_cell(column, record.get(column)) for column in columns]
            ascii_only = ascii_only and all(map(str.isascii, cells))
            pickle.dump((cells, numbers), spool)
            count += 1
        further = further_columns()
        header = [*columns, *(_cell("", name) for name in further.values())]
        spool.seek(0)
        writer = _writer(ascii_only=ascii_only and all(map(str.isascii, header)))
        writer.writerow(header)
        for _ in range(count):
            cells, numbers = pickle.load(spool)
            writer.writerow([*cells, *map(numbers.get, further)])


def print_table(*rows: Sequence[Any]) -> None:
    """The same for a small table, whose first row is its header."""
    cells = [[_cell("", value) for value in row] for row in rows]
    _writer(ascii_only=all(map(str.isascii, chain(*cells)))).writerows(cells)


def _writer(*, ascii_only: bool) -> Any:
    sys.stdout.flush()
    encoding = "utf-8" if ascii_only else "utf-8-sig"
    return csv.writer(codecs.getwriter(encoding)(sys.stdout.buffer))


def _cell(column: str, value: Any) -> str:
    if value is None:
        return ""
    if column in _JSON_COLUMNS or not isinstance(value, str):
        return json.dumps(value)
    text = printable(value, keep="\n")
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
