"""A source as results: through a tool's reader if it is a tool's, else as a plain table."""

import contextlib
import copy
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn, Self

from onetake.errors import InputError
from onetake.importing.advice import flag
from onetake.importing.options import ImportOptions, check_options
from onetake.importing.reading import Results
from onetake.importing.spool import Spool
from onetake.importing.tools.finding import find_files
from onetake.importing.tools.gathering import OWN_FIELDS, Gathered
from onetake.importing.tools.naming import Question, ids_of, qualified, questions_in, told
from onetake.importing.tools.reader import QUESTION, Mismatch
from onetake.ledger.records import AttemptRecord, Event, EventBody, PoolEntry
from onetake.sources.fields import has_field
from onetake.sources.rows import Source, describe
from onetake.text import listed, quoted

_DEFAULT = "default"
_REVISED = ("junit", "promptfoo", "swe-bench")  # earlier releases made other rows of some files


def read_results(
    source: Source, options: ImportOptions, settings: EventBody, spool: Spool
) -> Results:
    check_options(options)
    with contextlib.ExitStack() as stack:
        notices: list[str] = []
        if (found := find_files(source, options, stack, notices)) is None:
            return Results(source, options, settings, spool)
        gathered = Gathered(*found, stack.enter_context(contextlib.closing(Spool())))
        if not gathered.samples:
            problem = f"{describe(source)} holds none of {gathered.reader.name}'s results."
            raise InputError(f"{problem} {gathered.reader.if_empty}".rstrip())
        gathered.notices[:0] = notices
        return ToolResults(source, options, settings, spool, gathered)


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
        gathered: Gathered,
    ) -> None:
        given: Any = {name: value for name, value in options.items() if value is not None}
        self.format, self.is_whole = gathered.reader.name, not given.get("where")
        self.unattempted: list[str] = []
        self._given, self._unattempted = given, gathered.unattempted if self.is_whole else []
        own: Any = {f"{name}_field": name for name in ("score", "status", *gathered.times)}
        if "score_field" not in given:
            gathered.notices += gathered.count_as_the_tool_does()
            self._check_scores(gathered, describe(source))
        samples = gathered.samples
        self._names_ids = not _has_own_ids(options, settings, gathered)
        if self._names_ids:
            several = len({s.task for s in samples} | {task for task, _ in self._unattempted}) > 1
            own["id_field"] = lambda row: qualified(row.get("task") if several else None, row["id"])
            firsts: dict[tuple[str | None, str | int], Question] = {}
            for s in (sample for sample in samples if sample.question):
                now = Question(s.task, s.question, s.where)
                self._require_same(str(s.id), now, firsts.setdefault((s.task, s.id), now))
        self._names_participant = not given.get("participant") and "participant_field" not in given
        if self._names_participant and len({sample.model for sample in samples}) > 1:
            own["participant_field"] = "model"
            gathered.samples = [s._replace(model=s.model or _DEFAULT) for s in samples]
        super().__init__(source, own | given, settings, spool, gathered.rows())
        self.encoding = gathered.encoding or None
        self._asked = [
            (row.get("model"), row["id"], Question(row.get("task"), row.get(QUESTION), where))
            for row, where in ((each.data, each.where) for each in self.columns.rows())
        ]
        self._models = sorted({model for model, _, _ in self._asked if model})
        if given.get("participant") and self._models[1:]:
            raise InputError(
                f"{self.columns.name} has the results of {listed(self._models)}. Leave out --as to "
                "keep them apart under those names, or choose one with --where model=NAME."
            )
        self.notices += [each for each in gathered.notices if not isinstance(each, Mismatch)]
        if "score_field" not in given:
            tasks: dict[str | None, dict[str, None]] = defaultdict(dict)
            for s in samples:
                if s.score_name and s.model in (None, *self._models):
                    tasks[s.task][s.score_name] = None
            for names in (each for each in tasks.values() if len(each) > 1):
                self._refuse_unlike_scores([*names], [])
            names = dict.fromkeys(sample.score_name for sample in samples if sample.score_name)
            self.fields["score"] = ", ".join([*names][:5]) or "score"
        if self._names_ids:
            self.fields = {"id": gathered.reader.id_name} | self.fields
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
        if self._names_participant and len(self._models) == 1:
            [model] = self._models
            if any(model in event.data["participants"] for event in imports):
                fitted.participants = [model] * len(self.participants)
            elif imports:
                models = filter(None, (told(attempt, "model") for attempt in attempts(_DEFAULT)))
                if (earlier := next(models, model)) != model:
                    raise InputError(
                        f"{self.columns.name} has the results of {model!r}, and {_DEFAULT!r} has "
                        f"those of {earlier!r}. Nothing was imported. Give them a participant with "
                        f"--as NAME, or give --as {_DEFAULT} if they are the same one's."
                    )
        if self._names_ids:
            known = fitted._fit_ids(entries(), attempts(None) if imports else (), may_grow)
            if not self._given.get("scorer"):
                fitted._check_against([e.data for e in imports if "scorer" not in e.data], known)
        return fitted

    def _fit_ids(
        self, entries: Iterable[PoolEntry], attempts: Iterable[AttemptRecord], may_grow: bool
    ) -> dict[str, Question]:
        """Returns what earlier imports said of the items."""
        asked = {item: Question(item[0]) for item in self._unattempted}
        asked |= {(question.task, name): question for _, name, question in self._asked}
        wanted = {form for task, name in asked for form in (name, qualified(task, name))}
        is_numbered = self.format == "promptfoo"  # from 0 again, in a rerun of some of its tests
        pool = {e.id: e.key for e in entries if not e.retired and (is_numbered or e.id in wanted)}
        known = questions_in({*pool.values()}, attempts)
        ids = ids_of(asked, {*pool}, known, may_grow=may_grow)
        places = {was.digest: name for name, was in known.items() if was.digest and is_numbered}
        moved = {item: places[now.digest] for item, now in asked.items() if now.digest in places}
        if len({*moved.values()}) == len(asked) and len(places) == len(known):
            ids = moved
        for item, question in asked.items():
            self._require_same(ids[item], question, known.get(ids[item], question))
        self.ids = [ids[question.task, name] for _, name, question in self._asked]
        self.unattempted = [ids[item] for item in self._unattempted if may_grow]
        is_renamed = len({task for task, _ in asked}) == 1 and self.ids[0] != self._asked[0][1]
        if is_renamed and pool.keys().isdisjoint(self.ids):
            self.notices.append(
                f"another task has these ids, so they are now like {quoted(self.ids[0])}"
            )
        return known

    def _check_against(self, imports: list[EventBody], known: dict[str, Question]) -> None:
        """Refuse what was imported before as other rows, or is scored unlike its items' others."""
        same = [data for data in imports if data["digest"] == self.digest]
        firsts = {known[name].imported for name in self.ids if name in known and known[name].status}
        # Several files have no digest but that of their rows, and are known by their items.
        by_items = self.digest == self.columns.digest and not self._given.get("append")
        like = same or [data for data in imports if by_items and data["digest"] in firsts]
        ours = [data for data in like if {*data["participants"]} == {*self.participants}]
        is_changed = ours and all(data["rows_digest"] != self.columns.digest for data in ours)
        if is_changed and self.format in _REVISED and self._was_misread(ours[-1], known):
            raise InputError(
                f"{self.columns.name} was imported before, and was read as other rows then. "
                "Nothing was imported. A recorded attempt never changes, so import this reading "
                f"into a new registry.{'' if same else ' If it is a further run, give --append.'}"
            )
        now = self.fields.get("score", "score").split(", ")
        for data in () if same or "score_field" in self._given else imports:
            then = data["fields"].get("score", "score").split(", ")
            if data["digest"] in firsts and "score" not in then + now and {*then}.isdisjoint(now):
                self._refuse_unlike_scores(then, now)

    def _was_misread(self, imported: EventBody, known: dict[str, Question]) -> bool:
        """Whether an entry is now another item, or several tries, or a 0 that was an error."""
        here = self.columns.name, imported["source"]
        rows = {q.where.replace(*here, 1): row for row, (_, _, q) in enumerate(self._asked)}
        for row, name in enumerate(self.ids):
            if (was := known.get(name)) is None or was.status is None:
                continue
            is_in_place = self._asked[row][2].where.replace(*here, 1) == was.where
            if is_in_place and was.status == "error" and self.attempt(row, name).score == 0:
                return True
            is_moved = self.format == "junit" and self.ids[rows.get(was.where, row)] != name
            if is_moved or f"{was.where} try 1" in rows:
                return True
        return imported["count"] == len(self.ids) and 0 < len(known.keys() & self.ids) < len(
            {*self.ids}
        )

    def _check_scores(self, gathered: Gathered, source: str) -> None:
        """Refuse scores that are missing, are words, or do not give what the files state."""
        done = [s for s in gathered.samples if s.status == "completed"]
        if done and all(sample.score is None for sample in done):
            raise InputError(
                f"{source} has no number that scores each item. For attempts without scores, give "
                f"--format {self.format} --score-field none."
            )
        told = {str(word).casefold() for word in self._given.get("score_words") or ()}
        for where, word in ((s.where, s.score) for s in done if isinstance(s.score, str)):
            if self.format == "inspect" and word.casefold() not in told:
                raise InputError(
                    f"{where} has the score {word!r:.80}, for which Inspect has no number. Say "
                    f"what it is worth, with --score-word {shlex.quote(word[:80])}=NUMBER."
                )
        for mismatch in (each for each in gathered.notices if isinstance(each, Mismatch)):
            raise InputError(
                f"{mismatch}. Nothing was imported. To take the results as they are, give "
                f"--format {self.format} --score-field score."
            )

    def _require_same(self, name: str, now: Question, was: Question) -> None:
        if now.differs_from(was) and not self._given.get("same_items"):
            raise InputError(
                f"{now.where} and {was.where} have the id {name!r} for different questions, so "
                "they are not trials of one item. Nothing was imported. Import them into separate "
                f"registries, or all into a new one with --id-field {QUESTION}. If they are the "
                "same items after all, give --same-items."
            )

    def _refuse_unlike_scores(self, names: list[str], own: list[str]) -> NoReturn:
        def is_in_all(name: str) -> bool:
            return all(
                has_field(r, name) for r in self.columns.data() if r["status"] == "completed"
            )

        shared = next(filter(is_in_all, names), None)
        raise InputError(
            f"results on the items of {self.columns.name} take their scores from different metrics "
            f"({listed(names + own)}). Nothing was imported. To score them "
            f"{'alike' if shared else 'so all the same'}, give --format {self.format} "
            f"{flag('score-field', shared or 'score')}."
        )


def _has_own_ids(options: ImportOptions, settings: EventBody, gathered: Gathered) -> bool:
    """Whether the import, or the way in which the pool was made, says where the ids are."""
    if any(value for name, value in options.items() if name.startswith("id_")):
        return True
    names = {settings.get("id_field"), settings.get("id_hash")}
    names -= {None, gathered.reader.id_name, *OWN_FIELDS}
    return any(has_field(next(gathered.rows()), str(name)) for name in names)
