"""CSV that spreadsheets and pandas both read as it was meant."""

import codecs
import csv
import json
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from onetake.text import printable

_JSON_COLUMNS = ("result", "config", "meta", "provenance", "details")


def print_csv(columns: Sequence[str], records: Iterable[Mapping[str, Any]]) -> None:
    """Write UTF-8 to stdout, whatever the console's encoding.

    Excel needs a byte-order mark to read other scripts, and plainer readers trip on one. So the
    text waits in a file until it is known whether it is all ASCII.
    """
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as spool:
        writer, ascii_only = csv.writer(spool), True
        writer.writerow(columns)
        for record in records:
            cells = [_cell(column, record.get(column)) for column in columns]
            ascii_only = ascii_only and all(map(str.isascii, cells))
            writer.writerow(cells)
        spool.seek(0)
        sys.stdout.flush()
        sys.stdout.buffer.write(b"" if ascii_only else codecs.BOM_UTF8)
        sys.stdout.buffer.writelines(line.encode() for line in spool)


def _cell(column: str, value: Any) -> str:
    if value is None:
        return ""
    if column in _JSON_COLUMNS or not isinstance(value, str):
        return json.dumps(value)
    text = printable(value, keep="\n")
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
