"""onetake on a small benchmark: two runners at once, a kill, the recovery, and the report.

    python examples/demo.py [FOLDER]

Every command that it prints is really run, in FOLDER (./demo unless you name another).
"""

import json
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

PUZZLES = Path(__file__).resolve().parent / "puzzles"
STAMP = ".onetake-demo"
SOLVE = "-- python puzzles/solve.py"
GREEDY = f"onetake run results --as greedy -j 2 {SOLVE} greedy '{{path}}' --think 0.5"
OPTIMAL = f"onetake run results --as optimal -j 2 {SOLVE} optimal '{{path}}'"
PLAY = "onetake run results --as me --interactive -- python puzzles/play.py '{path}'"


class Shell:
    """Prints command lines and runs them, with this Python as `python` and as `onetake`."""

    def __init__(self, folder):
        self.folder = folder

    def start(self, line, **options):
        print(f"$ {line} &", flush=True)
        return subprocess.Popen(self._argv(line), cwd=self.folder, **options)

    def run(self, line):
        print(f"$ {line}", flush=True)
        if status := subprocess.call(self._argv(line), cwd=self.folder):
            sys.exit(f"That command ended with status {status}.")

    def attempts(self):
        log = subprocess.check_output(self._argv("onetake log results --json"), cwd=self.folder)
        return [json.loads(line) for line in log.splitlines()]

    def _argv(self, line):
        words = [sys.executable if word == "python" else word for word in shlex.split(line)]
        return [sys.executable, "-m", *words]


def explain(text):
    print(f"\n# {text}", flush=True)


def prepare(folder):
    """Start from nothing, but never delete a folder that the demo did not make."""
    if (folder / STAMP).exists():
        shutil.rmtree(folder)
    elif folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        sys.exit(f"{folder} holds something else. Name a new or empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / STAMP).touch()
    shutil.copytree(PUZZLES, folder / "puzzles", ignore=shutil.ignore_patterns("__pycache__"))


def race_and_kill(shell):
    """Two runners share the pool, until the second is killed in the middle of an attempt."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with shell.start(GREEDY) as survivor, shell.start(GREEDY, **quiet) as victim:
        while victim.poll() is None:
            # With -j 2 each, more than two running attempts means that both are at work.
            statuses = [attempt["status"] for attempt in shell.attempts()]
            if statuses.count("completed") >= 2 and statuses.count("running") > 2:
                explain("Kill the second runner. The first one picks up the mazes that it held.")
                print(f"$ kill -9 {victim.pid}", flush=True)
                victim.kill()
                break
            time.sleep(0.05)
    if survivor.returncode:
        sys.exit(f"The first runner ended with status {survivor.returncode}.")


def main(folder="demo"):
    shell = Shell(Path(folder).absolute())
    prepare(shell.folder)

    explain("Twenty mazes. A solver must pick up every coin, and its score is the steps it took.")
    print(f"$ cd {shlex.quote(str(folder))}")
    shell.run("onetake init results --items puzzles/mazes --lower-is-better")

    explain(
        "Start the same run twice at once. The runners share the mazes, and none is done twice."
    )
    race_and_kill(shell)

    explain("Running it again is safe: it does only what is left, and never replays.")
    shell.run(GREEDY)

    explain("The crash stays in the history, and the maze has exactly one result that counts.")
    crashed = [attempt["item"] for attempt in shell.attempts() if attempt["status"] == "abandoned"]
    shell.run(f"onetake log results --item {crashed[0]}" if crashed else "onetake log results")

    explain("A second participant plays the same pool.")
    shell.run(OPTIMAL)
    shell.run("onetake status results")

    explain(
        "Is it better? The two are compared maze by maze. In CI, the gate sets the exit status."
    )
    shell.run("onetake compare results optimal greedy --gate")

    explain("Check that nothing recorded has changed. Publish the seal, and nothing can, unseen.")
    shell.run("onetake verify results")

    explain("Put it all on one page, to open in a browser or to share.")
    shell.run("onetake report results -o report.html --title 'Twenty mazes'")

    explain(f"The report is {(shell.folder / 'report.html').as_uri()}")
    print(f"# To play a maze yourself, in {folder}:")
    print(f"#   {PLAY}")


if __name__ == "__main__":
    main(*sys.argv[1:2])
