"""Which tool wrote a source, and which of its files hold results."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from fnmatch import fnmatch
from itertools import islice
from pathlib import Path

from onetake.errors import InputError
from onetake.importing.options import ImportOptions
from onetake.importing.tools import (
    harbor,
    inspect,
    junit,
    lm_eval,
    promptfoo,
    swe_bench,
    terminal_bench,
)
from onetake.importing.tools.files import ZIP, File
from onetake.importing.tools.reader import QUESTION, Reader
from onetake.sources import Layout, Source
from onetake.sources.files import Excluded, list_folder
from onetake.sources.formats import STDIN, display_name, open_bytes, suffix
from onetake.sources.lookup import is_file, is_folder, reading
from onetake.sources.rows import describe, list_entries, locate, naturally
from onetake.sources.where import check_where
from onetake.text import listed

_MODULES = (inspect, lm_eval, swe_bench, terminal_bench, harbor, promptfoo, junit)
READERS: dict[str, Reader] = {module.READER.name: module.READER for module in _MODULES}

_DEPTH = 3  # of folders below the source: terminal-bench has RUN/TASK/TRIAL
_MOST_TRIED = 20  # files, to tell whose a folder is
_NEVER_TABLES = (".eval", ".xml")
_TABLES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".parquet", ".xlsx")


def find_files(
    source: Source, options: ImportOptions, stack: contextlib.ExitStack, notices: list[str]
) -> tuple[Reader, list[File]] | None:
    """None if the source is to be read as a plain table. `stack` keeps the copy of a pipe."""
    layout = options.get("layout") or Layout()
    reader = READERS.get(layout.format or "")
    if not isinstance(source, str | os.PathLike):
        if reader:
            raise InputError(f"{describe(source)} is no file, which {reader.name}'s format needs.")
        return None
    path = locate(source)
    is_table = _names_fields(options) and suffix(path) not in _NEVER_TABLES
    if not reader and (layout.format or is_table):
        return None
    where = options.get("where")
    one = File(Path(path), display_name(path), layout.encoding, check_where(where or {}))
    entries = list_entries(path, Excluded())
    if entries is not None:
        given = [entry for _, entry in sorted(entries, key=lambda each: naturally(each[0]))]
        reader = reader or _whose_folder(given, one)
        return (reader, _files_of(reader, given, one, notices)) if reader else None
    if path == STDIN or not is_file(path):  # it can be read only once, so it is not looked at
        return (reader, [_copied(one, path, stack)]) if reader else None
    reader = reader or _whose(one)
    return (reader, [one]) if reader else None


def _names_fields(options: ImportOptions) -> bool:
    """Naming the field that readers add is no sign of a plain table."""
    names = (key for key in options if "_field" in key or key in ("at", "id_hash", "wide"))
    return any(options.get(name) not in (None, False, QUESTION) for name in names)


def _whose(file: File) -> Reader | None:
    start = file.outline()
    if start == ZIP and suffix(file.name) != ".eval":
        return None  # a workbook is one, too
    return next((reader for reader in READERS.values() if reader.recognises(start)), None)


def _whose_folder(given: list[Path], like: File) -> Reader | None:
    """That of the first of a tool's files, unless a table lies among the entries themselves."""
    patterns = {pattern for reader in READERS.values() for pattern in reader.patterns}
    beside = {pattern for reader in READERS.values() for pattern in reader.beside}
    found, level, has_table = None, 0, False
    tried = (each for each in _walk(given) if not each[1] or _fits(each[0], patterns))
    for path, depth in islice(tried, _MOST_TRIED):
        if found and depth > level:
            break
        reader, level = _whose(like._replace(path=path, name=str(path))), depth
        is_table = not reader and suffix(path.name) in _TABLES
        if is_table and not depth and not _fits(path, beside):
            return None
        found, has_table = found or reader, has_table or is_table
    # Tests' reports also lie about beside other results.
    return None if has_table and found is junit.READER else found


def _files_of(reader: Reader, given: list[Path], like: File, notices: list[str]) -> list[File]:
    files, left_out = [], []
    for path, depth in _walk(given):
        fits = _fits(path, reader.patterns)
        if fits or (not depth and suffix(path.name) in (*_TABLES, *_NEVER_TABLES)):
            file = like._replace(path=path, name=str(path))
            if _whose(file) is reader:
                files.append(file)
            elif depth or not _fits(path, reader.beside):
                left_out.append(file.name)
    if left_out:
        notices.append(f"left out {listed(left_out)}: not read as {reader.name}'s results")
    return files


def _walk(entries: list[Path]) -> Iterator[tuple[Path, int]]:
    """Each file and its depth, the nearest first."""
    level: Iterable[Path] = entries
    for depth in range(_DEPTH + 1):
        folders = []
        for path in level:
            if is_file(path):
                yield path, depth
            elif is_folder(path):
                folders.append(path)
        level = (path for folder in folders for _, path in list_folder(folder, Excluded()))


def _fits(path: Path, patterns: Iterable[str]) -> bool:
    return any(fnmatch(path.name.removesuffix(".gz"), pattern) for pattern in patterns)


def _copied(file: File, path: str, stack: contextlib.ExitStack) -> File:
    copy = Path(stack.enter_context(tempfile.TemporaryDirectory()), "copy")
    with reading(file.name), open_bytes(path) as pipe, open(copy, "wb") as target:
        shutil.copyfileobj(pipe, target)
    return file._replace(path=copy)
