"""The time and peak memory of a whole process, of this onetake or of the released one."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

# A child's peak memory starts at its parent's, so a small process stands in between.
_METER = """
import resource, signal, subprocess, sys, time
began = time.perf_counter()
child = subprocess.Popen(sys.argv[2:], stdout=subprocess.DEVNULL)
signal.signal(signal.SIGALRM, lambda *_: child.kill())  # a wait with a timeout would poll
signal.alarm(int(sys.argv[1]))
status = child.wait()
if not signal.alarm(0):
    began = float("-inf")
elif status:
    sys.exit(f"exit status {status}")
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Cost(NamedTuple):
    """`seconds` is infinite for a process that was ended at its limit."""

    seconds: float
    megabytes: float


def python(*arguments, released=False):
    """Run Python to its end, and return what it printed."""
    env = dict(os.environ)
    if released:
        env["PYTHONPATH"] = str(Path(os.environ["ONETAKE_RELEASED"], "src"))
    done = subprocess.run(
        [sys.executable, *map(str, arguments)], env=env, capture_output=True, text=True
    )
    if done.returncode:
        raise SystemExit(done.stderr)
    return done.stdout


def cost_of_python(*arguments, released=False, limit_s=3600):
    printed = python("-c", _METER, limit_s, sys.executable, *arguments, released=released)
    seconds, peak = map(float, printed.split())
    return Cost(seconds, peak / (1e6 if sys.platform == "darwin" else 1e3))


def measured(*arguments, **options):
    """The cost of an `onetake` command."""
    return cost_of_python("-m", "onetake", *arguments, **options)
