"""Which field holds the scores, and whether the one that was named can."""

import re
from itertools import islice

from onetake.errors import InputError
from onetake.importing.advice import flag, rows_inside, score_paths
from onetake.importing.columns import Columns, value_in
from onetake.importing.options import NONE, ImportOptions
from onetake.importing.outcomes import SCORE_FIELDS
from onetake.importing.wide import participant_columns
from onetake.sources.fields import has_field, label_of
from onetake.sources.vocabulary import is_date, last_name, names_a_score
from onetake.sources.where import number_in
from onetake.text import listed

_TRUTHS = ("correct", "is_correct", "passed", "resolved", "solved", "success")
_ANSWERS = (
    "predicted",
    "prediction",
    "pred",
    "answer",
    "model_answer",
    "chosen",
    "choice",
    "guess",
)


def find_score_field(columns: Columns, options: ImportOptions, *, is_tree: bool) -> str | None:
    """The field that was given, else `score`, else the only one named like a score.

    In a tree of records, which is a tool's own output, that one may be nested.
    """
    if (given := options.get("score_field")) is not None:
        return None if given == NONE else given
    found = columns.named("score") or columns.named(*SCORE_FIELDS)
    if len(found) == 1 and not isinstance(columns.fields[found[0]], dict | list):
        return found[0]
    if inside := rows_inside(columns, options):
        raise InputError(f"{columns.name} has no `score`. {inside}")
    paths = score_paths(columns)
    if is_tree and len(paths) == 1:
        return paths[0]
    if len(found) == 1 and not paths:
        return found[0]  # and reading it says what is wrong
    problem = (
        f"could take its scores from any of {listed(found)}" if found[1:] else "has no `score`"
    )
    advice = (
        f"Name the field with --score-field (score_field=), or give --score-field {NONE} for "
        "attempts without scores."
    )
    if paths:
        advice = f"Give {' or '.join(flag('score-field', path) for path in paths[:5])}."
    elif _may_be_wide(columns, options):
        label = options.get("id_field") or ":key"
        advice += " If each column is a participant, give --wide."
        if isinstance(label, str) and has_field(columns.at(0), label):
            instead = " in place of --id-field" if options.get("id_field") else ""
            advice += (
                f" If each is an item, and {value_in(columns.at(0), label)!r} a participant, "
                f"give --wide {flag('as-field', label)}{instead}."
            )
    raise InputError(f"{columns.name} {problem}. {advice} {columns.describe_fields()}")


def check_score_field(columns: Columns, name: str, options: ImportOptions) -> list[str]:
    """Refuse or tell of dates, right answers, and a position with different things in each row."""
    values = (value for row in columns.sample() if (value := value_in(row, name)) is not None)
    if (some := list(islice(values, 20))) and all(is_date(name, value) for value in some):
        raise InputError(
            f"{columns.name} has dates in {name!r}, and not scores. {columns.describe_fields()}"
        )
    is_guess = options.get("score_field") is None and not options.get("score_words")
    if is_guess and last_name(name) in _TRUTHS:
        return _check_truths(columns, name)
    for position in re.finditer(r"\.[0-9]+(?=\.|$)", name):
        entry, rest = name[: position.end()], name[position.end() :]
        found = (label_of(value_in(row, entry)) for row in columns.sample())
        labels = sorted(set(filter(None, found)), key=lambda each: (not names_a_score(each), each))
        if labels[1:]:
            by_name = f"{name[: position.start()]}.[{labels[0]}]{rest}"
            said = (
                f"{entry!r} is not the same entry in every row: it has {listed(labels)}. To pick "
                f"by name, give {flag('score-field', by_name)}"
            )
            if names_a_score(labels[0]):
                raise InputError(f"In {columns.name}, {said}. Nothing was imported.")
            return [said]
    return []


def _check_truths(columns: Columns, name: str) -> list[str]:
    numbers = (number_in(str(value_in(row, name))) for row in columns.sample())
    if (odd := next((each for each in numbers if each and not 0 < each <= 1), None)) is None:
        return []
    said = f"{name!r} has values such as {odd:g}, and not only truths or 0 to 1"
    confirm = f"If it is the score, confirm that with {flag('score-field', name)}"
    if last_name(name) == "correct" and (answers := columns.named(*_ANSWERS)):
        raise InputError(
            f"In {columns.name}, {said}, so it may be the right answer. Nothing was imported. Add "
            f"a column `score` that says whether {answers[0]!r} equals it. {confirm}."
        )
    return [f"{said}. It is taken as the score, but may be a count or the right answer. {confirm}"]


def _may_be_wide(columns: Columns, options: ImportOptions) -> bool:
    if options.get("participant") is not None or options.get("participant_field") is not None:
        return False
    names = [name for name in columns.fields if name != options.get("id_field")]
    return len(participant_columns(columns, names, options)) >= max(len(columns.fields) - 1, 2)
