"""Numbers in the columns beside the score."""

import pytest

from onetake import Layout, Registry
from tests.sources.support import refused, write


@pytest.mark.parametrize(
    ("table", "mean"),
    [
        ("id;score;cost\na;1;0,25\nb;0,5;1.250,5\n", 625.375),
        ('id,score,cost\na,1,0.25\nb,0.5,"1,250.5"\n', 625.375),
        ("id;score;cost\na;1;0,25\nb;0;1.250\n", 625.125),
        ("id;score;cost\na;1;0,25\nb;0;1,250\n", 0.75),
        ('id,score,cost\na,1,0.25\nb,0,"1,250"\n', 625.125),
        ("id;score;cost\na;1;950\nb;0,5;1.250\n", 1100),
        ('id,score,cost\na,1,950\nb,0.5,"1,250"\n', 1100),
        ("id,score,cost\na,1,1.250\nb,0,n/a\n", 1.25),
        ("id,score,cost\na,1,50%\nb,0,−1\n", -0.25),
    ],
)
def test_a_column_is_read_as_the_score_is(registry, table, mean, capsys):
    registry.import_results(write("r.csv", table))
    assert registry.summary(metric="cost").first.mean == mean
    assert "left out" not in capsys.readouterr().err
    assert all(isinstance(attempt.result["cost"], str) for attempt in registry.history())
    assert registry.import_results("r.csv").imported == 0


@pytest.mark.parametrize(("decimal", "mean"), [(",", 475.625), (".", 1100)])
def test_a_comma_that_nothing_explains_is_refused_until_the_mark_is_given(decimal, mean):
    source = write("r.csv", "id;score;cost\na;1;950\nb;0;1,250\n")
    with Registry("results", items=["a", "b"]) as registry:
        registry.import_results(source)
        assert registry.summary().first.mean == 0.5
        with refused("1.25 or 1250", "--decimal"):
            registry.summary(metric="cost")
        registry.import_results(source, participant="b", layout=Layout(decimal=decimal))
        assert registry.summary(participant="b", metric="cost").first.mean == mean
