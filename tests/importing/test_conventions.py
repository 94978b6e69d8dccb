"""A source's own ways of writing scores, errors and participants."""

import contextlib

import pytest

from onetake import import_results
from onetake.importing.reading import Results
from onetake.importing.spool import Spool
from onetake.sources.row import Row
from tests.importing.support import followed, imported, notices, offered, refusal, saved
from tests.sources.support import refused, write


def scored(*cells):
    return saved("r.jsonl", [{"id": "a", "score": cell} for cell in cells])


@pytest.mark.parametrize(
    ("name", "fine", "broken"),
    [
        ("r.jsonl", {"error": None}, {"error": "HTTP 502"}),
        ("r.csv", {"Error Message": "False"}, {"Error Message": "HTTP 502"}),
        ("r.jsonl", {}, {"info": {"exception": {"type": "Timeout"}}}),
        ("r.csv", {"state": "done"}, {"state": "crashed"}),
        ("r.jsonl", {"judge_failed": False}, {"judge_failed": True}),
        ("r.csv", {"graderError": ""}, {"graderError": "no verdict"}),
        ("r.csv", {"failed_to_parse": 0}, {"failed_to_parse": 1}),
        ("r.jsonl", {"judge": {"failed": False}}, {"judge": {"failed": True}}),
    ],
    ids=str,
)
def test_an_error_that_would_count_as_0_is_refused(name, fine, broken, capsys):
    source = saved(name, [{"id": "a", "score": 0} | broken, {"id": "a", "score": 1} | fine])
    as_error, as_result = offered(refusal(source))
    assert imported(source, *as_error) == {"a": [None, 1]}
    assert imported(source, *as_result) == {"a": [0, 1]}
    assert notices(capsys) == []


@pytest.mark.parametrize("field", ["error,0.25", "abs_error,3", "tests_failed,1", "n_failed,1"])
def test_a_measured_error_is_no_fault(field, capsys):
    name, value = field.split(",")
    assert imported(write("r.csv", f"id,score,{name}\na,1,{value}\n")) == {"a": [1]}
    assert notices(capsys) == []


def test_scores_that_a_status_would_drop_are_refused(capsys):
    source = write("r.csv", "id,status,reward\na,ok,1\na,Timed out,0\nb,cancelled,1\nc,error,\n")
    flags = [word for flag in offered(refusal(source, "--status-field", "status")) for word in flag]
    assert imported(source, *flags[:4]) == {"a": [1, 0], "b": [1], "c": [None]}
    assert imported(source, *flags[4:]) == {"a": [1, None], "b": [None], "c": [None]}
    assert notices(capsys) == []


def test_a_blank_may_stand_for_a_score_but_not_in_a_row_that_is_an_error(capsys):
    source = write("r.csv", "id,score,err\na,,\na,true,\nb,n/a,\nc,,lost\n")
    imported(source, "--error-field", "err")
    [notice] = notices(capsys)
    assert "pass@k" in notice
    expected = {"a": [0, 1], "b": [0], "c": [None]}
    assert imported(source, "--error-field", "err", *offered(notice)[0]) == expected


def test_a_blank_that_was_recorded_as_an_error_does_not_come_back_as_a_later_trial(registry):
    source = write("r.csv", "id,score\na,\na,1\n")
    registry.import_results(source)
    with refused("line 2 was imported before", "--as"):
        registry.import_results(source, blank_score=0)


def test_grades_and_words_are_scores():
    assert imported(scored(*"CPNI")) == {"a": [1, 0.5, 0, 0]}
    assert imported(scored("Success", "failed", "unresolved")) == {"a": [1, 0, 0]}


def test_a_p_beside_an_f_is_not_taken_for_partial():
    assert "--score-word P=" in refusal(scored("P", "F"), "--score-word", "F=0")


def test_any_word_or_code_can_be_given_its_score():
    flags = ["--score-word", "so so=0.5", "2=0", "--score-word", "c=0.25", "none=0"]
    assert imported(scored("So So ", 2.0, "2", 1, "C", "None"), *flags) == {
        "a": [0.5, 0, 0, 1, 0.25, 0]
    }


@pytest.mark.parametrize(
    "options",
    [{"blank_score": float("nan")}, {"score_words": {"x": "1"}}, {"score_words": ["x"]}],
    ids=str,
)
def test_a_convention_needs_finite_numbers(options):
    with refused("score"):
        import_results("r", [{"id": "a", "score": 1}], **options)


@pytest.mark.parametrize("date", ["2025-01-02", 1735787045, "20250102"])
def test_a_date_is_neither_offered_nor_accepted_as_a_score(date):
    source = saved("r.jsonl", [{"id": "a", "scores": {"created_at": date}, "pass_date": date}])
    assert "--score-field scores" not in refusal(source)
    assert "has dates" in refusal(source, "--score-field", "pass_date")


def test_a_nested_score_is_offered_and_the_answer_beside_it_is_not():
    rows = [{"id": 1, "scores": {"match": {"answer": "4", "value": "C"}}}]
    assert offered(refusal(saved("r.json", rows))) == [["--score-field", "scores.match.value"]]


def test_a_lists_entry_is_picked_by_name_and_not_by_a_position_that_varies():
    tokens, match = ({"name": {"name": name}} for name in ("tokens", "exact_match"))
    rows = [
        {"id": "a", "stats": [tokens | {"mean": 12}, match | {"mean": 1}]},
        {"id": "b", "stats": [match | {"mean": 0}, tokens | {"mean": 30}]},
    ]
    source = saved("r.json", rows)
    assert followed(source) == {"a": [1], "b": [0]}
    assert followed(source, "--score-field", "stats.1.mean") == {"a": [1], "b": [0]}
    assert followed(source, "--where", "stats.[name.name=tokens].mean=30") == {"b": [0]}


def test_a_name_that_fits_two_entries_needs_a_second_condition():
    stats = [{"name": "acc", "k": k, "mean": k / 4} for k in (1, 2)]
    source = saved("r.json", [{"id": "a", "stats": stats}])
    assert "fits 2 entries" in refusal(source, "--score-field", "stats.[name=acc].mean")
    assert imported(source, "--score-field", "stats[name=acc,k=2].mean") == {"a": [0.5]}


def test_a_log_of_events_leads_to_the_rows_that_are_results():
    events = [{"final_report": {"accuracy": 0.5}}]
    for n in range(2):
        event = {"run_id": "r", "sample_id": n}
        events += [event | {"type": "asked"}, event | {"type": "match", "data": {"correct": n}}]
    assert followed(saved("r.jsonl", events)) == {"0": [0], "1": [1]}


def test_each_column_of_a_wide_table_is_a_participant(capsys):
    table = 'task;topic;date;trial;small;4.1\na;x;20250102;2;0,5;1\na;x;20250103;1;0;""\n'
    flags = ["--id-field", "task", "--wide", "--order-field", "trial", "--blank-score", "0"]
    assert imported(write("r.csv", table), *flags) == {
        "small": {"a": [0, 0.5]},
        "4.1": {"a": [0, 1]},
    }
    assert "no participant from 'topic', 'date'" in notices(capsys)[0]


def test_a_wide_table_that_has_gained_a_column_adds_only_that(registry):
    assert "--wide" in refusal(write("r.csv", "id,x,y\na,0,1\n"))
    assert registry.import_results("r.csv", wide=True).imported == 2
    assert registry.import_results(write("r.csv", "id,x,y,z\na,0,1,1\n"), wide=True).imported == 1
    with refused("not both"):
        registry.import_results("r.csv", wide=True, participant="p")


def read(rows, **options):
    with contextlib.closing(Spool()) as spool:
        given = (Row(data, "log entry", n) for n, data in enumerate(rows, 1))
        return Results([], options, {}, spool, rows=given)


def test_a_readers_rows_are_not_guessed_at_but_for_their_digests():
    rows = [{"id": "a", "score": 0, "model": m, "filter": m, "error": "x"} for m in "xy"]
    assert (read(rows).ids, read(rows).notices) == (["a", "a"], [])
    assert read(rows, where={"model": "y"}).ids == ["a"]
    with refused("'doc_hash'"):
        read([row | {"doc_hash": row["model"]} for row in rows])


def test_points_in_the_score_beside_decimal_commas_may_mark_thousands():
    source = write("r.csv", "id;score;Zeit\na;1.250;0,5\nb;900;1,5\n")
    assert "--decimal comma" in refusal(source)
    assert imported(source, "--decimal", "comma") == {"a": [1250], "b": [900]}
    assert imported(source, "--decimal", "point") == {"a": [1.25], "b": [900]}
    assert imported(write("s.csv", "id;score;picks\na;1.250;1,2\nb;0.5;3\n"))["a"] == [1.25]
