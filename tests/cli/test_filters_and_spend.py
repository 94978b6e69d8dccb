"""`log --where`, and what `status` says of money and time."""

import pytest

from onetake import InputError, Registry
from onetake.cli import main
from tests.support.processes import json_lines


@pytest.fixture
def played(location):
    items = [{"id": name, "topic": "odd" if name in "ac" else "even"} for name in "abcd"]
    with Registry(location, items=items) as registry:
        registry.run(
            lambda attempt: {"reply": attempt.item.id, "cost": 2},
            "p",
            scorers={"exact": lambda answer: {"score": answer.item.id == "a", "cost": 0.5}},
            order="pool",
            limit=3,
        )
        yield registry


@pytest.mark.parametrize(
    ("where", "items"),
    [
        ({"exact": 0}, "bc"),
        ({"topic": "odd"}, "ac"),
        ({"topic": "odd", "exact": 0}, "c"),
        ({"reply": "b"}, "b"),
        ({"cost": 3}, ""),
    ],
)
def test_where_picks_attempts_by_a_metric_or_a_field(played, location, capsys, where, items):
    assert [each.item for each in played.history(where=where)] == list(items)
    assert (
        main(["log", location, "--json", "--where", *(f"{k}={v}" for k, v in where.items())]) == 0
    )
    assert [each["item"] for each in json_lines(capsys.readouterr().out)] == list(items)


def test_a_mistyped_name_is_refused_and_not_taken_for_an_empty_log(played, location):
    for words in (["--where", "exakt=0"], ["--as", "q"], ["--item", "z"]):
        assert main(["log", location, *words]) == 2
    with pytest.raises(InputError, match="exakt"):
        played.history(where={"exakt": 0})


def test_status_has_the_spend_and_while_it_runs_the_time_left(played, location, capsys):
    (standing,) = played.status().participants
    assert (standing.spend, standing.seconds_left) == ({"cost": 6, "exact.cost": 1.5}, None)
    with played.reserve("p"):
        assert 0 < played.status().participants[0].seconds_left < 60
        assert main(["status", location]) == 0
    printed = capsys.readouterr().out
    assert "cost 6, exact.cost 1.5" in printed
    assert "time left" in printed
