"""What a command advises can be followed, in the state in which it is printed."""

import shutil

import pytest

import onetake
from onetake import Registry
from tests.evidence.test_merge import on, split
from tests.runner.support import script
from tests.support.clones import clones_of
from tests.support.processes import cli
from tests.support.rescores import judge, rescore
from tests.support.workers import play, play_all, rows


@pytest.mark.parametrize("site", ["postgres"], indirect=True)
@pytest.mark.parametrize("how", ["--no-rebase", "--rebase"])
def test_the_steps_for_a_server_work_after_a_conflicting_pull(location, tmp_path, how):
    ours, theirs = clones_of(tmp_path, 2, lambda clone: clone.open(items=list("abc")).close())
    ours.location = location
    for clone, items, score in ((theirs, "ac", 0), (ours, "ab", 1)):
        with clone.open() as registry:
            for item in items:
                play(registry, item=item, score=score)
        clone.commit()
    theirs.git("push")
    assert not ours.pull(how)
    seal = onetake.verify(location).seal
    lines = cli("merge", location, "evidence", cwd=ours.folder, status=2).stderr.splitlines()
    for line in (line.replace("'", "") for line in lines if line.startswith("  onetake")):
        cli(*(location if "://" in word else word for word in line.split()[1:]), cwd=ours.folder)
    with Registry(location) as server, Registry(ours.folder / "NEW-URL") as new:
        assert server.verify(seal).ok
        assert new.verify(onetake.verify(theirs.evidence).seal).ok
        assert [each.first for each in server.summary("p").items] == [1, 1, 0]
        assert [each.first for each in new.summary("p").items] == [0, 1, 0]
        assert len(rows(server, "item")) == len(rows(new, "item")) == 4


def test_a_scorers_total_is_what_its_budget_is_held_against_after_a_rescore():
    with Registry("results", items=list("abc")) as registry:
        play_all(registry)
        judge(registry, 0)
        rescore(registry)
        assert judge(registry, 1, budget={"cost": 5}).completed == 2
        summary = registry.summary("p", metric="j.cost")
        assert (summary.total, summary.first.count) == (5, 2)
        assert judge(registry, 1, budget={"cost": summary.total + 1}).completed == 1


@pytest.mark.parametrize(("one", "other"), [("theirs", "results"), ("results", "theirs")])
def test_merge_and_compare_name_whom_to_score_again(one, other):
    split(before=lambda registry: (play_all(registry), judge(registry, 0)))
    on(one, rescore, lambda registry: judge(registry, 1))
    on(other, lambda registry: (play(registry, participant="q"), judge(registry, 0, "q")))
    assert "on both sides. Score 'q' again." in cli("merge", "results", "evidence").stdout
    assert onetake.merge("results", "evidence").set_aside == {}
    with Registry("results") as registry:
        said = registry.compare("p", "q", metric="j").headline
        assert said.endswith("in common. q has 1 completed item with no value for j.")
        judge(registry, 1, "q")
        assert registry.compare("p", "q", metric="j").pairs == 1


def test_a_score_that_lacked_folders_ends_with_what_helps():
    with Registry("results", items=["a"]) as registry:
        registry.run(lambda attempt: {"in": attempt.folder.name}, scorers={}, output="out")
    shutil.rmtree("out")
    words, command = ["score", "results", "--scorer", "j"], ["--", *script("print(1)")]
    assert "--without-folders" in cli(*words, *command, status=1).stderr.splitlines()[-1]
    cli(*words, "--without-folders", *command)
