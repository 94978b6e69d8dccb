"""Copying a command's output to a file, so that a failed write is known to us."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator

_DRAIN_S = 2.0  # a process that left its group may keep the output open for ever


class OutputFile:
    """A new file. Writing never raises: the first error is kept in `failure`."""

    def __init__(self, path: str) -> None:
        self._file = open(path, "wb", buffering=0)  # noqa: SIM115
        self._lock = threading.Lock()  # a copying thread may outlast the file
        self.failure: OSError | None = None

    def fileno(self) -> int:
        return self._file.fileno()

    def write(self, output: bytes) -> None:
        with self._lock:
            try:
                while output and not self._file.closed:
                    output = output[self._file.write(output) :]
            except OSError as error:
                self.failure = self.failure or error

    def close(self) -> None:
        with self._lock:
            try:
                self._file.close()
            except OSError as error:  # NFS reports a full disk only now
                self.failure = self.failure or error


@contextlib.contextmanager
def piped(pass_on: Callable[[bytes], None]) -> Iterator[int]:
    """The write end of a pipe whose content goes to `pass_on`, in another thread."""
    reading, writing = os.pipe()
    busy = threading.Event()

    def copy() -> None:
        while output := os.read(reading, 1 << 16):
            busy.set()
            pass_on(output)
            busy.clear()
        os.close(reading)

    copier = threading.Thread(target=copy, daemon=True)
    copier.start()
    try:
        yield writing
    finally:
        os.close(writing)
        copier.join(_DRAIN_S)
        while busy.is_set() and copier.is_alive():  # a slow screen or disk: the score is to come
            copier.join(_DRAIN_S)
