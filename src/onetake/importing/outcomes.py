"""How each row's attempt ended: its status word and its score."""

import math
import re
import unicodedata
from array import array
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence

from onetake.errors import InputError
from onetake.importing.advice import flag, kind_of_row, score_paths
from onetake.importing.columns import Columns, value_in
from onetake.importing.faults import is_error
from onetake.importing.options import NONE, ImportOptions
from onetake.importing.scoring import Scoring
from onetake.ledger.records import AttemptStatus
from onetake.sources import Row
from onetake.text import counted, listed, shortened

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
_LIMITS = ("timeout", "timedout", "killed")


def read_outcomes(
    columns: Columns, score_field: str | None, options: ImportOptions, notices: list[str]
) -> tuple[list[Ending], Sequence[float]]:
    """How each row ended, and its score or else NaN. Only a completed attempt has a score."""
    endings = _endings(columns, options, notices)
    if (name := options.get("error_field")) not in (None, NONE):
        for row, value in enumerate(columns.values(str(name))):
            if is_error(value):
                endings[row] = "error", f"imported with the error {shortened(str(value))!r}"
    scores = array("d", [math.nan]) * len(columns)
    if score_field is None:
        return endings, scores
    try:
        values = columns.values(score_field)
    except InputError as error:
        offers = " or ".join(flag("score-field", path) for path in score_paths(columns)[:5])
        raise InputError(f"{error} Try {offers}." if offers else str(error)) from None
    completed = array("q", (row for row, ending in enumerate(endings) if ending == _COMPLETED))
    scoring = Scoring([values[row] for row in completed], options)
    unscored = array("q")
    for row in completed:
        if (score := scoring.read(values[row], columns.where(row))) is None:
            unscored.append(row)
            endings[row] = _UNSCORED
        else:
            scores[row] = score
    notices += scoring.check_percent_signs([values[row] for row in completed], columns.name)
    if unscored and len(unscored) == len(completed):
        raise InputError(
            f"{columns.name} has no score in {score_field!r}. Name another field with "
            f"--score-field, or give --score-field {NONE} for attempts without scores."
        )
    if unscored:
        more = f" and {len(unscored) - 1:,} more" if unscored[1:] else ""
        advice = kind_of_row(columns, lambda row: value_in(row, score_field) is not None)
        notices.append(
            f"no score in {columns.where(unscored[0])}{more}: taken as an error, and not as 0, so "
            "in no mean and no pass@k. "
            + (advice or "If a blank means a wrong answer, give --blank-score 0")
        )
    return endings, scores


def dropped_scores(
    columns: Columns,
    score_field: str,
    endings: list[Ending],
    pairs: Callable[[int], Hashable],
    options: ImportOptions,
) -> list[str]:
    """A notice, if rows have scores that their status keeps from counting.

    A failure that was tried again needs none, unless it is a limit, which tools often score.
    """
    name = options.get("status_field")
    if name is None or name == NONE or all(each in (_COMPLETED, _UNSCORED) for each in endings):
        return []
    told = {*_FAILED, *(_word(str(text)) for text in options.get("status_words") or ())}
    done = {hash(pairs(row)) for row, ending in enumerate(endings) if ending == _COMPLETED}
    error_field = options.get("error_field") or NONE
    counts = Counter[str]()
    for index, row in enumerate(columns.rows()):
        if endings[index] != _COMPLETED and value_in(row, score_field) is not None:
            word = _word(str(value_in(row, name) or ""))
            is_fault = error_field != NONE and is_error(value_in(row, error_field))
            if not is_fault and word not in told and WORDS.get(word, "completed") != "completed":
                counts[word] += word in _LIMITS or hash(pairs(index)) not in done
    if not (counts := +counts):
        return []
    flags = " ".join(f"--status-word {word}=completed" for word in counts)
    return [
        f"the status {listed(counts)} keeps the scores of {counted(counts.total(), 'row')} from "
        f"counting. To count them, give {flags}"
    ]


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
        start = f"--status-word {shortened(word)}="
        if word not in known:
            raise InputError(
                f"{first_with[text].where} has the status {shortened(text)!r}, which onetake does "
                f"not know. Say what it means: {start}completed (or aborted, error, abandoned)."
            )
        if word in _FAILED and word not in own:
            if any(other in _PASSED for other in words.values()):
                raise InputError(
                    f"{first_with[text].where} has the status {text!r}, which could be a result or "
                    f"a fault. Give {start}completed to count such rows, or {start}error not to."
                )
            notices.append(f"{text!r} is taken as an error; {start}completed would count such rows")
    return {text: known[word] for text, word in words.items()}


def _word(text: str) -> str:
    """`In progress` and `in_progress` are one word."""
    return re.sub(r"[\s_.-]", "", unicodedata.normalize("NFKC", text)).casefold()
