"""What a run did."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

Ending = Literal[
    "complete", "limit", "busy", "failures", "max_errors", "budget", "stopped", "interrupted"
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
        return _without_none(asdict(self), "scorer") | {"folder": self.folder and str(self.folder)}


@dataclass(frozen=True)
class RunResult:
    """The counts of one run's own attempts, and what it left undone.

    `started` is the sum of `completed`, `failed`, `aborted` and `late` (the outcome came after the
    attempt was given up for dead). `errors` has the last attempt at each trial or replay that this
    run tried and did not complete, so a failure that a retry mended is not there.
    `judged` counts the judgements that completed, in a run that has scorers. From `score`, the
    other counts are of judgements too.

    `ending` says why the run stopped:

    - `complete`: all that was asked for has been completed, by this run or by others
    - `limit`: it started as many attempts as it was allowed
    - `busy`: the rest is reserved by other workers
    - `failures`: the rest has failed, in this run or `max_attempts` times
    - `max_errors`: too many attempts failed in a row
    - `budget`: a total has reached its budget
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

    def to_dict(self) -> dict[str, Any]:
        return _without_none(vars(self), "judged") | {
            "errors": [failure.to_dict() for failure in self.errors]
        }


def _without_none(fields: dict[str, Any], name: str) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if key != name or value is not None}
