"""R15, and the other promises of the manual's first table of error rates, on fewer runs."""

import math

import numpy as np
import pytest

from onetake import Registry
from onetake.analysis import compare
from onetake.analysis.betting import Bets
from tests.analysis import error_rates as rates
from tests.analysis.support import strict_json, summary_with


def after(count, ours, theirs, **options):
    """A comparison when A has done only so many items."""
    part = [*ours[:count], *[None] * (len(ours) - count)]
    sides = summary_with(part, name="A", **options), summary_with(theirs, name="B", **options)
    return compare(*sides)


@pytest.mark.parametrize("kind", [0, 1], ids=["0 or 1", "other scores"])
@pytest.mark.parametrize("name", rates.PROMISES)
def test_each_promise_is_kept(name, kind):
    least, most, _, simulations = rates.PROMISES[name]
    runs = 50 if "14,000" in name else 200
    chance = math.sqrt(most * (1 - most) / runs)  # one standard error
    assert least - chance <= simulations[kind](runs) <= most + chance


def test_a_lead_of_five_points_is_settled_within_800_items():
    assert rates.items_to_settle(100, 0.05) <= 800


@pytest.mark.parametrize("lower_is_better", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_compare_names_a_winner_at_the_very_item_at_which_the_simulation_does(
    seed, lower_is_better
):
    rng = np.random.default_rng(seed)
    scores = rates.apart(rng, 2000, 0.1) if seed % 2 else rates.fractions(rng, 2000) * [[1], [0.75]]
    count = rates.settled_at(np.subtract(*scores))
    before, at = (
        after(n, *scores.tolist(), lower_is_better=lower_is_better) for n in (count - 1, count)
    )
    assert (before.better, at.better) == (None, "B" if lower_is_better else "A")
    assert before.ci95[0] <= 0 < at.ci95[0] < at.mean_difference < at.ci95[1]


def test_equal_models_that_are_looked_at_again_and_again_seldom_have_a_winner():
    rng = np.random.default_rng(0)
    runs = (rates.passes(rng, 301).tolist() for _ in range(40))
    assert sum(any(after(n, *run).better for n in range(10, 301, 20)) for run in runs) <= 2


def test_running_items_keep_quick_answers_from_making_a_winner():
    assert rates.false_winners_among_slow_answers(60, rates.passes) <= 0.05
    assert rates.false_winners_among_slow_answers(60, rates.passes, sees_running=False) > 0.3


def test_columns_that_share_their_clusters_do_not_tell_equals_apart():
    rate = rates.tables_that_tell_equals_apart(200, rates.passes, size=60, copies=4)
    assert rate <= 0.05 + 2 * math.sqrt(0.05 * 0.95 / 200)  # two standard errors


def test_a_finished_comparison_has_the_narrower_interval_and_does_not_speak_of_looking():
    ours, theirs = rates.apart(np.random.default_rng(0), 401, 0.1).tolist()
    early, late = after(400, ours, theirs), after(400, ours[:400], theirs[:400])
    assert early.ci95[0] < late.ci95[0] < late.ci95[1] < early.ci95[1]
    assert [("however often" in str(each), each.early) for each in (early, late)] == [
        (True, True),
        (False, False),
    ]


def test_the_unit_of_the_scores_does_not_matter_and_clusters_widen_the_interval():
    scores = np.repeat(rates.apart(np.random.default_rng(0), 60, 0.1), 5, axis=1)
    plain = after(250, *scores.tolist()).ci95
    assert after(250, *(100 * scores).tolist()).ci95 == pytest.approx([100 * e for e in plain])
    low, high = after(250, *scores.tolist(), clusters=[n // 5 for n in range(300)]).ci95
    assert high - low > 2 * (plain[1] - plain[0])


@pytest.mark.parametrize("scores", [[0] * 9, [-1.7e308, 1.7e308] * 5, [5e-324] * 9, [-3] * 9])
def test_scores_with_no_range_or_too_much_name_nobody(scores):
    assert '"better": null' in strict_json(after(8, scores, scores))


def test_bets_that_are_added_one_by_one_come_to_the_same():
    values, bets = np.random.default_rng(0).uniform(-0.6, 1, 150).tolist(), Bets()
    shown = []
    for count, value in enumerate(values, 1):
        bets.add(value)
        shown.append(bets.exceeds(0, 1))
        assert shown[-1] == Bets(values[:count]).exceeds(0, 1)
    assert (shown[0], shown[-1]) == (False, True)


def test_answers_that_an_interrupt_cut_short_are_allowed_for_like_those_that_run():
    with Registry("results", items=map(str, range(60))) as registry:
        registry.import_results(
            [{"id": str(n), "score": n % 2} for n in range(60)], participant="B"
        )
        for n in range(40):
            attempt = registry.reserve("A", item=str(n))
            attempt.complete(1) if n < 28 else attempt.abort("interrupted")
        assert registry.compare("A", "B").verdict == "doubtful"
        assert registry.compare("A", "B", allow="failed").verdict == "better"


def test_a_comparison_on_trials_is_early_while_one_of_them_runs():
    with Registry("results", items=["a", "b"]) as registry:
        for name in "AB":
            for attempt in registry.reserve_each(name):
                attempt.complete(1)
        with registry.reserve("A", repeat=2) as attempt:
            looks = [registry.compare("A", "B", on=on).early for on in ("first", "trials")]
            attempt.complete(1)
        assert (*looks, registry.compare("A", "B", on="trials").early) == (False, True, False)
