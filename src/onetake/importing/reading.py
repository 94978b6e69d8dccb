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
from onetake.importing.advice import flag, rows_inside
from onetake.importing.columns import Columns, read_numbers, read_order, value_in
from onetake.importing.faults import unread_faults
from onetake.importing.ids import IdRule, check_guess, find_id_rule
from onetake.importing.non_items import check_totals, refuse_lists_of_ids, summary_keys
from onetake.importing.options import NONE, ImportOptions, check_options
from onetake.importing.outcomes import dropped_scores, read_outcomes
from onetake.importing.score_field import check_score_field, find_score_field
from onetake.importing.spool import Spool
from onetake.importing.trials import Repeats
from onetake.importing.wide import ITEM, SCORE, WHO, lengthen
from onetake.ledger.imports import ImportedAttempt
from onetake.ledger.outcome import as_score
from onetake.ledger.records import EventBody
from onetake.ledger.request import check_participant
from onetake.sources import (
    Layout,
    Row,
    Source,
    check_id,
    read_rows,
    read_times,
    rows_where,
)
from onetake.sources.fields import id_names
from onetake.sources.files import Excluded, digest_path
from onetake.sources.formats import STDIN
from onetake.sources.lookup import is_file, is_folder
from onetake.sources.rows import describe, locate
from onetake.sources.vocabulary import is_date, names_a_time
from onetake.sources.where import label_text
from onetake.text import listed

_OTHER_ROLES = ("participant", "status", "error", "order", "started", "ended")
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
        """`rows` are what a tool's reader has made of the source, so nothing is guessed of them."""
        check_options(options)
        guess = rows is None
        if rows is None:
            rows = read_rows(source, at=options.get("at"), layout=options.get("layout"))
        self.notices: list[str] = []
        rows = rows_where(rows, options.get("where"), describe(source))
        with contextlib.closing(Spool()) as wide:
            columns = Columns(rows, describe(source), wide if options.get("wide") else spool)
            if not len(columns):
                raise InputError(f"{columns.name} has no rows.")
            is_tree = guess and _is_tree(source, columns)
            who = options.get("participant_field") if options.get("wide") else None
            rule = (
                IdRule(ITEM) if who else find_id_rule(columns, options, settings, is_tree=is_tree)
            )
            if options.get("wide"):
                labels, role = ([who], ITEM) if who else (rule.names, WHO)
                cells = lengthen(columns, labels, role, options, self.notices)
                columns = Columns(cells, columns.name, spool)
                options = options | {"participant_field": who or WHO, "score_field": SCORE}
        self.columns, self._rows_are_participants = columns, who is not None
        self.ids = rule.read(columns, options)
        if rule.field is None and rule.hash is None:
            refuse_lists_of_ids(columns, self.ids)
        score_field = find_score_field(columns, options, is_tree=is_tree)
        if guess and score_field is not None:
            self.notices += check_score_field(columns, score_field, options)
        self.endings, self._scores = read_outcomes(columns, score_field, options, self.notices)
        untimed: list[str | None] = [None] * len(columns)
        self._started = _times(columns, options.get("started_field"), options) or untimed
        self._ended = _times(columns, options.get("ended_field"), options) or untimed
        self.order: Sequence[float] = ()
        self.sequence: Sequence[int] = range(len(columns))
        ranks = self._put_in_order(options)
        self.participants = _participants(columns, options, guess=guess)
        chosen = options | {"score_field": score_field}
        self.notices += Repeats(columns, self.ids, rule.names, self.participants, chosen).check(
            self.endings, guess=guess
        )
        if guess:
            self.notices += self._doubts(rule, score_field, options, settings)
        if guess and options.get("scorer") is None:
            self.notices += self._contests(ranks, options)
        id_name = rule.hash or ",".join(id_names(rule.field)) or None
        fields: dict[str, object] = {"id": id_name, "score": score_field}
        fields |= {role: options.get(f"{role}_field") for role in _OTHER_ROLES}
        self.fields = {
            k: name for k, name in fields.items() if isinstance(name, str) and name != NONE
        }
        self.digest = _file_digest(source) or columns.digest
        self.legacy_ids: dict[str, str] = {}
        if columns.legacy:
            with contextlib.suppress(InputError):  # then nothing was ever imported from these rows
                legacy_ids = rule.read(columns, options, legacy=True)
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

    def _doubts(
        self, rule: IdRule, score_field: str | None, options: ImportOptions, settings: EventBody
    ) -> Iterator[str]:
        """Notices of fields that were not read, and would change the figures if they were."""
        columns = self.columns
        is_open = not settings or settings.get("ids_seen")  # or else the pool vouches for the ids
        if rule.is_guess and isinstance(rule.field, str) and is_open and not options.get("scorer"):
            yield from check_guess(columns, rule.field, self.ids)
        if is_open:
            layout = options.get("layout") or Layout()
            keys = summary_keys(self.ids) if rule.field is None and rule.hash is None else []
            rows, series = self.ids, self.participants
            if self._rows_are_participants:
                rows, series = series, rows
            yield from keys or check_totals(columns, rows, series, self._scores, layout)
        if inside := rows_inside(columns, options, least=2):
            yield f"{columns.where(0)} is taken as one row, but may hold a whole run. {inside}"
        if options.get("error_field") is None:
            states = options.get("status_field") is None
            read = {str(score_field), str(options.get("status_field"))}
            yield from unread_faults(columns, self.endings, read, states=states)
        if score_field is not None:
            yield from dropped_scores(columns, score_field, self.endings, self._pair, options)

    def _pair(self, row: int) -> tuple[str, str]:
        return self.participants[row], self.ids[row]

    def _contests(self, ranks: Sequence[Any], options: ImportOptions) -> list[str]:
        """A notice, if a completed row that comes later has a claim to be its item's first.

        It has one if it is flagged as first, or if its number or its time is no later.
        """
        columns = self.columns
        flags = [columns.values(name) for name in columns.named(*_FIRST_FLAGS)]
        counters = [read_numbers(columns.values(name)) for name in columns.named(*_COUNTERS)]
        rankings = [] if "" in ranks else [ranks]
        rankings += [numbers for numbers in counters if numbers]
        stamp, stamps = self._unread_times(options)
        firsts: dict[str, dict[str, int]] = defaultdict(dict)
        rivals: dict[str, tuple[int, int]] = {}
        for row in self.sequence if flags or rankings or stamps else ():
            if self.endings[row][0] != "completed":
                continue
            first = firsts[self.participants[row]].setdefault(self.ids[row], row)
            if first != row and (
                any(str(each[row]).strip().lower() in ("true", "yes", "1") for each in flags)
                or any(ranking[row] <= ranking[first] for ranking in rankings)
                or (stamps and stamps[row] < stamps[first])
            ):
                rivals.setdefault(self.ids[row], (first, row))
        if not rivals:
            return []
        earlier, later = map(columns.where, next(iter(rivals.values())))
        advice = "--order-field says what the order is."
        if any(stamps[row] < stamps[first] for first, row in rivals.values() if stamps):
            advice = f"To go by their times, give {flag('order-field', stamp)}"
        return [
            f"more than one row claims to be first for {listed(rivals)}. Only one can be "
            f"canonical: {earlier} comes before {later}, which becomes a later trial. {advice}"
        ]

    def _unread_times(self, options: ImportOptions) -> tuple[str, list[Any]]:
        """The first field of times that would do as the order, if none is given and ids repeat."""
        columns = self.columns
        if options.get("order_field") is None and len(set(self.ids)) < len(self.ids):
            for path in filter(names_a_time, columns.paths):
                with contextlib.suppress(InputError):
                    if is_date(path, value_in(columns.at(0), path)):
                        return path, read_order(columns.cells(path), options.get("time_format"))
        return "", []


def _is_tree(source: Source, columns: Columns) -> bool:
    """Whether the source is a folder whose records lie in the folders below it."""
    if not isinstance(source, str | os.PathLike) or not is_folder(folder := locate(source)):
        return False
    return Path(folder) in Path(columns.row(0).file).parent.parents


def _participants(columns: Columns, options: ImportOptions, *, guess: bool) -> list[str]:
    if (name := options.get("participant_field")) is not None:
        known: dict[str, str] = {}
        participants = []
        for row, value in enumerate(columns.values(name)):
            if (text := repr(value)) not in known:
                known[text] = _participant(value, columns.where(row))
            participants.append(known[text])
        return participants
    if guess and options.get("participant") is None:
        for name in columns.named(*_WHO):
            texts = (str(value).strip() for value in columns.values(name) if value)
            names = dict.fromkeys(filter(None, texts))
            if len(names) > 1:
                raise InputError(
                    f"{columns.name} has {listed(names)} in {name!r}. Give "
                    f"{flag('as-field', name)} to keep their results apart, or --as NAME if "
                    "they are one participant's."
                )
    return [options.get("participant") or "default"] * len(columns)


def _participant(cell: Any, where: str) -> str:
    value = "" if cell is None else cell
    name: Any = value if isinstance(value, dict | list) else label_text(value).strip()
    checked = check_id(name, f"The participant of {where}")
    try:
        check_participant(checked)
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    return checked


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
