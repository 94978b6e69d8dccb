"""Which period of each scorer goes on, when two histories are merged."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from onetake.ledger.records import Event, EventBody
from onetake.ledger.setups import SetUp
from onetake.ledger.store import Reader
from onetake.ledger.views import History
from onetake.text import notice


class Rescores(NamedTuple):
    """The source's events to append, and the scorers whose judgements there all come set aside."""

    events: list[EventBody]
    outdated: set[str]


def merged_rescores(kept: Reader, source: History) -> Rescores:
    """A rescore on one side sets aside the verdicts of both.

    Where both rescored, the kept one stands. The other's verdicts join it only if the two pinned
    the same set-up, as when both have pulled one fix.
    """
    retired = {scorer.name for scorer in kept.scorers() if scorer.retired}
    all_theirs = _by_scorer(kept.scorer_changes())
    all_ours = _by_scorer(source.store.read(lambda db: db.scorer_changes()))
    merged = Rescores([], set())
    for name in source.periods:
        theirs, ours = all_theirs[name], all_ours[name]
        if theirs[-1:] == ours[-1:]:
            continue
        if name in retired or not ours or ours[-1] in theirs:
            merged.outdated.add(name)
        elif not theirs or theirs[-1] in ours:
            merged.events.extend(each for each in ours if each not in theirs)
        elif SetUp.in_event(theirs[-1]).differences(SetUp.in_event(ours[-1])):
            merged.outdated.add(name)
            notice(
                f"both sides rescored {name!r}, each with another set-up. The export's is kept, "
                "and the registry's verdicts are set aside."
            )
    return merged


def _by_scorer(events: Iterable[Event]) -> defaultdict[str, list[EventBody]]:
    found = defaultdict(list)
    for event in events:
        if event.kind == "scorer-rescored":
            found[event.data["scorer"]].append(event.data)
    return found
