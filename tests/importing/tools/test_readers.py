"""Each tool's files give that tool's own figure. tests/tools runs Inspect and lm-eval for real."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.importing.tools.support import (
    DATE,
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
from tests.support.processes import sample


@pytest.mark.parametrize(
    ("name", "tool", "pool", "kind", "figure"),
    [
        ("inspect-popularity.json", "inspect", 3, "mean", 2 / 3),
        ("lm-eval-gsm8k-samples.jsonl", "lm-eval", 3, "mean", 1 / 3),
        ("swe-bench-report.json", "swe-bench", 500, "pool_mean", 0.12),
        ("pytest-junit.xml", "junit", 5, "mean", 0.75),
    ],
)
def test_a_published_file_gives_its_figure_and_comes_in_once(name, tool, pool, kind, figure):
    done = bring(sample(name))
    assert (done.format, summary().pool.size) == (tool, pool)
    assert getattr(summary().first, kind) == pytest.approx(figure)
    assert not said(done, "states")
    assert bring(sample(name)).imported == bring(sample(name), append=True).imported == 0


def test_inspects_grades_are_numbers_and_its_errors_and_missing_samples_stay_open():
    bring(inspect_log("log.json", ["C", "P", "N", "I", "yes", "0.25", None], planned=range(1, 10)))
    assert [score for _, _, score in attempts()] == [1, 0.5, 0, 0, 1, 0.25, None]
    assert attempts()[-1][1] == "error"
    assert summary().pool.size == 9


def test_a_grade_that_inspect_has_no_number_for_is_not_taken_as_0():
    with refused("log.json sample 2", "'B'"):
        bring(inspect_log("log.json", ["C", "B"]))


def test_a_sample_that_lacks_the_headline_part_does_not_get_another_parts_score():
    bring(inspect_log("log.json", [{"a": "C", "b": "I"}, {"b": "C"}]))
    assert attempts() == [("1", "completed", 1), ("2", "error", None)]
    assert summary(metric="match.b").first.mean == 0


def test_an_inspect_log_may_have_transcripts_that_are_larger_than_a_row():
    samples = [{"id": 1, "scores": {"m": {"value": "C"}}, "events": ["x" * 2**20] * 17}]
    bring(write_json("log.json", {"status": "success", "samples": samples}))
    assert attempts() == [("1", "completed", 1)]


def test_lm_evals_filters_are_metrics_and_not_trials():
    scores = {"strict-match": [0, 1, 0, 0], "maj@8,v1.5": [1, 1, 1, 0]}
    lines = [
        {"doc_id": n, "filter": name, "exact_match": score}
        for name, each in scores.items()
        for n, score in enumerate(each)
    ]
    assert bring(write_lines("filters.jsonl", lines)).imported == 4
    assert summary().first.mean == summary(metric="strict-match.exact_match").first.mean == 0.25
    assert summary(metric="maj@8,v1.5.exact_match").first.mean == 0.75


def test_filters_that_an_older_lm_eval_did_not_name_are_not_trials_either():
    lines = lm_eval_lines("t", [0, 0], resps=["a"]) + lm_eval_lines("t", [1, 0], resps=["a"])
    assert bring(write_lines("old.jsonl", lines)).imported == 2
    assert summary(metric="filter-2.acc").first.mean == 0.5


def test_lm_evals_score_is_its_first_metric_that_has_a_mean():
    line = {"doc_id": 0, "filtered_resps": [], "bleu": ["a", "b"], "perplexity": -3.5, "acc": 1}
    bring(write_lines("one.jsonl", [line | {"metrics": ["bleu", "perplexity", "acc"]}]))
    assert attempts() == [("0", "completed", 1)]
    source = write_lines("two.jsonl", [line | {"doc_id": 1, "metrics": ["bleu"]}])
    with refused("--format lm-eval --score-field none"):
        bring(source)
    assert bring(source, format="lm-eval", score_field="none").imported == 1


def test_lm_evals_score_does_not_move_to_another_metric_where_it_is_text_or_nan():
    bring(write_lines("s.jsonl", lm_eval_lines("t", [float("nan"), "1.0"], acc_norm=0)))
    assert attempts() == [("0", "error", None), ("1", "completed", 1)]


@pytest.mark.parametrize(
    ("stated", "size", "how", "why"),
    [
        (0.5, 2, "mean", None),
        (0.25, 4, "mean", "it rests on 4 results, and there are 2"),
        (1, 2, "median", "aggregated by 'median'"),
        (1, 2, "mean", "missing or were changed"),
    ],
)
def test_a_stated_figure_that_differs_is_named_with_the_reason(stated, size, how, why):
    lm_eval_file("toy", [1, 0])
    results = {
        "results": {"toy": {"acc,none": stated}},
        "configs": {"toy": {"metric_list": [{"metric": "acc", "aggregation": how}]}},
        "n-shot": {},
        "n-samples": {"toy": {"effective": size}},
    }
    source = write_json(f"out/results_{DATE}.json", results)
    if why and how == "mean":
        with refused(f"states {stated}", "give 0.5", why, "--format lm-eval --score-field score"):
            bring(source)
        bring(source, format="lm-eval", score_field="score")
    else:
        assert said(bring(source), f"states {stated}", "give 0.5", why or "") == bool(why)
    assert summary().first.mean == 0.5


def test_lm_evals_totals_alone_are_refused_with_its_flag_for_samples():
    with refused("--log_samples"):
        bring(write_json("results.json", {"results": {"toy": {}}, "group_subtasks": {}}))


def test_swe_benchs_figure_is_over_the_whole_pool_and_nothing_is_made_up_for_the_unsubmitted():
    done = bring(WRITTEN / "swe-bench.json")
    assert [score for _, _, score in attempts()] == [1, 1, 0, 0, 0]
    assert (summary().pool.size, summary().first.pool_mean) == (8, 0.25)
    assert said(done, "3 items", "0.25", "pool_mean")
    assert not said(done, "only the ids seen")


def test_a_swe_bench_report_that_does_not_list_all_its_instances_says_so():
    report = {"total_instances": 4, "resolved_instances": 1, "resolved_ids": ["a"]}
    with refused("states 0.25", "rests on 4 results"):
        bring(write_json("report.json", report))


def test_swe_bench_reports_are_kept_apart_by_the_model_in_their_names():
    for name in ("gpt-4.1.run.json", "other.run.json"):
        shutil.copy(WRITTEN / "swe-bench.json", name)
    assert bring("*.json").participants == ("gpt-4.1", "other")


@pytest.mark.parametrize("source", ["runs", "runs/run/results.json", "runs/**/results.json"])
def test_terminal_benchs_attempts_are_trials_in_the_order_of_their_numbers(source):
    shutil.copytree(WRITTEN / "terminal-bench", "runs/run")
    run = json.loads((WRITTEN / "terminal-bench" / "results.json").read_text())
    for trial in run["results"]:
        write_json(f"runs/run/{trial['task_id']}/{trial['trial_name']}/results.json", trial)
    done = bring(source)
    assert (done.imported, summary().pool.size) == (6, 3)
    assert summary().first.mean == pytest.approx(1 / 3)
    assert summary().trials.mean == pytest.approx(run["accuracy"])
    assert said(done, "1 trial failed ('build')")
    assert not said(done, "states")
    assert bring("runs/run/*/*/results.json").imported == 0


def test_without_repeats_a_failure_that_the_tool_counts_as_0_stays_open():
    trials = [{"task_id": "a", "is_resolved": True}, {"task_id": "b", "is_resolved": None}]
    done = bring(write_json("results.json", {"results": trials, "accuracy": 0.5}))
    assert attempts() == [("a", "completed", 1), ("b", "error", None)]
    assert summary().first.pool_mean == 0.5
    assert said(done, "0.5", "pool_mean")


@pytest.mark.parametrize("part", ["", "result.json", "**/result.json"])
def test_a_harbor_job_leaves_out_invalid_rewards_as_harbor_does(part):
    done = bring(WRITTEN / "harbor" / part)
    assert attempts() == [
        ("grep", "error", None),
        ("grep", "completed", 1),
        ("sort", "completed", 0),
        ("sort", "completed", 1),
    ]
    assert summary(metric="cost_usd").total == 1
    assert said(done, "states 0.666667", "give 0.75", "some items have more")


def test_a_tree_of_harbors_trials_is_read_without_a_notice_for_each_folder():
    write_json("tree/result.json", {"id": "job-1", "n_trials": 2})
    for name, reward in {"a": 1, "b": 0}.items():
        trial = {"id": name * 8, "task_name": name, "verifier_result": {"rewards": {"r": reward}}}
        write_json(f"tree/{name}__1/result.json", trial)
        write_json(f"tree/{name}__1/agent/trajectory.json", {"steps": []})
    assert len(bring("tree").notices) == 1  # of the pool
    assert attempts() == [("a", "completed", 1), ("b", "completed", 0)]
    write("tree/c__1/result.json", '{"task_name": "c", "verif')
    assert said(bring("tree"), "left out", "c__1")


def test_promptfoos_providers_are_participants_and_its_repeats_are_trials():
    done = bring(WRITTEN / "promptfoo.json")
    assert done.participants == ("echo", "flaky")
    assert attempts("echo") == [(i, "completed", int(i != "1")) for i in "001122"]
    assert summary("flaky").trials.mean == 0
    assert not said(done, "states")


def test_promptfoos_score_is_whether_a_test_passed():
    bring(WRITTEN / "promptfoo.jsonl")
    assert summary().first.mean == pytest.approx(2 / 3)
    assert summary(metric="weighted_score").first.mean == pytest.approx(5 / 6)
    assert summary(metric="namedScores.colour").first.mean == 1


def test_each_of_a_providers_prompts_is_a_participant():
    results = [
        {"testIdx": 0, "promptIdx": n, "provider": {"id": "echo"}, "success": bool(n)}
        for n in (0, 1)
    ]
    done = bring(write_json("out.json", {"results": {"version": 3, "results": results}}))
    assert done.participants == ("echo/prompt-0", "echo/prompt-1")


def test_what_pytest_writes_as_junit_gives_its_pass_rate():
    write("pytest.ini", "")
    write(
        "test_toy.py",
        "import pytest\n"
        "@pytest.mark.parametrize('n', [1, 2, 3])\n"
        "def test_odd(n): assert n % 2\n"
        "def test_skip(): pytest.skip()\n"
        "def test_setup(missing): pass\n",
    )
    plain = ["--disable-plugin-autoload", "--assert=plain", "--junitxml=junit.xml"]
    subprocess.run([sys.executable, "-m", "pytest", *plain], capture_output=True)
    assert not said(bring("junit.xml"), "states")
    assert attempts() == [
        ("test_toy.test_odd[1]", "completed", 1),
        ("test_toy.test_odd[2]", "completed", 0),
        ("test_toy.test_odd[3]", "completed", 1),
        ("test_toy.test_skip", "aborted", None),
        ("test_toy.test_setup", "error", None),
    ]


def test_tests_of_one_name_are_numbered_if_they_are_said_to_differ():
    case = '<testcase classname="c" name="é"/>'
    suites = f'<testsuite name="a">{case * 2}<testsuite name="b">{case}</testsuite></testsuite>'
    text = f'<?xml version="1.0" encoding="utf-8"?><!-- x --><testsuites>{suites}</testsuites>'
    with refused("several tests named 'c.é'", "--format junit --id-fields task,id"):
        bring(write("t.xml", text.encode("utf-16")))
    bring("t.xml", format="junit", id_fields="task,id")
    assert items() == ["a/c.é", "a/c.é (2)", "b/c.é"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('<testsuite><testcase name="a">', "not valid XML"),
        ('<!DOCTYPE t [<!ENTITY a "b">]><testsuite/>', "does not start with <testsuites>"),
        ("<testsuites/>", "holds none of junit's results"),
        ("<testsuite><testcase/></testsuite>", "holds none of junit's results"),
    ],
)
def test_bad_xml_is_refused(text, words):
    with refused("t.xml", words):
        bring(write("t.xml", text), format="junit")


def test_a_missing_library_is_named_with_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "inspect_ai.log", None)
    with refused(".[inspect]"):
        bring(write("log.eval", b"PK\x03\x04"))
