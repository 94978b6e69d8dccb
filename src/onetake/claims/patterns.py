"""Names with the wildcards `*`, `?` and `[...]`."""

import functools
import re
from fnmatch import fnmatchcase

_WILDCARD = r"\*+|\?|\[!?+.[^\]]*\]"


def is_pattern(name: str) -> bool:
    return re.search(_WILDCARD, name) is not None


@functools.lru_cache(maxsize=1024)
def overlap(one: str, other: str) -> bool:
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
