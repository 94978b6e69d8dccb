"""Cells and rows that look like scores and items, and are something else."""

import re
import shlex

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from onetake import Registry
from tests.importing.support import followed, imported, notices, offered, refusal, saved
from tests.sources.support import write
from tests.sources.test_workbooks import workbook

THREE_OF_FOUR = {"1": [1], "2": [1], "3": [1], "4": [0]}


def flags_for_lists(source, *flags):
    return shlex.split(re.search(r"its list, give (.*?)\. ", refusal(source, *flags))[1])


@pytest.mark.parametrize(
    "lists",
    [
        {"resolved_ids": [1, 2, 3], "unresolved_ids": [4]},
        {"passed": ["1", "2", "3"], "failed": ["4"]},
        {"resolved": ["1", "2", "3"], "no_generation": ["4"]},
        {"solved": [1, 2, 3], "not_solved": [4], "timeout": [4], "attempted": [1, 2, 3, 4]},
    ],
)
def test_lists_of_ids_under_outcomes_are_refused_with_the_flags_that_read_them(lists):
    source = saved("r.json", lists)
    assert imported(source, *flags_for_lists(source)) == THREE_OF_FOUR
    source = saved("w.json", {"config": {"id": "r"}, "results": lists})
    at = ["--at", "results"]
    assert imported(source, *at, *flags_for_lists(source, *at)) == THREE_OF_FOUR


def test_lists_that_leave_out_failures_lead_to_the_pools_mean():
    source = saved("r.json", {"resolved": ["a"], "generated": ["a", "c"], "no_generation": ["b"]})
    assert "--items" in refusal(source)
    pool = write("pool.txt", "a\nb\nc\nd\n")
    assert imported(source, *flags_for_lists(source), "--items", pool) == {"a": [1], "b": [0]}


def test_items_that_are_named_like_outcomes_keep_their_trials():
    for trials in ({"pass": [1, 0], "add": [0, 1]}, {"pass": [3, 3], "add": [2, 5]}):
        assert imported(saved("r.json", trials)) == trials
    trials = {"pass": [3, 4], "add": [2, 5]}
    assert imported(saved("r.json", trials), "--id-field", ":key") == trials


@pytest.mark.parametrize(
    "footer",
    [
        *("Total correct,2", "Accuracy,66.7", "Pass rate,67%", "Overall accuracy,0.667"),
        *("Avg.,0.67", "TOTAL (n=3),2", "Total,2\nAccuracy,0.67"),
    ],
)
def test_totals_that_add_up_are_refused_with_the_number_of_their_rows(footer):
    source, count = write("r.csv", f"id,score\na,1\nb,0\nc,1\n{footer}\n"), footer.count(",")
    assert f"--footer-rows {count} to leave" in refusal(source)
    assert imported(source, "--footer-rows", str(count)) == {"a": [1], "b": [0], "c": [1]}
    assert len(imported(source, "--footer-rows", "0")) == 3 + count


@pytest.mark.parametrize("ids", [("q1", "q2", "q3", "q4"), ("add", "zip", "sort", "fold")])
@pytest.mark.parametrize(
    "footer",
    [
        "mean,0.75\nstd,0.5",
        "Accuracy,0.75\nN,4",
        "Total,3\nPercent,75",
        "Correct,3\nWrong,1\nAcc,75%",
    ],
)
def test_a_footer_of_several_rows_is_refused_whole(ids, footer):
    rows = "".join(f"{name},{score}\n" for name, score in zip(ids, (1, 0, 1, 1), strict=True))
    source = write("r.csv", f"id,score\n{rows}{footer}\n")
    assert f"--footer-rows {footer.count(',')} to leave" in refusal(source)
    assert list(imported(source, "--footer-rows", str(footer.count(",")))) == list(ids)


@pytest.mark.parametrize(
    "footer",
    [
        *("Summe;1,5\nMittelwert;0,5", "Mittelwert;0,5", "Anzahl;3", "Prozent;50"),
        "count;3\nmean;0,5\nstd;0,5\nmin;0\n25%;0,25\n50%;0,5\n75%;0,75\nmax;1",
    ],
)
def test_unnumbered_last_rows_are_a_footer_in_any_language_if_one_adds_up(footer):
    source = write("r.csv", f"Nr;Punkte\n1;0,5\n2;1\n3;0\n{footer}\n")
    flags, count = ("--id-field", "Nr", "--score-field", "Punkte"), str(footer.count(";"))
    assert f"--footer-rows {count} to leave" in refusal(source, *flags)
    assert imported(source, *flags, "--footer-rows", count) == {"1": [0.5], "2": [1], "3": [0]}


@pytest.mark.parametrize("total", ["Total,3", "avg,0.6", "pass@1,0.6", "resolved,3", "合计,60"])
@pytest.mark.parametrize("first", [False, True])
def test_beside_passes_and_fails_a_total_is_known_by_its_value_at_either_end(total, first):
    rows = ["fix-git,1", "hello-world,1", "oom,0", "play-zork,0", "path-tracing,1"]
    lines = ["id,score", *([total, *rows] if first else [*rows, total])]
    message = refusal(write("r.csv", "\n".join(lines)))
    assert ("Remove" if first else "--footer-rows 1") in message
    assert repr(total.partition(",")[0]) in message


@pytest.mark.parametrize("scores", [(5, 3, 5, 5, 4), (1, 0, 1, 1, 0.5), (0.2, 0.4, 0.9, 0.1, 0.7)])
def test_a_last_item_with_a_score_like_any_other_needs_no_flag(scores):
    ids = ["q1", "q2", "q3", "q4", "extra"]
    rows = [{"id": name, "score": score} for name, score in zip(ids, scores, strict=True)]
    assert list(imported(saved("r.csv", rows))) == ids


@pytest.mark.parametrize("ids", ["q1 q2 q3 bonus extra", "add sum median zip fold"])
def test_last_items_that_add_up_to_nothing_need_no_flag(ids):
    rows = [{"id": name, "score": n % 2} for n, name in enumerate(ids.split())]
    assert list(imported(saved("r.csv", rows))) == ids.split()


@pytest.mark.parametrize("totals", [{"num_correct": 3, "num_questions": 4}, {"accuracy": 0.75}])
@pytest.mark.parametrize("first", [False, True])
def test_an_objects_totals_are_no_items_even_if_its_keys_are_said_to_be_ids(totals, first):
    scores = {"q1": 1, "q2": 0, "q3": 1, "q4": 1}
    source = saved("r.json", totals | scores if first else scores | totals)
    assert f"Remove {next(iter(totals))!r}" in refusal(source, "--at", ".")
    assert len(imported(source, "--at", ".", "--footer-rows", "0")) == 4 + len(totals)


def test_a_last_item_that_is_only_named_like_a_total_can_stay_an_item():
    source = write("r.csv", "id,score\na,1\nb,1\naccuracy,0\n")
    assert "--footer-rows 0 to keep it" in refusal(source)
    assert imported(source, "--footer-rows", "0")["accuracy"] == [0]
    with Registry("pool", items=source) as registry:
        assert registry.summary().pool.size == 3


@pytest.mark.parametrize(
    ("flag", "scores"),
    [
        ("--id-field", {"x": {"a": [1], "b": [1]}, "y": {"a": [0], "b": [1]}}),
        ("--as-field", {"a": {"x": [1], "y": [0]}, "b": {"x": [1], "y": [1]}}),
    ],
)
def test_a_pivot_tables_margins_are_neither_items_nor_participants(flag, scores):
    source = write("r.csv", "k,x,y,All\na,1,0,0.5\nb,1,1,1\nAll,1,0.5,0.75\n")
    assert "--footer-rows 1" in refusal(source, "--wide", flag, "k")
    assert imported(source, "--wide", flag, "k", "--footer-rows", "1") == scores


def test_an_object_of_objects_is_offered_both_ways_round():
    source = saved("r.json", {"gpt": {"a": 1, "b": 0}, "claude": {"a": 1, "b": 1}})
    assert "'gpt' a participant, give --wide --as-field :key" in refusal(source)
    scores = imported(source, "--wide", "--as-field", ":key")
    assert scores == {"gpt": {"a": [1], "b": [0]}, "claude": {"a": [1], "b": [1]}}
    assert "name no id" in refusal(source, "--wide", "--as-field", ":key", "--id-field", "a")


def test_a_number_that_has_lost_its_percent_sign_is_refused():
    assert followed(write("r.csv", "id,score\na,50%\nb,80\n")) == {"a": [0.5], "b": [0.8]}
    assert imported(write("r.csv", "id,score\na,50%\nb,0.8\n")) == {"a": [0.5], "b": [0.8]}


def test_a_column_of_right_answers_is_not_guessed_to_be_the_score(capsys):
    assert "right answer" in refusal(write("r.csv", "id,correct,predicted\na,2,2\nb,0,1\n"))
    assert imported("r.csv", "--score-field", "correct") == {"a": [2], "b": [0]}
    assert not notices(capsys)
    assert followed(write("r.csv", "id,passed\na,7\n")) == {"a": [7]}


def test_repeats_that_are_listed_newest_first_are_refused(capsys):
    lines = ["a,2024-02-01T00:00:00,0\n", "a,2024-02-02T00:00:00,1\n"]
    imported(write("r.csv", "id,timestamp,score\n" + "".join(lines)))
    assert not notices(capsys)
    source = write("r.csv", "id,timestamp,score\n" + "".join(lines[::-1]))
    by_time, as_listed = offered(refusal(source))[:2]
    assert imported(source, *by_time) == {"a": [0, 1]}
    assert imported(source, *as_listed) == {"a": [1, 0]}


def test_rows_that_timed_out_are_refused_and_a_time_limit_is_not(capsys):
    imported(write("r.csv", "id,score,timeout\na,1,30\nb,0,30\n"))
    assert not notices(capsys)
    source = write("r.csv", "id,score,timed_out\na,1,false\nb,0,true\n")
    assert followed(source) == {"a": [1], "b": [None]}


def test_a_sheets_header_of_two_rows_gets_no_advice_about_delimiters():
    source = workbook([["task", "gpt", ""], ["", "score", "cost"], ["a", 1, 0.2]])
    said = refusal(source, "--wide", "--id-field", "task")
    assert "A header is one row" in said
    assert "--delimiter" not in said


def test_a_glob_of_partitions_has_the_columns_in_the_folders_names():
    table = pa.table({"model": ["org/x", "y"], "id": ["a", "a"], "score": [1, 0]})
    pq.write_to_dataset(table, "data", partition_cols=["model"])
    assert followed("data/*/*.parquet") == {"org/x": {"a": [1]}, "y": {"a": [0]}}
