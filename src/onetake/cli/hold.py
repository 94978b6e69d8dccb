"""Run a command while holding a claim on an area.

The command keeps the terminal, stdin and signals, and its exit status is passed on. If a live run
is in the way, the command is not started and the exit status is 75. If another run takes the claim
over, as it can after a long partition from NFS, the command is stopped and the exit status is 74.
"""

import argparse

from onetake.claims.claim import inheritance, note_child
from onetake.claims.claiming import claim_for
from onetake.claims.command_lines import outer_name, tool_of
from onetake.claims.marker import recordable
from onetake.claims.tools import tool_name
from onetake.claims.watch import Watch
from onetake.errors import InputError
from onetake.system.processes.wrapping import Wrapper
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
        help="whose claim it is (default: the command's script or program, behind any launcher)",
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
    tool, launcher = _default_names(args.command) if args.tool is None else (args.tool, None)
    shown = recordable(args.command)
    claim = claim_for(shown, args.area, tool, args.reads, args.writes, args.wait, launcher)
    with Wrapper() as wrapper, claim:  # in this order, so that no signal cuts the release short
        watch = Watch(claim, wrapper.stop)

        def started(pid: int) -> None:
            note_child(claim, pid)
            watch.start()

        try:
            return wrapper.run(args.command, *inheritance(claim), started)
        except OSError as error:
            missing = isinstance(error, FileNotFoundError | NotADirectoryError)
            notice(f"cannot run {shown[0]}: {'command not found' if missing else error.strerror}")
            return NOT_FOUND if missing else CANNOT_RUN
        finally:
            watch.finish()


def _default_names(command: list[str]) -> tuple[str, str | None]:
    """The tool's name, and its launcher's if it has one."""
    unknown: list[str] = []
    inner, outer = _fit(tool_of(command, unknown.append)), _fit(outer_name(command))
    if (tool := inner or outer) is None:
        raise InputError("cannot name a tool after this command. Add --tool NAME.")
    if unknown:
        notice(
            f"cannot tell which command follows {unknown[0]}, so the tool is named {tool}. "
            "Add --tool NAME."
        )
    return tool, outer if outer != tool else None


def _fit(name: str) -> str | None:
    try:
        return tool_name(name)
    except InputError:
        return None
