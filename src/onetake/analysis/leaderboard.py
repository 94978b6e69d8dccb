"""One table: a row for each participant, and a column for each registry or group."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import combinations
from typing import Any

from onetake.analysis.comparison import Verdict, compare
from onetake.analysis.doubt import doubts_of
from onetake.analysis.figures import Figures, announce_limits, say_if_retired
from onetake.analysis.printing import scope_lines
from onetake.analysis.ranking import Rank, Ranks
from onetake.analysis.statistics import Interval, mean
from onetake.analysis.summary import Scope, Summary
from onetake.errors import InputError
from onetake.extras import needs_extra
from onetake.ledger.views import History, require_participant
from onetake.tables import Block, Printed, Table, as_latex, as_markdown, interval, number
from onetake.text import counted, listed


@dataclass(frozen=True)
class Cell:
    """A mean of first attempts, on `count` of a column's `size` items."""

    mean: float | None
    ci95: Interval | None
    count: int
    size: int


@dataclass(frozen=True)
class LeaderboardRow:
    """`mean` weighs the columns equally, and is None if one of them has no value.

    `rank` is the best and the worst that the results allow, or None unless it has a value for every
    item. `difference` is from the baseline, on the items that both have. Its `verdict` comes from
    the same corrected tests as the ranks, so it too is None without a rank. `failed` counts the
    items that were tried and have no value.
    """

    participant: str
    mean: float | None
    ci95: Interval | None
    count: int
    rank: Rank | None
    cells: dict[str, Cell]
    difference: float | None = None
    difference_ci95: Interval | None = None
    verdict: Verdict | None = None
    failed: int = 0


@dataclass(frozen=True)
class Leaderboard(Printed):
    """The best first, and then those with no rank. `retired` participants were taken off."""

    metric: str
    lower_is_better: bool
    columns: tuple[str, ...]
    rows: tuple[LeaderboardRow, ...]
    baseline: str | None = None
    retired: int = 0
    scope: Scope = field(default_factory=Scope)
    _in_doubt: tuple[str, ...] = field(default=(), repr=False)
    _lacking: tuple[str, ...] = field(default=(), repr=False)

    def to_dict(self) -> dict[str, Any]:
        figures: dict[str, Any] = _with_lists(asdict(self))
        del figures["scope"], figures["_in_doubt"], figures["_lacking"]
        return figures | self.scope.to_dict()

    def to_frame(self) -> Any:
        """A pandas frame by participant, with the columns of `onetake table --format csv`."""
        with needs_extra("pandas", "a data frame", "pandas"):
            import pandas  # type: ignore[import-untyped,unused-ignore]
        header, *rows = self._figures()
        return pandas.DataFrame(rows, columns=header).set_index("participant")

    def to_markdown(self) -> str:
        return as_markdown(self._blocks())

    def to_latex(self) -> str:
        """A `tabular` that needs no package."""
        return as_latex(self._blocks())

    def _figures(self) -> Iterator[list[Any]]:
        """A header, and then each row's numbers."""
        header = [
            "participant",
            "mean",
            "ci95_low",
            "ci95_high",
            "count",
            "best_rank",
            "worst_rank",
        ]
        if versus := self.baseline is not None:
            header += ["difference", "difference_low", "difference_high", "verdict"]
        yield header + [f"cells.{name}" if name in header else name for name in self.columns]
        for row in self.rows:
            own = [row.participant, row.mean, *_ends(row.ci95), row.count, *_ends(row.rank)]
            own += [row.difference, *_ends(row.difference_ci95), row.verdict] * versus
            yield own + [row.cells[name].mean for name in self.columns]

    def _blocks(self) -> Iterator[Block]:
        cells = self.columns if self.columns[1:] else ()
        header = [">rank", "participant", ">macro mean" if cells else ">mean", ">95% interval"]
        header += [">items", *(f">{name}" for name in cells)]
        if self.baseline is not None:
            header += [f">minus {self.baseline}", ">95% interval", "verdict"]
        yield Table.of(header, (self._shown(row, cells) for row in self.rows))
        direction = "lower" if self.lower_is_better else "higher"
        yield f"{self.metric}, first attempts; {direction} is better"
        yield from scope_lines(self.scope, None)
        if any(row.rank and row.rank[0] < row.rank[1] for row in self.rows):
            yield "a rank is the range that the results allow, corrected for comparing every pair"
        if self._in_doubt:
            yield f"doubtful items could explain a lead of {listed(self._in_doubt)}; see compare"
        if self._lacking:
            yield f"no answer of {listed(self._lacking)} has this metric; see --metric, or score"
        if not all(row.rank for row in self.rows):
            yield "only those with a value for every item are ranked"
            if self.baseline is not None:
                yield "a difference is over the items that both have; compare judges the unranked"
        if self.retired:
            yield f"{counted(self.retired, 'participant')} retired, and left out"

    def _shown(self, row: LeaderboardRow, columns: Iterable[str]) -> list[str]:
        size = sum(cell.size for cell in row.cells.values())
        shown = ["–".join(map(str, dict.fromkeys(row.rank or "-"))), row.participant]
        shown += [number(row.mean), interval(row.ci95)]
        failed = f", {row.failed:,} failed" if row.failed else ""
        shown += [f"{row.count:,}" + (f" of {size:,}{failed}" if row.count < size else "")]
        for cell in map(row.cells.__getitem__, columns):
            part = f" ({cell.count:,} of {cell.size:,})" if 0 < cell.count < cell.size else ""
            shown.append(number(cell.mean) + part)
        if row.participant == self.baseline:
            return [*shown, "", "", "baseline"]
        versus = [number(row.difference), interval(row.difference_ci95), row.verdict or "-"]
        return shown if self.baseline is None else shown + versus


def leaderboard_of(
    histories: Mapping[str, History],
    participants: str | Iterable[str] | None = None,
    baseline: str | None = None,
    **options: Any,
) -> Leaderboard:
    """`histories` are by their columns' names, and `options` are those of `Registry.summary`."""
    known = sorted({name for history in histories.values() for name in history.participants()})
    retired = {name for history in histories.values() for name in history.retired_participants}
    names = [name for name in known if name not in retired]
    if participants is not None:
        names = [participants] if isinstance(participants, str) else list(participants)
    names = list(dict.fromkeys([*names, *([] if baseline is None else [baseline])]))
    for name in names:
        require_participant(name, known)
    for history in histories.values():
        say_if_retired(history, names)
    scope = {name: options.pop(name, None) for name in ("by", "cluster", "where")}
    found = {
        place: Figures(history, names, **scope).summaries(**options) if names else []
        for place, history in histories.items()
    }
    for summaries in filter(None, found.values()):
        announce_limits(summaries[0], summaries[0].clusters)
    board = tabulate(found, baseline)
    return replace(board, retired=len(retired - {*names}) if participants is None else 0)


def tabulate(found: Mapping[str, Sequence[Summary]], baseline: str | None = None) -> Leaderboard:
    """Each registry's summaries must be of the same participants."""
    cells: dict[str, dict[str, Summary]] = {}
    for place, summaries in found.items():
        for each in summaries:
            own = cells.setdefault(each.participant, {})
            start = f"{place}: " if len(found) > 1 else ""
            groups = (each.groups or {}).items()
            own |= {start + name: replace(g, scope=each.scope) for name, g in groups} or {
                place: each
            }
    firsts = {place: summaries[0] for place, summaries in found.items() if summaries}
    if not firsts:
        return Leaderboard("score", False, tuple(found), ())
    if len({each.lower_is_better for each in firsts.values()}) > 1:
        lower = listed(place for place, each in firsts.items() if each.lower_is_better)
        raise InputError(
            f"lower is better in {lower} and not in the others, so they have no mean in common. "
            "Make a table of each kind, or choose a --metric that they share."
        )
    has = {place: {m for s in found[place] for m in s.metrics} for place in firsts}
    for (one, ours), (other, theirs) in combinations(firsts.items(), 2):
        if ours.metric != theirs.metric and {ours.metric, theirs.metric} <= has[one] & has[other]:
            raise InputError(
                f"the default metric is {ours.metric!r} in {one} and {theirs.metric!r} in {other}, "
                "though each has both. Choose one with --metric (metric=)."
            )
    first, columns = next(iter(firsts.values())), tuple(next(iter(cells.values())))
    ranks = Ranks({name: list(own.values()) for name, own in cells.items()})
    rows = [_row(name, own, ranks, cells.get(baseline or "")) for name, own in cells.items()]
    sign = 1 if first.lower_is_better else -1
    rows.sort(key=lambda r: (not r.rank, -r.count, sign * (r.mean or 0), r.participant))
    metric = ", ".join(dict.fromkeys(each.metric for each in firsts.values()))
    board = Leaderboard(metric, first.lower_is_better, columns, tuple(rows), baseline)
    answered = (name for name, own in cells.items() if any(s.completed for s in own.values()))
    lacking = (name for name in answered if not any(s.first.count for s in cells[name].values()))
    doubted = tuple(sorted(ranks.in_doubt))
    return replace(board, scope=first.scope, _in_doubt=doubted, _lacking=tuple(lacking))


def _row(
    name: str, own: Mapping[str, Summary], ranks: Ranks, baseline: Mapping[str, Summary] | None
) -> LeaderboardRow:
    cells = {
        column: Cell(s.first.mean, s.first.ci95, s.first.count, s.pool.size)
        for column, s in own.items()
    }
    clusters = [set(each._item_clusters or ()) for each in own.values()]
    related = len(set().union(*clusters)) < sum(map(len, clusters))
    centre, bounds = _macro([(cell.mean, cell.ci95) for cell in cells.values()], related)
    count = sum(cell.count for cell in cells.values())
    failed = sum(doubts_of(each).failed for each in own.values())
    row = LeaderboardRow(name, centre, bounds, count, ranks.of(name), cells, failed=failed)
    if baseline is None or baseline is own:
        return row
    versus = [compare(own[column], other) for column, other in baseline.items()]
    centre, bounds = _macro([(each.mean_difference, each.ci95) for each in versus], related)
    verdict = ranks.verdict(name, versus[0].b)
    return replace(row, difference=centre, difference_ci95=bounds, verdict=verdict)


def _macro(
    parts: Sequence[tuple[float | None, Interval | None]], related: bool
) -> tuple[float | None, Interval | None]:
    """The mean of estimates, whose intervals' arms add in squares (Zou and Donner).

    If they are `related`, by clusters that they share, the arms add up whole, which is the most.
    """
    means = [centre for centre, _ in parts if centre is not None]
    if len(parts) == 1 or len(means) < len(parts):
        return parts[0] if len(parts) == 1 else (None, None)
    arms = [(m - ci[0], ci[1] - m) for m, (_, ci) in zip(means, parts, strict=True) if ci]
    if len(arms) < len(parts):
        return mean(means), None
    sides = zip(*arms, strict=True)
    down, up = ((math.fsum(side) if related else math.hypot(*side)) / len(parts) for side in sides)
    return mean(means), (mean(means) - down, mean(means) + up)


def _ends(pair: Sequence[float] | None) -> Sequence[float | None]:
    return pair or (None, None)


def _with_lists(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_lists(each) for key, each in value.items()}
    return list(map(_with_lists, value)) if isinstance(value, tuple | list) else value
