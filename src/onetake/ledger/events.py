"""The kinds of event: the format version that each needs, its fields, and what it does.

A store and the audit each carry out the effects in their own code, so that one checks the other.
docs/formats.md explains the fields.
"""

from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from onetake.ledger.records import ENDINGS, EventBody

Effect = Literal[
    "create",
    "upgrade",
    "add",
    "retire",
    "plan",
    "configure",
    "start",
    "end",
    "late",
    "note",
    "configure_scorer",
    "rescore",
    "retire_scorer",
]


class Kind(NamedTuple):
    version: int
    fields: frozenset[str]
    effect: Effect


def _kind(version: int, effect: Effect, fields: str) -> Kind:
    return Kind(version, frozenset(["kind", "at", *fields.split()]), effect)


_ATTEMPT = "attempt participant item item_key number trial"
_OUTCOME = f"{_ATTEMPT} canonical score result reason"
_JUDGEMENT = "judgement scorer try_number"

KINDS = {
    "created": _kind(1, "create", "format registry lower_is_better"),
    "added": _kind(1, "add", "count digest"),
    "retired": _kind(1, "retire", "items item_keys reason"),
    "planned": _kind(1, "plan", "participant seed trials"),
    "configured": _kind(1, "configure", "participant config"),
    "reconfigured": _kind(1, "configure", "participant config"),
    "started": _kind(1, "start", f"{_ATTEMPT} worker config meta provenance"),
    **{ending: _kind(1, "end", _OUTCOME) for ending in ENDINGS},
    "late": _kind(1, "late", f"{_OUTCOME} status"),
    "imported": _kind(1, "note", "source digest"),
    # An older onetake refuses a kind of this form by its version.
    "upgraded-to-format-2": _kind(1, "upgrade", "format"),
    "upgraded-to-format-3": _kind(2, "upgrade", "format"),
    "scorer-configured": _kind(2, "configure_scorer", "scorer config"),
    "scorer-reconfigured": _kind(2, "configure_scorer", "scorer config"),
    "scorer-rescored": _kind(3, "rescore", "scorer config code"),
    "scorer-retired": _kind(2, "retire_scorer", "scorer reason"),
    "participant-retired": _kind(3, "note", "participant reason"),
    "store-set": _kind(3, "note", "store"),
    "judgement-started": _kind(
        2, "start", f"{_JUDGEMENT} {_ATTEMPT} worker config meta provenance"
    ),
    **{f"judgement-{end}": _kind(2, "end", f"{_JUDGEMENT} {_OUTCOME}") for end in ENDINGS},
    "judgement-late": _kind(2, "late", f"{_JUDGEMENT} {_OUTCOME} status"),
    "merged": _kind(2, "note", "seal"),
    "judgement-displaced": _kind(2, "note", f"{_JUDGEMENT} {_OUTCOME} status merged"),
}


def new_event(kind: str, **fields: Any) -> EventBody:
    """An event's body. It has no position: a server assigns that as it commits."""
    return {"kind": kind, "at": now(), **fields}


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")[:-6] + "Z"
