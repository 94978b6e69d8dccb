"""A source of results, read into attempts in the order in which they were made."""

import contextlib
import hashlib
import math
import os
from array import array
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from onetake.errors import InputError
from onetake.importing import mapping, non_items
from onetake.importing.advice import flag, rows_inside, unclear
from onetake.importing.columns import Columns, read_order
from onetake.importing.options import NONE, ImportOptions, check_options
from onetake.importing.outcomes import COMPLETED, Outcomes
from onetake.importing.spool import Spool
from onetake.importing.trials import Repeats
from onetake.importing.wide import ITEM, SCORE, WHO, lengthen
from onetake.ledger.imports import ImportedAttempt
from onetake.ledger.records import EventBody
from onetake.sources.fields import id_names
from onetake.sources.files import Excluded, digest_path
from onetake.sources.formats import STDIN
from onetake.sources.layout import Layout
from onetake.sources.lookup import is_file, is_folder
from onetake.sources.missing import with_nan
from onetake.sources.row import Row, digested
from onetake.sources.rows import Source, describe, locate, read_rows
from onetake.sources.scores import UNCLEAR_JSON, decimal_marks
from onetake.sources.times import read_times
from onetake.sources.where import rows_where

_ROLES = ("score", "participant", "status", "error", "order", "started", "ended")


class Results:
    """All that a source says, read and checked. `settings` tell how the registry reads ids.

    It is held by column, in the source's order. `sequence` has the rows in the order in which the
    attempts were made, and `fields` is the mapping: the field that was read as each role.
    """

    def __init__(
        self,
        source: Source,
        options: ImportOptions,
        settings: EventBody,
        spool: Spool,
        rows: Iterable[Row] | None = None,
    ) -> None:
        """`rows` are what a tool's reader has made of the source. It answers for their sense."""
        check_options(options)
        self.is_plain, self.options = rows is None, options
        self._layout, encodings = options.get("layout") or Layout(), set[str]()
        if rows is None:
            rows = read_rows(source, at=options.get("at"), layout=self._layout, encodings=encodings)
        self.notices: list[str] = []
        rows = rows_where(rows, options.get("where"), describe(source))
        path = locate(source) if isinstance(source, str | os.PathLike) else STDIN
        with contextlib.closing(Spool()) as wide:
            columns = Columns(rows, describe(source), wide if options.get("wide") else spool)
            if not len(columns):
                raise InputError(f"{columns.name} has no rows.")
            if self.is_plain and path != STDIN and is_folder(path):
                columns.is_tree = Path(path) in Path(columns.row(0).file).parent.parents
            who = options.get("participant_field") if options.get("wide") else None
            rule = mapping.IdRule(ITEM) if who else mapping.find_id_rule(columns, options, settings)
            if options.get("wide"):
                labels, role = ([who], ITEM) if who else (rule.names, WHO)
                cells = lengthen(columns, labels, role, options, self.notices)
                columns = Columns(cells, columns.name, spool)
                options = options | {"participant_field": who or WHO, "score_field": SCORE}
        self.columns, self.ids = columns, rule.read(columns, options)
        self.participants = mapping.read_participants(columns, options, is_plain=self.is_plain)
        score = mapping.find_score_field(columns, options)
        if self.is_plain:
            self._refuse_non_items(rule, self.participants if who else self.ids, score, settings)
        options = self._read_outcomes(rule, score, options)
        self._put_in_order(options)
        if len(set(self.ids)) < len(self.ids):
            options = self._check_repeats(rule, options)
        if self.is_plain:
            self._outcomes.check(lambda row: (self.participants[row], self.ids[row]))
        self.notices += self._outcomes.notices()
        fields: dict[str, object] = {"id": rule.hash or ",".join(id_names(rule.field)) or None}
        fields |= {role: options.get(f"{role}_field") for role in _ROLES}
        self.fields = {k: v for k, v in fields.items() if isinstance(v, str) and v != NONE}
        self.digest = columns.digest
        if path != STDIN and is_file(path):
            self.digest = digest_path(Path(path), Excluded())  # what `sha256sum` gives
        self._decimals: dict[str, str] = {}
        if self.is_plain and columns.holds(UNCLEAR_JSON):
            score = options.get("score_field") if encodings else None  # a sheet's cells are typed
            self._decimals = decimal_marks(columns.data(), score, self._layout.decimal)
        self.encoding = ", ".join(sorted(encodings)) or None
        self._is_file = isinstance(source, str | os.PathLike)

    @cached_property
    def rows_digests(self) -> set[str]:
        """What an earlier import of these same rows would have recorded."""
        digest = hashlib.sha256()
        for row in () if self._is_file else self.columns.rows():
            digest.update(digested(row._replace(data=with_nan(row.data))))
        return {self.columns.digest, digest.hexdigest()}

    def attempt(self, row: int, item: str) -> ImportedAttempt:
        """The row as an attempt on the item that its id stands for."""
        score, (status, reason) = self._outcomes.scores[row], self.endings[row]
        score = int(score) if score.is_integer() and abs(score) <= 2**53 else score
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
        } | ({"decimals": self._decimals} if self._decimals else {})

    def _refuse_non_items(
        self, rule: mapping.IdRule, labels: list[str], score: str | None, pool: EventBody
    ) -> None:
        columns, options = self.columns, self.options
        if rule.is_found and rule.field is None and columns.fields.keys() == {"value"}:
            non_items.refuse_lists_of_ids(columns, self.ids)
        if options.get("scorer") or (pool and not pool.get("ids_seen")):
            return  # the pool vouches for the ids
        if rule.is_found and isinstance(rule.field, str):
            mapping.refuse_rows_own_ids(columns, rule.field, self.ids)
        if (dropped := self._layout.footer_rows) != 0:
            non_items.refuse_totals(columns, labels, score, dropped or 0)

    def _read_outcomes(
        self, rule: mapping.IdRule, name: str | None, options: ImportOptions
    ) -> ImportOptions:
        """`name` is the score's. Returns the options with the fields that were found."""
        if self.is_plain and rule.is_found and (inside := rows_inside(self.columns, options, 2)):
            advice = f"{inside} If it is one row, give {flag('id-field', rule.names[0])}."
            raise unclear(f"{self.columns.where(0)} may hold a whole run", advice)
        if self.is_plain and name is not None:
            mapping.check_score_field(self.columns, name, options)
        self._outcomes = Outcomes(self.columns, name, options)
        self.endings = self._outcomes.endings
        return options | {"score_field": name, "status_field": self._outcomes.status_field}

    def _put_in_order(self, options: ImportOptions) -> None:
        """By the order field, then by the times, then as in the source."""
        self._started = self._times(options.get("started_field"))
        self._ended = self._times(options.get("ended_field"))
        self.order: Sequence[float] = ()
        self.sequence: Sequence[int] = range(len(self.ids))
        if (name := options.get("order_field") or NONE) != NONE:
            order = read_order(self.columns, name, options.get("time_format"))
            rows = sorted(self.sequence, key=lambda n: self._ended[n] or self._started[n] or "~")
            rows.sort(key=order.__getitem__)
            self.sequence = array("q", rows)
            if isinstance(order[0], float):
                self.order = array("d", order)

    def _check_repeats(self, rule: mapping.IdRule, options: ImportOptions) -> ImportOptions:
        """Returns the options with the field that numbers the trials, if one was found."""
        repeats = Repeats(self.columns, (self.participants, self.ids), rule.names, options)
        repeats.refuse_other_digests()
        completed = [ending == COMPLETED for ending in self.endings]
        if self.is_plain and not options.get("trials"):
            repeats.refuse_other_kinds(completed)
        if self.is_plain and not (options.get("order_field") or options.get("scorer")):
            return options | {"order_field": repeats.order_field(completed)}
        return options

    def _times(self, name: str | None) -> list[str | None]:
        if name is None:
            return [None] * len(self.ids)
        cells = self.columns.values(name)
        moments = read_times(cells, self.columns.where, self.options.get("time_format"))
        texts = (m.isoformat(timespec="microseconds") if m else None for m in moments)
        return [text and text.replace("+00:00", "Z") for text in texts]
