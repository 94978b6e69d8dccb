"""Commands for the runner to run, and ways to see what it did."""

import contextlib
import json
import textwrap
from pathlib import Path

import psutil

from onetake import Registry
from tests.support.processes import ONETAKE, cli, python, until

PRELUDE = """\
import json, os, pathlib, subprocess, sys, time
env = os.environ
ID, NUMBER = env["ONETAKE_ID"], int(env["ONETAKE_NUMBER"])
def give(result):
    pathlib.Path(env["ONETAKE_RESULT"]).write_text(json.dumps(result))
def announce(name, value=None):
    pathlib.Path(name + ".new").write_text(json.dumps(value))
    os.replace(name + ".new", name)
def await_file(name):
    while not os.path.exists(name):
        time.sleep(0.01)
"""

# Its first attempt starts a child and a grandchild, says who they are, and hangs.
# Its second attempt scores the number of those processes that still run.
FAMILY = """
import psutil
def runs(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
if NUMBER > 1:
    print(sum(map(runs, json.loads(pathlib.Path("family").read_text()))))
    sys.exit()
stubborn = "import os, signal, subprocess, sys, time; " + (
    "signal.signal(signal.SIGINT, signal.SIG_IGN); signal.signal(signal.SIGTERM, signal.SIG_IGN); "
    "sys.argv[2:] or subprocess.Popen([sys.executable, '-c', sys.argv[1], '', 'last']); "
    "print(os.getpid(), flush=True); time.sleep(150)"
)
child = subprocess.Popen([sys.executable, "-c", stubborn, stubborn], stdout=subprocess.PIPE)
announce("family", [os.getpid(), int(child.stdout.readline()), int(child.stdout.readline())])
"""
HANG = "time.sleep(150)\n"


def script(code, *args):
    """A command that runs `code` with the names in PRELUDE."""
    return python(PRELUDE + textwrap.dedent(code), *args)


def make(location, items=("a", "b", "c"), **options):
    Registry(location, items=items, **options).close()


def run(location, code, *options, args=(), **keywords):
    """`onetake run` of a script, to its end."""
    return cli("run", location, *options, "--", *script(code, *args), **keywords)


def runner(location, code, *options):
    """The same, as a command to spawn."""
    return [*ONETAKE, "run", location, *options, "--", *script(code)]


def history(location, participant=None):
    with Registry(location) as registry:
        return registry.history(participant)


def ends(location):
    """Each attempt's item, status and score, oldest first."""
    return [(each.item, each.status, each.score) for each in history(location)]


def heard(name):
    """What a script has announced, once it has."""
    until(Path(name).exists)
    return json.loads(Path(name).read_text())


def running(pids):
    """Those of the processes that are neither gone nor zombies."""
    alive = []
    for pid in pids:
        with contextlib.suppress(psutil.NoSuchProcess):
            if psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                alive.append(pid)
    return alive
