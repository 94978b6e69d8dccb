"""What `verify` found, and what to do about each kind of problem."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

from onetake.ledger.chain import Seal
from onetake.ledger.records import Event, EventBody

MAX_PROBLEMS = 100

_UNTRUSTED = (
    "Do not trust this copy. Go back to one that verifies: git history, a backup, an export."
)
_ADVICE = {
    "chain": _UNTRUSTED,
    "rule": _UNTRUSTED,
    "pool": _UNTRUSTED,
    "seal": "This is not the history that was sealed. Ask for the copy that the seal came from.",
    "table": "If the events are whole they give the truth: `onetake export` to a new folder, then "
    "`onetake restore --from-events` to a new registry.",
    "database": "Stop its workers and keep a copy of the folder. Then `onetake restore` the latest "
    'export to a new registry, or go back to a backup. With neither, see "A damaged database" in '
    "docs/registry.md.",
    "file": "Export again from the registry. Without one, `onetake restore --from-events` makes a "
    "registry of the events that are there.",
    "output": "Put the sealed files back. `onetake fetch` gives them, if another place has them.",
    "more": "Mend the problems above first.",
}


@dataclass(frozen=True)
class Problem:
    """`kind` is chain, rule, pool, seal, table, database, file or output; `more` is the rest."""

    kind: str
    message: str
    advice: str

    def __str__(self) -> str:
        return f"{self.message}. {self.advice}"

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class OutputCounts:
    """The sealed outputs that were `checked`, and those that were nowhere to be found."""

    checked: int
    unreachable: int


@dataclass(frozen=True)
class Verification:
    """`seal` is the end of the chain, to publish. It is None if there is any problem."""

    ok: bool
    problems: tuple[Problem, ...]
    seal: str | None
    events: int
    notes: tuple[str, ...]
    outputs: OutputCounts | None = None

    def to_dict(self) -> dict[str, Any]:
        figures = {
            name: value for name, value in asdict(self).items() if value or name != "outputs"
        }
        return figures | {"problems": list(figures["problems"]), "notes": list(self.notes)}


class Findings:
    """Collects problems, up to a number that a person can read."""

    def __init__(self) -> None:
        self.problems: list[Problem] = []
        self.notes: list[str] = []
        self._unlisted = 0

    def report(self, kind: str, message: str, advice: str = "") -> None:
        if len(self.problems) < MAX_PROBLEMS or all(p.kind != kind for p in self.problems):
            self.problems.append(Problem(kind, message.rstrip("."), advice or _ADVICE[kind]))
        else:
            self._unlisted += 1

    def watching(self, events: Iterable[Event], seal: Seal | None) -> Iterator[Event]:
        """Pass the events on, and report if they do not pass through `seal`."""
        last = 0
        for event in events:
            last = event.position
            if seal and event.position == seal.position and event.hash != seal.hash:
                self.report("seal", f"the history up to event {seal.position} has been rewritten")
            yield event
        if seal and not 0 < seal.position <= last:
            self.report("seal", f"the seal is of event {seal.position}; the history ends at {last}")

    def conclude(self, seal: Seal) -> Verification:
        problems = list(self.problems)
        if self._unlisted:
            problems.append(Problem("more", f"and {self._unlisted:,} more", _ADVICE["more"]))
        shown = None if problems else str(seal)
        return Verification(not problems, tuple(problems), shown, seal.position, tuple(self.notes))


def describe(participant: str, item: str, number: int) -> str:
    return f"attempt {number} of {participant!r} on {item!r}"


def describe_judgement(fields: EventBody) -> str:
    attempt = describe(fields["participant"], fields["item"], fields["number"])
    return f"try {fields['try_number']} of the scorer {fields['scorer']!r} at {attempt}"
