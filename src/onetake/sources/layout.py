"""The settings that settle what a file leaves open."""

import io
from dataclasses import dataclass

from onetake.errors import InputError

FORMATS = ("csv", "tsv", "json", "jsonl", "ids", "parquet", "xlsx")
TOOLS = ("inspect", "lm-eval", "swe-bench", "terminal-bench", "harbor", "promptfoo", "junit")


@dataclass(frozen=True, slots=True, kw_only=True)
class Layout:
    """How a file is laid out. Whatever is left as None is worked out from the file.

    Args:
        format: `csv`, `tsv`, `json`, `jsonl`, `parquet`, `xlsx`, or `ids` for one id on each line.
            For an import, also the tool that wrote it, such as `lm-eval`.
        encoding: The name of a codec, such as `cp1251`. A byte-order mark overrides it.
        delimiter: The one character between a table's cells.
        quotes: Whether double quotes enclose cells. False makes them ordinary characters.
        header_line: The line that names the columns, counted from 1. With 0 there is none, and
            they are `column 1`, `column 2` and so on.
        footer_rows: How many rows to drop from a table's end. 0 keeps a row named `Total`.
        decimal: The decimal mark of scores, `"."` or `","`.
        items_at: The dotted path to the rows inside a JSON document, or a workbook's sheet.
            A final `"."` says that the keys there are the ids.

    Raises:
        InputError: A value is none of these.

    Example:
        layout = onetake.Layout(encoding="cp1251", delimiter=";", header_line=3)
        registry = onetake.Registry("results", items="pool.csv", layout=layout)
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
        if self.format not in (None, *(known := FORMATS + TOOLS)):
            raise InputError(f"The format {self.format!r} is not one of {', '.join(known)}.")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise InputError(f"{self.delimiter!r} cannot be a delimiter. Give one character.")
        if self.header_line is not None and self.header_line < 0:
            raise InputError("The header line is counted from 1, and 0 says that there is none.")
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
