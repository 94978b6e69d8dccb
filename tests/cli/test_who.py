import json
import os
from pathlib import Path

import onetake
from onetake.testing import live_claim
from tests.claims.support import ended_pid, hand_written
from tests.support.processes import cli


def snapshot(area):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in area.iterdir()}


def test_every_marker_is_shown_with_its_state_and_nothing_changes():
    area = Path("area").resolve()
    with live_claim(area, "judge", reads=["trials"], writes=["bundles"]) as judge:
        hand_written(area, "old", ended_pid())
        hand_written(area, "remote", 1234, host="some-other-host")
        (area / "torn.running").write_text("{")
        before = snapshot(area)
        text, data = cli("who", area).stdout, json.loads(cli("who", area, "--json").stdout)
        assert snapshot(area) == before
        assert data == [each.to_dict() for each in onetake.holders(area)]
    states = {"judge": "live", "old": "stale", "remote": "unknown", "torn": "unreadable"}
    assert {each["tool"]: each["state"] for each in data} == states
    assert set(data[0]) >= {"pid", "argv", "started", "host", "user", "reads", "writes"}
    for said in (*(f"{tool}: {state}" for tool, state in states.items()), f"pid {judge.pid}"):
        assert said in text
    assert "reads trials\n  writes bundles" in text
    assert str(area / "torn.running") in text


def test_an_area_that_is_missing_is_an_error_and_is_not_made():
    for options in ([], ["--json"], ["--recursive"]):
        done = cli("who", "missing", *options, status=2)
        assert (done.stdout, "does not exist" in done.stderr) == ("", True)
    assert os.listdir() == []
    assert cli("who", ".").stdout == "No markers in ..\n"


def test_a_file_is_no_area():
    Path("file").touch()
    assert "not a folder" in cli("who", "file", status=2).stderr


def test_a_markers_text_stays_text():
    hand_written(Path(), "judge", ended_pid(), argv=["\x1b[2J"], reads=["\x1b[1m"], user="\ud800")
    assert cli("who", ".").stdout.replace("\n", "").isprintable()


def test_recursive_shows_every_area_below():
    with onetake.claim_area("top/a/deep", "judge"), onetake.claim_area("top/b", "score"):
        assert "No markers" in cli("who", "top").stdout
        lines = cli("who", "top", "--recursive").stdout.splitlines()
        found = json.loads(cli("who", "top", "--recursive", "--json").stdout)
    assert [each["tool"] for each in found] == ["judge", "score"]
    assert [line for line in lines if line[:3] == "In "] == [f"In {f['area']}:" for f in found]
