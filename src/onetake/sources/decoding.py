"""A file's bytes as text: unpacked, decoded, with `\\n` line ends, in bounded memory."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterable, Iterator
from typing import IO, Any

from onetake.errors import InputError
from onetake.jsontext import MAX_BYTES
from onetake.sources.row import MAX_RATIO, over_limit, too_large
from onetake.text import detect_encoding

BLOCK_CHARACTERS = 1 << 16
MAX_BLANK_LINES = 2_000_000  # a spreadsheet can leave a million below its data
MAX_BLANK_CHARACTERS = 4 * MAX_BYTES

_MARKS = codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE
_ASCII = bytes(range(128))
_OTHER_KINDS = {
    b"PK\x03\x04": "a zip archive or an Excel workbook",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"PAR1\x15": "a Parquet file",
    b"ARROW1\0": "an Arrow file",
    b"SQLite format 3\0": "an SQLite database",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"\xfd7zXZ": "compressed with xz",
    b"BZh91AY": "compressed with bzip2",
    b"\x1f\x8b": "gzipped twice",
    b"%PDF-": "a PDF document",
    b"\x89PNG": "an image",
    b"{\\rtf": "rich text",
    b"version https://git-lfs": "a Git LFS pointer (`git lfs pull` fetches the data)",
}


class _Bytes(io.RawIOBase):
    """A stream that shows its first bytes before they are read, even if it is a pipe."""

    def __init__(self, stream: IO[bytes] | gzip.GzipFile) -> None:
        self.head = self._unread = stream.read(512)
        self.count = 0
        self._stream = stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._unread[: len(buffer)] or self._stream.read(len(buffer))
        self._unread = self._unread[len(data) :]
        buffer[: len(data)] = data
        self.count += len(data)
        return len(data)


def read_blocks(
    stream: IO[bytes], name: str, encoding: str | None, encodings: set[str] | None = None
) -> Iterator[str]:
    """The text of a stream, which is left open. At its end, its codec is added to `encodings`."""
    try:
        packed = content = _Bytes(stream)
        if packed.head.startswith(b"\x1f\x8b"):
            content = _Bytes(gzip.GzipFile(fileobj=io.BufferedReader(packed)))
        blocks = _decoded(content, name, encoding, set() if encodings is None else encodings)
        for block in _not_endlessly_blank(blocks, name):
            if content.count > max(4 * MAX_BYTES, MAX_RATIO * packed.count):
                raise InputError(
                    f"{name} unpacks to over {MAX_RATIO} times its size, which is the limit "
                    "for gzip. If it is real data, unpack it first."
                )
            yield block
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{name} is a damaged or cut-off gzip file: {error}.") from None


def split_lines(blocks: Iterable[str], name: str) -> Iterator[str]:
    """Lines without their ends. One that is too long is refused before it is all read."""
    start: list[str] = []  # of a line that runs over several blocks
    number = 1
    for block in blocks:
        *lines, rest = block.split("\n")
        if lines:
            lines[0] = "".join([*start, lines[0]])
            start.clear()
        start.append(rest)
        if sum(map(len, start)) > MAX_BYTES or (lines and over_limit(lines[0])):
            raise too_large(f"{name} line {number}")
        number += len(lines)
        yield from lines
    if over_limit(last := "".join(start)):
        raise too_large(f"{name} line {number}")
    if last:
        yield last


def _decoded(content: _Bytes, name: str, given: str | None, encodings: set[str]) -> Iterator[str]:
    """Unless the encoding is given, the first block that is not plain ASCII settles it."""
    _refuse_other_kinds(content.head, name)
    given = None if content.head.startswith(_MARKS) else given  # a byte-order mark outranks it
    encoding, decoder = given, codecs.getincrementaldecoder(given or "utf-8")()
    line_ends, before = io.IncrementalNewlineDecoder(None, translate=True), "\n"
    reader, data = io.BufferedReader(content), b"start"
    try:
        while data:
            data = reader.read(BLOCK_CHARACTERS) + reader.readline(BLOCK_CHARACTERS)
            if not encoding and (not data.isascii() or 0 in data):
                # Much ASCII before it would drown the rest.
                start = 0 if 0 in data else len(data) - len(data.lstrip(_ASCII))
                encoding = detect_encoding(data[max(start - 30, 0) :])
                decoder = codecs.getincrementaldecoder(encoding or "utf-8")()
            if not given and encoding and not encoding.startswith("utf"):
                _refuse_mixture(data, encoding)
            if block := line_ends.decode(decoder.decode(data, not data), not data):
                # Files that were joined with `cat` have a byte-order mark where each one starts.
                yield (before + block).replace("\n\ufeff", "\n")[1:]
                before = block[-1]
    except UnicodeError as error:
        problem = (
            f"not valid {given} text" if given else "not all UTF-8, or clearly of one code page"
        )
        raise InputError(
            f"{name} is {problem} ({getattr(error, 'reason', error)}). Save it as UTF-8, or give "
            "--encoding (such as cp1252, cp1250, cp1251, gbk, shift_jis, utf-16-le)."
        ) from None
    encodings.add(encoding or "utf-8")


def _refuse_mixture(data: bytes, code_page: str) -> None:
    """It would garble the lines that are UTF-8."""
    lines = [line for line in data.splitlines() if not line.isascii()]
    by_chance = 0 if code_page.startswith("cp125") else len(lines) / 4  # two-byte codes can pass
    if sum("\ufffd" not in line.decode(errors="replace") for line in lines) > by_chance:
        raise UnicodeError("some lines are UTF-8, and others are not")


def _refuse_other_kinds(head: bytes, name: str) -> None:
    for start, kind in _OTHER_KINDS.items():
        if head.startswith(start):
            raise InputError(
                f"{name} is {kind}, which onetake does not read as a table. "
                "Give it as CSV, JSON or JSON Lines, or give a folder of files."
            )


def _not_endlessly_blank(blocks: Iterable[str], name: str) -> Iterator[str]:
    """Blank lines count towards no other limit, so a small gzip file could go on for hours."""
    lines = characters = 0
    for block in blocks:
        if not block.strip(' \t\n,;|"'):
            lines += block.count("\n")
            characters += len(block)
            if lines > MAX_BLANK_LINES or characters > MAX_BLANK_CHARACTERS:
                raise InputError(
                    f"{name} is over the limit of {MAX_BLANK_LINES:,} blank lines, or 64 MiB of "
                    "blanks. Remove them."
                )
        yield block
