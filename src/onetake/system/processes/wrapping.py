"""Running a command as if it stood in this process's place, with its terminal and signals."""

import contextlib
import errno
import os
import signal
import sys
from collections.abc import Callable, Mapping, Sequence

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Self

# Whether what a command leaves running is ended with it
ENDS_DESCENDANTS = sys.platform == "win32"

if sys.platform == "win32":

    class Wrapper:
        """Within its block, Ctrl-C is left to the command, which shares the console."""

        def __enter__(self) -> "Self":
            interrupts = (signal.SIGINT, signal.SIGBREAK)
            self._handlers = {each: signal.signal(each, lambda *_: None) for each in interrupts}
            return self

        def __exit__(self, *_: object) -> None:
            for each, handler in self._handlers.items():
                signal.signal(each, handler)

        def run(
            self,
            argv: Sequence[str],
            locks: Sequence[int],
            variables: Mapping[str, str],
            started: Callable[[int], None],
        ) -> int:
            """The command's exit status. It cannot inherit locks, so it dies with this process."""
            from onetake.system.processes.windows_children import Job

            with contextlib.closing(Job()) as job:
                process = self._process = job.start(argv, variables)
                started(process.pid)  # recorded, since it briefly outlives a kill of this process
                status = process.wait()
            return status - 2**32 if status >= 2**31 else status  # `sys.exit` takes a signed one

        def stop(self) -> None:
            """End the command that has started. For any thread, within the block."""
            with contextlib.suppress(OSError):  # it has just ended
                self._process.kill()

else:
    import fcntl

    _FROM_KEYBOARD = {signal.SIGINT, signal.SIGQUIT, signal.SIGWINCH}
    _RELAYED = {signal.SIGHUP, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM}
    _AWAITED = {signal.SIGCHLD, *_RELAYED, *_FROM_KEYBOARD}
    _IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)
    _CLEAR_OF_SCRIPTS = 100  # a script's `exec 3>log` would close a lock that was left at 3

    class Wrapper:
        """Within its block, signals are kept for the command and do not end this process."""

        def __enter__(self) -> "Self":
            # While SIGCHLD is ignored, the kernel throws it away, and the exit status with it.
            self._on_child = signal.signal(signal.SIGCHLD, lambda *_: None)
            self._ctrl_c = self._died_of_interrupt = False
            self._mask = signal.pthread_sigmask(signal.SIG_BLOCK, _AWAITED)
            return self

        def __exit__(self, *_: object) -> None:
            while signal.sigpending() & _AWAITED:  # meant for a command that has ended
                self._signal_to_relay()
            signal.signal(signal.SIGCHLD, self._on_child)
            signal.pthread_sigmask(signal.SIG_SETMASK, self._mask)
            # A shell leaves its loop or script only if its child died of the Ctrl-C. A session's
            # leader has no shell above it on that terminal.
            if self._ctrl_c and self._died_of_interrupt and os.getsid(0) != os.getpid():
                signal.signal(signal.SIGINT, signal.SIG_DFL)
                signal.raise_signal(signal.SIGINT)

        def run(
            self,
            argv: Sequence[str],
            locks: Sequence[int],
            variables: Mapping[str, str],
            started: Callable[[int], None],
        ) -> int:
            """The command's exit status, as a shell gives it.

            The command inherits the descriptors in `locks`, so killing this process frees nothing.
            """
            with contextlib.ExitStack() as copies:
                for fd in locks:
                    copies.callback(os.close, _inheritable_copy(fd))
                pid = self._spawn(argv, {**_environment_as_given(), **variables})
            started(pid)
            while not (ended := os.waitpid(pid, os.WNOHANG))[0]:
                if number := self._signal_to_relay():
                    with contextlib.suppress(PermissionError):  # it became another account's
                        os.kill(pid, number)
            status = os.waitstatus_to_exitcode(ended[1])
            self._died_of_interrupt = status == -signal.SIGINT
            return status if status >= 0 else 128 - status

        def stop(self) -> None:
            """Send SIGTERM to the command that has started. For any thread, within the block."""
            os.kill(os.getpid(), signal.SIGTERM)  # `run` relays it, and never to a reused pid

        def _signal_to_relay(self) -> int | None:
            """Sleep until a signal comes, and return it if the command has not had it too."""
            number, from_terminal = _next_signal()
            if number in _FROM_KEYBOARD and from_terminal:
                self._ctrl_c |= number == signal.SIGINT
                return None
            return None if number == signal.SIGCHLD else number

        def _spawn(self, argv: Sequence[str], env: Mapping[str, str]) -> int:
            env = {name: value for name, value in env.items() if name}
            try:
                return os.posix_spawnp(
                    argv[0], list(argv), env, setsigmask=self._mask, setsigdef=_IGNORED_BY_PYTHON
                )
            except OSError as error:
                if error.errno != errno.ENOEXEC:
                    raise
            # A script with no #! line, which a shell and flock(1) would run.
            return self._spawn(["/bin/sh", "-c", 'exec "$0" "$@"', *argv], env)

    def _inheritable_copy(fd: int) -> int:
        try:
            return fcntl.fcntl(fd, fcntl.F_DUPFD, _CLEAR_OF_SCRIPTS)
        except OSError:  # a low limit on open files
            return fcntl.fcntl(fd, fcntl.F_DUPFD, 10)

    def _environment_as_given() -> dict[str, str]:
        """In the C locale, as under cron, Python sets LC_CTYPE for itself. Linux shows that."""
        env = dict(os.environ)
        with contextlib.suppress(OSError), open("/proc/self/environ", "rb") as file:
            given = dict(each.partition("=")[::2] for each in os.fsdecode(file.read()).split("\0"))
            env.pop("LC_CTYPE", None)
            if "LC_CTYPE" in given:
                env["LC_CTYPE"] = given["LC_CTYPE"]
        return env

    def _next_signal() -> tuple[int, bool]:
        """Sleep until a signal comes. Return it, and whether the terminal sent it."""
        if sys.platform == "darwin":  # which does not say who sent it
            return signal.sigwait(_AWAITED), _in_foreground()
        info = signal.sigwaitinfo(_AWAITED)
        return info.si_signo, info.si_code > 0

    def _in_foreground() -> bool:
        try:
            with open("/dev/tty", "rb", buffering=0) as terminal:
                return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
        except OSError:
            return False
