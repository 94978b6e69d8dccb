"""What a tool's reader is, and what it yields."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

from onetake.importing.tools.files import File
from onetake.ledger.records import AttemptStatus

QUESTION = "question_hash"
"""The field in which a sample's `question` is stored."""


class Sample(NamedTuple):
    """One result, as the tool tells it. With no `status`, the item was meant to run and did not.

    `run` is the same for the samples that the tool took together. `key` is the same wherever
    the tool copies the sample, and `question` is a digest of what was asked.
    """

    where: str
    run: str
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


class Figure(NamedTuple):
    """The figure that a file states for a run, or for one task and model in it.

    `size` is how many results it rests on, and `method` how it was made, unless as their mean.
    """

    where: str
    run: str
    name: str
    value: Any
    size: int | None = None
    method: str | None = None
    task: str | None = None
    model: str | None = None


Found: TypeAlias = Iterator[Sample | Figure | File | str]
"""A `File` is another that belongs with this one, and a `str` is a notice."""


class Reader(NamedTuple):
    """`recognises` is given `File.outline()`. `id_name` is the tool's word for an item's id.

    In a folder, the files that fit `patterns` are looked at. `beside` are the tool's other files.
    `if_empty` says why there may be no results, and `if_unnamed` has the flags that keep files
    apart which have lost their tasks' names.
    """

    name: str
    recognises: Callable[[Any], bool]
    read: Callable[[File], Found]
    id_name: str
    patterns: tuple[str, ...]
    beside: tuple[str, ...] = ()
    if_empty: str = ""
    if_unnamed: str | None = None


def has(value: Any, *keys: str) -> bool:
    return isinstance(value, dict) and all(key in value for key in keys)


def at(value: Any, *path: str | int) -> Any:
    """What is at the path, or None."""
    for step in path:
        if isinstance(value, str):
            return None
        try:
            value = value[step]
        except (LookupError, TypeError):
            return None
    return value


def total(record: Any, *names: str) -> int:
    """The sum of the named counts. They are only for comparing, so one that is unclear is 0."""
    return sum(int(text) for name in names if (text := str(at(record, name))).isdecimal())


def picked(record: dict[str, Any], *names: str) -> dict[str, Any]:
    """Those of the named fields that hold something."""
    return {name: record[name] for name in names if record.get(name) not in (None, "", {}, [])}
