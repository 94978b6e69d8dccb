import pytest
from hypothesis import given
from hypothesis import strategies as st

from onetake.sources.scores import decimal_mark, read_score
from tests.sources.support import refused

SCORES = {
    "1": 1,
    " -0.5 ": -0.5,
    "0,5": 0.5,
    "0,125": 0.125,
    "1.234": 1.234,
    "1,234.5": 1234.5,
    "1.234,5": 1234.5,
    "1\u00a0234,5": 1234.5,
    "1,5E-03": 0.0015,
    "−2": -2,
    "１２": 12,
    "85%": 0.85,
    "7,1 %": 0.071,
    "TRUE": 1,
    "False": 0,
    "pass": 1,
    "C": 1,
    "I": 0,
    True: 1,
    2.5: 2.5,
    "": None,
    None: None,
}


@pytest.mark.parametrize("cell", SCORES, ids=ascii)
def test_a_score_is_read_as_people_write_it(cell):
    assert read_score(cell, "here") == SCORES[cell]


@pytest.mark.parametrize("cell", ["good", "1/2", "10²", "1_0", "1,2,3", "#DIV/0!", [1]], ids=ascii)
def test_what_is_no_number_is_refused(cell):
    with refused("line 7 has the score"):
        read_score(cell, "line 7")


@pytest.mark.parametrize("cell", ["NaN", "n/a", "NA", "null", "None", "-", "#N/A", "-Infinity"])
def test_the_usual_words_for_a_missing_score_are_never_zero(cell):
    assert read_score(cell, "here") is None


def test_a_comma_that_could_be_either_is_asked_about():
    with refused("1.234 or 1234", "--decimal"):
        read_score("1,234", "here")
    assert read_score("1,234", "here", decimal=",") == 1.234
    assert read_score("1,234", "here", decimal=".") == 1234
    with refused("--decimal"):
        read_score("0,5", "here", decimal=".")


def test_a_column_can_show_its_decimal_mark():
    assert decimal_mark(["1,234", "0,5", "3", None]) == ","
    assert decimal_mark(["1,234", "0.5"]) == "."
    assert decimal_mark(["1,234", "3"]) is None
    assert decimal_mark(["0,5", "0.5"]) is None


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_every_number_survives_being_written(number):
    assert read_score(repr(number), "here") == number
    assert read_score(repr(number).replace(".", ","), "here", decimal=",") == number
