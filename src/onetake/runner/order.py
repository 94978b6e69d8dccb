"""The items that a run is for, in the order in which its participant is dealt them."""

from collections.abc import Sequence
from dataclasses import replace

from onetake.analysis.selection import Selection, some_fields
from onetake.errors import InputError
from onetake.ledger.request import rank
from onetake.ledger.reservation import Dealer
from onetake.ledger.store import Store, Transaction
from onetake.ledger.views import History
from onetake.runner.options import Options
from onetake.text import listed


class Order:
    """A newcomer takes its rival's `seed`, so that two unfinished runs pair up."""

    def __init__(self, store: Store, options: Options) -> None:
        self._options, request, rival = options, options["request"], options["against"]
        chosen_keys(History(store), options)  # refused before anything is written

        def settle(tx: Transaction) -> int:
            tx.require_current()
            tx.lock_exclusive()
            asked, theirs = request, tx.plan(rival) if rival else None
            if theirs and request.seed is None and not tx.has_worked(request.participant):
                asked = replace(request, seed=theirs.seed)
            return Dealer(tx).settle_plan(asked).seed

        self.seed = None if request.scorer or request.order == "pool" else store.transact(settle)

    def keys(self, history: History) -> list[int]:
        keys, seed = chosen_keys(history, self._options), self.seed
        return (
            list(keys) if seed is None else sorted(keys, key=lambda k: rank(seed, history.ids[k]))
        )


def chosen_keys(history: History, options: Options) -> Sequence[int]:
    selection = Selection(history, where=options["where"] or None)
    for name in (name for name, labels in selection.labels.items() if labels.source):
        known = listed(dict.fromkeys(some_fields(history, ())), most=30) or "none"
        raise InputError(f"no item has the field {name!r} for --where (where=). They have {known}.")
    return selection.keys
