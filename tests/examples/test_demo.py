import re
import subprocess
import sys
from pathlib import Path

from tests.runner.support import history
from tests.support.processes import ROOT


def demo(*args):
    command = [sys.executable, ROOT / "examples" / "demo.py", *args]
    return subprocess.run(command, capture_output=True, encoding="utf-8")


def test_the_demo_recovers_from_a_kill_and_reports_in_a_folder_that_it_has_used_before():
    Path("demo/results").mkdir(parents=True)
    Path("demo/results/registry.db").write_text("left by an earlier demo")
    Path("demo/.onetake-demo").touch()
    done = demo()
    assert done.returncode == 0, done.stdout + done.stderr
    assert "$ kill -9" in done.stdout
    assert "abandoned" in done.stdout
    assert "20/20" in done.stdout
    for name in ("greedy", "optimal"):
        attempts = history("demo/results", name)
        completed = [each.item for each in attempts if each.status == "completed"]
        assert len(completed) == len(set(completed)) == 20
    assert "optimal is better than greedy." in done.stdout
    report = Path("demo/report.html").read_text(encoding="utf-8")
    assert '<rect class="abandoned"' in report
    assert re.search(r"^seal: (.*)", done.stdout, re.MULTILINE)[1] in report


def test_the_demo_never_clears_a_folder_that_is_not_its_own():
    Path("mine").mkdir()
    Path("mine/thesis.txt").touch()
    assert "holds something else" in demo("mine").stderr
    assert [path.name for path in Path("mine").iterdir()] == ["thesis.txt"]
