"""Which of the pool's items the ids in a source stand for."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from onetake.errors import InputError
from onetake.importing.reading import Results
from onetake.ledger.pool import entries_of
from onetake.ledger.records import PoolEntry
from onetake.sources import read_items
from onetake.sources.files import portable
from onetake.text import listed


def find_items(
    results: Results, entries: Iterable[PoolEntry], may_grow: bool, notices: list[str]
) -> tuple[dict[str, PoolEntry], list[PoolEntry]]:
    """The item for each id that is not a retired one's, and which of those items are new.

    A file's stem will do for its name, and accents may be composed either way, if one item fits.
    """
    pool = [entry._replace(data=None) for entry in entries]
    live = {entry.id: entry for entry in pool if not entry.retired}
    names = dict.fromkeys(arrival.item for arrival in results.arrivals)
    found = {name: live[name] for name in names if name in live}
    absent = [name for name in names if name not in live]
    aliases = _by_alias(pool) if absent else {}
    retired, unknown = [], []
    for name in absent:
        legacy_name = results.legacy_ids.get(name, name)
        fitting = aliases.get(portable(name)) or aliases.get(portable(legacy_name), [])
        alive = [entry for entry in fitting if not entry.retired]
        if len(alive) == 1 and not any(entry.id == name for entry in fitting):
            found[name] = alive[0]
        elif any(entry.id == name for entry in fitting) or (fitting and not alive):
            retired.append(name)
        else:
            unknown.append(name)
    if retired:
        notices.append(f"left out the rows of retired items: {listed(retired)}")
    if not unknown:
        return found, []
    _refuse_unknown(results.name, unknown, live, may_grow)
    notices += look_alikes(unknown, "items")
    new = [e._replace(key=len(pool) + e.key) for e in entries_of(read_items(unknown), Path())]
    return found | {entry.id: entry for entry in new}, new


def look_alikes(names: Iterable[str], what: str) -> list[str]:
    """A notice, if two names may be one that was typed in two ways."""
    seen: dict[str, str] = {}
    for name in names:
        if (other := seen.setdefault(_roughly(name), name)) != name:
            return [f"{other!a} and {name!a} look alike, and are taken as two {what}"]
    return []


def _by_alias(pool: Iterable[PoolEntry]) -> dict[str, list[PoolEntry]]:
    aliases = defaultdict(list)
    for entry in pool:
        for alias in {entry.id, PurePosixPath(entry.path).stem if entry.path else entry.id}:
            aliases[portable(alias)].append(entry)
    return aliases


def _refuse_unknown(source: str, unknown: list[str], live: Iterable[str], may_grow: bool) -> None:
    """A pool that may grow still refuses an id that a spreadsheet has made of one of its own."""
    known = {_roughly(name): name for name in live}
    twins = {name: known[rough] for name in unknown if (rough := _roughly(name)) in known}
    if twins or not may_grow:
        raise InputError(
            f"{source} has results for {listed(twins or unknown)}, which the pool lacks; its ids "
            f"are like {listed((twins or known).values(), most=3)}. Nothing was imported. Check "
            "the ids and --id-field, or `onetake add` the items first."
        )


def _roughly(name: str) -> str:
    """Without case, leading zeros, a final `.` or `.0`, and forms of one letter."""
    return re.sub(r"^0+(?=[0-9])|\.0?$", "", unicodedata.normalize("NFKC", name).casefold())
