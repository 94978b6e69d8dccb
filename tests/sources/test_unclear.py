"""What could be read in two ways is refused, and each flag that is named gives its reading."""

import json
import shlex

import pytest

from onetake import InputError
from onetake.sources.rows import read_rows
from tests.sources.support import ids, refused, rows, write


@pytest.mark.parametrize(
    "document",
    [
        {"a": 1, "b": 0, "Overall": 0.5},
        {"date": 20250102, "a": 1, "b": 0},
        {"data": {"score": 1}, "config": {"score": 0}},
        {**{f"t{n}": 1 for n in range(99)}, "total": 99},
    ],
    ids=lambda document: list(document)[-1],
)
def test_a_key_named_like_a_total_is_an_id_only_on_request(document):
    source = write("r.json", json.dumps({"x": document}))
    with refused("not clear that its keys are ids", "--at x. with the dot"):
        rows(source, at="x")
    assert [row.key for row in read_rows(source, at="x.")] == list(document)


def test_of_several_tables_none_is_suggested():
    table = [{"id": "a", "score": 1}]
    source = write("r.json", json.dumps({"before": table, "after": table}))
    with refused("rows at 'before', 'after': choose with --at"):
        rows(source)
    assert rows(source, at="after") == table


def test_an_object_that_may_be_one_row_is_read_as_one_on_request():
    source = write("r.json", json.dumps({"task_id": "a", "tags": ["x"]}))
    with refused("--format jsonl"):
        ids(source)
    assert ids(source, format="jsonl") == ["a"]


def test_a_first_line_that_could_be_a_row_is_neither_dropped_nor_kept_unasked():
    source = write("q.csv", "2+2?,4\n3+3?,6\n")
    with refused("--header-line 0", "--header-line 1"):
        rows(source)
    assert [row["column 2"] for row in rows(source, header_line=0)] == ["4", "6"]
    assert rows(source, header_line=1) == [{"2+2?": "3+3?", "4": "6"}]
    assert rows(write("steps.csv", "id,1000\na,1\n")) == [{"id": "a", "1000": "1"}]


@pytest.mark.parametrize("comment", ["# smoke", "#smoke", "// smoke"])
def test_a_line_like_a_comment_is_an_item_and_is_pointed_out(comment, capsys):
    source = write("ids.txt", f"{comment}\na\n")
    assert ids(source, format="ids") == [comment, "a"]
    assert ids(write("issues.txt", "#12\na\n")) == ["#12", "a"]
    assert not capsys.readouterr().err
    assert ids(source) == [comment, "a"]
    assert "line 1" in capsys.readouterr().err


def test_a_folder_with_scores_of_its_own_and_below_it_is_read_by_either_glob():
    write("job/summary.json", '{"id": "job", "score": 0.5}')
    for name in "ab":
        write(f"job/{name}/result.json", json.dumps({"id": name, "score": 1}))
    with pytest.raises(InputError) as caught:
        rows("job")
    below, own = (word.rstrip(".") for word in shlex.split(str(caught.value)) if "*" in word)
    assert [row["id"] for row in rows(below)] == ["a", "b"]
    assert [row["id"] for row in rows(own)] == ["job"]
