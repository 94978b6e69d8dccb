"""Attempts' own folders, and reading what a command left in one."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from onetake.errors import InputError, StorageError
from onetake.jsontext import MAX_BYTES
from onetake.ledger.attempt import Attempt
from onetake.ledger.result_file import decode_output, regular_size
from onetake.system.storage.user_paths import expand_home

STDOUT, STDERR, ITEM = "stdout", "stderr", "item.json"

_BLOCK = 1 << 16
_MID_CHARACTER = bytes(range(0x80, 0xC0))  # in UTF-8
_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\([0-B]|[=>78])")


def output_folder(given: str | os.PathLike[str]) -> Path:
    """The absolute path of a folder for attempts' folders, if one can be there."""
    folder = Path(os.path.abspath(expand_home(given)))
    nearest = next((path for path in (folder, *folder.parents) if os.path.lexists(path)), folder)
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(
            f"output cannot go to {folder}, because {nearest} is not a folder that you can write. "
            "Name another (--output, or output=).",
            path=nearest,
        )
    return folder


@contextlib.contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """A failure here is the machine's and not the item's, so it ends the run."""
    try:
        yield
    except OSError as error:
        raise StorageError(
            f"could not write the attempt's folder {folder}: {error.strerror}. "
            "Make room there, or send output elsewhere (--output, or output=).",
            path=folder,
        ) from error


def make_folder(attempt: Attempt) -> None:
    assert attempt.folder is not None
    with writing_to(attempt.folder):
        attempt.folder.mkdir(parents=True)


def last_line(path: str) -> str:
    """The last line that shows anything, without its colours, however large the file is."""
    if not (size := regular_size(path)):
        return ""
    with open(path, "rb") as file:
        line: list[bytes] = []  # its blocks, last first
        for end in range(size, 0, -_BLOCK):
            file.seek(max(end - _BLOCK, 0))
            *earlier, piece = re.split(rb"[\r\n]", file.read(min(end, _BLOCK)))
            line.append(piece)
            for piece in reversed(earlier):
                if text := _shown(line):
                    return text
                line = [piece]
            if (len(line) - 2) * _BLOCK > MAX_BYTES:
                raise InputError(f"the last line of {path} is over the limit of 16 MiB.")
        return _shown(line)


def tail(path: str | Path, most_bytes: int) -> str:
    """The end of a file, or "" if it cannot be read."""
    size = regular_size(path)
    with contextlib.suppress(OSError):
        if size:
            with open(path, "rb") as file:
                file.seek(max(size - most_bytes, 0))
                return end_as_text(file.read(most_bytes))
    return ""


def end_as_text(end: bytes) -> str:
    return _shown([end.lstrip(_MID_CHARACTER)])


def _shown(blocks: list[bytes]) -> str:
    return _ESCAPES.sub("", decode_output(b"".join(reversed(blocks)))).strip()
