"""The time and peak memory of a whole process."""

import subprocess
import sys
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


def cost_of_python(*arguments, limit_s=3600):
    words = map(str, ("-c", _METER, limit_s, sys.executable, *arguments))
    done = subprocess.run([sys.executable, *words], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    seconds, peak = map(float, done.stdout.split())
    return Cost(seconds, peak / (1e6 if sys.platform == "darwin" else 1e3))


def measured(*arguments, **options):
    """The cost of an `onetake` command."""
    return cost_of_python("-m", "onetake", *arguments, **options)
