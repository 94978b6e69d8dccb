"""Which history a merge keeps: that of the remote's default branch, or the one that is named."""

import json
import shutil

import pytest

import onetake
from onetake import InputError
from tests.support.clones import Clone
from tests.support.processes import cli, python
from tests.support.workers import play, rows, tree

MAIN_COUNTS = [("m1", 3, True), ("m1", 20, False), ("m2", 7, True)]
TOPIC_COUNTS = [("m1", 20, True), ("m2", 7, True), ("m1", 3, False)]


class Project(Clone):
    """A clone on the default branch, where m1 scored 3. On `topic`, m1 scored 20 and m2 7."""

    def __init__(self, folder, main="main", remote="origin"):
        author = Clone(folder / "author")
        author.folder.mkdir()
        self.author, self.remote = author, folder / "remote"
        author.git("init", "-b", main)
        (author.folder / ".gitignore").write_text("results\n")
        author.open(items=["m1", "m2", "m3", "m4"]).close()
        author.commit()
        author.git("checkout", "-b", "topic")
        plays(author, m1=20)
        self.topic_seal = plays(author, m2=7)
        switch(author, main)
        self.main_seal = plays(author, m1=3)
        author.git("clone", "--bare", ".", self.remote)
        author.git("clone", "-o", remote, self.remote, folder / "clone")
        super().__init__(folder / "clone")
        self.open().close()


def plays(clone, **scores):
    with clone.open() as registry:
        for item, score in scores.items():
            play(registry, item=item, score=score)
    clone.commit()
    return onetake.verify(clone.evidence).seal


def switch(clone, *words):
    """Check out a branch, and make the registry that someone who works on it has."""
    clone.git("checkout", *words)
    shutil.rmtree(clone.location, ignore_errors=True)
    clone.open().close()


def conflict(clone, command):
    assert b"CONFLICT" in clone.git(*command.split(), check=False).stdout


def history(clone, seal):
    """The attempts, given that `seal` still holds in the export and in the registry."""
    assert onetake.verify(clone.evidence, seal=seal).ok
    assert onetake.verify(clone.evidence).seal == onetake.verify(clone.location).seal
    with clone.open() as registry:
        return rows(registry, "item", "score", "canonical")


def asks(clone, **options):
    """The refusal's text, given that it changed nothing."""
    before = tree(clone.evidence), onetake.verify(clone.location).seal
    with pytest.raises(InputError, match="--keep") as refusal:
        clone.merge(**options)
    assert (tree(clone.evidence), onetake.verify(clone.location).seal) == before
    return str(refusal.value)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


COMBINED = {
    "merge on main": ("main", "merge origin/topic"),
    "squash on main": ("main", "merge --squash origin/topic"),
    "pull on main": ("main", "pull --no-rebase origin topic"),
    "cherry-pick on main": ("main", "cherry-pick origin/topic"),
    "main rebased on the topic": ("main", "rebase origin/topic"),
    "merge on the topic": ("topic", "merge origin/main"),
    "squash on the topic": ("topic", "merge --squash origin/main"),
    "cherry-pick on the topic": ("topic", "cherry-pick origin/main"),
    "rebase": ("topic", "rebase origin/main"),
    "pull": ("topic", "pull --no-rebase origin main"),
    "pull --rebase": ("topic", "pull --rebase origin main"),
    "detached at main": ("origin/main", "merge origin/topic"),
    "detached at the topic": ("origin/topic", "merge origin/main"),
    "markers with their base": ("main", "-c merge.conflictStyle=diff3 merge --squash origin/topic"),
}


@pytest.mark.parametrize("how", COMBINED)
def test_the_default_branch_is_kept_however_git_combined_it(project, how):
    start, command = COMBINED[how]
    switch(project, start)
    conflict(project, command)
    (problem,) = onetake.verify(project.evidence).problems
    assert problem.advice.startswith("Run: onetake merge ")
    done = project.merge()
    assert history(project, project.main_seal) == MAIN_COUNTS
    assert (done.kept, done.in_conflict) == ("origin/main", True)
    assert project.merge().seal == done.seal


@pytest.mark.parametrize("steps", [1, 2], ids=["added", "committed"])
@pytest.mark.parametrize("how", ["merge on main", "markers with their base", "cherry-pick on main"])
def test_the_default_branch_is_kept_after_markers_were_taken_for_a_resolution(project, how, steps):
    conflict(project, COMBINED[how][1])
    for step in ["add evidence", "commit -m resolved"][:steps]:
        project.git(*step.split())
    project.merge()
    assert history(project, project.main_seal) == MAIN_COUNTS


@pytest.mark.parametrize("resolution", [None, "--ours", "--theirs"])
@pytest.mark.parametrize("is_committed", [False, True])
@pytest.mark.parametrize("how", ["--squash", "--no-ff"])
def test_what_verify_advises_works(project, how, is_committed, resolution):
    conflict(project, f"merge {how} origin/topic")
    if resolution:
        project.git("checkout", resolution, "evidence/events.jsonl", "evidence/summary.json")
    if is_committed:
        project.commit()
    advice = cli("verify", "evidence", cwd=project.folder, status=1).stdout
    command = advice.partition("Run: onetake ")[2].splitlines()[0]
    cli(*command.split(), cwd=project.folder)
    assert history(project, project.main_seal) == MAIN_COUNTS


def test_a_pushed_topic_that_has_merged_main_can_be_merged_again(project):
    switch(project, "topic")
    conflict(project, "merge origin/main")
    seal = project.merge().seal
    for step in ("add evidence", "commit --no-edit", "push"):
        project.git(*step.split())
        assert project.merge().seal == seal
    assert history(project, project.main_seal) == MAIN_COUNTS


@pytest.mark.parametrize("knows_head", [True, False])
@pytest.mark.parametrize("start", ["trunk", "topic"])
def test_the_remote_and_its_default_branch_may_have_any_name(tmp_path, start, knows_head):
    project = Project(tmp_path, main="trunk", remote="hub")
    project.git("push", "hub", "hub/topic:refs/heads/main", "hub/topic:refs/heads/master")
    if not knows_head:
        project.git("remote", "set-head", "hub", "--delete")
    switch(project, start)
    conflict(project, "merge hub/topic" if start == "trunk" else "merge hub/trunk")
    assert project.merge().kept == "hub/trunk"
    assert history(project, project.main_seal) == MAIN_COUNTS


def test_a_clone_of_one_branch_keeps_the_default_branch_that_it_pulled(project, tmp_path):
    project.git("clone", "--single-branch", "-b", "topic", project.remote, tmp_path / "narrow")
    (clone := Clone(tmp_path / "narrow")).open().close()
    conflict(clone, "pull --no-rebase origin main")
    clone.merge()
    assert history(clone, project.main_seal) == MAIN_COUNTS


@pytest.mark.parametrize("command", ["merge origin/main", "rebase origin/main"])
def test_a_worktree_keeps_the_default_branch(project, tmp_path, command):
    project.git("worktree", "add", tmp_path / "other", "topic")
    (worktree := Clone(tmp_path / "other")).open().close()
    conflict(worktree, command)
    worktree.merge()
    assert history(worktree, project.main_seal) == MAIN_COUNTS


def test_an_unknown_default_branch_is_not_guessed(project):
    project.git("remote", "set-head", "origin", "--delete")
    project.remote.rename(project.remote.with_name("gone"))
    conflict(project, "merge origin/topic")
    assert "'origin/main', 'origin/topic'" in asks(project)
    project.merge(keep="origin/main")
    assert history(project, project.main_seal) == MAIN_COUNTS


@pytest.mark.parametrize("command", ["merge topic", "merge --squash topic", "rebase topic"])
@pytest.mark.parametrize("keep", ["main", "topic"])
def test_without_a_remote_the_history_to_keep_must_be_named(project, command, keep):
    conflict(clone := project.author, command)
    assert "HEAD" in asks(clone)
    assert "HEAD" in asks(clone, dry_run=True)
    told = cli("merge", "results", "evidence", "--keep", keep, "--json", cwd=clone.folder).stdout
    assert json.loads(told)["kept"] == keep
    seal = {"main": project.main_seal, "topic": project.topic_seal}[keep]
    assert history(clone, seal) == {"main": MAIN_COUNTS, "topic": TOPIC_COUNTS}[keep]


def test_keep_overrules_the_default_branch(project):
    conflict(project, "merge origin/topic")
    project.merge(keep="MERGE_HEAD")
    assert history(project, project.topic_seal) == TOPIC_COUNTS


@pytest.mark.parametrize("keep", ["nowhere", "", "--all", "a\0b", 3, "main:evidence"])
def test_keep_must_name_a_revision_that_holds_the_export(project, keep):
    conflict(project, "merge origin/topic")
    assert "no export that verifies" in asks(project, keep=keep)


def test_two_branches_that_both_grew_from_the_default_one_need_keep(project):
    project.git("checkout", "-b", "other")
    other = plays(project, m3=1)
    switch(project, "main")
    plays(project, m3=2)
    conflict(project, "merge other")
    assert "'HEAD', 'MERGE_HEAD'" in asks(project)
    project.merge(keep="other")
    assert history(project, other)[1:] == [("m3", 1, True), ("m3", 2, False)]


@pytest.mark.parametrize("how", ["--no-rebase", "--rebase"])
def test_on_a_shared_branch_what_was_pushed_to_it_is_kept_too(project, how):
    project.git("checkout", "-b", "shared")
    project.git("push", "-u", "origin", "shared")
    pushed = plays(project.author, m3=1)
    project.author.git("push", project.remote, "main:shared")
    plays(project, m3=2)
    plays(project, m4=2)
    assert project.sync(how)[0].kept == "origin/shared"
    assert history(project, pushed)[1:] == [("m3", 1, True), ("m3", 2, False), ("m4", 2, True)]


@pytest.mark.parametrize("fork_has", ["origin/main~", "origin/topic"])
def test_a_fork_does_not_outrank_the_remote_that_it_came_from(project, tmp_path, fork_has):
    project.git("init", "--bare", "-b", "main", tmp_path / "fork")
    project.git("remote", "add", "fork", tmp_path / "fork")
    switch(project, "topic")
    project.git("push", "fork", f"{fork_has}:refs/heads/main")
    project.git("push", "-u", "fork", "topic")
    conflict(project, "merge origin/main")
    if fork_has == "origin/topic":
        assert "'fork/main', 'origin/main'" in asks(project)
    else:
        project.merge()
        assert history(project, project.main_seal) == MAIN_COUNTS


def test_an_export_is_read_through_gits_filters(project):
    """As with LFS, what git stores is not the file."""
    turn = "tr a-zA-Z n-za-mN-ZA-M"
    for name in ("clean", "smudge"):
        project.git("config", f"filter.turned.{name}", turn)
    (project.folder / ".gitattributes").write_text("/evidence/*.jsonl filter=turned\n")
    project.git("add", "--renormalize", ".")
    project.commit()
    project.git("branch", "side")
    pushed = plays(project, m3=1)
    project.git("push")
    switch(project, "side")
    plays(project, m3=2)
    project.merge()
    assert history(project, pushed)[1:] == [("m3", 1, True), ("m3", 2, False)]


def test_a_clone_that_has_only_fetched_is_left_for_git_to_update(project):
    plays(project.author, m3=1)
    project.author.git("push", project.remote, "main")
    project.git("fetch")
    assert project.merge().seal == project.main_seal
    assert project.git("status", "--porcelain").stdout == b""


def test_a_merge_that_was_killed_after_it_replaced_the_pool_can_be_repeated(project):
    for clone, item in ((project.author, "theirs"), (project, "ours")):
        with clone.open() as registry:
            registry.add([item])
        clone.commit()
    project.author.git("push", project.remote, "main")
    project.git("fetch")
    seal = project.merge().seal
    project.git("checkout", "evidence/events.jsonl", "evidence/summary.json")
    assert project.merge().seal == onetake.verify(project.evidence).seal == seal


STOPPED = """
    import sys, onetake
    from onetake.evidence import restoring

    def stop(*args, **options):
        print("copying")
        input()

    restoring.append_events = stop
    getattr(onetake, sys.argv[1])(*sys.argv[2:])
"""


@pytest.mark.parametrize(
    "call", ["merge results evidence", "restore evidence new", "open_export evidence"]
)
def test_a_kill_leaves_nothing_in_the_temporary_folder(project, spawn, tmp_path, monkeypatch, call):
    if call.startswith("merge"):
        conflict(project, "merge origin/topic")
    (temporary := tmp_path / "temporary").mkdir()
    for name in ("TMPDIR", "TMP"):
        monkeypatch.setenv(name, str(temporary))
    child = spawn(python(STOPPED, *call.split()), cwd=project.folder)
    assert child.hear() == "copying"
    child.crash()
    assert list(temporary.iterdir()) == []
