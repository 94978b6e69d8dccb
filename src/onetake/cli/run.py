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
from collections.abc import Container
from typing import Any, cast, get_args

from onetake.analysis.figures import summaries_of
from onetake.analysis.leaderboard import tabulate
from onetake.cli.common import (
    add_manifest_options,
    add_pool_options,
    add_registry_argument,
    open_registry,
    print_json,
    where_from,
)
from onetake.cli.display import show
from onetake.cli.exits import BUSY, DONE, FELL_SHORT
from onetake.errors import InputError
from onetake.reader import history_of, name_of
from onetake.runner.commands import Command, ScoreMode
from onetake.runner.ending import left_undone, report
from onetake.runner.options import FLAGS, Keywords
from onetake.runner.result import RunResult
from onetake.system.processes.signals import Signalled, raising_signals

EXAMPLE = """\
onetake run results --items puzzles --as greedy -j 4 -- python solve.py '{path}'
onetake run results --as me --interactive -- python play.py '{path}'"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s REGISTRY [--items SOURCE] [--as NAME] [options] -- COMMAND..."
    add_run_options(parser, without=("rescore", "without_folders"))


def run(args: argparse.Namespace) -> int:
    return run_with(args, scorer=None)


def run_with(args: argparse.Namespace, scorer: str | None) -> int:
    keywords, how = keywords_from(args), {"score": args.score, "interactive": args.interactive}
    # Checked before the registry is opened, so that a mistake makes nothing.
    name = "default" if args.participant is None else args.participant
    Command(args.command, **how).options(name, args.jobs, keywords, scorer)
    with open_registry(args, export=args.export, output=args.output, sync=args.sync) as registry:
        signum = None
        try:
            with raising_signals():
                result = registry.run_command(
                    args.command, args.participant, jobs=args.jobs, scorer=scorer, **how, **keywords
                )
        except Signalled as signalled:
            if signalled.again or "run_result" not in vars(signalled):  # wait for nothing more
                raise
            result, signum = vars(signalled)["run_result"], signalled.signum
        if signum or not left_undone(result):
            report(result)
        history = history_of(registry)
        has_begun = any(each.name == scorer for each in history.scorers)
        metric = result.comparison.metric if result.comparison else scorer if has_begun else None
        scope: dict[str, Any] = {"metric": metric, "where": keywords["where"]}
        everyone = history.listed_participants() if scorer and args.participant is None else []
        if everyone[1:] and "default" not in everyone:
            summaries = summaries_of(history, everyone, **scope, certain=False)
            figures: dict[str, Any] = {"table": tabulate({name_of(registry): summaries})}
        else:
            figures = {"summary": registry.summary(result.participant, **scope)}
    if args.json:
        print_json(result.to_dict() | {key: each.to_dict() for key, each in figures.items()})
    else:
        for each in figures.values():
            show(each._blocks())
        show(["", *result.comparison._blocks()] if result.comparison else ())
    return 128 + signum if signum else _exit_status(result)


def _exit_status(result: RunResult) -> int:
    if result.ending == "settled":
        return DONE
    if result.errors or result.ending in ("failures", "max_errors", "budget"):
        return FELL_SHORT
    return BUSY if result.ending == "busy" and not result.started else DONE


def keywords_from(args: argparse.Namespace) -> Keywords:
    config = {}
    for setting in args.config:
        key, equals, value = setting.partition("=")
        if not key or not equals:
            raise InputError(f"--config takes KEY=VALUE, not {setting!r}.")
        if key in config:
            raise InputError(f"the config already has {key!r}. Give --config another key.")
        config[key] = value
    given = {name: getattr(args, name) for name in FLAGS if name in args}
    given["budget"] = dict(args.budget)
    given["where"] = None if args.items else where_from(args)  # with them, it chooses the pool
    progress = os.isatty(2) and not args.interactive
    return cast(Keywords, given | {"config": config, "progress": progress})


def _budget(text: str) -> tuple[str, float]:
    name, _, limit = text.rpartition("=")
    with contextlib.suppress(ValueError):
        if name:
            return name, float(limit)
    raise argparse.ArgumentTypeError("give METRIC=NUMBER, such as cost=5")


def add_run_options(parser: argparse.ArgumentParser, *, without: Container[str]) -> None:
    add_registry_argument(parser)
    add_pool_options(parser)
    add_manifest_options(parser)
    titles = ("who", "which items", "stopping early", "each attempt", "failures", "output")
    add = {title: parser.add_argument_group(title).add_argument for title in titles}
    many: dict[str, Any] = {"nargs": "+", "action": "extend"}
    add["who"]("--as", dest="participant", metavar="NAME", help="the participant")
    add["who"](
        "--config",
        default=[],
        metavar="KEY=VALUE",
        help="a setting that is pinned along with the command",
        **many,
    )
    each = add["each attempt"]
    each("-j", "--jobs", type=int, default=1, metavar="N", help="run N attempts at a time")
    each(
        "--score",
        choices=get_args(ScoreMode),
        default="output",
        help="output (default): ONETAKE_RESULT, or else the last line of stdout; "
        "exit: status 0 scores 1 and status 1 scores 0; none: there is no score",
    )
    each(
        "--interactive",
        action="store_true",
        help="give the command the terminal, and play one item unless --limit says more",
    )
    add["which items"](
        "--budget",
        default=[],
        type=_budget,
        metavar="METRIC=X",
        help="start nothing once the participant's total has reached X, over all runs",
        **many,
    )
    for name, flag in FLAGS.items():
        if name in without:
            continue
        how: dict[str, Any] = {
            "metavar": flag.metavar,
            "type": flag.type,
            **(many if flag.many else {}),
        }
        if flag.metavar is None:
            how = {"action": "store_true"}
        elif "|" in flag.metavar:
            how = {"choices": flag.metavar.split("|")}
        add[flag.group](f"--{name.replace('_', '-')}", default=flag.default, help=flag.help, **how)
    add["output"]("--export", metavar="FOLDER", help="keep a plain-text export in step")
    add["output"](
        "--sync",
        action="store_true",
        help="fetch, merge and publish the export through git, around each attempt",
    )
    add["output"](
        "--json", action="store_true", help="print the counts, the errors and the summary as JSON"
    )
