"""Prompts that reach a function as values. Other values may differ from run to run."""

import os
import re
from collections.abc import Iterator
from itertools import islice

from onetake.masking import is_secret

_LIKE_A_PROMPT = r"[^\W\d]\W*\s\W*[^\W\d]|\{\w*\}|[^\0-\x7f]"  # two words, or a placeholder
_MOST_VALUES = 2000  # more is a data set


def prompts_in(name: str, value: object, *, from_a_file: bool) -> list[str]:
    """Not in a list or a dict that a function was given, which may be a log, except in messages."""
    values = list(islice(_values(name, value, from_a_file, depth=8), _MOST_VALUES))
    texts = (each for each in values if isinstance(each, str) and not os.path.isabs(each))
    found = (text.replace("\r\n", "\n").strip() for text in texts)
    is_few = len(values) < _MOST_VALUES
    return sorted(text for text in found if is_few and re.search(_LIKE_A_PROMPT, text))


def _values(name: object, value: object, from_a_file: bool, depth: int) -> Iterator[object]:
    if not depth or (isinstance(value, str) and is_secret(str(name)) and len(value.split()) < 3):
        return
    yield value
    kind, parts = type(value), {}
    if isinstance(value, dict) and (from_a_file or "role" in value):
        parts = value
    elif isinstance(value, list | tuple):
        parts = {n: each for n, each in enumerate(value) if from_a_file or isinstance(each, dict)}
    elif hasattr(kind, "__dataclass_fields__") or hasattr(kind, "model_dump"):
        fields = getattr(value, "__dict__", {})
        parts = {key: each for key, each in fields.items() if isinstance(each, str)}
    elif kind.__name__.endswith("Template"):
        parts = {"template": getattr(value, "template", None)}
    for key, each in parts.items():
        yield from _values(key, each, from_a_file, depth - 1)
