import gzip
import hashlib
import io
import sys
from pathlib import Path

import pytest

from onetake.sources.fields import field
from onetake.sources.pools import read_items
from tests.sources.support import ids, refused, rows, write
from tests.support.processes import sample


def test_humaneval_has_164_rows_named_by_task_id():
    items = list(read_items(sample("HumanEval.jsonl.gz")))
    assert [item.id for item in items] == [f"HumanEval/{n}" for n in range(164)]
    assert items[0].data["entry_point"] == "has_close_elements"


def test_mle_bench_has_75_ids_though_it_lacks_a_final_newline():
    source = sample("mle-bench-split75.txt")
    assert ids(source) == source.read_text().split()
    assert len(ids(source)) == 75


def test_tau_bench_is_200_results_and_no_pool():
    source = sample("tau-bench-gpt-4o-airline.csv")
    assert sum(float(row["reward"]) for row in rows(source)) == 84
    assert len(rows(source)) == 200
    with refused("line 2 and", "same id, '0'"):
        ids(source)


def test_a_list_has_one_id_a_line():
    listed = ["007", "a b", "x,y", "../up", "NUL", "nul", "日本語", "[1] first", "#7"]
    assert ids(write("pool.txt", "\r\n\r\n ".join(listed).encode("utf-16"))) == listed


@pytest.mark.parametrize("content", ["id\na\nb\n", "map\tmoves\nm1\t4\nm2\t5\n"])
def test_a_list_that_could_be_a_table_is_asked_about(content):
    with refused("--format csv", "--format ids"):
        ids(write("pool.txt", content))
    assert ids("pool.txt", format="ids") == content.splitlines()


def test_a_table_with_long_rows_is_not_taken_for_a_list():
    content = "map\ta\tb\n" + "".join(f"m{n}\t{'x' * 900}\t1\n" for n in range(100))
    with refused("--format csv"):
        ids(write("pool.txt", content))


def test_yaml_is_not_taken_for_a_list():
    with refused("not a kind of file"):
        ids(write("pool.yaml", "- a\n- b\n"))


@pytest.mark.parametrize(
    "content",
    [b"a\nb", b"id,n\na,1\nb,2", b'["a", "b"]', gzip.compress(b'{"id":"a"}\n{"id":"b"}', mtime=0)],
    ids=["list", "CSV", "JSON", "gzip"],
)
def test_standard_input_may_hold_any_format(content, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert ids("-") == ["a", "b"]


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("nowhere.csv", "no file or folder 'nowhere.csv'"),
        ("nothing-*.csv", "has no items"),
        ("https://me:hunter2@example.org/pool.csv", "me:***@example.org/pool.csv is a URL"),
        ("a\0b", "no file or folder"),
        (7, "A source is a path"),
        (b"ab", "A source is a path"),
        ([], "has no items"),
    ],
    ids=repr,
)
def test_what_is_no_source_is_refused(source, words):
    with refused(words):
        ids(source)


@pytest.mark.parametrize("name", ["id", "ID", "task_id", "Task Id", "instanceId", "name"])
def test_the_id_field_is_found_by_its_name(name):
    assert ids([{"valid": 1, name: "a", "grid": 2}]) == ["a"]


def test_id_wins_and_other_rivals_are_asked_about():
    assert ids([{"task_id": "t", "id": "i"}]) == ["i"]
    with refused("'task_id', 'name'", "--id-field"):
        ids([{"task_id": "t", "name": "n"}])


def test_rows_with_no_id_are_never_numbered():
    with refused("no id field", "--id-hash", "'question', 'answer'"):
        ids([{"question": "Why?", "answer": 1}])


def test_an_id_can_be_a_digest_of_a_field():
    expected = hashlib.sha256(b"Why?").hexdigest()[:16]
    assert ids([{"question": "Why?", "answer": 1}], id_hash="question") == [expected]
    with refused("nothing in 'question'"):
        ids([{"question": ""}], id_hash="question")


def test_an_id_can_come_from_a_path_or_a_function():
    pool = [{"id": 1, "doc": {"keys": ["k"]}}]
    assert ids(pool, id_field="doc.keys.0") == ["k"]
    assert ids(pool, id_field=lambda row: row["id"] + 1) == ["2"]
    with refused("id_field function failed on entry 1", "KeyError"):
        ids(pool, id_field=lambda row: row["missing"])


def test_a_hint_names_the_id_field_only_where_the_rows_have_it():
    assert next(read_items([{"id": 1, "map": "m"}], id_hint="map")).id == "m"
    assert next(read_items([{"id": 1}], id_hint="map")).id == "1"


def test_a_key_with_dots_wins_over_a_path_and_an_exact_name_over_a_like_one():
    assert field({"a.b": 1, "a": {"b": 2}}, "a.b") == 1
    assert field({"Score": 1, "score": 2}, "score") == 2
    with pytest.raises(KeyError):
        field({"Score": 1, "SCORE": 2}, "score")


def test_the_first_row_settles_the_id_field_for_all():
    with refused("entry 2 has no field 'task_id'"):
        ids([{"task_id": "a"}, {"name": "b"}])


@pytest.mark.parametrize("bad", [None, "", " ", True, ["a"], "a\0", "\ud800"], ids=ascii)
def test_what_cannot_be_an_id_is_refused(bad):
    with refused("The id of entry 2"):
        ids([{"id": "a"}, {"id": bad}])


def test_two_rows_with_one_id_are_both_named():
    with refused("pool.csv line 2 and pool.csv line 4", "'a'"):
        ids(write("pool.csv", "id,n\na,1\nb,2\na,3\n"))
    with refused("entry 1 and entry 2"):
        ids([7, "7"])
    with refused("same id"):
        ids(write("pool.json", '{"a": {"n": 1}, "a": {"n": 2}}'))


def test_python_collections_are_sources():
    assert ids([{"id": "a", "n": 1}, "b"]) == ["a", "b"]
    assert ids(range(2)) == ["0", "1"]
    assert ids(name for name in "ba") == ["b", "a"]
    assert ids({"b", "a"}) == ["a", "b"]
    assert ids({"b": {"n": 1}, 3: None}) == ["b", "3"]
    assert ids([Path(write("maps/m1.txt", "x"))]) == ["m1.txt"]


def test_a_data_frame_gives_its_rows():
    import pandas as pd

    frame = pd.DataFrame({"task_id": ["a", "b"], "n": [1, 2]})
    assert ids(frame) == ids(frame.set_index("task_id")) == ["a", "b"]


def test_an_item_keeps_its_own_copy_of_a_row():
    row = {"id": "a", "tags": ["x"]}
    [item] = read_items([row])
    row["tags"].clear()
    assert item.data == {"id": "a", "tags": ["x"]}


def test_a_rows_digest_follows_its_content():
    digests = [next(read_items([{"id": "a", "n": n}])).digest for n in (1, 1, 2)]
    assert digests[0] == digests[1] != digests[2]
