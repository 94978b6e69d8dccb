"""Importing another tool's verdicts on attempts that exist."""

import json
import os
import shutil
from pathlib import Path

import pytest

from onetake import InputError, PoolBusy, Registry, import_results, merge
from onetake.importing import importer
from tests.importing.support import offered
from tests.sources.support import refused, write
from tests.support.processes import cli, json_lines, python
from tests.support.rescores import rescore
from tests.support.workers import kinds, once_free, tree

JUDGE = """
    import sys, onetake
    def judge(answer):
        print(answer.item.id, flush=True)
        input()
    onetake.Registry(sys.argv[1]).score(judge, "p", scorer="j")
"""


@pytest.fixture
def answered(registry):
    """`a` has an error and then two trials, `b` has one trial, and `c` only an error."""
    table = "id,score\na,\na,1\na,0\nb,1\nc,\n"
    registry.import_results(write("answers.csv", table), participant="p")
    return registry


def judge(registry, table, **options):
    source = write("v.csv", table) if isinstance(table, str) else table
    return registry.import_results(source, **{"participant": "p", "scorer": "j"} | options)


def verdicts(registry):
    return {(j.item, j.trial): j.score for j in registry.judgements() if j.status == "completed"}


def test_a_row_becomes_a_judgement_and_never_an_attempt(answered):
    before = answered.history()
    done = judge(answered, "id,score,at\na,0.5,2024-01-02\nb,0,2024-01-03\n", ended_field="at")
    assert (done.imported, done.canonical, done.to_dict()["scorer"]) == (2, 2, "j")
    assert verdicts(answered) == {("a", 1): 0.5, ("b", 1): 0}
    first = answered.judgements()[0]
    assert (first.result["id"], first.started, first.ended[:10]) == ("a", None, "2024-01-02")
    assert first.provenance["imported"] == done.digest
    assert answered.history() == before


@pytest.mark.parametrize(
    "table",
    [
        "id,score\na,5\na,7\n",
        "id,Trial,score\na,2.0,7\na,1,5\n",
        "id,trial,score\na,1,7\na,0,5\n",
        "id,number,score\na,3,7\na,2,5\n",
        "id,trial,number,score\na,2,3,7\na,1,2,5\n",
    ],
)
def test_rows_find_their_trials(answered, table):
    judge(answered, table)
    assert verdicts(answered) == {("a", 1): 5, ("a", 2): 7}


@pytest.mark.parametrize(
    ("table", "options", "words"),
    [
        ("id,score\na,1\na,1\na,1\n", {}, "3 rows for item 'a'"),
        ("id,score\nb,1\nb,0\n", {}, "`trial`"),
        ("id,score\na,\na,1\n", {}, "does not settle"),
        ("id,run,score\nb,1,1\na,2,1\n", {"order_field": "run"}, "does not settle"),
        ("id,attempt,score\na,2,1\n", {}, "does not settle"),
        ("id,trial,number,score\na,1,3,1\n", {}, "does not settle"),
        ("id,trial,score\nb,1,1\na,,1\n", {}, "no trial"),
        ("id,trial,score\na,3,1\n", {}, "fits none"),
        ("id,number,score\na,1,1\n", {}, "fits none"),
        ("id,trial,score\na,1,1\na,1,0\n", {}, "the same attempt"),
        ("id,attempt_id,score\na,0123456789abcdef,1\n", {}, "not one of 'p'"),
        ("id,score\na,1\nc,1\n", {}, "no completed attempt"),
        ("id,score\nz,1\n", {}, "the pool lacks"),
        ("id,score\na,1\n", {"participant": "q"}, "no attempts by 'q'"),
        ("id,score\na,1\n", {"append": True}, "not both"),
        ("id,score\na,1\n", {"scorer": "score"}, "another name"),
    ],
)
def test_what_is_unclear_or_missing_is_refused_and_nothing_written(answered, table, options, words):
    before = answered.events()
    with refused(words):
        judge(answered, table, **options)
    assert answered.events() == before


def test_trials_are_matched_with_those_of_the_rows_that_the_attempts_came_from(registry):
    table = "id,trial,score\na,0,\na,1,1\na,2,1\nb,0,1\n"
    registry.import_results(write("r.csv", table), participant="p")
    with refused("does not settle"):
        judge(registry, "id,trial,score\na,2,7\nb,1,1\n")
    judge(registry, "id,trial,score\na,1,5\na,2,7\nb,0,3\n")
    assert verdicts(registry) == {("a", 1): 5, ("a", 2): 7, ("b", 1): 3}


@pytest.mark.parametrize("id_field", [None, "item"])
def test_a_log_with_a_field_added_is_a_source(answered, location, id_field):
    log = json_lines(cli("log", location, "--json").stdout)
    rows = [row | {"grade": row["number"]} for row in log if row["status"] == "completed"]
    judge(answered, rows[1:], score_field="grade", status_field="none", id_field=id_field)
    assert verdicts(answered) == {("a", 2): 3, ("b", 1): 1}
    with refused("has not completed"):
        judge(answered, [{"id": log[0]["id"], "score": 1}])
    with refused("its attempt for 'a'"):
        judge(answered, [{"id": "b", "attempt": log[1]["id"], "score": 1}])


def test_importing_again_adds_nothing_even_after_further_trials(answered):
    table = "id,score\na,5\na,7\nb,\n"
    judge(answered, table)
    answered.import_results([{"id": "a", "score": 9}], participant="p", append=True)
    before = answered.events()
    again = judge(answered, table)
    assert (again.imported, again.already_imported, answered.events()) == (0, 3, before)


def test_a_failed_try_leaves_the_attempt_to_be_judged(answered):
    judge(answered, "id,status,score\na,crashed,1\nb,ok,\nb,ok,4\n", status_field="status")
    assert verdicts(answered) == {("b", 1): 4}
    answered.score(lambda answer: 2, "p", scorer="j")
    assert verdicts(answered) == {("a", 1): 2, ("a", 2): 2, ("b", 1): 4}
    assert judge(answered, "id,score\na,2\n").already_imported == 1
    with refused("differs"):
        judge(answered, "id,score\na,3\n")


def test_a_correction_needs_a_new_scorer(answered):
    judge(answered, "id,score\na,1\n")
    with refused("differs", "retire the scorer"):
        judge(answered, "id,score\nb,1\na,0\n")
    assert verdicts(answered) == {("a", 1): 1}
    answered.retire(scorer="j", reason="wrong")
    with refused("was retired"):
        judge(answered, "id,score\na,1\n")
    assert judge(answered, "id,score\na,0\n", scorer="j2").imported == 1


def test_rows_of_retired_items_are_left_out_and_never_go_to_a_successor(answered):
    answered.retire(["b"], reason="flawed")
    assert judge(answered, "id,score\na,1\nb,1\n").retired == 1
    answered.add(["b"])
    answered.run(lambda attempt: 1, "p")
    with refused("the retired one"):
        judge(answered, "id,score\nb,1\n")
    with refused("the retired one"):  # and so is the file that was imported then
        judge(answered, "id,score\na,1\nb,1\n")


def test_a_grade_does_not_pass_to_the_answer_that_a_merge_has_kept():
    for place in ("theirs", "ours"):
        import_results(place, [{"id": "a", "score": 1, "by": place}], participant="p")
    with Registry("theirs") as theirs, Registry("ours") as ours:
        theirs.export("evidence")
        judge(ours, "id,score\na,0\n")
        (own,) = ours.history()
    merge("ours", "evidence")
    with Registry("ours") as ours:
        with refused("both sides of a merge", "attempt_id"):
            judge(ours, "id,score\na,0\n")
        judge(ours, f"id,attempt_id,score\na,{own.id},0\n")
        assert [each.attempt for each in ours.judgements()] == [own.id]


def test_the_same_file_may_then_be_imported_as_attempts(answered):
    table = "id,score\nb,5\n"
    judge(answered, table)
    done = answered.import_results(write("v.csv", table), participant="p", append=True)
    assert (done.imported, "scorer" in done.to_dict()) == (1, False)


def test_a_verdict_that_arrives_after_planning_is_seen(answered, monkeypatch):
    def meanwhile(*planning):
        monkeypatch.setattr(importer, "Verdicts", plan)
        planned = plan(*planning)
        answered.score(lambda answer: 2, "p", scorer="j")
        return planned

    plan = importer.Verdicts
    monkeypatch.setattr(importer, "Verdicts", meanwhile)
    with refused("differs"):
        judge(answered, "id,score\nb,1\n")


def test_a_live_judge_is_waited_for_and_a_dead_one_is_not(answered, location, spawn):
    child = spawn(python(JUDGE, location))
    table = f"id,score\n{child.hear()},1\n"
    before = answered.events()
    for dry_run in (True, False):
        with pytest.raises(PoolBusy, match="is judging"):
            judge(answered, table, dry_run=dry_run)
    assert answered.events() == before
    child.kill()
    once_free(lambda: judge(answered, table))
    tries = [(j.try_number, j.status) for j in answered.judgements()]
    assert tries == [(1, "abandoned"), (2, "completed")]


def test_verdicts_that_were_set_aside_are_no_obstacle(answered):
    judge(answered, "id,score\nb,1\n")
    rescore(answered)
    assert [judge(answered, "id,score\nb,0\n").imported for _ in range(2)] == [1, 0]
    tries = [(j.try_number, j.score, j.set_aside) for j in answered.judgements()]
    assert tries == [(1, 1, True), (1, 0, False)]
    assert answered.verify().problems == ()


def test_a_missing_registry_is_not_made():
    with refused("no attempts to judge"):
        import_results("nowhere", [{"id": "a", "score": 1}], scorer="j", items=["a"])
    assert not os.path.exists("nowhere")


def test_the_command_rehearses_and_then_imports(answered, location):
    command = "import", location, write("v.csv", "id,score\nb,1\n"), "--as", "p", "--scorer", "j"
    assert "Would import 1 judgement of 'j'" in cli(*command, "--dry-run").stdout
    assert "scorer-configured" not in kinds(answered)
    assert json.loads(cli(*command, "--json", "--export", "evidence").stdout)["imported"] == 1
    assert verdicts(answered) == {("b", 1): 1}
    assert any(b'"judgement-completed"' in text for text in tree(Path("evidence")).values())


def test_a_registry_of_version_1_is_upgraded_only_to_add_a_verdict():
    shutil.copytree(Path(__file__).parents[1] / "compatibility" / "version1", "stored")
    with Registry("stored/results") as old:
        before = old.events()
        judge(old, "id,score\nb,1\n", participant="model", dry_run=True)
        assert judge(old, "id,score\nfaulty,1\n", participant="model").retired == 1
        with refused("no completed attempt"):
            judge(old, "id,score\nm1.txt,1\n", participant="model")
        assert old.events() == before
        judge(old, "id,score\nb,1\n", participant="model")
        assert "upgraded-to-format-2" in kinds(old)
        assert verdicts(old) == {("b", 1): 1}


@pytest.mark.parametrize(
    ("field", "labels"), [("sample", (0, 1)), ("seed", (43, 42)), ("run_id", ("run-1", "run-2"))]
)
def test_a_verdict_goes_to_the_sample_that_it_names_in_whatever_order(registry, field, labels):
    registry.import_results(
        [{"id": item, field: label} for item in "ab" for label in labels],
        participant="p",
        score_field="none",
    )
    rows = [("a", labels[1], 0), ("a", labels[0], 1), ("b", labels[1], 0.5)]
    judge(registry, [{"id": item, field: label, "score": score} for item, label, score in rows])
    assert verdicts(registry) == {("a", 1): 1, ("a", 2): 0, ("b", 2): 0.5}


def test_samples_number_the_trials_of_a_run_and_seeds_need_to_be_named_as_the_order(registry):
    registry.run(lambda attempt: 1, "p", item="a", repeat=2)
    with refused("seed 43", "--order-field seed"):
        judge(registry, "id,seed,score\na,43,0\na,42,1\n")
    judge(registry, "id,seed,score\na,43,0\na,42,1\n", order_field="seed", scorer="k")
    assert verdicts(registry) == {("a", 1): 1, ("a", 2): 0}
    judge(registry, "id,sample,run_id,score\na,1,judging,0.5\na,0,judging,0.25\n")
    assert verdicts(registry) == {("a", 1): 0.25, ("a", 2): 0.5}


def test_an_items_only_verdict_goes_to_its_sample_and_a_judges_retry_does_not(registry):
    registry.run(lambda attempt: 1, "p", repeat=3)
    done = judge(registry, "id,sample,score\na,0,1\nb,2,0\n")
    assert verdicts(registry) == {("a", 1): 1, ("b", 3): 0}
    assert done.notices == ("'sample' says which of an item's trials a row judges",)
    judge(registry, "id,sample_id,try,score\nc,57,2,0.5\n")
    assert verdicts(registry)["c", 1] == 0.5


def test_two_raters_in_one_file_are_offered_only_what_can_work(answered):
    table = "id,rater,score\na,ann,1\na,bob,0\nb,ann,1\nb,bob,1\n"
    with pytest.raises(InputError) as raised:
        judge(answered, table)
    assert offered(raised.value) == [["--where", "rater=ann"]]
    assert judge(answered, table, where={"rater": "ann"}).imported == 2
