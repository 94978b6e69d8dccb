"""Say how far two metrics agree on the same attempts: two judges, or a judge and people's labels.

It gives the share that agree, Cohen's kappa, the count of each pair of values and the
disagreements. Scores with many values get the rank correlation and the mean difference.
"""

import argparse

from onetake.cli.common import (
    add_json_option,
    add_registry_argument,
    add_where_option,
    print_json,
    where_from,
)
from onetake.cli.display import show
from onetake.cli.exits import DONE
from onetake.export_reader import open_to_read

EXAMPLE = "onetake agree results judge human"


def configure(parser: argparse.ArgumentParser) -> None:
    add_registry_argument(parser, or_export=True)
    parser.add_argument("a", metavar="METRIC_A", help="a scorer, or any other metric")
    parser.add_argument("b", metavar="METRIC_B", help="another one")
    parser.add_argument("--as", dest="participant", metavar="NAME", help="only this participant")
    add_where_option(parser, "only those items")
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    with open_to_read(args.registry) as registry:
        found = registry.agree(args.a, args.b, args.participant, where=where_from(args))
    if args.json:
        print_json(found.to_dict())
    else:
        show(found._blocks())
    return DONE
