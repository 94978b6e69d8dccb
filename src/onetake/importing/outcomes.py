"""How each row's attempt ended: its status word and its score."""

import math
import re
import unicodedata
from array import array
from collections.abc import Mapping, Sequence

from onetake.errors import InputError
from onetake.importing.columns import FEW_VALUES, Columns
from onetake.importing.options import NONE, ImportOptions
from onetake.ledger.records import AttemptStatus
from onetake.sources import Layout, Row, decimal_mark, read_score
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

Ending = tuple[AttemptStatus, str | None]  # and the reason

_COMPLETED: Ending = ("completed", None)
_UNSCORED: Ending = ("error", "imported with no score")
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
) -> tuple[list[Ending], Sequence[float]]:
    """How each row ended, and its score or else NaN. Only a completed attempt has a score."""
    endings = _endings(columns, options, notices)
    scores = array("d", [math.nan]) * len(columns)
    if score_field is None:
        return endings, scores
    values = columns.values(score_field)
    completed = array("q", (row for row, ending in enumerate(endings) if ending == _COMPLETED))
    decimal = (options.get("layout") or Layout()).decimal
    decimal = decimal or decimal_mark(values[row] for row in completed)
    known: dict[str, float | None] = {}
    unscored = array("q")
    for row in completed:
        if isinstance(value := values[row], str) and value in known:
            score = known[value]
        else:
            score = read_score(value, columns.where(row), decimal=decimal)
            if isinstance(value, str) and len(known) < FEW_VALUES:
                known[value] = score
        if score is None:
            unscored.append(row)
            endings[row] = _UNSCORED
        else:
            scores[row] = score
    if unscored and len(unscored) == len(completed):
        raise InputError(
            f"{columns.name} has no score in {score_field!r}. Name another field with "
            f"--score-field, or give --score-field {NONE} for attempts without scores."
        )
    if unscored:
        more = f" and {len(unscored) - 1:,} more" if unscored[1:] else ""
        where = columns.where(unscored[0]) + more
        notices.append(f"no score in {where}: taken as an error, and not as 0")
    return endings, scores


def _endings(columns: Columns, options: ImportOptions, notices: list[str]) -> list[Ending]:
    name = options.get("status_field")
    if name is None and (found := columns.named("status")):
        raise InputError(
            f"{columns.name} has a field {found[0]!r}. Give --status-field {found[0]} so that only "
            f"completed attempts count, or --status-field {NONE} to count every row."
        )
    if name is None or name == NONE:
        return [_COMPLETED] * len(columns)
    texts = ["" if value is None else str(value) for value in columns.values(name)]
    firsts = dict(zip(reversed(texts), reversed(range(len(texts))), strict=True))
    first_with = {text: columns.row(row) for text, row in firsts.items()}
    meanings = _meanings(first_with, options.get("status_words") or {}, notices)
    endings = dict.fromkeys(meanings, _COMPLETED)
    for text, status in meanings.items():
        if status != "completed":
            endings[text] = status, f"imported as {shortened(text.strip())!r}"
    return [endings[text] for text in texts]


def _meanings(
    first_with: dict[str, Row], given: Mapping[str, str], notices: list[str]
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
