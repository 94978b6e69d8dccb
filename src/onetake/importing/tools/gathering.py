"""A reader's samples as rows: each once, in order, and held against the tool's own figure."""

import marshal
import math
from collections import defaultdict, deque
from collections.abc import Iterator
from statistics import fmean
from typing import Any

from onetake import jsontext
from onetake.errors import InputError
from onetake.importing.spool import Spool
from onetake.importing.tools.files import File
from onetake.importing.tools.reader import QUESTION, Figure, Reader, Sample
from onetake.sources import Row
from onetake.sources.fields import id_text
from onetake.sources.row import MAX_ROWS
from onetake.text import counted, listed

OWN_FIELDS = ("id", "task", "model", "status", "score", QUESTION, "started", "ended")


class Gathered:
    """`samples` are without their fields, which wait in the spool.

    `unattempted` are the items that the tool meant to run and did not, by task and id.
    """

    def __init__(self, reader: Reader, files: list[File], spool: Spool) -> None:
        self.samples: list[Sample] = []
        self.notices: list[str] = []
        self._reader, self._spool = reader, spool
        self._figures: list[Figure] = []
        self._runs: dict[str, list[Sample]] = defaultdict(list)
        self._keys: dict[tuple[Any, ...], set[str]] = defaultdict(set)
        waiting, seen = deque(files), set()
        while waiting:
            file = waiting.popleft()
            if (real := file.path.resolve()) not in seen:
                seen.add(real)
                waiting += self._take(file)
        attempted = {(sample.task, sample.id) for sample in self.samples}
        every = ((each.task, str(each.id)) for run in self._runs.values() for each in run)
        self.unattempted = [item for item in dict.fromkeys(every) if item not in attempted]
        self.times = [t for t in ("started", "ended") if any(getattr(s, t) for s in self.samples)]
        self._repeating = {name for name, run in self._runs.items() if _has_repeats(run)}

    def rows(self) -> Iterator[Row]:
        """Run by run, and an item's trials by their numbers or times."""
        runs = {name: place for place, name in enumerate(self._runs)}
        firsts: dict[tuple[Any, ...], int] = {}
        places = [
            (runs[s.run], firsts.setdefault((s.run, *_item(s)), at), s.trial, s.started or "", at)
            for at, s in enumerate(self.samples)
        ]
        always = {"score", *self.times}
        for *_, at in sorted(places):
            sample = self._counted(self.samples[at])
            score = sample.score if sample.status == "completed" else None
            own = (sample.id, sample.task, sample.model, sample.status, score, sample.question)
            values = zip(OWN_FIELDS, (*own, sample.started, sample.ended), strict=True)
            data = {name: value for name, value in values if value is not None or name in always}
            fields = marshal.loads(self._spool[at])
            yield Row(data | {k: v for k, v in fields.items() if k not in OWN_FIELDS}, sample.where)

    def remarks(self) -> Iterator[str]:
        """Where the tool's figure is not the plain mean, or is not found here at all."""
        tool = self._reader.name
        failed = [sample for sample in self.samples if _is_zero_to_the_tool(sample)]
        if zeros := [str(s.id) for s in failed if s.run in self._repeating]:
            yield (
                f"{counted(len(zeros), 'trial')} failed ({listed(dict.fromkeys(zeros))}), and "
                f"scored 0 as in {tool}'s own figure"
            )
        lacking = (s for run in self._runs.values() for s in run if _is_zero_to_the_tool(s))
        if count := sum(sample.run not in self._repeating for sample in lacking):
            stated = [figure.value for figure in self._figures if _is_number(figure.value)]
            is_one = len(stated) == len({sample.model for sample in self.samples}) == 1
            figure = f"figure, {stated[0]:.6g}," if is_one else "figure"
            yield (
                f"{tool} counts the {counted(count, 'item')} without a result as 0, so its "
                f"{figure} is the summary's `pool_mean`"
            )
        runs = defaultdict(set)
        for sample in self.samples:
            if sample.status == "completed":
                runs[_item(sample)].add(sample.run)
        if again := [str(item[-1]) for item, found in runs.items() if len(found) > 1]:
            yield (
                f"more than one run has a result for {listed(dict.fromkeys(again))}: they are "
                "taken as trials, in the order of the files' names"
            )
        yield from filter(None, map(self._difference, self._figures))

    def _take(self, file: File) -> list[File]:
        """Read one file. Returns the others that belong with it."""
        others = []
        try:
            for found in self._reader.read(file):
                if isinstance(found, Sample):
                    self._add(found)
                elif isinstance(found, Figure):
                    self._figures.append(found)
                elif isinstance(found, File):
                    others.append(found)
                else:
                    self.notices.append(found)
        except InputError:
            raise
        except (LookupError, TypeError, AttributeError, ValueError, OverflowError) as error:
            # Readers take a file's shape on trust, so that it is checked here once for them all.
            problem = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
            raise InputError(
                f"{file.name} is not as {self._reader.name} writes its results: {problem}. To read "
                "it as a plain table, name its fields and give no tool as its --format."
            ) from None
        return others

    def _add(self, sample: Sample) -> None:
        texts = sample.task, sample.model, sample.key, sample.question, sample.started, sample.ended
        if wrong := [each for each in texts if not isinstance(each, str | None)]:
            raise TypeError(f"it has {wrong[0]!r:.80} where text should be")
        name = id_text(sample.id, Row(None, sample.where)).strip()
        fields, sample = (
            sample.fields,
            sample._replace(id=name, fields=None, trial=int(sample.trial)),
        )
        runs = self._keys[_item(sample), sample.trial, sample.key] if sample.key else set()
        is_new = sample.status is not None and not runs
        if sample.run not in runs:
            self._runs[sample.run].append(sample)
            runs.add(sample.run)
        if is_new:
            if len(self.samples) == MAX_ROWS:
                raise InputError(f"{sample.where} is over the limit of {MAX_ROWS:,} rows.")
            self.samples.append(sample)
            self._spool.append(marshal.dumps(jsontext.storable(fields or {}, sample.where)))

    def _counted(self, sample: Sample) -> Sample:
        """A failure can stay open only without repeats, where `pool_mean` counts it as 0."""
        if sample.run in self._repeating and _is_zero_to_the_tool(sample):
            return sample._replace(status="completed", score=0)
        return sample

    def _difference(self, figure: Figure) -> str | None:
        scores: dict[tuple[Any, ...], list[Any]] = defaultdict(list)
        for sample in self._runs.get(figure.run, ()):
            if figure.task in (None, sample.task) and figure.model in (None, sample.model):
                if _is_zero_to_the_tool(sample):
                    scores[_item(sample)].append(0)
                elif sample.status == "completed" and sample.score is not None:
                    scores[_item(sample)].append(sample.score)
        every = [score for each in scores.values() for score in each]
        if not every or not all(_is_number(each) for each in (figure.value, *every)):
            return None
        mean = fmean(map(fmean, scores.values()))
        if _agree(mean, figure.value):
            return None
        if figure.method:
            why = f"{figure.method}, and not the mean"
        elif _agree(fmean(every), figure.value):
            why = "it is a mean over trials, and some items have more of them than others"
        elif isinstance(figure.size, int) and figure.size != len(every):
            why = f"it rests on {counted(figure.size, 'result')}, and there are {len(every):,}"
        else:
            why = "results are missing or were changed, or the tool was set to count in another way"
        return (
            f"{figure.where} states {figure.value:.6g} as {figure.name}, but the results give "
            f"{mean:.6g}: {why}"
        )


def _item(sample: Sample) -> tuple[str | None, str | None, str | int]:
    return sample.model, sample.task, sample.id


def _has_repeats(run: list[Sample]) -> bool:
    items = [_item(sample) for sample in run if sample.status]
    return len(set(items)) < len(items)


def _is_zero_to_the_tool(sample: Sample) -> bool:
    return sample.failure_is_zero and sample.status != "completed"


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and abs(value) < 1e100


def _agree(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=1e-6, abs_tol=1e-6)
