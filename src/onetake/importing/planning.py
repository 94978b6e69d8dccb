"""What a source would add to a registry. Nothing here writes."""

import contextlib
import marshal
from array import array
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, fields, replace
from itertools import chain, compress, groupby
from operator import attrgetter
from typing import Any, NamedTuple

from onetake.errors import InputError
from onetake.importing.duplicates import could_double, match
from onetake.importing.names import find_items, look_alikes
from onetake.importing.questions import refuse_other_questions
from onetake.importing.reading import Results
from onetake.importing.spool import Spool
from onetake.importing.tools import ToolResults
from onetake.ledger.chain import EMPTY, Seal
from onetake.ledger.imports import ImportedAttempt, place, record
from onetake.ledger.judgements import JudgementRecord
from onetake.ledger.placement import Track
from onetake.ledger.pool import append_entries
from onetake.ledger.records import ENDINGS, AttemptRecord, Event, EventBody, PoolEntry
from onetake.ledger.store import Reader, Transaction, Try
from onetake.ledger.views import paged
from onetake.text import counted, listed, quoted

_KEYS = 1 << 32  # a participant and an item are one number, a pair: the key is its low bits
_values_of = attrgetter(*(field.name for field in fields(AttemptRecord)))


@dataclass(frozen=True)
class Import:
    """What an import added, or with `dry_run` would add.

    Each of the source's `rows` was `imported`, was `already_imported`, or is on a `retired` item.
    `attempts` counts the imported ones by status, and `new_items` the ids that joined the pool.
    With a `scorer` they are its judgements, and `canonical` counts verdicts on canonical attempts.
    `format` is the tool whose files were read as attempts, if any. `fields` is the mapping:
    the field that was read as the `id`, the `score` and so on. `encoding` is that of a text file.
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
    scorer: str | None = None
    format: str | None = None
    encoding: str | None = None

    def to_dict(self) -> dict[str, Any]:
        shown = {k: v for k, v in asdict(self).items() if v is not None}
        return shown | {"participants": [*self.participants], "notices": [*self.notices]}


class View(NamedTuple):
    """A registry as it stood at `seal`. `attempts` takes a participant, or None for all."""

    settings: EventBody
    entries: Callable[[], Iterable[PoolEntry]]
    attempts: Callable[[str | None], Iterable[AttemptRecord]] = lambda participant: ()
    imports: Sequence[Event] = ()
    seal: Seal = EMPTY
    judgements: Callable[[str], Iterable[JudgementRecord]] = lambda scorer: ()


def summed_up(results: Results, added: Iterable[tuple[int, bool]], retired: int) -> Import:
    """`added` has each new row, and whether it is, or judges, its item's first trial."""
    counts = Counter[tuple[str, bool]]((results.endings[row][0], first) for row, first in added)
    return Import(
        source=results.columns.name,
        digest=results.digest,
        fields=results.fields,
        participants=tuple(sorted(set(results.participants))),
        rows=len(results.ids),
        imported=counts.total(),
        already_imported=len(results.ids) - retired - counts.total(),
        retired=retired,
        attempts={status: counts[status, True] + counts[status, False] for status in ENDINGS},
        canonical=counts["completed", True],
        new_items=0,
        notices=(),
        dry_run=False,
        encoding=results.encoding,
    )


class _Groups:
    """Finds the indexes at which a column of pairs holds each pair."""

    def __init__(self, pairs: Sequence[int]) -> None:
        size, self._pair = len(pairs), pairs.__getitem__
        codes = sorted(pair * size + index for index, pair in enumerate(pairs))
        self._indexes = array("q", (code % size for code in codes))

    def __iter__(self) -> Iterator[tuple[int, list[int]]]:
        return ((pair, list(group)) for pair, group in groupby(self._indexes, self._pair))

    def of(self, pair: int) -> Sequence[int]:
        first = bisect_left(self._indexes, pair, key=self._pair)
        return self._indexes[first : bisect_right(self._indexes, pair, first, key=self._pair)]


class Draft:
    """The new items, and a slot for each new attempt. Making one refuses what cannot be done.

    It needs no lock: `catch_up` and `settle` bring it up to date. Its columns are in the
    order in which the attempts were made.
    """

    def __init__(self, results: Results, view: View, *, append: bool) -> None:
        self._results, self._seal = results, view.seal
        self._tool = results if isinstance(results, ToolResults) else None
        self._unattempted = self._tool.unattempted if self._tool else []
        self.participants = sorted(set(results.participants))
        self._bases = {name: at * _KEYS for at, name in enumerate(self.participants)}
        self._notices = results.notices + look_alikes(self.participants, "participants")
        is_part = any(map(results.options.get, ("where", "at")))
        self._is_decoded = not is_part and not (results.encoding or "utf").startswith("utf")
        self._seen = any(self._is_this_source(event.data) for event in view.imports)
        self._append = append and not self._seen
        self._repeats = 0
        self._unsettled: set[int] = set()  # pairs that workers have been busy with
        with contextlib.closing(Spool()) as earlier:
            earlier_pairs = self._read(view, earlier)
            self._groups = _Groups(self._pairs)
            self._is_new = bytearray(len(self._pairs))
            self._is_behind = bytearray(len(self._pairs))
            self._numbers = array("i", [1]) * len(self._pairs)
            self._trials = self._numbers[:]
            self._plan(_Groups(earlier_pairs) if earlier_pairs else None, earlier)
        if len(self):
            self._refuse_read_otherwise(view.imports)

    def __len__(self) -> int:
        """How many attempts it adds."""
        return self._is_new.count(1)

    def catch_up(self, db: Reader) -> bool:
        """Note what workers have started since. False if the pool or the imports have changed."""
        if self._seal.position:
            last = db.events(self._seal.position - 1, 1)
            if [event.hash for event in last] != [self._seal.hash]:
                return False  # a server has crashed, and lost commits that were not yet on disk
        for event in paged(db.events, attrgetter("position"), self._seal.position):
            if event.kind in ("added", "retired", "imported"):
                return False
            if event.kind == "started" and (fact := event.data)["participant"] in self._bases:
                self._unsettled.add(self._bases[fact["participant"]] + fact["item_key"])
        return True

    def workers(self, db: Reader) -> set[str]:
        """Those who may hold one of the items."""
        return {attempt.worker for attempt in db.running() if attempt.worker}

    def settle(self, db: Reader, dead: Collection[str] = ()) -> None:
        """Place the rows on items that workers have been busy with.

        `dead` are workers whose running attempts are to be taken as abandoned.
        """
        gone = {(a.participant, a.item_key, a.number) for a in db.running() if a.worker in dead}
        for group in sorted(filter(None, map(self._groups.of, self._unsettled)), key=min):
            if any(self._is_new[at] for at in group):
                base, key = divmod(self._pairs[group[0]], _KEYS)
                name = self.participants[base]
                tries = [
                    each._replace(status="abandoned") if (name, key, each.number) in gone else each
                    for each in db.tries(name, key, 0)
                ]
                self._place(group, tries)

    def write(self, tx: Transaction) -> None:
        if self.new_entries:
            append_entries(tx, self.new_entries)
        placed = (
            (self._attempt(at), self._pairs[at] % _KEYS, self._numbers[at], self._trials[at])
            for at in compress(range(len(self._pairs)), self._is_new)
        )
        record(tx, self._results.source(len(self)), placed)

    def report(self) -> Import:
        rows = zip(self._results.sequence, (trial == 1 for trial in self._trials), strict=True)
        return replace(
            summed_up(self._results, compress(rows, self._is_new), self._pairs.count(0)),
            new_items=len(self.new_entries),
            notices=(*self._notices, *self._closing_notices()),
            format=self._tool.format if self._tool else None,
        )

    def _is_this_source(self, imported: EventBody) -> bool:
        if "scorer" in imported:
            return False
        results = self._results
        same_rows = imported["rows_digest"] in results.rows_digests
        # It may have been read as a plain table then, or in another encoding.
        if (self._tool and self._tool.is_whole) or self._is_decoded:
            same_rows |= imported["digest"] == results.digest
        return same_rows and not set(imported["participants"]).isdisjoint(self.participants)

    def _refuse_read_otherwise(self, imports: Sequence[Event]) -> None:
        """Rows that came in under other ids, or garbled, would not be known as repeats."""
        results = self._results
        for was in (event.data for event in imports if "scorer" not in event.data):
            if self._is_this_source(was):
                is_garbled = was["rows_digest"] != results.columns.digest and not self._tool
                has_other_ids = was["fields"].get("id") != results.fields.get("id")
                differs = is_garbled or bool(self._tool and has_other_ids and not self._repeats)
            else:  # format 1 holds the files of several tasks as the trials of one
                is_alike = (was["source"], was["count"]) == (results.columns.name, len(self._pairs))
                differs = bool(self._tool and is_alike and self._repeats and self.new_entries)
            if differs:
                as_then = ", or read it as then, such as with --encoding cp1252"
                raise InputError(
                    f"{results.columns.name} was imported before, with its ids read otherwise from "
                    f"{was['fields'].get('id')!r}, so its results would count twice. Nothing was "
                    f"imported. Use a new registry{as_then if self._is_decoded else ''}."
                )

    def _read(self, view: View, earlier: Spool) -> Sequence[int]:
        """Find each row's pair, or 0 if its item is retired. Returns the pairs of `earlier`."""
        results, bases = self._results, self._bases
        may_grow = view.settings.get("ids_seen", False)
        names = chain(results.ids_in_order(), self._unattempted)
        items = find_items(results.columns.name, names, view.entries, may_grow, self._notices)
        keys, self._renamed, self.new_entries = items
        self._pairs, pairs = array("q"), array("q")
        for row in results.sequence:
            key = keys[results.ids[row]]
            self._pairs.append(key and bases[results.participants[row]] + key)
        keys.update({item: keys[name] for name, item in self._renamed.items()})
        if results.is_plain and not self._seen:
            imported = view.attempts(None) if view.imports else ()
            refuse_other_questions(results, items, view.entries(), imported)
        # By id, so with a retired item's too, or its results would return on its successor.
        for attempt in view.attempts(None if self.participants[1:] else self.participants[0]):
            if attempt.participant in bases and (key := keys.get(attempt.item, 0)):
                pairs.append(bases[attempt.participant] + key)
                earlier.append(marshal.dumps(_values_of(attempt)))
        return pairs

    def _plan(self, index: _Groups | None, spool: Spool) -> None:
        refusal: tuple[int, InputError] | None = None  # that of the earliest row
        for pair, group in self._groups:
            if not pair or (refusal and refusal[0] < group[0]):
                continue
            found = index.of(pair) if index else ()
            if not found and len(group) == 1:
                self._is_new[group[0]] = True  # and it is number 1, of trial 1
                continue
            earlier = [AttemptRecord(*marshal.loads(spool[at])) for at in found]
            key = pair % _KEYS
            try:
                new = self._new_rows(group, earlier, key)
            except InputError as error:
                refusal = group[0], error
                continue
            for at in new:
                self._is_new[at] = True
            tries = [Try(a.number, a.trial, a.status) for a in earlier if a.item_key == key]
            if any(each.status == "running" for each in tries):
                self._unsettled.add(pair)
            elif new:
                self._place(group, tries)
        if refusal:
            raise refusal[1]

    def _new_rows(self, group: list[int], earlier: list[AttemptRecord], key: int) -> list[int]:
        """Those of one participant's rows on one item that were not imported before."""
        imported = [attempt for attempt in earlier if "imported" in attempt.provenance]
        if not imported:
            return group
        arrivals = list(map(self._attempt, group))
        new, missing = match(arrivals, imported)
        self._repeats += len(group) - len(new)
        if self._append:
            return group
        self._refuse_doubles(
            [arrivals[at] for at in new], [a for a in missing if a.item_key == key]
        )
        return [group[at] for at in new]

    def _place(self, group: Sequence[int], tries: list[Try]) -> None:
        base, key = divmod(self._pairs[group[0]], _KEYS)
        track = Track(PoolEntry(key, self._item(group[0]), "", None, None), tries)
        self._is_behind[group[0]] = track.has_result
        for at in filter(self._is_new.__getitem__, group):
            status, _ = self._results.endings[self._results.sequence[at]]
            slot = place(track, self.participants[base], status)
            self._numbers[at], self._trials[at] = slot.number, slot.trial or 0

    def _item(self, at: int) -> str:
        name = self._results.ids[self._results.sequence[at]]
        return self._renamed.get(name, name)

    def _attempt(self, at: int) -> ImportedAttempt:
        return self._results.attempt(self._results.sequence[at], self._item(at))

    def _refuse_doubles(self, new: list[ImportedAttempt], missing: list[AttemptRecord]) -> None:
        if (attempt := could_double(new, missing)) is None:
            return
        way_out = "" if self._seen else "If these rows are further attempts, give --append."
        was, now = attempt.result, new[0].outcome().result
        differing = [name for name in was | now if str(was.get(name)) != str(now.get(name))]
        raise InputError(
            f"{new[0].where} differs from what was imported for {quoted(attempt.participant)} on "
            f"item {quoted(attempt.item)} (from {attempt.provenance['from']}), in "
            f"{listed(differing) or 'its outcome'}. Nothing was imported. A recorded attempt never "
            "changes, so import a correction, or another participant's rows, under another name "
            f"(--as). {way_out}".strip()
        )

    def _closing_notices(self) -> Iterable[str]:
        if self.new_entries and not self._unattempted:
            yield (
                f"the pool is only the ids seen in imports ({len(self.new_entries):,} from this "
                "one), so items that nobody attempted are not counted. A registry that is made "
                "with --items holds the whole pool."
            )
        behind = compress(range(len(self._pairs)), self._is_behind)
        if items := dict.fromkeys(map(self._item, behind)):
            yield (
                f"the result recorded earlier stays canonical for "
                f"{listed(items)}; the new rows come after it"
            )
        if self._repeats and not self._seen:
            fate = "added again, as --append asks" if self._append else "left out (see --append)"
            yield f"{counted(self._repeats, 'row')} the same as imported earlier: {fate}"
