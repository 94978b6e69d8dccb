import random

import pytest
from scipy import stats

from onetake.analysis.distributions import sign_test, t_critical, wilson_interval


def test_students_t_agrees_with_scipy_on_both_sides_of_the_switch_of_method():
    for degrees in (*range(1, 60), 99, 250, *range(497, 505), 1000, 12_345, 9_999_999):
        assert t_critical(degrees) == pytest.approx(stats.t.ppf(0.975, degrees), rel=1e-11)


def test_wilsons_interval_agrees_with_scipy():
    rng = random.Random(1)
    large = [(rng.randint(0, count), count) for count in (50, 164, 10_000) for _ in range(5)]
    for successes, count in [(k, n) for n in range(1, 9) for k in range(n + 1)] + large:
        expected = stats.binomtest(successes, count).proportion_ci(method="wilson")
        assert wilson_interval(successes, count) == pytest.approx(tuple(expected), abs=1e-14)


def test_wilsons_interval_ends_exactly_at_0_and_at_1():
    for count in range(1, 200):
        assert wilson_interval(0, count)[0] == 0
        assert wilson_interval(count, count)[1] == 1


def test_the_sign_test_agrees_with_scipy():
    small = [(wins, losses) for wins in range(1, 12) for losses in range(12)]
    for wins, losses in [*small, (0, 5), (400, 600), (1, 900), (4900, 5100), (4900, 5101)]:
        expected = stats.binomtest(wins, wins + losses).pvalue
        assert sign_test(wins, losses) == pytest.approx(expected, rel=1e-9, abs=0)


def test_the_sign_test_copes_with_millions_of_pairs():
    expected = stats.binomtest(1_998_000, 4_000_000).pvalue
    assert sign_test(1_998_000, 2_002_000) == pytest.approx(expected, rel=1e-7)
    assert sign_test(100_000, 0) == 0


def test_with_nothing_but_ties_the_sign_test_finds_nothing():
    assert sign_test(0, 0) == 1
