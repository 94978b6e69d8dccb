"""What a tool's reader is, and what it yields."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

from onetake.importing.tools.files import File
from onetake.ledger.records import AttemptStatus

QUESTION = "question_hash"
"""The field in which a sample's `question` is stored."""


class Sample(NamedTuple):
    """One result, as the tool tells it. With no `status`, the item was meant to run and did not.

    `key` is the same wherever the tool copies the sample, and `question` is a digest of what was
    asked. `run` is the same for the samples that the tool took together, and by default their file.
    """

    where: str
    id: str | int
    status: AttemptStatus | None
    score: Any = None
    fields: dict[str, Any] | None = None
    score_name: str | None = None
    task: str | None = None
    model: str | None = None
    key: str | None = None
    question: str | None = None
    trial: int = 0
    started: str | None = None
    ended: str | None = None
    failure_is_zero: bool = False  # to the tool's own figure
    run: str = ""


class Figure(NamedTuple):
    """The figure that a file states for a run, or for one task and model in it.

    `size` is how many results it rests on, and `method` how it was made, unless as their mean.
    """

    name: str
    value: Any
    size: int | None = None
    method: str | None = None
    task: str | None = None
    model: str | None = None
    run: str = ""


class Mismatch(str):
    """Says how a file's rows fall short of what it states. It is refused unless a flag allows."""


Found: TypeAlias = Iterator[Sample | Figure | File | str]
"""A `File` is another that belongs with this one, and a plain `str` is a notice."""


class Reader(NamedTuple):
    """`id_name` is the tool's word for an item's id.

    A JSON file is the tool's if its outline has all the paths of one of the `signs`, and `unless`
    is not true of it. In a folder, the files that fit `patterns` are looked at, and `beside` are
    the tool's other files. `if_empty` says why there may be no results.
    """

    name: str
    read: Callable[[File], Found]
    id_name: str
    signs: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ("*.json",)
    beside: tuple[str, ...] = ()
    if_empty: str = ""
    unless: Callable[[Any], bool] = lambda outline: False


def at(value: Any, path: str, default: Any = None) -> Any:
    """What is at the dotted path, in which 0 is a list's first entry."""
    for step in path.split("."):
        value = {"0": value[0]} if value and isinstance(value, list) else value
        if not isinstance(value, dict) or step not in value:
            return default
        value = value[step]
    return value


def total(record: Any, *names: str) -> int:
    """The sum of the named counts. They are only for comparing, so one that is unclear is 0."""
    return sum(int(text) for name in names if (text := str(at(record, name))).isdecimal())


def picked(record: dict[str, Any] | None, *names: str) -> dict[str, Any]:
    """Those of the named fields, or else of all, that hold something."""
    record = record or {}
    return {n: record[n] for n in names or record if record.get(n) not in (None, "", {}, [])}
