"""A person at a real pseudo-terminal."""

import contextlib
import os
import select
import subprocess
import sys

LOGIN = "import os, sys; os.login_tty(os.dup(0)); os.execv(sys.argv[1], sys.argv[1:])"


class Screen:
    def __init__(self, command):
        import termios

        self._termios = termios
        self._master, slave = os.openpty()
        self.resize(30, 100)
        self._modes = termios.tcgetattr(self._master)
        self._unread = b""
        env = {**os.environ, "TERM": "xterm", "NO_COLOR": "1", "COLUMNS": "100"}
        argv = [sys.executable, "-c", LOGIN, *map(str, command)]
        self.process = subprocess.Popen(argv, stdin=slave, env=env)
        os.close(slave)

    def expect(self, text):
        """Read on, to just after the next place where `text` shows."""
        while text.encode() not in self._unread:
            assert self._read(), f"{text!r} never showed:\n{self._unread.decode()}"
        self._unread = self._unread.partition(text.encode())[2]

    def type(self, keys):
        os.write(self._master, keys.encode())

    def resize(self, rows, columns):
        self._termios.tcsetwinsize(self._master, (rows, columns))

    def finish(self, status=0):
        """Wait for the end, and check that the terminal was left as it was found."""
        while self._read():
            pass
        assert self.process.wait() == status, self._unread.decode()
        assert self._termios.tcgetattr(self._master) == self._modes

    def hang_up(self):
        if self._master is not None:
            os.close(self._master)
            self._master = None
        self.process.wait()

    def _read(self):
        assert select.select([self._master], [], [], 60)[0], self._unread.decode()
        try:
            output = os.read(self._master, 4096)
        except OSError:  # Linux, once the other side is closed
            return False
        self._unread += output
        return bool(output)


@contextlib.contextmanager
def on_terminal(command):
    screen = Screen(command)
    try:
        yield screen
    finally:
        screen.process.kill()
        screen.hang_up()
