"""Lending our terminal to a command, and keeping a copy of what it prints."""

import contextlib
import os
import sys
from collections.abc import Iterator, Mapping
from functools import partial
from typing import NamedTuple

from onetake.system.processes.capture import OutputFile, piped


class Loan(NamedTuple):
    """A command's stdin, stdout and stderr (None: ours), and what it needs in order to use them."""

    streams: tuple[int | None, int | None, int | None]
    new_terminal: bool = False
    variables: Mapping[str, str] = {}


# Into a pipe, Python would hold its output back, and fail on most characters.
_AS_ON_A_CONSOLE = {"PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8"}


@contextlib.contextmanager
def lend_terminal(
    transcript: OutputFile, errors: OutputFile, *, need_transcript: bool
) -> Iterator[Loan]:
    """Streams for one command. What it prints is shown, and written to these files too."""
    if not os.isatty(1) or not (sys.platform == "win32" or os.isatty(0)):
        with piped(partial(_show_and_keep, transcript)) as pipe:
            yield Loan((None, pipe, None))
    elif sys.platform != "win32":
        from onetake.system.terminals.posix_terminal import relayed_terminal

        shows = (partial(_show_and_keep, file) for file in (transcript, errors))
        with relayed_terminal(*shows, note=transcript.write) as (pty, for_errors):
            yield Loan((pty, pty, for_errors), new_terminal=True)
    elif need_transcript:  # a console cannot be both lent and copied
        from onetake.system.terminals.windows_console import Screen

        with piped(Screen(transcript.write).show) as pipe:
            yield Loan((None, pipe, None), variables=_AS_ON_A_CONSOLE)
    else:
        yield Loan((None, None, None))


def _show_and_keep(transcript: OutputFile, output: bytes) -> None:
    transcript.write(output)
    with contextlib.suppress(OSError):  # the command keeps running if the terminal closes
        while output:
            output = output[os.write(1, output) :]
