"""How a source of results is to be read."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from onetake.errors import InputError
from onetake.ledger.records import ENDINGS
from onetake.ledger.request import check_participant, check_scorer
from onetake.sources.fields import IdField
from onetake.sources.layout import Layout
from onetake.text import listed

NONE = "none"
"""As `score_field`, `status_field`, `error_field` or `order_field`: no field is read as that."""

ERROR = "error"
"""In `score_words` or as `blank_score`, stands for an attempt that failed."""

_EITHER = (
    ("participant", "participant_field"),
    ("id_field", "id_hash"),
    ("id_fields", "id_hash"),
    *(("wide", other) for other in ("participant", "score_field")),
)


class ImportOptions(TypedDict, total=False):
    """The keywords of `import_results`. docs/importing.md explains each."""

    participant: str | None
    participant_field: str | None
    scorer: str | None
    at: str | None
    id_field: IdField
    id_fields: str | Sequence[str] | None
    id_hash: str | None
    where: Mapping[str, Any] | None
    wide: bool
    score_field: str | None
    score_words: Mapping[Any, float | str] | None
    blank_score: float | str | None
    error_field: str | None
    status_field: str | None
    status_words: Mapping[str, str] | None
    order_field: str | None
    started_field: str | None
    ended_field: str | None
    time_format: str | None
    layout: Layout | None
    trials: bool
    same_items: bool
    append: bool
    dry_run: bool


def check_options(options: ImportOptions) -> None:
    if unknown := options.keys() - ImportOptions.__optional_keys__:
        raise TypeError(f"import_results() got an unexpected keyword argument {min(unknown)!r}")
    given = {name for name, value in options.items() if value is not None and value is not False}
    for one, other in _EITHER:
        if one in given and other in given:
            raise InputError(f"give {one} or {other}, not both.")
    if {"wide", "participant_field"} <= given and given & {"id_field", "id_fields", "id_hash"}:
        raise InputError("with --wide and --as-field, the columns are the ids: name no id field.")
    if not isinstance(words := options.get("score_words") or {}, Mapping):
        raise InputError(f"score_words maps words to scores, as in {{'ok': 1}}, not {words!r}.")
    blank = options.get("blank_score")
    for score in [*words.values(), *([] if blank is None else [blank])]:
        if score != ERROR and not (
            isinstance(score, int | float) and abs(score) <= sys.float_info.max
        ):
            raise InputError(
                f"--score-word and --blank-score take finite numbers or `{ERROR}`, not {score!r}."
            )
    if wrong := [str(v) for v in (options.get("status_words") or {}).values() if v not in ENDINGS]:
        raise InputError(f"{listed(wrong)} is not a status. Use one of {listed(ENDINGS)}.")
    if (participant := options.get("participant")) is not None:
        check_participant(participant)
    if (scorer := options.get("scorer")) is not None:
        check_scorer(scorer)
        if options.get("append"):
            raise InputError("give scorer or append, not both: an attempt has one verdict.")
