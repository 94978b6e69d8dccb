"""Show a participant's statistics: the first attempts, and beside them trials, latest and best.

Without --as, every participant is shown, after the table of them all. With --json there must then
be just one, or one named `default`.
"""

import argparse
import json
import sys
from dataclasses import replace
from itertools import islice
from typing import Any

from onetake.analysis import Summary
from onetake.analysis.direction import lower_is_better
from onetake.analysis.figures import announce_limits, summaries_of
from onetake.analysis.gates import threshold
from onetake.analysis.leaderboard import tabulate
from onetake.analysis.metrics import parse_metric
from onetake.cli.common import add_json_option, add_registry_argument, say
from onetake.cli.display import show
from onetake.cli.exits import DONE, FELL_SHORT
from onetake.cli.metric_options import add_allow_option, add_metric_options, metric_options
from onetake.errors import InputError
from onetake.export_reader import open_to_read
from onetake.ledger.views import History
from onetake.reader import history_of, name_of
from onetake.tables import Printed
from onetake.text import counted, listed, notice

EXAMPLE = "onetake summary results --as human"

_BATCH = 1000


def configure(parser: argparse.ArgumentParser) -> None:
    add_registry_argument(parser, or_export=True)
    parser.add_argument("--as", dest="participant", metavar="NAME", help="the participant")
    for side, word in (("under", "least"), ("over", "most")):
        purpose = f"exit 1 unless the mean over the whole pool is at {word} X"
        parser.add_argument(f"--fail-{side}", type=float, metavar="X", help=purpose)
    add_allow_option(parser)
    add_metric_options(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    options = metric_options(args)
    bounds = args.fail_under, args.fail_over
    with open_to_read(args.registry) as registry:
        history = history_of(registry)  # one view, which holds the pool for them all
        names = history.listed_participants() if args.participant is None else [args.participant]
        if args.json or not names[1:]:
            summaries = [registry.summary(_only_one(names or ["default"]), **options)]
        else:
            summaries = summaries_of(history, names, **options, certain=False)
            announce_limits(summaries[0], summaries[0].clusters)
        retired = 0 if args.participant else len(history.retired_participants)
        name = name_of(registry)
        is_ranked = summaries[1:] and _has_direction(history, summaries[0], options)
    if bounds != (None, None):
        summaries = [replace(s, gate=threshold(s, *bounds, args.allow)) for s in summaries]
    failed = [each.gate for each in summaries if each.gate and not each.gate.passed]
    if args.json:
        _print_json(summaries[0])
        for gate in failed:
            notice(str(gate))
        return FELL_SHORT if failed else DONE
    parts: list[Printed] = [tabulate({name: summaries})] if is_ranked else []
    for index, part in enumerate([*parts, *summaries]):
        show([*[""] * bool(index), *part._blocks()])
    if retired:
        say("", f"{counted(retired, 'participant')} retired, and left out")
    return FELL_SHORT if failed else DONE


def _has_direction(history: History, summary: Summary, options: dict[str, Any]) -> bool:
    """Without one, there are means and no ranks."""
    if not (options["lower_is_better"] or options["higher_is_better"]):
        try:
            metric = parse_metric(history, summary.metric)
            lower_is_better(metric, history.settings["lower_is_better"], certain=True)
        except InputError:
            return False
    return True


def _print_json(summary: Summary) -> None:
    """The items come last, a line each: a million would not fit in memory all at once."""
    start, _, end = json.dumps(summary._figures() | {"items": []}, indent=2).rpartition("[]")
    items, comma = summary._columns.each(), ""
    print(start, end="[")
    while batch := [item.to_dict() for item in islice(items, _BATCH)]:
        # Text has its quotes escaped.
        lines = json.dumps(batch)[1:-1].replace('}, {"id":', '},\n    {"id":')
        sys.stdout.write(f"{comma}\n    {lines}")
        comma = ","
    print(f"\n  ]{end}")


def _only_one(names: list[str]) -> str:
    if len(names) == 1:
        return names[0]
    if "default" in names:
        return "default"
    raise InputError(f"the participants are {listed(names, most=20)}. Choose one with --as.")
