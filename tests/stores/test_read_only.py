"""A registry that cannot be written is read through a copy, and left as it is."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

import onetake
from onetake import Registry, StorageError
from tests.compatibility import test_version1, test_version2
from tests.support.machines import become
from tests.support.processes import ROOT, linux_only, need, python
from tests.support.workers import hold, play, tree_with_times


@pytest.fixture
def read_only(monkeypatch):
    """Call it to have every registry seem so. Root may write anywhere, whatever the mode."""
    return lambda: monkeypatch.setattr("onetake.stores.sqlite.copied.can_write", lambda _: False)


@pytest.mark.parametrize(("version", "seal"), [(1, test_version1.SEAL), (2, test_version2.SEAL)])
def test_an_older_one_is_read_whole_and_not_migrated(version, seal, read_only):
    stored = Path(shutil.copytree(ROOT / f"tests/compatibility/version{version}", "stored"))
    before = tree_with_times(stored)
    read_only()
    with Registry(stored / "results") as registry, onetake.open_export(stored / "export") as export:
        assert registry.verify().seal == registry.export("out").seal == seal
        assert registry.judgements() == export.judgements()
        assert registry.summary("human") == export.summary("human")
        for write in (Registry.upgrade, play, lambda registry: registry.add(["new"])):
            with pytest.raises(StorageError, match="can only read it"):
                write(registry)
    assert tree_with_times(stored) == before


def test_results_that_are_still_in_the_log_are_read(spawn, read_only):
    Registry("results", items=["a"]).close()
    worker = hold(spawn, "results")
    worker.say("attempt.complete(5); input('done\\n')")
    assert worker.hear() == "done"
    worker.crash()
    assert Path("results/registry.db-wal").stat().st_size
    read_only()
    with Registry("results") as registry:
        assert registry.summary("p").first.mean == 5


def test_a_copy_gives_no_figure_once_the_original_has_changed(read_only):
    with Registry("results", items=["a"]) as owner:
        read_only()
        with Registry("results") as reader:
            assert reader.history() == []
            play(owner)
            with pytest.raises(StorageError, match="has changed since"):
                reader.history()


def test_damage_is_found_in_the_copy(read_only):
    Registry("results", items=["a"]).close()
    with open("results/registry.db", "r+b") as file:
        file.seek(4096)
        file.write(b"\xff" * 8192)
    read_only()
    assert [problem.kind for problem in onetake.verify("results").problems] == ["database"]


@linux_only("root's way of becoming another account")
def test_another_account_reads_it_and_makes_no_file_that_would_lock_the_owner_out(spawn):
    need(os.geteuid() == 0, "root, to act as a second account")
    code = """
        import sys, onetake
        exec(sys.argv[2])
        print(*(item.id for item in onetake.Registry(sys.argv[1]).items()))
    """
    with tempfile.TemporaryDirectory() as folder:
        Registry(folder, items=["a"]).close()
        os.chmod(folder, 0o777)
        before = tree_with_times(Path(folder))
        assert spawn(python(code, folder, become(65534))).finish()[0] == "a\n"
        assert tree_with_times(Path(folder)) == before
