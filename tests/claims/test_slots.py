"""C8: with N slots there are at most N holders, each with all that a single claim has."""

import json
import os
import shutil
import sys

import pytest

import onetake
from onetake import InputError, MarkerUnreadable
from tests.claims.support import NO_TIMER, ON_A_SHARE, crash, granted, pause_at, refused
from tests.support.processes import cli, linux_only, posix_only, python, until

NO_ANCHORS = "import onetake.claims.claim as c; c.HeldLocks.take_anchors = lambda _: None\n"
OWN_GATE = "import onetake.claims.claim as c; c.GATE_NAME = '.elsewhere'\n"
UNSHARED = NO_ANCHORS + ON_A_SHARE.replace('"nfs4", False, True', '"fuse", False, False')
GUARDS = {"here": "", "without anchors": NO_ANCHORS, "on a share": NO_ANCHORS + ON_A_SHARE}


def held(area):
    return {each.slot: each.pid for each in onetake.holders(area) if each.state == "live"}


@pytest.mark.parametrize("guard", GUARDS.values(), ids=GUARDS)
def test_each_holder_gets_a_slot_of_its_own_and_one_more_is_refused(area, holder, guard):
    children = [holder(first=guard, slots=3) for _ in range(3)]
    assert held(area) == {str(n): child.real_pid for n, child in enumerate(children)}
    told = refused(area, slots=3)
    assert all(f"judge@{n}: pid {child.real_pid} " in told for n, child in enumerate(children))
    children[1].finish()
    assert granted(area, slots=3).slot == "1"
    for child in children[::2]:
        child.finish()
    assert os.listdir(area) == [".onetake.gate"]


@pytest.mark.parametrize("guard", GUARDS.values(), ids=GUARDS)
def test_a_claim_without_slots_and_a_slot_exclude_each_other(area, holder, contender, guard):
    plain = holder(first=guard)
    assert f"held by pid {plain.real_pid}" in contender(first=guard, slots=2).hear()
    plain.finish()
    slot = holder(first=guard, slots=2)
    assert f"in slot 0, held by pid {slot.real_pid}" in contender(first=guard).hear()
    assert granted(area, "score").slot is None


def test_any_name_serves_as_a_slot_and_stays_in_the_area(area):
    names = ["cuda:0", "../x", "a b.py", "é", "%c3%a9"]
    claims = [onetake.claim_area(area, "gpu", slots=names) for _ in names]
    assert [claim.slot for claim in claims] == names
    assert {claim.marker.parent for claim in claims} == {area}
    assert sorted(held(area)) == sorted(names)
    assert "already holds that claim itself" in refused(area, "gpu", slots=names, wait=60)
    for claim in claims:
        claim.release()


@pytest.mark.parametrize(
    "slots", [0, -1, True, 1001, 2.0, "01", [], ["a", "A"], [""], [None], ["x" * 99]]
)
def test_slots_that_make_no_sense_are_refused(area, slots):
    refused(area, slots=slots, by=InputError)


def test_holders_that_disagree_on_the_slots_are_refused(area, holder):
    holder(slots=["a", "b"])
    for slots in (["a", "b", "c"], ["x"], 2):
        assert "has 'a', 'b'" in refused(area, slots=slots)
    assert granted(area, slots=["b", "a"]).slot == "b"


def test_a_killed_holders_slot_is_taken_over_aloud(area, holder, capsys):
    holder(slots=2)
    dead = holder(slots=2)
    dead.crash()
    until(lambda: len(held(area)) == 1)
    claim = granted(area, slots=2)
    assert (claim.slot, claim.took_over.pid, claim.took_over.slot) == ("1", dead.real_pid, "1")
    assert "taking over the stale marker" in capsys.readouterr().err


@pytest.mark.parametrize("guard", GUARDS.values(), ids=GUARDS)
@pytest.mark.parametrize(("dead", "then"), [(2, None), (None, 2)])
def test_either_kind_takes_over_from_the_other(area, holder, guard, dead, then):
    crash(first := holder(first=guard, slots=dead), area)
    assert f"It named pid {first.real_pid}" in holder(first=guard, slots=then).finish()[1]
    assert os.listdir(area) == [".onetake.gate"]


def test_a_slot_in_doubt_is_never_given_out(area, holder, capsys):
    crash(holder(slots=2), area)
    (area / "judge@0.running").write_text("?")
    refused(area, by=MarkerUnreadable)
    with onetake.claim_area(area, "judge", slots=2) as claim:
        assert claim.slot == "1"
        assert "passing over a slot" in capsys.readouterr().err
        assert "--tool judge@0" in refused(area, slots=2, wait=60, by=MarkerUnreadable)
    cli("clear", area, "--tool", "judge@0")
    assert os.listdir(area) == [".onetake.gate"]


@linux_only("anchors")
def test_deleting_the_area_frees_no_slot(area, holder):
    holder(slots=2)
    shutil.rmtree(area)
    refused(area)
    holder(slots=2)
    refused(area, slots=2)


@linux_only("anchors")
def test_deleting_a_marker_without_slots_frees_no_slot(area, holder):
    holder()
    (area / "judge.running").unlink()
    refused(area, slots=2)


def test_slots_of_one_tool_still_clash_over_paths(area, holder):
    holder(slots=2, writes="out/0")
    assert "writes out/0" in refused(area, slots=2, reads="out")
    granted(area, slots=2, writes="out/1")


@pytest.mark.parametrize("which", [0, 1])
def test_a_waiter_is_woken_by_any_slot(area, holder, waiter, which):
    holders = [holder(slots=2) for _ in range(2)]
    late = waiter(first=NO_TIMER, slots=2)
    holders[which].finish()
    assert held_by(late.hear()) == held(area)[str(which)]


def held_by(line):
    return int(line.removeprefix("held "))


def test_slots_do_not_starve_a_claim_without_them(area, holder, waiter):
    first = holder(slots=2)
    whole = waiter()
    assert "came first" in refused(area, slots=2)
    first.finish()
    assert whole.hear().startswith("held")


def test_hold_tells_its_command_the_slot(area):
    show = python("import os; print(os.environ['ONETAKE_SLOT'], os.environ['DEVICE'])")
    with onetake.claim_area(area, "gpu", slots=["a", "b"]):
        done = cli(
            "hold", area, "--tool", "gpu", "--slots", "a, b", "--slot-env", "DEVICE", "--", *show
        )
        assert "gpu, slot a of 2: live" in cli("who", area).stdout
        assert json.loads(cli("who", area, "--json").stdout)[0]["slot"] == "a"
    assert done.stdout.split() == ["b", "b"]
    assert "needs --slots" in cli("hold", area, "--slot-env", "X", "--", "x", status=2).stderr
    assert "--slots 0," in cli("hold", area, "--slots", "0", "--", "x", status=2).stderr


@posix_only("way for a command to outlive hold")
@pytest.mark.parametrize(
    "first", ["", "import os; os.closerange(3, 200); "], ids=["keeps", "closes"]
)
def test_a_killed_hold_frees_no_slot_while_its_command_lives(area, spawn, first):
    command = python(f"{first}print(); input()")
    words = ["hold", area, "--tool", "judge", "--slots", "1", "--", *command]
    hold = spawn([sys.executable, "-m", "onetake", *words])
    hold.hear()
    until(lambda: onetake.holders(area)[0].child)
    hold.crash()
    refused(area, slots=1)
    refused(area)
    hold.say()
    assert granted(area, slots=1, wait=60).took_over


def test_only_the_stand_in_keeps_out_a_machine_with_another_gate(holder, contender):
    plain = contender(first=NO_ANCHORS + ON_A_SHARE + OWN_GATE + pause_at("open", ".new"))
    assert plain.hear() == "paused"  # it has looked, and seen no slot
    slot = holder(first=NO_ANCHORS + ON_A_SHARE, slots=2)
    plain.say()
    assert f"in slot 0, held by pid {slot.real_pid}" in plain.hear()


@posix_only("way to remove an open file")
@pytest.mark.parametrize("first_in", ["slot", "plain"])
def test_a_stand_in_that_another_machine_takes_along_lets_in_one_kind(holder, contender, first_in):
    leaving = holder(first=UNSHARED + OWN_GATE + pause_at("os.remove", ".slots"), slots=2)
    leaving.say("claim.release()")
    assert leaving.hear() == "paused"  # it has seen that no slot is left
    slot = contender(first=UNSHARED + pause_at("open", ".new"), slots=2)
    assert slot.hear() == "paused"  # it has seen that the stand-in is there
    if first_in == "slot":
        slot.say()
        assert slot.hear().startswith("held")
    leaving.say()
    assert leaving.hear() == "done"
    plain = contender(first=UNSHARED + OWN_GATE)
    assert plain.hear().startswith("AreaHeld" if first_in == "slot" else "held")
    if first_in == "plain":
        slot.say()
        assert slot.hear().startswith("AreaHeld")


@posix_only("way to remove an open file")
def test_the_slots_stay_in_force_if_their_stand_in_is_deleted(area, holder, contender):
    holder(first=NO_ANCHORS + ON_A_SHARE, slots=2)
    (area / "judge.running").unlink()
    assert "in slot 0" in contender(first=NO_ANCHORS).hear()


@pytest.mark.parametrize("slots", [None, 2])
def test_a_stand_in_that_a_killed_run_left_is_cleared_on_any_mount(area, holder, slots):
    crash(holder(first=ON_A_SHARE, slots=2), area)
    assert (area / "judge.running").exists()
    assert granted(area, slots=slots).took_over
    assert os.listdir(area) == [".onetake.gate"]


@pytest.mark.parametrize("text", ["0-3", "0..3"])
def test_a_range_is_not_taken_for_one_slots_name(area, text):
    done = cli("hold", area, "--tool", "gpu", "--slots", text, "--", "true", status=2)
    assert "0,1,2,3" in done.stderr


def test_clearing_a_tool_with_slots_names_them(area, holder):
    crash(holder(slots=2), area)
    assert "judge@0" in cli("clear", area, "--tool", "judge", status=2).stderr


def test_a_waiter_for_other_slots_is_named_as_the_cause(area, holder, spawn):
    holder(slots=2)
    spawn(python(f"import onetake; onetake.claim_area({str(area)!r}, 'judge', slots=3, wait=60)"))
    until(lambda: onetake.waiters(area))
    assert "for other slots (" in refused(area, slots=2)
