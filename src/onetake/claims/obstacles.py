"""What stands in a claim's way."""

from typing import NamedTuple

from onetake.claims.clashes import Clash, clash
from onetake.claims.holders import Finding, Holder, examine, tools_in
from onetake.claims.marker import Terms


class Obstacle(NamedTuple):
    """A marker that is not stale. With a `clash`, it is another tool's."""

    finding: Finding
    clash: Clash | None = None


def locked(terms: Terms) -> Obstacle | None:
    """The tool's marker, if its lock is held."""
    found = examine(terms.area, terms.tool)
    return Obstacle(found) if found and found.locked else None


def judge(terms: Terms) -> tuple[Obstacle | None, Holder | None]:
    """What is in the way, or else the stale holder whose marker may be replaced inside the gate."""
    own, harness = examine(terms.area, terms.tool), examine(terms.area, f"{terms.tool}.py")
    for found in (own, harness):
        if found and found.holder.state != "stale":
            return Obstacle(found), None
    return in_paths(terms), own.holder if own else None


def in_paths(terms: Terms, own_id: str | None = None) -> Obstacle | None:
    """Another tool's run whose paths clash with these."""
    if not terms.reads and not terms.writes:
        return None
    for tool in tools_in(terms.area):
        found = examine(terms.area, tool) if tool != terms.tool else None
        if found is None or found.holder.state == "stale":
            continue
        if found.record is None:  # its paths cannot be read, so they may be ours
            return Obstacle(found)
        if own_id and found.record.id == own_id:  # our own marker, listed in another case
            continue
        if found_clash := clash(terms.area, terms, found.record):
            return Obstacle(found, found_clash)
    return None
