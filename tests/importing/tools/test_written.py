"""Files that test runners and promptfoo wrote, and others whose rows are easily miscounted."""

import json

import pytest

import onetake
from tests.importing.tools.support import (
    WRITTEN,
    attempts,
    bring,
    inspect_log,
    items,
    lm_eval_lines,
    said,
    summary,
    write_json,
    write_lines,
)
from tests.sources.support import refused, write

JUNIT, PROMPTFOO = WRITTEN / "junit", WRITTEN / "promptfoo"


def scores(name):
    return [score for item, _, score in attempts() if item.endswith(name)]


def read(path):
    return json.loads(path.read_text("utf-8"))


@pytest.mark.parametrize(
    ("name", "size", "mean"),
    [
        ("junit/node.xml", 10, 4 / 8),
        ("junit/jest.xml", 10, 4 / 6),
        ("junit/surefire.xml", 6, 1 / 5),
        ("junit/pytest-reruns.xml", 7, 1 / 4),
        ("junit/pytest-teardown.xml", 7, 1 / 4),
        ("junit/pytest-interrupted.xml", 2, 1 / 2),
        ("promptfoo/outputs.json", 4, 1 / 4),
        ("promptfoo/redacted.json", 4, 1 / 4),
        ("promptfoo/stripped.json", 3, 1 / 3),
        ("promptfoo/groups.json", 3, 1 / 3),
        ("promptfoo/cached.json", 3, 1 / 3),
    ],
)
def test_a_real_file_needs_no_flag_and_comes_in_once(name, size, mean):
    assert len(bring(WRITTEN / name).notices) == 1  # of the pool
    assert (summary().pool.size, summary().first.mean) == (size, pytest.approx(mean))
    assert bring(WRITTEN / name).imported == 0


def test_surefires_tries_are_trials_and_an_exception_is_a_failure():
    bring(JUNIT / "surefire.xml")
    assert (scores("warms"), scores("empties")) == ([0, 0, 1], [0, 0, 0])


@pytest.mark.parametrize("suite", ["pytest", "renamed"])
def test_an_empty_entry_that_pytest_does_not_count_is_a_failed_try(suite):
    case = '<testcase classname="t" name="flaky"/>'
    other = '<testcase classname="t" name="fine"/>'
    bring(write("r.xml", f'<testsuite name="{suite}" tests="2">{case}{other}{case}</testsuite>'))
    assert (scores("flaky"), scores("fine")) == ([0, 1], [1])


@pytest.mark.parametrize(
    ("options", "size", "cart"), [({"trials": True}, 5, [0, 1]), ({"id_field": "id"}, 7, [0])]
)
def test_gotestsums_reruns_are_refused_until_a_flag_says_what_they_are(options, size, cart):
    with refused("'shop.TestCart'", "--trials", "--format junit --id-field id"):
        bring(JUNIT / "gotestsum.xml")
    bring(JUNIT / "gotestsum.xml", format="junit", **options)
    assert (summary().pool.size, scores("TestCart")) == (size, cart)


def test_a_nameless_test_that_is_counted_is_an_item():
    cases = '<testcase classname="" name=""/>' * 2 + '<testcase name="a"><failure/></testcase>'
    bring(write("r.xml", f'<testsuite tests="3" failures="1">{cases}</testsuite>'))
    assert items() == ["(no name)", "(no name) (2)", "a"]


@pytest.mark.parametrize(
    "text",
    [
        '<testsuite tests="3">{}</testsuite>',
        '<testsuite tests="1">{}</testsuite>',
        '<testsuite tests="2" failures="2">{}</testsuite>',
        '<testsuite tests="2" failures="0">{}</testsuite>',
        '<testsuites tests="9"><testsuite tests="2">{}</testsuite></testsuites>',
        "<testsuites>{}<!-- tests 2 --><!-- fail 2 --></testsuites>",
    ],
)
def test_a_report_that_does_not_add_up_to_its_counts_is_refused(text):
    write("r.xml", text.format('<testcase name="a"/><testcase name="b"><failure/></testcase>'))
    with refused("r.xml", "but lists 2 and 1", "--format junit --score-field score"):
        bring("r.xml")
    bring("r.xml", format="junit", score_field="score")
    assert summary().first.mean == 0.5


def test_pytest_counts_subtests_that_it_does_not_list():
    with refused("states 7 tests", "--score-field score"):
        bring(JUNIT / "pytest-subtests.xml")
    bring(JUNIT / "pytest-subtests.xml", format="junit", score_field="score")
    assert summary().first.mean == 0.5


@pytest.mark.parametrize("name", ["outputs", "redacted", "stripped"])
def test_promptfoos_tests_stay_apart_in_lines_that_do_not_state_the_repeats(name):
    document = read(PROMPTFOO / f"{name}.json")
    write("o.jsonl", "\n".join(map(json.dumps, document["results"]["results"])))
    bring("o.jsonl")
    assert summary().pool.size == (3 if name == "stripped" else 4)


def test_promptfoos_groups_tell_repeats_where_nothing_else_does():
    document = read(PROMPTFOO / "groups.json")
    for result in document["results"]["results"]:
        result["prompt"]["raw"] = "[prompt stripped]"
    bring(write_json("o.json", {"results": document["results"]}))
    assert (summary().pool.size, len(attempts())) == (3, 6)


def test_a_repeat_that_the_cache_copied_is_no_trial():
    document = read(PROMPTFOO / "stripped.json")
    for result in document["results"]["results"][1::2]:
        result["response"]["cached"] = True
    assert said(bring(write_json("o.json", document)), "left out 3 repeats")
    assert [score for _, _, score in attempts()] == [1, 0, 0]
    assert onetake.import_results("apart", PROMPTFOO / "cached.json").imported == 6


def test_a_rerun_of_promptfoos_failing_tests_finds_its_items():
    bring(PROMPTFOO / "plain.json")
    with refused("--append"):
        bring(PROMPTFOO / "failing.json")
    bring(PROMPTFOO / "failing.json", append=True)
    assert (scores("0"), scores("1"), scores("2")) == ([1], [0, 0], [0, 0])
    assert bring(PROMPTFOO / "failing.json").imported == 0


def test_promptfoos_results_are_held_against_its_counts():
    document = read(PROMPTFOO / "plain.json")
    document["results"]["results"].pop()
    with refused("rests on 3 results, and there are 2"):
        bring(write_json("o.json", document))


def test_only_the_failures_that_swe_bench_calls_its_own_stay_open():
    lists = {"unresolved_ids": ["a"], "error_ids": ["b", "c"], "infra_failure_ids": ["a", "c"]}
    bring(write_json("r.json", {"total_instances": 3, "resolved_ids": []} | lists))
    assert attempts() == [("a", "error", None), ("b", "completed", 0), ("c", "error", None)]


def test_a_trial_of_several_steps_has_the_sum_of_their_costs():
    steps = [{"agent_result": {"cost_usd": 0.25, "n_input_tokens": n}} for n in (None, 7)]
    trial = {"task_name": "a", "verifier_result": {"rewards": {"reward": 1}}, "agent_result": None}
    bring(write_json("result.json", trial | {"step_results": [*steps, {"agent_result": None}]}))
    assert (summary(metric="cost_usd").total, summary(metric="n_input_tokens").total) == (0.5, 7)


def test_an_invalidated_sample_is_aborted():
    samples = [{"id": n, "scores": {"m": {"value": "C"}}} for n in (1, 2)]
    samples[0]["invalidation"] = {"author": "me"}
    bring(write_json("log.json", {"status": "success", "samples": samples}))
    assert attempts() == [("1", "aborted", None), ("2", "completed", 1)]


@pytest.mark.parametrize("word", ["PASS", "correct", "c"])
def test_a_word_that_inspect_takes_as_0_is_refused_until_it_is_explained(word):
    with refused(f"--score-word {word}=NUMBER"):
        bring(inspect_log("log.json", [word, "I"]))
    bring("log.json", score_words={word: 1})
    assert summary().first.mean == 0.5


@pytest.mark.parametrize(
    ("was", "now"), [("", "<flakyFailure/>"), ("<error/>", '<error type="java.lang.Error"/>')]
)
def test_a_test_that_was_read_otherwise_before_is_not_added_to(was, now):
    source = "out"
    for_case = '<testsuite><testcase name="a">{}</testcase></testsuite>'.format
    write("out/r.xml", for_case(was))
    bring(source)
    write("out/r.xml", for_case(now))
    with refused("read as other rows", "new registry"):
        bring(source)
    onetake.import_results("new", source)
    with onetake.Registry("new") as registry:
        assert registry.summary().first.mean == 0


def test_a_file_that_an_import_read_as_other_rows_is_refused(monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("onetake.importing.tools.junit._FLAKY", ())
        earlier.setattr("onetake.importing.tools.junit._mismatches", lambda *_: ())
        bring(JUNIT / "surefire.xml")
    with refused("read as other rows"):
        bring(JUNIT / "surefire.xml")


def test_the_rest_of_a_file_may_follow_a_part_of_it():
    bring(JUNIT / "surefire.xml", where={"name": "adds"})
    assert bring(JUNIT / "surefire.xml").imported == 11


def test_a_folder_may_grow():
    for name in "ab":
        write(f"out/{name}.xml", f'<testsuite><testcase name="{name}"/></testsuite>')
        assert bring("out").imported == 1


def test_a_table_that_no_tool_writes_is_not_looked_at(monkeypatch):
    monkeypatch.delattr("onetake.importing.tools.files.File.outline")
    assert bring(write("t.csv", "id,score\na,1\n")).imported == 1


def test_the_encoding_of_a_tools_file_is_told():
    report = '<testsuite><testcase name="é"/></testsuite>'.encode("utf-16")
    assert bring(write("r.xml", report)).encoding == "utf-16"


def test_other_questions_under_one_id_are_the_same_items_if_the_user_says_so():
    bring(inspect_log("a.json", "CC", question="one"))
    with refused("different questions", "--same-items"):
        bring(inspect_log("b.json", "CI", question="other"), participant="B")
    assert bring("b.json", participant="B", same_items=True).new_items == 0
    assert summary("B").first.mean == 0.5


def test_files_that_have_lost_their_tasks_names_are_kept_apart_by_their_questions():
    write_lines("out/a.jsonl", lm_eval_lines("birds", [1]))
    write_lines("out/b.jsonl", lm_eval_lines("rocks", [0]))
    with refused("--id-field question_hash"):
        bring("out")
    bring("out", id_field="question_hash")
    assert (summary().pool.size, summary().first.mean) == (2, 0.5)


def test_runs_that_share_no_metric_come_in_if_the_score_is_named():
    bring(inspect_log("a.json", "CC"))
    with refused("different metrics", "--format inspect --score-field score"):
        bring(inspect_log("b.json", [{"x": "C"}, {"x": "I"}]), participant="B")
    bring("b.json", participant="B", format="inspect", score_field="score")
    assert summary("B").first.mean == 0.5
