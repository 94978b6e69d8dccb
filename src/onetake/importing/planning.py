"""What a source would add to a registry. Nothing here writes."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from onetake.errors import InputError
from onetake.importing.names import find_items, look_alikes
from onetake.importing.reading import Results
from onetake.importing.repeats import could_double, match
from onetake.ledger.imports import ImportedAttempt, place, track_of
from onetake.ledger.records import ENDINGS, AttemptRecord, Event, EventBody, PoolEntry, Slot
from onetake.text import counted, listed

_Pair = tuple[str, str]  # a participant, and an item's id


@dataclass(frozen=True)
class Import:
    """What an import added, or with `dry_run` would add.

    Each of the source's `rows` was `imported`, was `already_imported`, or is on a `retired` item.
    `attempts` counts the imported ones by status, and `new_items` the ids that joined the pool.
    """

    source: str
    digest: str
    fields: dict[str, str]
    participants: tuple[str, ...]
    rows: int
    imported: int
    already_imported: int
    retired: int
    attempts: dict[str, int]
    canonical: int
    new_items: int
    notices: tuple[str, ...]
    dry_run: bool

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"participants": [*self.participants], "notices": [*self.notices]}


class View(NamedTuple):
    """A registry as an import needs to see it. `attempts` takes a participant, or None for all.

    `dead` are the workers whose running attempts a real import would first record as abandoned.
    """

    settings: EventBody
    entries: Iterable[PoolEntry]
    attempts: Callable[[str | None], Iterable[AttemptRecord]] = lambda participant: ()
    imports: Sequence[Event] = ()
    dead: Collection[str] = ()


class Draft:
    """The new items, and a slot for each new attempt. Making one refuses what cannot be done."""

    def __init__(self, results: Results, view: View, *, append: bool) -> None:
        self._results = results
        self._participants = sorted({arrival.participant for arrival in results.arrivals})
        self._notices = results.notices + look_alikes(self._participants, "participants")
        may_grow = view.settings.get("ids_seen", False)
        entries, self.new_entries = find_items(results, view.entries, may_grow, self._notices)
        self._arrivals = [a for a in results.arrivals if a.item in entries]
        rows: dict[_Pair, list[int]] = defaultdict(list)
        for index, arrival in enumerate(self._arrivals):
            rows[arrival.participant, entries[arrival.item].id].append(index)
        earlier: dict[_Pair, list[AttemptRecord]] = defaultdict(list)
        for attempt in view.attempts(None if self._participants[1:] else self._participants[0]):
            if (pair := (attempt.participant, attempt.item)) in rows:
                earlier[pair].append(attempt)
        self._seen = any(self._is_this_source(event.data) for event in view.imports)
        self._append = append and not self._seen
        self._repeats = 0
        self._behind: list[str] = []
        slots: dict[int, Slot] = {}
        for pair, indexes in rows.items():
            entry = entries[self._arrivals[indexes[0]].item]
            slots.update(self._place(indexes, entry, earlier.get(pair, ()), view.dead))
        self.placed = [(self._arrivals[index], slots[index]) for index in sorted(slots)]

    def source(self) -> EventBody:
        """The content of the `imported` event."""
        return {
            "source": self._results.name,
            "digest": self._results.digest,
            "rows_digest": self._results.rows_digest,
            "fields": self._results.fields,
            "participants": self._participants,
            "count": len(self.placed),
        }

    def report(self, *, dry_run: bool) -> Import:
        results = self._results
        statuses = Counter[str](arrival.outcome.status for arrival, _ in self.placed)
        firsts = (arrival for arrival, slot in self.placed if slot.trial == 1)
        return Import(
            source=results.name,
            digest=results.digest,
            fields=results.fields,
            participants=tuple(self._participants),
            rows=len(results.arrivals),
            imported=len(self.placed),
            already_imported=len(self._arrivals) - len(self.placed),
            retired=len(results.arrivals) - len(self._arrivals),
            attempts={status: statuses[status] for status in ENDINGS},
            canonical=sum(arrival.outcome.status == "completed" for arrival in firsts),
            new_items=len(self.new_entries),
            notices=(*self._notices, *self._closing_notices()),
            dry_run=dry_run,
        )

    def _is_this_source(self, imported: EventBody) -> bool:
        results = self._results
        same_rows = imported["rows_digest"] in (results.rows_digest, results.legacy_rows_digest)
        return same_rows and not set(imported["participants"]).isdisjoint(self._participants)

    def _place(
        self,
        indexes: list[int],
        entry: PoolEntry,
        earlier: Sequence[AttemptRecord],
        dead: Collection[str],
    ) -> dict[int, Slot]:
        """Slots for the new ones among one participant's rows on one item."""
        # Those on a retired item of the same id too, or its results would return on its successor.
        if imported := [attempt for attempt in earlier if "imported" in attempt.provenance]:
            new, missing = match([self._arrivals[index] for index in indexes], imported)
            self._repeats += len(indexes) - len(new)
            if not self._append:
                indexes = [indexes[at] for at in new]
                missing = [attempt for attempt in missing if attempt.item_key == entry.key]
                self._refuse_doubles([self._arrivals[index] for index in indexes], missing)
        track = track_of(entry, [a for a in earlier if a.item_key == entry.key], dead)
        if indexes and track.has_result:
            self._behind.append(entry.id)
        return {index: place(track, self._arrivals[index]) for index in indexes}

    def _refuse_doubles(self, new: list[ImportedAttempt], missing: list[AttemptRecord]) -> None:
        if (attempt := could_double(new, missing)) is None:
            return
        way_out = "" if self._seen else "If these rows are further attempts, give --append. "
        raise InputError(
            f"{new[0].where} differs from what was imported for {attempt.participant!r} on item "
            f"{attempt.item!r} (from {attempt.provenance['from']}). Nothing was imported. {way_out}"
            "A recorded attempt never changes, so import a correction under another name (--as)."
        )

    def _closing_notices(self) -> Iterable[str]:
        if self.new_entries:
            yield (
                f"the pool is only the ids seen in imports ({len(self.new_entries):,} from this "
                "one), so items that nobody attempted are not counted. A registry that is made "
                "with --items holds the whole pool."
            )
        if self._behind:
            yield (
                f"the result recorded earlier stays canonical for "
                f"{listed(dict.fromkeys(self._behind))}; the new rows come after it"
            )
        if self._repeats and not self._seen:
            fate = "added again, as --append asks" if self._append else "left out (see --append)"
            yield f"{counted(self._repeats, 'row')} the same as imported earlier: {fate}"
