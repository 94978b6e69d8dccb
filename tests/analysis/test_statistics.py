import random
import statistics
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from onetake.analysis.statistics import Statistics, describe
from tests.analysis.support import strict_json

LARGEST = sys.float_info.max


def described(scores, pool_size=None, lower_is_better=False):
    return describe(scores, pool_size=pool_size or len(scores), lower_is_better=lower_is_better)


@pytest.mark.parametrize("count", [2, 3, 17, 164, 501, 502, 3000])
def test_statistics_agree_with_scipy(count):
    rng = random.Random(count)
    scores = [rng.gauss(20, 5) for _ in range(count)]
    found = described(scores)
    assert (found.count, found.min, found.max) == (count, min(scores), max(scores))
    assert found.mean == pytest.approx(stats.tmean(scores), rel=1e-13)
    assert found.median == pytest.approx(statistics.median(scores), rel=1e-13)
    assert found.stdev == pytest.approx(stats.tstd(scores), rel=1e-13)
    expected = stats.ttest_1samp(scores, 0).confidence_interval()
    assert found.ci95 == pytest.approx(tuple(expected), rel=1e-10)


def test_scores_of_0_and_1_get_wilsons_interval():
    expected = stats.binomtest(21, 50).proportion_ci(method="wilson")
    assert described([1] * 21 + [0] * 29).ci95 == pytest.approx(tuple(expected))


def test_no_scores_give_no_statistics():
    assert described([], pool_size=3) == Statistics(count=0)
    assert set(Statistics().to_dict().values()) == {0, None}


def test_one_score_has_no_spread_and_an_interval_only_if_it_is_0_or_1():
    assert described([7]) == Statistics(count=1, mean=7, median=7, min=7, max=7)
    assert described([1]).stdev is None
    assert described([1]).ci95 == pytest.approx((0.206549, 1), abs=1e-6)


@pytest.mark.parametrize("score", [0.1, -3, 5e-324, LARGEST])
def test_equal_scores_have_exactly_that_mean_and_no_spread(score):
    found = described([score] * 3)
    assert (found.mean, found.median, found.stdev) == (score, score, 0)
    assert found.ci95 is None or found.ci95[1] - found.ci95[0] > 0.5


def test_a_perfect_record_still_has_an_interval_of_some_width():
    assert described([1] * 10).ci95 == pytest.approx((0.722467, 1), abs=1e-6)


def test_the_pool_mean_counts_the_rest_as_0_only_where_0_is_the_worst_score():
    assert described([1, 0.5], pool_size=6).pool_mean == 0.25
    assert described([1, 0.5], pool_size=6, lower_is_better=True).pool_mean is None
    assert described([1, 1.5], pool_size=6).pool_mean is None
    assert described([1, -0.5], pool_size=6).pool_mean is None


def test_the_pool_mean_of_a_finished_pool_is_its_mean():
    assert described([0.1] * 3).pool_mean == 0.1


@pytest.mark.parametrize("unit", [1e-300, 1e300])
def test_huge_and_tiny_scores_keep_their_precision(unit):
    plain, scaled = described([-2, 3, 7]), described([-2 * unit, 3 * unit, 7 * unit])
    expected = [value * unit for value in (plain.mean, plain.stdev, *plain.ci95)]
    assert [scaled.mean, scaled.stdev, *scaled.ci95] == pytest.approx(expected, rel=1e-13, abs=0)


def test_a_statistic_is_left_out_only_if_it_is_itself_too_large():
    scores = [LARGEST, -LARGEST / 2] * 50
    found = described(scores)
    assert found.stdev == pytest.approx(statistics.stdev(scores))
    assert found.ci95[0] < found.mean < found.ci95[1]
    found = described([LARGEST, -LARGEST])
    assert (found.mean, found.stdev, found.ci95) == (0, None, None)


def test_a_large_offset_does_not_swamp_a_small_spread():
    assert described([1e12 + 1, 1e12 + 2, 1e12 + 3]).stdev == 1


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_any_scores_give_valid_json_that_does_not_depend_on_their_order(scores):
    scores = [score + 0.0 for score in scores]  # a registry stores no negative zero
    found = described(scores)
    assert strict_json(found) == strict_json(described(scores[::-1]))
    assert found.min <= found.mean <= found.max
    assert found.min <= found.median <= found.max
