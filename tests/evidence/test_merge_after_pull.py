"""Merging an export that a git pull left in conflict."""

import re
import shutil

import pytest

import onetake
from onetake import InputError
from tests.support.clones import clones_of, is_refused
from tests.support.processes import cli
from tests.support.workers import play, rows


@pytest.fixture
def diverged(tmp_path):
    """A clone that has committed two attempts, and another that has pushed one."""
    ours, theirs = clones_of(tmp_path, 2, lambda clone: clone.open(items=list("abc")).close())
    for clone, item, score in ((theirs, "a", 0.25), (ours, "a", 0.75), (ours, "b", 1)):
        with clone.open() as registry:
            play(registry, item=item, score=score)
        clone.commit()
    theirs.git("push")
    return ours, onetake.verify(theirs.evidence).seal


@pytest.mark.parametrize("how", ["--no-rebase", "--rebase"])
def test_in_a_conflicted_pull_the_side_that_was_pulled_is_kept(diverged, how):
    clone, pushed = diverged
    assert not clone.pull(how)
    head = clone.git("rev-parse", "HEAD").stdout
    for command in (
        ["summary", "evidence"],
        ["add", "results", "--items", "-", "--export", "evidence"],
    ):
        told = cli(*command, cwd=clone.folder, status=2, input="d").stderr
        assert told.rstrip().endswith("Run: onetake merge results evidence")
    assert "Run: onetake merge" in cli("verify", "evidence", cwd=clone.folder, status=1).stdout

    told = cli("merge", "results", "evidence", cwd=clone.folder).stdout

    with clone.open() as registry:
        kept, other = registry.history(item="a")
    assert [line.split()[3:6] for line in told.splitlines() if line.startswith("p ")] == [
        ["counts", "0.25", kept.ended],
        ["left", "out", "0.75"],
    ]
    assert other.ended in told
    assert "`git add evidence`" in told
    assert re.match(r"The history of origin/\w+ is kept", told)
    assert clone.git("rev-parse", "HEAD").stdout == head
    seal = onetake.verify(clone.evidence, seal=pushed).seal
    assert seal == clone.merge().seal == onetake.verify(clone.location).seal


@pytest.mark.parametrize("how", ["--no-rebase", "--rebase"])
def test_what_was_committed_comes_along_even_if_the_registry_lacks_it(diverged, how):
    clone, _ = diverged
    shutil.rmtree(clone.location)
    onetake.restore(clone.folder.parent / "first/evidence", clone.location)
    clone.sync(how)
    with clone.open() as registry:
        assert rows(registry, "score") == [(0.25,), (0.75,), (1,)]


def test_work_that_was_stashed_over_a_pull_goes_on_top(diverged):
    clone, pushed = diverged
    clone.git("reset", "HEAD~2")
    clone.pull("--rebase", "--autostash")
    assert clone.merge().attempts == 2
    assert onetake.verify(clone.evidence, seal=pushed).ok


ADD, COMMIT = "add evidence", "commit --no-edit"
MISTAKES = {
    "markers added": ["pull --no-rebase", ADD],
    "markers added in a rebase": ["pull --rebase", ADD],
    "markers committed": ["pull --no-rebase", ADD, COMMIT],
    "markers pushed": ["pull --no-rebase", ADD, COMMIT, "push"],
    "mine kept": ["pull --no-rebase", "checkout --ours evidence", ADD, COMMIT],
    "mine kept in a rebase": ["pull --rebase", "checkout --theirs evidence", ADD],
    "theirs kept": ["pull --no-rebase", "checkout --theirs evidence", ADD, COMMIT],
    "aborted after a merge": ["pull --rebase", None, ADD, "rebase --abort"],
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_conflict_that_was_resolved_wrongly_is_mended(diverged, mistake):
    clone, pushed = diverged
    for step in MISTAKES[mistake]:
        clone.git(*step.split(), check="pull" not in step) if step else clone.merge()
    clone.merge()
    assert onetake.verify(clone.evidence, seal=pushed).ok
    with clone.open() as registry:
        assert rows(registry, "score", "canonical") == [(0.25, True), (0.75, False), (1, True)]


def test_a_conflict_can_be_merged_without_a_registry(diverged):
    clone, _ = diverged
    shutil.rmtree(clone.location)
    with pytest.raises(InputError, match="`onetake restore` an export"):
        clone.merge()
    clone.pull("--no-rebase")
    assert clone.merge(dry_run=True).attempts == 2
    assert not clone.location.exists()
    assert clone.merge().seal == onetake.verify(clone.location).seal


def test_markers_outside_git_are_refused(diverged):
    clone, _ = diverged
    clone.pull("--no-rebase")
    shutil.copytree(clone.evidence, "evidence")
    shutil.copytree(clone.location, "results")
    assert is_refused(InputError, "git checkout COMMIT -- evidence")
