"""Write the history as plain text that diffs well in git, and that anyone can verify.

Only what is new is written, and it is safe while workers run. A folder that holds history which
the registry lacks is refused.
"""

import argparse

from onetake.cli.common import add_json_option, add_registry_argument, print_json, say
from onetake.cli.exits import DONE
from onetake.registry import Registry
from onetake.text import counted

EXAMPLE = "onetake export results evidence"


def configure(parser: argparse.ArgumentParser) -> None:
    add_registry_argument(parser)
    parser.add_argument("folder", metavar="FOLDER", help="a new folder, or an earlier export")
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    with Registry(args.registry) as registry:
        done = registry.export(args.folder)
    if args.json:
        print_json(done.to_dict())
    else:
        say(f"Exported {counted(done.new_events, 'new event')} to {args.folder}.")
        say(f"seal: {done.seal}")
    return DONE
