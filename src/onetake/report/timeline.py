"""A participant's attempts along a time axis: a bar for each, or a histogram if there are many."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from onetake.text import shortened

MOST_BARS = 300
FAILURES = ("aborted", "error", "abandoned", "gone")
RETIRED = " (retired)"  # after a scorer's name

_BINS = 100
_MOST_TRACKS = 8
_TRACK_PX, _BAR_PX = 11, 9
_COLUMN_PX, _FLAG_PX = 48, 4
_THINNEST = 0.4  # percent of the width


class Try(NamedTuple):
    """What the page needs of a try at a judgement."""

    scorer: str
    number: int
    status: str
    score: float | None
    reason: str


class Span(NamedTuple):
    """What the page needs of an attempt. An imported one may have no times.

    As in a `Standing`, a running one's status may be `gone` or `elsewhere`. `values` are those of
    the page's metrics, unless the grid has them already. With a `scorer`, it stands for a try at
    judging the attempt.
    """

    participant: str
    item: str
    item_key: int
    number: int
    position: int
    status: str
    reason: str
    started: datetime | None
    ended: datetime | None
    imported: bool
    trial: int | None = 1
    contested: bool = False
    values: Sequence[float | None] | None = None
    tries: Sequence[Try] = ()
    scorer: str = ""

    @property
    def events(self) -> Iterator[str]:
        """Whatever sets it apart from a trial that simply completed."""
        if self.status != "completed":
            yield self.status
        elif self.trial is None:
            yield "contested" if self.contested else "replay"
        failed = [each.scorer for each in self.tries if each.status in FAILURES]
        yield from ["failed judgement"] * len(failed)
        for last in {each.scorer: each for each in self.tries}.values():
            if last.status in FAILURES and not last.scorer.endswith(RETIRED):
                yield "judge gone" if last.status == "gone" else "no verdict"

    @property
    def failures(self) -> Iterator["Span"]:
        """Itself if it failed, and each failed try of a scorer that is not retired."""
        if self.failed:
            yield self
        for scorer, number, status, _, reason in self.tries:
            if status in FAILURES and not scorer.endswith(RETIRED):
                own = self._replace(scorer=scorer, number=number, status=status, reason=reason)
                yield own._replace(started=None, ended=None)

    @property
    def headline(self) -> str:
        """The start of the reason."""
        first = shortened(self.reason.strip().partition("\n")[0], 200)
        return first or ("its runner is gone" if self.status == "gone" else "–")

    @property
    def failed(self) -> bool:
        return self.status in FAILURES


class Mark(NamedTuple):
    """A rectangle: across in percent, and down in pixels."""

    x: float
    width: float
    y: int
    height: int
    status: str
    label: str


class Lane(NamedTuple):
    """Each has its own axis: a person's weeks would shrink a model's minutes to nothing."""

    participant: str
    statuses: Counter[str]
    untimed: int
    start: datetime | None = None
    seconds: float = 0
    marks: Sequence[Mark] = ()
    bin_seconds: float | None = None  # only a histogram has bins

    @property
    def height(self) -> int:
        return max(mark.y + mark.height for mark in self.marks)


def parse_time(text: str | None) -> datetime | None:
    if not text:
        return None
    try:
        time = datetime.fromisoformat(text)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


def lane_of(participant: str, spans: Sequence[Span]) -> Lane:
    timed = [(time, span) for span in spans if (time := span.started or span.ended)]
    lane = Lane(participant, Counter(span.status for span in spans), len(spans) - len(timed))
    if not timed:
        return lane
    start = min(started for started, _ in timed)
    end = max(max(started, span.ended or started) for started, span in timed)
    length = end - start

    def percent(time: datetime) -> float:
        return (time - start) / length * 100 if length else 0

    placed = []
    for started, span in sorted(timed):
        until = end if span.status == "running" else span.ended or started
        placed.append((percent(started), percent(until), span))
    binned = len(placed) > MOST_BARS
    marks = _columns(placed) if binned else _bars(placed)
    # Failures last, so that nothing is drawn over them.
    in_layers = sorted(
        marks, key=lambda mark: (mark.status in ("abandoned", "gone"), mark.status in FAILURES)
    )
    seconds = length.total_seconds()
    bin_seconds = seconds / _BINS if binned else None
    return lane._replace(start=start, seconds=seconds, marks=in_layers, bin_seconds=bin_seconds)


def _bars(placed: Sequence[tuple[float, float, Span]]) -> Iterator[Mark]:
    """Attempts that overlap in time lie on different tracks, as long as there are any."""
    busy_until = [0.0] * _MOST_TRACKS
    for left, right, span in placed:
        track = min(range(_MOST_TRACKS), key=lambda track: max(busy_until[track], left))
        busy_until[track] = max(busy_until[track], right)
        width = max(right - left, _THINNEST)
        label = f"{shortened(span.item)}, attempt {span.number}: {span.status}"
        yield Mark(min(left, 100 - width), width, track * _TRACK_PX, _BAR_PX, span.status, label)


def _columns(placed: Sequence[tuple[float, float, Span]]) -> Iterator[Mark]:
    """Starts in each slice of time, stacked by status. One failure among thousands still shows."""
    counts = Counter((min(int(x * _BINS / 100), _BINS - 1), span.status) for x, _, span in placed)
    totals: Counter[int] = Counter()
    for (column, _), count in counts.items():
        totals[column] += count
    width, tallest = 100 / _BINS, max(totals.values())
    stacks = [0] * _BINS
    marks = []
    for column, status in sorted(counts, key=lambda key: (key[0], key[1] in FAILURES, key[1])):
        count = counts[column, status]
        height = max(round(count / tallest * _COLUMN_PX), _FLAG_PX if status in FAILURES else 2)
        stacks[column] += height
        label = f"{count:,} {status}"
        marks.append(Mark(column * width, width, -stacks[column], height, status, label))
    floor = max(stacks)
    return (mark._replace(y=floor + mark.y) for mark in marks)
