"""A registry's URL: libpq's part, and onetake's own settings. No message shows its password."""

import math
import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from onetake.errors import InputError
from onetake.masking import MASK, is_secret

# As libpq reads it: the user's part ends at the first @, if that comes before any slash.
_URL = re.compile(r"(postgres(?:ql)?://)(?:([^@/]*)@)?([^?]*)(?:\?(.*))?", re.DOTALL)
_SCHEMA_PREFIX = "onetake_"
_MAX_NAME_BYTES = 63 - len(_SCHEMA_PREFIX)
_SECONDS = {"grace": 15.0, "cutoff": 60.0, "patience": 120.0}


@dataclass(frozen=True)
class Address:
    """`shown` is the URL for messages. docs/postgresql.md explains the three times."""

    shown: str
    schema: str
    grace_s: float
    cutoff_s: float
    patience_s: float
    libpq: dict[str, Any] = field(repr=False)


def parse_url(url: str) -> Address:
    from psycopg import ProgrammingError
    from psycopg.conninfo import conninfo_to_dict

    match = _URL.fullmatch(url)
    # An @ in a password moves the end of the user's part, and the rest would be shown.
    if (
        not match
        or "@" in match[3]
        or re.search(r"\?\w+=", match[2] or "")
        or not url.isprintable()
    ):
        raise _malformed()
    scheme, account, place, query = match.groups()
    pairs = [pair.partition("=") for pair in (query or "").split("&") if pair]
    ours = {key: unquote(value) for key, _, value in pairs if key in ("registry", *_SECONDS)}
    theirs = "&".join("".join(pair) for pair in pairs if pair[0] not in ours)
    start = url[: match.end(3)]
    try:
        libpq = conninfo_to_dict(f"{start}?{theirs}" if theirs else start)
    except (ProgrammingError, UnicodeError):
        raise _malformed() from None  # libpq's own message quotes the URL
    user, colon, _ = (account or "").partition(":")
    shown = scheme + (f"{user}{colon and colon + MASK}@" if account else "") + place
    if pairs:
        shown += "?" + "&".join(f"{k}={MASK if is_secret(unquote(k)) else v}" for k, _, v in pairs)
    name = ours.get("registry", "default")
    if not name.isprintable() or not 0 < len(name.encode()) <= _MAX_NAME_BYTES:
        raise InputError(
            f"a registry's name is 1 to {_MAX_NAME_BYTES} bytes of text, not {name!r}."
        )
    grace_s, cutoff_s, patience_s = (_seconds(key, ours.get(key)) for key in _SECONDS)
    if "grace" not in ours and "," in str(libpq.get("host", "")):
        grace_s += cutoff_s  # workers follow a failover only once the old server's silence shows
    return Address(shown, _SCHEMA_PREFIX + name, grace_s, cutoff_s, patience_s, libpq)


def _seconds(key: str, text: str | None) -> float:
    try:
        seconds = _SECONDS[key] if text is None else float(text)
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds <= 86_400:
        raise InputError(f"the URL's {key} is a number of seconds up to a day, not {text!r}.")
    return seconds


def _malformed() -> InputError:
    return InputError(
        "the registry's URL is malformed, or has an unknown parameter. (It is not shown, since it "
        "may hold a password.) Write postgresql://USER:PASSWORD@HOST:PORT/DATABASE?registry=NAME, "
        "with any @, / or % in the password as %40, %2F or %25. Further parameters are grace, "
        "cutoff, patience and libpq's own."
    )
