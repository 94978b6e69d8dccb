"""LockFileEx on one byte far past any content: a Windows lock forbids reading what it covers."""

import sys

assert sys.platform == "win32"

import ctypes
import msvcrt
from ctypes import wintypes

_FAIL_IMMEDIATELY, _EXCLUSIVE = 1, 2
_ERROR_LOCK_VIOLATION, _ERROR_NOT_LOCKED = 33, 158
_OFFSET_HIGH = 1 << 30


class _Overlapped(ctypes.Structure):
    _fields_ = (
        ("Internal", ctypes.c_void_p),
        ("InternalHigh", ctypes.c_void_p),
        ("Offset", wintypes.DWORD),
        ("OffsetHigh", wintypes.DWORD),
        ("hEvent", wintypes.HANDLE),
    )


_kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel32.LockFileEx.argtypes = (wintypes.HANDLE, *[wintypes.DWORD] * 4, ctypes.c_void_p)
_kernel32.UnlockFileEx.argtypes = (wintypes.HANDLE, *[wintypes.DWORD] * 3, ctypes.c_void_p)


def lock_descriptor(fd: int, *, shared: bool, block: bool) -> bool:
    flags = (0 if shared else _EXCLUSIVE) | (0 if block else _FAIL_IMMEDIATELY)
    where = ctypes.byref(_Overlapped(OffsetHigh=_OFFSET_HIGH))
    if _kernel32.LockFileEx(msvcrt.get_osfhandle(fd), flags, 0, 1, 0, where):
        return True
    if ctypes.get_last_error() == _ERROR_LOCK_VIOLATION:
        return False
    raise ctypes.WinError(ctypes.get_last_error())


def unlock_descriptor(fd: int) -> None:
    where = ctypes.byref(_Overlapped(OffsetHigh=_OFFSET_HIGH))
    unlocked = _kernel32.UnlockFileEx(msvcrt.get_osfhandle(fd), 0, 1, 0, where)
    if not unlocked and ctypes.get_last_error() != _ERROR_NOT_LOCKED:
        raise ctypes.WinError(ctypes.get_last_error())
