"""A command is one tool, whatever starts it."""

import shlex
import sys
from pathlib import Path

import pytest

import onetake
from onetake.claims.command_lines import runs_tool, tool_of
from tests.claims.support import markers, refused
from tests.support import ONETAKE, cli, linux_only, posix_only

LAUNCHERS = [
    *("nice", "/usr/bin/nice -n 5", "nice -n -5", "nice -10", "nice --adjustment 3", "nohup"),
    *("timeout 1h", "timeout -k 5 -sKILL --foreground 1h", "gtimeout --signal=INT -- 10"),
    *("env X=1", "env -i -u HOME X=a/b.sh Y=", "env - X=1", "sudo -Eu ana X=1", "doas -u ana"),
    *("uv run", "uv run --with x -p 3.12 --no-sync", "uv -q --directory d run --frozen --"),
    *("poetry run", "poetry -C d run", "conda run -n e --no-capture-output", "pixi run -e gpu"),
    *("micromamba run -p /e", "pdm run", "pipenv run", "hatch run", "UV.EXE run", "bundle exec"),
    *("xvfb-run -a -s '-screen 0 1x1x8'", "stdbuf -oL -e 0", "taskset -c 0-3", "taskset 0x3"),
    *("ionice -c2 -n 7", "time -v -o log", "setsid -w", "chrt -f 10", "flock -w 5 /tmp/lock"),
    *("numactl -N 0 -l", "caffeinate -i", "srun -N1 --gres gpu:1 --exclusive", "mpirun -np 4"),
    *("torchrun --nproc_per_node 2 --standalone", "accelerate launch --num_processes=2"),
    *("python -m coverage run -p", "python -m cProfile -o out", "python -m uv run"),
    "nohup nice -n 5 ionice -c 3 timeout 1h env X=1 uv run --with x",
]


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_launcher_does_not_name_the_tool(launcher):
    for command in ("./backup.sh -n 1", "python -u backup.py x", "backup --all"):
        assert tool_of(shlex.split(f"{launcher} {command}")) == "backup"
        assert runs_tool(shlex.split(f"{launcher} {command}"), "backup")


@pytest.mark.parametrize(
    ("line", "tool"),
    [
        ("uv run -m tools.backup", "backup"),
        ("coverage run -m backup", "backup"),
        ("uvx --from kit backup@1.2", "backup"),
        ("bash -c './backup.sh --all'", "backup"),
        ("sh -ec 'X=1 exec nice python backup.py'", "backup"),
        ("sh -c './backup.sh && ./clean.sh'", "sh"),
        ("uv sync --frozen", "uv"),
        ("env X=1", "env"),
        ("timeout", "timeout"),
        ("nice -n", "nice"),
        ("python time.py data", "time"),
        ("./timeout.sh 5 data", "timeout"),
        ("uv run --novel today backup.py", "uv"),
        ("nice uv run --novel today backup.py", "uv"),
    ],
)
def test_only_a_command_that_can_be_told_for_sure_names_the_tool(line, tool):
    assert tool_of(shlex.split(line)) == tool


@posix_only("nice")
class TestHold:
    @pytest.fixture(autouse=True)
    def _scripts(self):
        for name in ("backup.sh", "clean.sh", ".hidden"):
            Path(name).write_text("#!/bin/sh\necho ready; read line; exit 0\n")
            Path(name).chmod(0o755)

    @pytest.fixture
    def start(self, spawn, area):
        def started(*words):
            child = spawn([*ONETAKE, "hold", area, *words])
            assert child.hear() == "ready"
            return child

        return started

    def test_one_script_is_one_tool_and_two_scripts_are_two(self, area, start):
        start("--", "nice", "./backup.sh")
        assert list(markers(area)) == ["backup.running"]
        cli("hold", area, "--", "./backup.sh", status=75)
        cli("hold", area, "--", "env", "X=1", "nohup", "./backup.sh", status=75)
        cli("hold", area, "--", "nice", "./clean.sh")

    def test_a_run_that_is_named_after_its_launcher_still_keeps_its_command_out(self, area, start):
        old = start("--tool", "nice", "--", "nice", "./backup.sh")
        err = cli("hold", area, "--", "nice", "./backup.sh", status=75).stderr
        assert f"pid {old.pid}" in err
        cli("hold", area, "--", "nice", "./clean.sh")

    @linux_only("anchors")
    def test_a_run_that_would_be_named_after_its_launcher_is_still_kept_out(self, area, start):
        new = start("--", "nice", "./backup.sh")
        assert f"pid {new.pid}" in refused(area, "nice")
        new.finish()
        onetake.claim_area(area, "nice").release()

    def test_a_launched_script_may_still_claim_the_area_itself(self, area, start):
        Path("judge.py").write_text(
            "import sys, onetake\nonetake.claim_area(sys.argv[1], 'judge')\n"
            "try: onetake.claim_area(sys.argv[1], 'judge', wait=float('inf'))\n"
            "except onetake.AreaHeld: print('ready', flush=True)\nsys.stdin.read()"
        )
        child = start("--", "nice", sys.executable, "judge.py", area)
        refused(area, "judge")
        child.finish()
        assert markers(area) == {}

    def test_a_command_that_cannot_name_a_tool_leaves_that_to_its_launcher(self, area, start):
        start("--", "nice", "./.hidden")
        assert list(markers(area)) == ["nice.running"]

    def test_an_option_that_hides_the_command_is_reported(self, area):
        err = cli("hold", area, "--", "env", "-S", "./backup.sh now").stderr
        assert "the tool is named env" in err
        assert "--tool" in err
