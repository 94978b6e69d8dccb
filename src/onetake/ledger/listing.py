"""Items on their way into a pool."""

import marshal
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from onetake.errors import InputError
from onetake.ledger.records import PoolEntry
from onetake.sources.item import Legacy

_BATCH = 500


class Listing:
    """Entries, held compressed.

    A source is read to its end before anything is written, and as objects a million rows would
    take most of a gigabyte. `legacy` has, by id, the other form in which a pool may hold an entry.
    """

    def __init__(
        self, entries: Iterable[PoolEntry], legacy: dict[str, Legacy] | None = None
    ) -> None:
        self.legacy = {} if legacy is None else legacy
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

    def as_held(self, holds: Callable[[str, str], bool]) -> Iterator[PoolEntry]:
        """The entries, each with its legacy id and digest if the pool `holds` those."""
        for entry in self:
            old = self.legacy.get(entry.id)
            if old and holds(old.id, old.digest):
                yield entry._replace(id=old.id, digest=old.digest)
            else:
                yield entry

    def check_new(self, entries: Iterable[PoolEntry]) -> None:
        """Refuse to put one of these into a pool if it has only its legacy id."""
        if refusals := {name: old.refusal for name, old in self.legacy.items() if old.refusal}:
            for entry in entries:
                if entry.id in refusals:
                    raise InputError(refusals[entry.id])
