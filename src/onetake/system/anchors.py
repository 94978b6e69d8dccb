"""Anchors: locks that need no file, so that deleting files cannot break them. Linux only.

An anchor is a read lock on one byte of a folder and one of its parent, each chosen by a hash of
the names. A folder cannot be opened for writing, so exclusion takes two steps: set a read lock,
then ask whether anyone else has one. Of two contenders, at least one sees the other.
"""

import contextlib
import os
import sys

from onetake.system.locks import LockFile

if sys.platform == "linux":
    import fcntl
    import struct

    _FLOCK = struct.Struct("hhqqi4x")  # type, whence, start, length, pid
    _OFFSETS = 0x3A5C_96E1_B47D_2F1B  # irregular, so that similar names land far apart

    class Anchor:
        """The anchor called `name` on `folder`, a real path. It skips a folder it cannot lock."""

        def __init__(self, folder: str, name: str) -> None:
            parent, _, folder_name = folder.rpartition("/")
            self._places: list[tuple[LockFile, int]] = []
            for path, key in ((folder, name), (parent or "/", f"{folder_name}/{name}")):
                try:
                    file = LockFile(path, os.O_RDONLY | os.O_DIRECTORY)
                except (FileNotFoundError, NotADirectoryError, PermissionError):
                    continue
                except BaseException:
                    self.close()
                    raise
                self._places.append((file, int.from_bytes(os.fsencode(key)) % _OFFSETS))

        def take(self) -> bool:
            """Set the anchor. If that returns False, another has it: `close` this one."""
            self._ask(fcntl.F_OFD_SETLK, fcntl.F_RDLCK)
            return not self.held_by_another()

        def held_by_another(self) -> bool:
            return fcntl.F_RDLCK in self._ask(fcntl.F_OFD_GETLK, fcntl.F_WRLCK)

        def descriptors(self) -> list[int]:
            return [file.fd for file, _ in self._places]

        def close(self) -> None:
            """Lift the anchor, also for processes that inherited its descriptors."""
            self._ask(fcntl.F_OFD_SETLK, fcntl.F_UNLCK)
            while self._places:
                self._places.pop()[0].close()

        def _ask(self, request: int, kind: int) -> list[int]:
            answers = []
            for file, offset in self._places:
                try:
                    answer = fcntl.fcntl(file.fd, request, _FLOCK.pack(kind, 0, offset, 1, 0))
                except OSError:
                    continue  # no such locks here; the marker's own lock still stands
                answers.append(_FLOCK.unpack(answer)[0])
            return answers

else:

    class Anchor:
        """Holds nothing. Windows needs none, as an open marker cannot be deleted there."""

        def __init__(self, folder: str, name: str) -> None:
            pass

        def take(self) -> bool:
            return True

        def held_by_another(self) -> bool:
            return False

        def descriptors(self) -> list[int]:
            return []

        def close(self) -> None:
            pass


def is_anchored(folder: str, name: str) -> bool:
    """Whether anyone holds the anchor. Asking sets no lock."""
    with contextlib.closing(Anchor(folder, name)) as anchor:
        return anchor.held_by_another()
