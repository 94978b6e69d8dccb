"""One run at a time, one result that counts."""

from onetake.claims.claim import Claim, release_area
from onetake.claims.claiming import claim_area
from onetake.claims.holders import Holder, holders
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
    "Claim",
    "ClaimLost",
    "ClaimRefused",
    "Holder",
    "InputError",
    "LivenessUnknown",
    "MarkerUnreadable",
    "OnetakeError",
    "PoolBusy",
    "PoolComplete",
    "StorageError",
    "claim_area",
    "holders",
    "release_area",
]
