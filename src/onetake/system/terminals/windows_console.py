"""Copying a command's output to a console, on which a person also types."""

import sys

assert sys.platform == "win32"

import codecs
import contextlib
import ctypes
import msvcrt
from ctypes import wintypes

_kernel32 = ctypes.WinDLL("kernel32")


class Screen:
    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._left_at = _cursor()

    def show(self, output: bytes) -> None:
        # Bytes written straight to a console would be read in its legacy code page.
        with contextlib.suppress(OSError):
            print(self._decoder.decode(output), end="", flush=True)
        self._left_at = _cursor()

    def enter_was_pressed(self) -> bool:
        """Whether the console's own echo has ended the line since the last output."""
        column, row = _cursor()
        return column == 0 and (column, row) != self._left_at


def _cursor() -> tuple[int, int]:
    info = (wintypes.SHORT * 11)()  # CONSOLE_SCREEN_BUFFER_INFO: a size, the cursor, and more
    _kernel32.GetConsoleScreenBufferInfo(wintypes.HANDLE(msvcrt.get_osfhandle(1)), info)
    return info[2], info[3]
