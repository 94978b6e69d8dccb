"""Which field holds what: the one that a flag names, or the only one that the vocabulary knows."""

import re
from typing import NamedTuple

from onetake.errors import InputError
from onetake.importing.advice import flag, kind_of_row, rows_inside, unclear
from onetake.importing.columns import Columns
from onetake.importing.options import NONE, ImportOptions
from onetake.importing.wide import wide_advice
from onetake.ledger.records import EventBody
from onetake.ledger.request import check_participant
from onetake.sources import vocabulary as names
from onetake.sources.fields import (
    IdField,
    check_id,
    find_id_field,
    has_field,
    hashed_id,
    id_names,
    id_problem,
    is_blank,
    label_of,
    names_an_id,
    one_id_field,
    row_id,
    value_in,
)
from onetake.sources.row import Row
from onetake.sources.vocabulary import is_date, last_name, plain_name
from onetake.sources.where import label_text, number_in
from onetake.text import listed

_RANDOM = re.compile(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-|(?=[a-z]*\d)[0-9a-z]{16,}|^[0-9a-f]{12,}$")
_SCORES = {"score", "grade", "f1", *names.SCORE_FIELDS} - {"value"}


class IdRule(NamedTuple):
    """How rows get their ids. `is_found` says that nobody has named the field."""

    field: IdField = None
    hash: str | None = None
    is_found: bool = False

    @property
    def names(self) -> list[str]:
        """The fields that the ids are spelled in."""
        return [":key"] if self.field is None and self.hash is None else id_names(self.field)

    def of(self, row: Row) -> str:
        return row_id(row, self.field) if self.hash is None else hashed_id(row, self.hash)

    def read(self, columns: Columns, options: ImportOptions) -> list[str]:
        if isinstance(self.field, str) and self.field in columns.fields:  # the usual case, quickly
            cells = columns.values(self.field)
            if all(type(cell) is str and not id_problem(cell) for cell in cells):
                return list(map(str.strip, cells))
        try:
            return list(map(self.of, columns.rows()))
        except InputError as error:
            raise _without_id(error, columns, options) from None


def find_id_rule(columns: Columns, options: ImportOptions, settings: EventBody) -> IdRule:
    """As the options say, else as the registry's pool was read, else by the fields' names."""
    id_field = one_id_field(options.get("id_field"), options.get("id_fields"))
    if id_field is not None or options.get("id_hash") is not None:
        return IdRule(id_field, options.get("id_hash"))
    first = columns.at(0)
    if (name := settings.get("id_hash")) and has_field(first, name):
        return IdRule(hash=name)
    usual = settings.get("id_field") or settings.get("id_fields")
    if usual and all(has_field(first, name) for name in id_names(usual)):
        return IdRule(usual)
    items = [name for name in first.data if names.ITEM_NAME.fullmatch(last_name(name))]
    try:
        found = find_id_field(first)
    except InputError as error:
        indexes = [name for name in items if names.ITEM_ID.fullmatch(last_name(name))]
        if len(indexes) != 1 or any(map(names_an_id, first.data)):
            raise _without_id(error, columns, options) from None
        [found] = indexes
    if columns.is_tree and found and _RANDOM.search(str(value_in(first, found))):
        named = list(filter(names_an_id, items))
        found = named[0] if len(named) == 1 else found
    return IdRule(found, is_found=True)


def refuse_rows_own_ids(columns: Columns, name: str, ids: list[str]) -> None:
    """Refuse ids that differ in every row, where another field could name the items."""
    rivals = [path for path in columns.matching(names.ITEM_NAME) if path != name]
    if not rivals or names.ITEM_ID.fullmatch(last_name(name)) or len(set(ids)) < len(ids):
        return
    is_random = all(map(_RANDOM.search, ids[:100]))
    for rival in sorted(rivals, key=lambda path: not names.ITEM_ID.fullmatch(last_name(path))):
        is_id = names.ITEM_ID.fullmatch(last_name(rival)) or last_name(rival) == "doc_id"
        if not (is_id or is_random or columns.matching(names.COUNTER)):
            continue
        values = columns.values(rival)
        if any(is_blank(value) or isinstance(value, dict | list) for value in values):
            continue
        items = len(set(values))
        if (is_random and (is_id or items < len(ids))) or (
            items < len(ids) and ((is_id and items > 1) or _has_trials(columns, rival, values))
        ):
            raise unclear(
                f"{name!r} differs in every row, so it may be the row's own id, and {rival!r} the "
                f"item's: {columns.show(range(len(ids)), name, rival)}",
                f"Give {flag('id-field', rival)} (or name {name!r} so, if that is the item's).",
            )


def find_score_field(columns: Columns, options: ImportOptions) -> str | None:
    """The field that was given, else `score`, else the only one named like a score.

    In a tree of records, which is a tool's own output, that one may be nested.
    """
    if (given := options.get("score_field")) is not None:
        return None if given == NONE else given
    found = columns.named("score") or columns.named(*names.SCORE_FIELDS)
    if [plain_name(name) for name in found] == ["success"]:  # it may only say that a call worked
        nested = [path for path in _score_paths(columns) if "." in path and "[" not in path]
        found = [name for name in columns.fields if names.names_a_score(name)] + nested
    if len(found) == 1 and not isinstance(columns.fields[found[0]], dict | list):
        return found[0]
    paths = list(dict.fromkeys([*_score_paths(columns), *(found if found[1:] else ())]))
    advice = rows_inside(columns, options)
    if len(paths) == 1 and not advice:
        if columns.is_tree:
            return paths[0]
        advice = f"Give {flag('score-field', paths[0])}."
    advice = advice or (
        f"Name the field with --score-field (score_field=), or give --score-field {NONE} for "
        f"attempts without scores. {wide_advice(columns, options)}"
    )
    problem = f"could take its scores from any of {listed(paths, most=10)}"
    problem = problem if paths[1:] else "has no `score`"
    raise InputError(f"{columns.name} {problem}. {advice.strip()} {columns.describe_fields()}")


def check_score_field(columns: Columns, name: str, options: ImportOptions) -> None:
    """Refuse dates, counts that were taken for truths, and a position whose entry varies."""
    values = [value for row in columns.sample() if (value := value_in(row, name)) is not None]
    if values and all(is_date(name, value) for value in values):
        raise unclear(f"{columns.name} has dates in {name!r}", columns.describe_fields())
    is_found = options.get("score_field") is None and not options.get("score_words")
    if is_found and last_name(name) in names.TRUTH_FIELDS:
        for value in (each for each in values if not 0 <= (number_in(str(each)) or 0) <= 1):
            raise unclear(
                f"{columns.show([columns.values(name).index(value)], name)} holds no truth, so "
                f"{name!r} may be a count or the right answer",
                f"If it is the score, give {flag('score-field', name)}. "
                + columns.describe_fields(),
            )
    for position in re.finditer(r"\.-?[0-9]+(?=\.|$)", name):
        entry, rest = name[: position.end()], name[position.end() :]
        labels = sorted(
            {label for row in columns.sample() if (label := label_of(value_in(row, entry)))}
        )
        paths = [f"{name[: position.start()]}.[{label}]{rest}" for label in labels]
        paths.sort(key=lambda path: not names.names_a_score(path))
        for path in paths if paths[1:] else ():
            if names.names_a_score(path[position.start() : -len(rest) or None]) or all(
                has_field(row, path) for row in columns.sample()
            ):
                raise unclear(
                    f"In {columns.name}, {entry!r} is not the same entry in every row: it has "
                    f"{listed(labels)}",
                    f"Pick one by its name, as in {flag('score-field', path)}.",
                )


def read_participants(columns: Columns, options: ImportOptions, *, is_plain: bool) -> list[str]:
    """Each row's participant. Several models are one participant only if that is said."""
    if (name := options.get("participant_field")) is not None:
        known: dict[str, str] = {}
        participants = []
        for row, value in enumerate(columns.values(name)):
            if (text := repr(value)) not in known:
                known[text] = _participant(value, columns.where(row))
            participants.append(known[text])
        return participants
    for name in columns.fields if is_plain and options.get("participant") is None else ():
        if names.PARTICIPANT.fullmatch(plain_name(name)):
            rows = {str(value).strip(): n for n, value in enumerate(columns.values(name)) if value}
            if len(rows := {text: n for text, n in rows.items() if text}) > 1:
                raise unclear(
                    f"{columns.name} has {listed(rows)} in {name!r}: "
                    f"{columns.show(list(rows.values()), name)}",
                    f"Give {flag('as-field', name)} to keep their results apart, or --as NAME "
                    "--trials if they are one participant's.",
                )
    return [options.get("participant") or "default"] * len(columns)


def _participant(cell: object, where: str) -> str:
    if isinstance(cell, dict | list):
        raise InputError(f"The participant of {where} must be text, not {type(cell).__name__}.")
    name = check_id("" if cell is None else label_text(cell).strip(), f"The participant of {where}")
    try:
        check_participant(name)
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    return name


def _has_trials(columns: Columns, name: str, items: list[object]) -> bool:
    """Whether a counter starts again for each item, and never repeats within one."""
    for counter in set(columns.matching(names.COUNTER)) - {name}:
        counts = list(map(str, columns.values(counter)))
        if len(set(counts)) < len(counts) == len(set(zip(items, counts, strict=True))):
            return True
    return False


def _score_paths(columns: Columns) -> list[str]:
    """The paths that end in a score's very name, or in the value of something so named."""
    found = []
    for path in columns.paths:
        *outer, last = re.split(r"[.=\]]+", plain_name(path))
        is_inside = not {*_SCORES, "scores", "rewards"}.isdisjoint(outer)
        if last in _SCORES or (is_inside and last in ("value", "mean")):
            found += [] if isinstance(columns.fields.get(path), list) else [path]
    return [p for p in found if not any(each.startswith(f"{p}.") for each in columns.paths)]


def _without_id(error: InputError, columns: Columns, options: ImportOptions) -> InputError:
    if inside := rows_inside(columns, options):
        return InputError(f"{columns.where(0)} does not seem to be a row. {inside}")
    scores = [name] if (name := options.get("score_field")) else _score_paths(columns)
    advice = [kind_of_row(columns, lambda row: any(has_field(row, each) for each in scores))]
    items = columns.matching(names.ITEM_ID) or columns.matching(names.ITEM_NAME)
    if len(items) == 1 and not options.get("id_field") and len(columns.shown(0, items[0])) < 40:
        advice.append(f"{flag('id-field', items[0])} names the items.")
    elif columns.is_tree and not any(map(names_an_id, columns.fields)):
        advice.append("--id-field :folder takes the name of each record's folder.")
    return InputError(" ".join(filter(None, (str(error), *advice))))
