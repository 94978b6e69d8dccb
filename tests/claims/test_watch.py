"""`hold` notices that it has lost its claim, as it does when an NFS server drops its lock."""

import os

import psutil
import pytest

import onetake
from tests.claims.support import markers, unlocked_copy
from tests.support.machines import fuse_mount
from tests.support.processes import ONETAKE, posix_only, python, until

pytestmark = posix_only("way to replace an open marker")

STAY = python("import os, sys; print(os.getpid()); sys.stdin.readline()")
LOST_LOCK = """
    import errno, os, sys
    from onetake.cli import main

    def pread(*args, real=os.pread):
        if os.path.exists("partition"):
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        return real(*args)

    os.pread = pread
    sys.exit(main(sys.argv[1:]))
"""


@pytest.fixture
def holding(spawn):
    def start(area, program=ONETAKE):
        child = spawn([*program, "hold", area, "--tool", "judge", "--", *STAY])
        child.command = int(child.hear())
        until(lambda: onetake.holders(area)[0].child)
        return child

    return start


def test_a_hold_that_was_taken_over_stops_its_command_and_leaves_the_new_marker(area, holding):
    child, marker = holding(area), area / "judge.running"
    os.replace(unlocked_copy(marker, area / "draft", id="another", pid=4242), marker)
    theirs = markers(area)
    assert child.wait() == 74
    assert "taken over by pid 4242" in child.finish(74)[1]
    assert not psutil.pid_exists(child.command)
    assert markers(area) == theirs


def test_a_lock_that_the_server_has_dropped_is_reported_once_as_the_command_runs(area, holding):
    child = holding(area, python(LOST_LOCK))
    open("partition", "w").close()
    assert "lost its claim" in child.stderr.readline()
    assert "lost its claim" not in child.finish()[1]


def test_a_marker_that_has_gone_from_a_shared_mount_is_reported(area, holding, tmp_path):
    with fuse_mount(area, tmp_path / "near") as near:
        child = holding(near)
        (near / "judge.running").unlink()
        assert "lost its claim" in child.finish()[1]
