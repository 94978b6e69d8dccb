"""Run the mutation controls: all of them, or those whose fault has one of the given phrases.

They need Linux, strace, PostgreSQL's server programs and PgBouncer. A test that is skipped proves
nothing, so it fails the run.
"""

import re
import sys
import tempfile
from pathlib import Path

from tests.controls.catalog import CONTROLS
from tests.controls.harness import Copy
from tests.controls.verdicts import CAUGHT, PASSED


def main(phrases):
    chosen = [each for each in CONTROLS if any(phrase in each.fault for phrase in phrases or [""])]
    if not chosen:
        sys.exit("No control has such a fault. They are listed in tests/controls/catalog.py.")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        copy = Copy(Path(folder))
        unbroken, output = copy.outcomes([control.test for control in chosen])
        if set(unbroken) != {PASSED}:
            sys.exit(f"{output}\nEvery control's test must pass before anything is broken.")
        missed = sum(not is_caught(copy, control) for control in chosen)
    print(f"{len(chosen) - missed} caught, {missed} missed")
    return 1 if missed else 0


def is_caught(copy, control):
    try:
        with copy.broken(control.edits):
            [verdict], output = copy.outcomes([control.test])
    except LookupError as error:
        verdict, output = "was not run", error
    if verdict == CAUGHT:
        assertion = re.search(r"^E +(.{1,88})", output, re.MULTILINE)[1]
        print(f"caught  {control.fault}\n            {assertion}", flush=True)
    else:
        print(f"MISSED  {control.fault}: {control.test} {verdict}\n{output}", flush=True)
    return verdict == CAUGHT


sys.exit(main(sys.argv[1:]))
