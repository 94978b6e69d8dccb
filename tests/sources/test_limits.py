import gzip
import io
import itertools
import json
import sys
import tracemalloc

import pytest

from onetake.sources import pools
from onetake.sources import rows as rows_module
from onetake.sources.pools import read_items
from onetake.sources.rows import read_rows
from tests.sources.support import ids, refused, rows, write

MIB = 1 << 20


class Endless(io.RawIOBase):
    """A pipe that gives `start`, and then `again` for ever."""

    def __init__(self, start, again):
        self._unread, self._again = start.encode(), again.encode() * (8192 // len(again))
        self.given = 0

    def readable(self):
        return True

    def readinto(self, buffer):
        data = self._unread or self._again
        count = min(len(data), len(buffer))
        buffer[:count], self._unread = data[:count], data[count:]
        self.given += count
        return count


@pytest.fixture
def endless(monkeypatch):
    def pipe(start, again):
        stream = Endless(start, again)
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(stream)))
        return stream

    return pipe


def test_a_pool_of_over_ten_million_is_refused_unread():
    with refused("limit of 10 million items"):
        next(read_items(range(10_000_001)))


def test_a_source_with_no_end_stops_at_the_limit(monkeypatch):
    monkeypatch.setattr(pools, "MAX_ITEMS", 50)
    monkeypatch.setattr(rows_module, "MAX_ROWS", 50)
    assert len(ids(iter(range(50)))) == 50
    with refused("limit of 10 million items"):
        ids(itertools.count())
    with refused("limit of 50 rows"):
        rows(itertools.repeat({}))


@pytest.mark.parametrize("form", ["{}", "id,n\n{},1", '{{"id": "{}"}}', '{{"{}": {{}}}}'])
def test_an_id_may_have_1024_characters(form):
    assert ids(write("pool", form.format("é" * 1024))) == ["é" * 1024]
    with refused("1,025 characters", "limit of 1,024"):
        ids(write("pool", form.format("é" * 1025)))


@pytest.mark.parametrize(
    ("start", "again"),
    [
        ("a\n", "x"),
        ("id,text\na,1\nb,", "x"),
        ('id,text\na,1\nb,2\nc,"', "x" * 99 + "\n"),
        ('{"id": "a"}\n{"id": "b", "text": "', "x"),
        ('[{"id": "a", "list": [', '"' + "x" * 99 + '",'),
    ],
    ids=["a list", "a table", "an open quote", "JSON Lines", "an array"],
)
def test_a_row_with_no_end_is_refused_soon_after_16_mib(endless, start, again):
    stream = endless(start, again)
    with refused("limit of 16 MiB"):
        ids("-")
    assert stream.given < 26 * MIB


@pytest.mark.parametrize("form", ["id,text\na,{}", '{{"id": "a", "text": "{}"}}\n'])
def test_a_rows_size_is_counted_in_bytes(form):
    assert ids(write("pool", form.format("é" * (8 * MIB - 20)))) == ["a"]
    with refused("limit of 16 MiB"):
        ids(write("pool", form.format("é" * (8 * MIB + 1))))


def test_a_row_from_python_has_the_same_limit():
    with refused("entry 1", "limit of 16 MiB"):
        ids([{"id": "a", "text": "x" * 16 * MIB}])


def test_a_document_may_be_larger_than_a_row():
    big = [{"id": n, "text": "x" * MIB} for n in range(17)]
    source = write("pool.json", json.dumps({"log": big, "data": big}))
    assert len(ids(source, items_at="data")) == 17
    with refused("--items-at"):
        ids(source)


def test_a_wrapper_too_large_to_look_over_is_still_not_taken_for_a_pool():
    half = [{"text": "x" * 9 * MIB}]
    with refused("not clear that its keys are ids"):
        ids(write("pool.json", json.dumps({"train": half, "test": half, "more": half})))


def nested(depth):
    return '{"id": "a", "v": ' + "[" * (depth - 1) + "]" * (depth - 1) + "}"


@pytest.mark.parametrize("form", ["{}", "[{}]"])
@pytest.mark.parametrize("depth", [101, 100_000])
def test_a_row_may_be_nested_100_deep(form, depth):
    assert ids(write("pool.json", form.format(nested(100)))) == ["a"]
    with refused("limit of 100 levels"):
        ids(write("pool.json", form.format(nested(depth))))


def test_a_row_that_holds_itself_is_refused():
    row = {"id": "a"}
    row["again"] = row
    with refused("limit of 100 levels"):
        ids([row])


@pytest.mark.parametrize("start", ["a\n", "id,n\na,1\n", '{"id": "a"}'])
def test_blank_lines_with_no_end_are_refused(endless, start):
    endless(start, " " * 999 + "\n")
    with refused("blank lines"):
        ids("-")


def test_a_gzip_bomb_is_refused():
    member = gzip.compress(b'{"id": "a", "text": "' + b"x" * 4 * MIB + b'"}\n')
    with refused("limit for gzip"):
        for _ in read_rows(write("bomb.jsonl.gz", member * 1000)):
            pass


@pytest.mark.parametrize(
    ("start", "row"),
    [("id,text\n", "a,{}\n"), ("", '{{"id": "a", "t": "{}"}}\n'), ("[", '{{"t": "{}"}},')],
    ids=["CSV", "JSON Lines", "an array"],
)
def test_rows_are_streamed(endless, start, row):
    stream = endless(start, row.format("x" * 1000))
    tracemalloc.start()
    try:
        assert sum(1 for _ in itertools.islice(read_rows("-"), 10_000)) == 10_000
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < stream.given / 4
