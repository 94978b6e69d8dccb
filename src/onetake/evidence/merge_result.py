"""What a merge did."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from onetake.evidence.revisions import Side
from onetake.ledger.records import AttemptRecord
from onetake.ledger.views import History
from onetake.text import counted, listed


class Contest(NamedTuple):
    """A trial that both sides completed. `kept` counts, and `other` enters no statistic."""

    kept: AttemptRecord
    other: AttemptRecord

    def to_dict(self) -> dict[str, Any]:
        named = {name: getattr(self.kept, name) for name in ("participant", "item", "trial")}
        return named | {"kept": self.kept.to_dict(), "other": self.other.to_dict()}


@dataclass(frozen=True)
class Merge:
    """What a merge did, or with `dry_run` would do.

    Attributes:
        folder: The export.
        seal: That of both, now. None after a dry run.
        received: The attempts that the registry gained.
        attempts, judgements, added, retired: What the kept side gained; the last two count items.
        contested: The trials that this merge found completed on both sides.
        displaced: The verdicts that gave way to the kept side's, and are kept only as events.
        backup: The registry's former database, if its history was replaced.
        in_conflict: Whether git has the export as unmerged, until `git add`.
        kept: The git revision whose history was kept. None if it was the folder's own.
        set_aside: The scorers whose rescore on one side sets aside verdicts of the other, each
            with the participants that it must therefore score again.
    """

    folder: Path
    seal: str | None
    received: int
    attempts: int
    judgements: int
    added: int
    retired: int
    contested: tuple[Contest, ...]
    displaced: int
    backup: Path | None
    in_conflict: bool
    dry_run: bool
    kept: str | None = None
    set_aside: dict[str, list[str]] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {
            "folder": str(self.folder),
            "contested": [each.to_dict() for each in self.contested],
            "backup": self.backup and str(self.backup),
        }


def lost_verdicts(done: Merge) -> Iterator[str]:
    """A sentence for each way in which some have stopped counting."""
    if done.displaced:
        yield (
            f"{counted(done.displaced, 'verdict')} on attempts that both sides judged: the "
            "kept side's count, and the others are in `onetake log --events`."
        )
    for scorer, names in done.set_aside.items():
        again = f" Score {listed(names, most=20)} again." if names else ""
        yield f"{scorer!r} was rescored, which sets aside its other verdicts on both sides.{again}"


def result_of(
    kept: Side, ours: History, sides: list[History], merged: History, folder: Path
) -> Merge:
    """Compare the merged history with all the `sides` that went into it, `ours` among them."""
    gained: Counter[str] = Counter()
    for event in merged.events(kept.seal.position):
        if event.kind == "added":
            gained["added"] += event.data["count"]
        elif event.kind == "retired":
            gained["retired"] += len(event.data["items"])
        elif event.kind != "judgement-displaced" or event.data["status"] == "completed":
            gained[event.kind] += 1
    known = {attempt.id for attempt in ours.attempts()}
    received, losers = 0, []
    for attempt in merged.attempts():
        is_new = (attempt.end_position or attempt.position) > kept.seal.position
        received += attempt.id not in known and not is_new
        if attempt.contested and is_new:
            losers.append(attempt)
    return Merge(
        folder,
        seal=str(merged.seal),
        received=received,
        attempts=gained["started"],
        judgements=gained["judgement-started"],
        added=gained["added"],
        retired=gained["retired"],
        contested=tuple(Contest(_winner(merged, each), each) for each in losers),
        displaced=gained["judgement-displaced"],
        backup=None,
        in_conflict=False,
        dry_run=False,
        kept=kept.revision,
        set_aside=_newly_set_aside(sides, merged),
    )


def _newly_set_aside(sides: list[History], merged: History) -> dict[str, list[str]]:
    """As `Merge.set_aside`."""
    found = {}
    for name in (each.name for each in merged.scorers if each.period and not each.retired):
        before = (each for side in sides for each in side.judgements(scorer=name))
        counting = {each.id for each in before if each.canonical and not each.set_aside}
        lost, judged = {}, set()
        for each in merged.judgements(scorer=name):
            if each.set_aside and each.id in counting:
                lost[each.attempt] = each.participant
            elif each.canonical and not each.set_aside:
                judged.add(each.attempt)
        if lost:
            found[name] = sorted({lost[attempt] for attempt in lost.keys() - judged})
    return found


def _winner(history: History, loser: AttemptRecord) -> AttemptRecord:
    name, key, trial = loser.participant, loser.item_key, (loser.merged or {})["trial"]
    tries = history.store.read(lambda db: db.tries(name, key, 0))
    number = next(t.number for t in tries if (t.trial, t.status) == (trial, "completed"))
    return history.attempt(name, key, number)
