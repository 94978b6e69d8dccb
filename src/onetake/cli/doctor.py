"""Test locks, the process listing and storage in a folder, with real second processes.

Run it where your areas and registries will be. It leaves nothing behind. Exit status 1 means that a
check failed.
"""

import argparse
import contextlib
import os
import sys

from onetake.cli.common import add_json_option, print_json, say
from onetake.cli.exits import DONE, FELL_SHORT
from onetake.doctor import diagnose
from onetake.system.processes.signals import Signalled, raising_signals
from onetake.system.storage.user_paths import expand_home

EXAMPLE = "onetake doctor /mnt/shared/scoring"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", metavar="FOLDER", nargs="?", default=".", help="default: the current one"
    )
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    checks = []
    try:
        with raising_signals(), contextlib.closing(diagnose(args.folder)) as diagnosis:
            for check in diagnosis:
                checks.append(check)
                if not args.json:
                    say(f"{'ok' if check.ok else 'FAILED':6}  {check.name}: {check.detail}")
                    sys.stdout.flush()
    except Signalled as stop:
        return 128 + stop.signum
    failed = sum(not check.ok for check in checks)
    passed = len(checks) - failed
    if args.json:
        counts = {"ok": not failed, "passed": passed, "failed": failed}
        folder = os.path.abspath(expand_home(args.folder))
        details = [check._asdict() for check in checks]
        print_json({"folder": folder, **counts, "checks": details})
    else:
        say(f"{passed} passed, {failed} failed")
    return FELL_SHORT if failed else DONE
