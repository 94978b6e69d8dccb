"""Run a command on each item that has no result yet.

The command runs without a shell. {id}, {path}, {number}, {trial}, {dir} and {data.FIELD} are
replaced in its arguments, and it finds the same in ONETAKE_ID, ONETAKE_PATH, ONETAKE_NUMBER,
ONETAKE_TRIAL, ONETAKE_DIR and ONETAKE_ITEM (a JSON file). It gives its score as its last line of
output, or in the file ONETAKE_RESULT.

Start it again to resume, or several times at once to share the work.
"""

import argparse
import contextlib
import os
from dataclasses import replace

from onetake.cli.common import add_pool_options, add_registry_argument, open_registry, print_json
from onetake.cli.exits import BUSY, DONE, FELL_SHORT
from onetake.cli.run_report import report
from onetake.cli.show import show_summary
from onetake.errors import InputError
from onetake.ledger.request import Request
from onetake.ledger.views import History
from onetake.ledger.worker import Worker
from onetake.runner.commands import Command
from onetake.runner.folders import output_folder
from onetake.runner.options import Options
from onetake.runner.result import RunResult
from onetake.system.processes.signals import Signalled, raising_signals
from onetake.system.storage.user_paths import expand_home

EXAMPLE = """\
onetake run results --items puzzles --as greedy -j 4 -- python solve.py '{path}'
onetake run results --as me --interactive -- python play.py '{path}'"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s REGISTRY [--items SOURCE] [--as NAME] [options] -- COMMAND..."
    add_registry_argument(parser)
    add_pool_options(parser)
    _participant_options(parser.add_argument_group("who"))
    _choice_options(parser.add_argument_group("which items"))
    _attempt_options(parser.add_argument_group("each attempt"))
    _failure_options(parser.add_argument_group("failures"))
    _output_options(parser.add_argument_group("output"))


def run(args: argparse.Namespace) -> int:
    command = Command(args.command, args.score, interactive=args.interactive)
    options = _options(args, command)
    output = args.output and expand_home(args.output)
    with open_registry(args, export=args.export, output=output) as registry:
        request = replace(options.request, output=output_folder(registry._output))
        result, signum = _run(registry._worker, replace(options, request=request), command)
        report(result, options)
        summary = registry.summary(args.participant)
    if args.json:
        print_json(result.to_dict() | {"summary": summary.to_dict()})
    else:
        show_summary(summary)
    return 128 + signum if signum else _exit_status(result)


def _run(worker: Worker, options: Options, command: Command) -> tuple[RunResult, int | None]:
    """The result, and the signal that cut the run short if one did."""
    command.template.check_against(
        worker.pool.item(entry) for entry in History(worker.store).entries() if not entry.retired
    )
    with contextlib.ExitStack() as stack:
        stack.enter_context(raising_signals())
        scheduler = stack.enter_context(command.scheduled(worker, options))
        try:
            if os.isatty(2) and not command.interactive:
                from onetake.cli.run_progress import progress_bar

                stack.enter_context(progress_bar(worker, options, scheduler.result))
            return scheduler.run(), None
        except Signalled as signalled:
            if signalled.again:  # wait for nothing more
                raise
            return scheduler.result(), signalled.signum


def _exit_status(result: RunResult) -> int:
    if result.errors or result.ending in ("failures", "max_errors"):
        return FELL_SHORT
    return BUSY if result.ending == "busy" and not result.started else DONE


def _options(args: argparse.Namespace, command: Command) -> Options:
    if args.interactive and args.jobs != 1:
        raise InputError("--interactive gives the terminal to one command at a time. Drop -j.")
    plays_one = args.interactive and args.limit is None and not (args.item or args.replay)
    request = Request(
        participant=args.participant,
        repeat=args.repeat,
        seed=args.seed,
        order=args.order,
        config=command.config(args.config),
        allow_change=args.allow_change,
        max_attempts=args.max_attempts,
        command=args.command,
        output=None if args.output is None else output_folder(args.output),
    )
    return Options(
        request=request,
        jobs=args.jobs,
        limit=1 if plays_one else args.limit,
        items=args.item,
        replays=args.replay,
        timeout_s=args.timeout,
        timeout_score=args.timeout_score,
        retries=args.retries,
        max_errors=args.max_errors,
        wait=args.wait,
        attended=args.interactive,
    )


def _participant_options(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add("--as", dest="participant", default="default", metavar="NAME", help="the participant")
    _add_list(group, "--config", "KEY=VALUE", "a setting that is pinned along with the command")
    add("--allow-change", action="store_true", help="accept another config, and record the change")


def _choice_options(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add("--limit", type=int, metavar="N", help="start at most N attempts, not counting retries")
    _add_list(group, "--item", "ID", "only these items")
    _add_list(group, "--replay", "ID", "play completed items again; a replay is never canonical")
    add("--repeat", type=int, default=1, metavar="K", help="fill each item to K trials")
    add("--order", choices=("random", "pool"), default="random", help="default: random")
    add("--seed", type=int, metavar="N", help="fix the random order")
    add("--wait", action="store_true", help="stay until all is done, picking up after dead workers")


def _attempt_options(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add("-j", "--jobs", type=int, default=1, metavar="N", help="run N attempts at a time")
    add(
        "--score",
        choices=("output", "exit", "none"),
        default="output",
        help="output (default): ONETAKE_RESULT, or else the last line of stdout; "
        "exit: status 0 scores 1 and status 1 scores 0; none: there is no score",
    )
    add("--timeout", type=float, metavar="S", help="end an attempt after S seconds, as an error")
    add("--timeout-score", type=float, metavar="X", help="a timeout completes with X instead")
    add(
        "--interactive",
        action="store_true",
        help="give the command the terminal, and play one item unless --limit says more",
    )


def _failure_options(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add("--retries", type=int, default=0, metavar="N", help="retry an error N times in this run")
    add("--max-attempts", type=int, metavar="N", help="skip what has failed N times, in any runs")
    add(
        "--max-errors",
        type=int,
        default=10,
        metavar="N",
        help="stop after N errors in a row (default: 10; 0: never)",
    )


def _output_options(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add("--output", metavar="FOLDER", help="for attempts' folders (REGISTRY/output)")
    add("--export", metavar="FOLDER", help="keep a plain-text export in step")
    add("--json", action="store_true", help="print the counts, the errors and the summary as JSON")


def _add_list(group: argparse._ArgumentGroup, flag: str, metavar: str, text: str) -> None:
    group.add_argument(flag, nargs="+", action="extend", default=[], metavar=metavar, help=text)
