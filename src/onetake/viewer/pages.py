"""The pages, made of columns of figures: only the few unusual attempts are read whole."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from onetake.analysis import Comparison, Summary, compare
from onetake.analysis.doubt import Basis
from onetake.analysis.figures import Figures
from onetake.analysis.leaderboard import tabulate
from onetake.analysis.metrics import Metric, choose_metric, live_scorers
from onetake.analysis.ranking import Place, ranking
from onetake.analysis.status import Standing, standings_of
from onetake.errors import InputError
from onetake.ledger.views import History, Judged
from onetake.report.attempts import spans_of
from onetake.report.boards import Board, metrics_in
from onetake.report.content import Track, content_from, track_of
from onetake.report.grid import rows_of
from onetake.report.pairs import pairings_for
from onetake.report.rendering import SCRIPTS, STYLES, fill
from onetake.report.timeline import Span, lane_of, parse_time
from onetake.text import legible
from onetake.viewer.following import Followed, Moment

_LIVE = (*SCRIPTS[:-1], "updates", "live", SCRIPTS[-1])
_BARE = ("format", "updates")
_METRIC = ("metric", "lower_is_better", "higher_is_better")


def registry_page(
    followed: Followed,
    moment: Moment,
    options: Mapping[str, Any],
    asked: Mapping[str, str],
    *,
    whole: bool,
    **frame: Any,
) -> bytes:
    """In the metric and against the baseline that are `asked` for, or else the default ones.

    Unless it is wanted `whole`, it lacks what needs every result: progress, costs and the timeline.
    """
    history = moment.history
    figures = followed.figures(moment, history.listed_participants())
    if not figures.participants:
        return _filled("report.html", _BARE, content=content_from(figures, [], {}, []), **frame)
    first = choose_metric(history, options.get("metric"), figures.participants).name
    metrics = {legible(name): name for own in figures.metrics.values() for name in own}
    metric = metrics.get(asked.get("metric", ""), first)
    direction = [options.get(name) for name in _METRIC[1:]] if metric == first else []
    scorers = [scorer.name for scorer in history.scorers]
    summaries = figures.summaries(metric, *direction)
    names, costs, time = metrics_in(summaries, scorers)
    board, charted = Board(ranking(summaries), costs + time), []
    if whole:
        shared = set(board.spending).intersection(*figures.metrics.values())
        figures.read(Metric.parse(name, scorers) for name in sorted(shared))  # in one pass
        for name in board.spending:
            with suppress(InputError):  # it is text for one of them
                spent = figures.of_those_with(name).summaries(name)
                charted.append(Board([Place(None, each) for each in spent], ()))
    standings = standings_of(figures) if whole else None
    verdicts = [Metric.of(name, "score") for name in live_scorers(history) if whole]
    read = (Metric.parse(metric, scorers), *verdicts)
    rows = rows_of(figures.selection.keys, figures.selection.retired)
    tracks = {
        name: figures.once(
            name, ("track", whole), partial(_track, figures, name, read, rows, whole)
        )
        for name in board.summaries
    }
    scored = [legible(each.participant) for each in board.scored]
    baseline = scored.index(asked["baseline"]) if asked.get("baseline") in scored else 0
    columns = {name: index for index, name in enumerate(tracks)}
    pairings = pairings_for(
        board, [baseline] if scored else [], columns, partial(_compare, figures)
    )
    content = replace(content_from(figures, [board], tracks, [pairings]), charted=charted)
    content.grid.update(keys=list(rows), metrics=[*map(legible, dict.fromkeys([first, *names]))])
    followed.active.update(s.participant for s in standings or () if _is_busy(s))
    now = standings and [s for s in standings if s.participant in followed.active]
    versus = {
        board.places[row.column].summary.participant: row
        for pairing in pairings["first"]
        for row in pairing.rows
    }
    values = {"content": content, "now": now, "versus": versus, "tracks": tracks}
    return _filled("report.html", _LIVE, **values, **frame)


def table_page(
    moments: Mapping[str, tuple[Followed, Moment]], options: Mapping[str, Any], **frame: Any
) -> bytes:
    """Several registries as one table, or why they make none."""
    histories = [moment.history for _, moment in moments.values()]
    known = {name for history in histories for name in history.participants()}
    names = sorted(known.difference(*(history.retired_participants for history in histories)))
    table, refusal = None, ""
    try:
        found = {
            place: followed.figures(moment, names).summaries(*map(options.get, _METRIC))
            for place, (followed, moment) in moments.items()
            if names
        }
        table = tabulate(found)
    except InputError as error:  # each one's own page may still be read
        refusal = str(error)
    return _filled("table.html", _BARE, content=None, table=table, refusal=refusal, **frame)


def _filled(template: str, scripts: Sequence[str], **values: Any) -> bytes:
    return fill(template, scripts, (*STYLES, "live"), served=True, seal=None, problems=(), **values)


def _compare(figures: Figures, a: Summary, b: Summary, on: Basis) -> Comparison:
    """It is kept with A's figures, and holds for as long as B's are the same."""
    kept: dict[str, Any] = figures.once(
        a.participant, ("against", b.participant, a.metric, on), dict
    )
    if kept.get("theirs") is not b._columns:
        kept |= {"theirs": b._columns, "found": compare(a, b, on=on)}
    found: Comparison = kept["found"]
    return found


def _is_busy(standing: Standing) -> bool:
    is_judged = any(each.running or each.gone for each in standing.scorers)
    has_untried = standing.remaining > len(standing.failed)
    return bool(standing.running or standing.gone or is_judged or has_untried)


def _track(
    figures: Figures, name: str, metrics: Sequence[Metric], rows: Mapping[int, int], whole: bool
) -> Track:
    """The first metric's tally has every attempt, and the others tell of failed judgements."""
    history, pool = figures.history, set(figures.selection.keys)
    tallies = [figures.tallies(metric)[name] for metric in metrics]
    unusual = {key for tally in tallies for key in tally.others}
    judged_badly, ended_badly = set(), set()
    for row in (row for tally in tallies for own in tally.others.values() for row in own):
        if set(row.tries or ()) - {"completed"}:
            judged_badly.add(row.position)
        elif row.status != "completed" or row.trial is None:
            ended_badly.add(row.position)
    read = _judged(history, sorted(judged_badly | ended_badly), judged_badly)
    full = {span.position: span for span in spans_of(history, read, ())}
    every = (
        [full.get(span.position, span) for span in _spans(history, name)]
        if whole
        else [
            full.get(row.position)
            or Span(name, "", key, row.number, 0, row.status, "", None, None, False, row.trial)
            for key, own in tallies[0].others.items()
            for row in own
        ]
    )
    track = track_of(name, [span for span in every if span.item_key in unusual], pool, rows)
    plain = [
        key
        for key, value in enumerate(tallies[0].plain)
        if value is not None and key not in unusual
    ]
    for key in filter(rows.__contains__, plain):
        track.counts["completed"][rows[key]] = 1
    if not whole:
        statuses = track.lane.statuses + Counter(completed=len(pool.intersection(plain)))
        return track._replace(lane=track.lane._replace(statuses=statuses, marks=()))
    counted = [span for span in every if span.item_key in pool and not span.contested]
    return track._replace(lane=lane_of(name, counted), imported=sum(s.imported for s in counted))


def _judged(history: History, positions: list[int], with_tries: set[int]) -> Iterator[Judged]:
    for attempt in history.attempts_at(positions):
        if attempt.position in with_tries:
            on_item = history.judged(attempt.participant, attempt.item)
            yield from (each for each in on_item if each.attempt.position == attempt.position)
        else:
            yield Judged(attempt, [])


def _spans(history: History, name: str) -> Iterator[Span]:
    """Without reasons or judgements."""
    for page in history.columns([name], times=True):
        for at, key, state, times in zip(
            page.position, page.item_key, page.state, page.times, strict=True
        ):
            started, _, ended = (times or "").partition(" ")
            which = name, history.ids[key], key, state.number, at, state.status
            yield Span(
                *which, "", parse_time(started), parse_time(ended), state.imported, state.trial
            )
