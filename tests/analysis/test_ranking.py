import random
from dataclasses import replace

import pytest

from onetake.analysis.doubt import DoubtfulItem, Trial, lead_stands
from onetake.analysis.ranking import ranking
from tests.analysis.support import summary_of


def ranked(lower_is_better=False, **trials):
    summaries = (
        summary_of(own, name=name, lower_is_better=lower_is_better) for name, own in trials.items()
    )
    return [(rank, summary.participant) for rank, summary in ranking(summaries)]


@pytest.mark.parametrize(
    ("lower_is_better", "expected"),
    [
        (False, [(1, "high"), (2, "a"), (2, "b"), (4, "low")]),
        (True, [(1, "low"), (2, "a"), (2, "b"), (4, "high")]),
    ],
)
def test_first_attempts_decide_and_equal_means_share_a_rank(lower_is_better, expected):
    found = ranked(lower_is_better, b=[[0]], low=[[-1, 99]], a=[[0]], high=[[1, -99]])
    assert found == [((rank, rank), name) for rank, name in expected]


def test_a_lucky_smoke_test_is_not_ranked_and_follows_those_who_did_more():
    found = ranked(
        unscored=[[None]] * 3, smoke=[[1], [], []], human=[[1], [0], []], model=[[0], [0], [1]]
    )
    assert found == [((1, 1), "model"), (None, "human"), (None, "smoke"), (None, "unscored")]


def with_a_retired_item(name, scores):
    *kept, retired = scores
    return replace(
        summary_of([[score] for score in kept], name=name),
        _doubtful={99: DoubtfulItem(None, {1: Trial(retired)})},
        _retired_scores={99: summary_of([[retired]]).items[0]},
        _extremes=(min(scores), max(scores)),
    )


@pytest.mark.parametrize("values", [2, 1000])
def test_a_crowd_in_doubt_is_ranked_by_the_rule_with_each_ones_items_read_once(values, monkeypatch):
    rng, reads, kinds = random.Random(1), [], DoubtfulItem.kinds
    crowd = [with_a_retired_item(str(n), rng.choices(range(values), k=6)) for n in range(60)]
    monkeypatch.setattr(DoubtfulItem, "kinds", lambda *given: reads.append(1) or kinds(*given))
    places = ranking(crowd)
    assert len(reads) == len(crowd)

    def is_surely_ahead(one, other):
        lead = one.first.mean - other.first.mean
        return lead > 0 and lead_stands(one, other, lead, 5)

    for (best, worst), one in places:
        assert best == 1 + sum(is_surely_ahead(other, one) for other in crowd)
        assert all(is_surely_ahead(one, other) for _, other in places[worst:])
