import itertools
import shlex
import sys
import typing

import pytest

import onetake
from onetake.claims.command_lines import runs_tool, tool_of
from onetake.claims.liveness import Facts, Listed, liveness
from tests.claims.support import ended_pid, granted, hand_written, refused, unlocked_copy

EVERY = [Facts(*f) for f in itertools.product(*[(False, True)] * 4, typing.get_args(Listed))]


def test_a_held_lock_is_live_whatever_else_is_known():
    assert {liveness(facts).state for facts in EVERY if facts.locked} == {"live"}


def test_a_takeover_needs_both_witnesses_and_no_doubt():
    assert {facts for facts in EVERY if liveness(facts).state == "stale"} == {
        Facts(False, True, True, False, process)
        for process in ("ended", "something else", "another tool")
    }


@pytest.mark.parametrize(
    "line",
    [
        "py judge.py",
        "py -3.12 judge.py area",
        "python -m judge",
        "python3.11 -u -X dev -W error tools/judge.py",
        "python -Bm tools.judge",
        "python tools/judge/__main__.py",
        "./judge --all",
        r"'C:\Python312\python.exe' 'C:\my tools\Judge.PY'",
        r"'C:\venv\Scripts\judge.exe'",
        "bash -e judge.sh",
        "sh -c 'cd tools && python judge.py'",
        "pwsh -ExecutionPolicy Bypass -File judge.ps1",
        "uv run --with numpy judge.py",
        "python -m pdb judge.py",
        "'python judge.py'",
        "python -c 'import time; time.sleep(60)' judge.py",
        "python -uc pass --as tools/judge",
        "python -c 'import time; time.sleep(60)  # judge.py'",
        "python -c 'from tools.judge import main; main()'",
        "python -c 'import sys, judge; judge.main()'",
        "python - judge.py",
        "perl -e 'sleep 60' judge.pl",
        "node --eval 'setInterval(f, 9)' judge",
        "xvfb-run -a python -c pass judge.py",
    ],
)
def test_these_run_the_tool(line):
    assert runs_tool(shlex.split(line), "judge")


@pytest.mark.parametrize(
    "line",
    [
        "",
        "python",
        "python prejudge.py",
        "python judge_all.py",
        "python score.py judge.py",
        "python judge/score.py",
        "python -m judge.score",
        "python -c judge",
        "python -c 'import prejudge' prejudge.py",
        "vim judge.py",
        "tail -f judge.py",
        "sh backup.sh judge.py",
    ],
)
def test_these_do_not(line):
    assert not runs_tool(shlex.split(line), "judge")


@pytest.mark.parametrize(
    ("line", "tool"),
    [
        ("python -u tools/judge.py x", "judge"),
        ("python -m tools.judge", "judge"),
        ("python -c pass", "python"),
        ("sh -c 'make all'", "make"),
        ("sh -c 'make && make test'", "sh"),
        ("/usr/bin/make all", "make"),
        ("node --require x score.mjs", "score"),
    ],
)
def test_a_command_is_named_after_what_it_runs(line, tool):
    assert tool_of(shlex.split(line)) == tool


@pytest.mark.parametrize(
    ("words", "live"),
    [
        (["judge.py"], True),
        (["-m", "judge"], True),
        (["-c", "import prejudge", "judge.py"], True),
        (["prejudge.py", "judge.py"], False),
    ],
)
def test_a_hand_written_marker_is_judged_by_a_real_command_line(area, spawn, tmp_path, words, live):
    for name in ("judge.py", "prejudge.py"):
        (tmp_path / name).write_text("import os; print(os.getpid(), flush=True); input()")
    hand_written(area, "judge", int(spawn([sys.executable, *words]).hear()))
    assert onetake.holders(area)[0].state == ("live" if live else "stale")
    (refused if live else granted)(area)


@pytest.mark.parametrize(("folder", "state"), [("Dropbox", "unknown"), ("plain", "stale")])
def test_another_machines_marker_in_a_synced_folder_is_doubt(area, folder, state):
    with onetake.claim_area(area, "judge") as claim:
        copy = area.with_name(folder) / "judge.running"
        unlocked_copy(claim.marker, copy, boot="earlier", pid=ended_pid())
        assert onetake.holders(copy.parent)[0].state == "stale"
        unlocked_copy(claim.marker, copy, boot="other", machine="other")
        assert onetake.holders(copy.parent)[0].state == state
