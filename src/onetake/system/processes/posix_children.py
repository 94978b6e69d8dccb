"""Each child leads a session of its own, and a guardian kills them if this process dies."""

import sys

assert sys.platform != "win32"

import os
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial

from onetake.system.processes import guardian

_MARK_VARIABLE = "ONETAKE_MARK"

# Popen could only do this in a preexec_fn, which can deadlock in a process that has threads.
_TAKE_TERMINAL = """
import fcntl, os, signal, sys, termios
fcntl.ioctl(0, termios.TIOCSCTTY)
for signum in signal.SIGPIPE, signal.SIGXFSZ:
    signal.signal(signum, signal.SIG_DFL)
try:
    os.execvp(sys.argv[1], sys.argv[1:])
except OSError as error:
    print(sys.argv[1], error.strerror, sep=": ", file=sys.stderr)
    sys.exit(127)
"""


class Child:
    """A command and all that it starts."""

    def __init__(
        self, process: subprocess.Popen[bytes], forget: Callable[[], None], grace_s: float
    ) -> None:
        self._process = process
        self._grace_s = grace_s
        self._forget = forget
        self._stopping = threading.Lock()
        self._killer: threading.Timer | None = None

    def wait(self) -> int:
        """The command's exit status, once it has ended and its leftovers have been killed."""
        status, group = self._process.wait(), self._process.pid
        with self._stopping:
            killer = self._killer
        if killer:
            # A shell dies at once; the program that it ran may need the rest of the grace.
            while killer.is_alive() and guardian.group_runs(group):
                time.sleep(0.01)
            killer.cancel()
        guardian.kill_groups([group])
        self._forget()
        return status

    def stop(self, *, interrupt: bool) -> bool:
        """Send SIGTERM, or SIGINT, and kill all shortly after. False if it has already ended."""
        group = self._process.pid
        with self._stopping:
            if self._has_ended():
                return False
            if self._killer is None:
                self._killer = threading.Timer(self._grace_s, guardian.kill_groups, [[group]])
                self._killer.daemon = True
                self._killer.start()
                guardian.signal_group(group, signal.SIGINT if interrupt else signal.SIGTERM)
        return True

    def _has_ended(self) -> bool:
        """Ask the kernel: when a suspended runner resumes, a timer may wake before `wait` does."""
        if self._process.returncode is not None:
            return True
        if sys.platform == "darwin":  # its Python has no waitid before 3.13
            return not guardian.signal_group(self._process.pid, 0)
        else:  # noqa: RET505 - mypy skips a branch by platform, but not what follows one
            try:
                looking = os.WEXITED | os.WNOHANG | os.WNOWAIT
                return os.waitid(os.P_PID, self._process.pid, looking) is not None
            except ChildProcessError:
                return True


class Children:
    """Made in the main thread, it starts children from any thread."""

    def __init__(self, lifeline: int | None, grace_s: float = 2.0) -> None:
        self._grace_s = grace_s  # for a command that was asked to stop to save what it has
        if signal.getsignal(signal.SIGCHLD) == signal.SIG_IGN:
            # Some launchers leave it so. Exit statuses would be lost, and every one read as 0.
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        self._shared = () if lifeline is None else (lifeline,)
        # Done for each child, these two would be a good part of a short command's cost.
        self._inherited = dict(os.environb)
        self._find = lru_cache(shutil.which)
        self._telling = threading.Lock()
        self._lines: dict[str, str] = {}  # the latest message about each child that may be alive
        self._closed = False
        self._post_guardian()

    def start(
        self,
        argv: Sequence[str],
        variables: Mapping[str, str],
        streams: tuple[int | None, int | None, int | None],
        *,
        take_terminal: bool = False,
    ) -> Child:
        """Run `argv` without a shell, with `variables` added to our environment.

        With `take_terminal`, its stdin is a terminal for it to control.
        """
        if take_terminal:
            argv = [sys.executable, "-I", "-S", "-c", _TAKE_TERMINAL, *argv]
        mark = os.urandom(8).hex()
        added = {**variables, _MARK_VARIABLE: mark}
        env = self._inherited | {name.encode(): os.fsencode(text) for name, text in added.items()}
        forget = partial(self._tell, "-", mark)
        self._tell("?", mark)  # we could be killed after the fork and before we know the pid
        try:
            process = subprocess.Popen(
                argv,
                executable=self._find(argv[0]),
                env=env,
                stdin=streams[0],
                stdout=streams[1],
                stderr=streams[2],
                start_new_session=True,
            )
        except BaseException:
            forget()
            raise
        try:
            self._tell("+", mark, str(process.pid))
        except BaseException:
            guardian.kill_groups([process.pid])
            process.wait()
            raise
        return Child(process, forget, self._grace_s)

    def close(self) -> None:
        """Kill whatever is left, and wait until it is gone."""
        with self._telling:
            if self._closed:
                return
            self._closed = True
            os.close(self._pipe)
            if not self._lines:
                self._guardian.kill()
        self._guardian.wait()

    def _post_guardian(self) -> None:
        reading, writing = os.pipe()
        try:
            self._guardian = subprocess.Popen(
                [sys.executable, "-P", guardian.__file__],
                stdin=reading,
                stdout=subprocess.DEVNULL,
                pass_fds=self._shared,
                start_new_session=True,
            )
        except BaseException:
            os.close(writing)
            raise
        finally:
            os.close(reading)
        self._pipe = writing

    def _tell(self, step: str, mark: str, pid: str = "") -> None:
        line = f"{step} {mark} {pid}\n"
        with self._telling:
            if step == "-":
                self._lines.pop(mark, None)
            elif self._closed:
                raise ChildProcessError("the run is over")
            else:
                self._lines[mark] = line
            if not self._closed:
                self._send(line)

    def _send(self, line: str) -> None:
        try:
            os.write(self._pipe, line.encode())
        except BrokenPipeError:  # someone killed the guardian
            broken, dead = self._pipe, self._guardian
            self._post_guardian()
            os.close(broken)
            dead.wait()
            os.write(self._pipe, "".join(self._lines.values()).encode())


def describe_status(status: int) -> str:
    """`exit status 3`, or `killed by SIGSEGV`."""
    if status >= 0:
        return f"exit status {status}"
    try:
        return f"killed by {signal.Signals(-status).name}"
    except ValueError:
        return f"killed by signal {-status}"
