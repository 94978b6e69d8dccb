"""Which tool wrote a source, and which of its files hold results."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from fnmatch import fnmatch
from importlib import import_module
from itertools import islice
from pathlib import Path

from onetake.errors import InputError
from onetake.importing.options import ImportOptions
from onetake.importing.tools import junit
from onetake.importing.tools.files import ZIP, File
from onetake.importing.tools.reader import QUESTION, Reader, at
from onetake.sources.files import Excluded, list_folder
from onetake.sources.formats import STDIN, display_name, open_bytes, suffix
from onetake.sources.layout import TOOLS, Layout
from onetake.sources.lookup import is_file, is_folder, reading
from onetake.sources.rows import Source, describe, list_entries, locate, naturally
from onetake.text import listed

READERS: dict[str, Reader] = {
    name: import_module(f"{__package__}.{name.replace('-', '_')}").READER for name in TOOLS
}
_SIGNS = [(sign.split(), reader) for reader in READERS.values() for sign in reader.signs]
_PATTERNS = {pattern for reader in READERS.values() for pattern in reader.patterns}
_BESIDE = {pattern for reader in READERS.values() for pattern in reader.beside}

_DEPTH = 3  # of folders below the source: terminal-bench has RUN/TASK/TRIAL
_MOST_TRIED = 20  # files, to tell whose a folder is
_NEVER_TABLES = (".eval", ".xml")
_ONLY_TABLES = (".csv", ".tsv", ".parquet", ".xlsx")
_TABLES = (".json", ".jsonl", ".ndjson", *_ONLY_TABLES)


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
    # Naming the field that readers add is no sign of a plain table.
    named = [v for k, v in options.items() if "_field" in k or k in ("at", "id_hash", "wide")]
    is_table = any(each not in (None, False, QUESTION) for each in named)
    if not reader and (layout.format or (is_table and suffix(path) not in _NEVER_TABLES)):
        return None
    file = File(Path(path), display_name(path), options, set())
    if (entries := list_entries(path, Excluded())) is not None:
        given = [entry for _, entry in sorted(entries, key=lambda each: naturally(each[0]))]
        reader = reader or _whose_folder(_walk(given, file))
        return (reader, _files_of(reader, _walk(given, file), notices)) if reader else None
    if path != STDIN and is_file(path):
        reader = reader or _whose(file)
    elif reader:  # a pipe can be read only once, so it is never looked at
        file = file._replace(path=Path(stack.enter_context(tempfile.TemporaryDirectory()), "copy"))
        with reading(file.name), open_bytes(path) as pipe, open(file.path, "wb") as copy:
            shutil.copyfileobj(pipe, copy)
    return (reader, [file]) if reader else None


def _whose(file: File) -> Reader | None:
    """By one look at its start. No tool writes CSV or the like, so such a file is not opened."""
    start = None if suffix(file.name) in _ONLY_TABLES else file.outline()
    if start == ZIP:
        return READERS["inspect"] if suffix(file.name) == ".eval" else None
    if isinstance(start, str):
        return junit.READER if junit.ROOT.match(start) else None
    fitting = (r for paths, r in _SIGNS if all(at(start, path, ...) is not ... for path in paths))
    return next((reader for reader in fitting if not reader.unless(start)), None)


def _whose_folder(files: Iterable[tuple[File, int]]) -> Reader | None:
    """That of the first of a tool's files, unless a table lies among the entries themselves."""
    found, level, has_table = None, 0, False
    tried = ((file, depth) for file, depth in files if not depth or _fits(file, _PATTERNS))
    for file, depth in islice(tried, _MOST_TRIED):
        if found and depth > level:
            break
        reader, level = _whose(file), depth
        is_table = not reader and suffix(file.name) in _TABLES
        if is_table and not depth and not _fits(file, _BESIDE):
            return None
        found, has_table = found or reader, has_table or is_table
    # Tests' reports also lie about beside other results.
    return None if has_table and found is junit.READER else found


def _files_of(reader: Reader, files: Iterable[tuple[File, int]], notices: list[str]) -> list[File]:
    own, left_out = [], []
    for file, depth in files:
        is_data = not depth and suffix(file.name) in (*_TABLES, *_NEVER_TABLES)
        if is_data or _fits(file, reader.patterns):
            if _whose(file) is reader:
                own.append(file)
            elif depth or not _fits(file, reader.beside):
                left_out.append(file.name)
    if left_out:
        notices.append(f"left out {listed(left_out)}: not read as {reader.name}'s results")
    return own


def _walk(level: Iterable[Path], like: File) -> Iterator[tuple[File, int]]:
    """Each file and its depth, the nearest first."""
    for depth in range(_DEPTH + 1):
        folders = []
        for path in level:
            if is_file(path):
                yield like.beside(path), depth
            elif is_folder(path):
                folders.append(path)
        level = (path for folder in folders for _, path in list_folder(folder, Excluded()))


def _fits(file: File, patterns: Iterable[str]) -> bool:
    return any(fnmatch(file.path.name.removesuffix(".gz"), pattern) for pattern in patterns)
