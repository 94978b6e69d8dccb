"""The pool: making it, comparing it with a source, adding to it and retiring from it."""

import json
import os
from collections.abc import Collection, Iterable
from hashlib import sha256
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any

from onetake.errors import InputError
from onetake.jsontext import encode, encode_sorted
from onetake.ledger.events import new_event
from onetake.ledger.lifecycle import new_id
from onetake.ledger.listing import Listing
from onetake.ledger.outcome import stored_reason
from onetake.ledger.provenance import author
from onetake.ledger.records import FORMAT, PoolChange, PoolEntry
from onetake.ledger.result_file import regular_size
from onetake.ledger.store import Store, Transaction
from onetake.ledger.views import History, entries_in
from onetake.sources.fields import id_problem
from onetake.sources.files import bare_digest, check_unchanged, line_end_advice
from onetake.sources.item import Item
from onetake.sources.missing import with_nan
from onetake.sources.pools import MAX_ITEMS
from onetake.sources.row import digest_data
from onetake.text import counted, listed, notice, quoted

_MIN_DIGEST_PREFIX = 4
_MOST_LOOKED_UP = 200
_SAMPLED_ITEMS = 5
_SAMPLED_FILES = 100
_SAMPLED_BYTES = 4 << 20


class Pool:
    """A store's items, and where this machine keeps their files.

    Stored paths are relative to `base`, so that a project can move as a whole. `exclude` are the
    folders that onetake writes to, which are no part of any item.
    """

    def __init__(self, store: Store, base: Path, exclude: Collection[Path]) -> None:
        self._store = store
        self._base = base
        self.exclude = set(exclude)
        self._local_paths: dict[str, str] = {}
        self._has_right_line_ends = False

    def create_or_match(self, given: Listing, **settings: Any) -> bool:
        """Make the registry and return True, or check that it already holds these items."""

        def create(tx: Transaction) -> bool:
            if tx.head().position:
                return False
            found_registry(tx, **settings)
            append_entries(tx, given)
            return True

        if not History(self._store).seal.position and self._store.transact(create):
            return True
        self._match(given)
        return False

    def add(self, given: Listing) -> PoolChange:
        """Add what is new. An id that is in the pool with other content is refused."""

        def live_entries(tx: Transaction) -> Iterable[PoolEntry]:
            """A few items are looked up, so that adding them one by one is not quadratic."""
            if len(given) > _MOST_LOOKED_UP:
                return (entry for entry in entries_in(tx) if not entry.retired)
            return filter(None, (tx.entry(entry.id) for entry in given))

        def still_retired(tx: Transaction, new: list[PoolEntry]) -> set[str]:
            retired = _Held(entry for entry in entries_in(tx) if entry.retired)
            return {entry.id for entry in new if retired.has(entry)}

        def add(tx: Transaction) -> tuple[list[PoolEntry], list[str], list[str]]:
            tx.lock_exclusive()
            live = _Held(live_entries(tx))
            new, known, changed, first = [], [], [], None
            for entry in given:
                if entry.id not in live.contents:
                    new.append(entry)
                elif live.has(entry):
                    known.append(entry.id)
                else:
                    first = first or entry
                    changed.append(entry.id)
            if first:
                how = _row_change(tx.entry(first.id), first)
                raise InputError(
                    f"the pool already holds {listed(changed)} with other content. {how}Nothing "
                    "was added. To replace an item, `onetake retire` it first."
                )
            # A whole pool's listing still shows its faulty items.
            left_out = still_retired(tx, new) if known and new else set()
            if new := [entry for entry in new if entry.id not in left_out]:
                append_entries(tx, new)
            return new, known, sorted(left_out)

        new, known, left_out = self._store.transact(add)
        if left_out:
            notice(f"left retired: {listed(left_out)}. To bring one back, add it alone.")
        for entry in new:
            self._local_paths.pop(entry.id, None)
        return PoolChange(tuple(e.id for e in new), tuple(known))

    def retire(self, ids: Collection[str], reason: str) -> PoolChange:
        """Take items out of the pool: all of them, or none if an id is unknown."""
        if not ids or not isinstance(reason, str) or not reason.strip():
            raise InputError("to retire items, give their ids and the reason.")
        text = stored_reason(reason)
        gone = {entry.id for entry in History(self._store).entries() if entry.retired}

        def retire(tx: Transaction) -> PoolChange:
            tx.lock_exclusive()
            found = {item_id: tx.entry(item_id) for item_id in ids}
            missing = [item_id for item_id, entry in found.items() if entry is None]
            if unknown := [item_id for item_id in missing if item_id not in gone]:
                raise InputError(f"the pool has no item {listed(unknown)}. Nothing was retired.")
            live = {entry.id: entry.key for entry in found.values() if entry}
            if live:
                keys = list(live.values())
                tx.append(
                    new_event("retired", items=[*live], item_keys=keys, reason=text, **author())
                )
            return PoolChange(tuple(live), tuple(missing))

        return self._store.transact(retire)

    def find(self, name: str) -> PoolEntry:
        """The item with this id, or else the only one with this file stem or digest prefix."""
        if exact := self._store.read(lambda db: db.entry(name)):
            return exact
        for entry in entries_named(History(self._store), name):
            if not entry.retired:
                return entry
        raise InputError(f"item {quoted(name)} was retired. `onetake log --events` says why.")

    def item(self, entry: PoolEntry) -> Item:
        stored = self._local_paths.get(entry.id, entry.path)
        path = None if stored is None else Path(os.path.normpath(self._base / stored))
        return Item(entry.id, entry.digest, path, entry.data and json.loads(entry.data))

    def check(self, item: Item) -> None:
        """Refuse a file item that is not what the pool was made with."""
        if item.path is not None:
            check_unchanged(item, self.exclude)

    def check_line_ends(self) -> None:
        """Refuse a checkout that git has converted, before each of its items ends in an error."""
        if self._has_right_line_ends:
            return
        sample = self._store.read(lambda db: db.entries(0, _SAMPLED_ITEMS))
        for item in (self.item(entry) for entry in sample if entry.path and not entry.retired):
            path = item.path
            if path and _is_small(path) and line_end_advice(path, item.digest, self.exclude):
                self.check(item)
        self._has_right_line_ends = True

    def _match(self, given: Listing) -> None:
        held, retired = _Held(), _Held()
        for entry in History(self._store).entries():
            (retired if entry.retired else held).note(entry)
        new, changed = [], []
        for entry in given:
            if entry.id not in held.contents:
                new += [] if entry.id in retired.contents else [entry.id]
                continue
            if not held.has(entry):
                changed.append(entry)
            elif entry.path not in (None, held.paths.get(entry.id)):
                self._local_paths[entry.id] = str(entry.path)
            del held.contents[entry.id]
        if new or held.contents or changed:
            raise self._different(new, list(held.contents), changed)

    def _different(
        self, new: list[str], missing: list[str], changed: list[PoolEntry]
    ) -> InputError:
        lines = [f"these are not the items that the registry at {self._store.location} holds."]
        if new:
            lines.append(f"  {len(new):,} new: {listed(new)}. `onetake add` adds them.")
        if missing:
            lines.append(
                f"  {len(missing):,} missing: {listed(missing)}. "
                "Put them back, or `onetake retire` them. If they were added since, leave the "
                "items out: the registry has its pool."
            )
        if changed:
            ids = listed(entry.id for entry in changed)
            held = self._store.read(lambda db: db.entry(changed[0].id))
            path = self.item(changed[0]).path
            if held and path and (to_do := line_end_advice(path, held.digest, self.exclude)):
                advice = f"In {quoted(changed[0].id)} only line ends differ. {to_do}"
            else:
                advice = _row_change(held, changed[0])
                advice += "Undo the change, or `onetake retire` and then `onetake add` them."
            lines.append(f"  {len(changed):,} changed: {ids}. {advice}")
        return InputError("\n".join(lines))


class _Held:
    """Entries of a pool, to compare a source with. An id may have had several contents."""

    def __init__(self, entries: Iterable[PoolEntry] = ()) -> None:
        self.contents: dict[str, tuple[str, ...]] = {}
        self.paths: dict[str, str] = {}
        for entry in entries:
            self.note(entry)

    def note(self, entry: PoolEntry) -> None:
        self.contents[entry.id] = (*self.contents.get(entry.id, ()), _content(entry))
        if entry.path:
            self.paths[entry.id] = entry.path

    def has(self, entry: PoolEntry) -> bool:
        return _content(entry) in self.contents.get(entry.id, ())


def entries_named(history: History, name: str) -> list[PoolEntry]:
    """The item with this id, file stem or digest prefix, after any retired ones that had its id."""
    if not id_problem(name) and (exact := history.entries_with_id(name)):
        return exact
    stems, digests, prefix = [], [], bare_digest(name)
    for entry in history.entries():
        if entry.path and PurePosixPath(entry.path).stem == name:
            stems.append(entry)
        elif len(prefix) >= _MIN_DIGEST_PREFIX and entry.digest.startswith(prefix):
            digests.append(entry)
    # A retired item neither hides a live one nor makes its name ambiguous.
    live = ([entry for entry in each if not entry.retired] for each in (stems, digests))
    best = next(filter(None, (*live, stems, digests)), [])
    if not (named := dict.fromkeys(entry.id for entry in best)):
        raise InputError(
            f"the pool has no item {quoted(name)}. `onetake summary REGISTRY --json` lists the ids."
        )
    if len(named) > 1:
        raise InputError(f"{quoted(name)} fits {listed(named)}. Give the whole id.")
    return sorted((e for e in (*stems, *digests) if e.id in named), key=lambda e: e.key)


def _is_small(path: Path) -> bool:
    files = list(islice(path.rglob("*"), _SAMPLED_FILES)) if os.path.isdir(path) else [path]
    return len(files) < _SAMPLED_FILES and sum(map(regular_size, files)) <= _SAMPLED_BYTES


def _content(entry: PoolEntry) -> str:
    """What tells two items of one id apart. The digest of a manifest's item is its file's alone."""
    if entry.data is None or not (entry.path or "null" in entry.data or '"NaN"' in entry.data):
        return entry.digest
    return (entry.digest if entry.path else "") + digest_data(with_nan(json.loads(entry.data)))


def _row_change(held: PoolEntry | None, given: PoolEntry) -> str:
    """A sentence on how a manifest's item differs, if looking at its file would not show that."""
    if held is None or held.path is None:
        both = given.path and given.data
        hint = f"The pool has {quoted(given.id)} without a file, unlike --path-field. "
        return hint if both else ""
    if held.data and not (given.path and given.data):
        return f"The pool has {quoted(given.id)} from a manifest: give that, with --path-field. "
    if held.digest != given.digest or given.data is None:
        return ""
    if held.data is None:
        return f"The pool has {quoted(given.id)} as a file without a row. "
    old, new = (_encoded_fields(data) for data in (held.data, given.data))
    names = [name for name in old | new if old.get(name) != new.get(name)]
    return f"The file of {quoted(given.id)} is the same, but its row differs in {listed(names)}. "


def _encoded_fields(data: str) -> dict[str, str]:
    row = json.loads(data)
    pairs = row.items() if isinstance(row, dict) else enumerate(row)
    return {str(name): encode_sorted(value) for name, value in pairs}


def entries_of(items: Iterable[Item], base: Path) -> Listing:
    """Items in their stored form, keyed from 1."""
    return Listing(
        PoolEntry(
            key,
            str.__str__(item.id),  # plain text, even of an enum's member
            item.digest,
            None if item.path is None else relative(item.path, base),
            None if item.data is None else encode(item.data),
        )
        for key, item in enumerate(items, start=1)
    )


def relative(path: Path, base: Path) -> str:
    """`path` as seen from `base`, written the same on every system."""
    try:
        text = os.path.relpath(path, base).replace(os.sep, "/")
    except ValueError:  # another Windows drive
        text = path.as_posix()
    if any("\ud800" <= character <= "\udfff" for character in text):
        raise InputError(f"the path {text!r} is not valid Unicode. Rename it.", path=path)
    return text


def found_registry(tx: Transaction, **settings: Any) -> None:
    """Write a registry's first event."""
    tx.lock_exclusive()
    tx.append(new_event("created", format=FORMAT, registry=new_id(), **settings, **author()))


def append_entries(tx: Transaction, entries: Listing | list[PoolEntry]) -> None:
    """Put items at the end of the pool, with an event whose digest vouches for them."""
    last = tx.last_key()
    if last + len(entries) > MAX_ITEMS:
        raise InputError(f"the limit of a pool is {counted(MAX_ITEMS, 'item')}. Split it.")
    added = new_event("added", count=len(entries), digest=digest_of(entries), **author())
    keyed = (e if e.key == key else e._replace(key=key) for key, e in enumerate(entries, last + 1))
    tx.append(added, entries=keyed)


def digest_of(entries: Iterable[PoolEntry]) -> str:
    digest = sha256()
    for entry in entries:
        digest.update(entry.line().encode())
    return digest.hexdigest()
