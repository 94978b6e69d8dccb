"""What a run did."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from onetake.analysis import Comparison
from onetake.tables import Block, Printed, Table
from onetake.text import counted

Ending = Literal[
    "complete",
    "limit",
    "busy",
    "failures",
    "max_errors",
    "budget",
    "settled",
    "stopped",
    "interrupted",
]


@dataclass(frozen=True)
class Failure:
    """An attempt, or a `scorer`'s judgement of it, that did not complete. `folder` has output."""

    item: str
    number: int
    trial: int | None
    status: str
    reason: str
    folder: Path | None
    scorer: str | None = None

    def to_dict(self) -> dict[str, Any]:
        figures = asdict(self) | {"folder": self.folder and str(self.folder)}
        return {k: v for k, v in figures.items() if k != "scorer" or v is not None}


@dataclass(frozen=True)
class RunResult(Printed):
    """The counts of one run's own attempts, and what it left undone.

    `started` is the sum of `completed`, `failed`, `aborted` and `late` (the outcome came after the
    attempt was given up for dead). `errors` has the last attempt at each trial or replay that this
    run tried and did not complete, so a failure that a retry mended is not there.
    `judged` counts the judgements that completed, in a run that has scorers. From `score`, the
    other counts are of judgements too. With `against`, `comparison` is as the run left it, and
    `spared` counts the items that it did not need.

    `ending` says why the run stopped:

    - `complete`: all that was asked for has been completed, by this run or by others
    - `limit`: it started as many attempts as it was allowed
    - `busy`: the rest is reserved by other workers
    - `failures`: the rest has failed, in this run or `max_attempts` times
    - `max_errors`: too many attempts failed in a row
    - `budget`: a total has reached its budget
    - `settled`: its comparison needs no more items
    - `stopped`: the function raised `StopRun`
    - `interrupted`: Ctrl-C or a signal
    """

    participant: str
    started: int
    completed: int
    failed: int
    aborted: int
    late: int
    errors: tuple[Failure, ...]
    ending: Ending
    judged: int | None = None
    comparison: Comparison | None = None
    spared: int | None = None
    _said: str = field(default="", repr=False, compare=False)  # the counts, and why it ended

    def to_dict(self) -> dict[str, Any]:
        figures = {k: v for k, v in vars(self).items() if v is not None and k[0] != "_"}
        figures["errors"] = [failure.to_dict() for failure in self.errors]
        return figures | ({"comparison": self.comparison.to_dict()} if self.comparison else {})

    def _blocks(self) -> Iterator[Block]:
        yield self._said
        counts = ("started", "completed", "failed", *["judged"] * (self.judged is not None))
        row = [self.participant, *(f"{getattr(self, name):,}" for name in counts), self.ending]
        yield Table.of(["participant", *(f">{name}" for name in counts), "ending"], [row])
        if self.comparison:
            yield from ("", *self.comparison._blocks())


def combined(results: Sequence[RunResult]) -> RunResult:
    """One scorer's runs, for several participants. It ends as the first that fell short did."""
    if len(results) == 1:
        return results[0]
    counts = ("started", "completed", "failed", "aborted", "late", "judged")
    totals: dict[str, Any] = {name: sum(getattr(r, name) or 0 for r in results) for name in counts}
    return RunResult(
        participant=", ".join(each.participant for each in results),
        errors=tuple(failure for each in results for failure in each.errors),
        ending=next((each.ending for each in results if each.ending != "complete"), "complete"),
        _said=f"{counted(len(results), 'participant')}: {totals['completed']:,} judged.",
        **totals,
    )
