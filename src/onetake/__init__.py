"""One run at a time, one result that counts."""

from onetake.errors import (
    AreaHeld,
    AttemptEnded,
    ClaimLost,
    ClaimRefused,
    InputError,
    LivenessUnknown,
    MarkerUnreadable,
    OnetakeError,
    PoolBusy,
    PoolComplete,
    StorageError,
)

__version__ = "0.1.0"

__all__ = [
    "AreaHeld",
    "AttemptEnded",
    "ClaimLost",
    "ClaimRefused",
    "InputError",
    "LivenessUnknown",
    "MarkerUnreadable",
    "OnetakeError",
    "PoolBusy",
    "PoolComplete",
    "StorageError",
]
