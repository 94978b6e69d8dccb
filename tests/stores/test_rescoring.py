"""A rescore begins a new period of a scorer, and every figure is of that period alone."""

import contextlib
import json
from pathlib import Path

import pytest

import onetake
from onetake import Registry
from onetake.analysis.figures import summaries_of
from onetake.analysis.status import status_of
from onetake.evidence import verify_export
from onetake.evidence.set_aside import SetAside
from onetake.ledger.events import new_event
from onetake.ledger.views import History
from tests.support.crashes import at_every_step
from tests.support.processes import cli, json_lines
from tests.support.rescores import judge, rescore, verdicts
from tests.support.sites import FolderSite
from tests.support.workers import kinds, play, play_all, tree

ALL_0 = [("a", 0), ("b", 0), ("c", 0)]


@pytest.fixture
def judged(registry):
    play_all(registry)
    judge(registry, 0)
    return registry


def standing(registry, participant="p"):
    (found,) = (each for each in registry.status().participants if each.participant == participant)
    return [(s.scorer, s.judged, s.unjudged, s.failed, s.mean) for s in found.scorers]


def test_every_participants_verdicts_are_set_aside_and_no_other_scorers(judged):
    play(judged, "q", item="a")
    judge(judged, 0, "q")
    judge(judged, 7, scorer="k")
    rescore(judged)
    assert standing(judged) == [("j", 0, 3, 0, None), ("k", 3, 0, 0, 7)]
    assert standing(judged, "q")[0] == ("j", 0, 1, 0, None)
    assert (verdicts(judged), len(verdicts(judged, set_aside=True))) == ([], 4)
    assert judge(judged, 7, scorer="k").completed == 0
    assert [judge(judged, 1).completed for _ in range(2)] == [3, 0]
    assert {each.try_number for each in judged.judgements()} == {1}
    assert judged.verify().problems == ()


def test_every_figure_is_of_the_current_period(judged, location):
    rescore(judged)
    judge(judged, 1, item=["a", "b"])
    assert judged.summary("p", metric="j").first.mean == 1
    assert judged.summary("p", metric="j.cost").total == 5  # but what was spent stays spent
    assert standing(judged) == [("j", 2, 1, 0, 1)]
    log = json_lines(cli("log", location, "--json").stdout)
    scores = {line["item"]: [each["score"] for each in line["judgements"]] for line in log}
    assert scores == {"a": [1], "b": [1], "c": []}
    assert "scorer j" not in cli("show", location, "c").stdout
    [spent] = History(judged._store).columns(["p"], "j")
    assert sorted(spent.score) == [0, 0, 0, 1, 1]


def test_failed_tries_and_accepted_changes_are_forgotten(registry):
    play(registry, item="a")
    judge(registry, "no number", max_attempts=1)
    registry._store.transact(
        lambda tx: tx.append(new_event("scorer-reconfigured", scorer="j", config=None))
    )
    assert standing(registry) == [("j", 0, 1, 1, None)]
    assert History(registry._store).scorer_config_changes("j") == 1
    rescore(registry)
    assert standing(registry) == [("j", 0, 1, 0, None)]
    assert History(registry._store).scorer_config_changes("j") == 0
    assert judge(registry, 1, max_attempts=1).completed == 1


def test_a_scorers_changes_come_in_the_order_in_which_they_were_made(registry):
    rescore(registry)
    fact = new_event("scorer-reconfigured", scorer="j", config=None)
    registry._store.transact(lambda tx: tx.append(fact))
    found = registry._store.read(lambda db: db.scorer_changes())
    assert [event.kind for event in found] == ["scorer-rescored", "scorer-reconfigured"]


def test_a_view_from_before_a_rescore_keeps_its_own_period(judged):
    views = []
    for score in (1, 2, 3):
        views.append(History(judged._store))
        rescore(judged)
        judge(judged, score)
    for score, view in enumerate(views):
        assert [each.first for each in summaries_of(view, ["p"], metric="j")[0].items] == [
            score
        ] * 3
        assert status_of(view).participants[0].scorers[0].mean == score
        assert [j.score for each in view.judged() for j in each.judgements] == [score] * 3
        assert [each.set_aside for each in view.judgements()] == [True] * 3 * score + [False] * 3


@pytest.mark.parametrize("ending", [0, "no number"])
def test_a_judgement_that_was_running_never_counts_and_is_in_nobodys_way(
    registry, location, ending
):
    def slow(answer):
        with Registry(location) as other:
            rescore(other)
            judge(other, 1)
        return ending

    play(registry, item="a")
    with contextlib.suppress(onetake.InputError):  # it may be told to stop
        registry.score(slow, "p", scorer="j", limit=1)
    old, new = registry.judgements()
    assert (old.status, old.set_aside) == ("error" if ending else "completed", True)
    assert (new.score, new.set_aside) == (1, False)
    assert standing(registry) == [("j", 1, 0, 0, 1)]
    assert registry.verify().problems == ()


def test_a_run_of_the_old_scorer_adds_nothing_to_the_new_period(registry, location):
    def old(answer):
        with Registry(location) as other:
            rescore(other)
        return 0

    play_all(registry)
    with pytest.raises(onetake.InputError, match="was rescored"):
        registry.score(old, "p", scorer="j")
    assert (verdicts(registry), len(verdicts(registry, set_aside=True))) == ([], 1)


def test_what_a_scorer_spent_before_a_rescore_stays_spent(judged):
    rescore(judged)
    assert [judge(judged, 1, budget={"cost": 4}).completed for _ in range(2)] == [1, 0]


def test_a_rescore_pins_its_config_and_code(registry):
    rescore(registry, config={"b": 1, "a": 2}, code={"f": "1"})
    (scorer,) = History(registry._store).scorers
    assert (scorer.config, scorer.code) == ('{"a":2,"b":1}', '{"f":"1"}')
    assert registry._store.read(lambda db: db.has_judged("j"))


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE scorers SET code = '{}'",
        "UPDATE participants SET code = '{}'",
        "UPDATE judgements SET period = NULL WHERE score = 1",
        "UPDATE judgements SET period = 99 WHERE score = 0",
    ],
)
def test_a_code_or_a_period_that_no_event_explains_is_found(site, location, judged, statement):
    rescore(judged)
    judge(judged, 1)
    site.disarm(location)
    site.sql(location, statement)
    assert {problem.kind for problem in judged.verify().problems} == {"table"}


def test_the_database_holds_one_verdict_in_each_period(site, location, judged):
    def second(period, try_number):
        return f"""INSERT INTO judgements (position, id, answer, scorer, try_number, status,
                                           states_config, details, period)
            SELECT 999, 'x', answer, scorer, {try_number}, 'running', states_config, details,
                   {period} FROM judgements WHERE score = 1"""

    rescore(judged)
    judge(judged, 1, item="a")
    for statement in (
        *(second("period", 2), second(0, 2), second(998, 1)),
        "UPDATE scorers SET period = 0",
        "UPDATE scorers SET period = period + 1",
        "UPDATE judgements SET period = 998 WHERE score = 1",
    ):
        with pytest.raises(site.refusal):
            site.sql(location, statement)
    site.disarm(location)
    with pytest.raises(site.refusal):
        site.sql(location, second("period", 2).replace("'running'", "'completed'"))


def marks():
    files = (json.loads(path.read_bytes()) for path in Path("out/judgements").iterdir())
    return sorted((each["score"], each.get("set_aside", False)) for each in files)


def test_an_export_marks_what_was_set_aside_and_restores(site, location, judged):
    with Registry(location, export="out") as mirrored:
        rescore(mirrored)
        assert marks() == [(0, True)] * 3
        judge(mirrored, 1, limit=1)
        assert onetake.verify("out").problems == ()
    assert marks() == [(0, True)] * 3 + [(1, False)]
    onetake.restore("out", copy := site.location("copy"))
    with Registry(copy) as restored, onetake.open_export("out") as read:
        assert restored.judgements() == read.judgements() == judged.judgements()
        restored.export("again")
        assert judge(restored, 1).completed == 2
    assert tree(Path("again")) == tree(Path("out"))


def test_a_mark_that_is_missing_or_made_up_is_found(judged):
    rescore(judged)
    judge(judged, 1)
    judged.export("out")
    for path in Path("out/judgements").iterdir():
        content = json.loads(whole := path.read_bytes())
        if not content.pop("set_aside", False):
            content["set_aside"] = True
        path.write_bytes(f"{json.dumps(content, indent=2)}\n".encode())
        assert [path.name in each.message for each in onetake.verify("out").problems] == [True]
        path.write_bytes(whole)


def test_a_rescore_while_an_export_is_verified_is_no_problem(judged, monkeypatch):
    def then_rescore(*arguments):
        looked_ahead = SetAside(*arguments)
        rescore(judged)
        judged.export("out")
        return looked_ahead

    seal = judged.export("out").seal
    monkeypatch.setattr(verify_export, "SetAside", then_rescore)
    assert onetake.verify("out").seal == seal
    assert marks() == [(0, True)] * 3


@pytest.mark.soak
def test_a_rescore_that_is_killed_at_any_step_sets_aside_all_or_none(site, judged):
    code = """
        import sys, onetake, onetake.registry, onetake.stores.{}.store
        from onetake.ledger.events import new_event
        registry = onetake.Registry(sys.argv[1], export="out")
        fact = new_event("scorer-rescored", scorer="j", config=None, code=None)
        with sabotaged():
            registry._store.transact(lambda tx: (tx.lock_exclusive(), tx.append(fact)))
    """.format("sqlite" if isinstance(site, FolderSite) else "postgres")
    judged.export("start")
    made, found = [], set()

    def prepare(_):
        made.append(site.location(f"copy{len(made)}"))
        onetake.restore("start", made[-1])
        return made[-1:]

    for run in at_every_step(code, "kill", prepare):
        with Registry(made[-1], export=run.folder / "out") as struck:
            found.add(done := "scorer-rescored" in kinds(struck))
            assert verdicts(struck, set_aside=done) == ALL_0, run.step
            assert judge(struck, 1).completed == 3 * done, run.step
        assert onetake.verify(run.folder / "out").problems == (), run.step
    assert found == {False, True}
