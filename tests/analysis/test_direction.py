"""One rule says which way a metric is better."""

import pytest

from onetake import InputError, Registry
from onetake.analysis.direction import is_money, lower_is_better
from onetake.analysis.metrics import Metric
from tests.support.processes import cli

LOWER = """
    cost costUsd costUSD USDCost total_cost usage.cost cost.total judge.cost spend price_eur
    cost_per_token costPerHour duration judge.duration latencyMs latency.p95 latency95 wall_time
    wall_s elapsed TTFT seconds_per_token ms/token totalTokens usage.input tokenCount
    tokens_per_call steps n_retries peakMemory errors error_rate errors_per_second loss wer
"""
HIGHER = """
    tokens_per_second tokensPerSecond usage.tokens_per_sec tokens/s tokens.per_second
    requests_per_minute score_per_dollar timing.throughput accuracy isCorrect token_f1 pass@1
"""
SILENT = "score judge judge.clarity timeline costume partial_credit second_try"


def told(name, of_scores):
    metric = Metric.parse(name, ["judge", "price"])
    return lower_is_better(metric, of_scores, certain=True)


@pytest.mark.parametrize(
    ("names", "expected"), [(LOWER, (True, True)), (HIGHER, (False, False))], ids=["low", "high"]
)
def test_a_name_that_tells_decides_whatever_the_registrys_scores_are(names, expected):
    found = {name: (told(name, False), told(name, True)) for name in names.split()}
    assert found == dict.fromkeys(names.split(), expected)


@pytest.mark.parametrize("name", SILENT.split())
def test_any_other_goes_the_way_of_the_registrys_scores(name):
    assert (told(name, False), told(name, True)) == (False, True)


@pytest.mark.parametrize("name", ["tokens_saved", "costScore", "no_errors", "time_left", "price"])
def test_a_name_that_points_both_ways_is_refused(name):
    with pytest.raises(InputError, match="--lower-is-better or --higher-is-better"):
        told(name, False)


def test_money_is_what_is_spent_and_not_what_it_buys():
    names = ("costUsd", "usage.cost", "score_per_dollar", "duration", "cost_saved")
    assert [is_money(name) for name in names] == [True, True, False, False, False]


@pytest.fixture
def spenders(location):
    with Registry(location, items=map(str, range(12))) as registry:
        for name, rate in (("dear", 0.05), ("cheap", 0.01), ("smoke", 0.01)):
            for n in range(2 if name == "smoke" else 12):
                amount = rate * (n + 1)
                result = dict.fromkeys(("cost", "tokensPerSecond", "cost_saved"), amount)
                registry.reserve(name, item=str(n)).complete(1, result=result)
        yield registry


def test_the_dearest_is_not_the_best(spenders, location):
    assert spenders.compare("dear", "cheap", metric="cost").better == "cheap"
    assert spenders.compare("dear", "cheap", metric="tokensPerSecond").better == "dear"
    gate = ("compare", location, "dear", "cheap", "--metric", "cost", "--gate")
    assert cli(*gate, status=1).stderr == ""
    cli(*gate, "--higher-is-better")


def test_only_a_verdict_needs_the_direction_to_be_settled(spenders):
    assert spenders.summary("dear", metric="cost_saved").first.count == 12
    with pytest.raises(InputError, match="which way is better"):
        spenders.compare("dear", "cheap", metric="cost_saved")
    assert spenders.compare("dear", "cheap", metric="cost_saved", higher_is_better=True).gate.passed


@pytest.mark.parametrize("higher", [None, True])
def test_a_cost_is_never_counted_as_0_for_the_rest_of_the_pool(spenders, higher):
    assert spenders.summary("smoke", metric="cost", higher_is_better=higher).first.pool_mean is None
