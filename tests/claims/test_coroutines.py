import asyncio
import functools
import inspect
import os

import pytest

import onetake
from onetake import AreaHeld, aclaim_area
from tests.claims.support import granted, markers, pause_at, refused


async def until_waiting(area, count):
    while len(onetake.waiters(area)) != count:
        await asyncio.sleep(0.001)


@pytest.mark.parametrize(("slots", "most"), [(None, 1), (3, 3)])
def test_tasks_exclude_each_other_and_go_in_order(area, slots, most):
    inside, order, crowds = set(), [], []

    async def work(number, go):
        async with aclaim_area(area, "judge", slots=slots, wait=60) as claim:
            assert claim.slot not in inside
            inside.add(claim.slot)
            order.append(number)
            crowds.append(len(inside))
            await go.wait()
            inside.remove(claim.slot)

    async def main():
        go = asyncio.Event()
        tasks = [asyncio.create_task(work(number, go)) for number in range(20)]
        await until_waiting(area, 20 - most)
        go.set()
        await asyncio.gather(*tasks)

    asyncio.run(main())
    assert (order, max(crowds), markers(area)) == (list(range(20)), most, {})


def test_a_task_waits_for_a_process_while_the_loop_goes_on(area, holder, monkeypatch):
    monkeypatch.setattr("onetake.claims.waiting._LOOK_AGAIN_S", 3600)
    first = holder()

    async def main():
        with pytest.raises(AreaHeld):
            await aclaim_area(area, "judge")
        task = asyncio.ensure_future(aclaim_area(area, "judge", wait=3600))
        await until_waiting(area, 1)
        first.finish()
        (await task).release()

    asyncio.run(main())


def test_a_process_that_is_stuck_in_the_gate_does_not_block_the_loop(area, contender):
    async def main():
        async def release_later(go):
            async with aclaim_area(area, "earlier"):
                await go.wait()

        leaving = asyncio.create_task(release_later(go := asyncio.Event()))
        await asyncio.sleep(0)
        stuck = contender("score", first=pause_at("open", ".new"))
        assert stuck.hear() == "paused"
        go.set()
        coming = asyncio.ensure_future(aclaim_area(area, "judge"))
        for _ in range(10):
            await asyncio.sleep(0)
        assert not (coming.done() or leaving.done())  # noqa: PT018
        stuck.say()
        (await coming).release()
        await leaving

    asyncio.run(main())
    assert list(markers(area)) in ([], ["score.running"])


@pytest.mark.parametrize("steps", range(8))
def test_cancelling_at_any_step_leaves_nothing_held(area, steps):
    async def work():
        async with aclaim_area(area, "judge", wait=60):
            await asyncio.Event().wait()

    async def main():
        first, second = asyncio.create_task(work()), asyncio.create_task(work())
        await until_waiting(area, 1)
        first.cancel()
        for _ in range(steps):
            await asyncio.sleep(0.0005)
        second.cancel()
        await asyncio.gather(first, second, return_exceptions=True)
        assert (markers(area), onetake.waiters(area)) == ({}, [])

    asyncio.run(main())
    granted(area)


def test_a_task_that_would_wait_for_itself_is_refused(area):
    async def main():
        async with aclaim_area(area, "judge"):
            assert "already holds" in refused(area, wait=60)
            await aclaim_area(area, "judge", wait=60)

    with pytest.raises(AreaHeld, match="already holds"):
        asyncio.run(main())


def test_exclusive_claims_for_each_call_of_a_function(area):
    @onetake.exclusive(area, "judge", writes=iter(["out"]))
    def judge(fails):
        """Its own."""
        (holder,) = onetake.holders(area)
        return 1 / (not fails), holder.writes

    assert (os.listdir(area), judge.__doc__) == ([], "Its own.")
    assert judge(False) == judge(fails=False) == (1, ("out",))
    with pytest.raises(ZeroDivisionError):
        judge(True)
    assert markers(area) == {}


@pytest.mark.parametrize("behind_a_decorator", [False, True])
def test_exclusive_covers_the_whole_of_a_coroutine(area, behind_a_decorator):
    async def judge():
        await asyncio.sleep(0)
        return list(markers(area))

    claimed = onetake.exclusive(area, "judge")((lambda: judge()) if behind_a_decorator else judge)  # noqa: PLW0108
    assert inspect.iscoroutinefunction(claimed) != behind_a_decorator
    assert (asyncio.run(claimed()), markers(area)) == (["judge.running"], {})


def test_misuse_leaves_nothing_held_and_names_the_right_function(area):
    async def main():
        async with onetake.claim_area(area, "judge"):
            pass

    with pytest.raises(TypeError, match="aclaim_area"):
        asyncio.run(main())
    with pytest.raises(onetake.InputError, match="exclusive"):
        onetake.claim_area(area, "judge")(print)
    with pytest.raises(TypeError, match="use claim_area"), aclaim_area(area, "judge"):
        pass
    with pytest.raises(TypeError, match="generator"):
        onetake.exclusive(area, "judge")(lambda: (yield))
    assert markers(area) == {}


def test_one_pending_claim_serves_one_block_at_a_time(area):
    async def main():
        async with (pending := aclaim_area(area, "gpu", slots=2)), pending:
            pass

    with pytest.raises(TypeError, match="anew for each"):
        asyncio.run(main())
    assert markers(area) == {}


def test_an_early_release_leaves_the_gate_open(area, holder):
    async def main():
        async with aclaim_area(area, "judge") as claim:
            claim.release()
        return claim

    kept = asyncio.run(main())
    assert holder().real_pid == onetake.holders(kept.marker.parent)[0].pid


def test_calls_of_a_coroutine_function_behind_a_wrapper_take_turns(area):
    async def judge():
        await asyncio.sleep(0.001)
        return len(markers(area))

    claimed = onetake.exclusive(area, "judge", wait=60)(functools.wraps(judge)(lambda: judge()))  # noqa: PLW0108

    async def main():
        first = asyncio.ensure_future(claimed())
        await asyncio.sleep(0)
        return await claimed(), await first

    assert asyncio.run(main()) == (1, 1)


def test_awaiting_claim_area_or_decorating_with_aclaim_area_holds_nothing(area):
    async def main():
        await onetake.claim_area(area, "judge")

    with pytest.raises(TypeError, match="aclaim_area"):
        asyncio.run(main())
    with pytest.raises(TypeError, match="exclusive"):
        aclaim_area(area, "judge")(main)
    assert markers(area) == {}
