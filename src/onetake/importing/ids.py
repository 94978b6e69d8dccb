"""Which field holds the items' ids, where rows may also have ids of their own."""

import re
from itertools import islice
from typing import NamedTuple

from onetake.errors import InputError
from onetake.importing.advice import flag, kind_of_row, rows_inside, score_paths
from onetake.importing.columns import Columns, is_blank, value_in
from onetake.importing.options import ImportOptions
from onetake.importing.trials import COUNTER
from onetake.ledger.records import EventBody
from onetake.sources import IdField, find_id_field, has_field, row_id
from onetake.sources.fields import hashed_id, id_names, names_an_id, one_id_field
from onetake.sources.vocabulary import OF_A_RUN, last_name

_ITEM = "(task|problem|question|instance|item|sample|example|case|test|test_case|puzzle|challenge)"
_ITEM_ID = re.compile(f"{_ITEM}_?id|qid")
_ITEM_INDEX = re.compile(f"({_ITEM}|doc)_?(idx|index)")
_ITEM_NAME = re.compile(f"({_ITEM}|doc|prompt|scenario|level)(_?(id|name|idx|index|key|slug))?|qid")
_RANDOM = re.compile(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-|(?=[a-z]*\d)[0-9a-z]{16,}|^[0-9a-f]{12,}$")


class IdRule(NamedTuple):
    """How rows get their ids. `is_guess` says that nobody has named the field."""

    field: IdField = None
    hash: str | None = None
    is_guess: bool = False

    @property
    def names(self) -> list[str]:
        """The fields that the ids are spelled in."""
        return [":key"] if self.field is None and self.hash is None else id_names(self.field)

    def read(self, columns: Columns, options: ImportOptions, *, legacy: bool = False) -> list[str]:
        rows = columns.rows(legacy=legacy)
        try:
            if self.hash is not None:
                return [hashed_id(row, self.hash) for row in rows]
            return [row_id(row, self.field) for row in rows]
        except InputError as error:
            raise _with_advice(error, columns, options) from None


def find_id_rule(
    columns: Columns, options: ImportOptions, settings: EventBody, *, is_tree: bool
) -> IdRule:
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
    try:
        found = find_id_field(first)
    except InputError as error:
        indexes = [name for name in first.data if _ITEM_INDEX.fullmatch(last_name(name))]
        if len(indexes) != 1 or any(map(names_an_id, first.data)):
            likely = _likely_id(columns, is_tree=is_tree)
            raise _with_advice(error, columns, options, likely) from None
        found = indexes[0]
    if is_tree and found and _RANDOM.search(str(value_in(first, found))):
        items = [n for n in first.data if names_an_id(n) and _ITEM_NAME.fullmatch(last_name(n))]
        found = items[0] if len(items) == 1 else found
    return IdRule(found, is_guess=True)


def check_guess(columns: Columns, name: str, ids: list[str]) -> list[str]:
    """Refuse, or tell of, ids that seem to be the rows' own while another field names the item."""
    if _ITEM_ID.fullmatch(last_name(name)):
        return []
    is_random = all(_RANDOM.search(each) for each in islice(ids, 100))
    rivals = [
        path
        for path in columns.paths
        if path != name and "[" not in path and _may_name_items(last_name(path), is_random)
    ]
    if not rivals or len(set(ids)) < len(ids):
        return []
    counters = [path for path in columns.paths if COUNTER.fullmatch(last_name(path))]
    notices = []
    for rival in sorted(rivals, key=lambda path: not _ITEM_ID.fullmatch(last_name(path)))[:5]:
        values = columns.values(rival)
        if any(is_blank(v) or isinstance(v, dict | list) or len(str(v)) > 200 for v in values):
            continue
        plain, distinct = last_name(rival), len(set(values))
        repeats, names_items = distinct < len(ids), _ITEM_NAME.fullmatch(plain) is not None
        is_sure = is_random and names_items and plain.endswith(("id", "name", "idx", "index"))
        if repeats and _ITEM_ID.fullmatch(plain):  # the rows' numbers, or their trials' names
            is_sure |= distinct > 1 and all(
                each.isdecimal() or each.startswith(str(value))
                for each, value in zip(ids, values, strict=True)
            )
        if repeats and names_items and not is_sure:
            is_sure = any(_counts_trials(columns, c, values) for c in counters if c != rival)
        said = (
            f"{name!r} differs in every row, so it may be the row's own id, and {rival!r} the "
            f"item's. Give {flag('id-field', rival)} (or name {name!r} so, if that is the item's)"
        )
        if is_sure and repeats:
            raise InputError(f"In {columns.name}, {said}. Nothing was imported.")
        if is_sure or (repeats and distinct > 1):
            notices.append(f"the ids are taken from {name!r}. But {said}")
    return notices[:1]


def _may_name_items(name: str, is_random: bool) -> bool:
    if _ITEM_NAME.fullmatch(name):
        return True
    return is_random and names_an_id(name) and not OF_A_RUN.search(name)


def _counts_trials(columns: Columns, counter: str, items: list[object]) -> bool:
    """Whether the counter starts again for each item, and never repeats within one."""
    counts = list(map(str, columns.values(counter)))
    return len(set(counts)) < len(counts) == len(set(zip(items, counts, strict=True)))


def _likely_id(columns: Columns, *, is_tree: bool) -> str:
    """Advice for rows whose id field could not be told."""
    items = [p for p in columns.paths if _ITEM_NAME.fullmatch(last_name(p)) and "[" not in p]
    items = [path for path in items if _ITEM_ID.fullmatch(last_name(path))] or items
    if len(items) == 1 and len(str(value_in(columns.at(len(columns) - 1), items[0]))) < 100:
        return f"Perhaps {flag('id-field', items[0])}."
    if is_tree and not any(map(names_an_id, columns.fields)):
        return "--id-field :folder takes the name of each record's folder, and :file its own."
    return ""


def _with_advice(
    error: InputError, columns: Columns, options: ImportOptions, more: str = ""
) -> InputError:
    if inside := rows_inside(columns, options):
        return InputError(f"{columns.where(0)} does not seem to be a row. {inside}")
    scores = [name] if (name := options.get("score_field")) else score_paths(columns)
    kind = kind_of_row(columns, lambda row: any(has_field(row, each) for each in scores))
    return InputError(" ".join(filter(None, (str(error), kind, more))))
