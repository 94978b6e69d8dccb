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


@contextlib.contextmanager
def relayed_terminal(show: Callable[[bytes], None], note: Callable[[bytes], None]) -> Iterator[int]:
    """A new terminal that gets our keys, and whose output goes to `show`.

    `note` adds to the transcript alone.
    """
    modes = termios.tcgetattr(0)
    with contextlib.ExitStack() as stack:
        master, slave = os.openpty()
        woken, wake = os.pipe()
        for fd in (master, slave, woken, wake):
            stack.callback(os.close, fd)
        termios.tcsetattr(slave, termios.TCSANOW, modes)
        relay = _Relay(master, show)
        stack.callback(_restore, modes)
        atexit.register(_restore, modes)  # a second Ctrl-C does not wait for this thread
        stack.callback(atexit.unregister, _restore)
        _pass_keys_through()
        thread = threading.Thread(target=relay.run, args=(woken,), daemon=True)
        thread.start()
        try:
            yield slave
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
    def __init__(self, master: int, show: Callable[[bytes], None]) -> None:
        self._master = master
        self._show = show
        self._size = (0, 0)
        self._typed = b""
        self._last_keys = b""
        self._since_keys = b""
        os.set_blocking(master, False)  # a command that reads nothing must not stall its output
        self._follow_size()

    def run(self, woken: int) -> None:
        sources, unsent = [0, self._master, woken], b""
        while True:
            sinks = [self._master] if unsent else []
            ready, writable, _ = select.select(sources, sinks, [], _RESIZE_S)
            self._follow_size()
            if woken in ready:
                while self._pass_output():
                    pass
                return
            if self._master in ready:
                self._pass_output()
            if writable:
                with contextlib.suppress(OSError):
                    unsent = unsent[os.write(self._master, unsent) :]
            if 0 in ready:
                if keys := _read(0):
                    unsent += keys
                    self._typed = (self._typed + keys)[-_KEPT_BYTES:]
                    self._last_keys, self._since_keys = keys, b""
                else:
                    sources.remove(0)

    def ended_on_an_echo(self) -> bool:
        """Whether the last thing on the screen is a line that was typed."""
        last_line = re.split(rb"[\r\n]", self._typed[:-1])[-1]
        echoed = self._since_keys.split() == self._last_keys.split()
        return self._typed.endswith((b"\r", b"\n")) and bool(last_line.strip()) and echoed

    def _pass_output(self) -> bool:
        output = _read(self._master)
        self._show(output)
        self._since_keys = (self._since_keys + output)[-_KEPT_BYTES:]
        return bool(output)

    def _follow_size(self) -> None:
        with contextlib.suppress(termios.error):
            if (size := termios.tcgetwinsize(1)) != self._size:
                termios.tcsetwinsize(self._master, size)
                self._size = size


def _read(fd: int) -> bytes:
    try:
        return os.read(fd, 1 << 16)
    except OSError:
        return b""
