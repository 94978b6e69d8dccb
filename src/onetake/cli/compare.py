"""Say whether A is better than B, item by item, over the items that both have a score for.

Nobody is called better if the leader's failed, restarted, contested or retired items could explain
its lead. With --gate, the exit status is 1 unless both have done the whole pool, the whole 95%
interval favours A by more than the margin, and A's lead is beyond such doubt. A margin below 0 must
also cover rare losses that the pool may have missed.
"""

import argparse
from collections.abc import Iterator

from onetake.analysis import Comparison
from onetake.analysis.comparison import ALLOWABLE
from onetake.cli.common import add_json_option, add_registry_argument, print_json, say
from onetake.cli.display import interval, number, scope_lines, show_table
from onetake.cli.exits import DONE, FELL_SHORT
from onetake.cli.metric_options import add_metric_options, metric_options
from onetake.export_reader import open_to_read
from onetake.text import counted, notice

EXAMPLE = "onetake compare results model-a human --gate --margin 0.02"

_DOUBTS = {  # what each kind is, and what clears it
    "failed": "tried, with no value; mend the cause, then score again or run under a new name",
    "restarted": "scored after an error; run under a new name, with the scoring in a scorer",
    "contested": "completed on both sides of a merge; run under a new name",
    "retired": "taken out of the pool after they were played; run both under new names",
}


def configure(parser: argparse.ArgumentParser) -> None:
    add_registry_argument(parser, or_export=True)
    parser.add_argument("a", metavar="A", help="a participant")
    parser.add_argument("b", metavar="B", help="another one: the baseline")
    parser.add_argument(
        "--on",
        choices=("first", "trials"),
        default="first",
        help="compare each item's first result (the default), or its mean over trials",
    )
    parser.add_argument("--gate", action="store_true", help="exit 1 unless A is shown to be better")
    parser.add_argument(
        "--margin",
        type=float,
        metavar="X",
        help="the lead that the gate asks for, in score units (default 0); "
        "below 0, how far behind A may be",
    )
    parser.add_argument(
        "--allow",
        choices=ALLOWABLE,
        nargs="+",
        action="extend",
        default=[],
        metavar="KIND",
        help="do not hold these items against the lead: failed, restarted, contested, retired; "
        "unfinished lets the gate judge part of the pool",
    )
    add_metric_options(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    options = metric_options(args)
    with open_to_read(args.registry) as registry:
        found = registry.compare(
            args.a, args.b, on=args.on, margin=args.margin or 0, allow=args.allow, **options
        )
    gate = f"gate {'passed' if found.gate.passed else 'not met'}: {found.gate.reason}"
    if args.json:
        print_json(found.to_dict())
        if args.gate and not found.gate.passed:
            notice(gate)
    else:
        _show(found, args.allow)
        if args.gate or args.margin is not None:
            say("", gate)
    if args.margin is not None and not args.gate:
        notice("without --gate, the margin does not affect the exit status")
    return FELL_SHORT if args.gate and not found.gate.passed else DONE


def _show(found: Comparison, allowed: list[str]) -> None:
    say(found.verdict)
    if not found.pairs:
        return
    scores = "first attempts" if found.on == "first" else "mean of each item's trials"
    if found.metric != "score":
        scores = f"{found.metric}, {scores}"
    direction = "lower" if found.lower_is_better else "higher"
    say("", f"{scores}, on {counted(found.pairs, 'item')}; {direction} is better")
    show_table(
        ["", ">mean", ">95% interval", ">better on"],
        [
            [found.a, number(found.mean_a), "", f"{found.wins:,}"],
            [found.b, number(found.mean_b), "", f"{found.losses:,}"],
            ["difference", number(found.mean_difference), interval(found.ci95), ""],
        ],
    )
    chance = f"= {found.p_value:.2g}" if found.p_value else "< 1e-300"
    say(f"{counted(found.ties, 'tie')}; sign test p {chance}", *_cautions(found))
    say(*_doubts(found, allowed), *_origins(found))
    say(*scope_lines(found.scope, found.clusters))
    if found.groups is not None:
        _show_groups(found, found.groups)


def _show_groups(found: Comparison, groups: dict[str, Comparison]) -> None:
    clustered = found.clusters is not None
    say(
        "",
        f"by {found.scope.by}, with no correction for making {counted(len(groups), 'comparison')}",
    )
    show_table(
        [
            "",
            ">items",
            *[">clusters"] * clustered,
            ">mean A",
            ">mean B",
            ">difference",
            ">95% interval",
            "better",
        ],
        (
            [name, f"{group.pairs:,}", *[group.clusters] * clustered]
            + [number(value) for value in (group.mean_a, group.mean_b, group.mean_difference)]
            + [interval(group.ci95), "doubtful" if group.doubtful else group.better or "-"]
            for name, group in groups.items()
        ),
    )


def _cautions(found: Comparison) -> Iterator[str]:
    if found.unpaired:
        yield f"left out: {counted(found.unpaired, 'item')} that one or both have no score for"
    if found.clusters is not None:
        yield "the sign test takes the items as unrelated"
    if found.better and not found.sign_test_agrees:
        yield "the sign test does not confirm it, so the lead may rest on a few items"


def _doubts(found: Comparison, allowed: list[str]) -> Iterator[str]:
    if not found.doubts:
        return
    stands = "; its lead stands" if found.better else ""
    yield f"doubtful items of {found.leader}: {found.doubts}{stands}"
    held = [kind for kind, count in vars(found.doubts).items() if count and kind not in allowed]
    if held and (found.doubtful or not (found.better or found.gate.passed)):
        yield from (f"  {kind}: {_DOUBTS[kind]}" for kind in held)
        yield f"if they say nothing about {found.leader}, give --allow {' '.join(held)}"


def _origins(found: Comparison) -> Iterator[str]:
    for side, name in (("a", found.a), ("b", found.b)):
        if getattr(found.imported, side):
            yield f"{name} has imported results, whose earlier tries the registry cannot know"
        if changes := getattr(found.config_changes, side) + getattr(found.condition_changes, side):
            yield f"{name}'s results span {counted(changes, 'accepted change')} of set-up"
