"""A history's summaries, as the registry shows them and as an export holds them."""

from collections.abc import Iterable
from typing import Any

from onetake.analysis import Summary, summarize
from onetake.analysis.standing import Status, standings
from onetake.formats import SUMMARIES
from onetake.ledger.chain import Seal
from onetake.ledger.records import EventBody
from onetake.ledger.views import History


def summary_of(history: History, participant: str) -> Summary:
    ids = [None if entry.retired else entry.id for entry in history.entries()]
    changes = [event.data["participant"] for event in history.rare_events("reconfigured")]
    return summarize(
        participant,
        ((key, item_id) for key, item_id in enumerate(ids, start=1) if item_id is not None),
        history.attempts(participant),
        lower_is_better=history.settings["lower_is_better"],
        retired=ids.count(None),
        config_changes=changes.count(participant),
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
    store = history.store
    busy = {attempt.worker for attempt in store.read(lambda db: db.running()) if attempt.worker}
    retired = {entry.key: bool(entry.retired) for entry in history.entries()}
    pool = {key for key, gone in retired.items() if not gone}
    everyone = standings(history.attempts(), pool, store.absent(busy))
    return Status(len(pool), len(retired) - len(pool), everyone)
