"""Sending what a command prints to a file, as UTF-8 whatever the shell."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from onetake.errors import InputError, StorageError
from onetake.system.storage.user_paths import expand_home

_EXPORT = ("events.jsonl", "pool.jsonl", "summary.json")


@contextlib.contextmanager
def printing_to(name: str | None) -> Iterator[None]:
    """Redirect stdout, unless `name` is None or `-`. The file appears whole or not at all."""
    if name is None or name == "-":
        yield
        return
    given = Path(expand_home(name))
    _check(given)
    try:
        with (
            _draft_of(given) as draft,
            open(draft, "w", encoding="utf-8", errors="backslashreplace", newline="") as file,
            contextlib.redirect_stdout(file),
        ):
            yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise StorageError(
            f"could not write {given}: {error.strerror}. Check the disk's free space and the "
            "folder's permissions, and that no other program has the file open.",
            path=given,
        ) from error


def _check(given: Path) -> None:
    target = Path(os.path.realpath(given))
    if target.is_dir():
        raise InputError(f"{given} is a folder. Give -o the name of a file.", path=given)
    name = target.name.lower()
    in_export = name in _EXPORT and all((target.parent / each).exists() for each in _EXPORT[:2])
    if in_export or name.startswith("registry.db"):
        raise InputError(
            f"{given} belongs to a registry or an export. Give -o another name.", path=given
        )


@contextlib.contextmanager
def _draft_of(given: Path) -> Iterator[Path]:
    if given.exists() and not given.is_file():  # a device or a pipe must not be replaced
        yield given
        return
    target = Path(os.path.realpath(given))
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".onetake-{os.urandom(8).hex()}")
    try:
        yield draft
        with contextlib.suppress(OSError):  # it is new, or the mount has no modes
            shutil.copymode(target, draft)
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)
