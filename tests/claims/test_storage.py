"""Disks that are full or read-only, and mounts with weak locks or none."""

import math
import os
import platform
import sqlite3

import pytest

import onetake
from tests.claims.support import (
    code,
    crash,
    ended_pid,
    granted,
    hand_written,
    markers,
    pause_at,
    refused,
)
from tests.support import machines
from tests.support.crashes import at_every_step
from tests.support.machines import another_machine, fuse_mount
from tests.support.processes import ONETAKE, cli, posix_only, python


@pytest.fixture
def disk(tmp_path):
    with machines.small_disk(tmp_path / "disk") as folder:
        yield folder


@pytest.fixture
def near(area, tmp_path):
    """The area, through a network mount."""
    with fuse_mount(area, tmp_path / "near") as point:
        yield point


@pytest.fixture
def far(area, tmp_path):
    """The area, through a second network mount."""
    with fuse_mount(area, tmp_path / "far") as point:
        yield point


def test_a_full_disk_says_so_and_leaves_no_half_marker(disk):
    filler = machines.fill(disk)
    assert "No space left on device" in refused(disk, by=onetake.StorageError, wait=math.inf)
    assert sorted(os.listdir(disk)) == [".onetake.gate", "filler"]
    filler.unlink()
    assert granted(disk).took_over is None


def test_a_full_disk_leaves_a_stale_marker_whole_and_still_lets_a_holder_release(disk):
    hand_written(disk, "judge", ended_pid())
    with onetake.claim_area(disk, "score"):
        machines.fill(disk)
        refused(disk, by=onetake.StorageError)
    assert list(markers(disk)) == ["judge.running"]


@pytest.mark.parametrize("used_before", [False, True])
def test_a_read_only_mount_says_so(area, contender, used_before):
    if used_before:
        granted(area)
    said = contender(inside=machines.read_only(area), wait=math.inf).hear()
    assert said.startswith("StorageError")
    assert "Read-only file system" in said
    assert markers(area) == {}


def test_who_works_on_a_read_only_mount(area, spawn):
    with onetake.claim_area(area, "judge"):
        out, _ = spawn([*machines.read_only(area), *ONETAKE, "who", area]).finish()
    assert out.startswith("judge: live")


@posix_only("flock")
@pytest.mark.parametrize("name", ["ENOSYS", "ENOLCK", "EOPNOTSUPP", "ENOTSUP", "ENOTSUPP"])
def test_a_file_system_without_locks_is_a_prompt_error(area, contender, name):
    no_locks = code(f"""
        import errno, fcntl
        def flock(*_):
            number = vars(errno).get({name!r}, 524)
            raise OSError(number, os.strerror(number))
        fcntl.flock = flock
    """)
    said = contender(first=no_locks, wait=math.inf).hear()
    assert said.startswith("StorageError")
    assert "has no file locks" in said
    assert os.listdir(area) == [".onetake.gate"]


@posix_only("flock")
def test_claiming_works_where_a_lock_must_match_how_the_file_is_open(area, holder, contender):
    like_nfs = code("""
        import errno, fcntl
        def flock(fd, how, real=fcntl.flock):
            mode = fcntl.fcntl(fd, fcntl.F_GETFL) & os.O_ACCMODE
            if {os.O_RDONLY: fcntl.LOCK_EX, os.O_WRONLY: fcntl.LOCK_SH}.get(mode, 0) & how:
                raise OSError(errno.EBADF, "Bad file descriptor")
            real(fd, how)
        fcntl.flock = flock
    """)
    first = holder(first=like_nfs)
    assert contender(first=like_nfs).hear().startswith("AreaHeld")
    waiter = contender(first=like_nfs, wait=60)
    waiter.stderr.readline()
    first.crash()
    assert waiter.hear().startswith("held")


def test_claiming_works_without_hard_links(area, holder):
    no_links = code("""
        def link(*_):
            raise PermissionError(1, "Operation not permitted")
        os.link = link
    """)
    child = holder(first=no_links)
    assert f"pid {child.real_pid}" in refused(area)
    child.finish()
    assert os.listdir(area) == [".onetake.gate"]


def test_one_machine_on_a_network_mount_has_every_guarantee(near, holder):
    child = holder(where=near)
    refused(near)
    assert onetake.holders(near)[0].reason == "its lock is held"
    crash(child, near)
    assert granted(near).took_over.pid == child.pid
    assert markers(near) == {}


def test_a_kill_at_any_step_on_a_network_mount_needs_no_help(near):
    claim = """
        import sys, onetake
        with sabotaged():
            onetake.claim_area(sys.argv[1], "judge")
    """
    for run in at_every_step(claim, "kill", lambda _: [near]):
        assert run.status != 0
        granted(near)


@pytest.mark.parametrize("alive", [True, False])
@pytest.mark.parametrize("seen_as", ["a network mount", "the host's own disk"])
def test_a_run_on_another_machine_is_doubt_until_a_person_clears_it(
    area, near, far, holder, alive, seen_as
):
    here = near if seen_as == "a network mount" else area
    remote = holder(inside=another_machine("far"), where=far)
    if not alive:
        crash(remote, far)
    message = refused(here, by=onetake.LivenessUnknown, wait=math.inf)
    assert "another machine" in message
    assert "on far" in message
    assert f"onetake clear {here} --tool judge" in message
    cli("clear", here, "--tool", "judge")
    granted(here)


def test_a_clone_of_this_machine_is_not_taken_for_its_earlier_boot(near, far, holder):
    holder(inside=another_machine(os.uname().nodename), where=far)
    refused(near, by=onetake.LivenessUnknown)


def test_an_earlier_boot_is_taken_over_on_a_local_disk(area, holder):
    crash(holder(inside=another_machine(platform.node())), area)
    assert granted(area).took_over.reason == "its run has ended"


def test_a_second_mount_on_this_machine_sees_a_live_run_but_takes_nothing_over(near, far, holder):
    child = holder(where=far)
    refused(near)
    crash(child, far)
    refused(near, by=onetake.LivenessUnknown)  # two mounts have two gates, so both might win
    granted(far)


def test_a_hand_written_marker_that_names_no_host_is_doubt_on_a_network_mount(near):
    hand_written(near, "judge", ended_pid())
    refused(near, by=onetake.LivenessUnknown)


@pytest.mark.parametrize("seen_as", ["a network mount", "the host's own disk"])
def test_of_two_machines_that_both_found_no_marker_only_one_wins(
    area, near, far, holder, contender, seen_as
):
    here = near if seen_as == "a network mount" else area
    slow = contender(first=pause_at("open", ".new"), where=here)
    assert slow.hear() == "paused"
    holder(inside=another_machine(), where=far)
    before = markers(area)
    slow.say()
    assert slow.hear().startswith("LivenessUnknown")
    assert markers(area) == before


@pytest.mark.parametrize("seen_as", ["a network mount", "the host's own disk"])
def test_two_machines_never_both_get_paths_that_clash(area, near, far, holder, contender, seen_as):
    here = near if seen_as == "a network mount" else area
    slow = contender("score", first=pause_at("open", ".new"), where=here, writes=["trials/1"])
    assert slow.hear() == "paused"
    holder(inside=another_machine(), where=far, reads=["trials"])
    slow.say()
    assert slow.hear().startswith("LivenessUnknown")
    assert list(markers(area)) == ["judge.running"]


def journal_mode(folder):
    connection = sqlite3.connect(folder / "registry.db")
    try:
        return connection.execute("PRAGMA journal_mode").fetchone()[0]
    finally:
        connection.close()


def test_a_registry_on_a_network_mount_uses_the_rollback_journal(area, near):
    onetake.Registry(area / "local", items=["a"]).close()
    with onetake.Registry(near / "shared", items=["a", "b"]) as registry:
        registry.reserve().complete(1)
        assert not list((area / "shared").glob("*-wal"))
        assert registry.verify().ok
    assert (journal_mode(area / "local"), journal_mode(near / "shared")) == ("wal", "delete")


@pytest.mark.parametrize("seen_as", ["a network mount", "the host's own disk"])
def test_a_second_machine_is_refused_a_registry_and_pointed_to_postgresql(
    area, near, far, spawn, seen_as
):
    here = near if seen_as == "a network mount" else area
    with onetake.Registry(here / "results", items=["a", "b"]) as registry:
        attempt = registry.reserve()
        run = [*ONETAKE, "run", far / "results", "--", *python("print(1)")]
        _, err = spawn([*another_machine(), *run]).finish(74)
        assert "another machine" in err
        assert "PostgreSQL" in err
        attempt.complete(1)
        assert [each.status for each in registry.history()] == ["completed"]


@pytest.mark.parametrize("seen_as", ["a network mount", "the host's own disk"])
def test_a_clone_of_this_machine_is_refused_a_registry_while_it_is_open(
    area, near, far, spawn, seen_as
):
    here = near if seen_as == "a network mount" else area
    clone = another_machine(os.uname().nodename)
    run = [*clone, *ONETAKE, "run", far / "results", "--", *python("print(1)")]
    with onetake.Registry(here / "results", items=["a", "b"]) as registry:
        assert "cannot be seen from here" in spawn(run).finish(74)[1]
        attempt = registry.reserve()
        assert "cannot be seen from here" in spawn(run).finish(74)[1]
        attempt.complete(1)
    assert "2/2" in spawn(run).finish()[0]
