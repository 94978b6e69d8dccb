"""`hold` claims, and is otherwise as if the command had been run by itself."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import onetake
from onetake.testing import live_claim
from tests.claims.support import ended_pid, granted, hand_written, markers, refused
from tests.support.processes import ONETAKE, WINDOWS, cli, linux_only, posix_only, python, until

AREA = Path("area")
HOLD = [*ONETAKE, "hold", "area", "--tool", "judge", "--"]
TOUCH = python("open('ran', 'w').close()")
STAY = "import os, time; print(os.getpid()); time.sleep(300)"


def hold(*command, options=(), **more):
    return cli("hold", AREA, "--tool", "judge", *options, "--", *command, **more)


@pytest.fixture
def adopt():
    """Take charge of a process that is not this one's child, so that the test's end kills it."""
    adopted = []
    yield lambda pid: adopted.append(psutil.Process(int(pid))) or adopted[-1]
    for process in adopted:
        if process.is_running():
            process.kill()


def test_the_command_runs_under_a_claim_that_shows_it():
    options = ["--reads", "a", "--reads", "b", "--writes", "c"]
    done = hold(*ONETAKE, "who", "area", "--json", options=options)
    (seen,) = json.loads(done.stdout)
    assert (seen["state"], seen["reads"], seen["writes"]) == ("live", ["a", "b"], ["c"])
    assert seen["argv"] == [*ONETAKE, "who", "area", "--json"]
    assert (done.stderr, markers(AREA)) == ("", {})


def test_the_tool_is_named_after_the_script():
    Path("judge.py").write_text("import glob; print(*glob.glob('*.running', root_dir='area'))")
    assert cli("hold", AREA, "--", sys.executable, "-u", "judge.py").stdout == "judge.running\n"


@pytest.mark.parametrize("status", [0, 1, 75, 255])
def test_the_exit_status_is_passed_on_and_the_claim_released(status):
    done = hold(*python(f"raise SystemExit({status})"), status=status)
    assert (done.stdout, done.stderr, markers(AREA)) == ("", "", {})


def test_input_output_and_arguments_pass_through_untouched():
    echo = """
        import sys
        sys.stdout.buffer.write(sys.stdin.buffer.read())
        sys.stderr.write(ascii(sys.argv[1:]))
    """
    words, data = ["--", "", "a b", "$HOME", "*", "--wait", '"é"'], bytes(range(256)) * 1000
    done = subprocess.run([*HOLD, *python(echo, *words)], input=data, capture_output=True)
    assert (done.returncode, done.stdout == data, done.stderr.decode()) == (0, True, ascii(words))


def test_a_live_holder_means_75_and_the_command_does_not_start():
    with live_claim(AREA, "judge") as live:
        assert f"pid {live.pid}" in hold(*TOUCH, status=75).stderr
        assert "Gave up" in hold(*TOUCH, options=["--wait", "0.5"], status=75).stderr
    assert not Path("ran").exists()


def test_a_clash_of_paths_means_75_and_names_the_path():
    with live_claim(AREA, "score", reads=["trials"]):
        err = hold(*TOUCH, options=["--writes", "trials/1"], status=75).stderr
    assert "score reads trials" in err


def test_doubt_means_74_and_a_takeover_is_printed():
    AREA.mkdir()
    (AREA / "judge.running").touch()
    assert "judge.running is unreadable" in hold(*TOUCH, status=74).stderr
    assert not Path("ran").exists()
    hand_written(AREA, "judge", ended_pid())
    assert "taking over" in hold(*TOUCH).stderr


def test_with_wait_the_command_starts_after_the_release(spawn):
    with onetake.claim_area(AREA, "judge"):
        child = spawn([*HOLD[:-1], "--wait", "inf", "--", *TOUCH])
        assert "waiting" in child.stderr.readline()
        assert not Path("ran").exists()
    child.finish()
    assert Path("ran").exists()


@posix_only("SIGINT that can be sent to one process")
def test_an_interrupted_wait_means_130(spawn):
    def heed():  # a shell's background jobs ignore it
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with onetake.claim_area(AREA, "judge"):
        child = spawn([*HOLD[:-1], "--wait", "inf", "--", *TOUCH], preexec_fn=heed)
        child.stderr.readline()
        child.send_signal(signal.SIGINT)
        assert child.finish(130)[1] == "onetake: interrupted\n"


def test_a_command_that_claims_again_is_told_why_and_does_not_wait():
    err = hold(*HOLD[:-1], "--wait", "inf", "--", *TOUCH, status=75).stderr
    assert "this command itself runs under" in err


@pytest.mark.parametrize(
    "words",
    [
        ["area"],
        ["area", "--"],
        ["area", "true"],
        ["area", "--wait", "-1", "--", "true"],
        ["area", "--wait", "nan", "--", "true"],
        ["area", "--reads", "../x", "--", "true"],
        ["area", "--tool", "a/b", "--", "true"],
        ["area", "--", "./"],
    ],
    ids=" ".join,
)
def test_bad_usage_means_2_and_nothing_is_made(words):
    assert "Traceback" not in cli("hold", *words, status=2).stderr
    assert os.listdir() == []


def test_a_missing_command_means_127():
    assert "command not found" in hold("no-such-command-here", status=127).stderr
    assert markers(AREA) == {}


@posix_only("execute permission")
def test_a_file_that_may_not_be_run_means_126_and_a_plain_script_runs():
    Path("script").write_text('echo "got $1"')
    assert "Permission denied" in hold("./script", status=126).stderr
    Path("script").chmod(0o755)
    assert hold("./script", "a b").stdout == "got a b\n"


@posix_only("such signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGINT", "SIGQUIT", "SIGUSR1", "SIGUSR2"])
def test_a_signal_reaches_the_command_which_keeps_the_claim_while_it_tidies_up(spawn, name):
    command = f"""
        import signal, sys
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.{name}])
        print("ready")
        print(signal.sigwait([signal.{name}]).name)
        input()
        sys.exit(7)
    """
    child = spawn([*HOLD, *python(command)])
    child.hear()
    child.send_signal(signal.Signals[name])
    assert child.hear() == name
    assert onetake.holders(AREA)[0].state == "live"
    child.say()
    child.finish(7)
    assert markers(AREA) == {}


@posix_only("such signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL", "SIGPIPE"])
def test_a_command_that_dies_of_a_signal_means_128_plus_its_number(name):
    hold("sh", "-c", f"kill -{name[3:]} $$", status=128 + signal.Signals[name])
    assert markers(AREA) == {}


@linux_only("signal masks in /proc")
def test_the_command_starts_with_the_signals_environment_and_descriptors_that_hold_was_given():
    def as_given(*wrapper):
        script = 'trap "" HUP; exec 3>log; "$@" grep -E "SigBlk|SigIgn" /proc/self/status; "$@" env'
        script += '; "$@" sh -c "echo three >&3"; cat log'
        env = {"PATH": os.defpath, "PYTHONDONTWRITEBYTECODE": "1", "ODD": "\udcff"}  # as under cron
        env["PYTHONPATH"] = os.environ.get("PYTHONPATH", "")
        out = subprocess.check_output(["sh", "-c", script, "sh", *wrapper], env=env)
        blocked, ignored, *rest = out.splitlines()
        ordinary = [int(line.split()[1], 16) % 2**31 for line in (blocked, ignored)]
        return ordinary, sorted(line for line in rest if not line.startswith(b"ONETAKE_CLAIMS="))

    assert as_given(*HOLD) == as_given()


@posix_only("inherited locks")
@pytest.mark.parametrize("locks", ["kept", "closed"])
def test_no_second_run_starts_beside_the_command_of_a_killed_hold(spawn, adopt, locks):
    closing = "import os; os.closerange(3, 1000); " * (locks == "closed")
    child = spawn([*HOLD, *python(closing + STAY)])
    command = adopt(child.hear())
    until(lambda: onetake.holders(AREA)[0].child)
    child.crash()
    assert f"command's pid {command.pid}" in refused(AREA)
    assert (onetake.holders(AREA)[0].reason == "its lock is held") == (locks == "kept")
    command.kill()
    assert granted(AREA, wait=60).took_over.pid == child.pid


@linux_only("anchors")
def test_the_command_of_a_killed_hold_outlasts_the_deletion_of_its_marker(spawn, adopt):
    child = spawn([*HOLD, *python(STAY)])
    adopt(child.hear())
    child.crash()
    (AREA / "judge.running").unlink()
    refused(AREA)


@pytest.mark.skipif(not WINDOWS, reason="only Windows ends the command with its wrapper")
def test_killing_hold_kills_its_command(spawn, adopt):
    child = spawn([*HOLD, *python(STAY)])
    command = adopt(child.hear())
    child.crash()
    granted(AREA, wait=60)
    until(lambda: not command.is_running())


def test_a_daemon_that_the_command_leaves_behind_holds_nothing(adopt):
    leave = f"""
        import subprocess as s
        daemon = s.Popen({python(STAY)!r}, stdout=s.PIPE, stderr=s.DEVNULL, close_fds={WINDOWS})
        print(int(daemon.stdout.readline()))
    """
    pid = int(hold(*python(leave)).stdout)
    assert WINDOWS or adopt(pid).is_running()  # there it ends with the job
    assert granted(AREA).took_over is None


def test_the_command_may_delete_the_rest_of_the_area_and_is_not_displaced():
    (AREA / "old").mkdir(parents=True)
    command = """
        import shutil, sys, onetake
        shutil.rmtree("area", ignore_errors=True)
        try:
            onetake.claim_area("area", "judge")
        except onetake.AreaHeld:
            print("refused")
    """
    done = hold(*python(command))
    assert sys.platform == "darwin" or done.stdout == "refused\n"
    assert (done.stderr, markers(AREA)) == ("", {})


def test_for_cron_a_busy_area_can_be_silent_and_have_another_status():
    words = ["hold", "area", "--tool", "judge", "--busy-status", "0"]
    with onetake.claim_area("area", "judge"):
        loud = cli(*words, "--", "unused")
        quiet = cli(*words, "--quiet", "--wait", "0.01", "--", "unused")
    assert ("already running" in loud.stderr, quiet.stdout + quiet.stderr) == (True, "")
    Path("area/judge.running").write_text("?")
    assert "unreadable" in cli(*words, "--quiet", "--", "unused", status=74).stderr
    cli("hold", "area", "--busy-status", "256", "--", "unused", status=2)


def test_hold_does_not_load_shutil_to_parse_its_options(spawn):
    code = """
        import sys
        sys.modules.pop("shutil", None)
        from onetake.cli import parse
        parse(["hold", "area", "--", "true"])
        print("shutil" in sys.modules)
    """
    assert spawn(python(code)).finish()[0].split() == ["False"]
