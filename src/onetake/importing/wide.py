"""A table with a column for each participant, or for each item, as a row for each of its cells."""

import contextlib
from collections.abc import Iterator

from onetake.errors import InputError
from onetake.importing.advice import flag
from onetake.importing.columns import Columns
from onetake.importing.options import ImportOptions
from onetake.importing.scoring import Scoring
from onetake.sources.fields import is_blank, names_an_id, value_in
from onetake.sources.row import Row
from onetake.sources.vocabulary import (
    COUNTER,
    folded,
    is_date,
    last_name,
    names_a_total,
    plain_name,
)
from onetake.text import listed

WHO, ITEM, SCORE = "participant", "item", "score"

_ROLES = ("status_field", "error_field", "order_field", "started_field", "ended_field", "id_hash")
_NO_PARTICIPANTS = ("", "column_1", "unnamed:_0", "index")


def lengthen(
    table: Columns, labels: list[str], role: str, options: ImportOptions, notices: list[str]
) -> Iterator[Row]:
    """Each row keeps `labels` and what is no score, and gains `SCORE` and `role`: its column."""
    named = [*labels, *(options.get("where") or ()), *(options.get(each) for each in _ROLES)]
    taken = {folded(part) for n in named if isinstance(n, str) for part in (n, n.split(".")[0])}
    if clash := taken & {role, SCORE}:
        raise InputError(f"--wide makes a field {listed(clash)} of its own. Rename that column.")
    others = [name for name in table.fields if folded(name) not in taken]
    participants = _participant_columns(table, others, options)
    if not participants:
        raise InputError(
            f"{table.name} has no column of scores for --wide. If they are words, give "
            f"--score-word WORD=NUMBER. {table.describe_fields()}"
        )
    if left := [name for name in others if name not in participants]:
        notices.append(f"--wide takes no {role} from {listed(left)}, as they are not scores")
    for row in table.rows():
        kept = {name: value for name, value in row.data.items() if name not in participants}
        for name in participants:
            yield row._replace(data=kept | {role: name, SCORE: row.data.get(name)})


def wide_advice(table: Columns, options: ImportOptions) -> str:
    """Both ways to read the table, if all its columns but one hold scores."""
    label = options.get("id_field") or ":key"
    found = _participant_columns(table, [name for name in table.fields if name != label], options)
    is_named = options.get("participant") or options.get("participant_field")
    if is_named or len(found) < max(len(table.fields) - 1, 2):
        return ""
    advice = "If each column is a participant, give --wide."
    if isinstance(label, str) and (first := value_in(table.at(0), label)) is not None:
        instead = " in place of --id-field" if options.get("id_field") else ""
        flags = f"--wide {flag('as-field', label)}{instead}"
        advice += f" If each is an item, and {first!r} a participant, give {flags}."
    return advice


def _participant_columns(
    table: Columns, names: list[str], options: ImportOptions
) -> dict[str, None]:
    """Those with a score in them. An index, a total, a trial's number or a date is none."""
    unseen = {
        name
        for name in names
        if plain_name(name) not in _NO_PARTICIPANTS
        and not names_a_total(name)
        and not COUNTER.fullmatch(last_name(name))
        and not names_an_id(name)
    }
    found, scoring = set(), Scoring((), options)
    for row in table.rows():
        for name in [name for name in unseen if not is_blank(row.data.get(name))]:
            if is_date(name, value := row.data[name]):
                unseen.remove(name)
                continue
            with contextlib.suppress(InputError):
                if not str(value).replace(",", "").isdecimal():
                    scoring.read(value, "")
                unseen.remove(name)
                found.add(name)
        if not unseen:
            break
    if options.get("blank_score") is not None:  # one that failed throughout
        found.update(name for name in unseen if all(map(is_blank, table.values(name))))
    return dict.fromkeys(name for name in names if name in found)
