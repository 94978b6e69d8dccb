"""Rescoring, as the stores see it: the event alone, with no rule about when it is appended."""

import json

from onetake.ledger.events import new_event
from onetake.ledger.views import History


def rescore(registry, scorer="j", config=None, code=None):
    def append(tx):
        tx.lock_exclusive()
        tx.append(new_event("scorer-rescored", scorer=scorer, config=config, code=code))

    registry._store.transact(append)


def judge(registry, score, participant="p", scorer="j", **options):
    """With the pinned config, and the same source for every score."""
    pinned = {each.name: each.config for each in History(registry._store).scorers}
    options["config"] = json.loads(pinned.get(scorer) or "null")
    result = {"score": score, "cost": 1}
    return registry.score(lambda _: result, participant, scorer=scorer, **options)


def verdicts(registry, *, set_aside=False):
    found = registry.judgements(scorer="j")
    return sorted((each.item, each.score) for each in found if each.set_aside == set_aside)
