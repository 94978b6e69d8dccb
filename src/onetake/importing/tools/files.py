"""One of a tool's files: a cheap look at its start, and its content."""

import contextlib
from collections.abc import Collection, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from onetake.errors import InputError
from onetake.importing.options import ImportOptions
from onetake.sources.decoding import read_blocks
from onetake.sources.documents import read_json
from onetake.sources.layout import Layout
from onetake.sources.lookup import is_file, matches, reading
from onetake.sources.row import Row
from onetake.sources.scanner import Scanner

ZIP = "a zip archive"

_OUTLINE_BLOCKS = 16  # a million characters
_DEPTH = 3  # every tool's results lie within so many levels of a document


class File(NamedTuple):
    """`name` is for messages. `options` are the import's, and `encodings` those read so far."""

    path: Path
    name: str
    options: ImportOptions
    encodings: set[str]

    def others(self, *pattern: str) -> list["File"]:
        """The files that fit a glob's parts, starting from this one's folder."""
        found = sorted(filter(is_file, matches(self.path.parent, pattern)))
        return [self.beside(path) for path in found]

    def beside(self, path: Path) -> "File":
        """Another file of the same import."""
        return self._replace(path=path, name=str(path))

    def outline(self) -> Any:
        """The first JSON record, or as much of it as is near the start; else the first text."""
        with reading(self.name), open(self.path, "rb") as stream:
            if stream.peek(4).startswith(b"PK\x03\x04"):
                return ZIP
            start = stream.tell()
            # Only names are looked at, so the code page need not be found.
            blocks = read_blocks(stream, self.name, self._encoding or "latin-1")
            try:
                head = next(blocks, "")
                scanner = Scanner(chain([head], islice(blocks, _OUTLINE_BLOCKS)), self.name)
                if scanner.peek() == "[":
                    next(scanner.members(), None)
                return scanner.start(_DEPTH)[0] if scanner.peek() == "{" else head
            except InputError:
                return None  # reading it will say what is wrong
            finally:
                stream.seek(start)  # on macOS, /dev/stdin shares its position with the original

    def text(self) -> str:
        with self._blocks() as blocks:
            return "".join(blocks)

    def rows(self) -> Iterator[Row]:
        """The records of JSON Lines, or of an array."""
        with self._blocks() as blocks:
            yield from read_json(Scanner(blocks, self.name), lines=True, at=None)

    def document(self, without: Collection[str] = (), depth: int = _DEPTH) -> Any:
        """The JSON document, however large. Members of these names, to that depth, are not kept."""
        with self._blocks() as blocks:
            scanner = Scanner(blocks, self.name)
            document = _read(scanner, without, depth)
            if scanner.peek():
                raise scanner.invalid("more follows the end of the document")
            return document

    @property
    def _encoding(self) -> str | None:
        return (self.options.get("layout") or Layout()).encoding

    @contextlib.contextmanager
    def _blocks(self) -> Iterator[Iterator[str]]:
        with reading(self.name), open(self.path, "rb") as stream:
            yield read_blocks(stream, self.name, self._encoding, self.encodings)


def _read(scanner: Scanner, without: Collection[str], depth: int) -> Any:
    if depth and scanner.peek() == "[":
        return [_read(scanner, without, depth - 1) for _ in scanner.members()]
    if not depth or scanner.peek() != "{":
        return scanner.value()
    members = {}
    for key in scanner.members():
        if key in without:
            scanner.skip()
        else:
            members[key] = _read(scanner, without, depth - 1)
    return members
