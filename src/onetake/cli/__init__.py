"""The `onetake` command: parse, call the library, print.

Each command is a module here with a docstring, an `EXAMPLE`, `configure(parser)` and
`run(args) -> int`. Only the one that was asked for is imported.
"""

import argparse
import functools
import importlib
import sys
from collections.abc import Container, Sequence

from onetake import __version__
from onetake.cli.exits import INTERRUPTED, NEEDS_A_PERSON, PIPE_CLOSED, status_for
from onetake.cli.streams import flush_stdout, prepare_streams
from onetake.errors import OnetakeError
from onetake.masking import mask_text
from onetake.text import notice, printable

TYPE_CHECKING = False  # importing typing would slow `hold` down
if TYPE_CHECKING:
    from typing import NoReturn

_BY_JOB = {
    "run and score": {
        "run": "run a command on each item that has no result yet",
        "score": "judge each completed attempt with a command",
        "init": "make a registry from a pool of items",
        "add": "add items to the pool",
        "retire": "take faulty items, a scorer or a participant out of the figures",
        "import": "bring in results that other tools have recorded",
    },
    "decide": {
        "compare": "say whether one participant is better than another",
        "table": "rank the participants, over groups or several registries",
        "summary": "show a participant's statistics",
        "agree": "check a judge against another, or against labels",
    },
    "look": {
        "view": "follow runs, read answers and label them, in a browser",
        "status": "show progress, who is running what, and what failed",
        "show": "show one item, with its attempts, judgements and output",
        "log": "list every attempt, or every event",
        "report": "write the results as one HTML file",
        "fetch": "copy an attempt's files, checked against the seal",
    },
    "keep the evidence": {
        "verify": "check that a registry or an export is whole, and print its seal",
        "export": "write the history as plain text",
        "restore": "make a registry from an export",
        "merge": "give a registry and an export that have diverged one history",
        "sync": "fetch, merge and publish an export through git",
        "upgrade": "bring a registry to the newest format version",
    },
    "one run at a time": {
        "hold": "run a command while holding a claim on an area",
        "who": "show who holds an area",
        "clear": "remove a marker that is not provably live",
        "doctor": "test locks, the process listing and storage here",
    },
    "set up": {
        "completion": "print the script that completes onetake's commands in a shell",
    },
}
COMMANDS = {name: purpose for job in _BY_JOB.values() for name, purpose in job.items()}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> "NoReturn":
        super().error(printable(mask_text(message)))  # it may quote a URL

    def format_help(self) -> str:
        """argparse cannot put commands into groups."""
        if self.prog != "onetake":
            return super().format_help()
        jobs = (
            "".join([f"{job}:", *(f"\n  {name:12}{purpose}" for name, purpose in commands.items())])
            for job, commands in _BY_JOB.items()
        )
        return "\n\n".join(
            [f"{self.format_usage()}\n{self.description}", *jobs, f"{self.epilog}\n"]
        )


def build_parser(wanted: Container[str] = COMMANDS) -> argparse.ArgumentParser:
    """The parser, with the options of the `wanted` commands filled in."""
    # Each option makes a formatter, and one with no width imports shutil, which slows `hold` down.
    fixed_width = functools.partial(argparse.HelpFormatter, width=80)
    parser = _Parser(
        prog="onetake",
        formatter_class=fixed_width,
        description="One run at a time, one result that counts.",
        epilog="`onetake COMMAND --help` shows a command's options and an example.",
    )
    parser.add_argument("--version", action="version", version=f"onetake {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in [name for name in COMMANDS if name in wanted] or COMMANDS:
        command = commands.add_parser(
            name,
            help=COMMANDS[name],
            formatter_class=fixed_width,
            allow_abbrev=False,  # an abbreviation would break when a flag is added
        )
        if name in wanted:
            # `import` is a keyword, so its module has a trailing underscore.
            module = importlib.import_module(f"{__name__}.{name.replace('import', 'import_')}")
            command.description = module.__doc__
            command.epilog = "example:\n  " + module.EXAMPLE.replace("\n", "\n  ")
            command.set_defaults(handler=module.run)
            module.configure(command)
        command.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.formatter_class = argparse.HelpFormatter
    return parser


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """Parse a command line. For those that run one, all that follows `--` is `args.command`."""
    words, command = list(argv), []
    if words[:1] in (["hold"], ["run"], ["score"]) and "--" in words:
        # Split here: argparse drops a later `--` too, and that one is the command's own.
        split = words.index("--")
        words, command = words[:split], words[split + 1 :]
    parser = build_parser(words[:1])
    args, extra = parser.parse_known_args(words)
    if extra:
        hint = (
            " (the command to run goes after `--`)"
            if words[0] in ("run", "score") and not command
            else ""
        )
        parser.error(f"unrecognized arguments: {' '.join(extra)}{hint}")
    args.command = command
    return args


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    try:
        prepare_streams()
        try:
            args = parse(sys.argv[1:] if argv is None else argv)
            status: int = args.handler(args)
        finally:
            flush_stdout()
    except OnetakeError as error:
        notice(str(error))
        return status_for(error)
    except KeyboardInterrupt:
        notice("interrupted")
        return INTERRUPTED
    except BrokenPipeError:
        return PIPE_CLOSED
    except SystemExit as leaving:
        if isinstance(leaving.__context__, BrokenPipeError):  # rich exits 1 by itself
            return PIPE_CLOSED
        raise
    except OSError as error:
        notice(mask_text(str(error)))
        return NEEDS_A_PERSON
    return status
