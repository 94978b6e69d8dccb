"""Paths as users type them."""

import os

from onetake.errors import InputError
from onetake.text import notice


def expand_home(path: str | os.PathLike[str]) -> str:
    """`path` with a leading `~` expanded, which Python and Windows PowerShell 5.1 leave undone."""
    text = os.fsdecode(path)
    return text if "\0" in text else os.path.expanduser(text)


def expand_home_of_history(path: str | os.PathLike[str]) -> str:
    """`expand_home`, for a registry or an export.

    onetake 0.1 took `~` for a folder's name. Passing over what it stored there would hand out
    every first attempt again.
    """
    literal, expanded = os.fsdecode(path), expand_home(path)
    holds_history = (os.path.join(literal, name) for name in ("registry.db", "events.jsonl"))
    if literal == expanded or not any(map(os.path.exists, holds_history)):
        return expanded
    old = os.path.abspath(literal)
    if os.path.exists(expanded):
        raise InputError(
            f"{literal} could mean {expanded} or {old}, and both exist. Give the full path of the "
            "one that you mean, or move the other away.",
            path=old,
        )
    notice(f"using {old}, in a folder named `~`. Move it to {expanded} to reach it from anywhere.")
    return old
