"""Lending our terminal to a command, and keeping a copy of what it prints."""

import contextlib
import os
import sys
import threading
from collections.abc import Iterator
from typing import NamedTuple

_DRAIN_S = 2.0  # a process that left its group may keep the output open for ever


class Loan(NamedTuple):
    """The command's stdin, stdout and stderr (None: ours), and whether they are a new terminal."""

    streams: tuple[int | None, int | None, int | None]
    new_terminal: bool


@contextlib.contextmanager
def lend_terminal(transcript: int, *, need_transcript: bool) -> Iterator[Loan]:
    """Streams for one command. What it prints is shown, and written to `transcript` too.

    A Windows console cannot be both lent and copied, so `need_transcript` chooses.
    """
    if sys.platform == "win32":
        if os.isatty(1) and not need_transcript:
            yield Loan((None, None, None), new_terminal=False)
            return
    elif os.isatty(0) and os.isatty(1):
        from onetake.system.posix_terminal import relayed_terminal

        with relayed_terminal(lambda output: _show_and_keep(output, transcript), transcript) as pty:
            yield Loan((pty, pty, pty), new_terminal=True)
        return
    reading, writing = os.pipe()
    copier = threading.Thread(target=_copy, args=(reading, os.dup(transcript)), daemon=True)
    copier.start()
    try:
        yield Loan((None, writing, None), new_terminal=False)
    finally:
        os.close(writing)
        copier.join(_DRAIN_S)


def _copy(source: int, transcript: int) -> None:
    while output := os.read(source, 1 << 16):
        _show_and_keep(output, transcript)
    os.close(source)
    os.close(transcript)


def _show_and_keep(output: bytes, transcript: int) -> None:
    for target in (transcript, 1):
        rest = output
        with contextlib.suppress(OSError):  # the game goes on without its screen, or its copy
            while rest:
                rest = rest[os.write(target, rest) :]
