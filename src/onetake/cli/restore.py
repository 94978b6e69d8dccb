"""Make a registry from an export, or bring an older one up to it. Work can go on from there.

The export must verify. A registry whose history has diverged from it is refused, and
needs `onetake merge`.
"""

import argparse

from onetake.cli.common import add_json_option, add_registry_argument, print_json, say
from onetake.cli.exits import DONE
from onetake.evidence.locations import restore
from onetake.text import counted

EXAMPLE = "onetake restore evidence results"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="FOLDER", help="the export")
    add_registry_argument(parser)
    parser.add_argument(
        "--from-events",
        action="store_true",
        help="need only events.jsonl and pool.jsonl to be whole, and ignore the other files",
    )
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    done = restore(args.folder, args.registry, from_events=args.from_events)
    if args.json:
        print_json(done.to_dict())
    else:
        say(f"Restored {counted(done.new_events, 'event')} from {args.folder}.")
        say(f"seal: {done.seal}")
    return DONE
