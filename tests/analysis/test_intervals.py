"""An interval stays within what is possible, and never claims certainty."""

import pytest

from onetake import Registry
from onetake.analysis.distributions import wilson_interval
from tests.support.processes import cli


def played(location, **scores):
    size = len(next(iter(scores.values())))
    registry = Registry(location, items=[{"id": str(n), "topic": n // 2} for n in range(size)])
    for name, own in scores.items():
        for item, score in enumerate(own):
            registry.reserve(name, item=str(item)).complete(score, result={"cost": score})
    return registry


@pytest.mark.parametrize("cluster", [None, "topic"])
def test_intervals_of_scores_within_0_and_1_stay_there(location, cluster):
    with played(location, p=[0.1, 0.2, 1, 1], q=[1, 0.9, 0, 0]) as registry:
        summary = registry.summary("p", cluster=cluster, by="topic")
        assert (summary.first.ci95, summary.best.ci95) == ((0, 1), (0, 1))
        assert summary.groups["0"].first.ci95 == (
            None if cluster else (0, pytest.approx(0.7853, 1e-3))
        )
        assert registry.compare("p", "q", cluster=cluster).ci95 == (-1, 1)


def test_a_small_cost_is_bounded_below_only(location):
    with played(location, p=[0.1, 0.9], q=[0.8, 0.1]) as registry:
        assert registry.summary("p", metric="cost").first.ci95 == pytest.approx((0, 5.582), 1e-3)
        assert registry.compare("p", "q", metric="cost").ci95[1] > 1


@pytest.mark.parametrize("scores", [[1, 1], [0, 0], [0, 1], [0.1, 0.7], [0.3, 0.3]])
def test_clusters_that_are_all_alike_count_as_that_many_passes_or_fails(location, scores):
    with played(location, p=scores * 7) as registry:
        found = registry.summary("p", cluster="topic").first.ci95
    assert found == pytest.approx(wilson_interval(7 * sum(scores) / 2, 7))
    assert found[1] - found[0] > 0.3


@pytest.mark.parametrize("cluster", [None, "topic"])
def test_other_scores_with_no_spread_have_no_interval(location, cluster):
    with played(location, p=[7.1] * 6) as registry:
        assert registry.summary("p", cluster=cluster).first.ci95 is None
    assert " to " not in cli("summary", location).stdout
