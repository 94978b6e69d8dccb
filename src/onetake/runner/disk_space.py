"""Noticing that the output disk could not take all that a command wrote.

A command writes its files itself, and may ignore a failed write or take it for a failed test. So
the disk is tested with a real write, which also meets quotas, a lack of inodes and `ulimit -f`.
"""

import contextlib
import errno
import os
import shutil
import tempfile
import threading
from pathlib import Path

from onetake.ledger.result_file import regular_size

_BLOCK = 4096
_NEARLY_FULL_BYTES = 1 << 30  # this much can be filled and freed again between two tests
_TEST_EVERY_S = 1.0
_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO)
_PROBE = os.urandom(_BLOCK)  # a disk that compresses would need no room for zeros


class DiskWatch:
    """Tests the output folder every second until closed, since space may be freed again.

    `last_failure` is a new object after each test that failed.
    """

    def __init__(self, folder: Path) -> None:
        self.last_failure: OSError | None = None
        self._closed = threading.Event()
        threading.Thread(target=self._watch, args=[folder], daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _watch(self, folder: Path) -> None:
        while not self._closed.wait(_TEST_EVERY_S):
            self.last_failure = write_failure(folder) or self.last_failure


def write_failure(folder: str | Path, beyond_bytes: int = 0) -> OSError | None:
    """Why a new file in `folder` cannot grow past that size, if the disk is the reason."""
    try:
        with tempfile.TemporaryFile(dir=folder) as probe:
            # Only POSIX limits a file's size, and Windows would fill the gap with zeros.
            probe.seek(0 if os.name == "nt" else max(beyond_bytes + 1 - _BLOCK, 0))
            probe.write(_PROBE)
    except OSError as error:
        return error if error.errno in _DISK_ERRORS else None
    return None


def is_nearly_full(folder: str) -> bool:
    try:
        return shutil.disk_usage(folder).free < _NEARLY_FULL_BYTES
    except OSError:  # some mounts do not say
        return False


def ends_mid_line_at_a_block(path: str) -> bool:
    """Whether a file ends as one does that ran out of space."""
    size = regular_size(path)
    if size and not size % _BLOCK:
        with contextlib.suppress(OSError), open(path, "rb") as file:
            file.seek(size - 2)
            return b"\n" not in file.read(2)  # two bytes, for UTF-16
    return False
