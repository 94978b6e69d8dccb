"""Comparing a config with the one that is pinned."""

import glob
import json
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from itertools import zip_longest
from typing import Any

from onetake.errors import InputError
from onetake.jsontext import encode_sorted
from onetake.ledger.records import EventBody
from onetake.ledger.request import Request
from onetake.masking import MASK, mask_json, masked_in_doubt
from onetake.text import listed, quoted, shortened

_ABSENT = object()


def pinned_config(stored: str | None) -> Any:
    """The pinned config, masked: onetake 0.1 may have stored a credential in it."""
    return mask_json(json.loads(stored or "null"))


def fills_in(pinned: Any, config: Any) -> bool:
    """Whether the two differ only where `pinned` is masked, as 0.1 masked `eos_token`."""
    if isinstance(pinned, dict) and isinstance(config, dict):
        return pinned.keys() == config.keys() and all(
            fills_in(pinned[k], config[k]) for k in config
        )
    if isinstance(pinned, list) and isinstance(config, list):
        return len(pinned) == len(config) and all(map(fills_in, pinned, config))
    if isinstance(pinned, str) and isinstance(config, str) and MASK in pinned:
        return fnmatchcase(config, "*".join(map(glob.escape, pinned.split(MASK))))
    return encode_sorted(pinned) == encode_sorted(config)


def doubts_about(config: Any) -> list[str]:
    """A notice for when a config is pinned, if a setting may have been taken for a credential."""
    if names := masked_in_doubt(encode_sorted(config)):
        return [
            f"{listed(names)} looked like a credential and was masked, so a change to it will not "
            "be seen. If it is a setting, give it a name that does not end in key or token."
        ]
    return []


def exposed_credentials(configs: Iterable[EventBody]) -> list[str]:
    """The settings, in these events' configs, whose credentials were stored unmasked."""
    found = (_differences(each["config"], mask_json(each["config"]), "") for each in configs)
    return sorted({name for differences in found for name, _, _ in differences})


def refuse_change(request: Request, pinned: Any) -> InputError:
    lines = differences_between(pinned, request.config)
    who, name = f"{quoted(request.participant)} has attempts", "participant name (--as)"
    if request.scorer:
        who, name = f"the scorer {request.scorer!r} has judgements", "scorer name (--scorer)"
    return InputError(
        f"{who} with another config, and results would be mixed:\n"
        f"{lines}Use another {name}, or accept and record the change "
        "(--allow-change, or allow_change=True)."
    )


def differences_between(old: Any, new: Any, sides: tuple[str, str] = ("was", "now")) -> str:
    """A line for each setting that differs."""
    return "".join(_line(*each, sides) for each in _differences(old, new, ""))


def _differences(old: Any, new: Any, name: str) -> Iterator[tuple[str, str, str]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in sorted(old.keys() | new.keys()):
            inner = f"{name}.{key}" if name else key
            yield from _differences(old.get(key, _ABSENT), new.get(key, _ABSENT), inner)
        return
    was, now = ("not set" if each is _ABSENT else encode_sorted(each) for each in (old, new))
    if was != now:
        yield name or "config", was, now


def _line(name: str, was: str, now: str, sides: tuple[str, str]) -> str:
    alike = next((n for n, (a, b) in enumerate(zip_longest(was, now)) if a != b), 0)
    if alike > 120:  # show where they part
        was, now = "..." + was[alike - 40 :], "..." + now[alike - 40 :]
    return f"  {name}: {sides[0]} {shortened(was, 200)}, {sides[1]} {shortened(now, 200)}\n"
