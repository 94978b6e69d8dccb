"""Copy the files of an item's canonical attempt, and check them against the seal.

They come from the attempt's own folder if that is here and unchanged, and otherwise from the store.
"""

import argparse

from onetake.cli.common import add_json_option, add_registry_argument, print_json, say
from onetake.cli.exits import DONE
from onetake.export_reader import open_to_read

EXAMPLE = "onetake fetch results task-07 --as agent -o task-07"


def configure(parser: argparse.ArgumentParser) -> None:
    add_registry_argument(parser, or_export=True)
    parser.add_argument("item", metavar="ITEM", help="an id, a file's stem or a digest's start")
    parser.add_argument("--as", dest="participant", metavar="NAME", help="the participant")
    parser.add_argument("-o", "--output", metavar="FOLDER", required=True, help="a new folder")
    parser.add_argument("--store", metavar="URL", help="look here, if the store has moved")
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    with open_to_read(args.registry, as_it_is=True) as registry:
        attempt = registry.fetch(args.item, args.output, args.participant, store=args.store)
    if args.json:
        print_json(attempt.to_dict() | {"folder": args.output})
    else:
        say(f"Wrote {args.output}.", f"digest: {attempt.output_digest}")
    return DONE
