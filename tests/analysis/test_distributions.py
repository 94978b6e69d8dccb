import random

import pytest
from scipy import optimize, stats

from onetake.analysis.distributions import sign_test, t_critical, tango_interval, wilson_interval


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


@pytest.mark.parametrize(
    ("above", "below", "count"), [(0, 0, 17), (4, 0, 5), (0, 3, 40), (3, 2, 5), (53, 25, 500)]
)
def test_tangos_interval_ends_where_a_score_test_fitted_by_scipy_rejects(above, below, count):
    def statistic(mean):
        def misfit(share):
            shares = [share + mean, share, 1 - 2 * share - mean]
            return -stats.multinomial.logpmf([above, below, count - above - below], count, shares)

        bounds = (max(0, -mean), (1 - mean) / 2)
        share = optimize.minimize_scalar(misfit, bounds=bounds, options={"xatol": 1e-10}).x
        return (above - below - count * mean) / (count * (2 * share + mean - mean**2)) ** 0.5

    found = [statistic(end) for end in tango_interval(above, below, count)]
    assert found == pytest.approx(stats.norm.ppf([0.975, 0.025]), abs=1e-5)


def test_tangos_interval_ends_exactly_at_1_after_a_clean_sweep():
    assert (tango_interval(9, 0, 9)[1], tango_interval(0, 9, 9)[0]) == (1, -1)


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
