"""The items that a run is for, in the order in which its participant is dealt them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from onetake.analysis.selection import Selection, some_fields
from onetake.errors import InputError
from onetake.ledger.pool import entries_named
from onetake.ledger.request import Request, rank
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
            dealer, theirs = Dealer(tx), tx.plan(rival) if rival else None
            seed = dealer.settle_plan(request).seed
            is_free = request.seed is None and not tx.has_worked(request.participant)
            if theirs and theirs.seed != seed and is_free:  # a seed that is given binds all clones
                seed = dealer.settle_plan(replace(request, seed=theirs.seed)).seed
            return seed

        self.seed = None if request.scorer or request.order == "pool" else store.transact(settle)

    def keys(self, history: History) -> list[int]:
        keys, seed = chosen_keys(history, self._options), self.seed
        return (
            list(keys) if seed is None else sorted(keys, key=lambda k: rank(seed, history.ids[k]))
        )


def check_chosen(history: History, options: Options) -> None:
    """Refuse a field or an item that the pool lacks."""
    chosen_keys(history, options)
    for name in (*options["items"], *options["replays"]):
        entries_named(history, name)


def chosen_keys(history: History, options: Options) -> Sequence[int]:
    selection = Selection(history, where=options["where"] or None)
    for name in (name for name, labels in selection.labels.items() if labels.source):
        known = listed(dict.fromkeys(some_fields(history, ())), most=30) or "none"
        raise InputError(f"no item has the field {name!r} for --where (where=). They have {known}.")
    return selection.keys


def still_open(history: History, request: Request, ids: Sequence[str]) -> list[str]:
    """Those that may have work left. One read finds that out, where asking takes a commit each."""
    done: Counter[str] = Counter()
    answers, judged = {}, set()
    for page in history.columns([request.participant], request.scorer):
        for at, _, key, state, own in zip(*page[:4], page.measured, strict=True):
            if state.status == "completed":
                answers[at] = history.ids[key]
                done[answers[at]] += 0 < (state.trial or 0) <= request.repeat
                if own and own.status == "completed" and not (own.set_aside or request.rescore):
                    judged.add(at)
    if request.scorer:
        unjudged = {name for at, name in answers.items() if at not in judged}
        return [name for name in ids if name in unjudged]
    return [name for name in ids if done[name] < request.repeat]
