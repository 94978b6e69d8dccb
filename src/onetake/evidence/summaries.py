"""A history's summaries, as the registry shows them and as an export holds them."""

from collections.abc import Iterable
from typing import Any

from onetake.analysis import Summary, summarize
from onetake.analysis.standing import Status, standings
from onetake.formats import SUMMARIES
from onetake.ledger.chain import Seal
from onetake.ledger.records import EventBody
from onetake.ledger.store import stored_score
from onetake.ledger.views import History


def summary_of(history: History, participant: str) -> Summary:
    return summarize(
        participant,
        history.ids.live.items(),
        history.scores(participant),
        lower_is_better=history.settings["lower_is_better"],
        retired=len(history.ids.retired),
        config_changes=history.config_changes[participant],
    )


def summary_document(
    settings: EventBody, version: int, seal: Seal, summaries: Iterable[Summary]
) -> dict[str, Any]:
    """The content of an export's summary.json."""
    return {
        "format": version,
        "registry": settings["registry"],
        "seal": str(seal),
        "participants": [SUMMARIES[version](summary) for summary in summaries],
    }


def status_of(history: History) -> Status:
    running = history.store.read(lambda db: db.running())
    absent = history.store.absent({attempt.worker for attempt in running if attempt.worker})
    firsts: dict[str, list[float | None]] = {name: [] for name in history.participants()}
    positions = []
    for position, participant, score, canonical in history.standings():
        if canonical:
            firsts[participant].append(stored_score(score, position))
        else:
            positions.append(position)
    unsettled = list(history.attempts_at(positions))
    size, retired = history.pool_size
    return Status(size, retired, standings(firsts, unsettled, size, absent))
