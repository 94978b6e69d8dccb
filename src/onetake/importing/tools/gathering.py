"""A reader's samples as rows: each once, in order, and held against the tool's own figure."""

import marshal
import math
from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean
from typing import Any

from onetake import jsontext
from onetake.errors import InputError
from onetake.importing.spool import Spool
from onetake.importing.tools.files import File
from onetake.importing.tools.reader import QUESTION, Figure, Mismatch, Reader, Sample
from onetake.sources.fields import id_text
from onetake.sources.row import MAX_ROWS, Row
from onetake.text import counted, listed

OWN_FIELDS = ("id", "task", "model", "status", "score", QUESTION, "started", "ended")


class Gathered:
    """`samples` are without their fields, which wait in the spool.

    `unattempted` are the items that the tool meant to run and did not, by task and id.
    """

    def __init__(self, reader: Reader, files: list[File], spool: Spool) -> None:
        self.samples: list[Sample] = []
        self.notices: list[str] = []
        self.reader, self._spool = reader, spool
        self._figures: list[tuple[str, Figure]] = []
        self._runs: dict[str, list[Sample]] = defaultdict(list)
        self._keys: dict[tuple[Any, ...], set[str]] = defaultdict(set)
        seen = set()
        for file in files:  # to which a reader may add
            if (real := file.path.resolve()) not in seen:
                seen.add(real)
                self._take(file, files)
        self.encoding = ", ".join(sorted(files[0].encodings)) if files else ""
        attempted = {(sample.task, sample.id) for sample in self.samples}
        every = ((each.task, str(each.id)) for run in self._runs.values() for each in run)
        self.unattempted = [item for item in dict.fromkeys(every) if item not in attempted]
        self.times = [t for t in ("started", "ended") if any(getattr(s, t) for s in self.samples)]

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
            s, fields = self.samples[at], marshal.loads(self._spool[at])
            score = s.score if s.status == "completed" else None
            own = s.id, s.task, s.model, s.status, score, s.question, s.started, s.ended
            values = zip(OWN_FIELDS, own, strict=True)
            data = {name: value for name, value in values if value is not None or name in always}
            yield Row(data | {k: v for k, v in fields.items() if k not in OWN_FIELDS}, s.where)

    def count_as_the_tool_does(self) -> Iterator[str]:
        """Make the rows give the tool's figure, and say where that is not their plain mean.

        A failure that the tool counts as 0 can stay open only in a run without repeats, where
        `pool_mean` does the same.
        """
        tool, zeros = self.reader.name, []
        repeating = {name for name, run in self._runs.items() if _has_repeats(run)}
        runs = defaultdict(set)
        for at, sample in enumerate(self.samples):
            if sample.status == "completed":
                runs[_item(sample)].add(sample.run)
            elif sample.failure_is_zero and sample.run in repeating:
                self.samples[at] = sample._replace(status="completed", score=0)
                zeros.append(str(sample.id))
        if zeros:
            failed = f"{counted(len(zeros), 'trial')} failed ({listed(dict.fromkeys(zeros))})"
            yield f"{failed}, and scored 0 as in {tool}'s own figure"
        once = (s for name, run in self._runs.items() if name not in repeating for s in run)
        if count := sum(map(_is_zero_to_the_tool, once)):
            stated = [figure.value for _, figure in self._figures if _is_number(figure.value)]
            is_one = len(stated) == len({sample.model for sample in self.samples}) == 1
            yield (
                f"{tool} counts the {counted(count, 'item')} without a result as 0, so its figure"
                f"{f', {stated[0]:.6g},' if is_one else ''} is the summary's `pool_mean`"
            )
        if again := [str(item[-1]) for item, found in runs.items() if len(found) > 1]:
            yield (
                f"more than one run has a result for {listed(dict.fromkeys(again))}: they are "
                "taken as trials, in the order of the files' names"
            )
        yield from filter(None, (self._difference(*each) for each in self._figures))

    def _take(self, file: File, others: list[File]) -> None:
        """Read one file, and note the others that belong with it."""
        try:
            for found in self.reader.read(file):
                if isinstance(found, Sample):
                    self._add(found._replace(run=found.run or file.name))
                elif isinstance(found, Figure):
                    self._figures.append((file.name, found))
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
                f"{file.name} is not as {self.reader.name} writes its results: {problem}. To read "
                "it as a plain table, name its fields and give no tool as its --format."
            ) from None

    def _add(self, given: Sample) -> None:
        texts = given.task, given.model, given.key, given.question, given.started, given.ended
        if wrong := [each for each in texts if not isinstance(each, str | None)]:
            raise TypeError(f"it has {wrong[0]!r:.80} where text should be")
        name = id_text(given.id, Row(None, given.where)).strip()
        sample = given._replace(id=name, fields=None, trial=int(given.trial))
        runs = self._keys[_item(sample), sample.trial, sample.key] if sample.key else set()
        if sample.status is not None and not runs:
            if len(self.samples) == MAX_ROWS:
                raise InputError(f"{sample.where} is over the limit of {MAX_ROWS:,} rows.")
            self.samples.append(sample)
            self._spool.append(marshal.dumps(jsontext.storable(given.fields or {}, sample.where)))
        if sample.run not in runs:
            self._runs[sample.run].append(sample)
            runs.add(sample.run)

    def _difference(self, file: str, figure: Figure) -> str | None:
        """A notice if the figure is another statistic, and a `Mismatch` if nothing explains it."""
        scores: dict[tuple[Any, ...], list[Any]] = defaultdict(list)
        size = 0
        for s in self._runs.get(figure.run or file, ()):
            if figure.task in (None, s.task) and figure.model in (None, s.model):
                size += s.status == "completed" or s.failure_is_zero
                if _is_zero_to_the_tool(s) or (s.status == "completed" and s.score is not None):
                    scores[_item(s)].append(s.score if s.status == "completed" else 0)
        every = [score for each in scores.values() for score in each]
        if not every or not all(map(_is_number, (figure.value, *every))):
            return None
        mean = fmean(map(fmean, scores.values()))
        said = f"{file} states {figure.value:.6g} as {figure.name}, and its results give {mean:.6g}"
        if isinstance(figure.size, int) and size < figure.size:
            return Mismatch(f"{said}: it rests on {figure.size:,} results, and there are {size:,}")
        if _agree(mean, figure.value):
            return None
        if figure.method:
            return f"{said}: {figure.method}, and not the mean"
        if _agree(fmean(every), figure.value):
            return f"{said}: it is a mean over trials, and some items have more of them than others"
        return Mismatch(f"{said}: results are missing or were changed")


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
