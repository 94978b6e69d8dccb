"""Saying how two configs differ."""

import json
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from onetake.errors import InputError
from onetake.jsontext import encode_sorted
from onetake.ledger.records import Plan
from onetake.ledger.request import Request
from onetake.text import shortened

_ABSENT = object()


def refuse_change(request: Request, plan: Plan) -> InputError:
    lines = "".join(_differences(json.loads(plan.config or "null"), request.config, ""))
    return InputError(
        f"{request.participant!r} has attempts with another config, and results would be mixed:\n"
        f"{lines}Use another participant name (--as), or accept and record the change "
        "(--allow-change, or allow_change=True)."
    )


def _differences(old: Any, new: Any, name: str) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in sorted(old.keys() | new.keys()):
            inner = f"{name}.{key}" if name else key
            yield from _differences(old.get(key, _ABSENT), new.get(key, _ABSENT), inner)
        return
    was, now = ("not set" if each is _ABSENT else encode_sorted(each) for each in (old, new))
    if was != now:
        alike = next((n for n, (a, b) in enumerate(zip_longest(was, now)) if a != b), 0)
        if alike > 120:  # show where they part
            was, now = "..." + was[alike - 40 :], "..." + now[alike - 40 :]
        yield f"  {name or 'config'}: was {shortened(was, 200)}, now {shortened(now, 200)}\n"
