"""Print the script that completes onetake's commands and options in a shell."""

import argparse

from onetake.cli import build_parser
from onetake.cli.exits import DONE

EXAMPLE = """\
eval "$(onetake completion bash)"
onetake completion zsh > ~/.zfunc/_onetake"""


def configure(parser: argparse.ArgumentParser) -> None:
    import shtab

    parser.add_argument("shell", choices=shtab.SUPPORTED_SHELLS, help="the shell")


def run(args: argparse.Namespace) -> int:
    import shtab

    print(shtab.complete(build_parser(), args.shell))
    return DONE
