import random
from dataclasses import replace
from itertools import combinations

import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from onetake.analysis import compare
from onetake.analysis.distributions import t_test
from onetake.analysis.doubt import DoubtfulItem, Trial
from onetake.analysis.ranking import Ranks, ranking
from tests.analysis.support import summary_of, summary_with


def ranked(lower_is_better=False, **trials):
    summaries = (
        summary_of(own, name=name, lower_is_better=lower_is_better) for name, own in trials.items()
    )
    return [(rank, summary.participant) for rank, summary, _ in ranking(summaries)]


@pytest.mark.parametrize(
    ("lower_is_better", "expected"),
    [
        (False, [((1, 1), "high"), ((2, 3), "a"), ((2, 3), "b"), ((4, 4), "low")]),
        (True, [((1, 1), "low"), ((2, 3), "a"), ((2, 3), "b"), ((4, 4), "high")]),
    ],
)
def test_first_attempts_decide_and_equal_means_share_a_range(lower_is_better, expected):
    trials = {"b": [0], "low": [-1, 99], "a": [0], "high": [1, -99]}
    assert ranked(lower_is_better, **{name: [own] * 9 for name, own in trials.items()}) == expected


def test_a_lucky_smoke_test_is_not_ranked_and_follows_those_who_did_more():
    found = ranked(
        unscored=[[None]] * 3, smoke=[[1], [], []], human=[[1], [0], []], model=[[0], [0], [1]]
    )
    assert found == [((1, 1), "model"), (None, "human"), (None, "smoke"), (None, "unscored")]


def with_a_retired_item(name, scores):
    *kept, retired = scores
    return replace(
        summary_with(kept, name=name),
        _doubtful={99: DoubtfulItem(None, {1: Trial(retired)})},
        _retired_scores={99: summary_of([[retired]]).items[0]},
        _extremes=(min(scores), max(scores)),
    )


@pytest.mark.parametrize("values", [2, 1000])
def test_a_crowd_in_doubt_is_ranked_by_the_rule_with_each_ones_items_read_once(values, monkeypatch):
    rng, reads, kinds = random.Random(1), [], DoubtfulItem.kinds
    tilted = ([rng.random() ** (n / 10) for _ in range(80)] for n in range(60))
    scores = ([0, *(round(score * (values - 1)) for score in own)] for own in tilted)
    crowd = [with_a_retired_item(str(n), own) for n, own in enumerate(scores)]
    monkeypatch.setattr(DoubtfulItem, "kinds", lambda *given: reads.append(1) or kinds(*given))
    places = ranking(crowd)
    assert 0 < len(reads) <= len(crowd)

    def is_surely_ahead(one, other):
        return one.first.mean > other.first.mean and compare(one, other).verdict == "better"

    assert {place.rank for place in places} != {(1, 60)}
    for (best, worst), one, _ in places:
        assert best <= 1 + sum(is_surely_ahead(other, one) for other in crowd)
        assert worst >= 60 - sum(is_surely_ahead(one, other) for other in crowd)


@pytest.mark.parametrize("lower_is_better", [False, True])
@pytest.mark.parametrize("values", [(0, 1), (0, 100), (2, 3), (1, 2, 3, 4, 5), (0.1, 0.45, 0.8)])
@pytest.mark.parametrize("clustered", [False, True])
def test_two_participants_are_told_apart_just_when_compare_names_one(
    values, lower_is_better, clustered
):
    rng, seen = random.Random(1), set()
    for size in [2, 4, 6, 8, 10, 30, 600] * 12:
        tilt = rng.choice([0, 1, 3, 50])
        weights = [(n + 1) ** tilt for n in range(len(values))]
        options = {"lower_is_better": lower_is_better}
        options["clusters"] = [n // 2 for n in range(size)] if clustered else None
        a = summary_with(rng.choices(values, weights, k=size), name="a", **options)
        b = summary_with(rng.choices(values, weights[::-1], k=size), name="b", **options)
        (rank, top, _), _ = ranking([a, b])
        seen.add(better := compare(a, b).better)
        assert (top.participant if rank == (1, 1) else None) == better, (size, tilt)
    assert len(seen) > 1


@pytest.mark.parametrize("seed", range(5))
def test_the_pairs_that_are_told_apart_are_those_of_holms_method_in_statsmodels(seed):
    rng = random.Random(seed)
    scores = {str(n): [rng.gauss(n / 5, 1) for _ in range(60)] for n in range(8)}
    pairs = list(combinations(scores, 2))
    chances = [stats.ttest_rel(scores[a], scores[b]).pvalue for a, b in pairs]
    ranks = Ranks({name: [summary_with(own, name=name)] for name, own in scores.items()})
    apart = [ranks.verdict(*pair) != "unclear" for pair in pairs]
    assert apart == list(multipletests(chances, method="holm")[0])
    assert 0 < sum(apart) < sum(chance < 0.05 for chance in chances)


@pytest.mark.parametrize("degrees", [1, 2, 7, 500, 501, 14_000])
@pytest.mark.parametrize("t", [0, 1.5, -2, 4.5])
def test_the_p_value_of_t_is_scipys(t, degrees):
    assert t_test(t, degrees) == pytest.approx(2 * stats.t.sf(abs(t), degrees), rel=2e-3)
