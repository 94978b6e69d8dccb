import pytest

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
