"""Which items a tool's ids stand for. Most tools count each task's questions from 0 or 1."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from onetake.importing.tools.reader import QUESTION
from onetake.ledger.records import AttemptRecord


class Question(NamedTuple):
    """What is known of the question behind an id, and which row and import that is from."""

    task: str | None
    digest: str | None = None
    where: str = ""
    imported: str | None = None
    status: str | None = None

    def differs_from(self, other: "Question") -> bool:
        return bool(self.digest and other.digest and self.digest != other.digest)


def qualified(task: str | None, name: str) -> str:
    return f"{task}/{name}" if task else name


def told(attempt: AttemptRecord, name: str) -> str | None:
    """The task or the model that a reader gave an attempt. A table's columns may mean anything."""
    is_read = "imported" in attempt.provenance and {"id", "status", "score"} <= {*attempt.result}
    return value if is_read and isinstance(value := attempt.result.get(name), str) else None


def questions_in(keys: set[int], attempts: Iterable[AttemptRecord]) -> dict[str, Question]:
    """What the first import on each of these items said of it, by the item's id."""
    found = {}
    for attempt in attempts if keys else ():
        if "imported" in attempt.provenance and attempt.item_key in keys:
            keys.remove(attempt.item_key)
            row, source = attempt.result, attempt.provenance
            digest = row.get(QUESTION) or row.get("doc_hash")  # lm-eval's, as a table
            task, status = told(attempt, "task"), told(attempt, "status")
            found[attempt.item] = Question(task, digest, source["from"], source["imported"], status)
            if not keys:
                break
    return found


def ids_of(
    asked: dict[tuple[str | None, str], Question],
    pool: set[str],
    known: dict[str, Question],
    *,
    may_grow: bool,
) -> dict[tuple[str | None, str], str]:
    """`ID` or `TASK/ID`, for each task and id. A task keeps the form that a pool first gave it."""
    tasks: dict[str | None, dict[str, Question]] = defaultdict(dict)
    for (task, name), question in asked.items():
        tasks[task][name] = question
    taken = set(tasks.get(None, ()))
    ids = {item: item[1] for item in asked}
    for task in filter(None, tasks):
        names = tasks[task]
        pairs = [(now, known[name]) for name, now in names.items() if name in known]
        is_other = any(was.task != task if was.task else was.differs_from(q) for q, was in pairs)
        is_same = any(was.task == task or (q.digest and was.digest == q.digest) for q, was in pairs)
        is_in_pool = is_same or (not may_grow and not pool.isdisjoint(names))
        clashes = len(tasks) > 1 and not (is_in_pool and taken.isdisjoint(names))
        if is_other or clashes or any(qualified(task, name) in pool for name in names):
            ids |= {(task, name): qualified(task, name) for name in names}
        else:
            taken.update(names)
    return ids
