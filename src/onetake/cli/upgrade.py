"""Bring a registry to the newest format version. Its seals still hold.

Older versions of onetake can then no longer open it. There is no need to run this: opening a
registry upgrades its database, and the first write upgrades its history.
"""

import argparse

from onetake.cli.common import add_json_option, add_registry_argument, print_json, say
from onetake.cli.exits import DONE
from onetake.ledger.records import FORMAT
from onetake.registry import Registry

EXAMPLE = "onetake upgrade results --export evidence"


def configure(parser: argparse.ArgumentParser) -> None:
    add_registry_argument(parser)
    parser.add_argument("--export", metavar="FOLDER", help="keep a plain-text export in step")
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    with Registry(args.registry, export=args.export) as registry:
        upgraded = registry.upgrade()
    if args.json:
        print_json({"format": FORMAT, "upgraded": upgraded})
    else:
        say(f"{registry.location} has format version {FORMAT}.")
    return DONE
