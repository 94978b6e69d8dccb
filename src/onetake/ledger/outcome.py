"""How an attempt ended, checked before anything is written."""

import contextlib
import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from onetake.errors import InputError
from onetake.jsontext import MAX_BYTES, storable
from onetake.ledger.records import AttemptRecord, AttemptStatus
from onetake.ledger.short_paths import with_short_paths
from onetake.masking import mask_data
from onetake.sources.item import Item
from onetake.text import printable, shortened

if TYPE_CHECKING:
    from onetake.ledger.store import Reader

MAX_REASON = 4000


class Outcome(NamedTuple):
    status: AttemptStatus
    score: float | None = None
    result: Any = None
    reason: str | None = None
    output_digest: str | None = None

    @classmethod
    def of(cls, record: AttemptRecord) -> Self:
        return cls(record.status, record.score, record.result, record.reason, record.output_digest)

    @classmethod
    def completed(cls, score: object, result: object) -> Self:
        return cls("completed", as_score(score), storable(result, "the result"))

    @classmethod
    def unfinished(cls, status: AttemptStatus, reason: object, result: object = None) -> Self:
        """An outcome that does not count."""
        text = printable(with_short_paths(str(reason)[: 2 * MAX_REASON]), keep="\n\t")
        return cls(status, None, storable(result, "the result"), shortened(text, MAX_REASON))

    def masked(self, item: Callable[[], Item | None] = lambda: None) -> Self:
        """As it is stored: without credentials, other than what stands in the `item` itself."""
        if self.result is None and self.reason is None:
            return self
        both, is_answer = [self.result, self.reason], self.status == "completed"
        result, reason = mask_data(both, lambda: _text_of(item()), is_answer=is_answer)
        return self._replace(result=result, reason=reason)


def stored_reason(reason: str) -> str | None:
    """The reason for something other than an outcome, such as a retirement."""
    return Outcome.unfinished("aborted", reason).masked().reason


def item_in(db: "Reader", item_id: str, home: Path | None) -> Item | None:
    """The item for `Outcome.masked`, where no worker has it. `home` is the registry's folder."""
    if (entry := db.entry(item_id)) is None:
        return None
    path = Path(home or "", entry.path) if entry.path else None
    return Item(entry.id, entry.digest, path, entry.data and json.loads(entry.data))


def _text_of(item: Item | None) -> str:
    """Its id, its row, and the start of its file or of the files in its folder."""
    if item is None:
        return ""
    parts, room = [item.id, json.dumps(item.data, ensure_ascii=False)], MAX_BYTES
    for path in () if item.path is None else (item.path, *item.path.rglob("*")):
        with contextlib.suppress(OSError):
            if room and path.is_file():
                with path.open("rb") as file:
                    room -= len(content := file.read(room))
                parts.append(content.decode(errors="replace"))
    return "\n".join(parts)


def as_score(value: Any) -> float | None:
    """A score in its one stored form: a double, written without a fraction where it is whole."""
    if value is None:
        return None
    try:
        number = float(value) if hasattr(value, "__float__") else math.nan
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if isinstance(value, str) or not math.isfinite(number):
        shown = "an integer this large" if isinstance(value, int) else shortened(repr(value))
        raise InputError(f"a score is a finite number or a bool, not {shown}.")
    return int(number) if number.is_integer() and abs(number) <= 2**53 else number
