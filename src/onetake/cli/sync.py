"""Fetch, merge and publish an export through the current branch's remote.

It uses your own git and credentials. Only the export is published, and never by force. Afterwards
a plain `git pull` gives no conflict.
"""

import argparse

from onetake.cli.common import add_json_option, add_registry_argument, print_json, say
from onetake.cli.exits import DONE
from onetake.evidence.syncing import sync
from onetake.text import counted

EXAMPLE = "onetake sync results --export evidence"


def configure(parser: argparse.ArgumentParser) -> None:
    add_registry_argument(parser)
    parser.add_argument("--export", metavar="FOLDER", required=True, help="the export, in git")
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    done = sync(args.registry, args.export)
    if args.json:
        print_json(done.to_dict())
    else:
        say(f"In step with the remote; {counted(done.published, 'event')} published.")
        say(f"seal: {done.seal}")
    return DONE
