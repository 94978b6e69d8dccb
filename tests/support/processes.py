"""Real child processes for tests, driven by the lines they print and never by sleeping."""

import json
import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
ONETAKE = [sys.executable, "-m", "onetake"]
WINDOWS = sys.platform == "win32"


def posix_only(reason):
    return pytest.mark.skipif(WINDOWS, reason=f"Windows has no {reason}")


def linux_only(reason):
    return pytest.mark.skipif(sys.platform != "linux", reason=f"only Linux has {reason}")


def need(available, what):
    """Skip for want of `what`, unless this is the full CI run, where nothing may be missing."""
    if available:
        return
    if os.environ.get("ONETAKE_TEST_NEED_ALL"):
        pytest.fail(f"this run must not skip, but lacks {what}")
    pytest.skip(f"needs {what}")


def sample(name):
    """A public data set, from the folder that ONETAKE_TEST_SAMPLES names. `none` skips it."""
    if (folder := os.environ.get("ONETAKE_TEST_SAMPLES", "")) == "none":
        pytest.skip(f"ONETAKE_TEST_SAMPLES leaves out {name}")
    need(folder and (Path(folder) / name).exists(), f"{name} in the folder ONETAKE_TEST_SAMPLES")
    return Path(folder) / name


def python(code, *args):
    """The command that runs `code`."""
    return [sys.executable, "-u", "-c", textwrap.dedent(code), *map(str, args)]


def cli(*args, status=0, **options):
    """Run `onetake` to its end and check its exit status (None: any)."""
    options.setdefault("input", "")
    command = [*ONETAKE, *map(str, args)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
    assert status in (None, done.returncode), f"exit {done.returncode}\n{done.stdout}{done.stderr}"
    return done


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def until(condition, timeout_s=60):
    """Poll for something that sends no event, such as another process's exit."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return value


class Child(subprocess.Popen):
    """A process that is spoken to in lines. Start it with the `spawn` fixture."""

    def __init__(self, command, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        super().__init__([str(word) for word in command], encoding="utf-8", **pipes | options)

    def hear(self):
        line = self.stdout.readline()
        assert line, f"the child ended with {self.wait()}:\n{self.stderr and self.stderr.read()}"
        return line.rstrip("\n")

    def say(self, line=""):
        self.stdin.write(f"{line}\n")
        self.stdin.flush()

    def finish(self, status=0):
        """Close its stdin, wait for it, and return the rest of its stdout and stderr."""
        out, err = self.communicate()
        assert status in (None, self.returncode), f"exit {self.returncode}\n{out}{err}"
        return out, err

    def crash(self):
        """kill -9, and wait until it is gone."""
        self.kill()
        self.wait()
