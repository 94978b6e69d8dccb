"""What a run does about its set-ups before it spends anything, and at its end."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace

from onetake.errors import InputError
from onetake.ledger.events import new_event
from onetake.ledger.judgements import Scorer
from onetake.ledger.provenance import author
from onetake.ledger.records import Plan
from onetake.ledger.request import Request
from onetake.ledger.scorers import find_scorer
from onetake.ledger.setups import SetUp, changes_in, event_to_settle, pinned_by
from onetake.ledger.store import Store, Transaction
from onetake.text import listed, notice


def check_setups(store: Store, requests: Sequence[Request]) -> None:
    """Refuse any of a run's set-ups that has changed, or else rescore those that ask for it."""
    is_only = sum(request.scorer is not None for request in requests) == 1

    def work(tx: Transaction) -> list[str]:
        tx.require_current()
        said = []
        for request in requests:
            if request.scorer and request.rescore:
                said += _rescore(tx, request, request.scorer, is_only=is_only)
            event_to_settle(tx, request, _held(tx, request))
        return said

    for message in store.transact(work, durable=False):
        notice(message)


def pin_the_rest(store: Store, request: Request) -> None:
    """What became certain after a run's last start."""

    def work(tx: Transaction) -> None:
        if (held := _held(tx, request)) and (event := event_to_settle(tx, request, held)):
            tx.require_current()
            tx.lock_exclusive()
            tx.append(event)

    request = replace(request, allow_change=False)
    with contextlib.suppress(InputError):  # the next run will be refused for it
        store.transact(work)


def _held(tx: Transaction, request: Request) -> Plan | Scorer | None:
    return find_scorer(tx, request.scorer) if request.scorer else tx.plan(request.participant)


def _rescore(tx: Transaction, request: Request, name: str, *, is_only: bool) -> list[str]:
    """Once for each change, so that a rescore can be resumed and shared like any other run.

    A scorer that `is_only` is the one that is meant, even if its change cannot be seen.
    """
    tx.lock_exclusive()
    scorer = find_scorer(tx, name)
    pinned = pinned_by(scorer)
    if pinned.code and not changes_in(request, pinned):
        kinds = [event.kind for event in tx.scorer_changes() if event.data["scorer"] == name]
        if kinds[-1:] == ["scorer-rescored"] or not (kinds or is_only):
            return [
                f"the verdicts of {name!r} are of this code and config, and stand. For a change "
                "that onetake cannot see, rescore with `score` and a new config."
            ]
    setup = SetUp.asked_by(request, certain=True)
    tx.append(new_event("scorer-rescored", scorer=name, **setup.fields(), **author()))
    others = sorted(set(tx.participants(tx.head().position)) - {request.participant})
    rest = f" It now has none for {listed(others, most=20)}." if others else ""
    return [f"the verdicts of {name!r} are set aside, for everyone.{rest}"] if scorer else []
