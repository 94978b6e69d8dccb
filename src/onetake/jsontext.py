"""JSON as onetake stores and reads it: bounded, valid for every parser, and one line of ASCII."""

import json
import math
import os
from _json import encode_basestring_ascii, make_encoder
from collections.abc import Callable, Mapping
from typing import Any

from onetake.errors import InputError

MAX_BYTES = 16 * 1024 * 1024
MAX_DEPTH = 100


def _encoder(*, sort_keys: bool) -> Callable[[Any], str]:
    """As `JSONEncoder.encode`, which spends most of a small value's time in making this anew."""
    # ASCII survives every database encoding, editor and console; NUL and surrogates are escaped.
    refuse = json.JSONEncoder().default
    chunks = make_encoder(
        None, refuse, encode_basestring_ascii, None, ":", ",", sort_keys, False, False
    )
    return lambda value: "".join(chunks(value, 0))


quote = encode_basestring_ascii
encode = _encoder(sort_keys=False)
encode_sorted = _encoder(sort_keys=True)


def parse(text: str, what: str) -> Any:
    """Read JSON that a user supplied. Python's `NaN` and `Infinity` are read as floats."""
    try:
        value = json.loads(text)
    except RecursionError:
        raise _too_deep(what) from None
    except ValueError as error:
        raise InputError(f"{what} is not valid JSON: {error}.") from None
    if text.count("[") + text.count("{") > MAX_DEPTH:
        plain(value, what)
    return value


def storable(value: object, what: str, *, loosely: bool = False) -> Any:
    """A private copy of `value` in plain JSON types, within the size limit."""
    if value is None:
        return None
    copy = plain(value, what, loosely=loosely)
    try:
        size = len(encode(copy))
    except ValueError as error:  # an integer with thousands of digits
        raise InputError(f"{what} cannot be stored as JSON: {error}.") from None
    if size > MAX_BYTES and _utf8_size(copy) > MAX_BYTES:
        raise InputError(f"{what} is over the limit of 16 MiB. Keep large data in a file.")
    return copy


def plain(value: object, what: str, depth: int = 0, *, loosely: bool = False) -> Any:
    """`value` in plain JSON types. JSON has no NaN or infinity, so those become their names.

    What has no JSON form is refused, or `loosely` becomes its `repr`.
    """
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else json.dumps(value)
    if depth >= MAX_DEPTH:
        raise _too_deep(what)
    depth += 1
    if isinstance(value, dict | Mapping):
        copy = {_key(k, what): plain(v, what, depth, loosely=loosely) for k, v in value.items()}
        if len(copy) < len(value):
            raise InputError(f"{what} has keys that are the same once written as JSON text.")
        return copy
    if isinstance(value, list | tuple) and not hasattr(value, "_asdict"):
        return [plain(each, what, depth, loosely=loosely) for each in value]
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if hasattr(value, "tolist"):  # NumPy and PyTorch numbers and arrays
        return plain(value.tolist(), what, depth, loosely=loosely)
    return _of_object(value, what, depth, loosely)


def _of_object(value: object, what: str, depth: int, loosely: bool) -> Any:
    from onetake.json_forms import fields_of, simpler  # its imports would slow `hold` down

    refusal = f"{what} holds a {type(value).__name__}, which is not JSON"
    try:
        form, fields = simpler(value), fields_of(value)
    except Exception as error:  # of the object's own method
        form, fields, refusal = value, None, f"{refusal} ({type(error).__name__}: {error})"
    if form is not value:
        return plain(form, what, depth, loosely=loosely)
    if fields is not None:  # a library chose them, and one odd field must not cost the rest
        return plain(fields, what, depth, loosely=True)
    if loosely:
        return repr(value)
    raise InputError(f"{refusal}. Convert it to text, numbers, lists and dicts.")


def _key(key: object, what: str) -> str:
    name = plain(key, what)
    if isinstance(name, list | dict):
        raise InputError(f"{what} has the key {key!r}. JSON keys are text.")
    return name if isinstance(name, str) else json.dumps(name)


def _utf8_size(value: object) -> int:
    text = json.dumps(value, separators=(",", ":"), ensure_ascii=False)
    return len(text.encode(errors="surrogatepass"))


def _too_deep(what: str) -> InputError:
    return InputError(f"{what} is nested deeper than the limit of {MAX_DEPTH} levels.")
