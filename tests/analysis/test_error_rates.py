"""The gate passes a model at or below the margin at most 4% of the time, or the manual says not."""

import math
from pathlib import Path

import pytest

from onetake.analysis import compare
from tests.analysis import error_rates
from tests.analysis.error_rates import KEPT, MARGINS, MISSED, PROMISE, SIZES, simulated_rate
from tests.analysis.support import summary_of

MANUAL = (Path(__file__).parents[2] / "docs" / "statistics.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("lower_is_better", [False, True])
@pytest.mark.parametrize(("size", "margin"), [(5, 0), (12, -0.3), (12, 0.1)])
def test_the_enumerated_rate_is_that_of_the_real_gate(size, margin, lower_is_better):
    def side(name, passes):
        scores = [[int(passed != lower_is_better)] for passed in passes]
        return summary_of(scores, name=name, lower_is_better=lower_is_better)

    rate = 0
    for wins in range(size + 1):
        for losses in range(size + 1 - wins):
            ties = size - wins - losses
            a = side("A", [1] * wins + [0] * losses + [1] * ties)
            b = side("B", [0] * wins + [1] * losses + [1] * ties)
            if compare(a, b, margin=margin).gate.passed:
                ways = math.comb(size, wins) * math.comb(size - wins, losses)
                rate += ways * 0.3**wins * 0.2**losses * 0.5**ties
    assert rate > 0
    assert error_rates.exact_rates(size, margin, 0.1, [0.5])[0] == pytest.approx(rate)


@pytest.mark.parametrize(("margin", "misses"), [(-0.02, [10]), (0, [])])
def test_with_scores_of_0_and_1_the_usual_margins_keep_the_promise_but_for_a_stated_miss(
    margin, misses
):
    sizes = (*SIZES, 17, 189)
    assert [n for n in sizes if error_rates.worst_exact_rate(n, margin) > PROMISE] == misses


@pytest.mark.parametrize("size", SIZES)
def test_a_model_below_the_margin_passes_less_often_than_one_at_it(size):
    for share in (0.1, 0.3, 0.9):
        leads = (-0.1, -0.05, -0.02)
        rates = [error_rates.exact_rates(size, -0.02, lead, [share])[0] for lead in leads]
        assert rates == sorted(set(rates))


@pytest.mark.parametrize("margin", MARGINS)
def test_the_manual_gives_the_exact_rates_for_small_pools_with_their_misses(margin):
    cells = (error_rates.exact_cell(band, margin) for band in error_rates.BANDS[:2])
    assert error_rates.row(margin, *cells) in MANUAL


@pytest.mark.parametrize("name", KEPT)
def test_with_other_scores_the_gate_keeps_its_promise(name):
    for size in SIZES:
        runs = min(1000, 20_000 // size)
        chance = 2 * math.sqrt(PROMISE * (1 - PROMISE) / runs)  # two standard errors
        assert simulated_rate(KEPT[name], size, runs) <= PROMISE + chance, size


@pytest.mark.parametrize("name", KEPT | MISSED)
def test_the_manual_gives_the_simulated_rates_for_five_items_with_their_misses(name):
    case = (KEPT | MISSED)[name]
    rate = simulated_rate(case, 5, error_rates.RUNS)
    assert error_rates.row(name, case.margin, error_rates.percent(rate)) in MANUAL


@pytest.mark.parametrize("name", KEPT)
def test_a_model_well_above_the_margin_passes(name):
    case = KEPT[name]
    lenient = case.margin - (10 if "100" in name else 0.5 if case.margin == 0 else 0.1)
    assert simulated_rate(case, 500, 10, lenient) >= 0.9
