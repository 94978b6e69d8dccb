"""Take faulty items out of the pool, for everyone, with a recorded reason.

Their attempts stay in the history and leave the statistics. An id may be added again, as a new
item. A faulty scorer is retired likewise, and its name is not used again. A participant is taken
off every table and page, and can still be named.
"""

import argparse

from onetake.cli.common import add_json_option, add_registry_argument, print_json, say
from onetake.cli.exits import DONE
from onetake.registry import Registry
from onetake.text import counted

EXAMPLE = 'onetake retire results --item p07.txt --reason "it has no solution"'


def configure(parser: argparse.ArgumentParser) -> None:
    add_registry_argument(parser)
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--item", metavar="ID", nargs="+", action="extend", help="the items' ids")
    what.add_argument("--scorer", metavar="NAME", help="a scorer, in place of items")
    what.add_argument("--as", dest="participant", metavar="NAME", help="a botched participant")
    parser.add_argument("--reason", metavar="TEXT", required=True, help="why, for the record")
    parser.add_argument("--export", metavar="FOLDER", help="keep a plain-text export in step")
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    with Registry(args.registry, export=args.export) as registry:
        change = registry.retire(
            args.item or (), args.reason, scorer=args.scorer, participant=args.participant
        )
    if args.json:
        print_json(change.to_dict())
    else:
        known = f"; {len(change.unchanged):,} already retired" if change.unchanged else ""
        what = "item" if args.item else "participant" if args.scorer is None else "scorer"
        say(f"Retired {counted(len(change.changed), what)}{known}.")
    return DONE
