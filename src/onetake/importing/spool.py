"""Records that are needed again, and may be too many for memory."""

import contextlib
import tempfile
from array import array
from bisect import bisect_left
from collections.abc import Iterator

from onetake.errors import StorageError

IN_MEMORY_BYTES = 4 << 20
_CHUNK_BYTES = 1 << 16


class Spool:
    """Append every record, then read them by index. Large spools go to a file without a name."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115
        self._offsets = array("q", [0])
        self._unwritten = bytearray()

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, index: int) -> bytes:
        return self._read(index, index + 1)

    def append(self, record: bytes) -> None:
        self._offsets.append(self._offsets[-1] + len(record))
        self._unwritten += record
        if len(self._unwritten) > _CHUNK_BYTES:
            self._write()

    def chunks(self) -> Iterator[bytes]:
        """All the records in order, several joined together."""
        first = 0
        while first < len(self):
            end = bisect_left(self._offsets, self._offsets[first] + _CHUNK_BYTES, hi=len(self))
            yield self._read(first, end)
            first = end

    def close(self) -> None:
        self._file.close()

    def _read(self, first: int, end: int) -> bytes:
        if self._unwritten:
            self._write()
        self._file.seek(start := self._offsets[first])
        return self._file.read(self._offsets[end] - start)

    def _write(self) -> None:
        try:
            self._file.write(self._unwritten)
            self._file.flush()
        except OSError as error:
            with contextlib.suppress(OSError):  # it would try to write again
                self.close()
            raise StorageError(
                f"the rows could not be kept in a temporary file: {error}. Nothing was imported. "
                "Free some space, or set TMPDIR to another folder."
            ) from error
        self._unwritten.clear()
