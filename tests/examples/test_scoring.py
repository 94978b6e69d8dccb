import json
import os
import runpy
import shutil
from pathlib import Path

import pytest

from onetake.testing import live_claim
from tests.support.processes import ROOT

EXAMPLE = ROOT / "examples" / "scoring"
FOLDERS = {"judge": "bundles", "score": "scores", "security": "findings"}


@pytest.fixture
def area():
    shutil.copytree(EXAMPLE / "area" / "trials", "area/trials", ignore=lambda *_: ["graded"])
    return Path("area")


def main(tool, *args):
    return runpy.run_path(str(EXAMPLE / f"{tool}.py"))["main"]([*map(str, args)])


def contents(area):
    return {p: p.is_file() and p.read_bytes() for p in area.rglob("*") if p.name[0] != "."}


@pytest.mark.parametrize("tool", FOLDERS)
def test_each_tool_is_refused_by_a_live_claim_and_builds_nothing(area, tool, capsys):
    (area / FOLDERS[tool]).mkdir()
    (area / FOLDERS[tool] / "in-progress").write_text("the first run's work")
    with live_claim(area, tool) as live:
        before = contents(area)
        assert main(tool, area) == 75
        assert contents(area) == before
    assert f"pid {live.pid}" in capsys.readouterr().err


@pytest.mark.parametrize("tool", FOLDERS)
def test_each_tool_rebuilds_its_folder_beside_another(area, tool):
    (area / FOLDERS[tool]).mkdir()
    (area / FOLDERS[tool] / "old").touch()
    other = "judge" if tool != "judge" else "score"
    with live_claim(area, other, reads=["trials"], writes=[FOLDERS[other]]):
        assert main(tool, area) == 0
    assert sorted(path.stem for path in (area / FOLDERS[tool]).iterdir()) == ["t1", "t2"]
    assert list(area.glob("*.running")) == []


def test_the_tools_do_their_work(area):
    assert [main(tool, area) for tool in FOLDERS] == [0, 0, 0]
    assert "FAIL a difference" in (area / "bundles/t1.txt").read_text()
    assert json.loads((area / "scores/t1.json").read_text()) == {"passed": 2, "of": 3}
    assert (area / "findings/t2.txt").read_text() == "2: return eval(text)\n"


def test_a_rescore_is_refused_while_the_judge_reads_that_trial_and_allowed_for_another(
    area, capsys
):
    with live_claim(area, "judge", reads=["trials/t1"], writes=["bundles"]) as judge:
        before = contents(area)
        assert main("score", area, "--rescore", "t1") == 75
        assert contents(area) == before
        assert main("score", area, "--rescore", "t2") == 0
    assert os.listdir(area / "trials/t2/graded") == ["grade.json"]
    refusal = capsys.readouterr().err
    assert "judge reads trials/t1" in refusal
    assert f"pid {judge.pid}" in refusal
