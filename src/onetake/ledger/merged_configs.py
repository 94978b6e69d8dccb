"""The configs of participants and scorers, when two histories are merged."""

import json
from collections import defaultdict
from collections.abc import Container, Iterator

from onetake.errors import InputError
from onetake.jsontext import encode_sorted
from onetake.ledger.config import differences_between, pinned_config
from onetake.ledger.events import new_event
from onetake.ledger.judgements import JudgementRecord
from onetake.ledger.records import AttemptRecord, EventBody
from onetake.ledger.store import Reader
from onetake.ledger.views import History

CHANGES = ("reconfigured", "scorer-reconfigured")


class ConfigsInUse:
    """The configs that one history's running and completed work states, as JSON, oldest first."""

    def __init__(self) -> None:
        self._stated: defaultdict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        self.changed: set[tuple[str, str]] = set()  # since the split

    def note_change(self, fact: EventBody) -> None:
        role = "scorer" if "scorer" in fact else "participant"
        self.changed.add((role, fact[role]))

    def note(self, record: AttemptRecord) -> None:
        if record.config is not None and record.status in ("running", "completed"):
            whose = "participant", record.participant
            if isinstance(record, JudgementRecord):
                whose = "scorer", record.scorer
            self._stated[whose][encode_sorted(record.config)] = None

    def of(self, role: str, name: str, current: str | None) -> list[str]:
        """They end with the `current` one. Empty if nothing is pinned."""
        stated = list(dict.fromkeys(map(_masked, self._stated[role, name])))
        last = _masked(current)
        return [*(each for each in stated if each != last), last] if stated else []


def config_events(
    db: Reader, kept: ConfigsInUse, source: History, own: ConfigsInUse
) -> Iterator[EventBody]:
    """The events that `db` needs before it takes the source's work."""
    plans, moved = db.plans(), own.changed - kept.changed
    for name, (plan, _) in source.store.read(lambda db: db.plans()).items():
        theirs = kept.of("participant", name, plans[name][0].config)
        ours = own.of("participant", name, plan.config)
        yield from _changes("participant", name, theirs, ours, moved)
    scorers = {scorer.name: scorer for scorer in db.scorers()}
    for scorer in source.scorers:
        held, ours = scorers.get(scorer.name), own.of("scorer", scorer.name, scorer.config)
        if held is None and not ours:
            yield new_event("scorer-configured", scorer=scorer.name, config=None)
        elif held is None or not (held.retired or scorer.retired):
            theirs = kept.of("scorer", scorer.name, held and held.config)
            yield from _changes("scorer", scorer.name, theirs, ours, moved)


def _changes(
    role: str, name: str, theirs: list[str], ours: list[str], moved: Container[tuple[str, str]]
) -> Iterator[EventBody]:
    """Two configs may be mixed only if one side has recorded a change from one to the other.

    The kept config stays the current one, unless ours is new or only we have `moved`.
    """
    if theirs and ours and ours[-1] not in theirs and theirs[-1] not in ours:
        way_out = "`onetake retire --scorer` it, or " if role == "scorer" else ""
        lines = differences_between(
            json.loads(theirs[-1]), json.loads(ours[-1]), ("export", "registry")
        )
        raise InputError(
            f"the {role} {name!r} has one config in the export and another in the registry, and "
            f"results would be mixed. Nothing was merged.\n{lines}To merge, {way_out}accept and "
            "record the change: run one more item or replay with the export's config and "
            "--allow-change, but without --export."
        )
    steps = [each for each in ours if each not in theirs]
    if ours and ours[-1] in theirs:
        last = ours[-1] if (role, name) in moved else theirs[-1]
        steps += [last] if steps or last != theirs[-1] else []
    prefix = "scorer-" if role == "scorer" else ""
    for index, config in enumerate(steps):
        kind = "reconfigured" if theirs or index else "configured"
        yield new_event(prefix + kind, **{role: name}, config=json.loads(config))


def _masked(config: str | None) -> str:
    return encode_sorted(pinned_config(config))
