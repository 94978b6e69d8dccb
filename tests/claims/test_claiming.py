"""C1 to C4, with onetake's markers and with hand-written ones."""

import json
import math
import os
import pickle
import sys

import pytest

import onetake
from onetake.system.processes import listing as processes
from onetake.testing import live_claim
from tests.claims.support import (
    crash,
    ended_pid,
    granted,
    hand_written,
    markers,
    outcome,
    refused,
    unlocked_copy,
)
from tests.support.processes import posix_only, python

open_markers_can_change = posix_only("way to remove an open marker")


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    """A live `judge.py` that holds some other area."""
    with live_claim(tmp_path_factory.mktemp("elsewhere"), "judge") as stand_in:
        yield stand_in


@pytest.fixture(params=["onetake's", "hand-written"])
def plant(request, area, judge):
    """Leave an unlocked marker of either kind, which the process listing alone must judge."""

    def write(tool, pid):
        if request.param == "hand-written":
            return hand_written(area, tool, pid)
        return unlocked_copy(judge.marker, area / f"{tool}.running", pid=pid)

    return write


def test_a_live_run_refuses_a_second_and_keeps_its_marker(area):
    with live_claim(area, "judge") as live:
        message = refused(area, "judge.py")
    assert f"pid {live.pid}" in message
    assert live.started in message
    assert "judge.py" in message
    assert markers(area) == {}


def test_a_live_process_refuses_a_second_even_without_its_lock(area, judge, plant):
    plant("judge", judge.pid)
    assert f"pid {judge.pid}" in refused(area)


def test_the_same_live_pid_under_another_tools_marker_is_taken_over(area, judge, plant):
    plant("judge", judge.pid)
    plant("score", judge.pid)
    took_over = granted(area, "score").took_over
    assert (took_over.pid, took_over.reason) == (judge.pid, "its pid belongs to another tool")


def test_a_pid_that_now_belongs_to_something_else_is_taken_over(area, plant):
    plant("judge", os.getpid())
    assert "something else" in granted(area).took_over.reason


def test_an_ended_run_is_taken_over_and_that_is_printed(area, plant, capsys):
    marker = plant("judge", pid := ended_pid())
    took_over = granted(area).took_over
    assert (took_over.pid, took_over.state) == (pid, "stale")
    printed = capsys.readouterr()
    assert f"taking over the stale marker {marker}" in printed.err
    assert f"pid {pid}" in printed.err
    assert (printed.out, markers(area)) == ("", {})


def test_a_killed_run_is_taken_over(area, holder):
    crash(child := holder(), area)
    assert granted(area).took_over.pid == child.real_pid


@pytest.mark.skipif(not hasattr(os, "waitid"), reason="needs waitid to leave a zombie")
def test_a_zombie_has_ended(area, holder):
    (child := holder()).kill()
    os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
    assert granted(area).took_over.reason == "its run has ended"


def test_a_listing_that_does_not_show_this_process_refuses(area, plant, monkeypatch):
    marker = plant("judge", ended_pid())
    monkeypatch.setattr(processes, "shows_this_process", lambda: False)
    assert str(marker) in refused(area, by=onetake.LivenessUnknown)


def test_a_process_that_cannot_be_read_is_doubt(area, judge, plant, monkeypatch):
    plant("judge", judge.pid)
    monkeypatch.setattr(processes, "find", lambda pid: processes.Process(None, None))
    assert "onetake clear" in refused(area, by=onetake.LivenessUnknown)


def test_a_hand_written_marker_from_another_host_is_doubt(area):
    hand_written(area, "judge", ended_pid(), host="some-other-host")
    assert "some-other-host" in refused(area, by=onetake.LivenessUnknown)


def test_different_tools_run_side_by_side(area, judge, plant):
    plant("judge", judge.pid)
    with live_claim(area, "security"):
        assert granted(area, "score").took_over is None
        assert sorted(markers(area)) == ["judge.running", "security.running"]


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"\0" * 40,
        b'{"pid": 12',
        b"[12]",
        b'{"tool": "judge"}',
        b'{"pid": true, "argv": [], "started": ""}',
        b'{"pid": -1, "argv": [], "started": ""}',
        b'{"pid": 12, "argv": [1], "started": ""}',
        b'{"pid": 12, "argv": [], "started": "", "version": 1}',
        pytest.param(b"[" * 100_000, id="deep"),
        pytest.param(b'{"pid": 12, "argv": [], "started": ""}' + b" " * 2**20, id="huge"),
    ],
    ids=lambda content: content.hex()[-40:],
)
def test_an_unreadable_marker_refuses_and_names_the_file(area, content):
    (marker := area / "judge.running").write_bytes(content)
    message = refused(area, by=onetake.MarkerUnreadable, wait=math.inf)
    assert str(marker) in message
    assert "onetake clear" in message


@pytest.mark.parametrize(
    "more", [{}, {"tool": "judge", "started": "today"}, {"argv": None}, {"argv": "py judge.py"}]
)
def test_a_pid_is_enough_to_judge_a_hand_written_marker(area, judge, more):
    (area / "judge.running").write_text(json.dumps({"pid": judge.pid} | more))
    message = refused(area)
    assert f"pid {judge.pid}" in message
    assert "None" not in message
    (area / "judge.running").write_text(json.dumps({"pid": (ended := ended_pid())} | more))
    assert granted(area).took_over.pid == ended


def test_a_newer_format_is_refused_by_name(area):
    hand_written(area, "judge", ended_pid(), version=2)
    assert "format version 2" in refused(area, by=onetake.MarkerUnreadable)


@pytest.mark.parametrize("ending", ["pass", "1 / 0", "sys.exit(3)", "raise KeyboardInterrupt"])
def test_a_run_removes_its_marker_however_it_exits(area, spawn, ending):
    claim = "import sys, onetake; print(onetake.claim_area(sys.argv[1], 'judge').marker.exists())"
    out, _ = spawn(python(f"{claim}; {ending}", area)).finish(None)
    assert (out, markers(area)) == ("True\n", {})


def test_a_failure_inside_the_block_releases_and_passes_on(area):
    with pytest.raises(ZeroDivisionError), onetake.claim_area(area, "judge"):
        raise ZeroDivisionError
    assert markers(area) == {}


@pytest.mark.parametrize(
    "how", ["rewritten", pytest.param("replaced", marks=open_markers_can_change)]
)
def test_a_run_removes_its_own_marker_and_no_other(area, how):
    claim = onetake.claim_area(area, "judge")
    if how == "replaced":
        claim.marker.unlink()
    hand_written(area, "judge", 4242)
    hand_written(area, "score", os.getpid())
    before = markers(area)
    with pytest.raises(onetake.ClaimLost, match="removed or replaced"):
        claim.check()
    claim.release()
    assert markers(area) == before


def test_releasing_again_leaves_the_next_runs_marker(area):
    claim = granted(area)
    with onetake.claim_area(area, "judge") as second:
        claim.release()
        onetake.release_area(claim)
        second.check()
    with pytest.raises(onetake.ClaimLost, match="released"):
        claim.check()


def test_dropping_the_object_releases_nothing(area, holder):
    child = holder()
    child.say("import gc; del claim; gc.collect()")
    child.hear()
    refused(area)


def test_a_second_claim_from_the_holder_says_why_and_does_not_wait(area):
    with onetake.claim_area(area, "judge") as claim:
        assert "This process already holds" in refused(area, wait=math.inf)
        claim.check()


def test_the_marker_is_versioned_json_with_secrets_masked(area, spawn):
    code = "import sys, onetake; print(onetake.claim_area(sys.argv[1], 'j').marker.read_text())"
    out, _ = spawn(python(code, area, "--api-key", "hunter2", "x" * 9000)).finish()
    record = json.loads(out)
    assert (record["version"], record["tool"]) == (1, "j")
    assert record["argv"][-3:] == ["--api-key", "***", "x" * 497 + "..."]


def test_a_markers_text_cannot_drive_the_terminal(area, judge):
    hand_written(area, "judge", judge.pid, argv=["\x1b[2J\n", "--token", "hunter2"], user="\x07")
    message = refused(area)
    assert message.replace("\n", "").isprintable()
    assert "hunter2" not in message


@pytest.mark.parametrize(
    "bad",
    [{"tool": name} for name in ("", ".py", "../up", "a\\b", "a\0", "NUL", "x" * 300, None)]
    + [{"wait": value} for value in (-1, math.nan, "3", None)]
    + [{"reads": ["../out"]}, {"writes": [""]}, {"writes": [3]}, {"reads": None}],
    ids=lambda bad: ascii(bad)[:30],
)
def test_bad_input_is_refused_before_anything_is_made(area, bad):
    refused(area / "new", by=onetake.InputError, **bad)
    assert list(area.iterdir()) == []


def test_a_missing_area_is_made_and_a_file_is_no_area(area):
    granted(area / "a" / "b")
    (area / "file").touch()
    assert "not a folder" in str(outcome(area / "file"))


def test_a_refusal_survives_pickling(area):
    with onetake.claim_area(area, "judge") as claim:
        copy = pickle.loads(pickle.dumps(error := outcome(area)))
    assert (type(copy), str(copy), copy.path) == (type(error), str(error), str(claim.marker))


def test_live_claim_raises_the_stand_ins_refusal(area):
    with (
        onetake.claim_area(area, "json"),
        pytest.raises(onetake.AreaHeld),
        live_claim(area, "json"),
    ):
        pass


@pytest.mark.skipif(sys.platform != "linux", reason="other systems list processes with psutil")
def test_a_claim_imports_nothing_heavy(area, spawn):
    code = """
        import sys
        before = set(sys.modules)
        import onetake
        onetake.claim_area(sys.argv[1], "judge").release()
        print(*set(sys.modules) - before)
    """
    loaded = set(spawn(python(code, area)).finish()[0].split())
    assert "onetake.claims.claiming" in loaded
    assert not loaded & {"psutil", "dataclasses", "pathlib", "subprocess", "hashlib", "ctypes"}
