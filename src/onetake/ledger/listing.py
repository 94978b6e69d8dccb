"""Items on their way into a pool."""

import marshal
import zlib
from collections.abc import Iterable, Iterator
from itertools import islice

from onetake.ledger.records import PoolEntry

_BATCH = 500


class Listing:
    """Entries, held compressed.

    A source is read to its end before anything is written, and as objects a million rows would
    take most of a gigabyte.
    """

    def __init__(self, entries: Iterable[PoolEntry]) -> None:
        self._batches: list[bytes] = []
        self._count = 0
        rows = map(tuple, entries)
        while batch := list(islice(rows, _BATCH)):
            self._batches.append(zlib.compress(marshal.dumps(batch), level=1))
            self._count += len(batch)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[PoolEntry]:
        for batch in self._batches:
            yield from map(PoolEntry._make, marshal.loads(zlib.decompress(batch)))
