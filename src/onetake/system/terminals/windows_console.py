"""Copying a command's output to a console, on which a person also types."""

import sys

assert sys.platform == "win32"

import codecs
import contextlib
import ctypes
import msvcrt
from collections.abc import Callable
from ctypes import wintypes

_kernel32 = ctypes.WinDLL("kernel32")


class Screen:
    def __init__(self, keep: Callable[[bytes], None]) -> None:
        self._keep = keep
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._left_at = _cursor()

    def show(self, output: bytes) -> None:
        # If the console's own echo has ended the line since the last output, so must the copy.
        # Or a prompt and the score that follows the answer would be one line.
        column, row = _cursor()
        self._keep(b"\n" + output if column == 0 and (column, row) != self._left_at else output)
        # Bytes written straight to a console would be read in its legacy code page.
        with contextlib.suppress(OSError):
            print(self._decoder.decode(output), end="", flush=True)
        self._left_at = _cursor()


def _cursor() -> tuple[int, int]:
    info = (wintypes.SHORT * 11)()  # CONSOLE_SCREEN_BUFFER_INFO: a size, the cursor, and more
    _kernel32.GetConsoleScreenBufferInfo(wintypes.HANDLE(msvcrt.get_osfhandle(1)), info)
    return info[2], info[3]
