"""Check that a registry or an export is whole, and print its seal.

Publish the seal. Later, --seal shows that the history has only grown since. Exit status 1 means
that damage was found.
"""

import argparse

from onetake.cli.common import add_json_option, print_json, say
from onetake.cli.exits import DONE, FELL_SHORT
from onetake.evidence.locations import verify
from onetake.text import counted, notice

EXAMPLE = "onetake verify evidence"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("location", metavar="REGISTRY|EXPORT", help="what to check")
    parser.add_argument("--seal", metavar="SEAL", help="a seal that was printed earlier")
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    found = verify(args.location, seal=args.seal)
    if args.json:
        print_json(found.to_dict())
    elif found.ok:
        since = ", and it has only grown since that seal" if args.seal else ""
        say(f"The history is whole ({counted(found.events, 'event')}){since}.")
        say(f"seal: {found.seal}")
    else:
        for advice in dict.fromkeys(problem.advice for problem in found.problems):
            say(*(f"problem: {p.message}" for p in found.problems if p.advice == advice))
            say(f"  {advice}")
    for note in found.notes:
        notice(note)
    return DONE if found.ok else FELL_SHORT
