"""Where each participant stands right now: progress, what is running and what has failed."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from itertools import chain
from operator import attrgetter
from typing import Any

from onetake.analysis.direction import likeliest_costs
from onetake.analysis.figures import Figures, unseen
from onetake.analysis.metrics import SCORE, Metric, live_scorers, parse_metric
from onetake.analysis.statistics import mean, total
from onetake.analysis.tally import Row, Tally
from onetake.ledger.records import AttemptRecord
from onetake.ledger.views import History

_PACE_FROM = 200  # attempts
_BREAK_S = 60.0


@dataclass(frozen=True)
class ScorerStanding:
    """How far a scorer has come with one participant's completed attempts.

    Each is `judged` or `unjudged`. Of the unjudged, some are being judged (`running`), were when
    their worker vanished (`gone`), or `failed` at the last try. `mean` is over the `scored`
    canonical attempts: those whose verdict has a score.
    """

    scorer: str
    judged: int
    unjudged: int
    running: int
    gone: int
    failed: int
    scored: int
    mean: float | None

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


@dataclass(frozen=True)
class Standing:
    """`failed` holds the last attempt of each trial that was tried and is still open.

    `gone` holds the running attempts whose worker shows no sign of life. The next reservation
    records them as abandoned. `scorers` has each scorer that is not retired, oldest first.
    `elsewhere` are those of `running` that came with an export from another clone.
    `spend` has the total of its cost and of each scorer's, by metric. While it runs,
    `seconds_left` is what the remaining items would take at its recent pace.
    """

    participant: str
    completed: int
    remaining: int
    mean: float | None
    running: tuple[AttemptRecord, ...]
    gone: tuple[AttemptRecord, ...]
    failed: tuple[AttemptRecord, ...]
    scorers: tuple[ScorerStanding, ...] = ()
    elsewhere: tuple[AttemptRecord, ...] = ()
    spend: dict[str, float] = field(default_factory=dict, hash=False)
    seconds_left: float | None = None

    def to_dict(self) -> dict[str, Any]:
        return {
            name: [each.to_dict() for each in value] if isinstance(value, tuple) else value
            for name, value in vars(self).items()
            if value or name not in ("scorers", "elsewhere", "spend", "seconds_left")
        }


@dataclass(frozen=True)
class Status:
    """Every participant's standing, by name, but for the `retired_participants`."""

    pool_size: int
    retired: int
    participants: tuple[Standing, ...]
    retired_participants: int = 0

    def to_dict(self) -> dict[str, Any]:
        return {
            "pool": {"size": self.pool_size},
            "retired": self.retired,
            "retired_participants": self.retired_participants,
            "participants": [standing.to_dict() for standing in self.participants],
        }


def status_of(history: History) -> Status:
    standings = standings_of(Figures(history, history.listed_participants()), as_recorded=True)
    retired = len(history.retired), len(history.retired_participants)
    return Status(len(history.keys), retired[0], tuple(standings), retired[1])


def standings_of(figures: Figures, *, as_recorded: bool = False) -> list[Standing]:
    """Over the chosen items. Unless they are read `as_recorded`, `gone` leaves out replays."""
    history = figures.history
    verdicts = [Metric.of(name, "score") for name in live_scorers(history)]
    costs = {name: _costs(history, names) for name, names in figures.metrics.items()}
    figures.read([SCORE, *verdicts, *chain(*costs.values())], as_recorded=as_recorded)
    keys = figures.selection.keys
    chosen = keys if isinstance(keys, range) else set(keys)
    judging = history.store.read(lambda db: db.running_judgements())
    absent, elsewhere = unseen(history, [*history.store.read(lambda db: db.running()), *judging])
    lost = {(j.scorer, j.participant, j.item_key, j.number) for j in judging if j.worker in absent}

    def of_scorer(name: str, tally: Tally) -> ScorerStanding:
        scorer, scores = str(tally.metric.scorer), _firsts(tally, keys)
        states = Counter(completed=sum(tally.plain[key] is not None for key in keys))
        for key in filter(chosen.__contains__, tally.others):
            for row in (row for row in tally.others[key] if row.status == "completed"):
                last = row.tries[-1] if row.tries else "untried"
                is_gone = last == "running" and (scorer, name, key, row.number) in lost
                states["gone" if is_gone else last] += 1
        return ScorerStanding(
            scorer,
            judged=states["completed"],
            unjudged=states.total() - states["completed"],
            running=states["running"],
            gone=states["gone"],
            failed=states["error"] + states["aborted"] + states["abandoned"],
            scored=len(scores),
            mean=mean(scores) if scores else None,
        )

    def standing(name: str, tally: Tally) -> Standing:
        scores, live = _firsts(tally, keys), set(filter(chosen.__contains__, tally.others))
        completed = len(scores) + sum(
            row.is_canonical and row.value is None for key in live for row in tally.others[key]
        )
        found = (at for key, rows in tally.others.items() for at in _unsettled(rows, key in live))
        own = list(history.attempts_at(sorted(found)))
        running = [attempt for attempt in own if attempt.status == "running"]
        live_here = any(attempt.worker not in absent for attempt in running)
        pace = _seconds_per_item(history, name) if live_here else None
        every = range(1, history.added + 1)
        return Standing(
            name,
            completed=completed,
            remaining=len(keys) - completed,
            mean=mean(scores) if scores else None,
            running=tuple(attempt for attempt in running if attempt.worker not in absent),
            gone=tuple(attempt for attempt in running if attempt.worker in absent),
            failed=tuple(attempt for attempt in own if attempt.status != "running"),
            scorers=tuple(of_scorer(name, figures.tallies(each)[name]) for each in verdicts),
            elsewhere=tuple(attempt for attempt in running if attempt.worker in elsewhere),
            spend={m.name: total(figures.tallies(m)[name].values(every)) or 0 for m in costs[name]},
            seconds_left=pace and pace * (len(keys) - completed),
        )

    return [
        figures.once(name, "standing", partial(standing, name, tally))
        for name, tally in figures.tallies(SCORE).items()
    ]


def _costs(history: History, names: Iterable[str]) -> list[Metric]:
    """Of these metrics, the likeliest cost of the attempts and of each scorer."""
    found = (parse_metric(history, name) for name in reversed(likeliest_costs(names)))
    return sorted({metric.scorer: metric for metric in found}.values(), key=attrgetter("name"))


def _seconds_per_item(history: History, participant: str) -> float | None:
    """Over its latest attempts, back to the last break in its work."""
    pages = history.columns([participant], times=True, ends=_PACE_FROM)
    rows = [row for page in pages for row in zip(page.times, page.state, strict=True)]
    times = (each.split(" ") for each, state in rows[-_PACE_FROM:] if each and not state.imported)
    spans = sorted([datetime.fromisoformat(time).timestamp() for time in pair] for pair in times)
    began, ended, count = 0.0, -math.inf, 0
    for start, end in spans:
        if start > ended + _BREAK_S:
            began, count = start, 0
        ended, count = max(ended, end), count + 1
    return (ended - began) / count if count else None


def _firsts(tally: Tally, keys: Sequence[int]) -> list[float]:
    """The canonical values of these items."""
    values = [tally.plain[key] for key in keys]
    rows = (row for key in (keys if tally.others else ()) for row in tally.others.get(key, ()))
    values += (row.value for row in rows if row.is_canonical)
    return [value for value in values if value is not None]


def _unsettled(rows: list[Row], is_in_pool: bool) -> set[int]:
    """The positions of an item's running attempts, and of each open trial's last failure."""
    last = {row.trial: row for row in rows if row.trial and is_in_pool}
    failed = {row.position for row in last.values() if row.status != "completed"}
    return failed | {row.position for row in rows if row.status == "running"}
