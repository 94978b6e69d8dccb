"""What holds for every tool: whose file it is, and which items and participants it is about."""

import contextlib
import io
import json
import sys
from pathlib import Path

import pytest

import onetake
from onetake.importing.tools.finding import find_files
from onetake.sources.layout import TOOLS
from tests.importing.tools.support import (
    WRITTEN,
    attempts,
    bring,
    inspect_log,
    items,
    lm_eval_file,
    lm_eval_lines,
    said,
    summary,
    write_json,
    write_lines,
)
from tests.sources.support import refused, write


@pytest.mark.parametrize("source", ["out", "out/*.jsonl"])
def test_several_tasks_in_one_import_are_kept_apart(source):
    lm_eval_file("birds", [1, 1])
    lm_eval_file("big_rocks", [0, 0])
    bring(source)
    assert items() == ["big_rocks/0", "big_rocks/1", "birds/0", "birds/1"]
    assert summary(by="task").groups["birds"].first.mean == 1


@pytest.mark.parametrize("options", [{}, {"append": True}, {"participant": "other"}])
def test_a_task_that_comes_later_does_not_take_the_ids_of_an_earlier_one(options):
    bring(inspect_log("a.json", "CC", task="birds"))
    done = bring(inspect_log("b.json", "II", task="rocks"), **options)
    assert said(done, "another task", "'rocks/1'")
    assert (done.canonical, summary().pool.size) == (2, 4)


@pytest.mark.parametrize("together_first", [False, True])
def test_a_task_keeps_the_ids_that_it_first_had(together_first):
    each = [lm_eval_file("rocks", [0, 0]), lm_eval_file("birds", [1, 1])]
    sources = ["out", *each] if together_first else [*each, "out"]
    assert sum(bring(source).imported for source in sources) == 4
    assert bring("out", participant="other").new_items == 0
    assert items("other") == items()


def test_two_tasks_on_the_same_questions_share_items_only_if_asked():
    bring(inspect_log("a.json", "CC", task="plain"))
    other = inspect_log("b.json", "CI", task="with_hints")
    assert bring(other, format="inspect", id_field="id", participant="hints").new_items == 0


def test_a_pool_that_was_given_decides_the_form_of_the_ids():
    bring(lm_eval_file("birds", [1]), items=["birds/0", "rocks/0"])
    assert items() == ["birds/0"]


def test_one_id_for_two_questions_is_refused_with_flags_that_separate_them():
    first = inspect_log("logs/a.json", "CC", question="one")
    second = inspect_log("logs/b.json", "II", question="other")
    with refused("a.json", "b.json", "different questions", "--id-field question_hash"):
        bring("logs")
    bring(first)
    with refused("different questions"):
        bring(second, participant="other")
    assert onetake.import_results("new", "logs", id_field="question_hash").canonical == 4


def test_several_models_are_participants_and_are_found_again_by_name():
    inspect_log("logs/a.json", "CC", model="mock/a")
    inspect_log("logs/b.json", "CI", model="mock/b")
    with refused("'mock/a', 'mock/b'", "--where model="):
        bring("logs", participant="one")
    assert bring("logs").participants == ("mock/a", "mock/b")
    assert bring("logs/b.json").already_imported == 2


def test_another_model_does_not_become_the_default_participants_trials():
    bring(inspect_log("a.json", "CC", model="mock/a"))
    other = inspect_log("b.json", "II", model="mock/b")
    with refused("'mock/b'", "'mock/a'", "--as NAME"):
        bring(other, append=True)
    assert bring(other, participant="b").canonical == 2


def test_several_runs_are_trials_in_the_order_of_their_names_with_a_notice():
    write_lines("run-10.jsonl", lm_eval_lines("t", [0]))
    write_lines("run-2.jsonl", lm_eval_lines("t", [1]))
    assert said(bring("run-*.jsonl"), "more than one run")
    assert attempts() == [("0", "completed", 1), ("0", "completed", 0)]


def test_what_was_imported_as_a_table_is_not_added_again_or_taken_for_another_task():
    birds = lm_eval_file("birds", [1, 0])
    before = bring(birds, format="jsonl")
    again = bring(birds, append=True)
    assert (again.imported, again.notices, again.fields) == (0, (), before.fields)
    lm_eval_file("rocks", [0, 0])
    bring("out")
    assert items() == ["0", "1", "rocks/0", "rocks/1"]


def test_a_file_that_came_in_under_other_ids_is_not_counted_twice():
    bring(WRITTEN / "promptfoo.jsonl", id_field="id", error_field="none")
    with refused("imported before", "'id'"):
        bring(WRITTEN / "promptfoo.jsonl")


def test_a_tools_file_can_hold_verdicts_and_come_in_through_a_registry(registry):
    report = {"total_instances": 3, "resolved_ids": ["a"], "unresolved_ids": ["b"]}
    assert registry.import_results(write_json("r.json", report)).format == "swe-bench"
    assert registry.import_results("r.json", scorer="harness").imported == 2
    assert registry.summary(metric="harness").first.mean == 0.5
    assert registry.verify().ok


def test_a_named_field_means_a_plain_table_unless_the_format_is_given():
    source = write_lines("s.jsonl", lm_eval_lines("t", [1], acc_norm=0))
    assert bring(source, score_field="acc_norm", dry_run=True).format is None
    assert bring(source, format="lm-eval", score_field="none.acc_norm").format == "lm-eval"
    assert attempts() == [("0", "completed", 0)]


@pytest.mark.parametrize(
    "row",
    [
        {"doc_id": 1, "score": 1},
        {"doc_id": 1, "filter": "a", "seconds": 9, "score": 1},
        {"task_id": 1, "is_resolved": True, "score": 1},
        {"task_name": 1, "score": 1},
        {"id": 1, "doc_id": 7, "filtered_resps": [], "score": 1},
    ],
)
def test_a_table_that_only_resembles_a_tools_stays_a_table(row):
    assert bring(write_lines("t.jsonl", [row])).format is None
    assert attempts() == [("1", "completed", 1)]


def test_a_folder_of_records_stays_one_beside_a_tools_file():
    write("records/a-junit.xml", '<testsuite><testcase name="x"/></testsuite>')
    write_json("records/b.json", {"id": "b", "score": 1})
    assert bring("records").format is None
    assert bring("records", format="junit", dry_run=True).rows == 1


def test_a_tree_of_records_is_not_taken_for_the_test_reports_in_it():
    write("runs/a/junit.xml", '<testsuite><testcase name="x"/></testsuite>')
    write_json("runs/a/result.json", {"id": "a", "score": 0})
    assert find_files("runs", {}, contextlib.ExitStack(), []) is None


def test_a_tool_is_told_from_the_start_of_a_file_whose_first_record_is_long():
    line = {"doc_id": 0, "doc": {}, "arguments": ["x" * 2**21], "filtered_resps": [], "acc": 1}
    assert bring(write_lines("long.jsonl", [line]), dry_run=True).format == "lm-eval"


def test_standard_input_is_a_tools_only_if_the_format_says_so(monkeypatch):
    def give(data):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))

    give(Path(lm_eval_file("t", [1, 0])).read_bytes())
    assert bring("-", dry_run=True).rows == 2
    give((WRITTEN / "swe-bench.json").read_bytes())
    assert bring("-", format="swe-bench").new_items == 8


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize("text", ["", "id,score\na,1\n", "[1]", '{"results": [{"id": 1}]}'])
def test_a_file_that_is_not_of_the_given_format_is_refused_by_name(tool, text):
    with refused("other.json"):
        bring(write("other.json", text), format=tool)
    with refused("no file"):
        bring([{"id": "a", "score": 1}], format=tool)


def test_no_value_of_the_wrong_kind_gives_a_traceback():
    def damaged(value):
        """The value with each of its parts replaced in turn."""
        yield from (None, "x", 3, [[]], {"a": {}})
        if isinstance(value, dict):
            for key, each in value.items():
                yield from (value | {key: other} for other in damaged(each))
        elif isinstance(value, list) and value:
            yield from ([other, *value[1:]] for other in damaged(value[0]))

    figure = {"scorer": "match", "metrics": {"accuracy": {"value": 1}}}
    log = inspect_log("log.json", "CI", planned=[3], results={"scores": [figure]})
    documents = {"inspect": json.loads(Path(log).read_text()), "lm-eval": lm_eval_lines("t", [1])}
    outcomes = set()
    for tool, document in documents.items():
        for each in damaged(document):
            try:
                outcomes.add(bring(write_json("f.json", each), format=tool, dry_run=True).format)
            except onetake.InputError:
                outcomes.add(None)
    assert outcomes == {*documents, None}


def two_logs_with_other_headlines():
    other = inspect_log("logs/b.json", "CI", model="mock/b")
    log = json.loads(Path(other).read_text("utf-8"))
    for sample in log["samples"]:
        sample["scores"] = {"length": {"value": 9}} | sample["scores"]
    return inspect_log("logs/a.json", "CC"), write_json(other, log)


def test_runs_with_different_headline_scorers_are_refused_with_a_score_that_both_have():
    one, other = two_logs_with_other_headlines()
    flags = "--format inspect --score-field match"
    with refused("'length'", flags):
        bring("logs")
    bring(one, participant="A")
    with refused("'length'", flags):
        bring(other, participant="B")
    bring(other, participant="B", format="inspect", score_field="match")
    assert summary("B").first.mean == 0.5
    assert bring(inspect_log("c.json", "II"), participant="C").imported == 2


def test_where_takes_some_of_a_tools_rows():
    inspect_log("logs/a.json", "CC")
    inspect_log("logs/b.json", "CI", model="mock/b")
    bring("logs", where={"model": "mock/b"}, participant="B")
    assert attempts("B") == [("1", "completed", 1), ("2", "completed", 0)]


def test_a_score_word_explains_a_tools_own_grade():
    source = inspect_log("a.json", "CB")
    with refused("--score-word B=NUMBER"):
        bring(source)
    bring(source, score_words={"B": 0.75})
    assert [score for _, _, score in attempts()] == [1, 0.75]


def test_a_count_that_a_junit_suite_leaves_out_is_not_taken_for_0():
    cases = '<testcase name="a"/><testcase name="b"><failure/></testcase>'
    skipped = '<testcase name="c"><skipped/></testcase>'
    done = bring(write("r.xml", f'<testsuite tests="3" failures="1">{cases}{skipped}</testsuite>'))
    assert not said(done, "states")
    assert summary().first.mean == 0.5


def test_a_junit_suite_that_failed_to_build_is_refused():
    suites = (
        '<testsuite name="p" tests="1"><testcase name="a"/></testsuite>'
        '<testsuite name="q" tests="0" errors="1"><error message="build failed"/></testsuite>'
    )
    with refused("'q'", "build failed", "--format junit --score-field score"):
        bring(write("r.xml", f"<testsuites>{suites}</testsuites>"))
    assert bring("r.xml", format="junit", score_field="score").imported == 1
