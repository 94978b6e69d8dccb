"""Show a participant's statistics: the first attempts, and beside them trials, latest and best.

Without --as, every participant is shown. With --json there must then be just one, or one named
`default`.
"""

import argparse
import json
import sys
from itertools import islice

from onetake.analysis import Summary
from onetake.analysis.figures import announce_limits, summaries_of
from onetake.cli.common import add_json_option, add_registry_argument
from onetake.cli.display import show_summary
from onetake.cli.exits import DONE
from onetake.cli.metric_options import add_metric_options, metric_options
from onetake.errors import InputError
from onetake.export_reader import open_to_read
from onetake.reader import history_of
from onetake.text import listed

EXAMPLE = "onetake summary results --as human"

_BATCH = 1000


def configure(parser: argparse.ArgumentParser) -> None:
    add_registry_argument(parser, or_export=True)
    parser.add_argument("--as", dest="participant", metavar="NAME", help="the participant")
    add_metric_options(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    options = metric_options(args)
    with open_to_read(args.registry) as registry:
        known = registry.participants()
        names = (known or ["default"]) if args.participant is None else [args.participant]
        if args.json:
            _print_json(registry.summary(_only_one(names), **options))
            return DONE
        if len(names) == 1:
            show_summary(registry.summary(names[0], **options))
            return DONE
        history = history_of(registry)  # one view, which holds the pool for them all
        for index, name in enumerate(names):
            if index:
                print()
            (summary,) = summaries_of(history, [name], **options, certain=False)
            show_summary(summary)
            announce_limits(summary, summary.clusters)
    return DONE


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
