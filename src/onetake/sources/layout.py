"""The settings that settle what a file leaves open."""

import io
from dataclasses import dataclass

from onetake.errors import InputError

FORMATS = ("csv", "tsv", "json", "jsonl", "ids")


@dataclass(frozen=True, slots=True, kw_only=True)
class Layout:
    """How a file is laid out. Whatever is left as None is worked out from the file.

    `header_line` counts from 1. `footer_rows` is the number of rows to drop from a table's end.
    `quotes` says whether a table's double quotes enclose cells. `decimal` is the decimal mark of
    scores. `items_at` is the dotted path to a pool inside a JSON document.
    """

    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    quotes: bool | None = None
    header_line: int | None = None
    footer_rows: int | None = None
    decimal: str | None = None
    items_at: str | None = None

    def __post_init__(self) -> None:
        if self.format not in (None, *FORMATS):
            raise InputError(f"The format {self.format!r} is not one of {', '.join(FORMATS)}.")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise InputError(f"{self.delimiter!r} cannot be a delimiter. Give one character.")
        if self.header_line is not None and self.header_line < 1:
            raise InputError("The header line is counted from 1.")
        if self.footer_rows is not None and self.footer_rows < 0:
            raise InputError("The number of footer rows cannot be negative.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark is '.' or ',', not {self.decimal!r}.")
        if self.encoding is not None:
            try:
                io.TextIOWrapper(io.BytesIO(), self.encoding)
            except (LookupError, ValueError):
                raise InputError(
                    f"{self.encoding!r} is not a known text encoding. "
                    "Use a name such as utf-8, cp1252, cp1251, gbk or shift_jis."
                ) from None
