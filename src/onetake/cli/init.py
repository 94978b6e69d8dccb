"""Make a registry from a pool of items.

If it exists already, the same items in any order are fine, and different ones are refused.
"""

import argparse

from onetake.cli.common import (
    add_json_option,
    add_manifest_options,
    add_pool_options,
    add_registry_argument,
    open_registry,
    print_json,
    say,
)
from onetake.cli.exits import DONE
from onetake.reader import history_of
from onetake.text import counted

EXAMPLE = """\
onetake init results --items puzzles --lower-is-better
onetake init results --items manifest.csv --where split=test --path-field file"""


def configure(parser: argparse.ArgumentParser) -> None:
    add_registry_argument(parser)
    add_pool_options(parser, required=True)
    add_manifest_options(parser)
    parser.add_argument("--export", metavar="FOLDER", help="keep a plain-text export in step")
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    with open_registry(args, export=args.export) as registry:
        size = len(history_of(registry).keys)
        if args.export:
            registry.export(args.export)
    if args.json:
        print_json({"registry": registry.location, "pool": {"size": size}})
    else:
        say(f"{registry.location} holds a pool of {counted(size, 'item')}.")
    return DONE
