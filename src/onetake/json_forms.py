"""How Python's other values, and client libraries' objects, are written as JSON."""

import contextlib
import dataclasses
from collections import deque
from collections.abc import Set
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from types import SimpleNamespace
from typing import Any
from uuid import UUID

WRITTEN_AS_TEXT = (date, time, timedelta, UUID)


def simpler(value: object) -> Any:
    """A value of the standard library in a form that is nearer to JSON, or else itself."""
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, WRITTEN_AS_TEXT):
        return as_text(value)
    if isinstance(value, Decimal):
        return _number(value)
    if isinstance(value, Fraction):
        return float(value)
    if isinstance(value, Set):  # whose own order differs between processes
        numbers = all(isinstance(each, int | float) for each in value)
        return sorted(value, key=float if numbers else repr)
    return list(value) if isinstance(value, deque) else value


def fields_of(value: Any) -> Any:
    """What an object that is a record holds, or None if it is no such object."""
    if isinstance(value, type):
        return None
    if hasattr(value, "model_dump"):  # pydantic
        with contextlib.suppress(Exception):  # it refuses a field of a type that it does not know
            return value.model_dump(mode="json")
        return value.model_dump()
    for method in ("to_dict", "_asdict", *["dict"] * hasattr(value, "__fields__")):  # pydantic 1
        if hasattr(value, method):
            return getattr(value, method)()
    if isinstance(value, SimpleNamespace):
        return vars(value)
    if dataclasses.is_dataclass(value):
        names = [each.name for each in dataclasses.fields(value)]
    elif hasattr(value, "__attrs_attrs__"):
        names = [each.name for each in value.__attrs_attrs__]
    elif hasattr(value, "__struct_fields__"):  # msgspec
        names = value.__struct_fields__
    else:
        return None
    return {name: getattr(value, name, None) for name in names}


def as_text(value: date | time | timedelta | UUID) -> str:
    """Dates, times and durations are written as in ISO 8601."""
    if isinstance(value, timedelta):
        microseconds = (value.days * 86_400 + value.seconds) * 10**6 + value.microseconds
        return iso_duration(microseconds * 1000 + getattr(value, "nanoseconds", 0))  # pandas'
    return str(value) if isinstance(value, UUID) else value.isoformat()


def iso_duration(nanoseconds: int) -> str:
    """A minute and a half is `PT90S`."""
    seconds, rest = divmod(abs(nanoseconds), 10**9)
    number = f"{seconds}.{rest:09}".rstrip("0").rstrip(".")
    return f"{'-' if nanoseconds < 0 else ''}PT{number}S"


def _number(value: Decimal) -> int | float | str | None:
    """A decimal as a number, or as text if that would lose a digit."""
    if value.is_nan():
        return None
    if value == value.to_integral_value() and value.is_finite() and value.adjusted() < 100:
        return int(value)
    return float(value) if Decimal(repr(float(value))) == value else str(value)
