"""A source as results: through a tool's reader if it is a tool's, else as a plain table."""

import contextlib
import copy
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any, Self

from onetake.errors import InputError
from onetake.importing.advice import flag
from onetake.importing.options import ImportOptions, check_options
from onetake.importing.reading import Results
from onetake.importing.spool import Spool
from onetake.importing.tools.finding import find_files
from onetake.importing.tools.gathering import OWN_FIELDS, Gathered
from onetake.importing.tools.naming import (
    Question,
    Registered,
    qualified,
    refuse_other_question,
    tasks_to_qualify,
    told,
)
from onetake.importing.tools.reader import QUESTION, Reader
from onetake.ledger.records import AttemptRecord, Event, EventBody, PoolEntry
from onetake.sources import Source, has_field
from onetake.sources.rows import describe
from onetake.text import listed, quoted

_DEFAULT = "default"


def read_results(
    source: Source, options: ImportOptions, settings: EventBody, spool: Spool
) -> Results:
    check_options(options)
    with contextlib.ExitStack() as stack:
        notices: list[str] = []
        if (found := find_files(source, options, stack, notices)) is None:
            return Results(source, options, settings, spool)
        reader, files = found
        gathered = Gathered(reader, files, stack.enter_context(contextlib.closing(Spool())))
        if not gathered.samples:
            problem = f"{describe(source)} holds none of {reader.name}'s results."
            raise InputError(f"{problem} {reader.if_empty}".rstrip())
        gathered.notices[:0] = notices
        return ToolResults(source, options, settings, spool, reader, gathered)


class ToolResults(Results):
    """A tool's results. Their ids and participant are settled for a registry by `fitted`.

    `unattempted` are the ids that the tool meant to run and did not. `is_whole` says that the
    import leaves no row out.
    """

    def __init__(
        self,
        source: Source,
        options: ImportOptions,
        settings: EventBody,
        spool: Spool,
        reader: Reader,
        gathered: Gathered,
    ) -> None:
        self.format, self.is_whole = reader.name, not options.get("where")
        self.unattempted: list[str] = []
        samples = gathered.samples
        self._unattempted = gathered.unattempted if self.is_whole else []
        several = len({s.task for s in samples} | {task for task, _ in self._unattempted}) > 1
        self._names_ids = not _has_own_ids(options, settings, gathered, reader)
        self._names_participant = not options.get("participant")
        self._names_participant &= options.get("participant_field") is None
        own: ImportOptions = {"score_field": "score", "status_field": "status"}
        if self._names_ids:
            own["id_field"] = lambda row: qualified(row.get("task") if several else None, row["id"])
            _refuse_mixed_questions(gathered, reader)
        if self._names_participant and len({sample.model for sample in samples}) > 1:
            own["participant_field"] = "model"
            gathered.samples = [s._replace(model=s.model or _DEFAULT) for s in samples]
        if "started" in gathered.times:
            own["started_field"] = "started"
        if "ended" in gathered.times:
            own["ended_field"] = "ended"
        given: Any = {name: value for name, value in options.items() if value is not None}
        if "score_field" in given:
            gathered.samples = [s._replace(failure_is_zero=False) for s in gathered.samples]
        else:
            _require_scores(gathered, describe(source), reader)
        super().__init__(source, own | given, settings, spool, gathered.rows())
        self._asked = [
            (row.data.get("model"), row.data["id"], _question(row.data, row.where))
            for row in self.columns.rows()
        ]
        self._models = sorted({model for model, _, _ in self._asked if model})
        if options.get("participant") and self._models[1:]:
            raise InputError(
                f"{self.columns.name} has the results of {listed(self._models)}. Leave out --as to "
                "keep them apart under those names, or choose one with --where model=NAME."
            )
        self.notices += gathered.notices
        self._score_names: list[str] = []
        if "score_field" not in given:
            self.notices += gathered.remarks()
            names = dict.fromkeys(sample.score_name for sample in samples if sample.score_name)
            self.fields["score"] = ", ".join([*names][:5]) or "score"
            self._score_names = [] if options.get("scorer") else [*names]
            tasks: dict[str | None, dict[str, None]] = defaultdict(dict)
            for sample in samples:
                if sample.score_name and sample.model in (None, _DEFAULT, *self._models):
                    tasks[sample.task][sample.score_name] = None
            if mixed := next(([*each] for each in tasks.values() if len(each) > 1), None):
                self.notices.append(self._unlike_scores("some runs of one task", mixed))
        if self._names_ids:
            self.fields = {"id": reader.id_name} | self.fields
        if "status_field" not in given:
            self.fields.pop("status")  # which is onetake's, and not the tool's

    def fitted(
        self,
        entries: Callable[[], Iterable[PoolEntry]],
        attempts: Callable[[str | None], Iterable[AttemptRecord]],
        imports: Sequence[Event],
        *,
        may_grow: bool,
    ) -> Self:
        """A copy with the ids and the participant that these results have in this registry."""
        fitted = copy.copy(self)
        fitted.notices = [*self.notices]
        if self._names_ids:
            found = fitted._fit_ids(entries(), lambda: attempts(None) if imports else (), may_grow)
            fitted.notices += self._scored_otherwise(found, imports)
        if self._names_participant and len(self._models) == 1:
            [model] = self._models
            if any(model in event.data["participants"] for event in imports):
                fitted.participants = [model] * len(self.participants)
            elif imports and self.participants[0] == _DEFAULT:
                self._refuse_other_model(model, attempts(_DEFAULT))
        return fitted

    def _fit_ids(
        self,
        entries: Iterable[PoolEntry],
        attempts: Callable[[], Iterable[AttemptRecord]],
        may_grow: bool,
    ) -> Registered:
        asked = {item: Question(item[0], None, "") for item in self._unattempted}
        asked |= {(question.task, name): question for _, name, question in self._asked}
        wanted = {form for task, name in asked for form in (name, qualified(task, name))}
        registered = Registered(wanted, entries, attempts)
        tasks = tasks_to_qualify(asked, registered, may_grow=may_grow)
        ids = {
            (task, name): qualified(task if task in tasks else None, name) for task, name in asked
        }
        for item, question in asked.items():
            was = registered.questions.get(ids[item])
            refuse_other_question(ids[item], question, was)
        self.ids = [ids[question.task, name] for _, name, question in self._asked]
        self.unattempted = [ids[item] for item in self._unattempted if may_grow]
        if len({task for task, _ in asked}) == len(tasks) == 1 and registered.ids.isdisjoint(
            self.ids
        ):
            self.notices.append(
                "another task has these ids in the registry, so they are now like "
                f"{quoted(self.ids[0])}"
            )
        shared = set(self.ids)
        registered.examples = {k: a for k, a in registered.examples.items() if a.item in shared}
        return registered

    def _scored_otherwise(self, registered: Registered, imports: Sequence[Event]) -> list[str]:
        """A notice, if these items were imported before with another metric as their score."""
        for (digest, who), attempt in registered.examples.items() if self._score_names else ():
            for data in (event.data for event in imports if "scorer" not in event.data):
                if data["digest"] == digest != self.digest and who in data["participants"]:
                    was = data["fields"].get("score", "score").split(", ")
                    if was != ["score"] and set(was).isdisjoint(self._score_names):
                        runs = f"the results of {quoted(who)} and these"
                        return [self._unlike_scores(runs, was + self._score_names, attempt.result)]
        return []

    def _unlike_scores(self, runs: str, names: list[str], *others: dict[str, Any]) -> str:
        def is_in_all(name: str) -> bool:
            rows = (row for row in self.columns.data() if row["status"] == "completed")
            return all(has_field(row, name) for row in chain(others, rows))

        shared = next(filter(is_in_all, names), None)
        flags = f"--format {self.format} {flag('score-field', shared or 'NAME')}"
        return (
            f"{runs} take their scores from different metrics ({listed(names)}), so they cannot "
            f"be compared. {'' if shared else 'If there is a metric that all have, name it. '}"
            f"To score them alike, import each into a new registry with {flags}"
        )

    def _refuse_other_model(self, model: str, attempts: Iterable[AttemptRecord]) -> None:
        earlier = next(filter(None, (told(attempt, "model") for attempt in attempts)), model)
        if earlier != model:
            raise InputError(
                f"{self.columns.name} has the results of {model!r}, and {_DEFAULT!r} has those of "
                f"{earlier!r}. Nothing was imported. Give them a participant with --as NAME, or "
                f"give --as {_DEFAULT} if they are the same one's."
            )


def _question(row: dict[str, Any], where: str) -> Question:
    return Question(row.get("task"), row.get(QUESTION), where)


def _has_own_ids(
    options: ImportOptions, settings: EventBody, gathered: Gathered, reader: Reader
) -> bool:
    """Whether the import, or the way in which the pool was made, says where the ids are."""
    if any(value for name, value in options.items() if name.startswith("id_")):
        return True
    names = {settings.get("id_field"), settings.get("id_hash")} - {
        None,
        reader.id_name,
        *OWN_FIELDS,
    }
    return any(has_field(next(gathered.rows()), str(name)) for name in names)


def _refuse_mixed_questions(gathered: Gathered, reader: Reader) -> None:
    firsts: dict[tuple[str | None, str], tuple[Question, str]] = {}
    for sample in gathered.samples:
        if sample.question:
            now, name = Question(sample.task, sample.question, sample.where), str(sample.id)
            first, run = firsts.setdefault((now.task, name), (now, sample.run))
            flags = reader.if_unnamed if now.task is None and run != sample.run else None
            refuse_other_question(name, now, first, flags)


def _require_scores(gathered: Gathered, source: str, reader: Reader) -> None:
    scores = [sample.score for sample in gathered.samples if sample.status == "completed"]
    if scores and all(score is None for score in scores):
        raise InputError(
            f"{source} has no number that scores each item. For attempts without scores, give "
            f"--format {reader.name} --score-field none."
        )
