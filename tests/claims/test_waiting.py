import shutil
import signal
import threading
import time

import pytest

import onetake
from onetake.testing import live_claim
from tests.claims.support import NO_TIMER, code, crash, granted, hand_written, markers, refused
from tests.support.processes import WINDOWS, linux_only, posix_only


@pytest.mark.parametrize("ending", ["release", "kill"])
def test_a_waiter_is_woken_by_the_holders_end(holder, waiter, ending):
    first, second = holder(), waiter(first=NO_TIMER)
    assert f"pid {first.real_pid}" in second.notice
    first.crash() if ending == "kill" else first.say("claim.release()")
    assert second.hear().startswith("held")
    assert ("taking over" in second.finish()[1]) == (ending == "kill")


def test_a_waiter_says_only_once_whom_it_waits_for(holder, waiter):
    first = holder()
    second = waiter(first="import onetake.claims.waiting as w; w._LOOK_AGAIN_S = 0.01", wait=0.3)
    out, err = second.finish()
    assert f"held by pid {first.real_pid}" in out
    assert "Gave up after waiting 0.3 s" in out
    assert err == ""


@pytest.mark.skipif(WINDOWS, reason="Windows polls, as a blocked lock would keep the marker open")
def test_a_waiter_sleeps_and_does_not_poll(holder, contender):
    count = code("""
        import atexit
        looks = []
        sys.addaudithook(lambda event, args: event == "open" and looks.append(str(args[0])))
        atexit.register(lambda: print(sum(path.endswith(".running") for path in looks)))
    """)
    holder()
    out, _ = contender(first=count, wait=0.5).finish()
    assert int(out.split()[-1]) <= 8  # a few for each of two looks


def test_a_wait_lasts_its_time(area, holder):
    holder()
    began = time.monotonic()
    refused(area, wait=0.2)
    assert time.monotonic() - began >= 0.2


@posix_only("SIGINT that can be sent to one process")
def test_a_wait_can_be_interrupted_and_leaves_nothing(area, holder, waiter):
    first = holder()
    second = waiter(first=NO_TIMER + "import signal; signal.signal(2, signal.default_int_handler)")
    before = markers(area)
    second.send_signal(signal.SIGINT)
    assert "KeyboardInterrupt" in second.finish(None)[1]
    assert markers(area) == before
    first.finish()
    assert granted(area).took_over is None


def test_every_waiter_gets_its_turn(holder, waiter):
    first, waiters = holder(), [waiter(first=NO_TIMER) for _ in range(3)]
    for child in waiters:
        child.say()  # so each releases as soon as it holds
    first.finish()
    assert [child.finish()[0].split()[0] for child in waiters] == ["held"] * 3


def test_a_waiter_for_paths_holds_nothing_meanwhile(area, holder, waiter):
    judge = holder(reads=["trials"])
    score = waiter("score", first=NO_TIMER, writes=["trials/1", "scores"])
    assert "judge reads trials" in score.notice
    granted(area, "security", writes=["scores"])
    judge.finish()
    assert score.hear().startswith("held")


def test_a_waiter_outlasts_a_holder_that_took_no_lock(area, waiter, tmp_path):
    with live_claim(tmp_path / "elsewhere", "judge") as judge:
        hand_written(area, "judge", judge.pid)
        second = waiter()
    assert second.hear().startswith("held")


@linux_only("anchors")
def test_a_waiter_outlasts_a_holder_that_deletes_the_area(area, holder, waiter):
    first = holder()
    shutil.rmtree(area)
    second = waiter()
    assert "unknown holder" in second.notice
    first.finish()
    assert second.hear().startswith("held")


def test_a_killed_waiter_leaves_nothing(area, holder, waiter):
    first = holder()
    waiter().crash()
    crash(first, area)
    assert granted(area).took_over.pid == first.real_pid


def test_threads_of_one_process_take_turns(area):
    inside, seen = [], []

    def work():
        for _ in range(30):
            with onetake.claim_area(area, "judge", wait=60):
                inside.append(1)
                time.sleep(0)
                seen.append(len(inside))
                inside.pop()

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert seen == [1] * 120
