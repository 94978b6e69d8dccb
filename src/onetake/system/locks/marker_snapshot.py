"""Looking at a marker's file, which harms neither its holder nor a contender."""

import errno
import os
import stat
from typing import NamedTuple

from onetake.system.locks.file_locks import LockFile
from onetake.system.locks.marker_files import patiently

_LOOKS = 100


class MarkerSnapshot(NamedTuple):
    """What is at a marker's path. Without `content`, `problem` says why there is none."""

    locked: bool
    content: bytes | None
    problem: str = ""


def look(path: str, most_bytes: int) -> MarkerSnapshot | None:
    """Read a marker and test its lock, or return None if nothing is there. Never blocks."""
    for _ in range(_LOOKS):
        try:
            if not stat.S_ISREG(mode := os.lstat(path).st_mode):
                return MarkerSnapshot(False, None, f"it is {_kind(mode)}, not a file")
            if snapshot := patiently(lambda: _look_once(path, most_bytes)):
                return snapshot
        except FileNotFoundError:
            return None
        except PermissionError as error:
            return MarkerSnapshot(False, None, error.strerror or str(error))
        except OSError as error:
            # It was replaced meanwhile, by a link or on NFS. Other errors are not the marker's.
            if error.errno not in (errno.ELOOP, errno.ESTALE):
                raise
    return MarkerSnapshot(False, None, "it keeps changing")


def _look_once(path: str, most_bytes: int) -> MarkerSnapshot | None:
    with LockFile(path, os.O_RDONLY) as file:
        locked = not file.try_lock(shared=True)
        if not locked:
            file.unlock()
        seen = os.fstat(file.fd)
        if not os.path.samestat(seen, os.lstat(path)):
            return None  # it was released after we opened it, so its free lock proves nothing
        try:
            return MarkerSnapshot(locked, file.read(min(seen.st_size + 1, most_bytes)))
        except PermissionError as error:  # an SMB lock forbids reading
            return MarkerSnapshot(locked, None, error.strerror or str(error))


def _kind(mode: int) -> str:
    return "a folder" if stat.S_ISDIR(mode) else "a link" if stat.S_ISLNK(mode) else "special"
