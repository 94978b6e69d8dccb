"""Which items a tool's ids stand for. Most tools count each task's questions from 0 or 1."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from onetake.errors import InputError
from onetake.importing.tools.reader import QUESTION, has
from onetake.ledger.records import AttemptRecord, PoolEntry


class Question(NamedTuple):
    """What is known of the question behind an id, and where that is from."""

    task: str | None
    digest: str | None
    where: str

    def differs_from(self, other: "Question") -> bool:
        return bool(self.digest and other.digest and self.digest != other.digest)


def qualified(task: str | None, name: str) -> str:
    return f"{task}/{name}" if task else name


def told(attempt: AttemptRecord, name: str) -> str | None:
    """The task or the model that a reader gave an attempt. A table's columns may mean anything."""
    is_read = "imported" in attempt.provenance and has(attempt.result, "id", "status", "score")
    return value if is_read and isinstance(value := attempt.result.get(name), str) else None


class Registered:
    """Those of the `wanted` ids that a registry has, and what its imports said of each.

    `examples` has one completed attempt on them from each import of a tool's files.
    """

    def __init__(
        self,
        wanted: set[str],
        entries: Iterable[PoolEntry],
        attempts: Callable[[], Iterable[AttemptRecord]],
    ) -> None:
        unknown = {e.key: e.id for e in entries if e.id in wanted and not e.retired}
        self.ids = set(unknown.values())
        self.questions: dict[str, Question] = {}
        self.examples: dict[tuple[str, str], AttemptRecord] = {}
        for attempt in attempts() if unknown else ():
            if "imported" in attempt.provenance and attempt.item_key in unknown:
                del unknown[attempt.item_key]
                row = attempt.result
                digest = row.get(QUESTION) or row.get("doc_hash")  # lm-eval's, as a table
                where = attempt.provenance["from"]
                self.questions[attempt.item] = Question(told(attempt, "task"), digest, where)
                if told(attempt, "status") == "completed":
                    self.examples[attempt.provenance["imported"], attempt.participant] = attempt
                if not unknown:
                    break


def tasks_to_qualify(
    asked: dict[tuple[str | None, str], Question], registered: Registered, *, may_grow: bool
) -> set[str | None]:
    """The tasks whose ids are `TASK/ID`. A task keeps the form that a registry first gave it."""
    tasks: dict[str | None, dict[str, Question]] = defaultdict(dict)
    for (task, name), question in asked.items():
        tasks[task][name] = question
    taken = set(tasks.get(None, ()))
    found: set[str | None] = set()
    for task in filter(None, tasks):
        questions = tasks[task]
        earlier = [
            (q, registered.questions[n]) for n, q in questions.items() if n in registered.questions
        ]
        is_other = any(
            was.task != task if was.task else was.differs_from(now) for now, was in earlier
        )
        is_same = any(
            was.task == task or (was.digest and was.digest == now.digest) for now, was in earlier
        )
        is_in_pool = is_same or (not may_grow and not registered.ids.isdisjoint(questions))
        if (
            any(qualified(task, name) in registered.ids for name in questions)
            or is_other
            or (len(tasks) > 1 and not (is_in_pool and taken.isdisjoint(questions)))
        ):
            found.add(task)
        else:
            taken.update(questions)
    return found


def refuse_other_question(
    name: str, now: Question, was: Question | None, flags: str | None = None
) -> None:
    if was is not None and now.differs_from(was):
        raise InputError(
            f"{now.where} and {was.where} have the id {name!r} for different questions, so they "
            "are not trials of one item. Nothing was imported. Import them into separate "
            f"registries, or all into a new one with {flags or f'--id-field {QUESTION}'}."
        )
