import contextvars
import json
import math
import sys
import threading
import time
from collections import Counter
from pathlib import Path

import pytest

from onetake import InputError, Registry, StorageError
from onetake.runner import pending, recording


@pytest.fixture
def registry(location, monkeypatch):
    monkeypatch.setattr(pending, "FIRST_DELAY_S", 0.01)
    with Registry(location, items=list("abcdef")) as opened:
        yield opened


def ends(registry):
    return [(each.item, each.status) for each in registry.history()]


def fails_on(ids, times=math.inf):
    def solve(attempt):
        if attempt.item.id in ids and attempt.number <= times:
            raise ValueError("no luck")
        return 1

    return solve


def test_each_item_is_played_once_and_a_finished_pool_is_not_replayed(registry):
    result = registry.run(lambda attempt: ord(attempt.item.id), "m", jobs=4)
    assert result.to_dict() == {
        "participant": "m",
        "started": 6,
        "completed": 6,
        "failed": 0,
        "aborted": 0,
        "late": 0,
        "errors": [],
        "ending": "complete",
    }
    assert sorted(each.score for each in registry.history()) == list(range(97, 103))
    again = registry.run(lambda attempt: ord(attempt.item.id), "m")
    assert (again.started, again.ending) == (0, "complete")


def test_exactly_as_many_run_at_once_as_there_are_jobs(registry):
    together = threading.Barrier(3, timeout=60)

    def solve(attempt):
        together.wait()
        running = sum(each.status == "running" for each in registry.history())
        together.wait()
        return running

    registry.run(solve, jobs=3)
    assert [each.score for each in registry.history()] == [3] * 6


def test_one_job_runs_in_the_callers_thread_and_more_in_its_context(registry):
    me, variable = threading.get_ident(), contextvars.ContextVar("variable")
    variable.set(1)
    registry.run(lambda attempt: threading.get_ident() == me, limit=3)
    registry.run(lambda attempt: variable.get(), jobs=2, allow_change=True)
    assert [each.score for each in registry.history()] == [1] * 6


@pytest.mark.parametrize(
    ("answer", "status", "score", "result"),
    [
        (True, "completed", 1, None),
        ({"score": 0.5, "why": [1]}, "completed", 0.5, {"score": 0.5, "why": [1]}),
        (None, "error", None, None),
        ("1", "error", None, {"answer": "1"}),
        (math.inf, "error", None, None),
        ({"score": math.nan}, "error", None, {"score": "NaN"}),
        ({"points": 1}, "error", None, {"points": 1}),
        ({"score": 1, "thing": b""}, "error", None, {"score": 1, "thing": "b''"}),
        ({"score": 1, "status": "error"}, "error", None, {"score": 1, "status": "error"}),
        ({"status": "aborted"}, "aborted", None, {"status": "aborted"}),
    ],
)
def test_what_a_function_returns_decides_how_it_ends(registry, answer, status, score, result):
    registry.run(lambda attempt: answer, limit=1)
    [attempt] = registry.history()
    assert (attempt.status, attempt.score, attempt.result) == (status, score, result)


def test_a_function_may_end_its_attempt_itself(registry):
    def solve(attempt):
        attempt.fail("my reason") if attempt.item.id == "a" else attempt.complete()

    result = registry.run(solve)
    assert (result.completed, [each.reason for each in result.errors]) == (5, ["my reason"])


def test_an_item_that_always_fails_is_tried_once_and_reported(registry):
    result = registry.run(fails_on("c"), jobs=2)
    assert (result.completed, result.failed, result.ending) == (5, 1, "failures")
    assert [(each.item, each.reason) for each in result.errors] == [("c", "ValueError: no luck")]
    assert "in solve" in registry.history(item="c")[0].result["traceback"]
    assert json.loads(json.dumps(result.to_dict()))["errors"][0]["item"] == "c"


def test_retries_come_after_a_growing_delay_and_a_mended_error_is_not_reported(registry):
    times = []

    def solve(attempt):
        times.append(time.monotonic())
        return fails_on("a", times=3)(attempt)

    result = registry.run(solve, item="a", retries=5)
    assert (result.failed, result.completed, result.errors, result.ending) == (3, 1, (), "complete")
    assert all(times[n + 1] - times[n] >= 0.01 * 2**n for n in range(3))


def test_retries_are_capped_and_do_not_count_against_the_limit(registry):
    result = registry.run(fails_on("a"), limit=2, retries=2, order="pool")
    assert Counter(ends(registry)) == {("a", "error"): 3, ("b", "completed"): 1}
    assert result.ending == "limit"


def test_max_attempts_counts_over_all_runs(registry):
    results = [registry.run(fails_on("a"), max_attempts=3, retries=1) for _ in range(3)]
    assert [(each.failed, each.ending) for each in results] == [(n, "failures") for n in (2, 1, 0)]


def test_a_run_stops_after_too_many_errors_in_a_row_and_a_success_starts_the_count_anew(registry):
    result = registry.run(fails_on("acd"), order="pool", max_errors=2)
    assert (result.started, result.ending) == (4, "max_errors")
    assert registry.run(fails_on("abcdef"), max_errors=0).failed == 5


def test_repeat_fills_each_item_to_its_trials_through_failures(registry):
    def solve(attempt):
        return None if attempt.number in (1, 3) else 1

    result = registry.run(solve, repeat=3, retries=2, jobs=3, max_errors=0)
    assert (result.completed, result.errors, result.ending) == (18, (), "complete")
    done = {(each.item, each.trial) for each in registry.history() if each.status == "completed"}
    assert done == {(item, trial) for item in "abcdef" for trial in (1, 2, 3)}


def test_named_items_are_played_once_and_replays_as_often_as_named(registry):
    def solve(attempt):
        return 1 / (attempt.number != 2)

    assert registry.run(solve, item=["b", "d", "b"]).completed == 2
    assert registry.run(solve, replay=["b", "b"], retries=1).completed == 2
    assert [each.trial for each in registry.history(item="b")] == [1, None, None, None]


def test_a_seed_gives_the_same_order(registry):
    for name in ("x", "y"):
        registry.run(lambda attempt: 1, name, seed=3)
    x, y = ([each.item for each in registry.history(name)] for name in ("x", "y"))
    assert x == y != list("abcdef")


def test_a_run_that_finds_the_rest_reserved_says_so_or_waits(registry):
    held = registry.reserve(item="a")
    assert registry.run(lambda attempt: 1, limit=4).ending == "limit"
    assert registry.run(lambda attempt: 1).ending == "busy"
    threading.Timer(0.05, held.abort, ["changed my mind"]).start()
    result = registry.run(lambda attempt: 1, wait=True)
    assert (result.completed, result.ending) == (1, "complete")


def test_an_idle_run_waits_out_the_grace_of_a_worker_that_is_absent(registry, monkeypatch):
    held = registry.reserve(item="a")
    looks = []

    def absent(workers):
        looks.append(workers)
        if len(looks) == 3:
            held.abort("given up")
        return set(workers)

    monkeypatch.setattr(registry._worker.store, "absent", absent)
    monkeypatch.setattr(registry._worker.store, "grace_s", lambda: 60)
    assert registry.run(lambda attempt: 1, item="a").completed == 1
    registry.reserve(item="b")
    monkeypatch.setattr(registry._worker.store, "grace_s", lambda: 0.1)
    assert registry.run(lambda attempt: 1, item="b").ending == "busy"


@pytest.mark.parametrize(("score", "status"), [(None, "error"), (0, "completed")])
def test_a_timeout_ends_the_attempt_while_the_function_hangs(registry, score, status):
    release = threading.Event()
    registry.run(lambda attempt: release.wait(), item="a", timeout=0.05, timeout_score=score)
    release.set()
    [attempt] = registry.history()
    assert (attempt.status, attempt.score) == (status, score)
    assert attempt.reason == "timed out after 0.05 s"


@pytest.mark.parametrize("jobs", [1, 3])
@pytest.mark.parametrize("stop", [KeyboardInterrupt, SystemExit])
def test_an_interrupt_aborts_all_that_runs_and_passes_on(registry, stop, jobs):
    together, release = threading.Barrier(jobs, timeout=60), threading.Event()

    def solve(attempt):
        if together.wait() == 0:
            raise stop
        return release.wait()

    with pytest.raises(stop):
        registry.run(solve, jobs=jobs)
    release.set()
    assert [status for _, status in ends(registry)] == ["aborted"] * jobs
    assert registry.run(lambda attempt: 1).completed == 6


def test_another_config_is_refused_with_the_difference(registry):
    registry.run(lambda attempt: 1, limit=1, config={"model": "a"})
    with pytest.raises(InputError, match='model: was "a", now "b"'):
        registry.run(lambda attempt: 1, config={"model": "b"})
    assert registry.run(lambda attempt: 1, config={"model": "b"}, allow_change=True).completed == 5


def test_a_result_that_cannot_be_stored_stays_in_hand(registry, monkeypatch):
    def full(*_, **__):
        raise StorageError("the disk is full.")

    def solve(attempt):
        patch.setattr(registry._worker.store, "transact", full)
        return {"score": 7}

    monkeypatch.setattr(recording, "PATIENCE_S", 0)
    with monkeypatch.context() as patch, pytest.raises(StorageError, match="score 7") as caught:
        registry.run(solve)
    [(attempt, score, result)] = caught.value.unrecorded
    attempt.complete(score, result)
    assert [(each.score, each.result) for each in registry.history()] == [(7, {"score": 7})]


def test_with_an_output_folder_each_attempt_gets_its_own(registry):
    registry.run(lambda attempt: (attempt.folder / "note").write_text("x"), output="out")
    assert len(list(Path("out").glob("*/note"))) == 6


@pytest.mark.parametrize(
    "options",
    [
        {"jobs": 0},
        {"limit": -1},
        {"timeout": math.nan},
        {"timeout": "1"},
        {"timeout_score": 0},
        {"retries": -1},
        {"item": []},
        {"item": 3},
        {"item": ["a", "nowhere"]},
        {"replay": "a"},
        {"order": "sideways"},
        {"output": sys.executable},
    ],
)
def test_bad_options_write_nothing(registry, options):
    before = registry.events()
    with pytest.raises(InputError):
        registry.run(lambda attempt: 1, **options)
    assert registry.events() == before


def test_a_misspelt_option_and_an_async_function_are_refused(registry):
    async def solve(attempt):
        return 1

    with pytest.raises(TypeError, match="no option 'retry'"):
        registry.run(lambda attempt: 1, retry=1)
    with pytest.raises(InputError, match="arun"):
        registry.run(solve)
