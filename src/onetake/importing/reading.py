"""A source of results, read into attempts in the order in which they were made."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from onetake.errors import InputError
from onetake.importing.columns import Columns, read_numbers, read_order
from onetake.importing.options import NONE, ImportOptions, check_options
from onetake.importing.outcomes import find_score_field, read_outcomes
from onetake.ledger.imports import ImportedAttempt
from onetake.ledger.records import EventBody
from onetake.ledger.request import check_participant
from onetake.sources import (
    Cell,
    Row,
    Source,
    check_id,
    digest_rows,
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


@dataclass(frozen=True)
class Results:
    """All that a source says. `fields` are the ones that were read, by what they were read as.

    The `legacy` digest and ids are those of the rows with NaN as text: see sources/missing.py.
    """

    name: str
    digest: str
    rows_digest: str
    fields: dict[str, str]
    arrivals: list[ImportedAttempt]
    notices: list[str]
    legacy_rows_digest: str
    legacy_ids: dict[str, str]


def read_results(source: Source, options: ImportOptions, settings: EventBody) -> Results:
    """Read and check every row. `settings` tell how the registry's own ids were read."""
    check_options(options)
    rows = list(read_rows(source, at=options.get("at"), layout=options.get("layout")))
    columns = Columns(rows, describe(source))
    notices: list[str] = []
    id_field, ids = _ids(rows, options, settings)
    score_field = find_score_field(columns, options)
    outcomes = read_outcomes(columns, score_field, options, notices)
    started = _times(columns, options.get("started_field"), options)
    ended = _times(columns, options.get("ended_field"), options)
    times = [end or start or "" for start, end in zip(started, ended, strict=True)]
    order: list[Any] = [None] * len(rows)
    sequence = list(range(len(rows)))
    if (order_field := options.get("order_field")) is not None:
        order = read_order(columns.cells(order_field), options.get("time_format"))
        sequence.sort(key=lambda row: (order[row], not times[row], times[row]))
    numbers = [each if isinstance(each, float) else None for each in order]
    names, places = _participants(columns, options), (row.where for row in rows)
    told = zip(names, ids, outcomes, started, ended, places, numbers, strict=True)
    arrivals = list(map(ImportedAttempt._make, told))
    notices += _contests(columns, arrivals, sequence, order if order_field else times)
    fields = {"id": id_field, "score": score_field}
    fields |= {role: options.get(f"{role}_field") for role in _OTHER_ROLES}
    rows_digest = digest_rows(rows)
    legacy = [row.legacy or row for row in rows] if any(row.legacy for row in rows) else []
    return Results(
        columns.name,
        _file_digest(source) or rows_digest,
        rows_digest,
        {role: name for role, name in fields.items() if isinstance(name, str) and name != NONE},
        [arrivals[row] for row in sequence],
        notices,
        digest_rows(legacy) if legacy else rows_digest,
        _legacy_ids(legacy, ids, options, settings),
    )


def _ids(
    rows: Sequence[Row], options: ImportOptions, settings: EventBody
) -> tuple[object, list[str]]:
    """The field that the ids come from, and each row's id."""
    id_field, id_hash = options.get("id_field"), options.get("id_hash")
    if id_field is None and id_hash is None:
        usual = {key: settings.get(key) for key in ("id_field", "id_hash")}
        id_field, id_hash = (n if n and has_field(rows[0], n) else None for n in usual.values())
    if id_hash is not None:
        return id_hash, [hashed_id(row, id_hash) for row in rows]
    if id_field is None:
        id_field = find_id_field(rows[0])
    return id_field, [row_id(row, id_field) for row in rows]


def _legacy_ids(
    legacy: Sequence[Row], ids: Sequence[str], options: ImportOptions, settings: EventBody
) -> dict[str, str]:
    if legacy:
        with contextlib.suppress(InputError):  # then nothing was ever imported from these rows
            return dict(zip(ids, _ids(legacy, options, settings)[1], strict=True))
    return {}


def _participants(columns: Columns, options: ImportOptions) -> list[str]:
    if (name := options.get("participant_field")) is not None:
        return [_participant(cell) for cell in columns.cells(name)]
    if options.get("participant") is None:
        for name in columns.named(*_WHO):
            names = dict.fromkeys(str(cell.value) for cell in columns.cells(name) if cell.value)
            if len(names) > 1:
                raise InputError(
                    f"{columns.name} has {listed(names)} in {name!r}. Give --as-field {name} to "
                    "keep their results apart, or --as NAME if they are one participant's."
                )
    return [options.get("participant") or "default"] * len(columns.rows)


def _participant(cell: Cell) -> str:
    value = "" if cell.value is None else cell.value
    name = str(value).strip() if type(value) is int or isinstance(value, str) else value
    name = check_id(name, f"The participant of {cell.where}")
    try:
        check_participant(name)
    except InputError as error:
        raise InputError(f"{cell.where}: {error}") from None
    return name


def _times(columns: Columns, name: str | None, options: ImportOptions) -> list[str | None]:
    if name is None:
        return [None] * len(columns.rows)
    moments = read_times(columns.cells(name), options.get("time_format"))
    return [None if moment is None else _text(moment) for moment in moments]


def _text(moment: datetime) -> str:
    return moment.isoformat(timespec="microseconds").replace("+00:00", "Z")


def _contests(
    columns: Columns,
    arrivals: Sequence[ImportedAttempt],
    sequence: Sequence[int],
    ranks: Sequence[Any],
) -> list[str]:
    """A notice, if a completed row that comes later has a claim to be its item's first.

    It has one if it is flagged as first, or if its number or its time is no later.
    """
    flags = [columns.cells(name) for name in columns.named(*_FIRST_FLAGS)]
    counters = [read_numbers(columns.cells(name)) for name in columns.named(*_COUNTERS)]
    rankings = [ranks] if all(rank != "" for rank in ranks) else []
    rankings += [numbers for numbers in counters if numbers]
    firsts: dict[tuple[str, str], int] = {}
    rivals: list[tuple[int, int]] = []
    for row in sequence:
        arrival = arrivals[row]
        if arrival.outcome.status != "completed":
            continue
        first = firsts.setdefault((arrival.participant, arrival.item), row)
        if first != row and (
            any(str(flag[row].value).strip().lower() in ("true", "yes", "1") for flag in flags)
            or any(ranking[row] <= ranking[first] for ranking in rankings)
        ):
            rivals.append((first, row))
    if not rivals:
        return []
    items = dict.fromkeys(arrivals[row].item for _, row in rivals)
    return [
        f"more than one row claims to be first for {listed(items)}. Only one can be canonical: "
        f"{arrivals[rivals[0][0]].where} comes before {arrivals[rivals[0][1]].where}, which "
        "becomes a later trial. --order-field says what the order is."
    ]


def _file_digest(source: Source) -> str | None:
    """What `sha256sum` gives, if the source is one file."""
    if isinstance(source, str | os.PathLike):
        path = locate(source)
        if path != STDIN and is_file(path):
            return digest_path(Path(path), Excluded())
    return None
