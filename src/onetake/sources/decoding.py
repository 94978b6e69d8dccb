"""A file's bytes as text: unpacked, decoded, with `\\n` line ends, in bounded memory."""

import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from typing import IO, Any

from onetake.errors import InputError
from onetake.jsontext import MAX_BYTES
from onetake.sources.row import over_limit, too_large
from onetake.text import detect_encoding, notice

BLOCK_CHARACTERS = 1 << 16
MAX_BLANK_LINES = 2_000_000  # a spreadsheet can leave a million below its data
MAX_BLANK_CHARACTERS = 4 * MAX_BYTES
MAX_GZIP_RATIO = 600  # deflate cannot pass 1,032; very repetitive real text reaches about 350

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
_DECODED = re.compile("[^\0-\x7f\udc80-\udcff]")
_UNDECODED = re.compile("[\udc80-\udcff]")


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
        yield from blocks if encoding else _in_one_encoding(blocks, name)
    except UnicodeError as error:
        raise InputError(
            f"{name} is not valid {encoding or 'UTF-8 or Windows-1252'} text "
            f"({getattr(error, 'reason', error)}). "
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
    wide = head.count(0) > len(head) / 8  # chardet takes one stray NUL in a short file for UTF-16
    if head[:1].isascii() and not wide:
        return given
    cut_pair = any(0xD8 <= byte <= 0xDB for byte in head[510:])  # would pass for invalid UTF-16
    found = detect_encoding(head[:510] if cut_pair else head)
    if found in ("utf-8-sig", "utf-16", "utf-32"):  # a byte-order mark outranks what was given
        return found
    return given or (found if wide and found in ("utf-16-le", "utf-16-be") else None)


def _in_one_encoding(blocks: Iterable[str], name: str) -> Iterator[str]:
    """Blocks that were tried as UTF-8, as Windows-1252 if they are not. A mixture is refused."""
    line, utf8, western = 1, False, False
    for block in blocks:
        if not block.isascii():
            utf8 = utf8 or _DECODED.search(block) is not None
            byte = _UNDECODED.search(block)
            if utf8 and (byte or western):
                line += block.count("\n", 0, byte.start() if byte else 0)
                raise InputError(
                    f"{name} is not all UTF-8 (near line {line}), and its encoding is not clear. "
                    "Save it as UTF-8, or give --encoding (such as cp1252, cp1251, gbk, shift_jis)."
                )
            if byte and not western:
                western, at = True, byte.start()
                word = re.split(r'[\s,;|"]', block[:at])[-1][-20:]
                word += re.split(r'[\s,;|"]', block[at : at + 20])[0]
                notice(
                    f"{name} is not UTF-8; reading it as Windows-1252, which gives "
                    f"{_as_western(word)!r}. If that is wrong, give --encoding."
                )
        line += block.count("\n")
        yield _as_western(block) if western else block


def _as_western(text: str) -> str:
    return text.encode(errors="surrogateescape").decode("cp1252")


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
