import gzip
import json

import pytest

from onetake.sources.pools import read_items
from onetake.sources.rows import read_rows
from tests.sources.support import ids, refused, rows, write

ROWS = [{"id": "é", "n": 1.5, "tags": ["x"]}, {"id": "b", "n": None, "tags": []}]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
SAVED = {
    "lines": LINES,
    "an array": json.dumps(ROWS),
    "indented": json.dumps(ROWS, indent=2),
    "indented values, as jq prints them": "\n".join(json.dumps(row, indent=2) for row in ROWS),
    "other key order": json.dumps([dict(reversed(row.items())) for row in ROWS]),
    "CRLF and blank lines": LINES.replace("\n", "\r\n\r\n"),
    "no final newline": LINES.rstrip(),
    "a BOM": LINES.encode("utf-8-sig"),
    "utf-16": LINES.encode("utf-16"),
    "windows-1252": LINES.encode("cp1252"),
    "gzipped": gzip.compress(LINES.encode()),
}


@pytest.mark.parametrize("name", ["pool.json", "pool.JSONL", "pool.jsonl.gz", "pool"])
@pytest.mark.parametrize("way", SAVED)
def test_json_is_the_same_pool_however_it_was_saved(way, name):
    assert list(read_items(write(name, SAVED[way]))) == list(read_items(ROWS))


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        (["a", 7, 8.0], ["a", "7", "8"]),
        ({"a": {"n": 1}, "b": {"n": 2}}, ["a", "b"]),
        ({"a": {"name": "x"}}, ["a"]),
        ({"a": "one prompt", "b": "another"}, ["a", "b"]),
        ({"a": [{"n": 1}], "b": [{"n": 2}]}, ["a", "b"]),
        ({"0": {"n": 1}, "1": {"n": 2}}, ["0", "1"]),
        ({"0": {"id": "x"}, "1": {"id": "y"}}, ["x", "y"]),
        ({"5": {"id": "x"}, "0": {"id": "y"}}, ["5", "0"]),
        ({"id": "a", "prompt": "one row alone"}, ["a"]),
    ],
    ids=json.dumps,
)
def test_a_documents_shape_says_where_its_ids_are(document, expected):
    assert ids(write("pool.json", json.dumps(document))) == expected


@pytest.mark.parametrize(
    "document",
    [
        {"data": ROWS},
        {"version": 2, "data": ROWS},
        {"data": ROWS, "skipped": [{"id": "c"}]},
        {"data": ROWS, "test": [{"n": 1}]},
    ],
    ids="+".join,
)
def test_a_wrapper_is_not_taken_for_a_pool_of_its_keys(document):
    source = write("pool.json", json.dumps(document))
    with refused("'data'", "--items-at"):
        ids(source)
    assert ids(source, items_at="data") == ["é", "b"]
    assert ids(source, items_at=".") == list(document)


def test_columns_as_pandas_writes_them_are_not_taken_for_items():
    with refused("not clear that its keys are ids"):
        ids(write("pool.json", '{"id": {"0": "a"}, "n": {"0": 1}}'))


def test_a_path_descends_through_objects_arrays_and_dotted_keys():
    source = write("run.json", json.dumps({"x": [1], "runs": [{}, {"v1.2": ROWS}], "z": 1}))
    assert rows(source, at="runs.1.v1.2") == ROWS
    with refused("nothing at 'samples'", "'runs'"):
        rows(source, at="samples")
    with refused("single value"):
        rows(source, at="z")


def test_only_json_can_be_descended_into():
    with refused("is not JSON"):
        rows(write("run.csv", "id\na\n"), at="samples")


def test_results_keyed_by_id_may_be_values_or_lists_of_them():
    source = write("run.json", '{"a": 1, "b": [0, {"score": 1}]}')
    found = [(row.key, row.data) for row in read_rows(source, at=".")]
    assert found == [("a", {"value": 1}), ("b", {"value": 0}), ("b", {"score": 1})]
    with refused("has no rows"):
        rows({"a": []})


def test_numbers_that_json_lacks_become_text():
    source = write("run.jsonl", '{"a": NaN, "b": -Infinity, "c": 1e999}')
    assert rows(source) == [{"a": "NaN", "b": "-Infinity", "c": "1e999"}]


def test_a_line_separator_inside_text_does_not_end_the_line():
    assert ids(write("pool.jsonl", '{"id": "a\u2028b\x85c"}\n')) == ["a\u2028b\x85c"]


@pytest.mark.parametrize("line", ["01", "12 13", "2024-1"])
def test_a_line_is_never_read_as_several_ids(line):
    source = write("pool.jsonl", f"5\n{line}\n")
    with refused("line 2", "--format ids"):
        ids(source)
    assert ids(source, format="ids") == ["5", line]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('{"id": "b"', "cut off"),
        ("{'id': 'b'}", "json.dumps"),
        ('{"id": "b",}', "stray comma"),
        ("// note", "no comments"),
        ("```", "code fence"),
        ('{"id": "b", "id": "c"}', "'id' twice"),
        ('{"id": "b", "n": ' + "9" * 5000 + "}", "thousands of digits"),
    ],
    ids=lambda text: text[:20],
)
def test_broken_json_is_refused_with_its_line_and_cause(line, words):
    with refused("pool.jsonl line 2", words):
        ids(write("pool.jsonl", f'{{"id": "a"}}\n{line}'))


def test_lines_are_counted_across_blocks():
    good = "".join(f'{{"id": {n}}}\n' for n in range(20_000))
    with refused("line 20001"):
        ids(write("pool.jsonl", good + "oops\n"))


def test_nothing_after_a_document_is_dropped_unseen():
    with refused("more follows"):
        ids(write("pool.json", '["a"]\n["b"]'))


def test_a_folder_holds_records_in_the_order_people_number_them(capsys):
    for name in ("a_10", "a_2", "a", "b_1"):
        write(f"runs/{name}.json", json.dumps({"file": name}))
    write("runs/c.json", '[{"file": "c1"}, {"file": "c2"}]')
    write("runs/README.md", "notes")
    write("runs/.hidden.json", "not JSON")
    assert [row["file"] for row in rows("runs")] == ["a", "a_2", "a_10", "b_1", "c1", "c2"]
    assert "README.md, which is not a .json file" in capsys.readouterr().err


def test_a_glob_of_tables_is_read_as_one():
    write("part-1.csv", "id\na\n")
    write("part-2.csv", "id\nb\n")
    assert rows("part-*.csv") == [{"id": "a"}, {"id": "b"}]


@pytest.mark.parametrize("content", ["", "{", "{} {}", "7"])
def test_one_bad_record_refuses_its_folder(content):
    write("runs/a.json", "{}")
    write("runs/b.json", content)
    with refused("b.json"):
        rows("runs")
