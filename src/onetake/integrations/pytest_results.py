"""From pytest's reports to how an attempt ends, and from a record back to a report."""

from collections.abc import Sequence
from typing import Any, Literal

import pytest

from onetake import Attempt, AttemptRecord, Registry
from onetake.ledger.short_paths import with_short_paths
from onetake.text import shortened

SKIPPED = "skipped: "  # how the reason of such an attempt starts
_LONGEST_TEXT = 20_000


def record(attempt: Attempt, reports: Sequence[pytest.TestReport], tries: int) -> None:
    """End the attempt, unless its test was cut short before it had failed."""
    calls = [report for report in reports if report.when == "call"]  # subtests, and then the test
    expected = calls[-1] if calls and hasattr(calls[-1], "wasxfail") else None
    # Failures come first, whatever the teardown did: a wrong answer must not get another try.
    if failures := [report for report in calls if report.failed]:
        why = {"message": _message(failures[0]), "details": _details(failures)}
        attempt.complete(0, _result("failed", reports, tries) | why)
    elif not reports or reports[-1].when in ("setup", "call"):
        return
    elif expected and expected.skipped:
        attempt.complete(None, _result("xfailed", reports, tries) | {"message": _message(expected)})
    elif errors := [report for report in reports if report.failed]:
        attempt.fail(f"{errors[0].when}: {_message(errors[0])}", {"details": _details(errors)})
    elif expected:
        attempt.complete(1, _result("xpassed", reports, tries) | {"message": _message(expected)})
    elif calls and calls[-1].passed:
        attempt.complete(1, _result("passed", reports, tries))
    elif skips := [report for report in reports if report.skipped]:
        attempt.abort(SKIPPED + _message(skips[-1]).removeprefix("Skipped: "))


def _result(outcome: str, reports: Sequence[pytest.TestReport], tries: int) -> dict[str, Any]:
    properties = {
        str(name): value if isinstance(value, int | float) else shortened(str(value), _LONGEST_TEXT)
        for name, value in reports[-1].user_properties
    }
    seconds = max(report.duration for report in reports if report.when == "call")
    return {"outcome": outcome, "seconds": seconds, "tries": tries, "properties": properties}


def _details(reports: Sequence[pytest.TestReport]) -> str:
    text = "\n\n".join(report.longreprtext for report in reports)
    return shortened(with_short_paths(text), _LONGEST_TEXT)


def _message(report: pytest.TestReport) -> str:
    if hasattr(report, "wasxfail"):
        text = report.wasxfail
    elif isinstance(report.longrepr, tuple):
        text = report.longrepr[2]
    else:
        crash = getattr(report.longrepr, "reprcrash", None)
        text = crash.message if crash else report.longreprtext
    return shortened(with_short_paths(text), _LONGEST_TEXT)


def results_of(registry: Registry, participant: str) -> dict[str, AttemptRecord]:
    """Each test's canonical attempt, but for those from before it was retired and added again."""
    tried = {item.id for item in registry.summary(participant).items if item.attempts}
    attempts = [each for each in registry.iter_history(participant) if each.item in tried]
    keys = dict(sorted((each.item, each.item_key) for each in attempts))
    return {a.item: a for a in attempts if a.canonical and a.item_key == keys[a.item]}


def recorded_report(test: pytest.Item, attempt: AttemptRecord) -> pytest.TestReport:
    """The call's report for a completed attempt, which may also be an imported one."""
    result = attempt.result if isinstance(attempt.result, dict) else {}
    message = str(result.get("message", f"its score is {attempt.score}"))
    if attempt.score is None:
        report = new_report(test, "call", "skipped", message, wasxfail=message)
    elif attempt.score < 1:
        note = f"onetake recorded this at {attempt.ended}, and has not run the test again."
        text = f"{message}\n\n{note}\n\n{result.get('details', '')}"
        report = new_report(test, "call", "failed", text)
    elif result.get("outcome") == "xpassed":
        report = new_report(test, "call", wasxfail=message)
    else:
        report = new_report(test, "call")
    if isinstance(seconds := result.get("seconds"), float):
        report.duration = seconds
    if isinstance(properties := result.get("properties"), dict):
        test.user_properties[:] = properties.items()  # JUnit takes them from the teardown's report
    return report


def new_report(
    test: pytest.Item,
    when: Literal["setup", "call"],
    outcome: Literal["passed", "failed", "skipped"] = "passed",
    text: str | None = None,
    **extra: Any,
) -> pytest.TestReport:
    """A report of a phase that was not run."""
    place = (str(test.path), (test.location[1] or 0) + 1, text or "")
    longrepr = place if outcome == "skipped" else text
    keywords: dict[str, Any] = dict.fromkeys(test.keywords, 1)
    return pytest.TestReport(test.nodeid, test.location, keywords, outcome, longrepr, when, **extra)
