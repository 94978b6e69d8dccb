"""From what a command or a function gave, to how its attempt ends."""

from collections.abc import Mapping
from typing import Any

from onetake.errors import InputError
from onetake.jsontext import encode, storable
from onetake.ledger.outcome import Outcome, as_score
from onetake.masking import mask_text
from onetake.text import shortened

_ERROR_KEYS = ("error", "errors", "error_message", "exception")


def declared_failure(result: Any) -> Outcome | None:
    """The outcome of a result that says of itself that it is an error, or was aborted."""
    status = result.get("status") if isinstance(result, Mapping) else None
    if not isinstance(status, str) or status not in ("error", "aborted"):
        return None
    said = next((result[key] for key in ("reason", "error", "message") if result.get(key)), None)
    reason = said or f"its result has the status {status!r}"
    return Outcome.unfinished("error" if status == "error" else "aborted", reason, result)


def error_field(result: Any) -> str | None:
    """The field of a stored result that seems to tell of a failure, as text to show."""
    for key, value in result.items() if isinstance(result, Mapping) else ():
        measured = type(value) in (int, float)  # such as a regression's error
        if value and not measured and key.lower() in _ERROR_KEYS:
            return f'"{key}": {shortened(mask_text(encode(value)[:2000]), 200)}'
    return None


def answered(answer: Any) -> Outcome:
    """Complete with any JSON as the result, and leave the scores to scorers."""
    try:
        result = storable(answer, "the answer")
    except InputError as error:
        return Outcome.unfinished("error", error, {"answer": shortened(repr(answer), 100_000)})
    return declared_failure(result) or Outcome("completed", None, result)


def scored(answer: Any, source: str) -> Outcome:
    """Complete with `answer`: a number, a bool, or a mapping with `score`, which is the result.

    Anything else is an error that says what `source` was, and never a score of 0.
    """
    try:
        result = storable(answer, "the result") if isinstance(answer, Mapping) else None
    except InputError as error:
        return Outcome.unfinished("error", error)
    if failure := declared_failure(result):
        return failure
    try:
        score = as_score(answer.get("score") if isinstance(answer, Mapping) else answer)
    except InputError:
        score = None
    if score is None:
        return Outcome.unfinished(
            "error",
            f"no score: {source} {shortened(repr(answer), 200)}. A score is a finite number, "
            'a bool, or an object with one of those as its "score".',
            result,
        )
    return Outcome("completed", score, result)
