"""C6 and `check()`: nothing displaces a live holder."""

import os
import shutil
from pathlib import Path

import psutil
import pytest

import onetake
from onetake.testing import live_claim
from tests.claims.support import (
    code,
    crash,
    granted,
    hand_written,
    link,
    markers,
    refused,
    unlocked_copy,
)
from tests.support.processes import WINDOWS, linux_only, posix_only

DELETIONS = {
    "the marker": lambda area: (area / "judge.running").unlink(),
    "every file": lambda area: [path.unlink() for path in area.iterdir()],
    "the area": shutil.rmtree,
    "the area, made again": lambda area: (shutil.rmtree(area), area.mkdir()),
    "the area, moved away": lambda area: (area.rename(area.with_name("old")), area.mkdir()),
}


def test_a_stopped_holder_is_not_displaced(area, holder):
    process = psutil.Process((child := holder()).real_pid)
    process.suspend()
    if not WINDOWS:  # there it has stopped already
        os.waitpid(child.pid, os.WUNTRACED)
    refused(area)
    process.resume()
    child.say("claim.check()")
    assert child.hear() == "done"


@pytest.mark.parametrize("hours", [-1, 1, 24 * 365])
def test_a_clock_that_jumps_displaces_nobody_even_without_the_lock(area, holder, contender, hours):
    holder()
    elsewhere = unlocked_copy(area / "judge.running", area.with_name("copy") / "judge.running")
    os.utime(elsewhere, (0, 0))
    jump = f"import time; time.time = lambda real=time.time: real() + {hours * 3600}"
    for where in (area, elsewhere.parent):
        assert contender(first=jump, where=where).hear().startswith("AreaHeld")


@linux_only("anchors")
@pytest.mark.parametrize("what", DELETIONS)
def test_deleting_does_not_let_a_second_run_in(area, holder, what):
    child = holder()
    DELETIONS[what](area)
    assert "unknown holder" in refused(area)
    assert area.exists() == (what != "the area")
    granted(area, "score")
    child.say("claim.check()")
    assert "ClaimLost" in child.finish(1)[1]
    assert granted(area).took_over is None


@linux_only("anchors")
def test_a_holder_whose_area_was_deleted_frees_it_by_dying(area, holder):
    child = holder()
    shutil.rmtree(area)
    child.crash()
    granted(area)


@linux_only("anchors")
def test_replacing_the_marker_with_a_stale_one_does_not_let_a_second_run_in(area, holder):
    holder()
    (area / "judge.running").unlink()
    hand_written(area, "judge", os.getpid())
    assert "unknown holder" in refused(area)


@linux_only("anchors")
def test_paths_lapse_with_the_marker(area, holder):
    holder(writes=["bundles"])
    (area / "judge.running").unlink()
    granted(area, "score", reads=["bundles"])


@linux_only("anchors")
def test_neighbouring_areas_and_tools_have_anchors_of_their_own(area):
    names = [("a", "bc"), ("ab", "c"), ("a", "b"), ("b", "a"), ("a/b", "c"), ("a", "cb")]
    claims = [onetake.claim_area(area / folder, tool) for folder, tool in names]
    for claim in claims:
        claim.check()
        claim.release()


@pytest.mark.skipif(not WINDOWS, reason="only Windows keeps an open file from being deleted")
def test_an_open_marker_cannot_be_deleted(area, holder):
    holder()
    with pytest.raises(PermissionError):
        shutil.rmtree(area)
    refused(area)


def test_garbling_a_locked_marker_does_not_let_a_second_run_in(area, holder):
    holder()
    with open(area / "judge.running", "r+b") as file:
        file.write(b"garbage")
    assert "unknown holder" in refused(area)


@posix_only("fork")
@pytest.mark.parametrize(
    "leaving", ["claim.__exit__(None, None, None); os._exit(0)", "sys.exit()", "os._exit(0)"]
)
def test_a_forked_child_that_leaves_does_not_release_its_parents_claim(area, holder, leaving):
    child = holder()
    child.say(f"pid = os.fork(); pid or exec({'claim.check(); ' + leaving!r})")
    child.say("assert os.waitpid(pid, 0)[1] == 0; claim.check()")
    assert [child.hear(), child.hear()] == ["done", "done"]
    assert onetake.holders(area)[0].reason == "its lock is held"
    refused(area)


@posix_only("fork")
@pytest.mark.parametrize("ending", ["released", "killed"])
def test_a_forked_child_that_lives_on_holds_nothing(area, holder, ending):
    child = holder()
    child.say(  # the pipe shows that the fork's after-fork hooks have run
        "r, w = os.pipe(); pid = os.fork(); "
        "pid or (os.write(w, b'.'), __import__('signal').pause()); os.read(r, 1); print(pid)"
    )
    forked = psutil.Process(int(child.hear()))
    try:
        if ending == "killed":
            child.crash()
        else:
            child.say()
            child.wait()
        assert bool(granted(area).took_over) == (ending == "killed")
    finally:
        forked.kill()


@posix_only("exec that keeps the process")
def test_a_holder_that_becomes_another_program_still_holds(area, holder):
    again = code("""
        import sys, onetake
        try:
            onetake.claim_area(sys.argv[1], "judge", wait=float("inf"))
        except onetake.AreaHeld as error:
            print(repr(error), flush=True)
        input()
    """)
    child = holder()
    child.say(f"os.execv(sys.executable, [sys.executable, '-c', {again!r}, sys.argv[1]])")
    assert "this very process" in child.hear()
    refused(area)
    crash(child, area)
    granted(area)


@pytest.mark.parametrize("way", ["link", "link above", "relative", "dots", "slash"])
def test_an_area_is_one_area_however_it_is_reached(area, way, tmp_path):
    spelling = {
        "link": lambda: link(tmp_path / "link", area),
        "link above": lambda: link(tmp_path / "above", area.parent) / "area",
        "relative": lambda: "area",
        "dots": lambda: "./area/../area",
        "slash": lambda: f"{area}/",
    }[way]()
    with live_claim(area, "judge"):
        refused(Path(spelling))
    with onetake.claim_area(spelling, "judge") as claim:
        assert claim.marker == area / "judge.running"
        os.chdir(area)
        claim.check()
    assert markers(area) == {}


@posix_only("way to delete the current folder")
def test_a_deleted_current_folder_matters_only_to_a_relative_area(area, tmp_path):
    (gone := tmp_path / "gone").mkdir()
    os.chdir(gone)
    gone.rmdir()
    granted(area)
    with pytest.raises(onetake.InputError, match="full path"):
        onetake.claim_area("area", "judge")


@pytest.mark.parametrize(
    "kind", ["folder", "link", "dangling link", pytest.param("fifo", marks=posix_only("FIFOs"))]
)
def test_a_marker_that_is_no_file_is_unreadable_and_nothing_is_written_through_it(area, kind):
    marker, target = area / "judge.running", area.with_name("target")
    if kind == "folder":
        marker.mkdir()
    elif kind == "fifo":
        os.mkfifo(marker)
    else:
        link(marker, target)
    if kind == "link":
        target.write_text("precious")
    assert str(marker) in refused(area, by=onetake.MarkerUnreadable, wait=60)
    assert [each.state for each in onetake.holders(area)] == ["unreadable"]
    assert (target.exists() and target.read_text()) == (kind == "link" and "precious")


@posix_only("O_NOFOLLOW")
def test_nothing_is_written_through_a_gate_that_is_a_link(area):
    (target := area.with_name("target")).write_text("precious")
    link(area / ".onetake.gate", target)
    assert ".onetake.gate" in refused(area, by=onetake.StorageError)
    assert target.read_text() == "precious"


def test_a_harness_that_keeps_the_ending_in_its_markers_name_is_seen(area, tmp_path):
    with live_claim(tmp_path / "elsewhere", "judge") as judge:
        hand_written(area, "judge.py", judge.pid)
        assert "judge.py is already running" in refused(area)
    granted(area, wait=60)


def test_looking_and_judging_send_no_signal(area, holder, contender):
    forbid = code("""
        def forbid(event, args):
            assert not event.startswith("os.kill") or not args[1] and sys.platform == "darwin"
        sys.addaudithook(forbid)
    """)
    child = holder()
    unlocked_copy(area / "judge.running", area.with_name("copy") / "judge.running")
    assert contender(first=forbid, where=area.with_name("copy")).hear().startswith("AreaHeld")
    crash(child, area)
    holder(first=forbid)


@linux_only("a listing of descriptors")
def test_claims_and_refusals_leave_no_descriptor_open(area):
    before = len(os.listdir("/proc/self/fd"))
    with onetake.claim_area(area, "judge", reads=["a"]):
        refused(area)
        refused(area, "score", writes=["a"])
        onetake.holders(area)
    assert len(os.listdir("/proc/self/fd")) <= before
