"""Where a participant stands right now: progress, what is running and what has failed."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from onetake.analysis.statistics import mean
from onetake.ledger.records import AttemptRecord


@dataclass(frozen=True)
class Standing:
    """`failed` holds the last attempt of each trial that was tried and is still open.

    `gone` holds the running attempts whose worker shows no sign of life. The next reservation
    records them as abandoned.
    """

    participant: str
    completed: int
    remaining: int
    mean: float | None
    running: tuple[AttemptRecord, ...]
    gone: tuple[AttemptRecord, ...]
    failed: tuple[AttemptRecord, ...]

    def to_dict(self) -> dict[str, Any]:
        return {
            name: [attempt.to_dict() for attempt in value] if isinstance(value, tuple) else value
            for name, value in vars(self).items()
        }


@dataclass(frozen=True)
class Status:
    """Every participant's standing, by name."""

    pool_size: int
    retired: int
    participants: tuple[Standing, ...]

    def to_dict(self) -> dict[str, Any]:
        return {
            "pool": {"size": self.pool_size},
            "retired": self.retired,
            "participants": [standing.to_dict() for standing in self.participants],
        }


def standings(
    attempts: Iterable[AttemptRecord], pool: Collection[int], absent: Collection[str]
) -> tuple[Standing, ...]:
    """`pool` holds the keys of the items not retired, and `absent` the workers that are gone."""
    scores: dict[str, list[float | None]] = {}
    unsettled: dict[tuple[str, int, int], AttemptRecord] = {}
    for attempt in attempts:
        firsts = scores.setdefault(attempt.participant, [])
        counts = attempt.item_key in pool
        trial = (attempt.participant, attempt.item_key, attempt.trial or -attempt.number)
        unsettled.pop(trial, None)
        if attempt.status == "running" or (
            counts and attempt.trial and attempt.status != "completed"
        ):
            unsettled[trial] = attempt
        elif attempt.canonical and counts:
            firsts.append(attempt.score)

    def standing(name: str) -> Standing:
        own = [attempt for attempt in unsettled.values() if attempt.participant == name]
        running = [attempt for attempt in own if attempt.status == "running"]
        scored = [score for score in scores[name] if score is not None]
        return Standing(
            name,
            completed=len(scores[name]),
            remaining=len(pool) - len(scores[name]),
            mean=mean(scored) if scored else None,
            running=tuple(attempt for attempt in running if attempt.worker not in absent),
            gone=tuple(attempt for attempt in running if attempt.worker in absent),
            failed=tuple(attempt for attempt in own if attempt.status != "running"),
        )

    return tuple(map(standing, sorted(scores)))
