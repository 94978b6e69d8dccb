"""Anchors: locks that need no file, so that deleting files cannot break them. Linux only.

An anchor is a read lock on one byte of a folder and one of its parent, each chosen by a hash of
the names. A folder cannot be opened for writing, so exclusion takes two steps: set a read lock,
then ask whether anyone else has one. Of two contenders, at least one sees the other.
"""

import contextlib
import os
import sys

from onetake.system.locks.file_locks import NO_LOCKS, LockFile

# Whether a claim outlasts an attempt to delete its marker
OUTLASTS_DELETION = sys.platform in ("linux", "win32")

if sys.platform == "linux":
    import errno
    import fcntl
    import functools
    import struct

    _FLOCK = struct.Struct("hhqqi4x")  # type, whence, start, length, pid
    _OFFSETS = 0x3A5C_96E1_B47D_2F1B  # irregular, so that similar names land far apart
    _NO_SUCH_LOCKS = (*NO_LOCKS, errno.EINVAL, errno.EBADF, errno.EISDIR, errno.EACCES, errno.EPERM)
    _HELD = struct.pack("h", fcntl.F_RDLCK)
    _LIFT_ALL = _FLOCK.pack(fcntl.F_UNLCK, 0, 0, 0, 0)

    class _Place:
        """A folder, and the requests for one byte of it."""

        def __init__(self, folder: str, key: str) -> None:
            self.folder, offset = folder, int.from_bytes(os.fsencode(key)) % _OFFSETS
            kinds = fcntl.F_RDLCK, fcntl.F_WRLCK
            self.set, self.probe = (_FLOCK.pack(kind, 0, offset, 1, 0) for kind in kinds)

    @functools.lru_cache(maxsize=64)
    def _places(folder: str, name: str) -> tuple[_Place, _Place]:
        parent, _, folder_name = folder.rpartition("/")
        return _Place(folder, name), _Place(parent or "/", f"{folder_name}/{name}")

    class Anchor:
        """The anchor called `name` on `folder`, a real path. It skips a folder it cannot lock."""

        def __init__(self, folder: str, name: str) -> None:
            self._folder = folder
            self._open: list[tuple[LockFile, _Place, int]] = []
            for index, place in enumerate(_places(folder, name)):
                try:
                    self._open.append((LockFile(place.folder, os.O_DIRECTORY), place, index))
                except (FileNotFoundError, NotADirectoryError, PermissionError):
                    continue
                except BaseException:
                    self.close()
                    raise

        def take(self) -> bool:
            """Set the anchor. If that returns False, another has it: `close` this one."""
            for file, place, _ in self._open:
                _ask(file, fcntl.F_OFD_SETLK, place.set)
            return not self.held_by_another()

        def share(self, name: str) -> None:
            """Also set the anchor called `name`, whoever else has it. Nobody can then take it."""
            for file, _, index in self._open:
                _ask(file, fcntl.F_OFD_SETLK, _places(self._folder, name)[index].set)

        def held_by_another(self, name: str | None = None) -> bool:
            """Whether another has this anchor, or else the one called `name`."""
            for file, own, index in self._open:
                place = own if name is None else _places(self._folder, name)[index]
                if _ask(file, fcntl.F_OFD_GETLK, place.probe).startswith(_HELD):
                    return True
            return False

        def descriptors(self) -> list[int]:
            return [file.fd for file, _, _ in self._open]

        def close(self) -> None:
            """Unlock all that it set, also for processes that inherited it. May be repeated."""
            while self._open:
                file, _, _ = self._open.pop()
                try:
                    fcntl.fcntl(file.fd, fcntl.F_OFD_SETLK, _LIFT_ALL)
                except OSError:
                    pass  # closing unlocks it too, if nobody inherited it
                finally:
                    file.close()

    def _ask(file: LockFile, command: int, request: bytes) -> bytes:
        try:
            return fcntl.fcntl(file.fd, command, request)
        except OSError as error:
            if error.errno not in _NO_SUCH_LOCKS:
                raise
            return b""  # the marker's own lock still stands

else:

    class Anchor:
        """Holds nothing. Windows needs none, as an open marker cannot be deleted there."""

        def __init__(self, folder: str, name: str) -> None:
            pass

        def take(self) -> bool:
            return True

        def share(self, name: str) -> None:
            pass

        def held_by_another(self, name: str | None = None) -> bool:
            return False

        def descriptors(self) -> list[int]:
            return []

        def close(self) -> None:
            pass


def is_anchored(folder: str, name: str) -> bool:
    """Whether anyone holds the anchor. Asking sets no lock."""
    with contextlib.closing(Anchor(folder, name)) as anchor:
        return anchor.held_by_another()
