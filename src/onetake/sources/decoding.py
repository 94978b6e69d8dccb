"""A file's bytes as text: unpacked, decoded, with `\\n` line ends, in bounded memory."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from typing import IO, Any

from onetake.errors import InputError
from onetake.jsontext import MAX_BYTES
from onetake.sources.row import over_limit, too_large
from onetake.text import notice

BLOCK_CHARACTERS = 1 << 16
MAX_BLANK_LINES = 2_000_000  # a spreadsheet can leave a million below its data
MAX_BLANK_CHARACTERS = 4 * MAX_BYTES
MAX_GZIP_RATIO = 600  # deflate cannot pass 1,032; very repetitive real text reaches about 350

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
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
_UNDECODED = re.compile("[\udc80-\udcff]")
_DECODED = re.compile("[^\0-\x7f\udc80-\udcff]")
# What other code pages look like when read as Windows-1252: whole words of high bytes, bytes
# that it lacks, or symbols and capitals in the middle of a word.
_NOT_WESTERN = re.compile(
    rb"[\x81\x8d\x8f\x90\x9d]|[\xc0-\xff]{4}|(?:[\x82-\x8c\xa1-\xaa\xac-\xff][\x80-\xff]){2}"
    rb"|[a-z][\x82\x83\x86-\x8c\x8e\x98\x9f]|[A-Za-z][\x84\x94\xa1-\xa9\xb1\xb3\xb9][a-z]"
)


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


def read_blocks(stream: IO[bytes], name: str, encoding: str | None) -> Iterator[str]:
    """The stream's text, a block at a time. The stream is left open."""
    try:
        packed = content = _Bytes(stream)
        if packed.head.startswith(b"\x1f\x8b"):
            content = _Bytes(gzip.GzipFile(fileobj=io.BufferedReader(packed)))
        for block in _not_endlessly_blank(_decoded(content, name, encoding), name):
            if content.count > max(4 * MAX_BYTES, MAX_GZIP_RATIO * packed.count):
                raise InputError(
                    f"{name} unpacks to over {MAX_GZIP_RATIO} times its size, which is the limit "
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


def _decoded(content: _Bytes, name: str, encoding: str | None) -> Iterator[str]:
    encoding = _declared_encoding(content.head, name, encoding)
    errors = "strict" if encoding else "surrogateescape"
    text = io.TextIOWrapper(io.BufferedReader(content), encoding or "utf-8", errors)
    blocks = _without_seams(iter(lambda: text.read(BLOCK_CHARACTERS), ""))
    try:
        yield from blocks if encoding else _utf8_or_western(blocks, name)
    except UnicodeError as error:
        raise InputError(
            f"{name} is not valid {encoding} text ({getattr(error, 'reason', error)}). "
            "Save it again as UTF-8, or name its encoding with --encoding."
        ) from None


def _without_seams(blocks: Iterable[str]) -> Iterator[str]:
    """Files that were joined with `cat` have a byte-order mark where each one starts."""
    before = "\n"
    for block in blocks:
        yield (before + block).replace("\n\ufeff", "\n")[1:]
        before = block[-1]


def _declared_encoding(head: bytes, name: str, given: str | None) -> str | None:
    for start, kind in _OTHER_KINDS.items():
        if head.startswith(start):
            raise InputError(
                f"{name} is {kind}, which onetake does not read as a table. "
                "Give it as CSV, JSON or JSON Lines, or give a folder of files."
            )
    for mark, encoding in _BYTE_ORDER_MARKS:
        if head.startswith(mark):
            return encoding
    if given:
        return given
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 8 + 4 * min(even, odd):  # UTF-16 with no mark
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _utf8_or_western(blocks: Iterable[str], name: str) -> Iterator[str]:
    """UTF-8, or Windows-1252 if none of it is UTF-8 and it looks Western. Never a mixture."""
    line, utf8, western = 1, False, False
    for block in blocks:
        if not block.isascii():
            utf8 = utf8 or _DECODED.search(block) is not None
            undecoded = _UNDECODED.search(block)
            raw = block.encode(errors="surrogateescape") if undecoded else b""
            if (utf8 and (undecoded or western)) or _NOT_WESTERN.search(raw):
                line += block.count("\n", 0, undecoded.start() if undecoded else 0)
                raise InputError(
                    f"{name} is not all UTF-8 (near line {line}), and its encoding is not clear. "
                    "Save it as UTF-8, or give --encoding (such as cp1252, cp1251, gbk, shift_jis)."
                )
            if undecoded and not western:
                notice(f"{name} is not UTF-8; reading it as Windows-1252 (see --encoding)")
                western = True
        line += block.count("\n")
        yield block.encode(errors="surrogateescape").decode("cp1252") if western else block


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
