"""A history's summaries, as the registry shows them and as an export holds them."""

from collections.abc import Iterable
from typing import Any

from onetake.analysis import Summary, summarize
from onetake.formats import SUMMARIES
from onetake.ledger.chain import Seal
from onetake.ledger.records import EventBody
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
