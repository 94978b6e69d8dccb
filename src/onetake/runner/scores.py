"""From what a command or a function gave, to how its attempt ends."""

import contextlib
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from onetake.errors import InputError
from onetake.importing.columns import is_error
from onetake.importing.options import NONE
from onetake.jsontext import encode, storable
from onetake.ledger.outcome import Outcome, as_score
from onetake.masking import mask_data
from onetake.sources.fields import value_in
from onetake.sources.vocabulary import ERROR_NAME, last_name
from onetake.text import shortened


def declared_failure(result: Any) -> Outcome | None:
    """The outcome of a result that says of itself that it is an error, or was aborted."""
    status = result.get("status") if isinstance(result, Mapping) else None
    if not isinstance(status, str) or status not in ("error", "aborted"):
        return None
    said = next((result[key] for key in ("reason", "error", "message") if result.get(key)), None)
    reason = said or f"its result has the status {status!r}"
    return Outcome.unfinished("error" if status == "error" else "aborted", reason, result)


def by_error_field(outcome: Outcome, name: str | None) -> Outcome:
    """An error in place of a completion, if its result has something in the field `name`.

    With no name, that is any field which seems to tell of an error, and the reason asks which.
    """
    result, timed_out = outcome.result, outcome.reason is not None
    if outcome.status != "completed" or timed_out or name == NONE or not isinstance(result, dict):
        return outcome
    fields = _told_errors(result) if name is None else [(name, value_in(result, name))]
    for path, value in fields:
        if is_error(value):
            reason = f"its result has {encode(path)}: {shortened(encode(mask_data(value)), 1000)}"
            if name is None:
                reason += (
                    f". If that means an outage, give --error-field {path} (error_field=), and "
                    "such a result leaves its item open. If the result is to count, give "
                    f"--error-field {NONE}"
                )
            return Outcome.unfinished("error", reason, result)
    return outcome


def answered(answer: Any) -> Outcome:
    """Complete with any JSON as the result, and leave the scores to scorers."""
    try:
        result = storable(answer, "the answer")
    except InputError as error:
        return Outcome.unfinished("error", error, salvaged(answer))
    return declared_failure(result) or Outcome("completed", None, result)


def scored(answer: Any, source: str) -> Outcome:
    """Complete with `answer`: a number, a bool, or a record with `score`, which is the result.

    Anything else is an error that says what `source` was, and never a score of 0.
    """
    is_bare = answer is None or hasattr(answer, "__float__")
    try:
        result = None if is_bare else storable(answer, "the result")
    except InputError as error:
        return Outcome.unfinished("error", error, salvaged(answer))
    if failure := declared_failure(result):
        return failure
    record = answer if isinstance(answer, Mapping) else result
    try:
        score = as_score(record.get("score") if isinstance(record, Mapping) else answer)
    except InputError:
        score = None
    if score is None:
        return Outcome.unfinished(
            "error",
            f"no score: {source} {shortened(repr(answer), 200)}. A score is a finite number, "
            'a bool, or an object with one of those as its "score".',
            None if is_bare else salvaged(answer),
        )
    return Outcome("completed", score, result)


def salvaged(answer: Any) -> dict[str, Any]:
    """All that can be kept of what cannot count. It may have been paid for."""
    with contextlib.suppress(InputError):
        kept = storable({"answer": answer}, "the answer", loosely=True)
        return kept["answer"] if isinstance(kept["answer"], dict) else dict(kept)
    return {"answer": shortened(repr(answer), 100_000)}


def _told_errors(record: dict[str, Any], start: str = "") -> Iterator[tuple[str, Any]]:
    """Lists are not searched: the errors in a transcript's steps are the model's."""
    for key, value in record.items():
        if _is_error_name(key):
            if _is_told(value):
                yield start + key, value
        elif isinstance(value, dict):
            yield from _told_errors(value, f"{start}{key}.")


@lru_cache(maxsize=4096)
def _is_error_name(key: str) -> bool:
    return ERROR_NAME.fullmatch(last_name(key)) is not None


def _is_told(value: Any) -> bool:
    """As against measured, such as a regression's error."""
    if isinstance(value, dict | list):
        return any(map(_is_told, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str | bool) and is_error(value)
