"""Show who holds an area: each marker, and whether its run is live, stale, unknown or unreadable.

Looking changes nothing, and never gets in a run's way.
"""

import argparse
import json
import os

from onetake.claims.holders import Holder, holders
from onetake.claims.messages import describe
from onetake.claims.paths import real_area
from onetake.cli.exits import DONE
from onetake.text import notice, printable

EXAMPLE = "onetake who scoring"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("area", metavar="AREA", help="the folder to look at")
    parser.add_argument("--json", action="store_true", help="print a JSON array of the holders")


def run(args: argparse.Namespace) -> int:
    found = holders(args.area)
    missing = not found and not os.path.exists(real_area(args.area))
    if args.json:
        if missing:
            notice(f"the folder {args.area} does not exist")
        print(json.dumps([holder.to_dict() for holder in found], indent=2))
        return DONE
    for holder in found:
        print(*map(printable, _lines(holder)), sep="\n  ")
    if missing:
        print(printable(f"The folder {args.area} does not exist."))
    elif not found:
        print(printable(f"No markers in {args.area}."))
    return DONE


def _lines(holder: Holder) -> list[str]:
    lines = [f"{holder.tool}: {holder.state} ({holder.reason})"]
    lines.append(str(holder.marker) if holder.pid is None else describe(holder))
    for verb, paths in (("reads", holder.reads), ("writes", holder.writes)):
        if paths:
            lines.append(f"{verb} {', '.join(paths)}")
    return lines
