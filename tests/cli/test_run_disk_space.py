"""Output that the disk could not take never becomes a score."""

import subprocess
from pathlib import Path

import pytest

from tests.runner.support import ends, history, make, run, runner
from tests.runner.terminal import on_terminal
from tests.support.machines import small_disk
from tests.support.processes import linux_only, posix_only, python

# A program that ignores failed writes, as most C programs do.
CARELESS = """
def write(target, text):
    try:
        fd = target if isinstance(target, int) else os.open(target, os.O_WRONLY | os.O_CREAT)
        os.write(fd, text.encode())
        os.close(fd) if fd > 2 else None
    except OSError:
        pass
scratch = env["ONETAKE_DIR"] + "/scratch"
def fill():
    write(scratch, "x" * 300_000)
def free():
    os.unlink(scratch)
"""
FLOOD = "write(1, '0.1\\n' * 100_000); write(1, '0.987654\\n')"
LOST_RESULT = "print(0.1); await_output(); {}; write(env['ONETAKE_RESULT'], '0.987654')"
AWAIT_OUTPUT = """
def await_output():
    while not os.path.getsize(env["ONETAKE_DIR"] + "/stdout"):
        time.sleep(0.01)
"""


@pytest.fixture
def disk(tmp_path):
    make("results", ["a"])
    with small_disk(tmp_path / "disk", 256) as point:
        yield point


def fails(code, *options, reason="No space left on device"):
    run("results", CARELESS + AWAIT_OUTPUT + code, "--output", "disk", *options, status=1)
    [attempt] = history("results")
    assert attempt.status == "error"
    assert reason in attempt.reason


@pytest.mark.parametrize("jobs", [1, 100])
@pytest.mark.parametrize(
    ("mode", "code"),
    [
        ("output", FLOOD),
        ("none", FLOOD),
        ("exit", "print('passed\\n' * 100_000)"),
        ("exit", "print('passed\\n' * 100_000, file=sys.stderr)"),
        ("exit", "fill(); give('passed')"),
        ("output", LOST_RESULT.format("fill()")),
    ],
)
def test_a_full_output_disk_is_an_error_in_every_mode(disk, mode, code, jobs):
    fails(code, "--score", mode, "-j", jobs)


def test_a_disk_with_no_inodes_left_does_not_make_stdout_the_score(disk):
    subprocess.run(["mount", "-o", "remount,nr_inodes=20", disk], check=True)
    fails(LOST_RESULT.format("[write(scratch + str(n), '') for n in range(20)]"))


def test_output_lost_before_space_was_freed_again_is_an_error(disk):
    fails("fill(); write(1, '0.1\\n' * 40_000); free()")


def test_a_result_file_cut_before_space_was_freed_again_is_an_error(disk):
    code = """
write(scratch, "x" * 200_000)
write(env["ONETAKE_RESULT"], json.dumps(dict(log="x" * 100_000, status="error")))
free()
"""
    fails(code, "--score", "exit", reason="a full disk")


def test_a_disk_that_was_full_for_a_while_is_an_error(disk):
    watching = """
import pathlib, sys
from onetake.cli import main
from onetake.runner import disk_space
disk_space._TEST_EVERY_S, test = 0.01, disk_space.write_failure
def write_failure(*args):
    if failure := test(*args):
        pathlib.Path("seen").touch()
    return failure
disk_space.write_failure = write_failure
sys.exit(main())
"""
    code = "fill(); await_file('seen'); os.unlink('seen'); await_file('seen'); free(); print(1)"
    command = runner("results", CARELESS + code, "--output", "disk")[3:]
    assert subprocess.run(python(watching, *command), capture_output=True).returncode == 1
    assert "No space left on device" in history("results")[0].reason


def test_a_whole_result_counts_although_the_disk_then_fills(disk):
    run("results", CARELESS + "give(dict(score=0.987654)); fill()", "--output", "disk")
    assert ends("results") == [("a", "completed", 0.987654)]


def test_all_output_is_kept_on_a_small_disk_that_has_room(disk):
    code = "print('x' * 150_000); print('é', file=sys.stderr); print(0.987654)"
    run("results", code, "--output", "disk")
    assert ends("results") == [("a", "completed", 0.987654)]
    [folder] = disk.glob("default-*")
    assert (folder / "stdout").read_text() == "x" * 150_000 + "\n0.987654\n"
    assert (folder / "stderr").read_text("utf-8") == "é\n"


def test_a_transcript_that_was_cut_short_is_an_error(disk):
    fails("fill(); write(1, '0.1\\n' * 40_000); free()", "--interactive")


def test_a_terminals_transcript_that_was_cut_short_is_an_error(disk):
    command = runner("results", CARELESS + FLOOD, "--interactive", "--output", disk)
    with on_terminal(command) as screen:
        screen.finish(1)
    assert ends("results") == [("a", "error", None)]


@linux_only("prlimit")
def test_a_limit_on_the_size_of_files_is_an_error():
    make("results", ["a"])
    flood = CARELESS + "write(1, '0.1\\n' * 300_000); write(1, '0.987654\\n')"
    done = subprocess.run(
        ["prlimit", "--fsize=1000000", *runner("results", flood)], capture_output=True
    )
    assert done.returncode == 1
    assert "File too large" in history("results")[0].reason


@posix_only("way to remove an open file")
def test_a_command_may_remove_its_own_folder():
    make("results", ["a"])
    run("results", "import shutil; shutil.rmtree(env['ONETAKE_DIR'])", "--score", "exit")
    assert ends("results") == [("a", "completed", 1)]
    assert not list(Path("results/output").glob("default-*"))
