from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onetake import InputError
from onetake.sources.times import read_times
from tests.sources.support import refused

MOMENT = datetime(2024, 1, 31, 14, 5, tzinfo=UTC)


def times(*values, time_format=None):
    return read_times(values, lambda index: f"line {index + 1}", time_format)


@pytest.mark.parametrize(
    "value",
    [
        "2024-01-31T14:05:00Z",
        "2024-01-31T15:05:00+01:00",
        "2024-01-31 09:05:00.000 -0500",
        "2024-01-31 14:05",
        "2024-01-31 14:05:00 UTC",
        "20240131T140500Z",
        "20240131140500",
        20240131140500,
        20240131140500.0,
        202401311405,
        202401311405.0,
        "20240131140500000",
        "20240131140500000000",
        "20240131140500Z",
        "20240131150500+0100",
        "202401311405 UTC",
        "20240131_140500",
        "20240131-1405",
        "20240131_140500_000",
        "2024-01-31_14-05-00",
        "2024-01-31_14-05",
        "2024/1/31 14:05",
        "1/31/2024 2:05 PM",
        "1/31/2024, 2:05:00\u202fpm",
        "31/01/2024 14:05",
        "31.01.2024 14:05:00",
        "31 Jan 2024 14:05:00",
        "31-Jan-2024 14:05",
        "2024-Jan-31 14:05",
        "31st January 2024 14:05",
        "Wed Jan 31 14:05:00 2024",
        "2024-01-31 03:05:00.000000 PM+01:00",
        "January 31, 2024, 2:05 PM",
        "Wed, 31 Jan 2024 14:05:00 GMT",
        1706709900,
        1706709900.0,
        "1706709900000",
        1706709900 * 10**9,
    ],
    ids=ascii,
)
def test_a_time_is_read_as_tools_and_spreadsheets_write_it(value):
    assert times(value) == [MOMENT]


def test_a_spelling_that_dateutil_lacks_is_read_by_its_format():
    text = "Weds, 31 Januar 2024 14:05 PM"
    with refused("--time-format"):
        times(text)
    assert times(text, time_format="Weds, %d %buar %Y %H:%M PM") == [MOMENT]


def test_a_compact_time_may_be_coarse_or_fine():
    assert times(20240131, 20240131.0) == [MOMENT.replace(hour=0, minute=0)] * 2
    assert times("2024013114") == [MOMENT.replace(minute=0)]
    fine = times("20240131140500.25", "2024013114050025", "20240131140500250000000")
    assert fine == [MOMENT.replace(microsecond=250_000)] * 3


@pytest.mark.parametrize(
    "value",
    [
        *(123456789, 2401311405, 9999999999, 17067099000, 240131140500, 31012024140500),
        *(20241331140500, 20240131250500, 20240131140, 2024013114050, 202401311405.5),
        *("20240131140Z", "2.02401E+13"),
    ],
)
def test_a_number_that_is_neither_a_compact_nor_a_plausible_unix_time_is_refused(value):
    with refused("line 1", "--time-format"):
        times(value)


def test_a_number_that_is_both_is_refused(monkeypatch):
    monkeypatch.setattr("time.time", lambda: datetime(2040, 1, 1, tzinfo=UTC).timestamp())
    with refused("either a date or a Unix time"):
        times(2024013114)


def test_a_format_is_not_stretched_over_digits_that_it_does_not_fit():
    assert times(1706709900, 202401311405, time_format="%Y%m%d%H%M%S") == [MOMENT] * 2
    assert times(2401311405, time_format="%y%m%d%H%M") == [MOMENT]


def test_midnight_and_noon_are_told_apart():
    assert [t.hour for t in times("1/31/2024 12:10 AM", "1/31/2024 12:10 PM")] == [0, 12]


def test_a_missing_time_is_none():
    assert times(None, "", "n/a") == [None] * 3


def test_day_and_month_are_settled_by_the_column_or_by_a_format():
    assert times("01/02/2024", "13/02/2024")[0].month == 2
    assert times("01/02/2024", "01/13/2024")[0].month == 1
    assert times("01/02/2024", time_format="%d/%m/%Y")[0].month == 2
    for column in (["01/02/2024"], ["01/02/2024", "13/02/2024", "02/13/2024"]):
        with refused("line 1", "either the day or the month", "--time-format"):
            times(*column)


@pytest.mark.parametrize("value", ["soon", "1/2/24", 12, True, "2024-13-01", [1]], ids=str)
def test_what_is_no_clear_time_is_refused(value):
    with refused("line 1", "--time-format"):
        times(value)


@pytest.mark.parametrize(
    "value",
    [
        *("Jan 2024", "5 Jan", "5 Jan 24", "14:05", "Monday", "01 02 2024", "14:05 01/02/2024"),
        *("2024/13/01", "01.13.2024", "Jan 5 PM 2024", "2024 Jan", "2024-01-31 14.05"),
        *("31 Jan 2024 14:05 CST", "31 Jan 2024 14:05 GMT+1"),
    ],
)
def test_no_part_of_a_time_is_guessed(value):
    with refused("line 1", "--time-format"):
        times(value)


def test_a_spreadsheets_day_number_is_named():
    with refused("Format the column as dates"):
        times("45322.5")


@given(st.text("0123456789-/.:, TZ+APM%", max_size=24), st.none() | st.text("%dYz ", max_size=6))
def test_any_text_gives_a_time_or_a_refusal(text, time_format):
    try:
        [moment] = times(text, time_format=time_format)
    except InputError:
        return
    assert moment is None or moment.tzinfo is UTC
