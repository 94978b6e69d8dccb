"""What the README and the tutorial of 0.2 told people to type still prints what they showed."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.processes import ROOT, cli
from tests.test_manual import blocks, follow

RELEASED = Path(__file__).with_name("examples_0_2")


@pytest.fixture
def puzzles(tmp_path):
    return shutil.copytree(ROOT / "examples" / "puzzles", tmp_path / "puzzles")


def test_the_readmes_commands_need_no_change(puzzles):
    follow(RELEASED / "README.md", puzzles)


def test_the_readmes_program_needs_no_change(tmp_path):
    (code,) = blocks(RELEASED / "README.md", "python")
    printed = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=tmp_path)
    assert float(printed) == pytest.approx(2 / 3)


def test_the_tutorial_needs_one_upgrade_step_which_is_to_allow_its_restart(puzzles, tmp_path):
    """One of its mazes fails first. The changelog's step for such a lead is `--allow KIND`."""
    compare = "compare results optimal greedy"
    released = (RELEASED / "tutorial.md").read_text("utf-8")
    upgraded = tmp_path / "tutorial.md"
    upgraded.write_text(released.replace(compare, f"{compare} --allow restarted"), "utf-8")
    follow(upgraded, puzzles)

    as_released = cli(*compare.split(), cwd=puzzles)
    assert "optimal is ahead, but" in as_released.stdout
    assert "--allow restarted" in as_released.stdout + as_released.stderr
