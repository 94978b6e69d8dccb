"""Two real runners on one pool, of which one is killed in the middle of a model call."""

import os
import signal
import sys
from collections import Counter
from pathlib import Path

from tests.support.processes import python

_CHILD = """
import importlib, sys
from tests.tools.two_runners import Calls
module = importlib.import_module(sys.argv[1])
module.be_a_runner(Calls(pause_at=int(sys.argv[2])))
"""


class Calls:
    """Notes each question that reaches a model, and waits for the test at one of them."""

    def __init__(self, pause_at=0):
        self._left = pause_at

    def note(self, question):
        with open("calls.txt", "a") as file:
            file.write(f"{question}\n")
        self._left -= 1
        if self._left == 0:
            print("paused", file=sys.__stdout__, flush=True)
            sys.stdin.readline()

    @staticmethod
    def take():
        """The questions that were asked since the last look."""
        path = Path("calls.txt")
        path.touch()
        asked = Counter(path.read_text().splitlines())
        path.unlink()
        return asked


def run_two_and_kill_one(spawn, module, kill_at):
    """What the survivor printed. Both are inside a model call when the other is killed."""
    root = str(Path(__file__).parents[2])
    env = os.environ | {"PYTHONPATH": os.pathsep.join([root, os.environ.get("PYTHONPATH", root)])}
    with open("stderr.txt", "w") as errors:
        runners = [spawn(python(_CHILD, module, n), env=env, stderr=errors) for n in (kill_at, 2)]
    for runner in runners:
        while runner.hear() != "paused":
            pass
    victim, survivor = runners
    victim.crash()
    assert victim.returncode == -signal.SIGKILL
    survivor.say()
    return survivor.finish()[0]
