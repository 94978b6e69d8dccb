"""What a worker asks for, and the order in which a pool answers."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal, Protocol

from onetake.errors import InputError
from onetake.jsontext import storable
from onetake.masking import mask_config, mask_data
from onetake.sources.fields import check_id

Order = Literal["random", "pool"]

MAX_PARTICIPANT = 256  # characters; it must fit in an entry of a PostgreSQL index


class Code(Protocol):
    """What a function or a command runs: a digest for each of its parts, by name."""

    def digests(self) -> dict[str, str]:
        """Of every part, as it is now."""

    def certain(self) -> dict[str, str]:
        """Of the parts that are known not to be its output."""


@dataclass(frozen=True, kw_only=True)
class Request:
    """Validated options for one reservation. Bad ones are refused before anything is written.

    With a `scorer` it is for a judgement, and `config` and `code` are the scorer's. `item` names
    one item; `replay` asks for a replay of it. `max_attempts` passes over a trial that has failed
    that often.
    `command` is recorded in place of this process's own, and each attempt's folder is named under
    `output`. `scoring_timeout` is the seconds after which an attempt completes, and its score then.
    """

    participant: str
    scorer: str | None = None
    item: str | None = None
    replay: bool = False
    repeat: int = 1
    seed: int | None = None
    order: Order = "random"
    config: Any = None
    code: Code | None = None
    can_state_config: bool = True
    allow_change: bool = False
    rescore: bool = False
    take_over: bool = False
    meta: Any = None
    max_attempts: int | None = None
    command: Sequence[str] | None = None
    output: Path | None = None
    scoring_timeout: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        check_participant(self.participant)
        if self.scorer is not None:
            check_scorer(self.scorer)
        if self.item is not None or self.replay:
            check_name(self.item, "the item's id")
        if self.order not in ("random", "pool"):
            raise InputError(f"order is 'random' or 'pool', not {self.order!r}.")
        check_whole(self.repeat, "repeat", 1, 100_000)
        if self.seed is not None:
            check_whole(self.seed, "the seed", -(2**63), 2**63 - 1)
        if self.max_attempts is not None:
            check_whole(self.max_attempts, "max_attempts", 1)
        if self.config is not None:
            object.__setattr__(self, "config", mask_config(storable(self.config, "the config")))
        if self.meta is not None:
            object.__setattr__(self, "meta", mask_data(storable(self.meta, "meta")))

    def naming(self, item: str, *, replay: bool) -> "Request":
        """The same request for one item. It is not checked again: a config may be large."""
        named = copy.copy(self)
        vars(named).update(item=item, replay=replay)
        return named


def rank(seed: int, item_id: str) -> int:
    """An item's place in the random order: 60 bits that depend on the seed and the id alone."""
    return int.from_bytes(sha256(f"{seed}:{item_id}".encode()).digest()[:8]) >> 4


def check_name(name: object, what: str) -> None:
    if not isinstance(name, str):
        raise InputError(f"{what} must be text, not {name!r}.")
    check_id(name, what)


def check_participant(name: str) -> None:
    check_name(name, "the participant's name")
    if len(name) > MAX_PARTICIPANT:
        raise InputError(f"the limit of a participant's name is {MAX_PARTICIPANT} characters.")


def check_scorer(name: str) -> None:
    check_name(name, "a scorer's name")
    if len(name) > MAX_PARTICIPANT:
        raise InputError(f"the limit of a scorer's name is {MAX_PARTICIPANT} characters.")
    if name in ("score", "duration", "result"):
        raise InputError(f"{name!r} already names a metric. Give the scorer another name.")


def check_whole(value: object, what: str, least: int, most: int = 2**31 - 1) -> None:
    if not isinstance(value, int) or isinstance(value, bool) or not least <= value <= most:
        raise InputError(f"{what} must be a whole number from {least} to {most}, not {value!r}.")
