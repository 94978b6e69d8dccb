"""The end of a pytest session: the whole pool's figure, and the exit status."""

from typing import TYPE_CHECKING

import pytest

from onetake import OnetakeError, Registry
from onetake.integrations.pytest_results import SKIPPED
from onetake.text import printable

if TYPE_CHECKING:
    from pytest import TerminalReporter  # noqa: PT013 - pytest 7 does not export it


class PoolSummary:
    """Under pytest-xdist it is the controller's that is seen."""

    def __init__(self, location: str, participant: str) -> None:
        self._location = location
        self._participant = participant
        self._ended: dict[str, bool] = {}  # of each test that has had a report
        self._worker_crashed = False
        self._unreported = 0

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._ended[report.nodeid] = report.when == "teardown"

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, error: object) -> None:
        self._worker_crashed |= error is not None

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        # pytest-xdist takes a test that was postponed for done, and so misses a crash after that.
        if self._worker_crashed and session.exitstatus == pytest.ExitCode.OK:
            self._unreported = session.testscollected - sum(self._ended.values())
            if self._unreported:
                session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: "TerminalReporter") -> None:
        if not self._ended or hasattr(terminalreporter.config, "workerinput"):
            return
        terminalreporter.section("onetake: the whole pool")
        try:
            with Registry(self._location) as registry:
                terminalreporter.line(_figure(registry, self._participant))
        except OnetakeError as error:
            terminalreporter.line(str(error), red=True)
        if self._unreported:
            lost = f"A worker crashed, leaving {self._unreported:,} unreported. Run pytest again."
            terminalreporter.line(lost, red=True)


def _figure(registry: Registry, participant: str) -> str:
    summary = registry.summary(participant, metric="score")
    own = (each for each in registry.status().participants if each.participant == participant)
    skipped = sum(str(last.reason).startswith(SKIPPED) for each in own for last in each.failed)
    first = summary.first
    passed = sum(item.first is not None and item.first >= 1 for item in summary.items)
    counts = {
        "passed": passed,
        "failed": first.count - passed,
        "xfailed": summary.completed - first.count,
        "skipped": skipped,
        "open": summary.remaining - skipped,
    }
    parts = ", ".join(f"{count:,} {word}" for word, count in counts.items() if count)
    mean = "" if first.mean is None else f"; mean {first.mean:.4g} over {first.count:,}"
    done = f"{summary.completed:,}/{summary.pool.size:,} tests"
    return f"{printable(participant)}: {done} ({parts}){mean}"
