"""What macOS tells only through its C library."""

import ctypes
import os

_libc = ctypes.CDLL(None, use_errno=True)

# struct statfs with 64-bit inodes, from <sys/mount.h>
_STATFS_BYTES = 2168
_F_FLAGS, _F_FSTYPENAME = slice(64, 68), slice(72, 88)
_MNT_LOCAL = 0x1000


def sysctl_text(name: str) -> str:
    """A kernel setting, or nothing if it cannot be read."""
    value = ctypes.create_string_buffer(256)
    size = ctypes.c_size_t(len(value))
    failed = _libc.sysctlbyname(name.encode(), value, ctypes.byref(size), None, ctypes.c_size_t(0))
    return "" if failed else value.value.decode()


def hardware_id() -> str:
    """The machine's UUID, or nothing if it cannot be read."""
    value = ctypes.create_string_buffer(16)
    timeout = (ctypes.c_long * 2)(5, 0)  # a timespec
    return "" if _libc.gethostuuid(value, timeout) else value.raw.hex()


def file_system(path: str) -> tuple[str, bool]:
    """The type of the file system that holds `path`, and whether it says that it is local."""
    # On Intel the plain name is the old layout; Apple silicon has only the new one.
    statfs = getattr(_libc, "statfs$INODE64", None) or _libc.statfs
    answer = ctypes.create_string_buffer(_STATFS_BYTES)
    if statfs(os.fsencode(path), answer):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), path)
    flags = int.from_bytes(answer.raw[_F_FLAGS], "little")
    return answer.raw[_F_FSTYPENAME].partition(b"\0")[0].decode(), bool(flags & _MNT_LOCAL)
