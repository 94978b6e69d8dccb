"""Contenders at the worst moments: forced there, and left to find them."""

import collections
import os
import random
import shutil
import time

import pytest

import onetake
from tests.claims.support import code, crash, ended_pid, granted, hand_written, markers, pause_at
from tests.support.length import SOAK
from tests.support.processes import WINDOWS, linux_only, posix_only, python, until

# On Linux the anchor is a second guard. Without it, a test shows the gate alone, as on macOS.
NO_ANCHOR = "import onetake.system.locks.anchors as a; a.Anchor.take = lambda _: True\n"

# Says when it first finds the gate shut, which it would never do if there were no gate.
TELL_OF_GATE = code("""
    from onetake.system.locks.file_locks import LockFile
    def try_lock(file, real=LockFile.try_lock, once=[1], **how):
        if not (got := real(file, **how)) and file.path.endswith(".gate") and once and once.pop():
            print("at the gate")
        return got
    LockFile.try_lock = try_lock
""")


@pytest.mark.parametrize("kind", ["onetake's", "hand-written"])
def test_of_two_that_find_one_stale_marker_exactly_one_takes_over(area, holder, contender, kind):
    if kind == "hand-written":
        hand_written(area, "judge", ended_pid())
    else:
        crash(holder(), area)
    first = contender(first=NO_ANCHOR + pause_at("open", ".new"))  # its verdict is made
    assert first.hear() == "paused"
    second = contender(first=NO_ANCHOR + TELL_OF_GATE)
    assert second.hear() == "at the gate"
    first.say()
    word, pid = first.hear().split()
    assert word == "held"
    assert f"held by pid {pid} " in second.hear()


def test_many_that_find_one_stale_marker_are_refused_naming_the_one_that_took_over(
    area, holder, contender
):
    crash(holder(), area)
    crowd = [contender(first="print('ready'); sys.stdin.readline()") for _ in range(8)]
    assert {child.hear() for child in crowd} == {"ready"}
    for child in crowd:
        child.say()
    *losers, winner = sorted(child.hear() for child in crowd)
    assert all(f"held by pid {winner.removeprefix('held ')} " in said for said in losers)
    assert sum(child.finish()[1].count("taking over") for child in crowd) == 1


@posix_only("way to remove an open marker")
def test_a_contender_that_opened_a_marker_as_it_was_released_meets_the_new_holder(
    holder, contender
):
    first = holder()
    slow = contender(first=NO_ANCHOR + pause_at("fcntl.flock"))
    assert slow.hear() == "paused"
    first.finish()
    second = holder()
    slow.say()
    assert f"held by pid {second.real_pid} " in slow.hear()


def test_a_contender_never_finds_a_claim_half_released(holder, contender):
    slow = contender(first=pause_at("open", ".gate") + TELL_OF_GATE)
    assert slow.hear() == "paused"
    first = holder()
    first.say(f"exec({pause_at('os.remove')!r}); claim.release()")
    assert first.hear() == "paused"
    slow.say()
    assert slow.hear() == "at the gate"
    first.say()
    assert slow.hear().startswith("held")
    assert slow.finish()[1].count("taking over") == 0


@pytest.mark.parametrize("guard", ["", NO_ANCHOR], ids=["anchor", "name"])
def test_a_contender_that_found_no_marker_names_the_run_that_got_in_first(holder, contender, guard):
    slow = contender(first=guard + pause_at("open", ".gate"))
    assert slow.hear() == "paused"
    quick = holder()
    slow.say()
    assert f"held by pid {quick.real_pid} " in slow.hear()


def test_a_refusal_does_not_wait_for_the_gate(area, holder, contender):
    holder()
    stuck = contender("score", first=pause_at("open", ".new"))
    assert stuck.hear() == "paused"
    assert contender(first=TELL_OF_GATE).hear().startswith("AreaHeld")


@posix_only("way to remove an open marker")
def test_a_looker_that_opened_a_released_marker_reports_the_new_holder(area, holder, spawn):
    first = holder()
    look = "print(*[(each.pid, each.state) for each in onetake.holders(sys.argv[1])])"
    looker = spawn(python(f"import sys, onetake\n{pause_at('fcntl.flock')}\n{look}", area))
    assert looker.hear() == "paused"
    first.finish()
    second = holder()
    looker.say()
    assert looker.hear() == f"({second.real_pid}, 'live')"


@posix_only("way to replace an open marker")
def test_a_looker_that_is_stopped_on_a_stale_marker_makes_nobody_fail(area, holder):
    import fcntl

    crash(holder(), area)
    with open(area / "judge.running") as looking:
        fcntl.flock(looking, fcntl.LOCK_SH)
        assert granted(area).took_over


def test_a_harness_that_writes_its_marker_at_the_last_moment_is_not_overwritten(area, contender):
    slow = contender(first=pause_at("open", ".new"))
    assert slow.hear() == "paused"
    hand_written(area, "judge", ended_pid(), host="some-other-host")
    before = markers(area)
    slow.say()
    assert slow.hear().startswith("LivenessUnknown")
    assert markers(area) == before
    assert sorted(os.listdir(area)) == [".onetake.gate", "judge.running"]


def test_two_tools_that_both_found_their_paths_free_are_not_both_granted(contender):
    first = contender("judge", first=pause_at("open", ".new"), reads=["trials"])
    assert first.hear() == "paused"
    second = contender("score", first=TELL_OF_GATE, writes=["trials/1"])
    assert second.hear() == "at the gate"
    first.say()
    assert first.hear().startswith("held")
    assert "judge reads trials" in second.hear()


@linux_only("anchors")
@pytest.mark.parametrize("step", [("open", ".gate"), ("fcntl.fcntl",), ("os.link",)], ids=str)
def test_deleting_the_area_under_a_contender_gives_exactly_one_holder(area, contender, step):
    slow = contender(first=pause_at(*step))
    assert slow.hear() == "paused"
    shutil.rmtree(area)
    quick = contender().hear()
    slow.say()
    assert sorted(said.split()[0] for said in (quick, slow.hear())) == ["AreaHeld", "held"]
    assert [each.state for each in onetake.holders(area)] == ["live"]


# A grant writes its entry and its exit to one log. A run that is killed inside writes no exit.
GRANTS = """
    import os, sys, time, onetake
    area, log = sys.argv[1], os.open(sys.argv[2], os.O_WRONLY | os.O_APPEND)
    me, patience = os.urandom(6).hex(), float(sys.argv[3])
    sys.stderr = open(os.devnull, "w")
    print(me)
    while True:
        try:
            with onetake.claim_area(area, "judge", wait=patience) as claim:
                os.write(log, f"+{me} ".encode())
                if os.urandom(1) < b" ":  # now and then, let others run meanwhile
                    time.sleep(0)
                claim.check()
                os.write(log, f"-{me} ".encode())
        except BaseException as error:
            if patience or not isinstance(error, onetake.AreaHeld):
                print(repr(error))
                raise
        time.sleep(0.0002)  # or one process keeps the claim to itself
"""
_ENTRY_BYTES = 14


def overlaps(entries, killed):
    """Where a run was let in while another was inside: one that went on, or was never killed."""
    last = {entry[1:]: position for position, entry in enumerate(entries)}
    found, inside = [], None
    for position, entry in enumerate(entries):
        sign, who = entry[0], entry[1:]
        died_inside = inside in killed and last[inside] < position
        if (sign == "+" and inside and not died_inside) or (sign == "-" and inside != who):
            found.append(position)
        inside = who if sign == "+" else None
    return found


def test_the_overlap_check_tells_a_kill_from_an_overlap():
    assert overlaps(["+a", "-a", "+b", "+a", "-a"], killed={"b"}) == []
    assert overlaps(["+a", "+b", "-b", "-a"], killed={"a", "b"}) == [1, 3]
    assert overlaps(["+a", "+b", "-b"], killed=set()) == [1]


@pytest.mark.soak
@pytest.mark.timeout(3600 if SOAK else 180)
@pytest.mark.parametrize(
    ("grants", "kills", "processes"),
    [(100_000, 1000, 8) if SOAK else (300, 4, 3) if WINDOWS else (1500, 8, 4)],
)
def test_contended_grants_with_kills_never_overlap(area, tmp_path, spawn, grants, kills, processes):
    (log := tmp_path / "log").touch()
    chance, killed = random.Random(grants), set()

    def start():
        child = spawn(python(GRANTS, area, log, chance.choice(["0", "inf"])))
        child.name = child.hear()
        return child

    def kill(child):
        killed.add(child.name)
        child.crash()
        assert child.communicate()[0] == "", "it had failed before it was killed"

    def reached(size):
        onetake.holders(area)  # looking must make nobody fail
        return log.stat().st_size >= size or any(each.poll() is not None for each in crowd)

    crowd = [start() for _ in range(processes)]
    for number in range(1, kills + 1):
        size = number * (grants // kills + 1) * 2 * _ENTRY_BYTES
        until(lambda size=size: reached(size))
        time.sleep(chance.random() / 1000)
        kill(crowd.pop(chance.randrange(processes)))
        crowd.append(start())
    for child in crowd:
        kill(child)
    entries = log.read_text().split()
    assert overlaps(entries, killed) == []
    counts = collections.Counter(entry for entry in entries if entry[0] == "+")
    assert counts.total() >= grants
    assert len(counts) > 1
    granted(area, wait=60)
