"""One run at a time, one result that counts."""

from onetake.claims.claim import Claim, release_area
from onetake.claims.claiming import claim_area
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
    "Attempt",
    "AttemptEnded",
    "AttemptRecord",
    "Claim",
    "ClaimLost",
    "ClaimRefused",
    "Comparison",
    "Event",
    "Holder",
    "Import",
    "InputError",
    "Item",
    "Layout",
    "LivenessUnknown",
    "MarkerUnreadable",
    "OnetakeError",
    "PoolBusy",
    "PoolComplete",
    "Registry",
    "Report",
    "RunResult",
    "StorageError",
    "Summary",
    "Verification",
    "claim_area",
    "holders",
    "import_results",
    "release_area",
    "restore",
    "verify",
    "write_report",
]

# The registry is loaded on first use: a claim wraps other people's commands, and must start fast.
_LATER = {
    "Attempt": "ledger.attempt",
    "AttemptRecord": "ledger.records",
    "Comparison": "analysis",
    "Event": "ledger.records",
    "Holder": "claims.holders",
    "Import": "importing",
    "Item": "sources",
    "Layout": "sources",
    "Registry": "registry",
    "Report": "report",
    "RunResult": "runner.result",
    "Summary": "analysis",
    "Verification": "evidence.verification",
    "holders": "claims.holders",
    "import_results": "importing",
    "restore": "evidence.locations",
    "verify": "evidence.locations",
    "write_report": "report",
}

TYPE_CHECKING = False
if TYPE_CHECKING:
    from onetake.analysis import Comparison, Summary
    from onetake.claims.holders import Holder, holders
    from onetake.evidence.locations import restore, verify
    from onetake.evidence.verification import Verification
    from onetake.importing import Import, import_results
    from onetake.ledger.attempt import Attempt
    from onetake.ledger.records import AttemptRecord, Event
    from onetake.registry import Registry
    from onetake.report import Report, write_report
    from onetake.runner.result import RunResult
    from onetake.sources import Item, Layout
else:

    def __getattr__(name: str) -> object:
        if name not in _LATER:
            raise AttributeError(f"module 'onetake' has no attribute {name!r}")
        return getattr(__import__(f"onetake.{_LATER[name]}", fromlist=[name]), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
