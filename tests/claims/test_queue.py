"""C7: waiters are served in the order they came."""

import json
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import onetake
from onetake.claims.claim import GATE_NAME
from onetake.system.locks import gate
from onetake.system.locks.marker_files import remove
from tests.claims.support import NO_TIMER, granted, refused
from tests.support.processes import cli, posix_only, python, until

BRIEFLY = "import onetake.claims.queue as q; q.STALLED_AFTER_S = 0.5\n"
OFTEN = "import onetake.claims.waiting as w; w._LOOK_AGAIN_S = 0.05\n"


def queue(area):
    return [each.tool for each in onetake.waiters(area)]


def test_waiters_are_served_in_the_order_they_came(area, holder, waiter, tmp_path):
    (log := tmp_path / "log").touch()
    first, waiters, pids = holder(), [], []
    for _ in range(6):
        waiters.append(waiter())
        *earlier, last = (each.pid for each in onetake.waiters(area))
        assert earlier == pids
        pids.append(last)
    for number, child in enumerate(waiters):
        child.say(f"print({number}, file=open({str(log)!r}, 'a'), flush=True)\n")
    first.finish()
    for child in waiters:
        child.finish()
    assert log.read_text().split() == list("012345")
    assert os.listdir(area) == [".onetake.gate"]


def test_readers_that_come_later_do_not_starve_a_writer(area, holder, waiter):
    early = holder("early", reads="trials")
    writer = waiter("writer", first=NO_TIMER, writes="trials")
    late = waiter("late", first=NO_TIMER, reads="trials/1")
    assert "a run of writer came first" in late.notice
    assert "as it writes trials" in refused(area, "hasty", reads="trials")
    early.finish()
    assert writer.hear().startswith("held")
    assert queue(area) == ["late"]
    writer.finish()
    assert late.hear().startswith("held")


def test_a_claim_that_clashes_with_nobody_ahead_goes_at_once(area, holder, waiter):
    holder(writes="a")
    waiter(writes="a")
    waiter("score", reads="a")
    granted(area, "other", writes="b", wait=60)
    granted(area, "plain")


def test_a_waiters_other_paths_are_lent_only_while_its_first_obstacle_lasts(area, holder, waiter):
    first = holder("first", reads="a")
    both = waiter("both", writes=["a", "b"])
    refused(area, "patient", reads="b", wait=0.01)
    hasty = holder("hasty", reads="b")
    first.finish()
    assert "a run of both came first" in refused(area, "again", reads="a")
    hasty.finish()
    assert both.hear().startswith("held")


def test_a_waiter_that_is_killed_or_gives_up_leaves_nothing(area, holder, waiter):
    first = holder()
    killed, impatient = waiter(), waiter(wait=0.5)
    last = waiter(first=NO_TIMER)
    killed.crash()
    impatient.finish()
    until(lambda: queue(area) == ["judge"])
    first.finish()
    assert last.hear().startswith("held")
    last.finish()
    granted(area)
    assert os.listdir(area) == [".onetake.gate"]


@posix_only("SIGSTOP")
def test_a_stopped_waiter_is_passed_and_keeps_its_place(area, holder, waiter):
    first = holder()
    stopped, second = waiter(first=OFTEN), waiter(first=BRIEFLY + OFTEN)
    third = waiter()
    stopped.send_signal(signal.SIGSTOP)
    first.finish()
    assert second.hear().startswith("held")
    until(lambda: "not responding" in onetake.waiters(area)[0].reason)
    stopped.send_signal(signal.SIGCONT)
    until(lambda: onetake.waiters(area)[0].reason == "number 1")
    second.finish()
    assert stopped.hear().startswith("held")
    stopped.finish()
    assert third.hear().startswith("held")


@posix_only("way to remove an open ticket")
def test_a_waiter_puts_its_deleted_ticket_back(area, holder, waiter):
    holder()
    waiter(first=OFTEN)
    (ticket,) = (area / ".onetake.queue").iterdir()
    ticket.unlink()
    until(lambda: queue(area) == ["judge"])
    assert ticket.exists()


def test_a_holder_does_not_queue_behind_those_who_wait_for_it(area, waiter):
    with onetake.claim_area(area, "outer", reads="trials"):
        waiter("writer", writes="trials")
        granted(area, "inner", reads="trials")
        outcomes = []
        other = threading.Thread(target=lambda: outcomes.append(refused(area, "x", reads="trials")))
        other.start()
        other.join()
    assert "came first" in outcomes[0]


def test_nor_does_the_command_of_a_hold(area, spawn, waiter):
    inner = (
        "import onetake, sys; print(); input(); onetake.claim_area(sys.argv[1], 'in', reads='a')"
    )
    command = ["hold", area, "--tool", "out", "--reads", "a", "--", *python(inner, area)]
    hold = spawn([python("")[0], "-m", "onetake", *command])
    hold.hear()
    waiter("writer", writes="a")
    hold.say()
    hold.finish()


def test_who_shows_the_queue_in_order(area, holder, waiter):
    first = holder(writes="a")
    waiter("zeta", reads="a")
    waiter("alpha", writes="a")
    lines = [line for line in cli("who", area).stdout.splitlines() if line[0] != " "]
    assert lines[1:] == ["zeta: waiting (number 1)", "alpha: waiting (number 2)"]
    (shown,) = json.loads(cli("who", area, "--json").stdout)
    assert (shown["pid"], [w["tool"] for w in shown["queue"]]) == (
        first.real_pid,
        ["zeta", "alpha"],
    )
    assert [each.tool for each in onetake.holders(area)] == ["judge"]


def test_a_slots_holder_does_not_queue_behind_a_waiter_for_the_slots(area, waiter):
    with onetake.claim_area(area, "gpu", slots=1):
        waiter("gpu", slots=1, reads="out")
        granted(area, "save", writes="out", wait=60)


def test_a_holder_that_waits_goes_first_once_another_waits_for_it(area, holder, waiter):
    a, b = holder("x", first=OFTEN), holder("y", writes="p")
    waiter("w", writes=["p", "q"])
    a.say("onetake.claim_area(sys.argv[1], 'z', writes='q', wait=inf); claim.release()")
    until(lambda: queue(area) == ["w", "z"])
    b.say("onetake.claim_area(sys.argv[1], 'x', wait=inf)")
    assert (a.hear(), b.hear()) == ("done", "done")


@pytest.fixture
def unlocked(area):
    """A marker of this process without its lock."""
    with onetake.claim_area(area, "judge") as claim:
        content = claim.marker.read_bytes()
    claim.marker.write_bytes(content)
    return claim.marker


def test_a_newcomer_is_not_refused_by_a_marker_that_is_half_released(
    area, unlocked, waiter, monkeypatch
):
    """Windows unlocks a marker before it can remove it, and does both inside the gate."""
    waiter().say()
    at_the_gate = threading.Event()
    with ThreadPoolExecutor() as threads, closing(gate.GateLock(str(area / GATE_NAME))) as lock:
        with lock:
            monkeypatch.setattr(gate, "_try_again", lambda file: at_the_gate.set())
            newcomer = threads.submit(granted, area, wait=60)
            until(lambda: at_the_gate.is_set() or newcomer.done())
            remove(str(unlocked))
        assert newcomer.result().took_over is None


def test_a_process_does_not_queue_behind_one_that_waits_for_its_own_leftover(
    area, unlocked, waiter
):
    waiter()
    assert "this very process" in refused(area, wait=60)
