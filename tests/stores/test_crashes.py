"""A real process dies, or is told that the disk has failed, at every file and database step."""

import shutil
from pathlib import Path

import pytest

import onetake
from onetake import Registry
from tests.support.crashes import FAULTS, at_every_step
from tests.support.workers import play, play_all, rows, tree

pytestmark = [pytest.mark.soak, pytest.mark.parametrize("fault", FAULTS)]

ITEMS = ["a", "b"]
PRELUDE = """
import onetake, onetake.registry, onetake.stores.sqlite.store, onetake.importing
import contextlib, encodings.utf_8_sig
@contextlib.contextmanager
def struck():
    try:
        with sabotaged():
            yield
    except onetake.OnetakeError:
        print("refused")
    else:
        print("acknowledged")
"""
OPENED = "registry = onetake.Registry('results')\nwith struck():\n    "


def struck_runs(code, fault, prepare=lambda folder: None, **options):
    """Each run that was struck. A failed disk is reported as onetake's error, or survived."""
    (scene := Path("scene")).mkdir()
    prepare(scene)

    def copy_scene(folder):
        shutil.copytree(scene, folder, dirs_exist_ok=True)

    for run in at_every_step(PRELUDE + code, fault, copy_scene, **options):
        assert fault == "kill" or run.status == 0, f"{run.step}\n{run.err}"
        yield run


def made(folder):
    Registry(folder / "results", items=ITEMS).close()


def played(folder):
    with Registry(folder / "results", items=ITEMS) as registry:
        play(registry, item="a")
        registry.export(folder / "out")
        play(registry, item="b")


def finish(run):
    """The next run, unaided: it completes the pool, and returns the history that it found."""
    with Registry(run.folder / "results", items=ITEMS) as registry:
        found = rows(registry, "status", "score")
        play_all(registry)
        canonical = sorted(each.item for each in registry.history("p") if each.canonical)
        assert canonical == ITEMS, run.step
        assert registry.verify().problems == (), run.step
        assert "running" not in [status for (status,) in rows(registry, "status")], run.step
    return found


def test_first_set_up_that_is_cut_short_is_finished_by_the_next_run(fault):
    code = "with struck():\n    onetake.Registry('results', items=['a', 'b']).close()"
    for run in struck_runs(code, fault):
        assert finish(run) == []


def test_a_reservation_that_is_cut_short_leaves_the_item_eligible(fault):
    code = OPENED + "registry.reserve('p')"
    for run in struck_runs(code, fault, made):
        assert finish(run) == [("running", None)] or "acknowledged" not in run.out, run.step


def test_a_completion_that_is_cut_short_is_whole_or_absent(fault):
    code = """
attempt = onetake.Registry('results').reserve('p')
with struck():
    attempt.complete(7)
"""
    outcomes = set()
    for run in struck_runs(code, fault, made):
        outcomes.add(found := tuple(finish(run)))
        assert found == (("completed", 7),) or "acknowledged" not in run.out, run.step
    assert outcomes <= {(("completed", 7),), (("running", None),)}


def test_a_refused_complete_may_be_repeated(fault):
    code = """
attempt = onetake.Registry('results', export='out').reserve('p')
with struck():
    attempt.complete(7)
if attempt.status == "running":
    attempt.complete(7)
"""
    for run in struck_runs(code, fault, made):
        assert finish(run) == [("completed", 7)] or fault == "kill", run.step
        Registry(run.folder / "results", export=run.folder / "out").close()
        assert onetake.verify(run.folder / "out").ok, run.step


def test_a_recovery_that_is_cut_short_is_finished_by_the_next_run(fault):
    def crashed(folder):
        with Registry(folder / "first", items=ITEMS) as registry:
            registry.reserve("p")
            registry.export(folder / "out")
        onetake.restore(folder / "out", folder / "results")  # a running attempt with no worker

    code = OPENED + "registry.reserve('p')"
    for run in struck_runs(code, fault, crashed):
        finish(run)
        with Registry(run.folder / "results") as registry:
            assert registry.history()[0].status == "abandoned", run.step


def test_an_import_that_is_cut_short_is_all_or_nothing(fault):
    def to_import(folder):
        made(folder)
        (folder / "old.csv").write_text("id,score\na,1\nb,0\nb,1\n")

    code = OPENED + "registry.import_results('old.csv')"
    for run in struck_runs(code, fault, to_import):
        with Registry(run.folder / "results") as registry:
            assert len(registry.history()) in ((3,) if "acknowledged" in run.out else (0, 3))
            registry.import_results(run.folder / "old.csv")
            assert rows(registry, "score") == [(1,), (0,), (1,)], run.step
            assert registry.verify().ok, run.step


def test_an_export_that_is_cut_short_is_mended_by_the_next(fault):
    code = OPENED + "registry.export('out')"
    for run in struck_runs(code, fault, played):
        assert "acknowledged" not in run.out or onetake.verify(run.folder / "out").ok, run.step
        with Registry(run.folder / "results") as registry:
            registry.export(run.folder / "out")
            registry.export(run.folder / "unbroken")
        assert tree(run.folder / "out") == tree(run.folder / "unbroken"), run.step


def test_a_restore_that_is_cut_short_can_be_repeated(fault):
    code = "import onetake.evidence.locations\nwith struck():\n    onetake.restore('out', 'copy')"
    for run in struck_runs(code, fault, played):
        seal = onetake.restore(run.folder / "out", run.folder / "copy").seal
        assert onetake.verify(run.folder / "copy").seal == seal, run.step


def test_a_merge_that_is_cut_short_is_all_or_nothing_and_can_be_repeated(fault):
    def diverged(folder):
        played(folder)
        with Registry(folder / "results") as registry:
            registry.add(["c"])
            registry.retire("c", "only for pool.jsonl to change")
        with Registry(folder / "theirs", export=folder / "out") as theirs:
            play(theirs, item="b", score=2)

    code = "import onetake.evidence.merge\nwith struck():\n    onetake.merge('results', 'out')"
    for run in struck_runs(code, fault, diverged, thinned=True):
        results, out = run.folder / "results", run.folder / "out"
        with Registry(results) as registry:
            assert rows(registry, "score") in ([(1,), (1,)], [(1,), (2,), (1,)]), run.step
            assert registry.verify().ok, run.step
        seal = onetake.merge(results, out).seal
        kept = onetake.verify(run.folder / "theirs").seal
        assert onetake.verify(out, seal=kept).seal == onetake.verify(results).seal == seal, run.step
        assert finish(run) == [("completed", 1), ("completed", 2), ("completed", 1)], run.step
