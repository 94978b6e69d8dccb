"""Add items to the pool, for every participant.

Items that the pool already holds are passed over, so the whole source can be given again.
"""

import argparse

from onetake.cli.common import (
    add_item_options,
    add_json_option,
    add_manifest_options,
    add_registry_argument,
    manifest_options,
    print_json,
    reading,
    say,
)
from onetake.cli.exits import DONE
from onetake.registry import Registry
from onetake.text import counted

EXAMPLE = "onetake add results --items puzzles"


def configure(parser: argparse.ArgumentParser) -> None:
    add_registry_argument(parser)
    add_item_options(parser, required=True)
    add_manifest_options(parser)
    parser.add_argument("--export", metavar="FOLDER", help="keep a plain-text export in step")
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    with Registry(args.registry, export=args.export, **reading(args)) as registry:
        change = registry.add(args.items, **manifest_options(args))
    if args.json:
        print_json(change.to_dict())
    else:
        known = f"; {len(change.unchanged):,} already in the pool" if change.unchanged else ""
        say(f"Added {counted(len(change.changed), 'item')}{known}.")
    return DONE
