"""When two claims' paths clash."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from onetake.claims.marker import Terms
from onetake.claims.record import Record
from onetake.system.mounts import comparable


class Clash(NamedTuple):
    """Each side is worded for a message: `writes trials/3`."""

    ours: str
    theirs: str


def clash(area: str, ours: Terms, theirs: Record) -> Clash | None:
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


def _uses(area: str, run: Terms | Record) -> Iterator[_Use]:
    for verb, paths in (("reads", run.reads), ("writes", run.writes)):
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
