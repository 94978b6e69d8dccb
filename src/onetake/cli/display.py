"""Summaries and tables for people to read."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from onetake.analysis import Summary
from onetake.analysis.summary import Scope
from onetake.cli.common import say
from onetake.ledger.records import ENDINGS
from onetake.sources.where import label_text
from onetake.text import counted, printable

if TYPE_CHECKING:
    from rich.table import Table


def number(value: float | None) -> str:
    if value is None:
        return "-"
    if 1000 <= abs(value) < 1e15:  # ratings, for one, differ only in their last digits
        return f"{value:.1f}".removesuffix(".0")
    return f"{value:.4g}"


def interval(bounds: Sequence[float] | None) -> str:
    return "-" if bounds is None else f"{number(bounds[0])} to {number(bounds[1])}"


def table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> "Table":
    """A table whose cells stay text. A column whose name starts with `>` is aligned right."""
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=None, pad_edge=False, header_style="bold")
    for name in columns:
        right = name.startswith(">")
        grid.add_column(name.lstrip(">"), justify="right" if right else "left", overflow="fold")
    for row in rows:
        grid.add_row(*(Text(printable(str(cell))) for cell in row))
    return grid


def show_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    if sys.stdout.isatty():
        from rich.console import Console

        Console().print(table(columns, rows))
        return
    from rich.cells import cell_len  # a file or a pipe needs no wrapping, nor the rest of rich

    lines = [[name.lstrip(">") for name in columns]]
    lines += ([printable(str(cell)) for cell in row] for row in rows)
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = []
        for name, cell, width in zip(columns, line, widths, strict=True):
            gap = " " * (width - cell_len(cell))
            cells.append(gap + cell if name.startswith(">") else cell + gap)
        print("  ".join(cells).rstrip())


def show_summary(summary: Summary) -> None:
    first, size = summary.first, summary.pool.size
    headline = f"{summary.participant}: {summary.completed:,}/{size:,} items completed"
    say(headline + (" (lower is better)" if summary.lower_is_better else ""))
    counts = {status: getattr(summary.attempts, status) for status in (*ENDINGS, "running")}
    say(
        "attempts: " + (", ".join(f"{n:,} {status}" for status, n in counts.items() if n) or "none")
    )
    if summary.metric != "score":
        say(f"metric: {summary.metric}; total over all attempts {number(summary.total)}")
    if first.count:
        _show_statistics(summary)
    if summary.unscored:
        say(
            f"{summary.unscored:,} unscored: completed with no {summary.metric}, "
            "and left out of the mean"
        )
    say(*scope_lines(summary.scope, summary.clusters))
    if first.pool_mean is not None and summary.remaining:
        say(
            f"mean {number(first.mean)} over the {first.count:,} completed; "
            f"{number(first.pool_mean)} over all {size:,}, counting the rest as 0"
        )
    if summary.pass_at and summary.pass_all and len(summary.pass_at) > 1:
        for label, rates in (("pass@", summary.pass_at), ("pass^", summary.pass_all)):
            say("  ".join(f"{label}{k} {rate:.3f}" for k, rate in rates.items()))
    if summary.pass_at and len(summary.trial_counts) > 1:
        fewest, *_, most = summary.trial_counts
        say(
            f"pass@k is given only up to k = {fewest}, the trials of "
            f"{counted(summary.trial_counts[fewest], 'item')}; others have up to {most}"
        )
    for count, what in (
        (summary.restarted, "{} needed more than one attempt to complete"),
        (summary.retired, "{} retired, and left out"),
        (summary.contested, "{} contested: completed on both sides of a merge, and counted once"),
    ):
        if count:
            say(what.format(counted(count, "item")))
    if summary.config_changes:
        times = counted(summary.config_changes, "time")
        say(f"the config or code was changed {times}, so these results are of more than one set-up")
    if summary.condition_changes:
        times = counted(summary.condition_changes, "time")
        say(f"the script, timeout or git commit changed {times} between these results")
    if summary.groups is not None:
        _show_groups(summary, summary.groups)


def scope_lines(scope: Scope, clusters: int | None) -> Iterator[str]:
    for name, values in scope.where.items():
        yield f"only items with {name}={' or '.join(map(label_text, values))}"
    if clusters is not None:
        yield f"intervals allow for {counted(clusters, 'cluster')} of {scope.cluster}"


def _show_groups(summary: Summary, groups: dict[str, Summary]) -> None:
    optional = ["unscored"] * bool(summary.unscored) + ["clusters"] * bool(summary.scope.cluster)
    say("", f"first attempts, by {summary.scope.by}")
    show_table(
        ["", ">completed", ">mean", ">95% interval", *(f">{name}" for name in optional)],
        (
            [
                name,
                f"{group.completed:,}/{group.pool.size:,}",
                number(group.first.mean),
                interval(group.first.ci95),
                *(f"{getattr(group, count):,}" for count in optional),
            ]
            for name, group in groups.items()
        ),
    )
    scored = sum(group.first.count > 0 for group in groups.values())
    say(f"macro mean {number(summary.macro_mean)}, over {counted(scored, 'group')}")


def _show_statistics(summary: Summary) -> None:
    kinds = {"first": summary.first}
    if summary.attempts.completed > summary.completed:
        kinds |= {"trials": summary.trials, "latest": summary.latest, "best": summary.best}
    show_table(
        ["", ">items", ">mean", ">95% interval", ">median", ">stdev", ">min", ">max"],
        (
            [name, f"{s.count:,}", number(s.mean), interval(s.ci95)]
            + [number(value) for value in (s.median, s.stdev, s.min, s.max)]
            for name, s in kinds.items()
        ),
    )
