"""An export of version 2 that was made after a script was edited, and again after a commit."""

import shutil
from pathlib import Path

import pytest

import onetake
from onetake import Registry
from tests.support.processes import cli
from tests.support.workers import rows, tree

SEAL = "10:3e27333ee6f5830f09343c002510dae357c514b973d686b0431376110748c0cf"


@pytest.fixture
def export(tmp_path):
    return shutil.copytree(
        Path(__file__).with_name("changed_conditions") / "export", tmp_path / "e"
    )


def test_it_verifies_and_is_read(export):
    assert onetake.verify(export).seal == SEAL
    with onetake.open_export(export) as evidence:
        summary = evidence.summary("human")
    assert (summary.completed, summary.condition_changes) == (3, 2)
    assert "3/3 items completed" in cli("summary", export).stdout


def test_it_restores_and_is_exported_alike(export):
    assert onetake.restore(export, "results").seal == SEAL
    with Registry("results") as registry:
        assert rows(registry, "item", "score") == [("a", 1), ("b", 1), ("c", 1)]
        registry.export("again")
    assert tree(Path("again")) == tree(export)


@pytest.mark.parametrize("count", [0, 1, 3])
def test_another_count_of_changes_does_not_verify(export, count):
    summary, key = export / "summary.json", b'"condition_changes": '
    summary.write_bytes(summary.read_bytes().replace(key + b"2", key + b"%d" % count))
    (problem,) = onetake.verify(export).problems
    assert problem.message == "summary.json is not what the attempts add up to"
