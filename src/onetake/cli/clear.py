"""Remove a marker that is not provably live.

A stale marker needs no clearing, because the next run takes it over. Use this on one that is
unreadable or cannot be checked from here, once you know that its run has ended.
"""

import argparse
import json

from onetake.claims.clearing import clear
from onetake.cli.exits import DONE
from onetake.text import printable

EXAMPLE = "onetake clear scoring --tool judge"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("area", metavar="AREA", help="the folder that holds the marker")
    parser.add_argument("--tool", metavar="NAME", required=True, help="whose marker to remove")
    parser.add_argument("--json", action="store_true", help="print what was removed as JSON")


def run(args: argparse.Namespace) -> int:
    removed = clear(args.area, args.tool)
    if args.json:
        print(json.dumps({"removed": removed.to_dict() if removed else None}, indent=2))
    elif removed:
        print(printable(f"Removed {removed.marker}, which was {removed.state}: {removed.reason}."))
    else:
        print(printable(f"No marker for {args.tool} in {args.area}."))
    return DONE
