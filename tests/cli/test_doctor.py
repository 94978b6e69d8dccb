import json
import os
import signal
import sqlite3

import pytest

from onetake import doctor
from onetake.claims.claiming import claim_area
from onetake.system.locks import file_locks as locks
from tests.support import machines
from tests.support.processes import ONETAKE, WINDOWS, cli, posix_only


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "notes").write_text("mine")
    yield tmp_path / "mine"
    assert os.listdir(tmp_path / "mine") == ["notes"]


def checks(text):
    return {check["name"]: check for check in json.loads(text)["checks"]}


def failures(text):
    return {name: check["detail"] for name, check in checks(text).items() if not check["ok"]}


def test_a_sound_folder_passes_every_check_and_is_left_as_it_was(folder):
    done = cli("doctor", cwd=folder)
    *lines, last = done.stdout.splitlines()
    assert last == f"{len(lines)} passed, 0 failed"
    names = {line.removeprefix("ok").strip().partition(":")[0] for line in lines}
    assert names >= {"mount", "process listing", "exclusion", "release after a kill", "takeover"}
    assert f"version {sqlite3.sqlite_version}, journal mode wal" in done.stdout
    assert done.stderr == ""


def test_a_network_mount_is_named_with_its_journal_mode(folder, tmp_path):
    with machines.fuse_mount(folder, tmp_path / "mount") as point:
        out = cli("doctor", point, "--json").stdout
    report = json.loads(out)
    assert (report["ok"], report["failed"], report["passed"]) == (True, 0, len(report["checks"]))
    assert "fuse" in checks(out)["mount"]["detail"]
    assert "PostgreSQL" in checks(out)["mount"]["detail"]
    assert "rollback journal" in checks(out)["SQLite"]["detail"]


def test_a_listing_that_hides_this_process_fails_the_listing_and_the_takeover(folder, spawn):
    out, _ = spawn([*machines.foreign_listing(), *ONETAKE, "doctor", folder, "--json"]).finish(1)
    assert set(failures(out)) == {"process listing", "takeover"}


def test_a_read_only_folder_fails(folder, spawn):
    out, _ = spawn([*machines.read_only(folder), *ONETAKE, "doctor", folder]).finish(1)
    assert "Read-only file system" in out
    assert out.endswith("0 passed, 1 failed\n")


def test_a_full_disk_fails_without_a_traceback(tmp_path):
    with machines.small_disk(tmp_path / "disk") as disk:
        machines.fill(disk)
        done = cli("doctor", disk, "--json", status=1)
        assert os.listdir(disk) == ["filler"]
    assert "No space left" in failures(done.stdout)["exclusion"]
    assert {"sync", "SQLite", "reservation"} <= set(failures(done.stdout))
    assert done.stderr == ""


def test_locks_that_keep_nobody_out_are_caught(folder, monkeypatch):
    monkeypatch.setattr(locks, "lock_descriptor", lambda fd, shared, block: True)
    monkeypatch.setattr(doctor, "claim_area", lambda area, tool: claim_area(area, "another"))
    failed = {check.name for check in doctor.diagnose(folder) if not check.ok}
    assert failed >= {"exclusion", "takeover", "reservation"}


def test_processes_that_outlive_their_command_are_caught(folder, monkeypatch):
    monkeypatch.setattr(doctor, "_CHECKS", {"job objects": doctor._job_objects})
    if not WINDOWS:  # which has no job objects, so the process does live on
        monkeypatch.setattr(doctor, "_TIMEOUT_S", 0.1)
    (check,) = doctor.diagnose(folder)
    assert check.ok == WINDOWS
    assert ("taskkill" if WINDOWS else "Microsoft Store") in check.detail


@posix_only("SIGTERM that can be caught")
def test_being_stopped_leaves_nothing_behind(folder, spawn):
    child = spawn([*ONETAKE, "doctor", folder])
    child.hear()
    child.terminate()
    assert "passed" not in child.finish(128 + signal.SIGTERM)[0]


def test_a_missing_folder_is_bad_input_and_is_not_made(folder):
    assert "not a folder" in cli("doctor", folder / "missing", status=2).stderr
