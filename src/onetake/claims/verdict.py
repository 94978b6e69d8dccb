"""The verdict on a marker: a pure function of facts that were gathered beforehand."""

from typing import Literal, NamedTuple

State = Literal["live", "stale", "unknown", "unreadable", "waiting"]  # the last is no verdict

# What the process listing says of the recorded pid.
Listed = Literal["this tool", "another tool", "something else", "ended", "hidden"]


class Facts(NamedTuple):
    locked: bool
    readable: bool
    listing_shows_us: bool
    out_of_reach: bool  # neither its process nor its lock would show from here
    process: Listed


class Verdict(NamedTuple):
    state: State
    reason: str


def verdict(facts: Facts) -> Verdict:
    """Only `stale` allows a takeover, and both the lock and the process listing must agree."""
    if facts.locked:
        return Verdict("live", "its lock is held")
    if not facts.readable:
        return Verdict("unreadable", "it holds no readable record")
    if not facts.listing_shows_us:
        return Verdict("unknown", "the process listing does not show even this process")
    if facts.out_of_reach:
        return Verdict("unknown", "it may be on another machine, whose locks may not show here")
    return _BY_PROCESS[facts.process]


_BY_PROCESS: dict[Listed, Verdict] = {
    "this tool": Verdict("live", "its process is still running"),
    "hidden": Verdict("unknown", "its pid is in use, and that process cannot be read"),
    "ended": Verdict("stale", "its run has ended"),
    "something else": Verdict("stale", "its pid now belongs to something else"),
    "another tool": Verdict("stale", "its pid belongs to another tool"),
}
