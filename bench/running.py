"""`onetake run -j 2 -- true` syncs each result. GNU parallel keeps an unsynced log; xargs, none."""

import os
import shutil
import subprocess
import sysconfig
import tempfile
import time
from functools import partial
from pathlib import Path

from bench.table import in_turns, ratio

TITLE = "Running commands"

JOBS = "2"


def rows(folder, sized):
    ours, parallel, xargs = run_true(folder, sized(3, least=1), items := sized(1000))
    yield ratio(f"{items:,} commands", "GNU parallel", ours, parallel, 0.6)
    yield ratio(f"{items:,} commands", "xargs", ours, xargs, 2.5)


def run_true(folder: Path, rounds: int, items: int) -> list[tuple[float, ...]]:
    """The timings of onetake, parallel and xargs, in seconds, taken in turns in an empty folder.

    Each is a whole process that reads the same list of ids. onetake's includes making its registry.
    """
    onetake = shutil.which("onetake", path=sysconfig.get_path("scripts"))
    assert onetake, "onetake is not installed in this environment"
    assert shutil.which("parallel"), "GNU parallel is not installed"
    ids = folder / "ids.txt"
    ids.write_text("".join(f"item-{number}\n" for number in range(items)))
    commands = (
        [onetake, "run", "results", "--items", ids, "-j", JOBS, "--score", "none", "--", "true"],
        ["parallel", "-j", JOBS, "--joblog", "joblog", "true"],
        ["xargs", "-P", JOBS, "-n", "1", "true"],
    )
    # Every module runs from bytecode, as it does once installed.
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    env["PYTHONPYCACHEPREFIX"] = str(folder / "bytecode")

    def timed(command: list[str | Path]) -> float:
        fresh = tempfile.mkdtemp(dir=folder)  # kept, or the next sync would pay for its removal
        with open(ids, "rb") as stdin:
            began = time.perf_counter()
            subprocess.run(
                command, cwd=fresh, env=env, stdin=stdin, capture_output=True, check=True
            )
            return time.perf_counter() - began

    return in_turns(*(partial(timed, each) for each in commands), rounds=rounds, warm_up=True)
