"""Containers and accounts that share an area on one machine."""

import os
import shutil

import pytest

import onetake
from tests.claims.support import NO_TIMER, crash, ended_pid, granted, hand_written, markers, refused
from tests.support import machines
from tests.support.machines import become, container
from tests.support.processes import until

ANA, BO = 61001, 61002


def test_a_live_holder_in_a_container_is_refused_from_outside_and_from_another(
    area, holder, contender
):
    assert holder(inside=container("one")).real_pid == 1
    assert "pid 1 (root on one" in refused(area)
    assert contender(inside=container("two")).hear().startswith("AreaHeld")
    assert contender(inside=container("one")).hear().startswith("AreaHeld")


def test_a_container_is_refused_by_a_holder_that_it_cannot_list(area, contender):
    with onetake.claim_area(area, "judge") as claim:
        assert f"held by pid {os.getpid()}" in contender(inside=container()).hear()
        claim.check()


def test_a_dead_container_is_taken_over_although_its_pid_is_in_use(area, holder):
    crash(holder(inside=container("one")), area)
    crash(again := holder(inside=container("two")), area)
    assert "taking over the stale marker" in again.stderr.read()
    assert granted(area).took_over.host == "two"


def test_a_container_is_not_displaced_by_deleting_the_area(area, holder, contender):
    holder(inside=container("one"))
    shutil.rmtree(area)
    area.mkdir()
    assert "unknown holder" in contender(inside=container("two")).hear()


def test_a_container_that_mounts_the_area_elsewhere_meets_the_same_claim(area, contender, tmp_path):
    (point := tmp_path / "mounted").mkdir()
    inside = [*container(), *machines.after('mount --bind "$1" "$2"', area, point)]
    with onetake.claim_area(area, "judge") as claim:
        assert f"pid {os.getpid()}" in contender(inside=inside, where=point).hear()
        claim.marker.unlink()
        assert "unknown holder" in contender(inside=inside, where=point).hear()


@pytest.mark.parametrize("kind", ["onetake's", "hand-written"])
@pytest.mark.parametrize("listing", ["foreign", "missing"])
def test_a_listing_that_does_not_show_the_run_itself_refuses(
    area, holder, contender, kind, listing
):
    blind = machines.after("mount -t tmpfs tmpfs /proc")
    inside = machines.foreign_listing() if listing == "foreign" else blind
    if kind == "hand-written":
        hand_written(area, "judge", ended_pid())
    else:
        crash(holder(), area)
    before = markers(area)
    said = contender(inside=inside).hear()
    assert said.startswith("LivenessUnknown")
    assert "does not show even this process" in said
    assert markers(area) == before


def test_a_sleep_of_an_hour_displaces_nobody(area, holder, contender):
    holder()
    assert contender(inside=machines.clock_ahead(3600)).hear().startswith("AreaHeld")


@pytest.fixture
def shared():
    with machines.open_folder() as folder:
        yield folder


def test_each_account_sees_the_holder_and_can_claim_after_it(shared, holder, contender, waiter):
    first = holder(first=become(ANA), where=shared)
    said = contender(first=become(BO), where=shared).hear()
    assert said.startswith("AreaHeld")
    assert f"pid {first.pid} ({ANA} on" in said
    second = waiter(first=NO_TIMER + become(BO), where=shared)
    threads = f"/proc/{second.pid}/task"  # a second one sleeps on the holder's lock
    until(lambda: second.poll() is not None or len(os.listdir(threads)) > 1)
    first.finish()
    assert second.hear().startswith("held")


def test_one_account_takes_over_from_another(shared, holder):
    crash(holder(first=become(ANA), where=shared), shared)
    assert "taking over" in holder(first=become(BO), where=shared).finish()[1]
    assert markers(shared) == {}


def test_a_marker_that_this_account_may_not_remove_is_named(shared, holder, contender):
    shared.chmod(0o1777)
    crash(holder(first=become(ANA), where=shared), shared)
    before = sorted(shared.iterdir()), markers(shared)
    said = contender(first=become(BO), where=shared).hear()
    assert said.startswith(f"ClaimRefused the marker {shared}/judge.running is stale")
    assert f"Ask {ANA} to remove it" in said
    assert (sorted(shared.iterdir()), markers(shared)) == before
    holder("score", first=become(BO), where=shared)


def test_a_marker_that_this_account_may_not_read_is_doubt(shared, contender):
    hand_written(shared, "judge", ended_pid()).chmod(0o600)
    assert contender(first=become(BO), where=shared).hear().startswith("MarkerUnreadable")


def test_an_account_that_may_not_write_is_told_so(shared, contender):
    shared.chmod(0o755)
    said = contender(first=become(BO), where=shared).hear()
    assert said.startswith("StorageError")
    assert "write access" in said


def test_another_accounts_hidden_process_is_doubt(shared, contender):
    hand_written(shared, "judge", os.getpid())
    inside = machines.after("mount -t proc -o hidepid=2 proc /proc")
    said = contender(first=become(BO), where=shared, inside=inside).hear()
    assert said.startswith("LivenessUnknown")
    assert "that process cannot be read" in said


def test_an_unreadable_parent_folder_does_not_stop_a_claim(shared, holder, contender):
    shared.parent.chmod(0o711)
    holder(first=become(ANA), where=shared)
    (shared / "judge.running").unlink()
    assert "unknown holder" in contender(first=become(BO), where=shared).hear()
