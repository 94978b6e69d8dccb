"""Say whether A is better than B, item by item, over the items that both have a score for.

It is safe to look while they are still running. Nobody is called better if the leader's failed,
restarted, contested or retired items could explain its lead.

--gate exits 1 unless A is shown to be better, on the whole pool. --fail-if-worse exits 1 only if A
is shown to be worse, with what it has left undone taken at its worst: use that for a nightly check.
"""

import argparse

from onetake.cli.common import add_json_option, add_registry_argument, print_json, say
from onetake.cli.display import show
from onetake.cli.exits import DONE, FELL_SHORT
from onetake.cli.metric_options import add_allow_option, add_metric_options, metric_options
from onetake.export_reader import open_to_read
from onetake.text import notice

EXAMPLE = "onetake compare results model-a human --gate --margin 0.02"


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
    gates = parser.add_mutually_exclusive_group().add_argument
    gates("--gate", action="store_true", help="exit 1 unless A is shown to be better")
    gates("--fail-if-worse", action="store_true", help="exit 1 if A is shown to be worse")
    parser.add_argument(
        "--margin",
        type=float,
        metavar="X",
        help="the lead that either asks for, in score units (default 0); "
        "below 0, how far behind A may be",
    )
    add_allow_option(parser)
    parser.add_argument(
        "--detect", type=float, metavar="X", help="say how many items a difference of X needs"
    )
    parser.add_argument(
        "--list", choices=("wins", "losses", "ties"), help="list those items of A's"
    )
    add_metric_options(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    options = metric_options(args)
    options |= {
        name: vars(args)[name] for name in ("on", "allow", "fail_if_worse", "detect", "list")
    }
    with open_to_read(args.registry) as registry:
        found = registry.compare(args.a, args.b, margin=args.margin or 0, **options)
    is_gate = args.gate or args.fail_if_worse
    if args.json:
        print_json(found.to_dict())
        if is_gate and not found.gate.passed:
            notice(str(found.gate))
    else:
        show(found._blocks())
        if is_gate or args.margin is not None:
            say("", str(found.gate))
    if args.margin is not None and not is_gate:
        notice("without --gate or --fail-if-worse, the margin does not affect the exit status")
    return FELL_SHORT if is_gate and not found.gate.passed else DONE
