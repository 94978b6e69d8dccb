"""`hold` on a real pseudo-terminal."""

import shlex
import shutil
from pathlib import Path

from tests.claims.support import markers
from tests.runner.terminal import on_terminal
from tests.support.processes import ONETAKE, need, posix_only, python, until

pytestmark = posix_only("pseudo-terminals")

HOLD = [*ONETAKE, "hold", "area", "--tool", "judge", "--"]
# The tests may run as a shell's background job, which ignores Ctrl-C.
HEED = python(
    "import os, signal, sys; signal.signal(2, signal.SIG_DFL); os.execvp(sys.argv[1], sys.argv[1:])"
)


def test_the_command_has_the_terminal_and_sees_it_resized():
    command = """
        import os, signal
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGWINCH])
        print(all(map(os.isatty, range(3))), os.tcgetpgrp(0) == os.getpgrp())
        print("hello", input("name? "))
        signal.sigwait([signal.SIGWINCH])
        print(*os.get_terminal_size())
    """
    with on_terminal([*HOLD, *python(command)]) as screen:
        screen.expect("True True")
        screen.type("ana\n")
        screen.expect("hello ana")
        screen.resize(41, 93)
        screen.expect("93 41")
        screen.finish()


def test_ctrl_c_reaches_the_command_exactly_once_and_it_may_go_on():
    command = """
        import os, signal
        both = [signal.SIGINT, signal.SIGTERM]
        signal.pthread_sigmask(signal.SIG_BLOCK, both)
        os.kill(os.getppid(), signal.SIGSTOP)  # or a second copy could merge with the first
        print("ready")
        signal.sigwait(both)
        os.kill(os.getppid(), signal.SIGCONT)
        os.kill(os.getppid(), signal.SIGTERM)  # which comes back after any second copy
        print("next:", signal.sigwait(both).name)
    """
    with on_terminal([*HEED, *HOLD, *python(command)]) as screen:
        screen.expect("ready")
        screen.type("\x03")
        screen.expect("next: SIGTERM")
        screen.finish()


def test_ctrl_c_that_ends_the_command_means_130_and_releases():
    with on_terminal([*HEED, *HOLD, "sh", "-c", "echo ready; exec cat"]) as screen:
        screen.expect("ready")
        screen.type("\x03")
        screen.finish(130)
    assert markers(Path("area")) == {}


def test_ctrl_c_stops_a_shells_loop_as_it_would_without_hold():
    need(shutil.which("bash"), "bash")
    held = shlex.join(
        [*HOLD, *python("import signal; signal.signal(2, signal.SIG_DFL); input('ready')")]
    )
    with on_terminal([*HEED, "bash", "-c", f"for n in 1; do {held}; done; exit 9"]) as screen:
        screen.expect("ready")
        screen.type("\x03")
        screen.finish(-2)
    assert markers(Path("area")) == {}


def test_ctrl_z_and_fg_work_and_the_claim_is_kept_meanwhile():
    need(shutil.which("bash"), "bash")
    held = shlex.join([*HOLD, *python("print('got', input('ready'))")])
    script = f"set -m; {held}; {shlex.join(ONETAKE)} who area; echo resuming; fg >/dev/null"
    with on_terminal([shutil.which("bash"), "-c", script]) as screen:
        screen.expect("ready")
        screen.type("\x1a")
        screen.expect("judge: live")
        screen.expect("resuming")
        screen.type("more\n")
        screen.expect("got more")
        screen.finish()


def test_a_closed_terminal_ends_the_command_and_releases():
    with on_terminal([*HOLD, "sh", "-c", "echo ready; exec cat"]) as screen:
        screen.expect("ready")
        screen.hang_up()
    until(lambda: markers(Path("area")) == {})
