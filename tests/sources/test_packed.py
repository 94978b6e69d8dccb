"""Small Parquet files and workbooks that unpack to more than fits in memory."""

import subprocess
import sys
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from onetake.sources.rows import read_rows
from tests.sources.support import refused, rows
from tests.sources.test_workbooks import MAIN, workbook

MIB = 1 << 20


def repeated(text, count):
    return pa.DictionaryArray.from_arrays(pa.array([0] * count, pa.int32()), [text])


def lists(values, *ends):
    return pa.ListArray.from_arrays([0, *ends], values)


def parquet(column, **options):
    table = pa.table({"id": range(len(column)), "cell": column})
    pq.write_table(table, "t.parquet", compression="zstd", **{"store_schema": False} | options)
    return "t.parquet"


def sharing(text, table, count=1):
    with zipfile.ZipFile(name := workbook(table), "a", zipfile.ZIP_DEFLATED) as archive:
        strings = f'<sst {MAIN} uniqueCount="{count}"><si><t>{text}</t></si></sst>'
        archive.writestr("xl/sharedStrings.xml", strings)
    return name


def shared_rows(count):
    return [["id", "text"], *([n, ('t="s"', "<v>0</v>")] for n in range(count))]


TOO_LARGE = {
    "a list of nulls": lambda: parquet(lists(pa.nulls(60_000_000), 60_000_000)),
    "one such list of many": lambda: parquet(lists(pa.nulls(20 * MIB), *[20 * MIB] * 500)),
    "a large cell": lambda: parquet(pa.array(["x" * 100 * MIB])),
    "one such cell of many": lambda: parquet(pa.array(["x"] * 500 + ["x" * 100 * MIB])),
    "a dictionary": lambda: parquet(repeated("x" * 8 * MIB, 2000)),
    "a category": lambda: parquet(repeated("x" * 8 * MIB, 2000), store_schema=True),
    "a list from a dictionary": lambda: parquet(lists(repeated("x" * MIB, 3000), 3000)),
    "a shared string": lambda: sharing("x" * MIB, shared_rows(3000)),
    "a long string": lambda: sharing("x" * 70 * MIB, shared_rows(1)),
    "a long row": lambda: workbook([["id"]], stray=f"<row>{'<c/>' * 20_000_000}</row>"),
    "a count of strings": lambda: sharing("x", shared_rows(1), count=10**10),
}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a limit on address space")
@pytest.mark.parametrize("kind", TOO_LARGE)
def test_what_is_past_a_limit_is_refused_by_name_in_two_gigabytes(kind):
    source = TOO_LARGE[kind]()
    command = f'ulimit -v 2000000; exec "$0" -m onetake init results --items {source}'
    done = subprocess.run(["sh", "-c", command, sys.executable], capture_output=True, text=True)
    assert done.returncode == 2, done.stderr
    assert source in done.stderr
    assert "limit" in done.stderr


def test_large_rows_within_the_limits_are_read():
    source = parquet(repeated("x" * 8 * MIB, 5))
    assert [len(row.data["cell"]) for row in read_rows(source)] == [8 * MIB] * 5
    assert rows(sharing("ab", shared_rows(2))) == [{"id": n, "text": "ab"} for n in "01"]


def test_a_table_from_python_has_the_same_limit_for_a_row():
    with refused("row 2", "limit of 16 MiB"):
        rows(pa.table({"cell": lists(pa.nulls(60_000_000), 1, 60_000_000)}))
