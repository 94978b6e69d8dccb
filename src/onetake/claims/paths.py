"""The paths that a claim reads and writes, and when two claims' paths clash."""

import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from onetake.claims.record import Record
from onetake.errors import InputError
from onetake.system.mounts import comparable
from onetake.text import shortened

StrPath = str | os.PathLike[str]


class Clash(NamedTuple):
    """Each side is worded for a message: `writes trials/3`."""

    ours: str
    theirs: str


def path_text(path: object, what: str) -> str:
    text = os.fspath(path) if isinstance(path, os.PathLike) else path
    if not isinstance(text, str) or not text or "\0" in text:
        raise InputError(f"{what} must be a path, not {shortened(repr(path))}.")
    return text


def real_area(area: StrPath) -> str:
    """One name for an area however it is reached, which a later `chdir` does not change."""
    return os.path.realpath(path_text(area, "the area"))


def declared(area: str, paths: StrPath | Iterable[StrPath], what: str) -> tuple[str, ...]:
    """`paths` as a marker records them: relative to the area, tidied, with forward slashes."""
    if isinstance(paths, str | os.PathLike) or not isinstance(paths, Iterable):
        paths = [paths]
    return tuple({_relative(area, path_text(path, f"each of {what}")): 0 for path in paths})


def _relative(area: str, path: str) -> str:
    whole = os.path.join(area, path)
    for spelling in (os.path.normpath, os.path.realpath):
        if _within(comparable(spelling(whole)), comparable(area)):
            return os.path.relpath(spelling(whole), area).replace(os.sep, "/")
    raise InputError(
        f"{path!r} is outside the area {area}, where no other claim would see it. "
        "Give a path relative to the area, or claim a folder that holds both."
    )


def _within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(os.path.join(folder, ""))


def clash(area: str, ours: Record, theirs: Record) -> Clash | None:
    """The first path that one writes and the other uses: the same one, a parent or a child."""
    our_uses, their_uses = list(_uses(area, ours)), list(_uses(area, theirs))
    if found := _first_inside(our_uses, their_uses):
        return Clash(*found)
    if found := _first_inside(their_uses, our_uses):
        return Clash(*reversed(found))
    return None


class _Use(NamedTuple):
    place: str
    writes: bool
    words: str


def _uses(area: str, record: Record) -> Iterator[_Use]:
    for verb, paths in (("reads", record.reads), ("writes", record.writes)):
        for path in paths:
            # Clearing a folder breaks a link inside it, and clearing the link's target does too.
            named = os.path.normpath(os.path.join(area, path))
            for place in {named, os.path.realpath(named)}:
                yield _Use(comparable(place), verb == "writes", f"{verb} {path}")


def _first_inside(inner: list[_Use], outer: list[_Use]) -> tuple[str, str] | None:
    by_place = {use.place: use for use in outer}  # writes come last, so they prevail
    for use in inner:
        place, below = use.place, None
        while place != below:
            if (other := by_place.get(place)) and (use.writes or other.writes):
                return use.words, other.words
            place, below = os.path.dirname(place), place
    return None
