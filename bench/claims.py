"""Neither side syncs."""

import contextlib
import os
import random
import shutil
import subprocess
import sys
import sysconfig
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from filelock import FileLock

import onetake
from bench.table import in_turns, ratio

TITLE = "Claims"

Timings = Sequence[Sequence[float]]  # onetake's seconds, and the peer's

_CLAIM = "onetake.claim_area(sys.argv[1], 'judge', wait=600)"
_WAITER = """
import sys, time
{imports}
for _ in sys.stdin:
    print(flush=True)
    with {lock}:
        got = time.perf_counter()
    print(got, flush=True)
"""


def rows(folder, sized):
    crowd = sized(100, least=3)
    yield ratio("Claim, release", "filelock", *claim_and_release(folder, sized(100)), 0.8)
    yield ratio("Hand-off", "filelock", *hand_off(folder, sized(20)), 0.25)
    many = hand_off_in_a_crowd(folder, crowd, sized(10))
    yield ratio(f"Hand-off, {crowd} waiters", "One waiter", *many, 3)
    idle = idle_waiters(folder, crowd, sized(5, least=1))
    yield ratio("A waiter's processor time", "Its wait", *idle, 0.01)
    yield ratio("Whole process", "filelock", *whole_process(folder, sized(20)), 0.5)
    yield ratio("`hold -- true`", "`python -c pass`", *hold_true(folder, sized(20)), 4.5)


def claim_and_release(folder: Path, rounds: int, batch: int = 50) -> Timings:
    """One uncontended cycle. Each side starts from a path, as `with FileLock(path):` does."""
    area, lock = str(folder / "area"), str(folder / "peer" / "judge.lock")

    def ours() -> float:
        began = time.perf_counter()
        for _ in range(batch):
            with onetake.claim_area(area, "judge"):
                pass
        return (time.perf_counter() - began) / batch

    def theirs() -> float:
        began = time.perf_counter()
        for _ in range(batch):
            with FileLock(lock):
                pass
        return (time.perf_counter() - began) / batch

    return _in_turns(ours, theirs, rounds)


def hand_off(folder: Path, rounds: int) -> Timings:
    """From the start of a release until a waiting process is inside, both with their defaults."""
    area, lock = str(folder / "area"), str(folder / "peer" / "judge.lock")
    chance = random.Random(0)

    def timed(take: Callable[[], Callable[[], object]], waiter: "subprocess.Popen[str]") -> float:
        assert waiter.stdin and waiter.stdout  # noqa: PT018
        release = take()
        print(file=waiter.stdin, flush=True)
        waiter.stdout.readline()
        time.sleep(chance.uniform(0.05, 0.15))  # so that no phase of a polling loop is favoured
        began = time.perf_counter()  # one clock for all processes
        release()
        return float(waiter.stdout.readline()) - began

    def take_theirs() -> Callable[[], object]:
        held = FileLock(lock)
        held.acquire()
        return held.release

    with (
        _waiter("import onetake", _CLAIM, area) as us,
        _waiter("import filelock", "filelock.FileLock(sys.argv[1], timeout=60)", lock) as them,
    ):
        return _in_turns(
            lambda: timed(lambda: onetake.claim_area(area, "judge").release, us),
            lambda: timed(take_theirs, them),
            rounds,
        )


def hand_off_in_a_crowd(folder: Path, crowd: int, rounds: int) -> Timings:
    """The hand-off to the first of a crowd of waiters, beside that to the only one."""
    chance = random.Random(0)

    def timer(area: Path, size: int, stack: contextlib.ExitStack) -> Callable[[], float]:
        first = stack.enter_context(_waiter("import onetake", _CLAIM, str(area)))
        rest = [
            stack.enter_context(_waiter("import onetake", _CLAIM, str(area)))
            for _ in range(size - 1)
        ]

        def timed() -> float:
            claim = onetake.claim_area(area, "judge")
            _queue_up(area, [first])
            _queue_up(area, rest)
            time.sleep(chance.uniform(0.05, 0.15))
            began = time.perf_counter()
            claim.release()
            return [float(_line_from(each)) for each in (first, *rest)][0] - began  # noqa: RUF015

        return timed

    with contextlib.ExitStack() as stack:
        return _in_turns(
            timer(folder / "many", crowd, stack), timer(folder / "one", 1, stack), rounds
        )


def idle_waiters(folder: Path, crowd: int, seconds: float) -> Timings:
    """The processor time that one waiter in a crowd takes, beside the time that it waits."""
    import psutil

    with contextlib.ExitStack() as stack:
        area = folder / "idle"
        waiters = [
            stack.enter_context(_waiter("import onetake", _CLAIM, str(area))) for _ in range(crowd)
        ]
        stack.enter_context(onetake.claim_area(area, "judge"))
        _queue_up(area, waiters)

        def used() -> float:
            return sum(sum(psutil.Process(each.pid).cpu_times()[:2]) for each in waiters)

        before = used()
        time.sleep(seconds)
        spent = used() - before
        for each in waiters:
            each.kill()
    return [spent / crowd], [seconds]


def _queue_up(area: Path, waiters: "list[subprocess.Popen[str]]") -> None:
    size = len(onetake.waiters(area)) + len(waiters)
    for each in waiters:
        print(file=each.stdin, flush=True)
    for each in waiters:
        _line_from(each)
    while len(onetake.waiters(area)) < size:
        time.sleep(0.01)


def _line_from(waiter: "subprocess.Popen[str]") -> str:
    assert waiter.stdout
    return waiter.stdout.readline()


def whole_process(folder: Path, rounds: int) -> Timings:
    """A process that imports, claims and releases."""
    ours = "import onetake\nwith onetake.claim_area('area', 'judge'): pass"
    theirs = "import filelock\nwith filelock.FileLock('judge.lock'): pass"
    timers = (_process_timer([sys.executable, "-c", code], folder) for code in (ours, theirs))
    return _in_turns(*timers, rounds=rounds)


def hold_true(folder: Path, rounds: int) -> Timings:
    """The installed `onetake hold -- true`, beside `python -c pass`."""
    script = shutil.which("onetake", path=sysconfig.get_path("scripts"))
    assert script, "onetake is not installed in this environment"
    true = ["cmd", "/c", "exit"] if sys.platform == "win32" else ["true"]
    ours = _process_timer([script, "hold", "area", "--", *true], folder)
    return _in_turns(ours, _process_timer([sys.executable, "-c", "pass"], folder), rounds)


def _in_turns(ours: Callable[[], float], theirs: Callable[[], float], rounds: int) -> Timings:
    return in_turns(ours, theirs, rounds=rounds, warm_up=True)


def _waiter(imports: str, lock: str, path: str) -> "subprocess.Popen[str]":
    command = [sys.executable, "-c", _WAITER.format(imports=imports, lock=lock), path]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True)


def _process_timer(command: list[str], folder: Path) -> Callable[[], float]:
    # Every module runs from bytecode, as it does once installed.
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    env["PYTHONPYCACHEPREFIX"] = str(folder / "bytecode")

    def timed() -> float:
        began = time.perf_counter()
        subprocess.run(command, cwd=folder, env=env, check=True)
        return time.perf_counter() - began

    return timed
