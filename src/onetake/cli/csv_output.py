"""CSV that spreadsheets and pandas both read as it was meant."""

import codecs
import csv
import json
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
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
        sys.stdout.flush()
        encoding = "utf-8" if ascii_only and all(map(str.isascii, header)) else "utf-8-sig"
        writer = csv.writer(codecs.getwriter(encoding)(sys.stdout.buffer))
        writer.writerow(header)
        for _ in range(count):
            cells, numbers = pickle.load(spool)
            writer.writerow([*cells, *map(numbers.get, further)])


def _cell(column: str, value: Any) -> str:
    if value is None:
        return ""
    if column in _JSON_COLUMNS or not isinstance(value, str):
        return json.dumps(value)
    text = printable(value, keep="\n")
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
