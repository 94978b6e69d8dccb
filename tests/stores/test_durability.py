"""What reaches the disk, and when, as the kernel sees it."""

import itertools
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from onetake import Registry
from tests.support.length import SOAK
from tests.support.processes import linux_only, need, python
from tests.support.workers import play_all, rows

pytestmark = linux_only("strace")

CYCLES = """
    import os, onetake
    with onetake.Registry("results", items=list("abcd")) as registry:
        registry.reserve().complete(1)
        for end, argument in (("complete", 1), ("abort", "why"), ("fail", "why")):
            os.write(1, b"reserve")
            attempt = registry.reserve()
            os.write(1, end.encode())
            getattr(attempt, end)(argument)
        os.write(1, b"export")
        registry.export("out")
        os.write(1, b"verify")
        registry.verify()
        os.write(1, b"close")
"""


def traced():
    """For each call of the script, its name and its writes (w) and syncs (s) of the log."""
    need(shutil.which("strace"), "strace")
    calls = "trace=write,pwrite64,fsync,fdatasync"
    strace = ["strace", "-f", "-y", "-o", "trace", "-e", calls, *python(CYCLES)]
    subprocess.run(strace, check=True, capture_output=True)
    spans = []
    for line in Path("trace").read_text().splitlines():
        if said := re.search(r'write\(1<.*?>, "(\w+)"', line):
            spans.append([said[1], ""])
        elif spans and "registry.db-wal>" in line:
            spans[-1][1] += "s" if re.search(r"sync\(.*= 0$", line) else "w"
        elif spans and "/out/events.jsonl>" in line:
            spans[-1][1] += "e"
    return [(name, re.sub(r"([we])\1+", r"\1", steps)) for name, steps in spans]


def test_an_end_is_synced_before_its_call_returns_and_that_is_the_cycles_only_sync():
    assert traced()[:6] == [
        ("reserve", "w"),
        ("complete", "ws"),
        ("reserve", "w"),
        ("abort", "ws"),
        ("reserve", "w"),
        ("fail", "ws"),
    ]


def test_the_history_is_synced_before_it_is_exported_or_sealed():
    assert traced()[6:8] == [("export", "se"), ("verify", "s")]


INSIDE_SQLITE = """
    import os, sys, onetake
    attempt = onetake.Registry(sys.argv[1]).reserve("p")
    try:
        attempt.complete(7)
    except onetake.StorageError:
        attempt.complete(7)
    print("acknowledged", flush=True)
"""


@pytest.mark.soak
@pytest.mark.parametrize(
    "fault",
    [
        "pwrite64:signal=KILL",
        "pwrite64:error=ENOSPC",
        "fdatasync,fsync:signal=KILL",
        "fdatasync,fsync:error=EIO",
    ],
)
def test_a_fault_at_any_of_sqlites_own_writes_and_syncs_loses_nothing(fault):
    need(shutil.which("strace"), "strace")
    calls, stride = fault.partition(":")[0], 1 if SOAK or "sync" in fault else 5
    for step in itertools.count(1, stride):
        Registry(location := f"results-{step}", items=["a"]).close()
        strace = ["strace", "-o", "trace", f"--trace={calls}", f"--inject={fault}:when={step}"]
        done = subprocess.run([*strace, *python(INSIDE_SQLITE, location)], capture_output=True)
        with Registry(location) as registry:
            if b"acknowledged" in done.stdout:
                assert rows(registry, "score", "canonical") == [(7, True)], step
            else:
                assert "KILL" in fault or b"StorageError" in done.stderr, done.stderr
            play_all(registry)
            assert registry.summary("p").completed == 1
            assert registry.verify().ok, step
        if not re.search("INJECTED|killed by", Path("trace").read_text()):
            break
    assert step > 1
