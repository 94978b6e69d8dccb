import asyncio

import pytest

from onetake import Registry


@pytest.fixture
def registry(location):
    with Registry(location, items=list("abcdef")) as opened:
        yield opened


def test_tasks_run_side_by_side_on_the_callers_loop(registry):
    async def main():
        loop, together = asyncio.get_running_loop(), asyncio.Barrier(3)

        async def solve(attempt):
            await together.wait()
            return asyncio.get_running_loop() is loop

        return await registry.arun(solve, "m", jobs=3)

    assert asyncio.run(main()).completed == 6
    assert [each.score for each in registry.history("m")] == [1] * 6


def test_an_exception_is_an_error_and_the_rest_goes_on(registry):
    async def solve(attempt):
        return 1 / (attempt.item.id != "b")

    result = asyncio.run(registry.arun(solve, jobs=2))
    assert result.completed == 5
    assert [(each.item, each.reason[:17]) for each in result.errors] == [("b", "ZeroDivisionError")]


def test_cancelling_aborts_what_was_running_once_it_has_cleaned_up(registry):
    cleaned = []

    async def main():
        together = asyncio.Barrier(3)

        async def solve(attempt):
            try:
                await together.wait()
                await asyncio.Event().wait()
            finally:
                await asyncio.sleep(0)
                cleaned.append(attempt.status)

        task = asyncio.create_task(registry.arun(solve, jobs=2))
        await together.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        return [each.status for each in registry.history()]

    assert asyncio.run(main()) == ["aborted"] * 2
    assert cleaned == ["running"] * 2


def test_a_timeout_cancels_the_task(registry):
    async def solve(attempt):
        await asyncio.Event().wait()

    result = asyncio.run(registry.arun(solve, item="a", timeout=0.05))
    assert [(each.status, each.reason) for each in result.errors] == [
        ("error", "timed out after 0.05 s")
    ]


def test_a_loop_that_ends_during_a_run_leaves_nothing_running(registry):
    async def main():
        started = asyncio.Event()

        async def solve(attempt):
            started.set()
            await asyncio.Event().wait()

        task = asyncio.create_task(registry.arun(solve))
        await started.wait()
        return task

    assert asyncio.run(main()).cancelled()
    assert {each.status for each in registry.history()} == {"aborted"}
