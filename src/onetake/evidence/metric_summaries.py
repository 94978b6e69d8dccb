"""Summaries of any metric, over chosen items and by group."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from onetake.analysis import Summary, direction, summarize
from onetake.analysis.doubt import doubtful_items
from onetake.analysis.statistics import FEW_CLUSTERS, mean
from onetake.analysis.status import unseen
from onetake.errors import InputError
from onetake.evidence.selection import NO_GROUP, Selection
from onetake.ledger.measuring import Values, choose_metric, in_order, metrics_of, require_known
from onetake.ledger.metrics import Metric
from onetake.ledger.records import ScoreRow
from onetake.ledger.views import History
from onetake.text import counted, notice


def metric_summaries(
    history: History,
    participants: Sequence[str],
    *,
    metric: str | None = None,
    lower_is_better: bool | None = None,
    higher_is_better: bool | None = None,
    by: str | None = None,
    cluster: str | None = None,
    where: Mapping[str, Any] | None = None,
    to_compare: bool = True,
) -> list[Summary]:
    """One for each participant, all of one metric and the same items. See `Registry.summary`.

    Only summaries `to_compare` know their doubtful items, and must be sure of their direction.
    """
    chosen = choose_metric(history, metric, participants)
    lower = _direction(lower_is_better, higher_is_better)
    if lower is None:
        of_scores = history.settings["lower_is_better"]
        lower = direction.lower_is_better(chosen, of_scores, certain=to_compare)
    selection = Selection(history, participants, by=by, cluster=cluster, where=where)
    values = [Values(history, name, chosen, selection.keys) for name in participants]
    if not any(values):
        require_known(history, chosen)
    running = history.store.read(lambda db: db.running())
    absent, _ = unseen(history, running)
    gone = {attempt.position for attempt in running if attempt.worker in absent}
    return [
        _summary(history, name, chosen, lower, selection, own, gone, to_compare)
        for name, own in zip(participants, values, strict=True)
    ]


def announce_limits(summary: Summary, clusters: int | None) -> None:
    """Say which items lack a field, and whether the `clusters` behind an interval are few."""
    scope = summary.scope
    for name, count in scope.missing_fields.items():
        fate = "each is a cluster of its own"
        if name in scope.where:
            fate = "left out"
        elif name == scope.by:
            fate = f"grouped as {NO_GROUP}" + (f", and {fate}" if name == scope.cluster else "")
        notice(f"{counted(count, 'item')} with no value for {name!r}: {fate}")
    if clusters and clusters < FEW_CLUSTERS:
        effect = "the interval may be too narrow" if clusters > 1 else "there is no interval"
        notice(f"only {counted(clusters, 'cluster')} of {scope.cluster!r}: with so few, {effect}")


def _direction(lower: bool | None, higher: bool | None) -> bool | None:
    """Whether lower is better, if either argument says."""
    if lower not in (None, True, False) or higher not in (None, True, False):
        raise InputError("lower_is_better and higher_is_better are True, False or None.")
    if lower and higher:
        raise InputError("lower and higher cannot both be better. Give one of the two.")
    if lower == higher:
        return None
    return not higher if lower is None else bool(lower)


def _summary(
    history: History,
    participant: str,
    metric: Metric,
    lower_is_better: bool,
    selection: Selection,
    values: Values,
    gone: Container[int],
    to_compare: bool,
) -> Summary:
    """Attempts at the positions in `gone` have lost their worker, which is not yet recorded."""
    config_changes, condition_changes = history.config_changes[participant], 0
    if metric.scorer:
        config_changes += history.scorer_config_changes(metric.scorer)
        condition_changes = history.scorer_condition_changes(metric.scorer)
    names = metrics_of(history, participant, sample=True) | ({metric.name} if values else set())

    def add_up(
        pool: dict[int, str], rows: Iterable[ScoreRow], retired: dict[int, str], tries: list[float]
    ) -> Summary:
        if to_compare:
            rows = kept = list(rows)
        if gone:
            rows = (_abandoned(row) if row.position in gone else row for row in rows)
        summary = summarize(
            participant,
            pool.items(),
            rows,
            lower_is_better=lower_is_better,
            retired=len(retired),
            config_changes=config_changes,
            metric=metric.name,
            clusters=selection.clusters,
            failed_tries=tries,
        )
        summary = replace(summary, condition_changes=summary.condition_changes + condition_changes)
        return (
            _with_doubts(history, summary, kept, pool, retired, values) if to_compare else summary
        )

    keys, rows = selection.keys, values.rows()
    retired = {key: id_ for key, id_ in history.ids.retired.items() if keys is None or key in keys}
    tries = [(key, value) for key, each in values.failed_tries.items() for value in each]
    if selection.groups is not None:
        rows = list(rows)
    whole = add_up(selection.pool, rows, retired, [value for _, value in tries])
    if "score" not in names and history.has_score(participant):
        names.add("score")
    imported = to_compare and _was_imported(history, participant, metric)
    whole = replace(whole, metrics=in_order(names), scope=selection.scope, _imported=imported)
    if selection.groups is None:
        return whole

    rows_in: defaultdict[str, list[ScoreRow]] = defaultdict(list)
    tries_in: defaultdict[str, list[float]] = defaultdict(list)
    retired_in: defaultdict[str, dict[int, str]] = defaultdict(dict)
    for row in rows:
        rows_in[selection.group_of(row.item_key)].append(row)
    for key, value in tries:
        tries_in[selection.group_of(key)].append(value)
    for key, item in retired.items():
        retired_in[selection.group_of(key)][key] = item
    groups = {
        name: replace(
            add_up(pool, rows_in[name], retired_in[name], tries_in[name]),
            metrics=whole.metrics,
            _imported=imported,
        )
        for name, pool in selection.groups.items()
    }
    means = [group.first.mean for group in groups.values() if group.first.mean is not None]
    return replace(whole, groups=groups, macro_mean=mean(means) if means else None)


def _abandoned(row: ScoreRow) -> ScoreRow:
    return row._replace(status="abandoned") if row.status == "running" else row


def _with_doubts(
    history: History,
    summary: Summary,
    rows: list[ScoreRow],
    pool: dict[int, str],
    retired: dict[int, str],
    values: Values,
) -> Summary:
    contested = history.attempts_at([row.position for row in rows if row.contested])
    made_as = {each.position: each.merged["trial"] for each in contested if each.merged}
    doubtful = doubtful_items(rows, pool, retired, judged=values.judged, contested_trials=made_as)
    as_recorded = summarize(
        summary.participant,
        retired.items(),
        (row for row in rows if row.item_key in retired),
        lower_is_better=summary.lower_is_better,
        retired=0,
        config_changes=0,
    )
    scores = {
        row.score for row in rows if row.status == "completed" and (row.trial or row.contested)
    }
    seen = [score for score in scores if score is not None]
    return replace(
        summary,
        _doubtful=doubtful,
        _retired_scores=dict(zip(retired, as_recorded.items, strict=True)),
        _extremes=(min(seen), max(seen)) if seen else (),
    )


def _was_imported(history: History, participant: str, metric: Metric) -> bool:
    """Whether any of its attempts, or of the scorer's verdicts on them, was."""
    return bool(history.rare_events("imported")) and any(
        row.imported
        for scorer in {None, metric.scorer}
        for row in history.measurements(participant, scorer, results=False)
    )
