"""Budgets, rates, batches, saved progress, and a function's ways to wait or to stop."""

import asyncio
import json
import threading
from collections import Counter

import pytest

from onetake import AttemptEnded, InputError, PoolComplete, Registry, RetryLater, StopRun
from onetake.runner import rate
from tests.support.processes import cli, python, until
from tests.support.workers import hold, kinds, once_free, play, rows


@pytest.fixture
def pool(location):
    with Registry(location, items=map(str, range(20))) as registry:
        yield registry


def paid(attempt):
    return {"score": 1, "usage": {"cost": 0.1}}


def test_a_budget_counts_failures_and_holds_across_resumes(pool):
    pool.reserve("p").fail("refused, and billed", {"usage": {"cost": 0.3}})
    pool.reserve("other").complete(1, {"usage": {"cost": 99}})
    results = [pool.run(paid, "p", budget={"usage.cost": limit}) for limit in (1, 1, 1.5, 2.3)]
    found = [(result.completed, result.ending) for result in results]
    assert found == [(7, "budget"), (0, "budget"), (5, "budget"), (8, "complete")]


def test_no_worker_starts_anything_once_the_budget_is_reached(location, spawn):
    code = """
        import sys, onetake
        with onetake.Registry(sys.argv[1]) as registry:
            print("ready")
            input()
            result = registry.run(lambda a: {"score": 1, "cost": 1}, jobs=3, budget={"cost": 60})
            print(result.ending)
    """
    with Registry(location, items=map(str, range(200))) as registry:
        runners = [spawn(python(code, location)) for _ in range(3)]
        for step in ("hear", "say"):
            for runner in runners:
                getattr(runner, step)()
        assert [runner.finish()[0] for runner in runners] == ["budget\n"] * 3
        found = kinds(registry)
    reached = [at for at, kind in enumerate(found) if kind == "completed"][59]
    assert "started" not in found[reached:]


@pytest.mark.parametrize(
    ("cost", "why"), [({}, "no result of 'p' has"), ({"cost": "$1"}, "not a number")]
)
def test_a_budget_that_nothing_counts_towards_is_refused_and_keeps_the_result(pool, cost, why):
    with pytest.raises(InputError, match=why):
        pool.run(lambda attempt: {"score": 1} | cost, "p", budget={"cost": 5})
    assert rows(pool, "status") == [("completed",)]
    mended = pool.run(lambda _: {"score": 1, "cost": 3}, "p", budget={"cost": 5}, allow_change=True)
    assert mended.completed == 2


def test_answers_that_were_paid_for_are_judged_after_the_budget_stops_the_run(pool):
    result = pool.run(paid, "p", budget={"usage.cost": 0.3}, scorers={"j": lambda answer: 1})
    assert (result.completed, result.judged, result.ending) == (3, 3, "budget")


@pytest.mark.parametrize("metric", ["usage.cost", "j.usage.cost"])
def test_a_scorers_budget_is_on_its_own_results(pool, metric):
    pool.run(paid, "p")
    result = pool.score(paid, "p", scorer="j", budget={metric: 0.5})
    assert (result.judged, result.ending) == (5, "budget")


def test_the_command_exits_1_at_its_budget(tmp_path):
    (tmp_path / "ids").write_text("a\nb\nc\n")
    command = python("""print('{"score": 1, "cost": 2}')""")
    done = cli(
        "run", "r", "--items", "ids", "--budget", "cost=3", "--json", "--", *command, status=1
    )
    assert [json.loads(done.stdout)[key] for key in ("completed", "ending")] == [2, "budget"]
    assert "total cost of 4, and the budget is 3" in done.stderr


@pytest.mark.parametrize(
    "options",
    [
        *({"rate": text} for text in ("20", "0/s", "20/ms", "5/fortnight", 20)),
        *({"budget": given} for given in (5, {"cost": -1}, {"cost": "5"}, {"": 1})),
        {"batch": 0},
        {"scorers": {}, "timeout": 1, "timeout_score": 0},
        {"batch": 8, "rate": "4/s"},
        {"scorers": [len]},
        {"scorers": {"j": "len"}},
    ],
)
def test_bad_limits_are_refused_before_anything_starts(options):
    with Registry("r", items=["a"]) as registry:
        with pytest.raises(InputError):
            registry.run(lambda attempt: 1, **options)
        assert kinds(registry) == ["created", "added"]


@pytest.mark.parametrize(
    ("text", "most", "period_s"), [("20/s", 20, 1), ("600 / min", 600, 60), ("5/2s", 5, 2)]
)
@pytest.mark.parametrize("batch", [1, 4])
def test_no_window_holds_more_starts_than_the_rate_and_little_is_wasted(
    monkeypatch, text, most, period_s, batch
):
    now, starts = [0.0], []
    monkeypatch.setattr(rate.time, "monotonic", lambda: now[0])
    limit = rate.Rate(text, batch)
    while len(starts) < 5 * most:
        now[0] += limit.wait_s(batch) + 0.001 * (len(starts) % 7 + 1)
        limit.release(count := limit.hold(batch))
        starts += [now[0]] * count
    assert min(b - a for a, b in zip(starts, starts[most:], strict=False)) > period_s
    assert now[0] < 5 * period_s * 1.1 * most / (most // batch * batch)


def test_a_run_keeps_to_its_rate_and_its_end_does_not_wait_for_it(pool):
    assert pool.run(lambda attempt: 1, "p", jobs=8, rate="2/0.02s").completed == 20
    assert pool.run(lambda attempt: 1, "q", jobs=8, item="1", rate="1/d").ending == "complete"
    assert pool.run(paid, "r", rate="1/d", budget={"usage.cost": 0.1}).ending == "budget"
    position = {a.position for a in pool.history("p")}
    assert not any({at, at + 1, at + 2} <= position for at in position)  # never three in one commit


@pytest.mark.parametrize("driver", ["caller", "threads", "tasks"])
def test_retry_later_calls_again_in_the_same_attempt(registry, driver):
    calls = Counter()

    def limited(attempt):
        calls[attempt.id] += 1
        if calls[attempt.id] < 3 or attempt.item.id == "c":
            raise RetryLater(after="0")
        return 1

    if driver == "tasks":
        result = asyncio.run(registry.arun(limited, jobs=2, timeout=60))
    else:
        result = registry.run(limited, jobs=1 if driver == "caller" else 2)
    assert (result.started, result.completed, sorted(calls.values())) == (3, 2, [3, 3, 101])
    assert rows(registry, "reason", item="a") == [("called again 2 times after RetryLater",)]
    assert result.errors[0].reason.startswith("called again 100 times")


def test_stop_run_aborts_its_attempt_and_lets_the_others_finish(pool):
    both = threading.Barrier(2)

    def work(attempt):
        both.wait()
        if attempt.item.id == "0":
            raise StopRun("out of credit")
        until(lambda: rows(pool, "status", item="0") == [("aborted",)])
        return 1

    result = pool.run(work, jobs=2, order="pool")
    assert (result.ending, result.aborted, result.completed, result.started) == ("stopped", 1, 1, 2)
    assert "out of credit" in result.errors[0].reason


def test_a_batch_gets_an_outcome_for_each_attempt_in_order(pool):
    sizes = []

    def work(attempts):
        sizes.append(len(attempts))
        return [ValueError("bad") if a.item.id == "3" else int(a.item.id) for a in attempts]

    result = pool.run(work, batch=8)
    assert (sizes, result.completed, [e.item for e in result.errors]) == ([8, 8, 4], 19, ["3"])
    assert all(a.score == int(a.item) for a in pool.history() if a.canonical)


@pytest.mark.parametrize("returned", [[1, 0], [1] * 4, {"score": 1}])
def test_a_batch_of_the_wrong_length_ends_the_run_and_keeps_what_it_returned(pool, returned):
    with pytest.raises(InputError, match="given 3 attempts and returned"):
        pool.run(lambda attempts: returned, batch=3)
    assert [(a.status, a.result["returned"]) for a in pool.history()] == [("error", returned)] * 3


def test_the_last_progress_is_the_result_of_an_attempt_that_ends_without_one(site, location):
    def work(attempt):
        for turn in range(3):
            attempt.save({"turn": turn})
        return {"a": 1, "b": {"score": 1}}[attempt.item.id]

    with Registry(location, items=["a", "b", "c"]) as registry:
        registry.run(work, order="pool")
        assert rows(registry, "result") == [({"turn": 2},), ({"score": 1},), ({"turn": 2},)]
        assert "Traceback" in registry.history()[2].reason
        assert len(kinds(registry)) == 4 + 6
        with pytest.raises(AttemptEnded):
            play(registry).save(1)
    assert site.sql(location, "SELECT * FROM progress") == []


def test_progress_outlives_a_crash(site, location, spawn):
    with Registry(location, items=["a"]) as registry:
        child = hold(spawn, location)
        child.say("attempt.save([1]); attempt.save({'cost': 2}); print(); input()")
        child.hear()
        child.crash()
        once_free(lambda: registry.reserve("p"))
        assert rows(registry, "status", "result")[0] == ("abandoned", {"cost": 2})
        assert registry.verify().problems == ()
    assert site.sql(location, "SELECT * FROM progress") == []


def test_a_harness_chooses_its_own_items_and_trials(registry):
    assert [play(registry, item="c", repeat=2).trial for _ in range(2)] == [1, 2]
    with pytest.raises(PoolComplete):
        registry.reserve("p", item="c", repeat=2)
    dealt = []
    for attempt in registry.reserve_each("p", items=["c", "b", "b"], repeat=2):
        attempt.complete(1)
        dealt.append((attempt.item.id, attempt.trial))
    assert dealt == [("b", 1), ("b", 2)]
    assert list(registry.reserve_each("p", items=[])) == []
    with pytest.raises(InputError, match="no item 'z'"):
        registry.reserve_each("p", items=["a", "z"])


def test_a_saved_cost_counts_although_the_answer_cannot_be_stored(pool):
    result = pool.run(lambda a: a.save({"cost": 1}) or object(), scorers={}, budget={"cost": 2})
    assert (result.failed, result.ending) == (2, "budget")


def test_stop_run_among_a_batchs_outcomes_stops_the_run(pool):
    result = pool.run(lambda attempts: [1, StopRun("no credit")], batch=2)
    assert (result.completed, result.aborted, result.ending) == (1, 1, "stopped")


def test_a_timeout_that_scores_is_no_sign_that_nothing_reports_a_cost(pool):
    async def work(attempt):
        await asyncio.sleep(60 if attempt.item.id == "0" else 0)
        return {"score": 1, "cost": 1}

    options = {"timeout": 0.5, "timeout_score": 0, "order": "pool", "budget": {"cost": 1}}
    assert asyncio.run(pool.arun(work, **options)).ending == "budget"
