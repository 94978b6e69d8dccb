"""Lending our terminal to a command, and keeping a copy of what it prints."""

import contextlib
import os
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

_DRAIN_S = 2.0  # a process that left its group may keep the output open for ever


class Loan(NamedTuple):
    """A command's stdin, stdout and stderr (None: ours), and what it needs in order to use them."""

    streams: tuple[int | None, int | None, int | None]
    new_terminal: bool = False
    variables: Mapping[str, str] = {}


if sys.platform == "win32":
    # Into a pipe, Python would hold its output back, and fail on most characters.
    _AS_ON_A_CONSOLE = {"PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8"}

    @contextlib.contextmanager
    def lend_terminal(transcript: int, *, need_transcript: bool) -> Iterator[Loan]:
        """Streams for one command. A console cannot be both lent and copied to `transcript`."""
        from onetake.system.windows_console import Screen

        screen = Screen()

        def on_console(transcript: int, output: bytes) -> None:
            # Or a prompt and the score that follows the answer would be one line.
            _write(transcript, b"\n" + output if screen.enter_was_pressed() else output)
            screen.show(output)

        if not os.isatty(1):
            with _piped(_show_and_keep, transcript) as pipe:
                yield Loan((None, pipe, None))
        elif need_transcript:
            with _piped(on_console, transcript) as pipe:
                yield Loan((None, pipe, None), variables=_AS_ON_A_CONSOLE)
        else:
            yield Loan((None, None, None))

else:

    @contextlib.contextmanager
    def lend_terminal(transcript: int, *, need_transcript: bool) -> Iterator[Loan]:
        """Streams for one command. What it prints is shown, and written to `transcript` too."""
        if os.isatty(0) and os.isatty(1):
            from onetake.system.posix_terminal import relayed_terminal

            with relayed_terminal(partial(_show_and_keep, transcript), transcript) as pty:
                yield Loan((pty, pty, pty), new_terminal=True)
        else:
            with _piped(_show_and_keep, transcript) as pipe:
                yield Loan((None, pipe, None))


@contextlib.contextmanager
def _piped(pass_on: Callable[[int, bytes], None], transcript: int) -> Iterator[int]:
    """A pipe whose content goes to `pass_on`, with a descriptor of the transcript."""
    reading, writing = os.pipe()
    own_transcript = os.dup(transcript)  # the thread may outlast the block

    def copy() -> None:
        while output := os.read(reading, 1 << 16):
            pass_on(own_transcript, output)
        os.close(reading)
        os.close(own_transcript)

    copier = threading.Thread(target=copy, daemon=True)
    copier.start()
    try:
        yield writing
    finally:
        os.close(writing)
        copier.join(_DRAIN_S)


def _show_and_keep(transcript: int, output: bytes) -> None:
    _write(transcript, output)
    _write(1, output)


def _write(fd: int, output: bytes) -> None:
    with contextlib.suppress(OSError):  # the game goes on without its screen, or its copy
        while output:
            output = output[os.write(fd, output) :]
