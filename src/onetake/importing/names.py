"""Which of the pool's items the ids in a source stand for."""

import itertools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from onetake.errors import InputError
from onetake.ledger.listing import Listing
from onetake.ledger.records import PoolEntry
from onetake.sources.files import portable
from onetake.sources.pools import digest_id
from onetake.text import listed

_SPREADSHEET_FORMS = re.compile(r"^0+(?=[0-9])|\.0?$")


class _NewItems(Listing):
    """Ids alone. Their digests would take as much memory again, so they are made when needed."""

    def __init__(self, ids: list[str], first_key: int) -> None:
        super().__init__(())
        self._new_ids, self._first_key = ids, first_key

    def __len__(self) -> int:
        return len(self._new_ids)

    def __iter__(self) -> Iterator[PoolEntry]:
        for key, name in enumerate(self._new_ids, self._first_key):
            yield PoolEntry(key, name, digest_id(name), None, None)


class Items(NamedTuple):
    """The item's key for each id in a source, or 0 if it is retired.

    `renamed` has the item's own id where that differs, and `new` the items that the pool lacks.
    """

    keys: dict[str, int]
    renamed: dict[str, str]
    new: Listing


def find_items(
    source: str,
    names: Iterable[str],
    pool: Callable[[], Iterable[PoolEntry]],
    may_grow: bool,
    notices: list[str],
) -> Items:
    """A file's stem will do for its name, and accents may be composed either way, if one fits."""
    keys = dict.fromkeys(names, 0)
    last = 0
    for entry in pool():
        last = entry.key
        if not entry.retired and entry.id in keys:
            keys[entry.id] = entry.key
    unknown = [name for name, key in keys.items() if not key]
    renamed: dict[str, str] = {}
    if unknown and last:
        absent, unknown, retired = unknown, [], []
        aliases = _by_alias(pool(), set(map(portable, absent)))
        for name in absent:
            fitting = aliases.get(portable(name), [])
            alive = [entry for entry in fitting if not entry.retired]
            if len(alive) == 1 and not any(entry.id == name for entry in fitting):
                keys[name], renamed[name] = alive[0].key, alive[0].id
            elif any(entry.id == name for entry in fitting) or (fitting and not alive):
                retired.append(name)
            else:
                unknown.append(name)
        if retired:
            notices.append(f"left out the rows of retired items: {listed(retired)}")
    if unknown:
        live = (entry.id for entry in pool() if not entry.retired)
        _refuse_unknown(source, unknown, live, may_grow)
        notices += look_alikes(unknown, "items")
    keys.update(zip(unknown, itertools.count(last + 1)))
    return Items(keys, renamed, _NewItems(unknown, last + 1))


def look_alikes(names: list[str], what: str) -> list[str]:
    """A notice, if two names may be one that was typed in two ways."""
    if all(_roughly(name) == name for name in names):
        return []  # without a table of them all
    seen: dict[str, str] = {}
    for name in names:
        if (other := seen.setdefault(_roughly(name), name)) != name:
            return [f"{other!a} and {name!a} look alike, and are taken as two {what}"]
    return []


def _by_alias(pool: Iterable[PoolEntry], wanted: set[str]) -> dict[str, list[PoolEntry]]:
    aliases = defaultdict(list)
    for entry in pool:
        for alias in {entry.id, PurePosixPath(entry.path).stem if entry.path else entry.id}:
            if (name := portable(alias)) in wanted:
                aliases[name].append(entry._replace(data=None))
    return aliases


def _refuse_unknown(source: str, unknown: list[str], live: Iterable[str], may_grow: bool) -> None:
    """A pool that may grow still refuses an id that a spreadsheet has made of one of its own."""
    known = {_roughly(name): name for name in live}
    twins = {name: known[r] for name in unknown if known and (r := _roughly(name)) in known}
    if twins or not may_grow:
        raise InputError(
            f"{source} has results for {listed(twins or unknown)}, which the pool lacks; its ids "
            f"are like {listed((twins or known).values(), most=3)}. Nothing was imported. Check "
            "the ids and --id-field, or `onetake add` the items first."
        )


def _roughly(name: str) -> str:
    """Without case, leading zeros, a final `.` or `.0`, and forms of one letter."""
    rough = _SPREADSHEET_FORMS.sub("", unicodedata.normalize("NFKC", name).casefold())
    return name if rough == name else rough  # which spares a copy
