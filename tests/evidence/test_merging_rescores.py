"""No verdict of an old scorer counts after a merge, and none is lost."""

import random
import shutil

import pytest

import onetake
from onetake import Registry
from tests.evidence.test_merge import merged, on, split
from tests.support.rescores import judge, rescore, verdicts
from tests.support.workers import kinds, play_all


def judges(score, *items):
    return lambda registry: judge(registry, score, item=list(items))


def rescores(version):
    return lambda registry: rescore(registry, config={"version": version})


def outcome():
    """The verdicts that count, those that are set aside, and how many rescores there are."""
    with merged()[1] as registry:
        found = verdicts(registry), verdicts(registry, set_aside=True)
        assert judge(registry, 9).completed == 3 - len(found[0])
        assert registry.verify().problems == ()
        return *found, kinds(registry).count("scorer-rescored")


@pytest.fixture
def clones():
    split(before=lambda registry: (play_all(registry), judge(registry, 0, item="a")))


@pytest.mark.usefixtures("clones")
@pytest.mark.parametrize(("one", "other"), [("theirs", "results"), ("results", "theirs")])
def test_a_rescore_on_one_side_sets_aside_what_the_other_went_on_to_judge(one, other):
    on(one, judges(0, "b"), rescores(2), judges(1, "b"))
    on(other, judges(0, "b", "c"))
    assert outcome() == ([("b", 1)], [("a", 0), ("b", 0), ("b", 0), ("c", 0)], 1)


@pytest.mark.usefixtures("clones")
def test_two_rescores_to_one_set_up_share_their_verdicts():
    on("theirs", rescores(2), judges(1, "a"))
    on("results", rescores(2), judges(2, "a", "b"))
    assert outcome() == ([("a", 1), ("b", 2)], [("a", 0)], 1)


@pytest.mark.usefixtures("clones")
def test_clones_that_each_rescore_with_one_fix_go_on_with_it():
    def mended(answer):
        return 1

    for name, item in (("theirs", "a"), ("results", "b")):
        with Registry(name, export="evidence" if name == "theirs" else None) as registry:
            registry.score(mended, "p", scorer="j", item=item, rescore=True)
    with merged()[1] as registry:
        assert registry.score(mended, "p", scorer="j").completed == 1
        assert verdicts(registry) == [("a", 1), ("b", 1), ("c", 1)]
        with pytest.raises(onetake.InputError, match="other code"):
            judge(registry, 0)


@pytest.mark.usefixtures("clones")
def test_of_two_rescores_to_different_set_ups_the_exports_stands(capsys):
    on("theirs", rescores(2), judges(1, "a"))
    on("results", rescores(3), judges(2, "a", "b"))
    assert outcome() == ([("a", 1)], [("a", 0), ("a", 2), ("b", 2)], 1)
    assert capsys.readouterr().err.count("both sides rescored 'j'") == 1


@pytest.mark.usefixtures("clones")
def test_a_rescore_that_is_merged_again_does_not_undo_a_later_one():
    on("results", rescores(2), judges(1, "a"))
    shutil.copytree("results", "twin")
    on("theirs", judges(0, "c"))
    merged()[1].close()
    on("theirs", rescores(3), judges(2, "a"))
    shutil.rmtree("results")
    shutil.move("twin", "results")
    on("results", judges(1, "b"))
    assert outcome() == ([("a", 2)], [("a", 0), ("a", 1), ("b", 1), ("c", 0)], 2)


def test_a_scorer_that_only_one_side_knows_comes_with_its_rescore():
    split(before=play_all)
    on("theirs", lambda registry: registry.add(["d"]))
    on("results", judges(0, "a", "b"), rescores(2), judges(1, "a"))
    assert outcome() == ([("a", 1)], [("a", 0), ("b", 0)], 1)


@pytest.mark.usefixtures("clones")
def test_a_scorer_that_the_export_retired_stays_retired():
    on("theirs", lambda registry: registry.retire(scorer="j", reason="faulty"))
    on("results", rescores(2), judges(1, "a"))
    with merged()[1] as registry:
        assert len(registry.judgements()) == 2
        with pytest.raises(onetake.InputError, match="retired"):
            judge(registry, 1)


@pytest.mark.parametrize("seed", range(4))
def test_at_random_all_verdicts_that_count_are_of_one_set_up_and_none_is_lost(seed):
    chance, made, versions = random.Random(seed), set(), iter(range(1, 99))
    split(before=lambda registry: (play_all(registry), rescore(registry, config={"version": 0})))
    onetake.restore("evidence", "third")
    for _ in range(24):
        name, step = chance.choice(["theirs", "results", "third"]), chance.random()
        if step < 0.35:
            onetake.merge(name, "evidence")
        with Registry(name) as registry:
            last = [each.data for each in registry.events() if each.kind == "scorer-rescored"][-1]
            version = last["config"]["version"]
            assert {score for _, score in verdicts(registry)} <= {version}
            if step > 0.8:
                rescores(next(versions))(registry)
            elif step > 0.35:
                judge(registry, version, item=chance.choice("abc"))
            made.update(each.id for each in registry.judgements())
    for name in ("theirs", "results", "third"):
        onetake.merge(name, "evidence")
    with onetake.open_export("evidence") as evidence:
        assert {each.data.get("judgement") for each in evidence.events()} >= made
        assert len({score for _, score in verdicts(evidence)}) <= 1
