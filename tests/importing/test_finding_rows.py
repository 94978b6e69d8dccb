"""Rows inside wrappers and trees of folders, and tables without a header."""

import json

import pytest

from onetake import Layout, Registry, import_results
from tests.importing.support import followed, imported, notices, offered, refusal, saved
from tests.sources.support import ids, refused, rows, write

ROWS = [{"id": "a", "score": 0}, {"id": "b", "score": 1}]
KEYED = {"a": {"score": 0}, "b": {"score": 1}}
SCORES = {"a": [0], "b": [1]}
WRAPPERS = [
    {"runId": "r", "results": {"version": 3, "prompts": [{"label": "x"}], "results": ROWS}},
    {"x": {"y": {"z": {"when": "2025-01-02", "graded": ROWS}}}},
    {"setup": {"seed": 1}, "per task": KEYED},
    {"setup": {"seed": 1}, "outer": {"n": 2, "inner": ROWS}},
    {"config": {"seed": 1}, "summary": {"accuracy": 0.5}, "results": KEYED},
    {"run": {"score": 0.5, "rows": ROWS}},
    {"timestamp": 1735787045, "scores": {"a": 0, "b": 1}},
    {"results": {"a": 0, "b": 1}},
    {"version": 1, "runs": [{"name": "first", "graded": ROWS}]},
    [{"model": "m", "samples": ROWS}],
]


@pytest.mark.parametrize("name", ["r.json", "r.jsonl"])
@pytest.mark.parametrize("document", WRAPPERS, ids=lambda each: json.dumps(each)[:40])
def test_the_one_flag_that_a_wrapper_offers_leads_to_its_rows(document, name):
    [flag] = offered(refusal(write(name, json.dumps(document))))
    assert imported(name, *flag) == SCORES


def test_a_path_that_stops_short_of_the_rows_is_led_on():
    inner = {"timestamp": 1735787045, "graded": [{"testIdx": n, "score": n} for n in range(2)]}
    source = saved("r.json", {"results": inner})
    assert followed(source, "--at", "results") == {"0": [0], "1": [1]}


def test_a_wrapper_that_is_too_large_to_look_over_leads_to_its_rows(monkeypatch):
    monkeypatch.setattr("onetake.jsontext.MAX_BYTES", 100_000)
    many = [{"id": n, "score": 1, "text": "x" * 9000} for n in range(100)]
    assert len(followed(saved("r.json", {"n": 1, "outer": {"v": 3, "inner": many}}))) == 100


def test_a_wrapper_from_python_or_as_a_pool_is_refused_too():
    with refused("--at results.results"):
        import_results("r", WRAPPERS[0])
    for source in (WRAPPERS[0], saved("pool.json", WRAPPERS[0])):
        with refused("--items-at results.results"):
            ids(source)


@pytest.mark.parametrize(
    "document",
    [
        {"accuracy": 0.5, "total": 2, "n": 7},
        {"total": 2, "resolved_ids": ["a"], "unresolved_ids": ["b"]},
        {"id": {"0": "a"}, "score": {"0": 1}},
    ],
    ids=json.dumps,
)
def test_an_object_with_no_rows_in_it_is_refused_and_offers_no_path(document):
    assert offered(refusal(saved("r.json", document))) == []


@pytest.mark.parametrize(
    "keyed",
    [
        {"a": 1, "b": [0, 1]},
        {"a": {"score": 1, "tests": ROWS}, "b": {"error": "lost"}},
        {"a": [{"run_id": 1, "score": 1}], "b": [{"run_id": 1, "score": 0}]},
    ],
    ids=json.dumps,
)
def test_an_object_keyed_by_id_is_no_wrapper(keyed):
    assert imported(saved("r.json", {"results": keyed}), "--at", "results").keys() == keyed.keys()


def test_a_final_dot_says_that_the_keys_are_ids():
    source = saved("r.json", {"x": {"mean": 1, "count": 0}})
    refusal(source, "--at", "x")
    assert imported(source, "--at", "x.") == {"mean": [1], "count": [0]}


def test_a_row_that_may_hold_a_whole_run_is_refused():
    source = saved("r.jsonl", [{"id": "run", "score": 0.5, "samples": ROWS}])
    inside, itself = offered(refusal(source))
    assert imported(source, *inside) == SCORES
    assert imported(source, *itself) == {"run": [0.5]}


@pytest.mark.parametrize("below", ["{}__1/result.json", "trials/{}/out/result.json"])
def test_a_tree_gives_its_records_without_its_summary_or_its_settings(below, capsys):
    saved("job/result.json", {"id": "job", "n_trials": 2, "accuracy": 0.5})
    for n, task in enumerate("ab"):
        own = f"7a000000-0000-4000-8000-00000000000{n}"
        record = {"id": own, "task_name": task, "verifier": {"rewards": {"reward": n}}}
        saved("job/" + below.format(task), record)
        saved("job/" + below.format(task).replace("result", "config"), {"seed": 1})
    assert imported("job") == SCORES
    [notice] = notices(capsys)
    assert "'config.json'" in notice


def test_a_records_folder_can_be_its_id():
    for task, record in KEYED.items():
        saved(f"job/{task}/result.json", record)
    assert followed("job") == SCORES


def test_a_folder_of_records_is_read_without_the_folders_beside_them(capsys):
    for row in ROWS:
        saved(f"job/{row['id']}.json", row)
    for folder in ("old", "older", "oldest"):
        saved(f"job/{folder}/a.json", {"id": "a", "score": 9})
    assert imported("job") == SCORES
    assert len(notices(capsys)) == 1


@pytest.mark.parametrize("table", ["2+2?,4,B\n3+3?,6,A\n", "sep=;\n\n2+2?;4;B\r\n3+3?;6;A"])
def test_a_table_may_have_no_header(table, capsys):
    source = write("q.csv", table)
    found = rows(source, header_line=0)
    assert found[0] == {"column 1": "2+2?", "column 2": "4", "column 3": "B"}
    with Registry("r", items=source, id_hash="column 1", layout=Layout(header_line=0)) as registry:
        assert len(registry.items()) == 2
    flags = ["--header-line", "0", "--id-fields", "column 3,column 1", "--score-field", "column 2"]
    assert imported(source, *flags) == {"B/2+2?": [4], "A/3+3?": [6]}
    assert notices(capsys) == []


@pytest.mark.parametrize(
    "inside",
    [{"results": {"judge": {"score": 1}, "rule": {"score": 0}}}, {"outputs": ROWS}],
    ids=json.dumps,
)
def test_what_one_items_row_holds_is_not_offered_as_the_rows(inside):
    source = saved("r.jsonl", [{"task_id": name, **inside} for name in "xy"])
    assert "--at" not in refusal(source)
