"""Parquet files and Arrow's tables. These need only pyarrow, so they run on its lowest version."""

import io
import os
import subprocess
import sys
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from onetake import Registry, import_results
from onetake.sources import arrow
from onetake.sources.rows import read_rows
from tests.sources.support import ids, refused, rows, write

ROWS = [{"id": 1, "score": 1.0}, {"id": 2, "score": 0.0}, {"id": 3, "score": 0.5}]
TABLE = pa.Table.from_pylist(ROWS)
NOON = 1_706_702_400 * 10**9  # on 31 January 2024
SCORES = pa.map_(pa.string(), pa.float64())

CELLS = {
    "date": (pa.date32(), date(2024, 1, 31), "2024-01-31"),
    "time": (pa.time32("ms"), time(9, 30), "09:30:00"),
    "timestamp": (pa.timestamp("ms"), datetime(2024, 1, 31, 9, 30), "2024-01-31T09:30:00"),
    "zone": (
        pa.timestamp("us", "+05:30"),
        datetime(2024, 1, 31, 12, tzinfo=UTC),
        "2024-01-31T17:30:00+05:30",
    ),
    "whole nanoseconds": (pa.timestamp("ns"), NOON, "2024-01-31T12:00:00"),
    "nanoseconds": (pa.timestamp("ns", "UTC"), NOON + 1, "2024-01-31T12:00:00.000000001+00:00"),
    "before 1970": (pa.timestamp("ns"), -1, "1969-12-31T23:59:59.999999999"),
    "nanoseconds of a day": (pa.time64("ns"), 1001, "00:00:00.000001001"),
    "duration": (pa.duration("ms"), timedelta(seconds=90.5), "PT90.5S"),
    "negative duration": (pa.duration("ns"), -1, "-PT0.000000001S"),
    "no duration": (pa.duration("s"), 0, "PT0S"),
    "decimal": (pa.decimal128(5, 2), Decimal("0.10"), 0.1),
    "whole decimal": (pa.decimal128(38, 0), Decimal(10**30 + 1), 10**30 + 1),
    "long decimal": (pa.decimal128(38, 20), Decimal("0." + "3" * 20), "0." + "3" * 20),
    "float32": (pa.float32(), 0.1, 0.10000000149011612),
    "NaN": (pa.float64(), float("nan"), None),
    "infinity": (pa.float64(), float("inf"), "Infinity"),
    "large integer": (pa.uint64(), 2**64 - 1, 2**64 - 1),
    "bool": (pa.bool_(), True, True),
    "dictionary": (pa.dictionary(pa.int32(), pa.string()), "easy", "easy"),
    "list": (pa.large_list(pa.date32()), [date(2024, 1, 31), None], ["2024-01-31", None]),
    "map": (SCORES, [("f1", 0.5), ("em", float("nan"))], {"f1": 0.5, "em": None}),
    "map by day": (pa.map_(pa.date32(), pa.int8()), [(date(2024, 1, 31), 1)], {"2024-01-31": 1}),
    "nested": (
        pa.list_(pa.struct({"at": pa.timestamp("ns"), "scores": SCORES})),
        [{"at": NOON + 5000, "scores": [("f1", 1.0)]}, None, {"at": None, "scores": []}],
        [
            {"at": "2024-01-31T12:00:00.000005", "scores": {"f1": 1.0}},
            None,
            {"at": None, "scores": {}},
        ],
    ),
}


def parquet(table=TABLE, name="table.parquet", **options):
    pq.write_table(table, content := io.BytesIO(), **options)
    return write(name, content.getvalue())


@pytest.mark.parametrize(("kind", "value", "expected"), CELLS.values(), ids=CELLS)
def test_each_type_becomes_plain_json_and_a_null_is_none(kind, value, expected, monkeypatch):
    monkeypatch.setattr(arrow, "BATCH_ROWS", 2)
    table = pa.table({"cell": pa.array([value, None, None, value, value], kind)})
    for source in (table, parquet(table)):
        found = [row["cell"] for row in rows(source)]
        assert repr(found) == repr([expected, None, None, expected, expected])


def test_lists_of_a_fixed_size_and_half_floats_are_read():
    vectors = pa.array([[1, 2], None, [3, 4]], pa.list_(pa.int8(), 2))
    table = pa.table({"vector": vectors, "half": pa.array([0.5, None, 2]).cast(pa.float16())})
    assert rows(table.slice(1)) == [{"vector": None, "half": None}, {"vector": [3, 4], "half": 2}]


@pytest.mark.parametrize(
    ("column", "words"),
    [
        (pa.array([None, b"\x89PNG"]), "bytes"),
        (pa.array([None, {"bytes": b"\x89PNG", "path": "a.png"}]), "bytes"),
        (pa.array([[], [("f1", 0.0), ("f1", 1.0)]], SCORES), "one key twice"),
        (pa.array([0, 2**31 - 1], pa.date32()), "cannot be read"),
        (pa.array([b"", b"\xff"]).view(pa.string()), "cannot be read"),
        (pa.array([0, 0], pa.timestamp("ms", "Mars/Olympus")), "cannot be read"),
    ],
    ids=["bytes", "image", "map", "far date", "not UTF-8", "unknown zone"],
)
def test_what_json_cannot_hold_is_refused_by_its_column(column, words):
    table = pa.table({"id": ["a", "b"], "picture": column})
    for source in (table, parquet(table)):
        with refused("column 'picture'", words):
            ids(source)


def test_two_columns_of_one_name_are_refused():
    with refused("more than one column named 'id'"):
        ids(TABLE.rename_columns(["id", "id"]))


@pytest.mark.parametrize(
    "make",
    [lambda: TABLE, lambda: TABLE.to_batches()[0], TABLE.to_reader, parquet],
    ids=["table", "batch", "reader", "file"],
)
def test_a_table_is_the_same_pool_and_the_same_results_as_its_rows(make):
    with Registry("results", items=make()) as registry:
        assert [item.data for item in registry.items()] == ROWS
        assert registry.add(ROWS).changed == registry.add(make()).changed == ()
        registry.import_results(make())
        assert registry.summary().first.mean == 0.5
        assert registry.import_results(ROWS).imported == 0


def test_a_column_is_a_list_of_ids():
    assert ids(TABLE["id"]) == ids(TABLE["id"].chunk(0)) == ["1", "2", "3"]


def test_a_dataset_gives_the_columns_that_are_in_its_folders_names():
    datasets = pytest.importorskip("pyarrow.dataset")
    parquet(TABLE.slice(0, 1), "runs/model=a/part-0.parquet")
    assert rows(datasets.dataset("runs", partitioning="hive")) == [ROWS[0] | {"model": "a"}]


def test_shards_are_one_pool_if_the_format_says_so():
    parquet(TABLE.slice(0, 2), "data/test-0.parquet")
    parquet(TABLE.slice(2), "data/test-1.parquet")
    parquet(TABLE, "data/train-0.parquet")
    assert ids("data/test-*") == ["test-0.parquet", "test-1.parquet"]
    assert ids("data/test-*", format="parquet") == ["1", "2", "3"]
    with refused("test-0.parquet row 1 and", "train-0.parquet row 1 have the same id"):
        ids("data/*", format="parquet")
    with refused("is a folder", "glob"):
        ids("data", format="parquet")


def test_a_glob_of_shards_is_one_table_of_results():
    for number in range(3):
        parquet(TABLE.slice(number, 1), f"data/test-0000{number}-of-00003.parquet")
    parquet(TABLE, "data/train-00000-of-00001.parquet")
    assert import_results("results", "data/test-*.parquet").imported == 3


@pytest.mark.parametrize("name", ["table", "table.parquet.gzip", "table.csv"])
def test_parquet_is_known_by_its_content(name):
    assert rows(parquet(name=name, compression="gzip")) == ROWS


def test_parquet_is_read_from_a_pipe(monkeypatch):
    reader, writer = os.pipe()
    with open(writer, "wb") as pipe:
        pipe.write(Path(parquet()).read_bytes())
    with open(reader) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        assert rows("-") == ROWS


def test_memory_does_not_grow_with_a_row_group():
    table = pa.table({"text": [os.urandom(500).hex() for _ in range(20_000)]})
    source = parquet(table, compression="none", use_dictionary=False)
    before = pa.total_allocated_bytes()
    assert max(pa.total_allocated_bytes() for _ in read_rows(source)) - before < table.nbytes / 4


def test_too_many_rows_are_refused_before_the_first_is_read():
    source = parquet(pa.table({"id": pa.nulls(arrow.MAX_ROWS + 1)}))
    with refused("table.parquet", "10,000,000 rows"):
        next(read_rows(source))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda content: content[:-20], "cut off"),
        (lambda content: b"", "cut off"),
        (lambda content: content.replace(b"needle", b"noodle"), "damaged"),
        (lambda content: b"PARE" + content[4:-4] + b"PARE", "encrypted"),
        (lambda content: b"<html>Not found</html>", "cannot be read as Parquet"),
        (lambda content: b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (lambda content: b"\x1f\x8b" + content, "Unpack it"),
    ],
    ids=["cut off", "empty", "changed", "encrypted", "a web page", "a pointer", "gzipped"],
)
def test_a_file_that_is_not_whole_parquet_is_refused(change, words):
    source = parquet(pa.table({"id": ["needle"]}), compression="none", write_page_checksum=True)
    with refused("table.parquet", words):
        ids(write(source, change(Path(source).read_bytes())))


def test_parquet_has_nothing_to_descend_into():
    with refused("no 'rows'"):
        rows(parquet(), at="rows")


def test_a_tools_format_is_not_a_pools():
    with refused("--format lm-eval", "onetake import"):
        ids(write("pool.csv", "id\na\n"), format="lm-eval")


@pytest.mark.parametrize(
    ("name", "module"), [("a.parquet", "pyarrow"), ("a.xlsx", "python_calamine")]
)
def test_without_the_extra_the_error_says_what_to_install(name, module, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with refused(name, 'pip install ".[formats]"'):
        ids(write(name, b""))


def test_nanoseconds_are_read_without_pandas():
    source = parquet(pa.table({"at": pa.array([NOON + 1], pa.timestamp("ns"))}))
    code = (
        "import sys\n"
        "class NoPandas:\n"
        "    def find_spec(name, *_):\n"
        "        if name == 'pandas': raise ModuleNotFoundError(name)\n"
        "sys.meta_path.insert(0, NoPandas)\n"
        "from onetake.sources.rows import read_rows\n"
        f"print(*(row.data['at'] for row in read_rows({source!r})))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.stdout.strip(), done.returncode) == ("2024-01-31T12:00:00.000000001", 0)
