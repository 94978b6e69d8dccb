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
    parser.add_argument("--since", metavar="REF", help="the same, since this git revision")
    parser.add_argument("--outputs", action="store_true", help="also check attempts' sealed files")
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    found = verify(args.location, seal=args.seal, since=args.since, outputs=args.outputs)
    if args.json:
        print_json(found.to_dict())
    elif found.ok:
        since = f", and it has only grown since {args.since or 'that seal'}" * bool(
            args.seal or args.since
        )
        say(f"The history is whole ({counted(found.events, 'event')}){since}.")
        if found.outputs:
            say(f"{counted(found.outputs.checked, 'output')} checked.")
        say(f"seal: {found.seal}")
    else:
        for advice in dict.fromkeys(problem.advice for problem in found.problems):
            say(*(f"problem: {p.message}" for p in found.problems if p.advice == advice))
            say(f"  {advice}")
    for note in found.notes:
        notice(note)
    return DONE if found.ok else FELL_SHORT
