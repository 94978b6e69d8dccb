"""What users call a tool: a command, a script's path, a harness's marker."""

import os
import sys
from pathlib import Path

import pytest

import onetake
from tests.claims.support import ended_pid, granted, hand_written, markers, refused
from tests.support.processes import ONETAKE, cli, posix_only, python


@pytest.fixture
def programs(monkeypatch):
    """Each name on the PATH is a program that says it has started, and waits for a line."""
    Path("lib").mkdir()
    (folder := Path("bin").resolve()).mkdir()
    names = ("perl", "node", "tsx", "java", "julia", "python", "mpirun", "env", "novel")
    for path in (*(folder / name for name in names), Path("judge.pl"), Path("setup.js")):
        path.write_text("#!/bin/sh\necho ready; read line; exit 0\n")
        path.chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")


@posix_only("scripts that are programs")
@pytest.mark.usefixtures("programs")
class TestHold:
    @pytest.mark.parametrize(
        "line",
        [
            "perl -I lib judge.pl",
            "node --import tsx judge.ts",
            "java -classpath lib judge",
            "julia -t 4 judge.jl",
            "python -m torch.distributed.run --nproc_per_node 2 judge.py",
            "mpirun -npernode 1 ./judge.pl",
            "env MY-VAR=1 ./judge.pl",
        ],
    )
    def test_another_programs_option_does_not_let_a_script_run_twice(self, area, spawn, line):
        first = spawn([*ONETAKE, "hold", area, "--", *line.split()])
        assert first.hear() == "ready"
        cli("hold", area, "--", "perl", "judge.pl", status=75)
        assert first.finish()[1] == ""

    @pytest.mark.parametrize("line", ["novel -f judge.pl", "node --novel ./setup.js judge.pl"])
    def test_an_unclear_command_is_refused_until_it_is_named(self, area, line):
        done = cli("hold", area / "new", "--", *line.split(), status=2)
        assert (done.stdout, "--tool" in done.stderr, os.listdir(area)) == ("", True, [])
        assert cli("hold", area, "--tool", "judge", "--", *line.split()).stdout == "ready\n"

    @pytest.mark.parametrize("line", ["perl -I lib judge.pl", "novel -f judge.pl"])
    def test_a_live_run_with_a_hand_written_marker_is_not_taken_over(self, area, spawn, line):
        run = spawn(line.split())
        run.hear()
        hand_written(area, "judge", run.pid)
        refused(area)


@pytest.mark.parametrize("options", [["--slots", "0,1"], ["--slots", "2", "--slot-env", "GPU"]])
def test_slots_that_stand_for_devices_need_a_tool(area, options):
    assert "--tool" in cli("hold", area, *options, "--", *python("pass"), status=2).stderr


def test_a_count_of_runs_needs_none(area):
    assert cli("hold", area, "--slots", "2", "--", *python("pass")).stderr == ""


@pytest.mark.parametrize("slots", [None, 2])
def test_a_stale_marker_with_the_scripts_ending_is_taken_over_aloud(area, capsys, slots):
    hand_written(area, "judge.py", pid := ended_pid())
    assert granted(area, slots=slots).took_over.pid == pid
    assert "judge.py.running" in capsys.readouterr().err
    assert markers(area) == {}


@pytest.mark.parametrize("kind", [str, Path])
@pytest.mark.parametrize("script", ["tools/judge.py", "judge/__main__.py", "bin/judge"])
def test_a_scripts_path_names_its_tool(area, kind, script):
    Path(script).parent.mkdir()
    Path(script).touch()
    with onetake.claim_area(area, kind(os.path.abspath(script))) as claim:
        assert claim.tool == "judge"
        refused(area, kind(script))


def test_a_script_can_claim_under_its_own_file(area):
    code = "import sys, onetake; print(onetake.claim_area(sys.argv[1], __file__).marker.name)"
    Path("judge.py").write_text(code)
    done = cli("hold", "outer", "--", sys.executable, "judge.py", area)
    assert done.stdout == "judge.running\n"


def test_clearing_by_a_scripts_path_stays_in_the_area(area):
    (outside := Path("judge.py.running")).touch()
    (area / "judge.py.running").touch()
    cli("clear", area, "--tool", os.path.abspath("judge.py"))
    assert (markers(area), outside.exists()) == ({}, True)
