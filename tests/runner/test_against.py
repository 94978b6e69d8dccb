"""A run stops once its comparison is settled, and `compare` then says the same (R15)."""

import asyncio
import json
import random
import signal
import sys
import threading
from pathlib import Path

import pytest

from onetake import InputError, Registry
from onetake.runner import against
from tests.runner.support import runner
from tests.runner.terminal import on_terminal
from tests.support.processes import cli, posix_only, python, until

SIZE = 300
ITEMS = [{"id": f"q{n}", "split": "dev" if n % 2 else "test"} for n in range(SIZE)]

# With a file `stall`, its fifth call hangs.
RUN = """
import json, os, sys, time, onetake
location, name, score, options = sys.argv[1], sys.argv[2], int(sys.argv[3]), json.loads(sys.argv[4])
calls = []
def play(attempt):
    calls.append(1)
    if len(calls) == 5 and os.path.exists("stall"):
        print("stalled")
        time.sleep(150)
    return score
with onetake.Registry(location, items=[f"q{n}" for n in range(300)]) as registry:
    print("ready")
    input()
    print(json.dumps(registry.run(play, name, **options).to_dict()))
"""


def one(attempt):
    return 1


def zero(attempt):
    return 0


def record(registry, name, score, items=ITEMS):
    registry.import_results([{"id": i["id"], "score": score} for i in items], participant=name)


@pytest.fixture
def pool(location):
    """`base` has scored 0 on every item, and was imported."""
    with Registry(location, items=ITEMS) as registry:
        record(registry, "base", 0)
        yield registry


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(against, "PATIENCE_S", 0.1)


def together(spawn, location, *runs):
    children = [spawn(python(RUN, location, n, s, json.dumps(o))) for n, s, o in runs]
    for child in children:
        assert child.hear() == "ready"
    for child in children:
        child.say()
    return children


def result_of(child):
    return json.loads(child.finish()[0])


@pytest.mark.parametrize(
    "options",
    [{}, {"jobs": 8}, {"repeat": 2}, {"rate": "500/s"}, {"budget": {"score": 200}}, {"limit": 99}],
    ids=str,
)
def test_a_run_stops_on_what_compare_says_afterwards(pool, options):
    result = pool.run(one, "new", against="base", **options)
    found = pool.compare("new", "base")
    assert (result.ending, found.verdict, found.early) == ("settled", "better", True)
    assert (result.comparison.pairs, result.comparison.ci95) == (found.pairs, found.ci95)
    assert found.pairs == SIZE - result.spared < 40
    said = f"Settled on {found.pairs} items: 'new' is better than 'base'. That spared"
    assert said in str(result)
    assert found.headline in str(result)
    assert "<table" in result._repr_html_()
    again = pool.run(one, "new", against="base", **options)
    assert (again.ending, again.started, again.spared) == ("settled", 0, result.spared)


@pytest.mark.parametrize(
    ("options", "ending"), [({"limit": 3}, "limit"), ({"budget": {"score": 3}}, "budget")]
)
def test_a_run_that_ends_sooner_has_settled_nothing(pool, options, ending):
    result = pool.run(one, "new", against="base", **options)
    assert (result.ending, result.started, result.spared) == (ending, 3, 0)
    assert result.comparison.verdict == "unclear"


def test_equals_are_run_to_the_end_of_the_items_that_were_chosen(pool):
    result = pool.run(zero, "new", against="base", where={"split": "dev"}, jobs=16)
    assert (result.ending, result.completed) == ("complete", SIZE // 2)
    assert result.comparison == pool.compare("new", "base", where={"split": "dev"})


@pytest.mark.parametrize(
    ("play", "margin", "said"),
    [(zero, -0.3, "above -0.3"), (zero, 0.3, "below 0.3"), (one, 0.5, "above 0.5")],
)
def test_a_margin_is_settled_either_way(pool, play, margin, said):
    result = pool.run(play, "new", against="base", margin=margin, jobs=4)
    assert f"the lead of 'new' over 'base' is {said}." in str(result)
    gate = pool.compare("new", "base", margin=margin, allow=["unfinished"]).gate
    assert gate.passed == result.comparison.gate.passed == ("above" in said)


def test_lower_is_better_for_such_a_registry_and_for_a_cost(location):
    with Registry(location, items=ITEMS, lower_is_better=True) as registry:
        rows = [{"id": each["id"], "score": 3, "cost": 8} for each in ITEMS]
        registry.import_results(rows, participant="base")
        for metric, verdict in ((None, "worse"), ("cost", "better")):
            result = registry.run(
                lambda attempt: {"score": 9, "cost": 2}, verdict, against="base", metric=metric
            )
            assert (result.ending, result.comparison.verdict) == ("settled", verdict)


def test_batches_and_coroutines_stop_too(pool):
    async def play(attempt):
        return 1

    batched = pool.run(lambda batch: [1] * len(batch), "batched", against="base", batch=5, jobs=2)
    awaited = asyncio.run(pool.arun(play, "awaited", against="base", jobs=8))
    for result in (batched, awaited):
        assert (result.ending, result.comparison.verdict) == ("settled", "better")
        assert result.started < 50


def is_right(answer):
    return answer.result == "right"


@pytest.mark.parametrize("where", [None, {"split": "dev"}], ids=str)
def test_two_new_runs_with_scorers_may_name_each_other(location, where):
    async def run(registry, name, rival):
        async def answer(attempt):
            return name

        scorers = {"exact": is_right}
        return await registry.arun(answer, name, against=rival, scorers=scorers, where=where)

    async def both(registry):
        return await asyncio.gather(
            run(registry, "right", "wrong"), run(registry, "wrong", "right")
        )

    with Registry(location, items=ITEMS) as registry:
        results = asyncio.run(both(registry))
    assert [(r.ending, r.comparison.verdict) for r in results] == [
        ("settled", "better"),
        ("settled", "worse"),
    ]
    assert all(result.judged == result.started < 50 for result in results)


def test_a_run_keeps_pace_with_a_scorer_that_follows_it(location):
    with Registry(location, items=ITEMS) as registry, Registry(location) as other:
        record(registry, "base", 0)
        registry.score(is_right, "base", scorer="exact", jobs=32)
        options = {"scorer": "exact", "wait": True, "rate": "20/s"}
        scoring = threading.Thread(target=other.score, args=(is_right, "new"), kwargs=options)

        def answer(attempt):
            if len(registry.history("new")) == 2:
                scoring.start()
                until(lambda: registry.judgements("new"))
            return "right"

        result = registry.run(answer, "new", against="base", metric="exact", scorers={})
        registry.close()
        scoring.join()
    assert (result.ending, result.started < 60) == ("settled", True)


def test_several_runners_stop_together(location, spawn):
    with Registry(location, items=[each["id"] for each in ITEMS]) as registry:
        record(registry, "base", 0)
        children = together(spawn, location, *[("new", 1, {"against": "base", "jobs": 2})] * 3)
        results = list(map(result_of, children))
        found = registry.compare("new", "base")
    assert [result["ending"] for result in results] == ["settled"] * 3
    assert found.verdict == "better"
    assert found.pairs == sum(result["started"] for result in results) < len(ITEMS)


def test_two_processes_that_name_each_other_stop_on_the_same_items(location, spawn):
    runs = ("a", 1, {"against": "b", "jobs": 4}), ("b", 0, {"against": "a", "rate": "40/s"})
    first, second = map(result_of, together(spawn, location, *runs))
    with Registry(location) as registry:
        found = registry.compare("a", "b")
    assert (first["ending"], second["ending"], found.verdict) == ("settled", "settled", "better")
    assert first["comparison"]["pairs"] == second["comparison"]["pairs"] == found.pairs
    assert max(first["started"], second["started"]) < 60


@pytest.mark.parametrize("how", ["kill", pytest.param("Ctrl-C", marks=posix_only("SIGINT"))])
def test_a_resumed_run_first_does_what_was_cut_short(location, spawn, how):
    with Registry(location, items=[each["id"] for each in ITEMS]) as registry:
        record(registry, "base", 0)
        Path("stall").touch()
        (child,) = together(spawn, location, run := ("new", 1, {"against": "base"}))
        assert child.hear() == "stalled"
        child.kill() if how == "kill" else child.send_signal(signal.SIGINT)
        child.wait()
        Path("stall").unlink()
        while registry._store.grace_s() and registry.history("new", status="running"):
            registry.run(zero, "other", limit=1)  # which records the death, after a server's grace
        assert result_of(*together(spawn, location, run))["ending"] == "settled"
        attempts = registry.history("new")
        assert attempts[4].item in [each.item for each in attempts[5:]]
        assert registry.compare("new", "base").verdict == "better"


def test_a_rival_that_stopped_early_lends_its_order(pool):
    pool.run(zero, "stopped", seed=7, limit=30, jobs=8)
    result = pool.run(one, "new", against="stopped")
    assert (result.ending, result.comparison.pairs) == ("settled", result.started)
    pool.run(one, "other", seed=8, limit=1)
    with pytest.raises(InputError, match="give --seed 7"):
        pool.run(one, "other", against="stopped")


def test_a_seed_that_was_drawn_stays_so(pool):
    """Or every clone would be dealt the same items."""
    pool.run(zero, "stopped", limit=20, jobs=8)
    pool.run(one, "new", against="stopped", limit=1)
    plans = [event.data for event in pool.events() if event.kind == "planned"]
    assert [plan["drawn"] for plan in plans if plan["participant"] == "new"] == [True]


def test_a_few_gaps_in_the_rivals_results_hold_nothing_up(pool):
    pool.run(zero, "first", seed=1, limit=1)
    first = pool.history("first")[0].item
    record(pool, "gappy", 0, [each for each in ITEMS if each["id"] != first])
    result = pool.run(one, "new", against="gappy", seed=1, jobs=2)
    assert (result.ending, result.started < 70) == ("settled", True)


def test_a_lead_that_failures_could_explain_settles_nothing(pool, monkeypatch):
    def flaky(attempt):
        return 1 / (int(attempt.item.id[1:]) % 3 == 0)

    looks, ask = [], against.Against._ask_compare
    monkeypatch.setattr(against.Against, "_ask_compare", lambda own: looks.append(1) or ask(own))
    record(pool, "half", 0.5)
    result = pool.run(flaky, "flaky", against="half", max_errors=0, jobs=8, seed=1)
    assert (result.ending, result.started) == ("failures", SIZE)
    assert result.comparison.verdict == "doubtful"
    assert 0 < len(looks) < 40
    # Nor does a rival's. These failures are enough to undo its lead, and no more is known.
    result = pool.run(lambda attempt: 0.5, "new", against="flaky", jobs=8)
    assert (result.ending, result.comparison.verdict) == ("complete", "doubtful")


def test_a_scorer_that_fails_on_good_answers_stops_nobody_as_worse(location):
    def judge(answer):
        chance = random.Random(answer.participant + answer.item.id)
        is_right = chance.random() < 0.6
        if is_right and answer.participant == "new" and chance.random() < 0.7:
            raise TimeoutError
        return is_right

    with Registry(location, items=ITEMS) as registry:
        options = {"scorers": {"judge": judge}, "max_errors": 0, "jobs": 8, "seed": 1}
        registry.run(one, "old", **options)
        result = registry.run(one, "new", against="old", **options)
        assert registry.compare("new", "old", allow=["failed"]).verdict == "worse"
    assert (result.ending, result.started) == ("failures", SIZE)
    assert result.comparison.verdict == "doubtful"
    assert "the scorer's failures" in result.comparison.headline
    assert f"; {len(result.errors)} failed for new" in str(result.comparison)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"against": "bsae"}, "'bsae' has made no attempt. The participants are"),
        ({"against": "new"}, "another participant's"),
        ({"against": "base", "order": "pool"}, "random order"),
        ({"against": "base", "item": "q1"}, "random order"),
        ({"against": "base", "replay": "q1"}, "random order"),
        ({"against": "base", "metric": "scroe"}, "no metric 'scroe'"),
        ({"against": "base", "margin": float("nan")}, "finite"),
        ({"against": "base", "scorers": {"exact": is_right}}, "score it, first"),
        ({"against": "base", "scorers": {"exact": is_right}, "rescore": True}, "Rescore everyone"),
        ({"against": "base", "where": {"splt": "dev"}}, "no item has the field 'splt'"),
        ({"against": "head"}, "no random sample"),
        ({"margin": 0.1}, "needs --against"),
    ],
)
def test_what_could_not_be_settled_soundly_is_refused_unpaid(pool, impatient, options, said):
    record(pool, "head", 0, ITEMS[:50])
    with pytest.raises(InputError, match=said):
        pool.run(one, "new", **options)
    assert pool.history("new") == []


def test_items_that_were_picked_beforehand_cannot_settle_it(pool):
    pool.run(one, "new", order="pool", limit=20, jobs=8)
    with pytest.raises(InputError, match="'new' has tried 20 items out of this random order"):
        pool.run(one, "new", against="base")


def test_waiting_for_a_rival_can_be_cancelled_and_is_no_busy_loop(pool, monkeypatch):
    steps, step = [], against.Against.step
    monkeypatch.setattr(against.Against, "step", lambda *a, **k: steps.append(1) or step(*a, **k))

    async def wait():
        await asyncio.wait_for(pool.arun(one, "new", against="later", wait=True), 0.5)

    with pytest.raises(TimeoutError):
        asyncio.run(wait())
    assert len(steps) < 50


def test_the_work_for_each_attempt_does_not_grow_with_the_pool(site, monkeypatch):
    def reads(size, attempts):
        ids = [{"id": f"q{n}"} for n in range(size)]
        with Registry(site.location(f"r{size}-{attempts}"), items=ids) as registry:
            record(registry, "base", 0.5, ids)
            rows, read, draw = [], registry._store.read, random.Random(1)

            def counting(query):
                found = read(query)
                first = found[0] if isinstance(found, tuple) and found else found
                rows.append(len(first) if isinstance(first, list | tuple) else 1)
                return found

            monkeypatch.setattr(registry._store, "read", counting)
            result = registry.run(lambda a: draw.random(), "new", against="base", limit=attempts)
            assert result.started == attempts
            return sum(rows)

    small, large = (reads(size, 40) - reads(size, 10) for size in (50, 800))
    assert 0 < large < 1.5 * small


def test_the_command_says_what_was_settled_and_exits_0(pool, location):
    done = cli(
        "run", location, "--as", "new", "--against", "base", "-j", 2, "--", *python("print(1)")
    )
    assert "'new' is better than 'base'. That spared 2" in done.stderr
    assert done.stdout.endswith(cli("compare", location, "new", "base").stdout)


@posix_only("pseudo-terminals")
def test_the_bar_shows_the_interval(pool, location):
    code = "len(os.listdir('seen')) > 4 and await_file('go'); open('seen/' + ID, 'w'); print(1)"
    Path("seen").mkdir()
    with on_terminal(runner(location, code, "--as", "new", "--against", "base")) as screen:
        screen.expect("lead -")
        Path("go").touch()
        screen.expect("Settled on")
        screen.finish()


def test_a_run_that_could_never_settle_is_refused_by_its_cause(tmp_path):
    with Registry(tmp_path / "r", items=list("abcd")) as registry:
        registry.run(lambda attempt: {"score": 1, "exact": 1}, "base")
        with pytest.raises(InputError, match=r"no metric 'exatc'.*'exact'"):
            registry.run(lambda attempt: 1, "new", against="base", metric="exatc")
        with pytest.raises(InputError, match="no score to settle"):
            registry.run_command([sys.executable, "-V"], "new", against="base", score="none")
        assert registry.participants() == ["base"]
