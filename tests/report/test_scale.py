from hypothesis import given
from hypothesis import strategies as st

from onetake.report.scale import Scale


def test_ticks_are_round_and_a_value_off_the_scale_lies_at_its_end():
    scale = Scale([0.21, 0.58])
    assert [label for _, label in scale.ticks] == ["0.2", "0.3", "0.4", "0.5", "0.6"]
    assert [scale.at(value) for value in (0.3, -5, 1e308)] == ["25%", "0%", "100%"]
    assert (scale.covers(0.6), scale.covers(0.61)) == (True, False)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), max_size=3))
def test_any_values_get_a_few_distinct_ticks_that_cover_them(values):
    scale = Scale(values)
    assert 2 <= len({label for _, label in scale.ticks}) == len(scale.ticks) <= 7
    assert all(map(scale.covers, values))
