"""Look at results in a browser: follow runs as they go, read every answer, and label answers.

The first line of output is the address. It is for this machine alone, and holds a token that lets
its reader in. Nothing is written without --label. Ctrl-C ends it.
"""

import argparse

from onetake.cli.common import add_registry_argument
from onetake.cli.exits import DONE
from onetake.cli.metric_options import add_metric_options, metric_options
from onetake.viewer import view

EXAMPLE = """\
onetake view results
onetake view results --label human"""


def configure(parser: argparse.ArgumentParser) -> None:
    add_registry_argument(parser, or_export=True, nargs="+")
    parser.add_argument("--port", type=int, default=0, metavar="N", help="default: any free one")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    parser.add_argument(
        "--label", metavar="SCORER", help="score answers by hand, blind, under this name"
    )
    add_metric_options(parser)


def run(args: argparse.Namespace) -> int:
    how = {name: getattr(args, name) for name in ("port", "no_browser", "label")}
    view(args.registry, **how, **metric_options(args))
    return DONE
