"""Write the results as one HTML file that works offline, to open or to share.

It shows the leaderboard, paired differences, a timeline with the crashes in it, every item's
scores and attempts, and the seal, with a choice of metric. The history is verified first. If it is
damaged, the page says so and the exit status is 1. An export that is damaged is refused.
"""

import argparse

from onetake.cli.common import add_json_option, add_registry_argument, print_json, say
from onetake.cli.exits import DONE, FELL_SHORT
from onetake.cli.metric_options import add_metric_options, metric_options
from onetake.report import write_report
from onetake.report.details import MOST_BYTES
from onetake.text import notice

EXAMPLE = "onetake report results -o report.html"


def configure(parser: argparse.ArgumentParser) -> None:
    add_registry_argument(parser, or_export=True)
    parser.add_argument(
        "-o", "--output", metavar="FILE.html", required=True, help="the file to write, or replace"
    )
    parser.add_argument(
        "--title", metavar="TEXT", help="the heading (default: the registry's name)"
    )
    parser.add_argument(
        "--details",
        action="store_true",
        help="also items' rows, results, hosts and the end of each output, "
        f"up to {MOST_BYTES / 1e6:g} MB",
    )
    add_metric_options(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    report = write_report(
        args.registry, args.output, title=args.title, details=args.details, **metric_options(args)
    )
    if args.json:
        print_json(report.to_dict())
    else:
        say(f"Wrote {args.output}.")
        if report.seal:
            say(f"seal: {report.seal}")
    if not report.verification.ok:
        notice("the history does not verify, and the report says so. Run `onetake verify`.")
        return FELL_SHORT
    return DONE
