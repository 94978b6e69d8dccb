"""A pseudo-terminal that passes for our own terminal."""

import sys

assert sys.platform != "win32"

import atexit
import contextlib
import os
import re
import select
import termios
import threading
import tty
from collections.abc import Callable, Iterator

_RESIZE_S = 0.2  # only the main thread could be told of a new size, and this is not it
_KEPT_BYTES = 4096
_READS_TO_EMPTY = 32  # a terminal's buffer

Show = Callable[[bytes], None]


@contextlib.contextmanager
def relayed_terminal(show: Show, show_errors: Show, *, note: Show) -> Iterator[tuple[int, int]]:
    """A new terminal that gets our keys, and whose output goes to `show`; and one for stderr.

    On one terminal, nothing would tell a score from what stderr says after it. `note` adds to the
    transcript alone.
    """
    modes = termios.tcgetattr(0)
    with contextlib.ExitStack() as stack:
        (master, slave), (errors, for_errors) = os.openpty(), os.openpty()
        woken, wake = os.pipe()
        for fd in (master, slave, errors, for_errors, woken, wake):
            stack.callback(os.close, fd)
        for fd in (slave, for_errors):
            termios.tcsetattr(fd, termios.TCSANOW, modes)
        relay = _Relay({master: show, errors: show_errors})
        stack.callback(_restore, modes)
        atexit.register(_restore, modes)  # a second Ctrl-C does not wait for this thread
        stack.callback(atexit.unregister, _restore)
        _pass_keys_through()
        thread = threading.Thread(target=relay.run, args=(woken,), daemon=True)
        thread.start()
        try:
            yield slave, for_errors
        finally:
            os.write(wake, b".")
            thread.join()
            if relay.ended_on_an_echo():  # or a typed number would pass for the score
                note(b"\n(nothing was printed after the last input)\n")


def _pass_keys_through() -> None:
    """Raw mode, except that Ctrl-C still reaches us: it aborts, whatever the command would do."""
    tty.setraw(0, termios.TCSANOW)
    modes = termios.tcgetattr(0)
    modes[tty.LFLAG] |= termios.ISIG
    disabled = os.fpathconf(0, "PC_VDISABLE")
    modes[tty.CC][termios.VSUSP] = modes[tty.CC][termios.VQUIT] = disabled
    termios.tcsetattr(0, termios.TCSANOW, modes)


def _restore(modes: "termios._AttrReturn") -> None:
    with contextlib.suppress(termios.error):  # the window was closed
        termios.tcsetattr(0, termios.TCSANOW, modes)


class _Relay:
    def __init__(self, shows: dict[int, Show]) -> None:
        self._master, self._errors = self._shows = shows
        self._errors_mode = termios.tcgetattr(self._errors)[tty.LFLAG]
        self._size = (0, 0)
        self._typed = b""
        self._last_keys = b""
        self._since_keys = b""
        for fd in shows:
            os.set_blocking(fd, False)  # a command that reads nothing must not stall its output
        self._follow_size()

    def run(self, woken: int) -> None:
        sources, unsent = [0, *self._shows, woken], b""
        while True:
            sinks = [self._reader()] if unsent else []
            ready, writable, _ = select.select(sources, sinks, [], _RESIZE_S)
            self._follow_size()
            while self._pass_output() and woken in ready:
                pass
            if woken in ready:
                return
            if writable:
                with contextlib.suppress(OSError):
                    unsent = unsent[os.write(writable[0], unsent) :]
            if 0 in ready:
                if keys := _read(0):
                    unsent += keys
                    self._typed = (self._typed + keys)[-_KEPT_BYTES:]
                    self._last_keys, self._since_keys = keys, b""
                else:
                    sources.remove(0)

    def ended_on_an_echo(self) -> bool:
        """Whether the last thing on the screen is a line that was typed, or was being typed."""
        if not self._typed.endswith((b"\r", b"\n")):
            return bool(self._last_keys) and self._since_keys == self._last_keys
        last_line = re.split(rb"[\r\n]", self._typed[:-1])[-1]
        return bool(last_line.strip()) and self._since_keys.split() == self._last_keys.split()

    def _reader(self) -> int:
        """A pager reads its keys from stderr, and changes that terminal's mode to do so."""
        is_read = termios.tcgetattr(self._errors)[tty.LFLAG] != self._errors_mode
        return self._errors if is_read else self._master

    def _pass_output(self) -> bool:
        """What stderr says, such as a prompt, is shown after all that stdout said before it."""
        said = _read(self._errors)
        for _ in range(_READS_TO_EMPTY if said else 1):
            if not (output := _read(self._master)):
                break
            self._shows[self._master](output)
            self._since_keys = (self._since_keys + output)[-_KEPT_BYTES:]
        self._shows[self._errors](said)
        return bool(output or said)

    def _follow_size(self) -> None:
        with contextlib.suppress(termios.error):
            if (size := termios.tcgetwinsize(1)) != self._size:
                for fd in self._shows:
                    termios.tcsetwinsize(fd, size)
                self._size = size


def _read(fd: int) -> bytes:
    try:
        return os.read(fd, 1 << 16)
    except OSError:
        return b""
