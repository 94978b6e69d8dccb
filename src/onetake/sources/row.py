"""The row: one record of a source, and where it came from."""

import hashlib
from typing import Any, NamedTuple

from onetake import jsontext
from onetake.errors import InputError

MAX_ROWS = 10_000_000
MAX_RATIO = 600  # of unpacked to packed. Very repetitive real text reaches about 350 in gzip

MISSING = ("", "-", "–", "—", "na", "n/a", "#n/a", "<na>", "null", "none", "nan", "nat")
"""What a cell says, in lower case, when it has no value."""


class Row(NamedTuple):
    """One record. `data` is plain JSON, and from `read_rows` it is always a dict.

    `key` is the record's name in an object keyed by id.
    """

    data: Any
    origin: str
    number: int | None = None
    key: str | None = None

    @property
    def where(self) -> str:
        """For messages: `results.csv line 7`."""
        return self.origin if self.number is None else f"{self.origin} {self.number}"

    @property
    def file(self) -> str:
        """The file that it is from, or "" for a row from Python."""
        return self.origin if self.number is None else self.origin.rpartition(" ")[0]


def digest_data(data: Any) -> str:
    """The SHA-256 of plain JSON, whatever the order of its keys."""
    return hashlib.sha256(jsontext.encode_sorted(data).encode()).hexdigest()


def digested(row: Row) -> bytes:
    """A row's share of its source's digest."""
    return jsontext.encode_sorted([row.key, row.data]).encode()


def too_large(where: str, advice: str = "Keep large data in files.") -> InputError:
    """The refusal of a row that is over the size limit."""
    return InputError(f"{where} is over the limit of 16 MiB for a row. {advice}")


def over_limit(text: str) -> bool:
    """Whether `text` is too large for a row, as UTF-8."""
    most = jsontext.MAX_BYTES
    return len(text) * 4 > most and len(text.encode(errors="surrogatepass")) > most
