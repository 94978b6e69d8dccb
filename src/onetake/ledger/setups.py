"""A name stands for one set-up: a participant's or a scorer's config, and digests of its code.

Its first attempt that is running or completed pins the set-up. What was not known then is pinned
when it is first stated, so only what both sides know is compared.
"""

import contextlib
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from hashlib import sha256
from itertools import zip_longest
from operator import eq
from typing import Any, NamedTuple, Self

from onetake.errors import InputError
from onetake.jsontext import encode_sorted
from onetake.ledger.events import new_event
from onetake.ledger.judgements import Scorer
from onetake.ledger.provenance import author
from onetake.ledger.records import EventBody, Plan
from onetake.ledger.request import Request
from onetake.ledger.scorers import find_scorer
from onetake.ledger.store import Reader, Search, Store, Transaction
from onetake.masking import MASK, mask_config, stands_for
from onetake.text import listed, notice, quoted, shortened

_ABSENT = object()
_DIGEST = "[0-9a-f]{16}"
_PYTHON = r"(?i)(?:.*[/\\])?(?:py|python(?:3[\d.]*t?)?)(?:\.exe)?"
_OTHER_INTERPRETER = r"(?i)(?:.*[/\\])?((?:ba|z)?sh|node|perl|ruby|rscript|julia|java)(?:\.exe)?"


@dataclass
class Differences:
    """Each setting that differs, with its old and new value, and each `edited` part of the code."""

    settings: list[tuple[str, str, str]]
    edited: list[str]

    def __bool__(self) -> bool:
        return bool(self.settings or self.edited)

    def describe(self, old: str = "was", new: str = "now") -> str:
        """A line for each setting, and one for the code."""
        lines = "".join(_line(*each, (old, new)) for each in self.settings)
        return lines + (f"  edited: {listed(self.edited, most=10)}\n" if self.edited else "")


class SetUp(NamedTuple):
    """`config` is None if none was stated. `code` has a digest, or words, for each of its parts."""

    config: Any
    code: dict[str, str]

    @classmethod
    def asked_by(cls, request: Request, *, certain: bool = False) -> Self:
        """What is `certain` may be pinned. The rest may yet turn out to be a command's output."""
        if request.code is None:
            return cls(request.config, {})
        code = request.code.certain() if certain else request.code.digests()
        timeout = "none that scores"
        if request.scoring_timeout:
            timeout = "{:.12g} s, scoring {:.12g}".format(*request.scoring_timeout)
        return cls(request.config, code | {"the timeout": timeout})

    @classmethod
    def in_event(cls, fact: EventBody) -> Self:
        """It is masked again, since an older release may have stored a credential."""
        return cls(mask_config(fact["config"]), fact.get("code") or {})

    def fields(self) -> EventBody:
        return {"config": self.config, "code": self.code or None}

    def filled_from(self, other: "SetUp") -> "SetUp":
        """With what only the other one knows."""
        masked = [encode_sorted(each.config).count(MASK) for each in (self, other)]
        knows_more = self.config is None or (other.config is not None and masked[1] < masked[0])
        return SetUp(other.config if knows_more else self.config, other.code | self.code)

    def differences(self, new: "SetUp") -> Differences:
        changed = [name for name, was in self.code.items() if new.code.get(name, was) != was]
        edited = [name for name in changed if re.fullmatch(_DIGEST, self.code[name])]
        found = [(name, self.code[name], new.code[name]) for name in changed if name not in edited]
        if self.config is not None and new.config is not None:
            found += _differences(_plain(self.config), _plain(new.config), _may_be_same)
        return Differences(found, sorted(edited))


def event_to_settle(db: Reader, request: Request, held: Plan | Scorer | None) -> EventBody | None:
    """The event, if any, that must come before this request starts anything.

    Raises:
        InputError: Another set-up is pinned, and the request does not accept the change.
    """
    pinned, now, kind = _pinned_by(held), SetUp.asked_by(request), "configured"
    # Configs are compared as text, since 1, 1.0 and True are equal in Python.
    if held and held.config == _text(now.config) and now.code.items() <= pinned.code.items():
        return None
    wanted = SetUp.asked_by(request, certain=True)
    if not (changes := _changes(request, pinned, now, wanted)):
        wanted = pinned.filled_from(wanted)
        if wanted == pinned and (held or not request.scorer):
            return None
    elif db.has_judged(request.scorer) if request.scorer else db.has_worked(request.participant):
        if not request.allow_change:
            if request.scorer:
                _refuse_going_back(db, request.scorer, pinned, now)
            raise _refusal(db, request, changes)
        kind = "reconfigured"
    if request.scorer:
        return new_event(f"scorer-{kind}", scorer=request.scorer, **wanted.fields())
    return new_event(kind, participant=request.participant, **wanted.fields())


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


def conditions_of(request: Request) -> dict[str, Any]:
    """For an attempt's record, so that those before and after an accepted change can be told."""
    found: dict[str, Any] = {}
    if request.code:
        found["code"] = _digest_of(tuple(request.code.digests().items()))
    if request.scoring_timeout:
        found["timeout"], found["timeout_score"] = request.scoring_timeout
    return found


def exposed_credentials(configs: Iterable[EventBody]) -> list[str]:
    """The settings, in these events' configs, whose credentials were stored unmasked."""
    found = (_differences(each["config"], mask_config(each["config"]), eq) for each in configs)
    return sorted({name for differences in found for name, _, _ in differences})


def _held(tx: Transaction, request: Request) -> Plan | Scorer | None:
    return find_scorer(tx, request.scorer) if request.scorer else tx.plan(request.participant)


def _rescore(tx: Transaction, request: Request, name: str, *, is_only: bool) -> list[str]:
    """Once for each change, so that a rescore can be resumed and shared like any other run.

    A scorer that `is_only` is the one that is meant, even if its change cannot be seen.
    """
    tx.lock_exclusive()
    scorer = find_scorer(tx, name)
    pinned, setup = _pinned_by(scorer), SetUp.asked_by(request, certain=True)
    if pinned.code and not _changes(request, pinned, SetUp.asked_by(request), setup):
        kinds = [event.kind for event in tx.scorer_changes() if event.data["scorer"] == name]
        if kinds[-1:] == ["scorer-rescored"] or not (kinds or is_only):
            if any(tx.unjudged_leftovers(Search(request, ()), None)):  # it is being resumed
                return []
            return [
                f"the verdicts of {name!r} are of this code and config, and stand. For a change "
                "that onetake cannot see, rescore with `score` and a new config."
            ]
    if not request.allow_change:
        _refuse_going_back(tx, name, pinned, SetUp.asked_by(request))
    was = pinned.fields()
    tx.append(new_event("scorer-rescored", scorer=name, **setup.fields(), was=was, **author()))
    others = sorted(set(tx.participants(tx.head().position)) - {request.participant})
    rest = f" It now has none for {listed(others, most=20)}." if others else ""
    return [f"the verdicts of {name!r} are set aside, for everyone.{rest}"] if scorer else []


def _refuse_going_back(db: Reader, name: str, pinned: SetUp, now: SetUp) -> None:
    """A checkout that is behind would set aside the verdicts of someone else's fix."""
    for fact in (event.data for event in db.scorer_changes() if "was" in event.data):
        was, is_own = SetUp.in_event(fact["was"]), author().items() <= fact.items()
        is_undone = was.differences(pinned) and not was.differences(now)
        if fact["scorer"] == name and is_undone and not is_own:
            raise InputError(
                f"this is the version of the scorer {name!r} that {fact['user']} on {fact['host']} "
                f"replaced at {fact['at']}. Get the newer one, as with `git pull`. To go back to "
                "this one, give both --rescore and --allow-change (rescore=, allow_change=)."
            )


def _changes(request: Request, pinned: SetUp, now: SetUp, certain: SetUp) -> Differences:
    """How the request's set-up differs. To drop a config is a change, as is to begin one."""
    changes = SetUp(pinned.config, certain.code | pinned.code).differences(now)
    is_left_out = now.config is None and request.can_state_config and not request.replay
    is_new = pinned.config is None and pinned.code and request.code
    if pinned.config != now.config and (is_left_out or is_new):
        old, new = (_text(each.config) or "not given" for each in (pinned, now))
        changes.settings.insert(0, ("config", old, new))
    return changes


def _pinned_by(held: Plan | Scorer | None) -> SetUp:
    return _parsed(held.config, held.code) if held else SetUp(None, {})


@lru_cache(maxsize=16)
def _digest_of(code: tuple[tuple[str, str], ...]) -> str:
    return sha256(encode_sorted(dict(code)).encode()).hexdigest()[:16]


@lru_cache(maxsize=16)
def _parsed(config: str | None, code: str | None) -> SetUp:
    fields = {"config": config, "code": code}
    return SetUp.in_event({name: json.loads(text or "null") for name, text in fields.items()})


def _text(value: Any) -> str | None:
    return None if value is None else encode_sorted(value)


def _refusal(db: Reader, request: Request, changes: Differences) -> InputError:
    who = f"{quoted(request.participant)} has attempts"
    way_out = "Use another participant name (--as)"
    if request.scorer:
        who = f"the scorer {request.scorer!r} has judgements"
        way_out = (
            "Set them aside and judge again (--rescore, or rescore=True), use another scorer name "
            "(--scorer)"
        )
        if any(each.data["scorer"] == request.scorer for each in db.scorer_changes()):
            way_out = f"If another clone has changed it, `git pull` brings that code.\n{way_out}"
    what = "another config" if changes.settings else "other code"
    return InputError(
        f"{who} with {what}, and results would be mixed:\n{changes.describe()}{way_out}, or "
        "accept and record the change (--allow-change, or allow_change=True)."
    )


def _plain(config: Any) -> Any:
    """A command with its interpreter under one name, wherever that is installed."""
    match config:
        case {"command": [*words]} if all(isinstance(word, str) for word in words):
            return config | {"command": list(_plain_words(words))}
    return config


def _plain_words(words: Sequence[str]) -> Iterator[str]:
    for index, (word, following) in enumerate(zip_longest(words, words[1:], fillvalue="")):
        runs = not index or re.fullmatch(r"-[A-Za-z]+|.*\.py", following)  # not an option's value
        if runs and re.fullmatch(_PYTHON, word):
            yield "python"
        else:
            other = re.fullmatch(_OTHER_INTERPRETER, word)
            yield other[1] if other and not index else word.removeprefix("./" * bool(index))


def _differences(
    old: Any, new: Any, same: Callable[[Any, Any], bool], name: str = ""
) -> Iterator[tuple[str, str, str]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in sorted(old.keys() | new.keys()):
            inner = f"{name}.{key}" if name else key
            yield from _differences(old.get(key, _ABSENT), new.get(key, _ABSENT), same, inner)
    elif old is _ABSENT or new is _ABSENT or not same(old, new):
        was, now = ("not set" if each is _ABSENT else encode_sorted(each) for each in (old, new))
        yield name or "config", was, now


def _may_be_same(old: Any, new: Any) -> bool:
    return stands_for(old, new) or stands_for(new, old)


def _line(name: str, was: str, now: str, sides: tuple[str, str]) -> str:
    alike = next((n for n, (a, b) in enumerate(zip_longest(was, now)) if a != b), 0)
    if alike > 120:  # show where they part
        was, now = "..." + was[alike - 40 :], "..." + now[alike - 40 :]
    return f"  {name}: {sides[0]} {shortened(was, 200)}, {sides[1]} {shortened(now, 200)}\n"
