"""Print the script that completes onetake's commands and options in a shell."""

import argparse
from collections.abc import Iterator

from onetake.cli import build_parser
from onetake.cli.exits import DONE

EXAMPLE = """\
eval "$(onetake completion bash)"
onetake completion zsh > ~/.zfunc/_onetake"""

_PATHS = ("AREA", "FILE", "FILE.html", "FOLDER", "PATH", "REGISTRY", "REGISTRY|EXPORT", "SOURCE")


def configure(parser: argparse.ArgumentParser) -> None:
    import shtab

    parser.add_argument("shell", choices=shtab.SUPPORTED_SHELLS, help="the shell")


def run(args: argparse.Namespace) -> int:
    import shtab

    parser = build_parser()
    for action in _actions(parser):
        if not action.choices and action.metavar in _PATHS:
            vars(action)["complete"] = shtab.FILE
    print(shtab.complete(parser, args.shell))
    return DONE


def _actions(parser: argparse.ArgumentParser) -> Iterator[argparse.Action]:
    for action in parser._actions:
        yield action
        if isinstance(action.choices, dict):  # the commands
            for command in action.choices.values():
                yield from _actions(command)
