"""C7 and C8 among real processes that are killed and stopped at random."""

import os
import random
import signal
import time

import pytest

import onetake
from tests.claims.support import granted
from tests.support.length import SOAK
from tests.support.processes import WINDOWS, python, until

SLOTS = 3

# One log has who queued (?), got a slot (+) and is about to leave it (-). A waiter logs once its
# ticket is written, and a holder before its ticket goes. So the log never makes up an overtaking.
CONTENDER = f"""
    import os, sys, time, onetake
    from onetake.claims import claiming, queue, waiting
    area, log = sys.argv[1], os.open(sys.argv[2], os.O_WRONLY | os.O_APPEND)
    me = os.urandom(4).hex()
    note = lambda sign, slot="_": os.write(log, f"{{sign}}{{slot}}{{me}} ".encode())
    def claim_now(request, real=claiming.claim_now):
        if isinstance(outcome := real(request), onetake.Claim):
            note("+", outcome.slot)
        return outcome
    claiming.claim_now, claiming.notice = claim_now, lambda message: None
    waiting.notice = lambda message: note("?")
    queue.STALLED_AFTER_S = 3600  # a busy machine is no reason to be passed over
    print(me)
    while True:
        try:
            note(">")
            with onetake.claim_area(area, "gpu", slots={SLOTS}, wait=float("inf")) as claim:
                time.sleep(0.002)
                claim.check()
                note("-", claim.slot)
        except BaseException as error:
            print(repr(error))
            raise
"""
_ENTRY_BYTES = 11


def faults(entries, killed):
    """Slots with two holders, and waiters that one who asked (>) after they queued has passed."""
    last = {entry[2:]: position for position, entry in enumerate(entries)}
    found, holders, waiting, ahead_of = [], {}, {}, {}

    def is_alive(who, position):
        return who not in killed or last[who] > position

    for position, entry in enumerate(entries):
        sign, slot, who = entry[0], entry[1], entry[2:]
        if sign == ">":
            ahead_of[who] = set(waiting.items())
        elif sign == "?":
            waiting[who] = position
        elif sign == "+":
            waiting.pop(who, None)
            passed = (name for name, _ in ahead_of[who] & waiting.items())
            found += [("passed", position) for name in passed if is_alive(name, position)]
            if slot in holders and is_alive(holders[slot], position):
                found.append(("shared", position))
            holders[slot] = who
        elif holders.pop(slot, None) != who:
            found.append(("shared", position))
    return found


def test_the_check_tells_a_kill_from_a_fault():
    def kinds(log, killed=""):
        return {kind for kind, _ in faults(log.split(), killed)}

    assert kinds(">_a +0a >_b +1b -0a -1b") == kinds(">_a +0a >_b +0b -0b", "a") == set()
    assert kinds(">_a +0a >_b +0b -0b -0a", "a") == {"shared"}
    assert kinds(">_a ?_a >_b +0b -0b", "a") == kinds(">_a >_b ?_a +0b") == set()
    assert kinds(">_a ?_a >_b +0b -0b +0a", "a") == {"passed"}


@pytest.mark.soak
@pytest.mark.skipif(WINDOWS, reason="appending to one log from several processes is not atomic")
@pytest.mark.timeout(3600 if SOAK else 180)
@pytest.mark.parametrize(
    ("grants", "kills", "processes"), [(100_000, 500, 32) if SOAK else (1500, 6, 10)]
)
def test_no_slot_has_two_holders_and_no_live_waiter_is_passed_over(
    area, tmp_path, spawn, grants, kills, processes
):
    (log := tmp_path / "log").touch()
    chance, killed = random.Random(grants), set()

    def start():
        child = spawn(python(CONTENDER, area, log))
        child.name = child.hear()
        return child

    def kill(child):
        killed.add(child.name)
        child.crash()
        assert child.communicate()[0] == "", "it had failed before it was killed"

    def reached(size):
        onetake.waiters(area)  # looking must make nobody fail
        return log.stat().st_size >= size or any(each.poll() is not None for each in crowd)

    crowd = [start() for _ in range(processes)]
    for number in range(1, kills + 1):
        size = number * (grants // kills + 2) * 4 * _ENTRY_BYTES
        until(lambda size=size: reached(size))
        stopped = chance.sample(crowd, 3)
        for child in stopped:
            os.kill(child.pid, signal.SIGSTOP)
        time.sleep(chance.random() / 20)
        kill(victim := crowd.pop(chance.randrange(processes)))
        for child in set(stopped) - {victim}:
            os.kill(child.pid, signal.SIGCONT)
        crowd.append(start())
    for child in crowd:
        kill(child)
    entries = log.read_text().split()
    assert faults(entries, killed) == []
    assert sum(entry[0] == "+" for entry in entries) >= grants
    assert {entry[1] for entry in entries if entry[0] == "+"} == set("012")
    granted(area, "gpu", wait=60)
    assert onetake.holders(area) == onetake.waiters(area) == []
