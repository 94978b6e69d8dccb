"""Other tools' objects as JSON that is the same in every process, for a pool or a config."""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+(?=>)")


def plain(value: Any) -> Any:
    """`value` as JSON. Bytes and images become digests, and functions their names."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        is_message = "role" in value and "content" in value  # Inspect draws its id at random
        return {str(k): plain(v) for k, v in value.items() if not (is_message and k == "id")}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value), key=repr)
    if isinstance(value, bytes):
        return f"sha256:{hashlib.sha256(value).hexdigest()}"
    if hasattr(value, "__qualname__"):
        return value.__qualname__
    for method in ("model_dump", "tolist", "tobytes"):  # pydantic, NumPy, Pillow
        if hasattr(value, method):
            return plain(getattr(value, method)())
    return _ADDRESS.sub("", str(value))


def fingerprint(value: Any) -> str:
    """A short digest, for what is too long to show in a config."""
    text = _ADDRESS.sub("", json.dumps(plain(value), sort_keys=True))
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def without(settings: Mapping[str, Any], ignored: frozenset[str] = frozenset()) -> dict[str, Any]:
    """The settings that are set and not ignored, so that a tool's new option is no change."""
    return {k: v for k, v in settings.items() if k not in ignored and v not in (None, {}, [])}
