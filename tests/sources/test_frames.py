"""Data frames of pandas and Polars, and the Parquet files that they write."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from uuid import UUID

import pandas as pd
import pytest

from onetake.sources.pools import read_items
from tests.sources.support import ids, refused, rows

pl = pytest.importorskip("polars")

DATA = {
    "id": ["a", "b"],
    "day": [date(2024, 1, 31), None],
    "at": [datetime(2024, 1, 31, 9, 30, tzinfo=UTC), None],
    "took": [timedelta(days=1, microseconds=5), None],
    "cost": [Decimal("1.50"), None],
    "score": [0.5, float("nan")],
    "doc": [{"tags": ["x"]}, None],
}
ROWS = [
    {
        "id": "a",
        "day": "2024-01-31",
        "at": "2024-01-31T09:30:00+00:00",
        "took": "PT86400.000005S",
        "cost": 1.5,
        "score": 0.5,
        "doc": {"tags": ["x"]},
    },
    dict.fromkeys(DATA) | {"id": "b"},
]


def test_a_frame_and_its_parquet_file_give_the_same_rows_in_either_library():
    frame = pl.DataFrame(DATA)
    frame.write_parquet("polars.parquet")
    pd.DataFrame(DATA).to_parquet("pandas.parquet")
    sources = [frame, frame.lazy(), frame.to_arrow(), pl.scan_parquet("pandas.parquet")]
    for source in [*sources, pd.DataFrame(DATA), "polars.parquet", "pandas.parquet"]:
        assert rows(source) == ROWS


def test_polars_categories_and_arrays_are_read_from_its_files():
    schema = {"kind": pl.Categorical, "level": pl.Enum(["easy"]), "pair": pl.Array(pl.Int8, 2)}
    frame = pl.DataFrame({"kind": ["x"], "level": ["easy"], "pair": [[1, 2]]}, schema)
    frame.write_parquet("table.parquet")
    assert rows("table.parquet") == rows(frame.to_arrow()) == rows(frame) == frame.to_dicts()


@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
def test_a_refusal_names_the_column(library):
    with refused("entry 2, in the column 'picture', holds a bytes"):
        ids(library.DataFrame({"id": ["a", "b"], "picture": [None, b"\x89PNG"]}))


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(10, 16, 2, name="id"),
        pd.Index(["a", "b", "c"], name="id"),
        pd.MultiIndex.from_arrays([["a", "a", "b"], [1, 2, 1]], names=["id", "trial"]),
        pd.Index([7, 2, 5]),
        pd.RangeIndex(3),
    ],
    ids=["named range", "named", "two levels", "row numbers", "none"],
)
def test_an_index_is_read_from_parquet_as_from_the_frame(index):
    frame = pd.DataFrame({"score": [1, 0, 1]}, index)
    frame.to_parquet("table.parquet")
    assert rows("table.parquet") == rows(frame)


def test_ids_in_an_unnamed_index_can_be_reached():
    pd.DataFrame({"score": [1, 0]}, ["a", "b"]).to_parquet("table.parquet")
    assert ids("table.parquet", id_field="__index_level_0__") == ["a", "b"]


def test_a_period_is_not_passed_off_as_a_number():
    pd.DataFrame({"month": pd.period_range("2024-01", periods=1, freq="M")}).to_parquet("a.parquet")
    with refused("column 'month'", "period"):
        rows("a.parquet")


def test_a_uuid_is_an_id():
    assert ids([{"id": UUID(int=1)}]) == ["00000000-0000-0000-0000-000000000001"]


def test_keys_that_become_one_are_refused():
    with refused("column 'by_day'"):
        rows([{"by_day": {date(2024, 1, 31): 1, "2024-01-31": 0}}])


@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
def test_a_row_keeps_the_digest_that_the_first_release_gave_it(library):
    data = {"id": [2**62], "x": pd.Series([0.1], dtype="float32").to_numpy(), "tags": [["é"]]}
    (item,) = read_items(library.DataFrame(data))
    assert item.digest == "4418d3e5bc13393f475f99ed9586039e040d0cd891dd0d7575a2394e8522c8f4"
