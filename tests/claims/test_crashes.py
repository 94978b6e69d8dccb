"""A kill or a storage error at every step of claim, takeover and release."""

import pytest

import onetake
from tests.claims.support import (
    ON_A_SHARE,
    crash,
    granted,
    markers,
    outcome,
    refused,
    unlocked_copy,
)
from tests.support.crashes import FAULTS, at_every_step
from tests.support.processes import until

CLAIM = """
    import sys, onetake, onetake.claims.waiting
    try:
        with sabotaged():
            claim = onetake.claim_area("area", "judge", writes=sys.argv[1:])
    except onetake.OnetakeError as error:
        print("refused:", error)
        claim = onetake.claim_area("area", "judge")  # nothing was kept by the failed call
    claim.check()
    print("held")
"""
RELEASE = """
    import onetake
    claim = onetake.claim_area("area", "judge")
    with sabotaged():
        claim.release()
    print("released")
"""


def recovers(run):
    area = run.folder / "area"
    until(lambda: all(each.state != "live" for each in onetake.holders(area)))
    assert isinstance(result := outcome(area, writes=["bundles"]), onetake.Claim), (result, run)
    assert [path.name for path in area.iterdir()] == [".onetake.gate"], run


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("scene", ["new area", "takeover"])
def test_the_next_run_recovers_from_a_fault_at_any_step_of_a_claim(area, holder, scene, fault):
    crash(holder(), area)

    def prepare(folder):
        if scene == "new area":
            return ["bundles"]
        return unlocked_copy(area / "judge.running", folder / "area" / "judge.running")

    for run in at_every_step(CLAIM, fault, prepare):
        assert run.out == "" if fault == "kill" else run.out.endswith("held\n"), run
        assert "Traceback" not in run.err, run
        if fault != "kill":
            assert markers(run.folder / "area") == {}, run
        recovers(run)


@pytest.mark.parametrize("fault", FAULTS)
def test_the_next_run_recovers_from_a_fault_at_any_step_of_a_release(fault):
    for run in at_every_step(RELEASE, fault):
        assert run.out == ("" if fault == "kill" else "released\n"), run
        recovers(run)


@pytest.mark.soak
@pytest.mark.parametrize("fault", ["kill", "EIO"])
@pytest.mark.parametrize("mount", ["", ON_A_SHARE], ids=["local", "shared"])
def test_the_next_run_recovers_from_a_fault_at_any_step_of_a_slot(fault, mount):
    cycle = f"""
        import contextlib, onetake, onetake.claims.waiting, onetake.claims.slots
        exec({mount!r})
        with contextlib.suppress(onetake.OnetakeError), sabotaged():
            onetake.claim_area("area", "judge", slots=2).release()
    """
    for run in at_every_step(cycle, fault):
        assert "Traceback" not in run.err, run
        granted(run.folder / "area", slots=2, wait=60)
        recovers(run)


@pytest.mark.soak
def test_a_waiter_that_is_killed_at_any_step_holds_nobody_up(area):
    wait = """
        import contextlib, sys, onetake, onetake.claims.waiting
        with contextlib.suppress(onetake.AreaHeld), sabotaged():
            onetake.claim_area(sys.argv[1], "judge", wait=0.01)
    """
    claims = [onetake.claim_area(area, "judge")]
    for _ in at_every_step(wait, "kill", lambda _: [area]):
        until(lambda: not onetake.waiters(area))
        claims.pop().release()
        claims.append(onetake.claim_area(area, "judge"))
    with claims.pop() as last:
        last.check()


@pytest.mark.parametrize("fault", FAULTS)
def test_no_fault_in_a_contender_displaces_a_live_holder(area, fault):
    contend = """
        import sys, onetake, onetake.claims.waiting
        try:
            with sabotaged():
                onetake.claim_area(sys.argv[1], "judge")
            print("held")
        except onetake.OnetakeError:
            print("refused")
    """
    with onetake.claim_area(area, "judge") as claim:
        for run in at_every_step(contend, fault, lambda _: [area]):
            assert run.out == ("" if fault == "kill" else "refused\n"), run
            claim.check()
        refused(area)
    granted(area)


def test_a_process_that_goes_on_after_ctrl_c_at_any_step_keeps_nobody_out():
    notebook = """
        import onetake, onetake.claims.waiting, onetake.system.locks.gate
        onetake.system.locks.gate.GIVE_UP_AFTER_S = 0
        try:
            with sabotaged(), onetake.claim_area("area", "judge"):
                pass
        except KeyboardInterrupt:
            print("interrupted")
        onetake.claim_area("area", "judge").check()
    """
    for run in at_every_step(notebook, "Ctrl-C"):
        assert (run.out, run.err) == ("interrupted\n", ""), run.step
