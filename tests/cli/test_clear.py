import json
import os

import pytest

from onetake.testing import live_claim
from tests.claims.support import ended_pid, granted, hand_written, link, markers
from tests.support.processes import cli, linux_only, posix_only


@pytest.fixture
def area(tmp_path):
    (folder := tmp_path.resolve() / "area").mkdir()
    return folder


def clear(area, *more, tool="judge", status=0):
    return cli("clear", area, "--tool", tool, *more, status=status)


@pytest.mark.parametrize("kind", ["onetake's", "hand-written", "garbled"])
def test_a_live_claim_is_never_cleared(area, tmp_path, kind):
    with live_claim(tmp_path / "other" if kind == "hand-written" else area, "judge") as live:
        if kind == "hand-written":
            hand_written(area, "judge", live.pid)
        if kind == "garbled":
            with open(live.marker, "r+b") as file:
                file.write(b"garbage")
        before = markers(area)
        assert "never cleared" in clear(area, tool="judge.py", status=75).stderr
        assert markers(area) == before


@linux_only("anchors")
def test_a_live_claim_whose_marker_was_deleted_is_not_reported_as_clear(area):
    with live_claim(area, "judge") as live:
        live.marker.unlink()
        assert "unknown holder" in clear(area, status=75).stderr


@pytest.mark.parametrize("state", ["stale", "unknown", "unreadable"])
def test_any_other_marker_is_removed_and_no_other_tools(area, state):
    hand_written(area, "score", pid := ended_pid())
    marker = hand_written(area, "judge", pid, host="some-other-host" * (state == "unknown"))
    if state == "unreadable":
        marker.write_bytes(b"")
    assert json.loads(clear(area, "--json").stdout)["removed"]["state"] == state
    assert list(markers(area)) == ["score.running"]
    assert granted(area).took_over is None


def test_a_link_is_removed_and_its_target_kept(area, tmp_path):
    (target := tmp_path / "target").write_text("precious")
    link(area / "judge.running", target)
    assert "it is a link" in clear(area).stdout
    assert (markers(area), target.read_text()) == ({}, "precious")


@posix_only("FIFOs")
def test_a_fifo_is_removed_without_a_hang(area):
    os.mkfifo(area / "judge.running")
    clear(area)
    assert markers(area) == {}


def test_a_folder_is_removed_only_if_it_is_empty(area):
    (area / "judge.running").mkdir()
    (inside := area / "judge.running" / "work").touch()
    assert "files in it" in clear(area, status=2).stderr
    inside.unlink()
    clear(area)
    assert markers(area) == {}


@pytest.mark.parametrize("tool", ["judge", "judge.py"])
def test_a_harnesss_marker_with_the_ending_in_its_name_is_removed(area, tool):
    (area / "judge.py.running").touch()
    clear(area, tool=tool)
    assert markers(area) == {}


def test_with_no_marker_it_says_so_and_writes_nothing(area):
    assert "No marker for judge" in clear(area).stdout
    assert os.listdir(area) == []


def test_bad_input_is_refused(area):
    assert "not a folder" in clear(area / "missing", status=2).stderr
    (outside := area.with_name("judge.running")).touch()
    clear(area, tool="../judge", status=2)
    assert outside.exists()
