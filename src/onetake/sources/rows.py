"""Any source, read into rows."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import unquote

from onetake.errors import InputError
from onetake.masking import mask_text
from onetake.sources import files
from onetake.sources.fields import find_field
from onetake.sources.formats import STDIN, display_name, read_file, read_record_file, suffix
from onetake.sources.given import given_rows
from onetake.sources.keyed import Wrapper, is_wrapper
from onetake.sources.layout import Layout
from onetake.sources.lookup import exists, is_file, is_folder, is_pattern
from onetake.sources.missing import as_plain
from onetake.sources.row import MAX_ROWS, Row
from onetake.sources.trees import record_files
from onetake.system.storage.user_paths import expand_home
from onetake.text import notice, shortened

Source: TypeAlias = str | os.PathLike[str] | Iterable[Any]


def read_rows(
    source: Source,
    *,
    at: str | None = None,
    layout: Layout | None = None,
    encodings: set[str] | None = None,
) -> Iterator[Row]:
    """The records of a table, a JSON file, a folder or glob of JSON files, or an iterable.

    Each row's `data` is a dict. `at` is the dotted path to the records inside a JSON document.
    The codec of each text file is added to `encodings` once it has been read.
    Bad input, an empty source included, raises InputError when the reading reaches it.
    """
    count, rows = 0, _any_rows(source, at, layout or Layout(), encodings)
    for count, row in enumerate(_with_fields(rows), 1):
        if count > MAX_ROWS:
            raise InputError(f"{describe(source)} is over the limit of {MAX_ROWS:,} rows.")
        yield row
    if not count:
        raise InputError(f"{describe(source)} has no rows.")


def describe(source: Source) -> str:
    """The source's name in a message."""
    if isinstance(source, str | os.PathLike):
        return display_name(os.fspath(source))
    return f"The {type(source).__name__} given"


def locate(source: str | os.PathLike[str]) -> str:
    """The source as a path or pattern, with `~` expanded: PowerShell and Python leave it."""
    path = os.fspath(source)
    if path == STDIN or exists(path):
        return path
    if "://" in path:
        raise InputError(f"{mask_text(path)} is a URL. Download it, and give the file.")
    expanded = expand_home(path)
    if "\0" in path or not (exists(expanded) or is_pattern(expanded)):
        raise InputError(
            f"There is no file or folder {shortened(path, 300)!r}. Give a folder, a glob, a file "
            "of ids or rows, or - for standard input.",
            path=path,
        )
    return expanded


def list_entries(path: str, excluded: files.Excluded) -> Iterator[tuple[str, Path]] | None:
    """The entries of a folder or the matches of a glob. None if `path` is one file."""
    if path != STDIN and is_folder(path):
        return files.list_folder(Path(path), excluded)
    if path != STDIN and not exists(path):
        return files.list_matches(path, excluded)
    return None


def descend(source: Any, at: str | None) -> Any:
    """What a source from Python holds at a path, unless that is a wrapper."""
    name = describe(source)
    if at is not None and at.strip("."):
        source = find_field(Row(source, name), at.strip("."))
        if isinstance(source, str):  # whose letters would pass for ids
            raise InputError(f"The mapping given has a single value at {at!r}, not rows.")
    if isinstance(source, Mapping) and not (at or "").endswith(".") and is_wrapper(source):
        raise Wrapper(name, source, at)
    return source


def _any_rows(
    source: Source, at: str | None, layout: Layout, encodings: set[str] | None
) -> Iterator[Row]:
    if not isinstance(source, str | os.PathLike):
        yield from map(as_plain, given_rows(descend(source, at)))
        return
    path = locate(source)
    entries = list_entries(path, files.Excluded())
    if entries is None:
        yield from read_file(path, layout, at=at, fields=True, encodings=encodings)
        return
    if is_folder(path):
        found = record_files(Path(path), [entry for _, entry in entries], layout)
        entries = ((files.portable(each.relative_to(path).as_posix()), each) for each in found)
    for name, entry in sorted(entries, key=lambda e: naturally(e[0])):
        file = str(entry)
        if is_file(file) and suffix(file) == ".json" and at is None:
            yield from read_record_file(file, layout, encodings)
        elif is_file(file):
            rows, more = (
                read_file(file, layout, at=at, fields=True, encodings=encodings),
                _partitions(name),
            )
            yield from (row._replace(data=more | row.data) for row in rows) if more else rows
        else:
            notice(f"leaving out {file}, which is not a .json file")


def _partitions(name: str) -> dict[str, str | None]:
    """The columns that Parquet keeps in folders' names, as in `model=a/part-0.parquet`."""
    pairs = re.findall("([^/=]+)=([^/]*)/", name) if suffix(name) == ".parquet" else []
    return {unquote(k): None if v == "__HIVE_DEFAULT_PARTITION__" else unquote(v) for k, v in pairs}


def naturally(name: str) -> list[Any]:
    """Sorts `try-2.json` before `try-10.json`, and `try.json` before both."""
    parts = re.split("([0-9]+)", name.removesuffix(".gz").removesuffix(".json"))
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _with_fields(rows: Iterable[Row]) -> Iterator[Row]:
    """`{"a": 1}` and `{"a": [1, 0]}` hold one result for `a`, and two."""
    for row in rows:
        if isinstance(row.data, dict):
            yield row
        elif row.key is None:
            raise InputError(f"{row.where} is {shortened(repr(row.data))}, not a row with fields.")
        else:
            for value in row.data if isinstance(row.data, list) else [row.data]:
                yield row._replace(data=value if isinstance(value, dict) else {"value": value})
