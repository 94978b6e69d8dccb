"""A summary and a comparison, as people read them."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from onetake.analysis.direction import is_spent
from onetake.ledger.records import ENDINGS
from onetake.sources.where import label_text
from onetake.tables import Block, Table, interval, number
from onetake.text import counted

if TYPE_CHECKING:
    from onetake.analysis.comparison import Comparison
    from onetake.analysis.summary import Scope, Summary

_DOUBTS = {  # what each kind is, and what clears it
    "failed": "tried, with no value; mend the cause, then score again or run under a new name",
    "restarted": "measured after an error; run under a new name, or compare on a scorer's metric",
    "contested": "completed on both sides of a merge; run under a new name",
    "retired": "taken out of the pool after they were played; run both under new names",
}


def summary_blocks(summary: "Summary") -> Iterator[Block]:
    first, size = summary.first, summary.pool.size
    headline = f"{summary.participant}: {summary.completed:,}/{size:,} items completed"
    yield headline + (" (lower is better)" if summary.lower_is_better else "")
    counts = {status: getattr(summary.attempts, status) for status in (*ENDINGS, "running")}
    yield "attempts: " + (", ".join(f"{n:,} {what}" for what, n in counts.items() if n) or "none")
    if summary.metric != "score":
        spent = f"; total over all attempts {number(summary.total)}"
        yield f"metric: {summary.metric}{spent if is_spent(summary.metric) else ''}"
    if first.count:
        yield _statistics(summary)
    if summary.unscored:
        lacking = f"completed with no {summary.metric}, and left out of the mean"
        yield f"{summary.unscored:,} unscored: {lacking}"
    yield from scope_lines(summary.scope, summary.clusters)
    if first.pool_mean is not None and summary.remaining:
        yield (
            f"mean {number(first.mean)} over the {first.count:,} completed; "
            f"{number(first.pool_mean)} over all {size:,}, counting the rest as 0"
        )
    yield from _pass_rates(summary)
    yield from _history(summary)
    if summary.groups is not None:
        yield from _groups(summary, summary.groups)


def scope_lines(scope: "Scope", clusters: int | None) -> Iterator[str]:
    for name, values in scope.where.items():
        yield f"only items with {name}={' or '.join(map(label_text, values))}"
    if clusters is not None:
        yield f"intervals allow for {counted(clusters, 'cluster')} of {scope.cluster}"


def _statistics(summary: "Summary") -> Table:
    kinds = {"first": summary.first}
    if summary.attempts.completed > summary.completed:
        kinds |= {"trials": summary.trials, "latest": summary.latest, "best": summary.best}
    spread = () if summary.pass_at else ("median", "stdev", "min", "max")  # 0 or 1 has none to tell
    return Table.of(
        ["", ">items", ">mean", ">95% interval", *(f">{name}" for name in spread)],
        (
            [name, f"{s.count:,}", number(s.mean), interval(s.ci95)]
            + [number(getattr(s, each)) for each in spread]
            for name, s in kinds.items()
        ),
    )


def _pass_rates(summary: "Summary") -> Iterator[str]:
    if summary.pass_at and summary.pass_all and len(summary.pass_at) > 1:
        for label, rates in (("pass@", summary.pass_at), ("pass^", summary.pass_all)):
            yield "  ".join(f"{label}{k} {rate:.3f}" for k, rate in rates.items())
    if summary.pass_at and len(summary.trial_counts) > 1:
        fewest, *_, most = summary.trial_counts
        yield (
            f"pass@k is given only up to k = {fewest}, the trials of "
            f"{counted(summary.trial_counts[fewest], 'item')}; others have up to {most}"
        )


def _history(summary: "Summary") -> Iterator[str]:
    for count, what in (
        (summary.restarted, "{} needed more than one attempt to complete"),
        (summary.retired, "{} retired, and left out"),
        (summary.contested, "{} contested: completed on both sides of a merge, and counted once"),
    ):
        if count:
            yield what.format(counted(count, "item"))
    if summary.config_changes:
        times = counted(summary.config_changes, "time")
        changed = f"the config or code was changed {times}"
        yield f"{changed}, so these results are of more than one set-up"
    if summary.condition_changes:
        times = counted(summary.condition_changes, "time")
        yield f"the script, timeout or git commit changed {times} between these results"


def _groups(summary: "Summary", groups: "dict[str, Summary]") -> Iterator[Block]:
    optional = ["unscored"] * bool(summary.unscored) + ["clusters"] * bool(summary.scope.cluster)
    yield from ("", f"first attempts, by {summary.scope.by}")
    yield Table.of(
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
    yield f"macro mean {number(summary.macro_mean)}, over {counted(scored, 'group')}"


def comparison_blocks(found: "Comparison") -> Iterator[Block]:
    yield found.headline
    if not found.pairs:
        return
    scores = "first attempts" if found.on == "first" else "mean of each item's trials"
    if found.metric != "score":
        scores = f"{found.metric}, {scores}"
    direction = "lower" if found.lower_is_better else "higher"
    yield from ("", f"{scores}, on {counted(found.pairs, 'item')}; {direction} is better")
    yield Table.of(
        ["", ">mean", ">95% interval", ">better on"],
        [
            [found.a, number(found.mean_a), "", f"{found.wins:,}"],
            [found.b, number(found.mean_b), "", f"{found.losses:,}"],
            ["difference", number(found.mean_difference), interval(found.ci95), ""],
        ],
    )
    yield from _cautions(found)
    yield from _doubts(found)
    yield from _origins(found)
    yield from scope_lines(found.scope, found.clusters)
    if found.groups is not None:
        yield from _compared_groups(found, found.groups)
    if found.items is not None:
        rows = ([item.id, number(item.a), number(item.b)] for item in found.items)
        yield from ("", Table.of(["item", f">{found.a}", f">{found.b}"], rows))


def _compared_groups(found: "Comparison", groups: "dict[str, Comparison]") -> Iterator[Block]:
    clustered = found.clusters is not None
    many = counted(len(groups), "comparison")
    yield from ("", f"by {found.scope.by}, with no correction for making {many}")
    figures = (">mean A", ">mean B", ">difference", ">95% interval")
    yield Table.of(
        ["", ">items", *[">clusters"] * clustered, *figures, "better"],
        (
            [name, f"{group.pairs:,}", *[group.clusters] * clustered]
            + [number(value) for value in (group.mean_a, group.mean_b, group.mean_difference)]
            + [interval(group.ci95), "doubtful" if group.doubtful else group.better or "-"]
            for name, group in groups.items()
        ),
    )


def _cautions(found: "Comparison") -> Iterator[str]:
    ties = counted(found.ties, "tie")
    if found.early:
        yield f"{ties}; unfinished, so the interval is widened to hold however often you look"
    else:
        yield f"{ties}; sign test p " + (f"= {found.p_value:.2g}" if found.p_value else "< 1e-300")
    if found.unpaired:
        sides = (found.a, found._failed.a), (found.b, found._failed.b)
        why = "".join(f"; {count:,} failed for {name}" for name, count in sides if count)
        yield f"left out: {counted(found.unpaired, 'item')} that one or both have no score for{why}"
    if found.clusters is not None and not found.early:
        yield "the sign test takes the items as unrelated"
    if found.better and not found.sign_test_agrees:
        yield "the sign test does not confirm it, so the lead may rest on a few items"
    if found.items_needed and (found.verdict == "unclear" or found.detect):
        size = number(found.detect or abs(found.mean_difference or 0))
        needed = counted(found.items_needed, "item")
        yield f"about {needed} would show a difference of {size} four times in five"


def _doubts(found: "Comparison") -> Iterator[str]:
    if not found.doubts:
        return
    stands = "; its lead stands" if found.better else ""
    yield f"doubtful items of {found.leader}: {found.doubts}{stands}"
    if held := found._held_against:
        yield from (f"  {kind}: {_DOUBTS[kind]}" for kind in held)
        yield f"if they say nothing about {found.leader}, give --allow {' '.join(held)}"


def _origins(found: "Comparison") -> Iterator[str]:
    for side, name in (("a", found.a), ("b", found.b)):
        if getattr(found.imported, side):
            yield f"{name} has imported results, whose earlier tries the registry cannot know"
        if changes := getattr(found.config_changes, side) + getattr(found.condition_changes, side):
            yield f"{name}'s results span {counted(changes, 'accepted change')} of set-up"
