"""`onetake run` beside GNU parallel and xargs, on a command that does nothing.

onetake syncs each result to disk and keeps a folder for each attempt. parallel writes its job log
without syncing, and xargs records nothing.
"""

import os
import shutil
import subprocess
import sysconfig
import tempfile
import time
from pathlib import Path

JOBS = "2"


def run_true(
    folder: Path, rounds: int = 5, items: int = 1000
) -> tuple[list[float], list[float], list[float]]:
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

    turns = [[timed(command) for command in commands] for _ in range(rounds + 1)]
    ours, parallel, xargs = map(list, zip(*turns[1:], strict=True))  # the first round warms up
    return ours, parallel, xargs
