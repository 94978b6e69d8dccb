"""A command is one tool, whatever starts it."""

import os
import shlex
import sys
from pathlib import Path

import pytest

from onetake.claims.command_lines import runs_tool, tool_of
from onetake.errors import InputError
from tests.claims.support import markers, refused
from tests.support.processes import ONETAKE, cli, posix_only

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
    *("env MY-VAR=1", "mpirun -npernode 1 --novel x", "python -m torch.distributed.run --nnodes 1"),
    *("sudo -E", "srun --novel", "srun --novel -p gpu", "flock lock", "uv run --no-novel"),
    "nohup nice -n 5 ionice -c 3 timeout 1h env X=1 uv run --with x",
]


@pytest.fixture(autouse=True)
def _files(monkeypatch, tmp_path):
    """A folder `lib`, a few scripts, and the program `backup` on the PATH."""
    for folder in ("lib", "bin"):
        Path(folder).mkdir()
    for name in ("backup.py", "data.py", "data.txt", "plain", "bin/backup", "bin/backup.exe"):
        Path(name).touch(0o755 if "bin" in name else 0o644)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")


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
        ("sh -c 'cd tools && ./backup.sh'", "backup"),
        ("bash -c '. ./env.sh; X=a.py; nice python -m backup 2>&1 | tee log'", "backup"),
        ("uv sync --frozen", "uv"),
        ("env X=1", "env"),
        ("timeout", "timeout"),
        ("nice -n", "nice"),
        ("python time.py data", "time"),
        ("./timeout.sh 5 data", "timeout"),
        ("sh -c 'python -m tools.backup > log 2>&1'", "backup"),
        ("bash -o pipefail -c 'cat a | sort'", "bash"),
        ("cmd /c backup.bat now", "backup"),
        ("flock lock -c './backup.sh now'", "backup"),
        ("python -X dev -c pass backup.py", "python"),
        ("python -Bmbackup data.py", "backup"),
        ("python -u backup.py data.py", "backup"),
        ("python -X importtime plain data.txt", "plain"),
        ("perl -w plain data.txt", "plain"),
        ("perl -I lib -w backup.pl --in data.txt", "backup"),
        ("ruby -E utf-8 -C lib backup.rb", "backup"),
        ("bash -e backup.sh data.txt", "backup"),
        ("node --require ./setup.js --max-old-space-size 4096 backup.js", "backup"),
        ("java --module-path a.jar -Xmx4g Backup data.txt", "Backup"),
        ("java -ea -jar backup.jar data.txt", "backup"),
        ("java -ea Backup.java data", "Backup"),
        ("php -d a=1 backup.php", "backup"),
        ("deno run --allow-net backup.ts", "backup"),
        ("julia --threads auto backup.jl", "backup"),
        ("env -C elsewhere ./backup.sh data.py", "backup"),
        ("sudo -E backup --with python", "backup"),
        ("uv run --env-file .env --index https://host/simple backup.py", "backup"),
        ("bash -x backup.sh data.py", "backup"),
        ("poetry run unseen --all", "unseen"),
        ("./plain data.py", "plain"),
        ("docker run image python elsewhere.py", "docker"),
        ("rsync backup.py host:", "rsync"),
        ("onetake run results -- python backup.py", "onetake"),
    ],
)
def test_only_a_command_that_can_be_told_for_sure_names_the_tool(line, tool):
    assert tool_of(shlex.split(line)) == tool
    assert runs_tool(shlex.split(line), tool)


@pytest.mark.parametrize(
    "line",
    [
        *("novel -f backup.py", "nice novel python backup.py", "novel python -m backup"),
        *("python -m novel backup.py", "su -c 'python backup.py now'", "env -S 'python backup.py'"),
        *("novel bin/backup", "uv run --novel lib backup"),
        *("sh -c './backup.sh && ./clean.sh'", "sh -c 'cd .; novel backup.py; ./clean.sh'"),
        *("node --novel ./setup.js backup.js", "uv run --novel backup data.py"),
        *("java -novel backup data", "mpirun --mca btl self backup", "sh -c '$PYTHON backup.py'"),
    ],
)
def test_an_unclear_command_asks_for_a_name_and_may_be_the_live_tool(line):
    with pytest.raises(InputError, match="--tool"):
        tool_of(shlex.split(line))
    assert runs_tool(shlex.split(line), "backup")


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

    def test_a_command_that_cannot_name_a_tool_asks_for_a_name(self, area):
        assert "--tool" in cli("hold", area, "--", "nice", "./.hidden", status=2).stderr
