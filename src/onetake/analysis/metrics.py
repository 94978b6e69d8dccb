"""Metrics: the numbers that can be read from what attempts and judgements store."""

import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple, Self

from onetake.errors import InputError
from onetake.ledger.judgements import JudgementRecord, retired_scorer
from onetake.ledger.outcome import as_score
from onetake.ledger.records import AttemptRecord
from onetake.ledger.store import Columns
from onetake.ledger.views import ANY_LENGTH, History
from onetake.sources.fields import is_blank, leaves, look_up
from onetake.sources.scores import UnclearNumber, read_number
from onetake.text import listed, quoted, shortened

LISTED_FROM = 250  # attempts, at each end of a participant's history

_SAMPLED_LENGTH = 128 << 10
_TRUTHS = {"true": 1, "false": 0}
_OWN_PARTS = ("score", "duration")


class Unreadable(NamedTuple):
    """What stands where a number should. `is_unclear` says that it could be either of two."""

    shown: str
    is_unclear: bool = False


class Metric(NamedTuple):
    """`part` is `score`, `duration` or a path in the result: of a `scorer`'s judgements, if any.

    `result.score` reaches a field of the result whose name is taken.
    """

    name: str
    scorer: str | None
    part: str

    @classmethod
    def parse(cls, name: object, scorers: Iterable[str]) -> Self:
        if not isinstance(name, str) or not name:
            raise InputError(f"a metric is a name, such as 'score' or 'usage.cost', not {name!r}.")
        # A scorer's name may hold dots itself.
        if fitting := [each for each in scorers if f"{name}.".startswith(f"{each}.")]:
            scorer = max(fitting, key=len)
            return cls(name, scorer, name[len(scorer) + 1 :] or "score")
        return cls(name, None, name)

    @classmethod
    def of(cls, scorer: str | None, part: str) -> Self:
        if scorer is None:
            return cls(part, None, part)
        return cls(scorer if part == "score" else f"{scorer}.{part}", scorer, part)

    @property
    def is_in_result(self) -> bool:
        return self.part not in _OWN_PARTS

    def column(self, page: Columns) -> Sequence[float | Unreadable | None]:
        """Its value in each row."""
        if self.part == "score":
            return page.score
        if self.part == "duration":
            return [_seconds(*times.split(" ")) if times else None for times in page.times]
        rows = zip(page.result, page.measured, page.decimals, strict=True)
        return [state and self._in(result, state.imported, marks) for result, state, marks in rows]

    def value_of(self, record: AttemptRecord) -> float | None:
        """None if it has none. Text where a number should be is refused."""
        if not self.is_in_result:
            return record.score if self.part == "score" else _seconds(record.started, record.ended)
        value = self._in(record.result, record.worker is None, record.provenance.get("decimals"))
        if isinstance(value, Unreadable):
            raise self.refusal(value, record.item)
        return value

    def refusal(self, value: Unreadable, item: str) -> InputError:
        if value.is_unclear:
            return InputError(
                f"{self.name!r} on item {quoted(item)} is {value.shown}. Import the file into a "
                "new registry, or under another name, with --decimal comma or --decimal point."
            )
        return InputError(
            f"{self.name!r} is not a number: on item {quoted(item)} it is {value.shown}. A metric "
            "is a number or a bool."
        )

    def _in(self, result: Any, imported: bool, decimals: Any) -> float | Unreadable | None:
        value = look_up(result, "result", self.part)
        if value is None or (type(value) is float and value % 1 > 0):  # which needs no converting
            return value
        return _number(value, imported, decimals and look_up(decimals, "result", self.part))


SCORE = Metric.of(None, "score")


def choose_metric(history: History, name: str | None, participants: Sequence[str]) -> Metric:
    """The default is `score`, or the first live scorer if at least twice as many have that.

    People's labels are of a sample, so they come after every other scorer.
    """
    if name is not None:
        return parse_metric(history, name)
    live = sorted(live_scorers(history), key=label_scorers(history).__contains__)
    if not live:
        return SCORE
    if scored := sum(map(history.has_score, participants)):
        may_differ = scored < len(participants) and live[0] not in label_scorers(history)
        judged = may_differ and sum(_is_judged(history, name, live[0]) for name in participants)
        if judged < 2 * scored:
            return SCORE
    return Metric.of(live[0], "score")


def _is_judged(history: History, participant: str, scorer: str) -> bool:
    pages = history.columns([participant], scorer, ends=LISTED_FROM)
    return any(score is not None for page in pages for score in page.score)


def parse_metric(history: History, name: str) -> Metric:
    """A retired scorer's is refused."""
    metric = Metric.parse(name, [scorer.name for scorer in history.scorers])
    if metric.scorer is not None and metric.scorer not in live_scorers(history):
        raise retired_scorer(metric.scorer)
    return metric


def live_scorers(history: History) -> list[str]:
    return [scorer.name for scorer in history.scorers if not scorer.retired]


def label_scorers(history: History) -> list[str]:
    return [scorer.name for scorer in history.scorers if scorer.is_labels]


def sample(history: History, participant: str, scorer: str | None = None) -> Iterable[Columns]:
    """The two ends of a participant's history, without any large result."""
    options: dict[str, Any] = {"longest": _SAMPLED_LENGTH, "ends": LISTED_FROM}
    return history.columns([participant], scorer, times=True, **options)


def metrics_of(history: History, participant: str | None) -> set[str]:
    """Those in a `sample` of one participant's results, or with None in all of everyone's."""
    scorers = [scorer.name for scorer in history.scorers]
    names = set(live := live_scorers(history))
    for scorer in (None, *live):
        pages = history.columns(history.participants(), scorer, times=True, longest=ANY_LENGTH)
        for page in pages if participant is None else sample(history, participant, scorer):
            for part in _parts_in(page):
                taken = scorer is None and Metric.parse(part, scorers).scorer is not None
                names.add(f"result.{part}" if taken else Metric.of(scorer, part).name)
    return names


def in_order(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(names, key=lambda name: (name != "score", name != "duration", name)))


def require_known(history: History, metric: Metric) -> None:
    """For a metric that no value was found for. It may be one that only others have."""
    if not metric.is_in_result or any(
        metric.name in metrics_of(history, name) for name in history.participants()
    ):
        return
    if metric.name not in (names := metrics_of(history, None)):
        known = f"The metrics are {listed(in_order(names), most=100)}."
        raise InputError(
            f"there is no metric {metric.name!r}. {known if names else 'There is none.'}"
        )


def values_in(record: AttemptRecord) -> dict[str, float]:
    """Each of a record's metrics, by name. A judgement's names start with its scorer's."""
    seconds, decimals = _seconds(record.started, record.ended), record.provenance.get("decimals")
    parts = _parts(record.score, seconds, record.result, record.worker is None, decimals)
    if not isinstance(record, JudgementRecord):
        return parts
    return {Metric.of(record.scorer, part).name: value for part, value in parts.items()}


def _parts_in(page: Columns) -> set[str]:
    rows = zip(page.measured, page.score, page.times, page.result, page.decimals, strict=True)
    return {
        part
        for state, score, times, result, decimals in rows
        if state and not state.set_aside
        for part in _parts(score, 0 if times else None, result, state.imported, decimals)
    }


def _parts(
    score: float | None, seconds: float | None, result: Any, imported: bool, decimals: Any
) -> dict[str, float]:
    """The score, the duration, and the result's numbers and bools. Lists are not looked into."""
    found = {} if score is None else {"score": score}
    if seconds is not None:
        found["duration"] = seconds
    fields = result if isinstance(result, dict) else {"result": result}
    for path, value in leaves(fields, whole=True):
        number: Any = value if type(value) is float and value % 1 > 0 else None
        if number is None and (isinstance(value, int | float) or (imported and type(value) is str)):
            number = _number(value, imported, decimals and look_up(decimals, "result", path))
        if type(number) in (int, float) and path and not (path == "score" and number == score):
            found[f"result.{path}" if path in _OWN_PARTS else path] = number
    return found


def _number(value: Any, imported: bool, decimal: str | None) -> float | Unreadable | None:
    """A result's value as a metric. The cells of an imported table are text."""
    number: object = value
    if type(number) is int and abs(number) < 2**53:
        return number
    if imported and isinstance(value, str):
        try:
            if (number := read_number(value, decimal)) is None:
                number = _TRUTHS.get(value.strip().lower())
        except UnclearNumber as error:
            return Unreadable(str(error), is_unclear=True)
    if isinstance(number, int | float) and abs(number) <= sys.float_info.max:
        return as_score(number)
    if value in ("Infinity", "-Infinity") or (imported and is_blank(value)):
        return None
    return Unreadable(shortened(repr(value)))


def _seconds(started: str | None, ended: str | None) -> float | None:
    if not started or not ended:
        return None
    return (datetime.fromisoformat(ended) - datetime.fromisoformat(started)).total_seconds()
