"""Files that appear whole, and files and folders that survive a power cut."""

import contextlib
import os
import stat
import sys
from collections.abc import Iterable
from pathlib import Path

from onetake.system.locks.marker_files import patiently


def write_whole(path: Path, text: bytes | Iterable[bytes], *, draft_name: str = ".draft") -> None:
    """Replace a file in one step. Writers that share a draft's name must take turns."""
    draft = path.with_name(draft_name)
    try:
        draft.unlink(missing_ok=True)
        with open(draft, "xb") as file:
            file.writelines([text] if isinstance(text, bytes) else text)
        patiently(lambda: os.replace(draft, path))
    except BaseException:
        with contextlib.suppress(OSError):
            draft.unlink()
        raise


def exists(path: Path) -> bool:
    """Unlike `Path.exists` since Python 3.14, this does not take a failing disk for an absence."""
    try:
        path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return False
    return True


def names_in(folder: Path) -> list[str]:
    """What a folder holds, or nothing if there is none. Any other failure is raised."""
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []


def sync_file(path: str | Path) -> None:
    """Wait until the file's content is on the disk."""
    _sync(path, os.O_RDWR)


def make_durable_folder(folder: Path) -> None:
    """Make a folder and its parents, so that a power cut cannot take them and their content."""
    new = [path for path in (folder, *folder.parents) if not exists(path)]
    folder.mkdir(parents=True, exist_ok=True)
    for path in new:
        sync_names(path.parent)


def sync_names(folder: Path) -> None:
    """Wait until a power cut cannot take a new name out of the folder."""
    if sys.platform != "win32":  # NTFS journals names, and a folder cannot be opened
        with contextlib.suppress(OSError):  # some mounts cannot sync a folder
            _sync(folder, os.O_RDONLY)


def make_subfolder(folder: Path) -> None:
    """Make a folder that is open to the same accounts as its parent."""
    with contextlib.suppress(FileExistsError):
        folder.mkdir()
        with contextlib.suppress(OSError):  # some mounts have no modes
            folder.chmod(stat.S_IMODE(folder.parent.stat().st_mode))


def can_write(path: Path) -> bool:
    return os.access(path, os.W_OK, effective_ids=os.access in os.supports_effective_ids)


def _sync(path: str | Path, flags: int) -> None:
    fd = os.open(path, flags | getattr(os, "O_BINARY", 0))  # or Windows cuts a last 0x1A off
    try:
        if sys.platform == "darwin":  # its plain fsync stops at the drive's cache
            import fcntl

            with contextlib.suppress(OSError):
                fcntl.fcntl(fd, fcntl.F_FULLFSYNC)
                return
        os.fsync(fd)
    finally:
        os.close(fd)
