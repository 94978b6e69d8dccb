import math
import random

import pytest
from scipy import stats

from onetake import InputError
from onetake.analysis import compare
from tests.analysis.support import strict_json, summary_of

UNPLAYED = object()


def compared(ours, theirs, *, lower_is_better=False, **options):
    """Compare two lists of first scores."""
    a, b = (
        summary_of(
            [[] if score is UNPLAYED else [score] for score in scores],
            name=name,
            lower_is_better=lower_is_better,
        )
        for name, scores in (("A", ours), ("B", theirs))
    )
    return compare(a, b, **options)


@pytest.mark.parametrize("count", [2, 20, 700])
def test_a_comparison_agrees_with_scipys_paired_t_and_sign_test(count):
    rng = random.Random(count)
    ours, theirs = ([rng.randint(0, 9) + lead for _ in range(count)] for lead in (1, 0))
    found = compared(ours, theirs)
    wins = sum(a > b for a, b in zip(ours, theirs, strict=True))
    losses = sum(a < b for a, b in zip(ours, theirs, strict=True))
    assert (found.wins, found.ties, found.losses) == (wins, count - wins - losses, losses)
    assert found.mean_difference == pytest.approx((sum(ours) - sum(theirs)) / count)
    assert found.ci95 == pytest.approx(tuple(stats.ttest_rel(ours, theirs).confidence_interval()))
    assert found.p_value / stats.binomtest(wins, wins + losses).pvalue == pytest.approx(1)


def test_for_scores_of_0_and_1_the_p_value_is_mcnemars_on_the_discordant_items():
    table = [(1, 1)] * 30 + [(1, 0)] * 12 + [(0, 1)] * 3 + [(0, 0)] * 5
    found = compared(*zip(*table, strict=True))
    assert found.p_value == pytest.approx(2 * stats.binom.cdf(3, 15, 0.5))
    assert (found.pairs, found.ties, found.mean_difference) == (50, 35, 0.18)


def test_only_items_that_both_have_a_score_for_are_paired():
    found = compared([5, 7, 100, UNPLAYED, None], [4, 4, UNPLAYED, 100, 100])
    assert (found.pairs, found.mean_a, found.mean_b, found.mean_difference) == (2, 6, 4, 2)


def test_with_no_pair_or_one_there_is_no_interval_and_no_winner():
    none, one = compared([None], [3]), compared([5], [3])
    assert (none.pairs, none.mean_difference, one.pairs, one.mean_difference) == (0, None, 1, 2)
    for found in (none, one):
        assert (found.ci95, found.better, found.p_value) == (None, None, 1)
        assert not found.gate.passed
        assert "needs two items" in found.gate.reason


@pytest.mark.parametrize(("lower_is_better", "winner"), [(False, "A"), (True, "B")])
def test_the_difference_is_a_minus_b_and_a_win_is_the_better_score(lower_is_better, winner):
    high, low = [11, 12, 13, 14], [1, 2, 2, 4]
    found = compared(high, low, lower_is_better=lower_is_better)
    assert (found.mean_difference, found.better) == (10.25, winner)
    assert (found.wins, found.gate.passed) == ((4, True) if winner == "A" else (0, False))
    swapped = compared(low, high, lower_is_better=lower_is_better)
    assert (swapped.ci95, swapped.wins) == ((-found.ci95[1], -found.ci95[0]), found.losses)
    assert swapped.better not in (None, winner)
    assert swapped.gate.passed != found.gate.passed


def test_equal_scores_favour_nobody():
    found = compared([1, 2, 3], [1, 2, 3])
    assert (found.ci95, found.ties, found.better, found.gate.passed) == ((0, 0), 3, None, False)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_gate_needs_the_whole_interval_beyond_the_margin(sign):
    ours, theirs = [sign * score for score in (11, 12, 13, 14)], [0] * 4  # 10.45 to 14.55

    def passes(margin):
        return compared(ours, theirs, lower_is_better=sign < 0, margin=margin).gate.passed

    assert [passes(margin) for margin in (0, 10.4, 10.5, 12.5)] == [True, True, False, False]


def test_a_lead_of_exactly_the_margin_does_not_pass():
    assert not compared([3, 4], [1, 2], margin=2).gate.passed


def test_a_negative_margin_asks_whether_a_is_not_much_worse():
    gate = compared([1, 2, 3], [2, 3, 4], margin=-1.5).gate
    assert gate.passed
    assert "behind by less than 1.5" in gate.reason


def test_the_gate_names_whoever_has_not_completed_the_pool():
    whole, part = [9, 9, 9], [1, 1, UNPLAYED]
    assert compared(whole, part).gate.reason == "'B' has completed only 2 of 3 items"
    assert compared(part, whole, lower_is_better=True).gate.reason.startswith("'A' has completed")
    assert not compared(whole, part).gate.passed


def test_a_comparison_on_trials_uses_each_items_mean():
    a, b = summary_of([[0, 1, 1, 1], [0, 1]], name="A"), summary_of([[1, 0], [0]], name="B")
    assert compare(a, b).mean_difference == -0.5
    assert compare(a, b, on="trials").mean_difference == 0.375


def test_differences_too_large_for_a_number_still_count_as_wins():
    found = compared([1.7e308] * 2, [-1.7e308] * 2)
    assert '"mean_difference": null, "ci95": null, "wins": 2' in strict_json(found)
    assert "too large" in found.gate.reason


@pytest.mark.parametrize(
    "options",
    [
        {"on": "best"},
        {"margin": math.nan},
        {"margin": math.inf},
        {"margin": 10**400},
        {"margin": "1"},
    ],
    ids=["best", "nan", "inf", "huge", "text"],
)
def test_a_basis_or_a_margin_that_makes_no_sense_is_refused(options):
    with pytest.raises(InputError, match=r"margin|'first' or 'trials'"):
        compared([1], [1], **options)
