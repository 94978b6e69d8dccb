"""Starts and ends that are ready share a transaction, and each caller gets its own answer."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from onetake import InputError, PoolComplete, Registry, StorageError
from tests.support.processes import until
from tests.support.workers import kinds, play, rows


@pytest.fixture
def pool(location):
    with Registry(location, items=map(str, range(64))) as registry:
        yield registry


def together(registry, calls, monkeypatch, sabotage=lambda transact, work: transact(work)):
    """Hold one commit until all `calls` wait behind it. Returns their futures and the commits."""
    store, batcher, commits = registry._store, registry._worker._batcher, []
    first, transact = registry.reserve("first"), store.transact
    inside = threading.Event()

    def counted(work, *, durable=True):
        commits.append(durable)
        if len(commits) == 1:
            inside.set()
            ((waiting, _),) = batcher._queues.values()
            until(lambda: len(waiting) > len(calls))
        return sabotage(transact, work) if len(commits) == 2 else transact(work, durable=durable)

    with monkeypatch.context() as patch, ThreadPoolExecutor(len(calls) + 1) as threads:
        patch.setattr(store, "transact", counted)
        threads.submit(first.complete, 1)
        inside.wait()
        futures = [threads.submit(call) for call in calls]
    return futures, len(commits) - 1


def test_threads_that_are_ready_share_one_transaction(pool, monkeypatch):
    ends = [pool.reserve("p").complete for _ in range(8)]
    futures, commits = together(pool, [*ends, *[lambda: pool.reserve("p")] * 8], monkeypatch)
    assert len({future.result().item.id for future in futures[8:]}) == 8
    assert commits == 1
    assert (
        sorted(rows(pool, "status", participant="p")) == [("completed",)] * 8 + [("running",)] * 8
    )
    assert pool.verify().ok


def test_a_refusal_in_a_batch_is_its_callers_alone_and_writes_nothing(pool, monkeypatch):
    play(pool, item="0")
    calls = [
        lambda: pool.reserve("p", item="0", seed=5, config="never pinned"),
        *[lambda: pool.reserve("p", item="1")] * 2,
        *[lambda config=config: pool.reserve("q", config=config) for config in "ab"],
    ]
    futures, _ = together(pool, calls, monkeypatch)
    errors = [type(future.exception()).__name__ for future in futures]
    assert isinstance(futures[0].exception(), PoolComplete)
    assert sorted(errors[1:3]) == ["NoneType", "PoolBusy"]
    assert sorted(errors[3:]) == [InputError.__name__, "NoneType"]
    assert kinds(pool).count("configured") == 1
    assert not any(event.data.get("seed") == 5 for event in pool.events())
    assert pool.verify().ok


@pytest.mark.parametrize("committed", [False, True])
def test_a_batch_that_fails_loses_no_end_and_strands_no_start(pool, monkeypatch, committed):
    def fail(transact, work):
        if committed:
            transact(work)
        raise StorageError("the answer was lost")

    ends = [pool.reserve("p").complete for _ in range(3)]
    futures, _ = together(pool, [*ends, *[lambda: pool.reserve("p")] * 3], monkeypatch, fail)
    handles = {future.result().id for future in futures[3:]}
    assert [future.exception() for future in futures] == [None] * 6
    assert {a.id for a in pool.history() if a.status == "running"} == handles
    assert pool.summary("p").completed == 3
    assert pool.verify().ok


def test_a_run_commits_its_jobs_in_batches(pool, monkeypatch):
    commits, transact = [], pool._store.transact
    monkeypatch.setattr(
        pool._store, "transact", lambda work, **how: commits.append(1) or transact(work, **how)
    )
    all_started = threading.Barrier(64)

    def work(attempt):
        all_started.wait()
        return len(commits)

    assert pool.run(work, "p", jobs=64).completed == 64
    assert pool.summary("p").first.min == 2  # the check of its set-up, and then all 64 starts


def test_many_tasks_with_a_timeout_take_a_few_threads(location):
    async def main():
        all_started = asyncio.Barrier(200)

        async def work(attempt):
            await all_started.wait()
            return threading.active_count()

        await registry.arun(work, "p", jobs=200, timeout=600)

    with Registry(location, items=map(str, range(200))) as registry:
        before = threading.active_count()
        asyncio.run(main())
        assert registry.summary("p").first.max - before <= 4


@pytest.mark.parametrize("scoring", [False, True])
def test_a_retry_that_shares_a_transaction_with_the_pool_opens_what_follows(location, scoring):
    calls = []

    def fails_first(_):
        calls.append(1)
        return 1 / (len(calls) > 1)

    with Registry(location, items=["a"]) as registry:
        if scoring:
            play(registry)
            result = registry.score(fails_first, "p", scorer="j", retries=1, jobs=2)
        else:
            result = registry.run(fails_first, retries=1, jobs=2, repeat=3)
    assert (result.completed, result.ending) == (1 if scoring else 3, "complete")


def test_a_result_that_cannot_be_stored_keeps_no_other_out(pool, monkeypatch):
    monkeypatch.setattr("onetake.runner.recording.PATIENCE_S", 0.2)
    commit, all_done = pool._worker.commit, threading.Barrier(4)

    def picky(ends, starts):
        if any(end.outcome.score == 0 for end in ends):
            raise StorageError("too large")
        return commit(ends, starts)

    monkeypatch.setattr(pool._worker, "commit", picky)
    with pytest.raises(StorageError) as refusal:
        pool.run(lambda attempt: all_done.wait(), "p", jobs=4, limit=4)
    assert [score for _, score, _ in refusal.value.unrecorded] == [0]
    assert pool.summary("p").completed == 3
    monkeypatch.undo()


def fail_once(registry, monkeypatch, number, committed):
    """A run's first transaction checks its set-up, its second starts, and its third also ends."""
    transact, calls = registry._store.transact, []

    def fails_once(work, **how):
        calls.append(1)
        if len(calls) != number:
            return transact(work, **how)
        if committed:
            transact(work, **how)
        raise StorageError("it passes")

    monkeypatch.setattr(registry._store, "transact", fails_once)


@pytest.mark.parametrize("committed", [False, True])
def test_a_passing_storage_error_costs_no_item(registry, monkeypatch, committed):
    fail_once(registry, monkeypatch, 3, committed)
    result = registry.run(lambda attempt: 1, max_attempts=1)
    assert (result.completed, result.ending) == (3, "complete")


@pytest.mark.parametrize("committed", [False, True])
@pytest.mark.parametrize("number", [1, 2])
def test_a_storage_error_before_the_first_call_spends_nothing(
    registry, monkeypatch, number, committed
):
    calls = []

    def solve(attempt):
        calls.append(attempt.item.id)
        return 1

    fail_once(registry, monkeypatch, number, committed)
    with pytest.raises(StorageError, match="it passes"):
        registry.run(solve, max_attempts=1)
    assert calls == []
    assert registry.run(solve, max_attempts=1).ending == "complete"
    assert sorted(calls) == ["a", "b", "c"]


def test_an_exception_that_cannot_be_printed_is_recorded(registry):
    class Mute(Exception):
        __str__ = None

    async def work(attempt):
        raise Mute

    assert [error.reason for error in asyncio.run(registry.arun(work)).errors] == ["Mute"] * 3
