"""Run a command while holding a claim on an area.

The command keeps the terminal, stdin and signals, and its exit status is passed on. If a live run
is in the way, the command is not started and the exit status is 75.
"""

import argparse
import functools

from onetake.claims.claim import inheritance, note_child
from onetake.claims.claiming import claim_for
from onetake.claims.command_lines import tool_of
from onetake.claims.marker import recordable
from onetake.claims.tools import tool_name
from onetake.errors import InputError
from onetake.system.wrapping import Wrapper
from onetake.text import notice

EXAMPLE = "onetake hold scoring --reads trials --writes bundles -- python judge.py"

CANNOT_RUN, NOT_FOUND = 126, 127


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s AREA [options] -- COMMAND..."
    parser.add_argument("area", metavar="AREA", help="the folder to claim; created if needed")
    parser.add_argument("misplaced", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument(
        "--tool",
        metavar="NAME",
        help="whose claim it is (default: the command's script or program)",
    )
    for verb in ("reads", "writes"):
        parser.add_argument(
            f"--{verb}",
            metavar="PATH",
            action="append",
            default=[],
            help=f"a path in the area that the command {verb}; may be repeated",
        )
    parser.add_argument(
        "--wait",
        metavar="SECONDS",
        type=float,
        default=0,
        help="how long to wait for a live run to end (default: 0; inf: for ever)",
    )


def run(args: argparse.Namespace) -> int:
    if args.misplaced or not args.command or not args.command[0]:
        raise InputError(f"hold takes one area, then `--`, then the command, as in: {EXAMPLE}")
    tool = _default_tool(args.command) if args.tool is None else args.tool
    shown = recordable(args.command)
    claim = claim_for(shown, args.area, tool, args.reads, args.writes, args.wait)
    with Wrapper() as wrapper, claim:  # in this order, so that no signal cuts the release short
        try:
            return wrapper.run(
                args.command, *inheritance(claim), functools.partial(note_child, claim)
            )
        except OSError as error:
            missing = isinstance(error, FileNotFoundError | NotADirectoryError)
            notice(f"cannot run {shown[0]}: {'command not found' if missing else error.strerror}")
            return NOT_FOUND if missing else CANNOT_RUN


def _default_tool(command: list[str]) -> str:
    try:
        return tool_name(tool_of(command))
    except InputError:
        raise InputError("cannot name a tool after this command. Add --tool NAME.") from None
