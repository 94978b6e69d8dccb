"""Run a command on each completed attempt that a scorer has not judged yet.

The command is run and read as for `onetake run`. It also gets ONETAKE_ANSWER, a file with the
attempt's result as JSON, and ONETAKE_ANSWER_DIR, the attempt's folder. No attempt is changed or
made again. One whose folder is not on this machine stays unjudged. Without --as, it judges
everyone's attempts, unless a participant is named `default`.

Start it again to resume, or several times at once to share the work. With --wait it follows a run
that is still going.
"""

import argparse

from onetake.cli.run import add_run_options, run_with

EXAMPLE = "onetake score results --as model-a --scorer judge -j 8 -- python judge.py"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s REGISTRY [--as NAME] --scorer NAME [options] -- COMMAND..."
    parser.add_argument(
        "--scorer", metavar="NAME", required=True, help="the scorer, and its metric"
    )
    add_run_options(parser, without=("replay", "repeat", "against", "metric", "margin"))


def run(args: argparse.Namespace) -> int:
    return run_with(args, args.scorer)
