"""Clustered intervals: against statsmodels, and how often they cover the truth."""

import random

import pytest
from statsmodels.regression.linear_model import OLS

from onetake.analysis.paired import PairedScores
from onetake.analysis.statistics import clustered_interval, t_interval


def related(rng, count, sizes=(1, 12)):
    """Scores whose true mean is 0, and their clusters. Half of the variance is the cluster's."""
    rows = []
    for cluster in range(count):
        shared = rng.gauss(0, 1)
        rows += [(shared + rng.gauss(0, 1), cluster) for _ in range(rng.randint(*sizes))]
    return [score for score, _ in rows], [cluster for _, cluster in rows]


@pytest.mark.parametrize("count", [2, 5, 60])
@pytest.mark.parametrize("binary", [False, True])
def test_the_intervals_are_those_of_statsmodels(count, binary):
    def expected(values):
        fit = OLS(values, [1.0] * len(values)).fit(
            cov_type="cluster", cov_kwds={"groups": clusters}, use_t=True
        )
        return pytest.approx(tuple(fit.conf_int()[0]), abs=1e-9)

    rng = random.Random(count)
    ours, clusters = related(rng, count, (5, 12))
    theirs = [rng.gauss(0, 1) for _ in ours]
    if binary:
        ours, theirs = ([float(score > 0) for score in side] for side in (ours, theirs))
    pairs = list(zip(ours, theirs, strict=True))
    assert clustered_interval(ours, clusters) == expected(ours)
    paired = PairedScores(pairs, lower_is_better=False, clusters=clusters)
    assert paired.interval == expected([a - b for a, b in pairs])


@pytest.mark.parametrize(("count", "least"), [(5, 0.89), (30, 0.925)])
def test_they_cover_the_true_mean_where_plain_intervals_do_not(count, least):
    rng = random.Random(1)
    samples = [related(rng, count) for _ in range(1000)]
    clustered = sum(low < 0 < high for low, high in (clustered_interval(*s) for s in samples))
    plain = sum(low < 0 < high for low, high in (t_interval(scores) for scores, _ in samples))
    assert plain / 1000 < 0.75 < least < clustered / 1000 < 0.97


def test_one_cluster_has_no_interval():
    assert clustered_interval([1, 2, 3], "aaa") is None


@pytest.mark.parametrize(("count", "shown"), [(1, False), (5, False), (6, True)])
def test_clusters_that_all_lead_alike_rest_on_a_sign_test_of_the_clusters(count, shown):
    pairs, clusters = [(1, 0), (1, 1)] * 60, [n // 2 % count for n in range(120)]
    scores = PairedScores(pairs, lower_is_better=False, clusters=clusters)
    assert (scores.leads_by(0).shown, scores.leader) == (shown, "a" if shown else None)


def test_ties_in_a_few_clusters_do_not_show_that_a_is_not_much_worse():
    pairs, clusters = [(1, 1)] * 400, [n % 8 for n in range(400)]
    assert PairedScores(pairs, lower_is_better=False).leads_by(-0.02).shown
    assert not PairedScores(pairs, lower_is_better=False, clusters=clusters).leads_by(-0.02).shown
