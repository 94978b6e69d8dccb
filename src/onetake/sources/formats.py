"""One file, or standard input, read in whichever format it has."""

import contextlib
import io
import re
import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import IO

from onetake.errors import InputError
from onetake.sources.decoding import BLOCK_CHARACTERS, read_blocks, split_lines
from onetake.sources.documents import read_json, read_records
from onetake.sources.fields import is_plainly_id
from onetake.sources.header import find_shape
from onetake.sources.layout import Layout
from onetake.sources.lookup import reading
from onetake.sources.row import Row
from onetake.sources.scanner import Scanner
from onetake.sources.tables import read_table, take_sample

STDIN = "-"

_SUFFIXES = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
}
_UNREAD_SUFFIXES = (".yaml", ".yml", ".toml", ".xml", ".html", ".py", ".ipynb", ".tar", ".tgz")
_JSON_START = re.compile(r'\s*(\{\s*["\'}]|\[\s*([\[{"\]]|-?\d+\s*(,|\]\s*\Z)))')


def read_file(path: str, layout: Layout, *, at: str | None, fields: bool) -> Iterator[Row]:
    """The rows of a file. `fields` says that rows with fields are expected, not bare ids."""
    name = display_name(path)
    with reading(name), _open(path) as stream:
        blocks = read_blocks(stream, name, layout.encoding)
        head = next(blocks, "")
        blocks = chain([head], blocks)
        if head.lstrip().startswith("```"):
            raise InputError(f"{name} starts with a Markdown code fence. Remove the ``` lines.")
        kind = layout.format or _SUFFIXES.get(suffix(path)) or _guess(head, path, layout, fields)
        if kind in ("json", "jsonl"):
            yield from read_json(Scanner(blocks, name), lines=kind == "jsonl", at=at)
        elif at is not None:
            raise InputError(f"{name} is not JSON, so it has no {at!r} to descend into.")
        elif kind == "ids":
            lines, origin = map(str.strip, split_lines(blocks, name)), f"{name} line"
            yield from (Row(text, origin, line) for line, text in enumerate(lines, 1) if text)
        else:
            usual = "\t" if kind == "tsv" else ","
            yield from read_table(split_lines(blocks, name), name, layout, usual)


def read_record_file(path: str, layout: Layout) -> Iterator[Row]:
    """The JSON record that a file in a folder holds, or its array of records."""
    with reading(path), _open(path) as stream:
        yield from read_records(Scanner(read_blocks(stream, path, layout.encoding), path))


def display_name(path: str) -> str:
    return "standard input" if path == STDIN else path


def suffix(path: str) -> str:
    """The file's extension in lower case, looking past `.gz`."""
    return Path(path.lower().removesuffix(".gz")).suffix


def _open(path: str) -> contextlib.AbstractContextManager[IO[bytes]]:
    if path != STDIN:
        return open(path, "rb")
    if sys.stdin is None:
        raise InputError("There is no standard input to read.")
    stream = getattr(sys.stdin, "buffer", None)  # a notebook's stand-in has none
    return contextlib.nullcontext(stream or io.BytesIO(sys.stdin.read().encode()))


def _guess(head: str, path: str, layout: Layout, fields: bool) -> str:
    """The format of a file whose name does not tell. It is a list of ids unless it shows more."""
    name = display_name(path)
    if suffix(path) in _UNREAD_SUFFIXES:
        raise InputError(
            f"{name} is not a kind of file that onetake reads rows from. Give CSV, JSON, JSON "
            "Lines, a list of ids or a folder of files; or give --format if it is one of those."
        )
    if _JSON_START.match(head):
        return "json"
    if fields or layout.delimiter or layout.header_line:
        return "csv"
    whole_lines = head if len(head) < BLOCK_CHARACTERS else head.rpartition("\n")[0]
    sample = take_sample(split_lines([whole_lines], name), layout)
    shape = find_shape(sample, layout)
    if shape.names_an_id and shape.regularity > 0.5:
        return "csv"
    regular = len(shape.names) > 1 and shape.regularity == 1 and len(sample) > 1
    columns = regular and all(shape.names) and (shape.delimiter == "\t" or suffix(path) != ".txt")
    if columns or is_plainly_id("".join(shape.names)):
        raise InputError(
            f"{name} could be a table with a header, or a list with one id a line. "
            "Say which with --format csv or --format ids."
        )
    return "ids"
