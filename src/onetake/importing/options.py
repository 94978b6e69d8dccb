"""How a source of results is to be read."""

from collections.abc import Mapping
from typing import TypedDict

from onetake.errors import InputError
from onetake.ledger.request import check_participant, check_scorer
from onetake.sources import IdField, Layout

NONE = "none"
"""As `score_field` or `status_field`, says that no field is to be read as that."""


class ImportOptions(TypedDict, total=False):
    """The keywords of `import_results`. docs/importing.md explains each."""

    participant: str | None
    participant_field: str | None
    scorer: str | None
    at: str | None
    id_field: IdField
    id_hash: str | None
    score_field: str | None
    status_field: str | None
    status_words: Mapping[str, str] | None
    order_field: str | None
    started_field: str | None
    ended_field: str | None
    time_format: str | None
    layout: Layout | None
    append: bool
    dry_run: bool


def check_options(options: ImportOptions) -> None:
    if unknown := options.keys() - ImportOptions.__optional_keys__:
        raise TypeError(f"import_results() got an unexpected keyword argument {min(unknown)!r}")
    for one, other in (("participant", "participant_field"), ("id_field", "id_hash")):
        if options.get(one) is not None and options.get(other) is not None:
            raise InputError(f"give {one} or {other}, not both.")
    if (participant := options.get("participant")) is not None:
        check_participant(participant)
    if (scorer := options.get("scorer")) is not None:
        check_scorer(scorer)
        if options.get("append"):
            raise InputError("give scorer or append, not both: an attempt has one verdict.")
