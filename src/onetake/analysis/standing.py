"""Where a participant stands right now: progress, what is running and what has failed."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from onetake.analysis.statistics import mean
from onetake.ledger.records import AttemptRecord


@dataclass(frozen=True)
class ScorerStanding:
    """How far a scorer has come with one participant's completed attempts.

    Each is `judged` or `unjudged`. Of the unjudged, some are being judged (`running`), were when
    their worker vanished (`gone`), or `failed` at the last try. `mean` is over the `scored`
    canonical attempts: those whose verdict has a score.
    """

    scorer: str
    judged: int
    unjudged: int
    running: int
    gone: int
    failed: int
    scored: int
    mean: float | None

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


@dataclass(frozen=True)
class Standing:
    """`failed` holds the last attempt of each trial that was tried and is still open.

    `gone` holds the running attempts whose worker shows no sign of life. The next reservation
    records them as abandoned. `scorers` has each scorer that is not retired, oldest first.
    `elsewhere` are those of `running` that came with an export from another clone.
    """

    participant: str
    completed: int
    remaining: int
    mean: float | None
    running: tuple[AttemptRecord, ...]
    gone: tuple[AttemptRecord, ...]
    failed: tuple[AttemptRecord, ...]
    scorers: tuple[ScorerStanding, ...] = ()
    elsewhere: tuple[AttemptRecord, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return {
            name: [each.to_dict() for each in value] if isinstance(value, tuple) else value
            for name, value in vars(self).items()
            if value or name not in ("scorers", "elsewhere")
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
    scores: Mapping[str, Sequence[float | None]],
    unsettled: Iterable[AttemptRecord],
    pool_size: int,
    absent: Collection[str],
    elsewhere: Collection[str],
    scorers: Mapping[str, tuple[ScorerStanding, ...]],
) -> tuple[Standing, ...]:
    """`scores` are each participant's canonical ones.

    `absent` are the workers that are gone, and `elsewhere` those of other clones.
    """
    by_name: dict[str, list[AttemptRecord]] = {name: [] for name in scores}
    for attempt in unsettled:
        by_name[attempt.participant].append(attempt)

    def standing(name: str) -> Standing:
        own = by_name[name]
        running = [attempt for attempt in own if attempt.status == "running"]
        scored = [score for score in scores[name] if score is not None]
        return Standing(
            name,
            completed=len(scores[name]),
            remaining=pool_size - len(scores[name]),
            mean=mean(scored) if scored else None,
            running=tuple(attempt for attempt in running if attempt.worker not in absent),
            gone=tuple(attempt for attempt in running if attempt.worker in absent),
            failed=tuple(attempt for attempt in own if attempt.status != "running"),
            scorers=scorers.get(name, ()),
            elsewhere=tuple(attempt for attempt in running if attempt.worker in elsewhere),
        )

    return tuple(map(standing, sorted(scores)))
