"""Items on their way into a pool."""

import marshal
import weakref
import zlib
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

from onetake.errors import StorageError
from onetake.ledger.records import PoolEntry

_BATCH_BYTES = 1 << 18
_IN_MEMORY_BYTES = 32 << 20


class Listing:
    """Entries, held compressed, and in a temporary file if they are still large.

    A source is read to its end before anything is written, and as objects a million rows would
    take most of a gigabyte.
    """

    def __init__(self, entries: Iterable[PoolEntry]) -> None:
        from tempfile import SpooledTemporaryFile  # slow to import

        self._file = SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115 - closed with the listing
        weakref.finalize(self, self._file.close)
        self._offsets = [0]
        self._count = 0
        batch, size = [], 0
        for entry in entries:
            batch.append(tuple(entry))
            size += (
                len(entry.id) + len(entry.digest) + len(entry.data or "") + len(entry.path or "")
            )
            if size > _BATCH_BYTES:
                self._keep(batch)
                batch, size = [], 0
        self._keep(batch)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[PoolEntry]:
        for start, end in pairwise(self._offsets):
            self._file.seek(start)
            batch = marshal.loads(zlib.decompress(self._file.read(end - start)))
            yield from map(PoolEntry._make, batch)

    def _keep(self, batch: list[tuple[Any, ...]]) -> None:
        try:
            self._file.write(zlib.compress(marshal.dumps(batch), level=1))
            self._file.flush()
        except OSError as error:
            raise StorageError(
                f"the items could not be held in a temporary file: {error.strerror}. Nothing was "
                "changed. Free some space, or set TMPDIR to another folder."
            ) from error
        self._offsets.append(self._file.tell())
        self._count += len(batch)
