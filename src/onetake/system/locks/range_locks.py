"""Byte-range locks that belong to one open file ("OFD locks"), on Linux and macOS.

They conflict with POSIX locks, even those of the same process. Unlike those, they are not dropped
when the process closes another descriptor of the file.
"""

import errno
import struct
import sys

POSIX_LOCKS = sys.platform != "win32"
"""Whether ordinary locks belong to the process. On Windows each belongs to its handle."""


class Unsupported(Exception):
    """This kernel or file system has no OFD locks."""


if sys.platform == "win32":

    def try_lock(fd: int, start: int, length: int, *, shared: bool) -> bool:
        raise Unsupported

    def unlock(fd: int, start: int = 0, length: int = 0) -> None:
        raise Unsupported

    def unlock_posix(fd: int, start: int, length: int) -> None:
        raise Unsupported

else:
    import fcntl

    # Python names it only if its build's headers did, and Apple's long kept it private.
    _F_OFD_SETLK = {"linux": 37, "darwin": 90}.get(sys.platform)
    _UNSUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP)

    def try_lock(fd: int, start: int, length: int, *, shared: bool) -> bool:
        """Take the lock if that needs no waiting."""
        try:
            _set(fd, fcntl.F_RDLCK if shared else fcntl.F_WRLCK, start, length)
        except (BlockingIOError, PermissionError):
            return False
        return True

    def unlock(fd: int, start: int = 0, length: int = 0) -> None:
        """By default, the whole file."""
        _set(fd, fcntl.F_UNLCK, start, length)

    def unlock_posix(fd: int, start: int, length: int) -> None:
        """Drop this process's POSIX lock, whichever descriptor took it."""
        fcntl.lockf(fd, fcntl.LOCK_UN, length, start)

    def _set(fd: int, kind: int, start: int, length: int) -> None:
        if _F_OFD_SETLK is None:
            raise Unsupported
        if sys.platform == "darwin":
            flock = struct.pack("qqihh", start, length, 0, kind, 0)
        else:
            flock = struct.pack("hhqqi0q", kind, 0, start, length, 0)
        try:
            fcntl.fcntl(fd, _F_OFD_SETLK, flock)
        except OSError as error:
            if error.errno in _UNSUPPORTED:
                raise Unsupported from error
            raise
