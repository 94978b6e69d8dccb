"""Accepting a change, rescoring, and merging, on each store."""

import asyncio
import json
import shutil
import sys

import pytest

import onetake
from onetake import InputError, Registry
from tests.pinning.support import edit, write
from tests.support.processes import cli
from tests.support.workers import kinds


def ask(attempt):
    return {"reply": " yes"}


def strict(answer):
    return answer.result["reply"] == "yes"


def lenient(answer):
    return answer.result["reply"].strip() == "yes"


def length(answer):
    return len(answer.result["reply"])


def means(registry, metric="exact"):
    return [registry.summary(name, metric=metric).first.mean for name in ("a", "b")]


def test_two_identical_models_are_not_told_apart_by_a_mended_scorer(registry, capsys):
    registry.run(ask, "a", scorers={"exact": strict, "length": length})
    mended = {"exact": lenient, "length": length}
    with pytest.raises(InputError, match=r"(?s)scorer 'exact' has judgements.*--rescore"):
        registry.run(ask, "b", scorers=mended, jobs=8)
    assert registry.participants() == ["a"]

    assert registry.run(ask, "b", scorers=mended, rescore=True).judged == 6
    assert "set aside, for everyone. It now has none for 'a'." in capsys.readouterr().err
    assert means(registry) == [None, 1]
    assert registry.run(ask, "a", scorers=mended, rescore=True).judged == 3
    assert (means(registry), registry.compare("b", "a", metric="exact").ties) == ([1, 1], 3)
    old = [each.score for each in registry.judgements(scorer="exact") if each.set_aside]
    assert (old, registry.summary("a", metric="exact").config_changes) == ([0, 0, 0], 0)
    with pytest.raises(InputError):
        registry.score(strict, "a", scorer="exact")


def test_a_change_that_cannot_be_seen_is_rescored_once(registry):
    registry.run(ask, "a", scorers={"exact": strict})
    judged = [registry.score(strict, "a", scorer="exact", rescore=True).judged for _ in range(2)]
    assert judged == [3, 0]
    assert registry.score(strict, "a", scorer="exact", rescore=True, config=2).judged == 3
    assert registry.run(ask, "b", scorers={"exact": strict}).judged == 3


def test_a_program_that_always_asks_for_a_rescore_judges_once(registry):
    for name in "abab":
        registry.run(ask, name, scorers={"exact": strict}, rescore=True)
    assert (len(registry.judgements()), means(registry)) == (6, [0, 0])


def test_a_change_that_was_accepted_is_shown_until_a_rescore(registry):
    registry.run(ask, "a", scorers={"exact": strict, "length": length})
    mended = {"exact": lenient, "length": length}
    registry.run(ask, "b", scorers=mended, allow_change=True)
    assert (means(registry), registry.summary("b", metric="exact").config_changes) == ([0, 1], 1)
    for name in "ab":
        registry.run(ask, name, scorers=mended, rescore=True)
    assert (means(registry), registry.summary("b", metric="exact").config_changes) == ([1, 1], 0)


def test_a_checkout_that_is_behind_does_not_rescore_over_someone_elses_fix(registry, monkeypatch):
    registry.run(ask, "a", scorers={"exact": strict})
    with monkeypatch.context() as patched:
        patched.setattr("onetake.ledger.provenance.user", lambda: "colleague")
        registry.score(lenient, "a", scorer="exact", rescore=True)
    for rescore in (False, True):
        with pytest.raises(InputError, match=r"that colleague on .* replaced .*--allow-change"):
            registry.run(ask, "b", scorers={"exact": strict}, rescore=rescore)
    with pytest.raises(InputError, match=r"(?s)`git pull` brings that code.*--rescore"):
        registry.run(ask, "b", scorers={"exact": length})
    assert (means(registry), registry.participants()) == ([1, None], ["a"])
    assert registry.score(length, "a", scorer="exact", rescore=True).judged == 3
    registry.score(strict, "a", scorer="exact", rescore=True, allow_change=True)
    assert means(registry) == [0, None]
    assert registry.score(strict, "a", scorer="exact", rescore=True).judged == 0


def test_a_rescore_of_everyone_is_announced_once(registry, capsys):
    for name in "abc":
        registry.run(ask, name, scorers={"exact": strict})
    assert registry.score(lenient, scorer="exact", rescore=True).judged == 9
    assert ["set aside" in line for line in capsys.readouterr().err.splitlines()] == [True]
    assert registry.score(lenient, "a", scorer="exact", rescore=True).judged == 0
    assert "and stand" in capsys.readouterr().err


@pytest.mark.parametrize("slip", [{"item": "zz"}, {"where": {"zz": 1}}, {"budget": {"other": 1}}])
def test_nothing_is_rescored_for_a_mistyped_option(registry, slip):
    registry.run(ask, "a", scorers={"exact": strict, "other": length})
    with pytest.raises(InputError):
        registry.score(lenient, scorer="exact", rescore=True, **slip)
    assert "scorer-rescored" not in kinds(registry)


def test_to_undo_ones_own_edit_takes_only_a_rescore(registry):
    registry.run(ask, "a", scorers={"exact": strict})
    for judge in (lenient, strict):
        assert registry.score(judge, "a", scorer="exact", rescore=True).judged == 3


def test_nothing_is_rescored_by_a_run_that_is_refused(registry):
    registry.run(ask, "a", scorers={"exact": strict})
    with pytest.raises(InputError, match="'a' has attempts"):
        registry.run(lambda attempt: "no", "a", scorers={"exact": lenient}, rescore=True)
    assert "scorer-rescored" not in kinds(registry)


def test_async_functions_are_pinned_too(registry):
    async def one(attempt):
        return 1

    async def two(attempt):
        return 2

    asyncio.run(registry.arun(one, item="a"))
    with pytest.raises(InputError, match="edited: 'the function'"):
        asyncio.run(registry.arun(two))
    assert asyncio.run(registry.arun(two, allow_change=True)).completed == 2
    assert registry.summary().config_changes == 1


def test_to_begin_giving_a_config_is_a_change(registry):
    registry.run(ask, scorers={}, item="a")
    with pytest.raises(InputError, match="config: was not given, now 1"):
        registry.run(ask, scorers={}, config=1)


def test_a_function_and_a_command_are_different_set_ups(registry):
    registry.run(lambda attempt: 1, item="a")
    with pytest.raises(InputError, match="was a function, now a command"):
        registry.run_command([sys.executable, "-c", "print(1)"])


def test_a_timeout_matters_only_if_it_scores(registry):
    def resume(item, **options):
        return registry.run(lambda attempt: 1, item=item, **options).completed

    assert [resume("a", timeout=50), resume("b", timeout=60)] == [1, 1]
    with pytest.raises(InputError, match="timeout: was none that scores, now 60 s, scoring 0"):
        resume("c", timeout=60, timeout_score=0)


def test_a_timeout_cannot_score_where_answers_are_judged(registry):
    with pytest.raises(InputError, match="no answer to judge"):
        registry.run_command([sys.executable, "-V"], score="none", timeout=9, timeout_score=0)


def test_each_attempt_records_which_code_made_it(registry):
    registry.run(ask, scorers={}, limit=2)
    registry.run(lambda attempt: 1, allow_change=True, timeout=60, timeout_score=0)
    one, two, three = (each.provenance["conditions"] for each in registry.history())
    assert one == two
    assert three.pop("code") != one["code"]
    assert three == {"timeout": 60, "timeout_score": 0}


def test_the_command_mends_a_scorer_under_its_own_name(registry):
    registry.run(ask, "a", scorers={})
    write({"judge.py": "print(0)", "rubric.txt": "Be strict."})

    def score(*options, status=0):
        words = ["score", registry.location, "--as", "a", "--scorer", "j", "--json", *options]
        return cli(*words, "--", sys.executable, "judge.py", "rubric.txt", status=status)

    score()
    for name, old, new in [("judge.py", "0", "1"), ("rubric.txt", "strict", "kind")]:
        edit(name, old, new)
        assert f"edited: '{name}'" in score(status=2).stderr
        assert [json.loads(score("--rescore").stdout)["judged"] for _ in range(2)] == [3, 0]
    assert registry.summary("a", metric="j").first.mean == 1


def play_in(clone, function, **options):
    with Registry(clone) as registry:
        registry.run(function, "p", limit=1, **options)


@pytest.fixture
def clones():
    Registry("theirs", items=list("abcdef"), export="evidence").close()
    onetake.restore("evidence", "ours")


def merge():
    shutil.rmtree("evidence")
    with Registry("theirs") as theirs:
        theirs.export("evidence")
    return onetake.merge("ours", "evidence")


@pytest.mark.usefixtures("clones")
def test_clones_that_ran_different_code_are_merged_only_once_one_has_accepted_that():
    def first(attempt):
        return 1

    def second(attempt):
        return 2

    play_in("theirs", first)
    play_in("ours", second)
    with pytest.raises(InputError, match="one version of its code in the export and another"):
        merge()
    play_in("ours", first, allow_change=True)
    merge()
    play_in("ours", first)
    with pytest.raises(InputError, match="edited"):
        play_in("ours", second)
    with Registry("ours") as ours:
        assert ours.summary("p").config_changes == 2


@pytest.mark.usefixtures("clones")
def test_clones_merge_whatever_their_interpreters_are_called():
    for clone, item, python in [("theirs", "a", "python"), ("ours", "b", "python3")]:
        with Registry(clone) as registry:
            registry.reserve("p", item=item, config={"command": [python, "play.py"]}).complete(1)
    merge()
    with Registry("ours") as ours:
        assert (ours.summary("p").completed, ours.summary("p").config_changes) == (2, 0)


@pytest.mark.usefixtures("clones")
def test_a_merge_brings_code_that_only_one_side_has_pinned():
    with Registry("theirs") as theirs:
        theirs.reserve("p").complete(1)
    play_in("ours", lambda attempt: 1)
    merge()
    with pytest.raises(InputError, match="edited"):
        play_in("ours", lambda attempt: 2)
