"""Running or scoring a part of the pool, and scoring everyone."""

import asyncio
import json

import pytest

from onetake import InputError, Registry, StopRun
from tests.runner.terminal import on_terminal
from tests.support.processes import cli, posix_only, python

ITEMS = [{"id": f"q{n}", "split": "dev" if n < 20 else "test"} for n in range(24)]
DEV, TEST = {"split": "dev"}, {"split": "test"}


def answer(attempt):
    return "yes"


def exact(given):
    return given.result == "yes"


@pytest.fixture
def pool(location):
    with Registry(location, items=ITEMS) as registry:
        yield registry


@pytest.fixture
def answered(pool):
    """a, b and the retired c have four answers each."""
    for name in "abc":
        pool.run(answer, name, scorers={}, where=TEST, jobs=4)
    pool.retire(participant="c", reason="botched")
    return pool


def test_where_chooses_what_is_run_and_judged(pool):
    assert pool.run(answer, "a", scorers={}, where=DEV, jobs=8).completed == 20
    result = pool.run(answer, "a", scorers={"exact": exact}, where=TEST, repeat=2)
    assert (result.ending, result.completed, result.judged) == ("complete", 8, 8)
    assert pool.score(exact, "a", scorer="exact", where=TEST).started == 0
    assert pool.score(exact, "a", scorer="exact", where=DEV, jobs=8).judged == 20
    assert pool.run(answer, "a", scorers={}, where=TEST, repeat=3).completed == 4
    assert pool.score(lambda given: 0, "a", scorer="exact", where=TEST, rescore=True).judged == 12


def test_a_resumed_run_asks_for_none_of_the_items_that_are_done(pool, monkeypatch):
    options = {"scorers": {"exact": exact}, "where": DEV}
    pool.run(answer, "a", limit=19, jobs=8, **options)
    asked, prepare = set(), pool._worker.prepare
    monkeypatch.setattr(
        pool._worker, "prepare", lambda request, *a: asked.add(request.item) or prepare(request, *a)
    )
    result = pool.run(answer, "a", **options)
    assert (result.ending, result.completed, result.judged, len(asked)) == ("complete", 1, 1, 1)
    assert "has completed those items" in str(pool.run(answer, "a", **options))


@posix_only("pseudo-terminals")
def test_the_bars_count_only_the_chosen_items(pool, location):
    code = """
        import sys, onetake
        scorers = {"exact": lambda answer: 1}
        with onetake.Registry(sys.argv[1]) as registry:
            registry.run(lambda a: input(), scorers=scorers, where={"split": "test"}, progress=True)
    """
    with on_terminal(python(code, location)) as screen:
        screen.expect("0/4")
        screen.type("yes\n" * 4)
        screen.finish()


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"where": {"split": "val"}}, "The values of 'split' are"),
        ({"where": {"splt": "dev"}}, "no item has the field"),
        ({"where": DEV, "item": "q1"}, "not both"),
    ],
)
def test_a_mistaken_where_writes_nothing(pool, options, said):
    before = pool.events()
    with pytest.raises(InputError, match=said):
        pool.run(answer, "a", **options)
    assert pool.events() == before


def test_with_no_name_everyone_is_scored_who_is_not_retired(answered):
    async def later(given):
        return 1

    for result in (
        answered.score(exact, scorer="exact"),
        asyncio.run(answered.ascore(later, scorer="later")),
    ):
        assert (result.participant, result.judged, result.ending) == ("a, b", 8, "complete")
        assert str(result).startswith("2 participants: 8 judged.")
    assert answered.judgements("c") == []
    assert answered.score(lambda given: 0, scorer="exact", rescore=True).judged == 8
    assert [answered.summary(name, metric="exact").first.mean for name in "ab"] == [0, 0]


def test_one_who_is_named_default_is_scored_alone(answered):
    answered.run(answer, scorers={}, limit=1)
    assert answered.score(exact, scorer="exact").participant == "default"


def test_a_limit_is_for_all_and_counts_no_retries(answered):
    faults = [ValueError()]

    def flaky(given):
        if faults:
            raise faults.pop()
        return 1

    result = answered.score(flaky, scorer="flaky", limit=5, retries=1)
    assert (result.judged, result.ending) == (5, "limit")


def test_a_stop_or_an_interrupt_is_for_all(answered):
    def raising(error):
        def judge(given):
            raise error

        return judge

    assert answered.score(raising(StopRun()), scorer="stop").ending == "stopped"
    with pytest.raises(KeyboardInterrupt):
        answered.score(raising(KeyboardInterrupt()), scorer="interrupt")
    assert [(j.participant, j.status) for j in answered.judgements()] == [("a", "aborted")] * 2


def test_the_command_scores_everyone_and_ends_with_their_table(answered, location):
    words = "--scorer", "one", "--where", "split=test", "-j", 2, "--json", "--", *python("print(1)")
    found = json.loads(cli("score", location, *words).stdout)
    assert found["judged"] == 8
    assert [(row["participant"], row["count"]) for row in found["table"]["rows"]] == [
        ("a", 4),
        ("b", 4),
    ]
