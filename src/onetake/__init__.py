"""One run at a time, one result that counts.

PYTEST_DONT_REWRITE: pytest would warn whenever onetake was imported before its plug-in.
"""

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
    RetryLater,
    StopRun,
    StorageError,
)

__version__ = "0.3.0"

__all__ = [
    "Agreement",
    "Answer",
    "AreaHeld",
    "Attempt",
    "AttemptCounts",
    "AttemptEnded",
    "AttemptRecord",
    "Cell",
    "Claim",
    "ClaimLost",
    "ClaimRefused",
    "Comparison",
    "Contest",
    "Disagreement",
    "Doubts",
    "Event",
    "Export",
    "ExportReader",
    "Failure",
    "Gate",
    "Holder",
    "Import",
    "InputError",
    "Item",
    "ItemScores",
    "JudgementRecord",
    "Layout",
    "Leaderboard",
    "LeaderboardRow",
    "LivenessUnknown",
    "MarkerUnreadable",
    "Merge",
    "OnetakeError",
    "OutputCounts",
    "PairedItem",
    "PendingClaim",
    "PoolBusy",
    "PoolChange",
    "PoolComplete",
    "PoolSize",
    "Problem",
    "Registry",
    "Report",
    "Restarted",
    "RetryLater",
    "RunResult",
    "Scope",
    "ScorerStanding",
    "Sides",
    "Standing",
    "Statistics",
    "Status",
    "StopRun",
    "StorageError",
    "Summary",
    "Sync",
    "Verification",
    "aclaim_area",
    "claim_area",
    "exclusive",
    "holders",
    "import_results",
    "leaderboard",
    "merge",
    "open_export",
    "release_area",
    "restore",
    "sync",
    "verify",
    "view",
    "waiters",
    "write_report",
]

# The registry is loaded on first use: a claim wraps other people's commands, and must start fast.
_LATER = {
    "Agreement": "analysis.agreement",
    "Answer": "ledger.judgements",
    "Attempt": "ledger.attempt",
    "AttemptCounts": "analysis.summary",
    "AttemptRecord": "ledger.records",
    "Cell": "analysis.leaderboard",
    "Comparison": "analysis",
    "Contest": "evidence.merge_result",
    "Disagreement": "analysis.agreement",
    "Doubts": "analysis.doubt",
    "Event": "ledger.records",
    "Export": "evidence.export",
    "ExportReader": "export_reader",
    "Failure": "runner.result",
    "Gate": "analysis.gates",
    "Holder": "claims.holders",
    "Import": "importing",
    "Item": "sources.item",
    "ItemScores": "analysis.summary",
    "JudgementRecord": "ledger.judgements",
    "Layout": "sources.layout",
    "Leaderboard": "analysis.leaderboard",
    "LeaderboardRow": "analysis.leaderboard",
    "Merge": "evidence.merge_result",
    "OutputCounts": "evidence.verification",
    "PairedItem": "analysis.comparison",
    "PendingClaim": "claims.coroutines",
    "PoolChange": "ledger.records",
    "PoolSize": "analysis.summary",
    "Problem": "evidence.verification",
    "Registry": "registry",
    "Report": "report",
    "Restarted": "analysis.comparison",
    "RunResult": "runner.result",
    "Scope": "analysis.summary",
    "ScorerStanding": "analysis.status",
    "Sides": "analysis.comparison",
    "Standing": "analysis.status",
    "Statistics": "analysis",
    "Status": "analysis.status",
    "Summary": "analysis",
    "Sync": "evidence.syncing",
    "Verification": "evidence.verification",
    "aclaim_area": "claims.coroutines",
    "exclusive": "claims.coroutines",
    "holders": "claims.holders",
    "import_results": "importing",
    "leaderboard": "leaderboards",
    "merge": "evidence.merge",
    "open_export": "export_reader",
    "restore": "evidence.locations",
    "sync": "evidence.syncing",
    "verify": "evidence.locations",
    "view": "viewer",
    "waiters": "claims.queue",
    "write_report": "report",
}

TYPE_CHECKING = False
if TYPE_CHECKING:
    from onetake.analysis import Comparison, Statistics, Summary
    from onetake.analysis.agreement import Agreement, Disagreement
    from onetake.analysis.comparison import PairedItem, Restarted, Sides
    from onetake.analysis.doubt import Doubts
    from onetake.analysis.gates import Gate
    from onetake.analysis.leaderboard import Cell, Leaderboard, LeaderboardRow
    from onetake.analysis.status import ScorerStanding, Standing, Status
    from onetake.analysis.summary import AttemptCounts, ItemScores, PoolSize, Scope
    from onetake.claims.coroutines import PendingClaim, aclaim_area, exclusive
    from onetake.claims.holders import Holder, holders
    from onetake.claims.queue import waiters
    from onetake.evidence.export import Export
    from onetake.evidence.locations import restore, verify
    from onetake.evidence.merge import merge
    from onetake.evidence.merge_result import Contest, Merge
    from onetake.evidence.syncing import Sync, sync
    from onetake.evidence.verification import OutputCounts, Problem, Verification
    from onetake.export_reader import ExportReader, open_export
    from onetake.importing import Import, import_results
    from onetake.leaderboards import leaderboard
    from onetake.ledger.attempt import Attempt
    from onetake.ledger.judgements import Answer, JudgementRecord
    from onetake.ledger.records import AttemptRecord, Event, PoolChange
    from onetake.registry import Registry
    from onetake.report import Report, write_report
    from onetake.runner.result import Failure, RunResult
    from onetake.sources.item import Item
    from onetake.sources.layout import Layout
    from onetake.viewer import view
else:

    def __getattr__(name: str) -> object:
        if name not in _LATER:
            raise AttributeError(f"module 'onetake' has no attribute {name!r}")
        return getattr(__import__(f"onetake.{_LATER[name]}", fromlist=[name]), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
