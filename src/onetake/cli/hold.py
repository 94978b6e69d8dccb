"""Run a command while holding a claim on an area.

The command keeps the terminal, stdin and signals, and its exit status is passed on. If a live run
is in the way, the command is not started and the exit status is 75. If another run takes the claim
over, as it can after a long partition from NFS, the command is stopped and the exit status is 74.
"""

import argparse

from onetake.claims.claim import inheritance, note_child
from onetake.claims.claiming import request_for, take
from onetake.claims.command_lines import tool_of
from onetake.claims.marker import recordable
from onetake.claims.tools import tool_name
from onetake.claims.watch import Watch
from onetake.cli.exits import BUSY
from onetake.errors import AreaHeld, InputError
from onetake.system.processes.wrapping import Wrapper
from onetake.text import notice

EXAMPLE = "onetake hold scoring --reads trials --writes bundles -- python judge.py"

CANNOT_RUN, NOT_FOUND = 126, 127
SLOT = "ONETAKE_SLOT"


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
    parser.add_argument(
        "--slots",
        metavar="N|A,B,...",
        help=f"let this many runs in at once; the command finds its slot in {SLOT}",
    )
    parser.add_argument(
        "--slot-env", metavar="NAME", help="also put the slot in NAME, such as CUDA_VISIBLE_DEVICES"
    )
    parser.add_argument("--quiet", action="store_true", help="say nothing if the area is busy")
    parser.add_argument(
        "--busy-status",
        metavar="N",
        type=int,
        default=BUSY,
        help=f"the exit status if the area is busy (default: {BUSY})",
    )


def run(args: argparse.Namespace) -> int:
    if args.misplaced or not args.command or not args.command[0]:
        raise InputError(f"hold takes one area, then `--`, then the command, as in: {EXAMPLE}")
    tool = _default_name(args.command) if args.tool is None else args.tool
    shown = recordable(args.command)
    if not 0 <= args.busy_status <= 255:
        raise InputError(f"--busy-status is from 0 to 255, not {args.busy_status}.")
    slots = _slots(args)
    if args.tool is None and (args.slot_env or isinstance(slots, list)):
        raise InputError(
            "slots belong to a tool, so another command would be given the same ones. Add "
            "--tool NAME, such as --tool gpu, to every command that shares them."
        )
    request = request_for(shown, args.area, tool, args.reads, args.writes, args.wait, slots)
    request.quiet = args.quiet
    try:
        claim = take(request, args.wait)
    except AreaHeld as busy:
        if not args.quiet:
            notice(str(busy))
        return int(args.busy_status)
    locks, variables = inheritance(claim)
    if claim.slot is not None:
        variables |= dict.fromkeys(filter(None, (SLOT, args.slot_env)), claim.slot)
    with Wrapper() as wrapper, claim:  # in this order, so that no signal cuts the release short
        watch = Watch(claim, wrapper.stop)

        def started(pid: int) -> None:
            note_child(claim, pid)
            watch.start()

        try:
            return wrapper.run(args.command, locks, variables, started)
        except OSError as error:
            missing = isinstance(error, FileNotFoundError | NotADirectoryError)
            notice(f"cannot run {shown[0]}: {'command not found' if missing else error.strerror}")
            return NOT_FOUND if missing else CANNOT_RUN
        finally:
            watch.finish()


def _slots(args: argparse.Namespace) -> int | list[str] | None:
    name = args.slot_env
    if name is not None and (args.slots is None or not name or "=" in name):
        raise InputError("--slot-env takes a variable's name, and needs --slots.")
    if args.slots is None:
        return None
    text: str = args.slots.strip()
    if text == "0":
        raise InputError("--slots 0 would let nobody in. For one slot that is named 0: --slots 0,")
    first, dash, last = text.replace("..", "-").partition("-")
    if dash and first.isdecimal() and last.isdecimal():
        raise InputError(
            f"--slots {text} would be one slot of that name. Give a count, such as 4, "
            "or each name, such as 0,1,2,3."
        )
    try:
        return int(text)
    except ValueError:
        return [each.strip() for each in text.removesuffix(",").split(",")]


def _default_name(command: list[str]) -> str:
    name = tool_of(command)
    try:
        return tool_name(name)
    except InputError:
        raise InputError("cannot name a tool after this command. Add --tool NAME.") from None
