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
    assert (found.ci95, found.ties, found.better, found.gate.passed) == (None, 3, None, False)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_gate_needs_the_whole_interval_beyond_the_margin(sign):
    ours, theirs = [sign * score for score in (11, 12, 13, 14)], [0] * 4  # 10.45 to 14.55

    def passes(margin):
        return compared(ours, theirs, lower_is_better=sign < 0, margin=margin).gate.passed

    assert [passes(margin) for margin in (0, 10.4, 10.5, 12.5)] == [True, True, False, False]


def test_a_lead_of_exactly_the_margin_does_not_pass():
    assert not compared([3, 4], [1, 2], margin=2).gate.passed


def test_a_negative_margin_asks_whether_a_is_not_much_worse():
    gate = compared([1, 2, 3] * 20, [2, 3.1, 3.9] * 20, margin=-1.5).gate
    assert gate.passed
    assert "behind by less than 1.5" in gate.reason


@pytest.mark.parametrize("worth", [1, 100, 0.25])
@pytest.mark.parametrize("lower_is_better", [False, True])
def test_pass_or_fail_scores_in_any_unit_get_tangos_interval(worth, lower_is_better):
    def interval(table):
        sides = ([score * worth for score in side] for side in zip(*table, strict=True))
        return [end / worth for end in compared(*sides, lower_is_better=lower_is_better).ci95]

    assert interval([(1, 1)] * 12 + [(0, 0)] * 5) == pytest.approx([-0.1843, 0.1843], abs=5e-5)
    table = [(1, 0)] * 53 + [(0, 1)] * 25 + [(1, 1)] * 422
    assert interval(table) == pytest.approx([0.0219, 0.0915], abs=5e-5)


@pytest.mark.parametrize("lower_is_better", [False, True])
@pytest.mark.parametrize(
    ("scores", "margin"),
    [([1], -0.02), ([0], -0.02), ([0, 100], -2), ([100], -2), ([0.2, 0.5, 1], -0.02)],
)
def test_it_takes_189_ties_to_show_a_loss_below_2_percent_of_the_range(
    scores, margin, lower_is_better
):
    def passes(count):
        same = (scores * count)[:count]
        return compared(same, same, margin=margin, lower_is_better=lower_is_better).gate.passed

    assert [passes(count) for count in (17, 164, 188, 189)] == [False, False, False, True]


@pytest.mark.parametrize("lower_is_better", [False, True])
def test_ties_on_trials_allow_for_an_item_that_fails_every_trial(lower_is_better):
    a, b = (summary_of([[0, 0, 0, 1]] * 100, name=n, lower_is_better=lower_is_better) for n in "AB")
    assert "may hide rare losses of 1," in compare(a, b, on="trials", margin=-0.02).gate.reason


def test_a_few_small_differences_among_ties_do_not_rule_out_a_rare_large_loss():
    theirs = [n / 50 for n in range(1, 51)]
    found = compared([0.021, 0.039, *theirs[2:]], theirs, margin=-0.02)
    assert found.ci95[0] > -0.001
    assert not found.gate.passed
    assert found.gate.reason == (
        "50 items may hide rare losses of 1, which could put 'A' behind by 0.07135"
    )


def test_nor_does_a_little_noise_on_every_item():
    def gate(count):
        theirs = [0.6 + n % 40 / 100 for n in range(count)]
        ours = [score + 0.01 * (-1) ** n for n, score in enumerate(theirs)]
        return compared(ours, theirs, margin=-0.02).gate

    assert "40 items may hide rare losses" in gate(40).reason
    assert (gate(40).passed, gate(400).passed) == (False, True)


def test_whoever_is_shown_to_be_better_is_also_not_much_worse():
    theirs = list(range(30))
    ours = [score + 0.5 * (score < 10) for score in theirs]
    assert all(compared(ours, theirs, margin=margin).gate.passed for margin in (0, -0.001, -1))


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("lead", [2, 0.1], ids=["exactly", "but for rounding"])
def test_equal_differences_have_no_interval_and_rest_on_the_sign_test(lead, sign):
    def found(count, margin=0):
        theirs = [sign * n * 3 for n in range(count)]
        ours = [score + sign * lead for score in theirs]
        return compared(ours, theirs, margin=margin, lower_is_better=sign < 0)

    assert (found(5).ci95, found(5).better, found(5).gate.passed) == (None, None, False)
    assert (found(6).ci95, found(6).headline) == (None, "A is better than B.")
    passes = [found(6, margin).gate.passed for margin in (-lead, 0, lead / 2, lead, 2 * lead)]
    assert passes == [True, True, True, False, False]


def test_an_equal_loss_on_every_item_names_the_other_as_better():
    assert compared(range(6), range(1, 7)).headline == "A is worse than B."


def test_a_clean_sweep_of_100_against_0_does_not_show_a_lead_of_90():
    assert compared([100] * 8, [0] * 8).gate.passed
    assert not compared([100] * 8, [0] * 8, margin=90).gate.passed


def test_scores_that_differ_only_by_rounding_tie():
    found = compared([0.1 + 0.2] * 20, [0.3] * 20)
    assert (found.ties, found.better, found.gate.passed) == (20, None, False)


def test_ties_at_the_ends_of_a_doubles_range_give_no_infinite_interval():
    scores = [1.7e308, -1.7e308] * 5
    found = compared(scores, scores, margin=-1)
    assert '"ci95": null' in strict_json(found)
    assert not found.gate.passed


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
