"""The one way from a history to its figures: read the columns once, and add them up."""

import copy
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, TypeVar

from onetake.analysis import direction
from onetake.analysis.metrics import Metric, choose_metric, in_order, metrics_of, require_known
from onetake.analysis.selection import NO_GROUP, Selection
from onetake.analysis.statistics import FEW_CLUSTERS, mean
from onetake.analysis.summary import Summary, summarize
from onetake.analysis.tally import Tally, add_page
from onetake.errors import InputError
from onetake.ledger.records import AttemptRecord
from onetake.ledger.views import ANY_LENGTH, History
from onetake.text import counted, notice, quoted

T = TypeVar("T")

Kept = dict[str, dict[Hashable, Any]]
"""By participant, what has been worked out from its attempts."""


class Figures:
    """Some participants' results on the same items. `scope` is as for `Selection`.

    `kept` carries the work over from earlier figures of that scope. Whoever holds it must drop
    each participant that has had an event since, and all of them if the pool or a scorer has.
    """

    def __init__(
        self, history: History, participants: Sequence[str], kept: Kept | None = None, **scope: Any
    ) -> None:
        self.history, self.participants = history, list(dict.fromkeys(participants))
        self.selection = Selection(history, **scope)
        self._unread = [each for each in self.selection.labels.values() if each.source]
        # Labels in one participant's results bear on everyone's figures.
        kept = {} if kept is None or self._unread else kept
        self._kept = {name: kept.setdefault(name, {}) for name in self.participants}

    def once(self, participant: str, what: Hashable, make: Callable[[], T]) -> T:
        """`make()`, unless that is kept already."""
        if what not in (own := self._kept[participant]):
            own[what] = make()
        found: T = own[what]
        return found

    def of_those_with(self, metric: str) -> "Figures":
        """Of the participants who are seen to have it. The work is kept for both."""
        self.read([])  # everyone's labels
        part = copy.copy(self)
        part._kept = {name: own for name, own in self._kept.items() if metric in self.metrics[name]}
        part.participants = list(part._kept)
        return part

    def read(self, metrics: Iterable[Metric], *, as_recorded: bool = False) -> None:
        """One pass for the attempts' own values and labels, and one for each scorer's.

        An attempt whose worker has died counts as abandoned, unless it is wanted `as_recorded`.
        """
        history, kept = self.history, self._kept
        new = [m for m in dict.fromkeys(metrics) if any(m not in own for own in kept.values())]
        names = [n for n in kept if self._unread or any(m not in kept[n] for m in new)]
        tallies = {m: {name: Tally(m, history.added) for name in names} for m in new}
        labels = [(each, each.source) for each in self._unread if each.source]
        gone = set() if as_recorded or not new else self._gone
        for scorer in dict.fromkeys(each.scorer for each in (*new, *(m for _, m in labels))):
            own = [metric for metric in new if metric.scorer == scorer]
            fields = [(each, source.part) for each, source in labels if source.scorer == scorer]
            longest = ANY_LENGTH if fields or any(metric.is_in_result for metric in own) else 0
            times = any(metric.part == "duration" for metric in own)
            for page in history.columns(names, scorer, times=times, longest=longest):
                for metric in own:
                    add_page(history, tallies[metric], page, gone)
                for each, part in fields:
                    each.add(page, part)
        for name in names:
            kept[name] |= {metric: tallies[metric][name] for metric in new}
        while self._unread:
            self._unread.pop(0).finish(names)

    def tallies(self, metric: Metric) -> dict[str, Tally]:
        """By participant."""
        self.read([metric])
        return {name: own[metric] for name, own in self._kept.items()}

    def summaries(
        self,
        metric: str | None = None,
        lower_is_better: bool | None = None,
        higher_is_better: bool | None = None,
        *,
        certain: bool = True,
    ) -> list[Summary]:
        """One for each participant, as for `Registry.summary`.

        To be compared, they must be `certain` of their direction.
        """
        chosen = choose_metric(self.history, metric, self.participants)
        if (lower := _direction(lower_is_better, higher_is_better)) is None:
            of_scores = self.history.settings["lower_is_better"]
            lower = direction.lower_is_better(chosen, of_scores, certain=certain)
        tallies = self.tallies(chosen)
        has_values = [
            self.once(name, ("has values", chosen), partial(self._has_values, tally))
            for name, tally in tallies.items()
        ]
        if not any(has_values):
            require_known(self.history, chosen)
        conditions = self.history.scorer_condition_changes(chosen.scorer) if chosen.scorer else 0
        return [
            self.once(
                name,
                ("summary", chosen, lower, conditions),
                partial(self._summary, name, tally, lower, has_any, conditions),
            )
            for (name, tally), has_any in zip(tallies.items(), has_values, strict=True)
        ]

    @cached_property
    def metrics(self) -> dict[str, set[str]]:
        """The names of those that each participant is seen to have."""

        def seen(name: str) -> set[str]:
            own = metrics_of(self.history, name)
            return own | {"score"} if "score" not in own and self.history.has_score(name) else own

        return {name: self.once(name, "metrics", partial(seen, name)) for name in self.participants}

    @cached_property
    def _gone(self) -> set[int]:
        running = self.history.store.read(lambda db: db.running())
        absent, _ = unseen(self.history, running)
        return {attempt.position for attempt in running if attempt.worker in absent}

    def _has_values(self, tally: Tally) -> bool:
        """A field that is only ever text is refused. A judge's odd "N/A" is no value, aloud."""
        keys = [*self.selection.keys, *self.selection.retired]
        chosen = set(keys) if tally.unreadable else set()
        odd = [(key, value) for key, value in tally.unreadable if key in chosen]
        has_any = any(tally.values([key]) for key in keys)
        if odd:
            key, value = next((each for each in odd if each[1].is_unclear), odd[0])
            refusal = tally.metric.refusal(value, self.history.ids[key])
            if value.is_unclear or not has_any:
                raise refusal
            notice(f"{counted(len(odd), 'value')} left out, as unscored: {refusal}")
        return has_any

    def _summary(
        self, name: str, tally: Tally, lower: bool, has_values: bool, conditions: int
    ) -> Summary:
        history, selection = self.history, self.selection
        changes = history.config_changes[name]
        if scorer := tally.metric.scorer:
            changes += history.scorer_config_changes(scorer)
        metrics = in_order(self.metrics[name] | ({tally.metric.name} if has_values else set()))

        def add_up(keys: Sequence[int], retired: Sequence[int]) -> Summary:
            found = summarize(
                name, tally, history.ids, keys, retired, lower, changes, selection.clusters
            )
            conditions_too = found.condition_changes + conditions
            return replace(found, condition_changes=conditions_too, metrics=metrics)

        whole = replace(add_up(selection.keys, selection.retired), scope=selection.scope)
        if selection.groups is None:
            return whole
        groups = {group: add_up(*keys) for group, keys in selection.groups.items()}
        means = [group.first.mean for group in groups.values() if group.first.mean is not None]
        return replace(whole, groups=groups, macro_mean=mean(means) if means else None)


def summaries_of(
    history: History, participants: Sequence[str], *, certain: bool = True, **options: Any
) -> list[Summary]:
    """One for each name. `options` are those of `Registry.summary`."""
    scope = {name: options.pop(name, None) for name in ("by", "cluster", "where")}
    found = Figures(history, participants, **scope).summaries(**options, certain=certain)
    by_name = {summary.participant: summary for summary in found}
    return [by_name[name] for name in participants]


def unseen(history: History, running: Sequence[AttemptRecord]) -> tuple[set[str], set[str]]:
    """Their workers that show no sign of life: this registry's, and other clones'."""
    absent = history.store.absent({each.worker for each in running if each.worker})
    inherited = history.store.read(lambda db: db.inherited_workers()) if absent else set()
    return absent - inherited, absent & inherited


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


def say_if_retired(history: History, names: Iterable[str]) -> None:
    for name in history.retired_participants.intersection(names):
        notice(f"{quoted(name)} was retired. `onetake log --events` says why.")


def _direction(lower: bool | None, higher: bool | None) -> bool | None:
    """Whether lower is better, if either argument says."""
    if lower not in (None, True, False) or higher not in (None, True, False):
        raise InputError("lower_is_better and higher_is_better are True, False or None.")
    if lower and higher:
        raise InputError("lower and higher cannot both be better. Give one of the two.")
    if lower == higher:
        return None
    return not higher if lower is None else bool(lower)
