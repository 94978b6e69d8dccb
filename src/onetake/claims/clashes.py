"""When two claims' paths clash. Their names may have the wildcards `*`, `?` and `[...]`."""

import contextlib
import functools
import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from onetake.claims.marker import ClaimRequest
from onetake.claims.record import Record
from onetake.system.storage.mounts import comparable

_WILDCARD = r"\*+|\?|\[!?+.[^\]]*\]"


class Clash(NamedTuple):
    """Each side is worded for a message: `writes trials/3`."""

    ours: str
    theirs: str


def clash(area: str, ours: ClaimRequest | Record, theirs: Record) -> Clash | None:
    """The first path that one writes and the other uses: the same one, a parent or a child."""
    our_uses, their_uses = list(_uses(area, ours)), list(_uses(area, theirs))
    for first in (_first_inside, _first_match):
        if found := first(our_uses, their_uses):
            return Clash(*found)
        if found := first(their_uses, our_uses):
            return Clash(*reversed(found))
    return None


class _Use(NamedTuple):
    """`place` has no wildcards. `pattern` is the rest of the path, from its first wildcard."""

    place: str
    pattern: tuple[str, ...]
    writes: bool
    words: str


def _uses(area: str, run: ClaimRequest | Record) -> Iterator[_Use]:
    for verb, paths in (("reads", run.reads), ("writes", run.writes)):
        for path in paths:
            for place, names in _places(area, os.path.normpath(path).split(os.sep)):
                pattern = tuple(map(comparable, names))
                yield _Use(comparable(place), pattern, verb == "writes", f"{verb} {path}")


def _places(folder: str, names: Sequence[str]) -> Iterator[tuple[str, Sequence[str]]]:
    """Each place that the path starts at, with the pattern that follows there."""
    fixed = next((at for at, name in enumerate(names) if re.search(_WILDCARD, name)), len(names))
    named = os.path.normpath(os.path.join(folder, os.sep.join(names[:fixed])))
    pattern = () if names[fixed : fixed + 1] == ["**"] else names[fixed:]
    # Clearing a folder breaks a link inside it, and clearing the link's target does too.
    for place in {named, os.path.realpath(named)}:
        yield place, pattern
    if pattern:
        with contextlib.suppress(OSError), os.scandir(named) as entries:
            for entry in list(entries):
                may_lead_away = entry.is_symlink() or (len(pattern) > 1 and entry.is_dir())
                if may_lead_away and _fits(comparable(entry.name), comparable(pattern[0])):
                    yield from _places(entry.path, pattern[1:])


def _fits(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)  # `run[1]` is a legal name too


def _first_match(some: list[_Use], others: list[_Use]) -> tuple[str, str] | None:
    for use in (use for use in some if use.pattern):
        for other in others:
            if (use.writes or other.writes) and _may_nest(use, other):
                return use.words, other.words
    return None


def _may_nest(one: _Use, other: _Use) -> bool:
    """Whether the two agree as far as the shorter goes."""
    for (ours, wild), (theirs, also_wild) in zip(_names(one), _names(other), strict=False):
        if (wild and ours == "**") or (also_wild and theirs == "**"):
            return True
        fits = (wild and _fits(theirs, ours)) or (also_wild and _fits(ours, theirs))
        if not (ours == theirs or fits or (wild and also_wild and _overlap(ours, theirs))):
            return False
    return True


def _names(use: _Use) -> list[tuple[str, bool]]:
    fixed = use.place.rstrip(os.sep).split(os.sep)
    return [(name, False) for name in fixed] + [(name, True) for name in use.pattern]


def _first_inside(inner: list[_Use], outer: list[_Use]) -> tuple[str, str] | None:
    by_place = {use.place: use for use in outer if not use.pattern}  # writes, the last, prevail
    for use in inner:
        place, below = use.place, None
        while place != below:
            if (other := by_place.get(place)) and (use.writes or other.writes):
                return use.words, other.words
            place, below = os.path.dirname(place), place
    return None


@functools.lru_cache(maxsize=1024)
def _overlap(one: str, other: str) -> bool:
    """Whether some name fits both patterns."""
    first, second = (re.findall(f"(?s){_WILDCARD}|.", each) for each in (one, other))
    # The pairs of positions that one name can reach in the two patterns at once
    reached, pending = set(), [(0, 0)]
    while pending:
        if (at := pending.pop()) in reached or at[0] > len(first) or at[1] > len(second):
            continue
        reached.add(at)
        i, j = at
        ours, theirs = "".join(first[i : i + 1]), "".join(second[j : j + 1])
        if ours.startswith("*") or theirs.startswith("*"):
            pending += [(i + 1, j), (i, j + 1)]
        elif ours and theirs and _share_a_character(ours, theirs):
            pending.append((i + 1, j + 1))
    return (len(first), len(second)) in reached


def _share_a_character(one: str, other: str) -> bool:
    # If two sets of ranges meet at all, they meet at or beside the end of a range.
    near = {min(max(ord(each) + step, 1), 0x10FFFF) for each in one + other for step in (-1, 0, 1)}
    return any(fnmatchcase(chr(code), one) and fnmatchcase(chr(code), other) for code in near)
