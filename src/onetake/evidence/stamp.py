"""When an export was last checked, kept in the modification time of its summary.json.

So every registry and process can see it, and the export gains no file. The digits below the
millisecond come from the file's inode: a summary that git, a copy or an editor wrote has no stamp.
"""

import contextlib
import os
from pathlib import Path

_MS = 1_000_000


def stamp(summary: Path) -> None:
    with contextlib.suppress(OSError):  # without a stamp, everything is checked
        os.utime(summary)  # by the file system's clock, which may be another machine's
        now = summary.stat()
        os.utime(summary, ns=(now.st_atime_ns, now.st_mtime_ns // _MS * _MS + _mark(now)))


def stamped_at(summary: Path) -> int | None:
    """The time of the last check, in nanoseconds."""
    try:
        found = summary.stat()
    except FileNotFoundError:
        return None
    return found.st_mtime_ns - _mark(found) if found.st_mtime_ns % _MS == _mark(found) else None


def changed_since(found: os.stat_result, checked_ns: int) -> bool:
    """The same tick of the clock counts as later. A power cut may leave an old file empty."""
    return max(found.st_mtime_ns, found.st_ctime_ns) >= checked_ns or not found.st_size


def _mark(found: os.stat_result) -> int:
    return (found.st_ino % 9_999 + 1) * 100  # NTFS counts in steps of 100 ns
