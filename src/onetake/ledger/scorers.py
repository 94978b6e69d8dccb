"""Finding a scorer, and taking a scorer or a participant out of the figures."""

from onetake.errors import InputError
from onetake.ledger.events import new_event
from onetake.ledger.judgements import Scorer, retired_scorer
from onetake.ledger.outcome import stored_reason
from onetake.ledger.provenance import author
from onetake.ledger.records import PoolChange
from onetake.ledger.store import Reader, Store, Transaction
from onetake.ledger.views import require_participant
from onetake.text import listed


def find_scorer(db: Reader, name: str) -> Scorer | None:
    """A retired one is refused."""
    found = next((scorer for scorer in db.scorers() if scorer.name == name), None)
    if found and found.retired:
        raise retired_scorer(name)
    return found


def retire_scorer(store: Store, name: str, reason: str) -> PoolChange:
    text = _reason(reason, "a scorer")

    def retire(tx: Transaction) -> PoolChange:
        tx.require_current()
        tx.lock_exclusive()
        scorers = {scorer.name: scorer for scorer in tx.scorers()}
        if name not in scorers:
            known = f"The scorers are {listed(scorers, most=20)}." if scorers else "There is none."
            raise InputError(f"there is no scorer {name!r}. {known}")
        if scorers[name].retired:
            return PoolChange((), (name,))
        tx.append(new_event("scorer-retired", scorer=name, reason=text, **author()))
        return PoolChange((name,), ())

    return store.transact(retire)


def retire_participant(store: Store, name: str, reason: str) -> PoolChange:
    text = _reason(reason, "a participant")

    def retire(tx: Transaction) -> PoolChange:
        tx.require_current()
        tx.lock_exclusive()
        require_participant(name, sorted(tx.participants(tx.head().position)))
        if name in tx.retired_participants():
            return PoolChange((), (name,))
        tx.append(new_event("participant-retired", participant=name, reason=text, **author()))
        return PoolChange((name,), ())

    return store.transact(retire)


def _reason(given: object, what: str) -> str | None:
    if not isinstance(given, str) or not given.strip():
        raise InputError(f"to retire {what}, give the reason.")
    return stored_reason(given)
