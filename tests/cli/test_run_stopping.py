"""However a run or an attempt ends, no process is left behind and no result is lost."""

import json
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from onetake import Registry
from onetake.runner import commands
from onetake.runner.functions import ThreadDriver
from tests.runner.support import (
    FAMILY,
    HANG,
    ends,
    heard,
    history,
    make,
    run,
    runner,
    running,
    script,
)
from tests.support.processes import linux_only, posix_only, python, until

# `onetake`, after some code that prepares a fault.
MAIN = "\nimport sys; from onetake.cli import main; sys.exit(main())"

# Timeouts start only once the command is ready, however slow the machine is.
LATE_TIMER = """
import os, time
from onetake.runner.jobs import Job
cut_short = Job.cut_short
def late(job, verdict):
    while not os.path.exists("family"):
        time.sleep(0.01)
    if not os.path.exists("fired"):
        open("fired", "w").close()
        cut_short(job, verdict)
Job.cut_short = late
"""


def patched(fault, location, code, *options):
    return python(fault + MAIN, "run", location, *options, "--", *script(code))


def guardian_of(process):
    [found] = (c for c in psutil.Process(process.pid).children() if "guardian" in c.cmdline()[-1])
    return found


def test_a_timeout_kills_grandchildren_before_the_next_attempt(location, spawn):
    make(location, ["a"])
    options = ["--timeout", 0.01, "--retries", 1]
    spawn(patched(LATE_TIMER, location, FAMILY + HANG, *options)).finish()
    assert ends(location) == [("a", "error", None), ("a", "completed", 0)]
    assert history(location)[0].reason == "timed out after 0.01 s"


def test_a_timeout_with_a_score_completes_and_keeps_the_result_file(location, spawn):
    make(location, ["a"])
    code = "give(dict(steps=5)); announce('family'); " + HANG
    spawn(patched(LATE_TIMER, location, code, "--timeout", 0.01, "--timeout-score", -1)).finish()
    [attempt] = history(location)
    assert (attempt.canonical, attempt.score, attempt.result) == (True, -1, {"steps": 5})


def test_a_command_that_ends_by_itself_leaves_no_process_behind(location):
    make(location, ["a"])
    run(location, FAMILY + "print(9)", "--repeat", 2)
    assert ends(location) == [("a", "completed", 9), ("a", "completed", 0)]


@posix_only("such signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_aborts_and_kills_grandchildren(location, spawn, name):
    make(location, ["a"])
    process = spawn(runner(location, FAMILY + HANG))
    family = heard("family")
    process.send_signal(signal.Signals[name])
    _, said = process.finish(128 + signal.Signals[name])
    assert "1 aborted" in said
    assert running(family) == []
    run(location, FAMILY + HANG)
    assert ends(location) == [("a", "aborted", None), ("a", "completed", 0)]


def test_ctrl_c_aborts_every_job_on_any_system(location, spawn):
    make(location)
    press_ctrl_c = """
import os, signal, threading, time
def press():
    while not (os.path.exists("a") and os.path.exists("b")):
        time.sleep(0.01)
    signal.raise_signal(signal.SIGINT)
threading.Thread(target=press).start()
"""
    code = "announce(ID, os.getpid()); " + HANG
    spawn(patched(press_ctrl_c, location, code, "-j", 2, "--order", "pool")).finish(130)
    assert running([heard("a"), heard("b")]) == []
    assert [each.reason for each in history(location)] == ["interrupted by Ctrl-C"] * 2


@posix_only("gentle signal for a process tree")
def test_an_interrupted_command_may_save_its_result_but_cannot_complete(location, spawn):
    make(location, ["a"])
    code = """
        try:
            announce("began")
            time.sleep(150)
        except KeyboardInterrupt:
            give(dict(score=1))
    """
    process = spawn(runner(location, code))
    heard("began")
    process.send_signal(signal.SIGINT)
    process.finish(130)
    [attempt] = history(location)
    assert (attempt.status, attempt.score, attempt.result) == ("aborted", None, {"score": 1})


@posix_only("such signals")
def test_signals_are_served_while_the_store_does_not_answer(location, spawn):
    make(location, ["a", "b"])
    second_commit_hangs = """
import threading
from onetake.ledger.worker import Worker
answers = [lambda *_: threading.Event().wait(), Worker.commit]
Worker.commit = lambda *args: answers.pop()(*args)
"""
    code = "announce('began', os.getpid()); " + HANG
    process = spawn(patched(second_commit_hangs, location, code, "--limit", 1))
    command = heard("began")
    process.send_signal(signal.SIGINT)
    until(lambda: running([command]) == [])
    process.send_signal(signal.SIGINT)
    process.finish(130)


def test_after_kill_9_no_process_of_the_old_attempt_runs_beside_the_next(location, spawn):
    make(location, ["a"])
    victim = spawn(runner(location, FAMILY + HANG))
    family = heard("family")
    heir = spawn(runner(location, FAMILY + HANG, "--wait"))
    assert "waiting" in heir.stderr.readline()
    assert running(family) == family
    victim.crash()
    heir.finish()
    assert ends(location) == [("a", "abandoned", None), ("a", "completed", 0)]


@posix_only("guardian")
def test_a_dead_runners_item_stays_reserved_until_its_guardian_has_acted(spawn):
    make("results", ["a"])
    victim = spawn(runner("results", FAMILY + HANG))
    family, guardian = heard("family"), guardian_of(victim)
    guardian.suspend()
    try:
        victim.crash()
        run("results", FAMILY + HANG, status=75)
        assert running(family) == family
    finally:
        guardian.resume()
    victim.finish(None)
    assert running(family) == []


@posix_only("guardian")
def test_a_runner_killed_before_it_knows_its_childs_pid_leaves_nothing(location, spawn):
    make(location, ["a"])
    dies_in_popen = """
import os, subprocess, time
class Popen(subprocess.Popen):
    def __init__(self, *args, **options):
        super().__init__(*args, **options)
        if b"ONETAKE_ID" in (options.get("env") or ()):
            while not os.path.exists("family"):
                time.sleep(0.01)
            os.kill(os.getpid(), 9)
subprocess.Popen = Popen
"""
    spawn(patched(dies_in_popen, location, FAMILY + HANG)).finish(-9)
    assert running(heard("family")) == []


@posix_only("guardian")
def test_a_guardian_that_was_killed_is_replaced(location, spawn):
    make(location, ["a", "b"])
    code = "announce(ID, os.getpid()); await_file(ID + '-go'); print(1)"
    process = spawn(runner(location, code, "--order", "pool"))
    heard("a")
    guardian = guardian_of(process)
    guardian.kill()
    until(lambda: not running([guardian.pid]))
    Path("a-go").touch()
    command = heard("b")
    process.crash()
    process.finish(None)
    assert running([command]) == []


def test_a_run_that_is_killed_and_resumed_scores_as_an_unbroken_one(location, spawn):
    make(location, list("abcde"))
    code = """
        if ID == "c" and not os.path.exists("began"):
            announce("began")
            time.sleep(150)
        print(ord(ID))
    """
    victim = spawn(runner(location, code, "--order", "pool"))
    heard("began")
    # A slow command's result waits to see whether a signal follows, while the next one starts.
    until(lambda: [status for _, status, _ in ends(location)].count("completed") == 2)
    victim.crash()
    victim.finish(None)
    resumed, unbroken = (
        json.loads(run(location, code, "--json", "--as", name).stdout)["summary"]
        for name in ("default", "unbroken")
    )
    assert resumed["first"] == unbroken["first"]
    assert (resumed["attempts"]["abandoned"], resumed["restarted"]) == (1, 1)


# From here on the runner cannot write a byte to any file, as on a full disk.
FILL_THE_DISK = """
import resource
resource.prlimit(os.getppid(), resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
give(dict(score=42, moves="wasd"))
"""


@linux_only("prlimit")
def test_when_the_disk_fills_the_result_is_held_until_there_is_room(spawn):
    import resource

    make("results", ["a"])
    process = spawn(runner("results", FILL_THE_DISK, "--wait"))
    until(lambda: "Trying again to record" in process.stderr.readline())
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    process.finish()
    assert ends("results") == [("a", "completed", 42)]


@linux_only("prlimit")
def test_when_the_disk_stays_full_the_result_is_printed_and_the_registry_is_whole(spawn):
    make("results")
    impatient = "from onetake.runner import recording; recording.PATIENCE_S = 0"
    _, said = spawn(patched(impatient, "results", FILL_THE_DISK)).finish(74)
    [kept] = Path("results/output").resolve().glob("*/result.json")
    assert f'score 42, result {{"score":42,"moves":"wasd"}}, output in {kept.parent}' in said
    with Registry("results") as registry:
        assert registry.verify().ok
        assert registry.run(lambda attempt: 1).completed == 3


def test_an_output_folder_that_cannot_be_written_ends_the_run(location):
    make(location)
    fault = """
import pathlib
real = pathlib.Path.mkdir
def mkdir(path, *args, **options):
    if path.parent.name == "out":
        raise OSError(28, "No space left on device")
    real(path, *args, **options)
pathlib.Path.mkdir = mkdir
"""
    command = patched(fault, location, "print(1)", "--output", "out")
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 74
    assert "No space left on device" in done.stderr
    assert [status for _, status, _ in ends(location)] == ["error"]


TRAPS_SIGTERM = """
    import signal
    signal.signal(signal.SIGTERM, lambda *_: (os.write(1, b"0"), os._exit(int(sys.argv[1]))))
    if ID == "a":
        time.sleep(0.6)
        sys.exit(print(1))
    announce(ID, os.getpid())
    time.sleep(150)
"""
# So that the runner's signal is in time, however slow the machine is.
LONG_SWEEP = "from onetake.runner import commands; commands._SAME_SIGNAL_S = 2"


@posix_only("such signals")
@pytest.mark.parametrize(
    ("items", "mode", "status"),
    [("b", "output", 0), ("b", "exit", 1), ("b", "none", 3), ("ab", "exit", 0)],
)
def test_a_command_that_a_scheduler_signals_first_is_aborted(location, spawn, items, mode, status):
    make(location, list(items))
    options = ["--score", mode, "--order", "pool"]
    process = spawn([*patched(LONG_SWEEP, location, TRAPS_SIGTERM, *options), status])
    command = psutil.Process(heard("b"))
    command.terminate()
    until(lambda: not command.is_running())
    time.sleep(0.1)  # the scheduler, on its way through the job's processes
    process.terminate()
    process.finish(None)
    assert ends(location) == [("a", "completed", 1), ("b", "aborted", None)][-len(items) :]


@pytest.mark.parametrize(("short_s", "waits"), [(60, 1), (0, 3)])
def test_short_commands_do_not_wait_for_a_signal(registry, monkeypatch, short_s, waits):
    calls = []
    monkeypatch.setattr(commands, "_SHORT_S", short_s)
    monkeypatch.setattr(ThreadDriver, "await_stop", lambda *_: calls.append(1))
    assert registry.run_command(script("print(1)")).completed == 3
    assert len(calls) == waits


def test_the_next_command_starts_while_a_long_one_waits_for_a_signal(registry, monkeypatch):
    def await_stop(*_):
        if Path("b").exists():
            until(Path("c").exists, 20)

    monkeypatch.setattr(commands, "_SHORT_S", 0)
    monkeypatch.setattr(ThreadDriver, "await_stop", await_stop)
    assert registry.run_command(script("announce(ID); print(1)"), order="pool").completed == 3
