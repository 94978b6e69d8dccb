"""A history's summaries, as the registry shows them and as an export holds them."""

from onetake.analysis import Summary, summarize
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
