"""A source of results, read into attempts in the order in which they were made."""

import contextlib
import math
import os
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from onetake.errors import InputError
from onetake.importing.columns import Columns, read_numbers, read_order
from onetake.importing.options import NONE, ImportOptions, check_options
from onetake.importing.outcomes import find_score_field, read_outcomes
from onetake.importing.spool import Spool
from onetake.ledger.imports import ImportedAttempt
from onetake.ledger.outcome import as_score
from onetake.ledger.records import EventBody
from onetake.ledger.request import check_participant
from onetake.sources import (
    Row,
    Source,
    check_id,
    find_id_field,
    has_field,
    read_rows,
    read_times,
    row_id,
)
from onetake.sources.fields import hashed_id
from onetake.sources.files import Excluded, digest_path
from onetake.sources.formats import STDIN
from onetake.sources.lookup import is_file
from onetake.sources.rows import describe, locate
from onetake.text import listed

_OTHER_ROLES = ("participant", "status", "order", "started", "ended")
_WHO = ("participant", "model", "model_name", "agent", "player", "solver")
_FIRST_FLAGS = ("canonical", "is_canonical", "first", "is_first", "first_attempt")
_COUNTERS = ("attempt", "attempt_number", "attempt_no", "number", "trial", "epoch")


class Results:
    """All that a source says, read and checked. `settings` tell how the registry reads ids.

    It is held by column, in the source's order. `sequence` has the rows in the order in which the
    attempts were made, and `fields` the fields that were read, by what they were read as.
    """

    def __init__(
        self,
        source: Source,
        options: ImportOptions,
        settings: EventBody,
        spool: Spool,
        rows: Iterable[Row] | None = None,
    ) -> None:
        """`rows` are what a tool's reader has made of the source."""
        check_options(options)
        if rows is None:
            rows = read_rows(source, at=options.get("at"), layout=options.get("layout"))
        self.columns = columns = Columns(rows, describe(source), spool)
        self.notices: list[str] = []
        id_field, self.ids = _ids(columns, options, settings)
        score_field = find_score_field(columns, options)
        self.endings, self._scores = read_outcomes(columns, score_field, options, self.notices)
        untimed: list[str | None] = [None] * len(columns)
        self._started = _times(columns, options.get("started_field"), options) or untimed
        self._ended = _times(columns, options.get("ended_field"), options) or untimed
        self.order: Sequence[float] = ()
        self.sequence: Sequence[int] = range(len(columns))
        ranks = self._put_in_order(options)
        self.participants = _participants(columns, options)
        if options.get("scorer") is None:
            self.notices += self._contests(ranks)
        fields = {"id": id_field, "score": score_field}
        fields |= {role: options.get(f"{role}_field") for role in _OTHER_ROLES}
        self.fields = {
            k: name for k, name in fields.items() if isinstance(name, str) and name != NONE
        }
        self.digest = _file_digest(source) or columns.digest
        self.legacy_ids: dict[str, str] = {}
        if columns.legacy:
            with contextlib.suppress(InputError):  # then nothing was ever imported from these rows
                legacy_ids = _ids(columns, options, settings, legacy=True)[1]
                self.legacy_ids = dict(zip(self.ids, legacy_ids, strict=True))

    def attempt(self, row: int, item: str) -> ImportedAttempt:
        """The row as an attempt on the item that its id stands for."""
        score, (status, reason) = self._scores[row], self.endings[row]
        score = (as_score(score) or 0) if score.is_integer() else score
        return ImportedAttempt(
            self.participants[row],
            item,
            status,
            reason,
            None if math.isnan(score) else score,
            self.columns.json(row),
            self._started[row],
            self._ended[row],
            self.columns.where(row),
            self.order[row] if self.order else None,
        )

    def ids_in_order(self) -> Iterator[str]:
        return map(self.ids.__getitem__, self.sequence)

    def source(self, count: int) -> EventBody:
        """The content of the `imported` event, if so many of the rows are new."""
        return {
            "source": self.columns.name,
            "digest": self.digest,
            "rows_digest": self.columns.digest,
            "fields": self.fields,
            "participants": sorted(set(self.participants)),
            "count": count,
        }

    def _put_in_order(self, options: ImportOptions) -> list[Any]:
        """Returns what says which of two rows was first: their order fields, or their times."""
        times = [end or start or "" for start, end in zip(self._started, self._ended, strict=True)]
        if (name := options.get("order_field")) is None:
            return times
        order = read_order(self.columns.cells(name), options.get("time_format"))
        rows = sorted(self.sequence, key=lambda row: times[row] or "~")  # after any time
        rows.sort(key=order.__getitem__)
        self.sequence = array("q", rows)
        if isinstance(order[0], float):
            self.order = array("d", order)
        return order

    def _contests(self, ranks: Sequence[Any]) -> list[str]:
        """A notice, if a completed row that comes later has a claim to be its item's first.

        It has one if it is flagged as first, or if its number or its time is no later.
        """
        columns = self.columns
        flags = [columns.values(name) for name in columns.named(*_FIRST_FLAGS)]
        counters = [read_numbers(columns.values(name)) for name in columns.named(*_COUNTERS)]
        rankings = [] if "" in ranks else [ranks]
        rankings += [numbers for numbers in counters if numbers]
        firsts: dict[str, dict[str, int]] = defaultdict(dict)
        rivals: dict[str, tuple[int, int]] = {}
        for row in self.sequence if flags or rankings else ():
            if self.endings[row][0] != "completed":
                continue
            first = firsts[self.participants[row]].setdefault(self.ids[row], row)
            if first != row and (
                any(str(flag[row]).strip().lower() in ("true", "yes", "1") for flag in flags)
                or any(ranking[row] <= ranking[first] for ranking in rankings)
            ):
                rivals.setdefault(self.ids[row], (first, row))
        if not rivals:
            return []
        earlier, later = map(columns.where, next(iter(rivals.values())))
        return [
            f"more than one row claims to be first for {listed(rivals)}. Only one can be "
            f"canonical: {earlier} comes before {later}, which becomes a later trial. "
            "--order-field says what the order is."
        ]


def _ids(
    columns: Columns, options: ImportOptions, settings: EventBody, *, legacy: bool = False
) -> tuple[object, list[str]]:
    """The field that the ids come from, and each row's id."""
    first, rows = next(columns.rows(legacy=legacy)), columns.rows(legacy=legacy)
    id_field, id_hash = options.get("id_field"), options.get("id_hash")
    if id_field is None and id_hash is None:
        usual = {key: settings.get(key) for key in ("id_field", "id_hash")}
        id_field, id_hash = (n if n and has_field(first, n) else None for n in usual.values())
    if id_hash is not None:
        return id_hash, [hashed_id(row, id_hash) for row in rows]
    if id_field is None:
        id_field = find_id_field(first)
    return id_field, [row_id(row, id_field) for row in rows]


def _participants(columns: Columns, options: ImportOptions) -> list[str]:
    if (name := options.get("participant_field")) is not None:
        known: dict[str, str] = {}
        participants = []
        for row, value in enumerate(columns.values(name)):
            if (text := repr(value)) not in known:
                known[text] = _participant(value, columns.where(row))
            participants.append(known[text])
        return participants
    if options.get("participant") is None:
        for name in columns.named(*_WHO):
            names = dict.fromkeys(str(value) for value in columns.values(name) if value)
            if len(names) > 1:
                raise InputError(
                    f"{columns.name} has {listed(names)} in {name!r}. Give --as-field {name} to "
                    "keep their results apart, or --as NAME if they are one participant's."
                )
    return [options.get("participant") or "default"] * len(columns)


def _participant(cell: Any, where: str) -> str:
    value = "" if cell is None else cell
    name = str(value).strip() if type(value) is int or isinstance(value, str) else value
    name = check_id(name, f"The participant of {where}")
    try:
        check_participant(name)
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    return name


def _times(columns: Columns, name: str | None, options: ImportOptions) -> list[str | None]:
    if name is None:
        return []
    moments = read_times(columns.cells(name), options.get("time_format"))
    return [None if moment is None else _text(moment) for moment in moments]


def _text(moment: datetime) -> str:
    return moment.isoformat(timespec="microseconds").replace("+00:00", "Z")


def _file_digest(source: Source) -> str | None:
    """What `sha256sum` gives, if the source is one file."""
    if isinstance(source, str | os.PathLike):
        path = locate(source)
        if path != STDIN and is_file(path):
            return digest_path(Path(path), Excluded())
    return None
