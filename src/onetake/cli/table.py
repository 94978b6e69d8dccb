"""Print one table: a row for each participant, and a column for each registry or group.

A rank is a range, corrected for comparing every pair: participants who are equally good are told
apart in at most 5% of tables. With several columns, the mean weighs each of them equally.
"""

import argparse

from onetake.cli.common import add_json_option, add_registry_argument, print_json
from onetake.cli.csv_output import print_table
from onetake.cli.display import show
from onetake.cli.exits import DONE
from onetake.cli.metric_options import add_metric_options, metric_options
from onetake.cli.output_file import printing_to
from onetake.leaderboards import leaderboard

EXAMPLE = "onetake table gsm8k mmlu --baseline model-a --format md"


def configure(parser: argparse.ArgumentParser) -> None:
    add_registry_argument(parser, or_export=True, nargs="+")
    parser.add_argument(
        "--as", dest="participants", metavar="NAME", nargs="+", action="extend", help="only these"
    )
    parser.add_argument("--baseline", metavar="NAME", help="also each one's difference from NAME")
    add_metric_options(parser)
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--format", choices=("text", "md", "csv", "latex"), help="default: text")
    add_json_option(form)
    parser.add_argument("-o", "--output", metavar="FILE", help="write to FILE, as UTF-8")


def run(args: argparse.Namespace) -> int:
    options = metric_options(args)
    board = leaderboard(args.registry, args.participants, baseline=args.baseline, **options)
    with printing_to(args.output):
        if args.json:
            print_json(board.to_dict())
        elif args.format == "csv":
            print_table(*board._figures())
        elif args.format in ("md", "latex"):
            print(board.to_markdown() if args.format == "md" else board.to_latex())
        else:
            show(board._blocks())
    return DONE
