"""How each row's attempt ended: its status word and its score."""

import re
import unicodedata
from collections.abc import Mapping

from onetake.errors import InputError
from onetake.importing.columns import Columns, first_of
from onetake.importing.options import NONE, ImportOptions
from onetake.ledger.outcome import Outcome, as_score
from onetake.ledger.records import AttemptStatus
from onetake.sources import Cell, Layout, decimal_mark, read_score
from onetake.text import listed, shortened

_MEANINGS: dict[AttemptStatus, str] = {
    "completed": "completed complete success successful succeeded ok done finished pass passed",
    "aborted": "aborted abort cancelled canceled interrupted stopped quit skipped pending queued",
    "error": "error errored exception crash crashed killed timeout timedout fail failed failure",
    "abandoned": "abandoned started running inprogress incomplete unfinished",
}
WORDS = {word: status for status, words in _MEANINGS.items() for word in words.split()}
SCORE_FIELDS = (
    *("reward", "correct", "is_correct", "passed", "resolved", "solved", "success"),
    *("accuracy", "acc", "exact_match", "value"),
)

_FAILED = ("fail", "failed", "failure")  # a crash, or a test that ran and scored 0
_PASSED = ("pass", "passed")


def find_score_field(columns: Columns, options: ImportOptions) -> str | None:
    """The field that was given, else `score`, else the only one named like a score."""
    if (given := options.get("score_field")) is not None:
        return None if given == NONE else given
    found = columns.named("score") or columns.named(*SCORE_FIELDS)
    if len(found) == 1:
        return found[0]
    problem = f"could take its scores from any of {listed(found)}" if found else "has no `score`"
    raise InputError(
        f"{columns.name} {problem}. Name the field with --score-field (score_field=), or give "
        f"--score-field {NONE} for attempts without scores. {columns.describe_fields()}"
    )


def read_outcomes(
    columns: Columns, score_field: str | None, options: ImportOptions, notices: list[str]
) -> list[Outcome]:
    """Each row's outcome, with the row as its result. Only a completed attempt has a score."""
    outcomes = _statuses(columns, options, notices)
    if score_field is None:
        return outcomes
    cells = columns.cells(score_field)
    completed = [index for index, outcome in enumerate(outcomes) if outcome.status == "completed"]
    decimal = (options.get("layout") or Layout()).decimal
    decimal = decimal or decimal_mark(cells[index].value for index in completed)
    unscored = []
    for index in completed:
        cell = cells[index]
        score = read_score(cell.value, cell.where, decimal=decimal)
        if score is None:
            unscored.append(cell.where)
            outcomes[index] = Outcome("error", None, cell.row.data, "imported with no score")
        else:
            outcomes[index] = Outcome("completed", as_score(score), cell.row.data)
    if unscored and len(unscored) == len(completed):
        raise InputError(
            f"{columns.name} has no score in {score_field!r}. Name another field with "
            f"--score-field, or give --score-field {NONE} for attempts without scores."
        )
    if unscored:
        notices.append(f"no score in {first_of(unscored)}: taken as an error, and not as 0")
    return outcomes


def _statuses(columns: Columns, options: ImportOptions, notices: list[str]) -> list[Outcome]:
    name = options.get("status_field")
    if name is None and (found := columns.named("status")):
        raise InputError(
            f"{columns.name} has a field {found[0]!r}. Give --status-field {found[0]} so that only "
            f"completed attempts count, or --status-field {NONE} to count every row."
        )
    if name is None or name == NONE:
        return [Outcome("completed", None, row.data) for row in columns.rows]
    cells = columns.cells(name)
    texts = ["" if cell.value is None else str(cell.value) for cell in cells]
    first_with = dict(zip(reversed(texts), reversed(cells), strict=True))
    meanings = _meanings(first_with, options.get("status_words") or {}, notices)
    reasons = {
        text: None if status == "completed" else f"imported as {shortened(text.strip())!r}"
        for text, status in meanings.items()
    }
    return [
        Outcome(meanings[text], None, row.data, reasons[text])
        for text, row in zip(texts, columns.rows, strict=True)
    ]


def _meanings(
    first_with: dict[str, Cell], given: Mapping[str, str], notices: list[str]
) -> dict[str, AttemptStatus]:
    """The status that each text in the column stands for."""
    if wrong := [str(meaning) for meaning in given.values() if meaning not in _MEANINGS]:
        raise InputError(f"{listed(wrong)} is not a status. Use one of {listed(_MEANINGS)}.")
    own = {_word(str(text)): WORDS[meaning] for text, meaning in given.items()}
    if "nan" in own:  # a data frame's word for an empty cell
        own.setdefault("", own["nan"])
    known, words = WORDS | own, {text: _word(text) for text in first_with}
    for text, word in words.items():
        flag = f"--status-word {shortened(word)}="
        if word not in known:
            raise InputError(
                f"{first_with[text].where} has the status {shortened(text)!r}, which onetake does "
                f"not know. Say what it means: {flag}completed (or aborted, error, abandoned)."
            )
        if word in _FAILED and word not in own:
            if any(other in _PASSED for other in words.values()):
                raise InputError(
                    f"{first_with[text].where} has the status {text!r}, which could be a result or "
                    f"a fault. Give {flag}completed to count such rows, or {flag}error not to."
                )
            notices.append(f"{text!r} is taken as an error; {flag}completed would count such rows")
    return {text: known[word] for text, word in words.items()}


def _word(text: str) -> str:
    """`In progress` and `in_progress` are one word."""
    return re.sub(r"[\s_.-]", "", unicodedata.normalize("NFKC", text)).casefold()
