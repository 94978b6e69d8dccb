"""An attempt is not charged for the time that the registry, or another job, takes."""

import asyncio
import contextlib
import threading
import time
from datetime import UTC, datetime

import pytest

from onetake import InputError, Registry
from tests.support.processes import posix_only, python, until
from tests.support.workers import once_free, rows

TIMEOUT_S = 1


@contextlib.contextmanager
def blocked(location):
    """Yields a function that holds the registry, as an import does, and one that lets it go."""
    holding, release = threading.Event(), threading.Event()

    def wait(tx):
        tx.lock_exclusive()
        tx.head()  # a server is sent the lock with the next read
        holding.set()
        assert release.wait(30)

    with Registry(location) as other:
        holder = threading.Thread(target=other._store.transact, args=[wait])
        try:
            yield lambda: holder.start() or holding.wait(), release.set
        finally:
            release.set()
            holder.join()


@pytest.mark.parametrize("saves", [0, 20])
def test_waiting_for_the_registry_is_neither_a_timeout_nor_duration(registry, location, saves):
    released = []

    def work(attempt):
        block()
        threading.Timer(2, lambda: released.append(datetime.now(UTC)) or release()).start()
        for turn in range(saves):
            attempt.save(turn)
        return 1

    with blocked(location) as (block, release):
        registry.run(work, limit=1, timeout=TIMEOUT_S, timeout_score=0)
    [attempt] = registry.history()
    assert (attempt.score, attempt.result) == (1, 19 if saves else None)
    assert datetime.fromisoformat(attempt.ended) < released[0]


def test_a_batch_that_waits_to_complete_does_not_time_out(registry, location):
    def work(batch):
        block()
        threading.Timer(2 * TIMEOUT_S, release).start()
        for attempt in batch:
            attempt.complete(1)

    with blocked(location) as (block, release):
        registry.run(work, batch=3, timeout=TIMEOUT_S, timeout_score=0)
    assert rows(registry, "score") == [(1,)] * 3


def test_a_task_that_waits_to_complete_times_no_other_out(registry, location):
    together = asyncio.Barrier(3)

    async def work(attempt):
        if await together.wait() == 0:
            block()
            threading.Timer(2 * TIMEOUT_S, release).start()
            attempt.complete(1)
        for _ in range(5):
            await asyncio.sleep(0.001)
        return 1

    with blocked(location) as (block, release):
        asyncio.run(registry.arun(work, jobs=3, timeout=TIMEOUT_S, timeout_score=0))
    assert rows(registry, "score") == [(1,)] * 3


@posix_only("fork")
def test_a_fork_that_waits_for_the_registry_does_not_time_out(registry, location, spawn):
    code = f"""
        import os, sys, onetake
        def work(attempt):
            print("begun"), input()
            attempt.save(1)  # the run now waits for the registry, and a fork waits for the run
            if os.fork() == 0:
                os._exit(0)
            os.wait()
            return 1
        onetake.Registry(sys.argv[1]).run(work, limit=1, timeout={TIMEOUT_S}, timeout_score=0)
    """
    child = spawn(python(code, location))
    with blocked(location) as (block, _):
        child.hear()
        block()
        child.say()
        time.sleep(2 * TIMEOUT_S)
    child.finish()
    assert rows(registry, "score") == [(1,)]


def test_a_function_that_keeps_saving_still_times_out(registry):
    def work(attempt):
        while True:
            attempt.save("still here")
            time.sleep(0.01)

    registry.run(work, limit=1, timeout=0.3)
    assert rows(registry, "reason", "result") == [("timed out after 0.3 s", "still here")]


@pytest.mark.parametrize("driver", ["run", "arun"])
def test_what_is_saved_behind_a_busy_registry_is_written_and_outlives_a_crash(
    registry, location, spawn, driver
):
    code = f"""
        import asyncio, sys, onetake
        def work(attempt):
            print(attempt.id), input()
            attempt.save(1), attempt.save(2)
            print("went on"), input()
        async def awaited(attempt):
            work(attempt)
        registry = onetake.Registry(sys.argv[1])
        {"registry.run(work)" if driver == "run" else "asyncio.run(registry.arun(awaited))"}
    """
    child = spawn(python(code, location))
    attempt_id = child.hear()
    with blocked(location) as (block, _):
        block()
        child.say()
        assert child.hear() == "went on"
    until(lambda: registry._store.read(lambda db: db.progress(attempt_id)) == 2)
    child.crash()
    once_free(lambda: registry.reserve(item=registry.history()[0].item))
    assert rows(registry, "status", "result")[0] == ("abandoned", 2)


def test_plain_functions_do_not_block_the_loop(registry):
    async def main():
        loop = asyncio.get_running_loop()

        def needs_the_loop_to_turn(_):
            return asyncio.run_coroutine_threadsafe(asyncio.sleep(0, 1), loop).result(5)

        scorers = {"j": needs_the_loop_to_turn}
        return await registry.arun(needs_the_loop_to_turn, scorers=scorers, max_errors=1)

    result = asyncio.run(main())
    assert (result.completed, result.judged) == (3, 3)


def test_plain_functions_are_not_queued_behind_each_other():
    together = threading.Barrier(40, timeout=30)  # more than asyncio's own executor has threads
    with Registry("many", items=map(str, range(40))) as registry:
        assert asyncio.run(registry.arun(lambda _: together.wait(), jobs=40)).completed == 40


@pytest.mark.parametrize("needs_loop", [asyncio.get_running_loop, asyncio.Future])
def test_a_plain_function_that_needs_the_loop_is_called_once(registry, needs_loop):
    paid = []

    def work(attempt):
        paid.append(attempt.item.id)
        needs_loop()
        return 1

    with pytest.raises(InputError, match="async def"):
        asyncio.run(registry.arun(work))
    assert (len(paid), rows(registry, "status")) == (1, [("error",)])


def test_a_job_that_keeps_saving_does_not_keep_the_run_from_what_comes_free(registry, location):
    taken_up = threading.Event()

    def work(attempt):
        if attempt.item.id == held.item.id:
            taken_up.set()
            return True
        for turn in range(1000):
            attempt.save(turn)
            if turn == 5:
                held.abort("given back")
            if taken_up.wait(0.01):
                return True
        return False

    with Registry(location) as other:
        other.reserve().complete(1)
        held = other.reserve()
        registry.run(work, jobs=2, wait=True)
    assert rows(registry, "score") == [(1,), (None,), (1,), (1,)]


def test_a_plain_function_times_out_under_arun(registry):
    release = threading.Event()
    result = asyncio.run(registry.arun(lambda _: release.wait(10), limit=1, timeout=0.05))
    release.set()
    assert [each.reason for each in result.errors] == ["timed out after 0.05 s"]
