"""The set-ups of participants and scorers, when two histories are merged."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from operator import attrgetter
from typing import NamedTuple

from onetake.errors import InputError
from onetake.ledger.events import KINDS, new_event
from onetake.ledger.records import Event, EventBody
from onetake.ledger.setups import Differences, SetUp
from onetake.ledger.store import Reader
from onetake.ledger.views import History, paged
from onetake.text import notice

_Name = tuple[str, str]  # its role, and the name itself


class _Side:
    """Each name's set-ups, ending with the current one, and who has `changed` since the split."""

    def __init__(self, events: Iterable[Event], shared: int) -> None:
        self.setups: defaultdict[_Name, list[SetUp]] = defaultdict(list)
        self.changed: set[_Name] = set()
        for event in events:
            if KINDS[event.kind].effect in ("configure", "configure_scorer", "rescore"):
                role = "scorer" if "scorer" in (fact := event.data) else "participant"
                earlier = self.setups[role, fact[role]]
                if event.kind.endswith("reconfigured"):
                    self.changed.update([(role, fact[role])] * (event.position > shared))
                else:
                    del earlier[0 if event.kind.endswith("rescored") else -1 :]
                earlier.append(SetUp.in_event(fact))


def setup_events(
    db: Reader, source: History, shared: int, outdated: Container[str]
) -> Iterator[EventBody]:
    """The events that `db` needs before it takes the source's work.

    The two have their first `shared` events in common. The source's verdicts of the `outdated`
    scorers will be set aside.
    """
    kept = _Side(paged(db.events, attrgetter("position"), 0), shared)
    own = _Side(source.events(), shared)
    held = {scorer.name: scorer for scorer in db.scorers()}
    retired = {scorer.name for scorer in (*held.values(), *source.scorers) if scorer.retired}
    for whose, setups in own.setups.items():
        role, name = whose
        ours = setups if source.store.read(lambda there: _is_pinned(there, *whose)) else []  # noqa: B023
        if role == "scorer" and name not in held:
            yield from _changes(whose, [], ours or setups[-1:], ours_stays=True)
        elif role != "scorer" or not (name in retired or name in outdated):
            theirs = kept.setups[whose] if _is_pinned(db, *whose) else []
            yield from _changes(whose, theirs, ours, ours_stays=whose in own.changed - kept.changed)


def _is_pinned(db: Reader, role: str, name: str) -> bool:
    return db.has_judged(name) if role == "scorer" else db.has_worked(name)


def _changes(
    whose: _Name, theirs: list[SetUp], ours: list[SetUp], *, ours_stays: bool
) -> Iterator[EventBody]:
    """Two set-ups may be mixed only if one side has recorded a change from one to the other.

    The kept one stays the current one, unless ours is new or `ours_stays`.
    """
    role, name = whose

    def event(kind: str, setup: SetUp) -> EventBody:
        return new_event("scorer-" * (role == "scorer") + kind, **{role: name}, **setup.fields())

    if theirs and ours and not _is_among(ours[-1], theirs) and not _is_among(theirs[-1], ours):
        raise _refusal(role, name, theirs[-1].differences(ours[-1]))
    known = list(theirs)
    for each in ours:
        if not _is_among(each, known):
            yield event("reconfigured" if known else "configured", each)
            known.append(each)
        elif _is_among(each, known[-1:]) and known[-1].filled_from(each) != known[-1]:
            known[-1] = known[-1].filled_from(each)
            yield event("configured", known[-1])
    if ours:
        is_new = not _is_among(ours[-1], kept := known[: len(theirs)])
        if not _is_among(last := ours[-1] if ours_stays or is_new else kept[-1], known[-1:]):
            yield event("reconfigured", last)


def _is_among(setup: SetUp, others: list[SetUp]) -> bool:
    return any(not other.differences(setup) for other in others)


def _refusal(role: str, name: str, differences: Differences) -> InputError:
    way_out = (
        "accept and record the change: run one more item or replay with the export's config and "
        "code and --allow-change"
    )
    if role == "scorer":
        way_out = (
            "`onetake retire --scorer` it, or score with the export's config and code: with "
            "--rescore, or on one more answer with --allow-change"
        )
    what = "config" if differences.settings else "version of its code"
    lines = differences.describe("export", "registry")
    return InputError(
        f"the {role} {name!r} has one {what} in the export and another in the registry, and "
        f"results would be mixed. Nothing was merged.\n{lines}To merge, {way_out}, but without "
        "--export."
    )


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
