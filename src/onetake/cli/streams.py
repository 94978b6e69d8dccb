"""The standard streams, in whatever state a shell or a launcher left them."""

import errno
import io
import os
import sys

TYPE_CHECKING = False  # importing typing would slow `hold` down
if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class _PipeOnWindows(io.FileIO):
    """Windows' C runtime reports a pipe that nobody reads as EINVAL."""

    def write(self, data: "ReadableBuffer", /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno == errno.EINVAL:
                raise BrokenPipeError(errno.EPIPE, "Broken pipe") from None
            raise


def prepare_streams() -> None:
    """Discard output to a closed stdout, and have a closed pipe raise `BrokenPipeError`."""
    # Or the next file to be opened would become a closed stream. Children do not inherit these.
    while (null := os.open(os.devnull, os.O_WRONLY)) <= 2:
        pass
    os.close(null)
    if sys.stdout is None:
        sys.stdout = open(os.devnull, "w", encoding="utf-8")  # noqa: SIM115
    elif sys.platform == "win32" and not sys.stdout.isatty():
        given = sys.stdout
        if given is sys.__stdout__ and isinstance(given, io.TextIOWrapper):
            pipe = io.BufferedWriter(_PipeOnWindows(given.fileno(), "w", closefd=False))
            sys.stdout = io.TextIOWrapper(pipe, given.encoding, line_buffering=given.write_through)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a legacy console lacks most characters


def flush_stdout() -> None:
    """If this fails, what is left is discarded, so that Python's exit does not try again."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise
