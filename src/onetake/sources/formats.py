"""One file, or standard input, read in whichever format it has."""

import contextlib
import io
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import IO

from onetake.errors import InputError
from onetake.sources.arrow import read_parquet
from onetake.sources.decoding import BLOCK_CHARACTERS, read_blocks, split_lines
from onetake.sources.documents import read_json, read_records
from onetake.sources.fields import is_plainly_id
from onetake.sources.header import find_shape
from onetake.sources.layout import TOOLS, Layout
from onetake.sources.lookup import reading
from onetake.sources.row import Row
from onetake.sources.scanner import Scanner
from onetake.sources.tables import read_table, take_sample
from onetake.sources.workbooks import read_workbook

STDIN = "-"

_SUFFIXES = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
    ".xlsx": "xlsx",
    ".xlsm": "xlsx",
}
_OLD_OR_LOCKED = b"\xd0\xcf\x11\xe0"
_SIGNATURES = {b"PAR1\x15": "parquet", b"PK\x03\x04": "xlsx", _OLD_OR_LOCKED: "xlsx"}
_UNREAD_SUFFIXES = (".yaml", ".yml", ".toml", ".xml", ".html", ".py", ".ipynb", ".tar", ".tgz")
_JSON_START = re.compile(r'\s*(\{\s*["\'}]|\[\s*([\[{"\]]|-?\d+\s*(,|\]\s*\Z)))')


def read_file(
    path: str, layout: Layout, *, at: str | None, fields: bool, encodings: set[str] | None = None
) -> Iterator[Row]:
    """The rows of a file. `fields` says that rows with fields are expected, not bare ids."""
    name = display_name(path)
    if layout.format in TOOLS:
        raise InputError(
            f"--format {layout.format} is for `onetake import`, which also makes a pool of the "
            f"items in a tool's results. To read {name} as plain rows, leave --format out."
        )
    with reading(name), open_bytes(path) as stream:
        start = stream.peek(32) if isinstance(stream, io.BufferedReader) else b""
        signed = (kind for signature, kind in _SIGNATURES.items() if start.startswith(signature))
        kind = layout.format or next(signed, None) or _SUFFIXES.get(suffix(path))
        # A Git LFS pointer has the name of what it stands for, and `read_blocks` explains it.
        if kind in ("parquet", "xlsx") and not start.startswith(b"version https://git-lfs"):
            _check_start(start, name)
            yield from _read_binary(stream, name, kind, layout, at)
            return
        blocks = read_blocks(stream, name, layout.encoding, encodings)
        head = next(blocks, "")
        blocks = chain([head], blocks)
        if head.lstrip().startswith("```"):
            raise InputError(f"{name} starts with a Markdown code fence. Remove the ``` lines.")
        kind = kind or _guess(head, path, layout, fields)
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


def read_record_file(path: str, layout: Layout, encodings: set[str] | None = None) -> Iterator[Row]:
    """The JSON record that a file in a folder holds, or its array of records."""
    with reading(path), open_bytes(path) as stream:
        yield from read_records(
            Scanner(read_blocks(stream, path, layout.encoding, encodings), path)
        )


def display_name(path: str) -> str:
    return "standard input" if path == STDIN else path


def suffix(path: str) -> str:
    """The file's extension in lower case, looking past `.gz`."""
    return Path(path.lower().removesuffix(".gz")).suffix


def open_bytes(path: str) -> contextlib.AbstractContextManager[IO[bytes]]:
    if path != STDIN:
        return open(path, "rb")
    if sys.stdin is None:
        raise InputError("There is no standard input to read.")
    stream = getattr(sys.stdin, "buffer", None)  # a notebook's stand-in has none
    return contextlib.nullcontext(stream or io.BytesIO(sys.stdin.read().encode()))


def _check_start(start: bytes, name: str) -> None:
    if start.startswith(b"\x1f\x8b"):
        raise InputError(f"{name} is gzipped. Unpack it first.")
    if start.startswith(_OLD_OR_LOCKED):
        raise InputError(
            f"{name} is an Excel workbook that has a password, or is of the old .xls kind. "
            "Save it as .xlsx without a password, or as CSV."
        )


def _read_binary(
    stream: IO[bytes], name: str, kind: str, layout: Layout, at: str | None
) -> Iterator[Row]:
    """Both formats have their table of contents at the end, so a pipe is copied to a file."""
    with contextlib.ExitStack() as stack:
        if name == display_name(STDIN) or not stream.seekable():  # Windows' pipes claim to be
            pipe, stream = stream, stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(pipe, stream)
        if kind == "xlsx":
            yield from read_workbook(stream, name, layout, at)
        elif at is not None:
            raise InputError(f"{name} is Parquet, so it has no {at!r} to descend into.")
        else:
            yield from read_parquet(stream, name)


def _guess(head: str, path: str, layout: Layout, fields: bool) -> str:
    """The format of a file whose name does not tell. It is a list of ids unless it shows more."""
    name = display_name(path)
    if suffix(path) in _UNREAD_SUFFIXES:
        raise InputError(
            f"{name} is not a kind of file that onetake reads rows from. Give CSV, JSON, JSON "
            "Lines, Parquet, a workbook, a list of ids or a folder of files; or give --format if "
            "it is one of those."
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
