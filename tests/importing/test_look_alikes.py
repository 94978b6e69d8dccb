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
