"""Run each test once: the suite as a pool, reports as attempts, and pytest's hooks for both."""

import contextlib
import os
import time
from collections import Counter
from collections.abc import Collection, Generator, Sequence
from hashlib import sha256
from itertools import zip_longest
from pathlib import Path
from typing import Any, Literal

import pytest

from onetake import Attempt, AttemptRecord, Registry
from onetake.errors import InputError, OnetakeError, PoolBusy, PoolComplete
from onetake.integrations.whole_pool import counted_attempts
from onetake.ledger.short_paths import with_short_paths
from onetake.text import listed, notice, printable, shortened

_POLL_S = 0.2
_SKIPPED = "skipped: "  # how the reason of such an attempt starts
_LONGEST_TEXT = 20_000
_LONGEST_ID = 1024
_CONFIG_FILES = (
    *("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"),
    *("pyproject.toml", "tox.ini", "setup.cfg"),
)


class Runner:
    """Runs the tests that it can reserve, and reports the others' results as they are recorded.

    Under pytest-xdist each worker is a runner, and it is the controller's summary that is seen.
    """

    def __init__(self, location: str, participant: str, config: pytest.Config) -> None:
        self._location = _locate(location, config)
        self._participant = participant
        self._pid = os.getpid()
        self._registry: Registry | None = None
        self._collected: list[pytest.Item] = []
        self._ids: dict[pytest.Item, str] = {}
        self._retired: set[str] = set()
        self._postponed: list[pytest.Item] = []
        self._results: dict[str, AttemptRecord] | None = None
        self._ended: dict[str, bool] = {}  # of each test that has had a report
        self._worker_crashed = False
        self._unreported = 0
        # Of the current test: whether it is ours to run, and its reports, be they made or recorded.
        self._reserved = False
        self._reports: list[pytest.TestReport] = []
        self._tries = 0

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._collected.append(item)  # what -k and -m leave out is still part of the pool

    @pytest.hookimpl(wrapper=True, tryfirst=True, specname="pytest_runtest_protocol")
    def pytest_reserve_and_record(self, item: pytest.Item) -> Generator[None, object, object]:
        """The outermost wrapper, so that a test's timeout never strikes in the registry."""
        attempt, self._reports, self._tries = None, [], 0
        with _stopping_on_error(item.session):
            attempt = self._reserve(item)
        self._reserved = attempt is not None
        if attempt is None:
            return (yield)
        with attempt:
            try:
                return (yield)
            finally:
                if os.getpid() != self._pid:  # it would go on to wait for its parent's test
                    item.session.shouldstop = "onetake: a test's forked child came back to pytest"
                else:
                    with _stopping_on_error(item.session):
                        _record(attempt, self._reports, self._tries)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> bool | None:
        if self._reserved:
            return None  # pytest runs it, or a plug-in that reruns or forks
        if not self._reports:
            if (teardown := _tear_down(item, nextitem)).failed:
                item.ihook.pytest_runtest_logreport(report=teardown)
            return True
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        for report in self._reports:
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logreport(report=_tear_down(item, nextitem))
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    def pytest_runtest_logstart(self) -> None:
        if self._reserved:  # a plug-in that reruns starts each try so, and the last one counts
            self._reports = []
            self._tries += 1

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._ended[report.nodeid] = report.when == "teardown"
        if self._reserved:
            self._reports.append(report)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        result = yield
        if self._postponed:
            self._come_back(session)
        return result

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, error: object) -> None:
        self._worker_crashed |= error is not None

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._registry:
            with _stopping_on_error(session):
                self._registry.close()
        # pytest-xdist takes a test that was postponed for done, and so misses a crash after that.
        if self._worker_crashed and session.exitstatus == pytest.ExitCode.OK:
            self._unreported = session.testscollected - sum(self._ended.values())
            if self._unreported:
                session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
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

    def _come_back(self, session: pytest.Session) -> None:
        """Go over the tests that others held, until each has ended or can be had."""
        # A worker of pytest-xdist sends only reports of the test that it takes to be running.
        workers = [p for p in session.config.pluginmanager.get_plugins() if _is_xdist_worker(p)]
        positions = {test: index for index, test in enumerate(session.items)}
        announced = False
        while tests := self._postponed:
            self._postponed, self._results = [], None
            for test, following in zip_longest(tests, tests[1:]):
                if session.shouldfail or session.shouldstop:
                    break
                for worker in workers:
                    vars(worker)["item_index"] = positions[test]
                session.config.hook.pytest_runtest_protocol(item=test, nextitem=following)
            if self._postponed:
                if not announced:
                    held = listed(self._ids[test] for test in self._postponed)
                    notice(f"waiting for {held}, which another runner holds.")
                    announced = True
                time.sleep(_POLL_S)
        if session.shouldstop and not workers:
            raise session.Interrupted(session.shouldstop)

    def _reserve(self, test: pytest.Item) -> Attempt | None:
        """An attempt; or else None, with the reports that stand for the test if it has any yet."""
        registry = self._registry or self._open(test.session)
        if (name := self._ids[test]) in self._retired:
            self._reports = [_new_report(test, "setup", "skipped", "retired from onetake's pool")]
            return None
        try:
            return registry.reserve(self._participant, item=name)
        except PoolBusy:
            self._postponed.append(test)
        except PoolComplete:
            if self._results is None:  # once in a pass: looking up one item reads every attempt
                counted = counted_attempts(registry, self._participant)
                self._results = {each.item: each for each in counted if each.canonical}
            if name in self._results:
                call = _recorded_report(test, self._results[name])
                self._reports = [_new_report(test, "setup"), call]
            else:
                self._postponed.append(test)
        return None

    def _open(self, session: pytest.Session) -> Registry:
        """At the first test, so that a pytest that runs none writes nothing."""
        tests = dict.fromkeys([*self._collected, *session.items])
        root = _root_of(tests, self._location, session.config)
        self._ids = {test: _id_of(test, root) for test in tests}
        self._registry = _open_registry(self._location, self._ids.values())
        self._retired = _add_tests(self._registry, self._ids.values(), root)
        return self._registry


def _tear_down(test: pytest.Item, following: pytest.Item | None) -> pytest.TestReport:
    """Close the wider fixtures that were kept for a test that was then not run.

    The teardown hook will not do: its other implementations expect that the setup hook has run.
    """
    capture = test.config.pluginmanager.get_plugin("capturemanager")
    with capture.item_capture("teardown", test) if capture else contextlib.nullcontext():
        call = pytest.CallInfo.from_call(
            lambda: test.session._setupstate.teardown_exact(following),
            "teardown",
            reraise=(pytest.exit.Exception, KeyboardInterrupt),
        )
    return pytest.TestReport.from_item_and_call(test, call)


def _is_xdist_worker(plugin: object) -> bool:
    return type(plugin).__name__ == "WorkerInteractor"


@contextlib.contextmanager
def _stopping_on_error(session: pytest.Session) -> Generator[None]:
    """Stop with a message, in the one way that also gets from a worker to its controller."""
    try:
        yield
    except OnetakeError as error:
        session.shouldstop = f"onetake: {error}"


def _figure(registry: Registry, participant: str) -> str:
    summary = registry.summary(participant, metric="score")
    own = (each for each in registry.status().participants if each.participant == participant)
    skipped = sum(str(last.reason).startswith(_SKIPPED) for each in own for last in each.failed)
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


def _locate(location: str, config: pytest.Config) -> str:
    """A URL, or a path that still holds after a test has changed folder."""
    if "://" in location:
        return location
    folder = Path(os.path.abspath(config.invocation_params.dir / os.path.expanduser(location)))
    if missed := _missed_config_file(folder, config):
        raise pytest.UsageError(
            f"pytest took the registry for a folder of tests, and so did not read {missed}. "
            f"Write it with an equals sign: --onetake={location}"
        )
    return str(folder)


def _missed_config_file(registry: Path, config: pytest.Config) -> Path | None:
    """pytest seeks its settings from every path in its arguments, before it knows our option."""
    words = [*config.invocation_params.args, *os.environ.get("PYTEST_ADDOPTS", "").split()]
    if "--onetake" not in words or not registry.exists() or config.getoption("inifilename"):
        return None
    paths = [config.invocation_params.dir / arg.partition("::")[0] for arg in config.args]
    tests = [Path(os.path.abspath(path)) for path in paths]
    for folder in (tests[0], *tests[0].parents):
        if registry.is_relative_to(folder) or (config.inipath and config.inipath.parent == folder):
            break
        found = [folder / name for name in _CONFIG_FILES if (folder / name).is_file()]
        if found and all(path.is_relative_to(folder) for path in tests):
            return found[0]
    return None


def _root_of(tests: Collection[pytest.Item], location: str, config: pytest.Config) -> Path:
    """The folder that ids start from. pytest's own moves with the command, unless it is set."""
    if config.inipath or config.getoption("rootdir"):
        return config.rootpath
    beside = Path(location).parent
    if all(test.path.is_relative_to(beside) for test in tests):
        return beside
    return config.invocation_params.dir


def _id_of(test: pytest.Item, root: Path) -> str:
    """The node id, made anew: pytest's may lose the path outside its root, or gain a group."""
    path = str(test.path)
    with contextlib.suppress(ValueError):  # another Windows drive
        path = os.path.relpath(path, root)
    names = [node.name for node in test.listchain() if node.path == test.path][1:]
    whole = "::".join([path.replace(os.sep, "/"), *names])
    if len(whole) <= _LONGEST_ID and whole.isprintable():
        return whole
    digest = sha256(whole.encode(errors="surrogatepass")).hexdigest()[:16]
    return f"{printable(whole)[:200]}...{digest}"


def _open_registry(location: str, ids: Collection[str]) -> Registry:
    """Open the registry, or make it. Another runner may be making it from other tests."""
    if repeated := [name for name, count in Counter(ids).items() if count > 1]:
        raise InputError(
            f"several tests are called {listed(repeated)}, and would share one result. "
            "Give each its own name, and name no file twice."
        )
    try:
        return Registry(location, items=list(ids))
    except InputError:
        with contextlib.suppress(InputError):
            return Registry(location)
        raise


def _add_tests(registry: Registry, ids: Collection[str], root: Path) -> set[str]:
    """Add those that are new to the pool, and return those that were retired from it."""
    pool = [item.id for item in registry.items()]
    known = set(pool)
    if not (new := [name for name in ids if name not in known]):
        return set()
    if pool and not any(os.path.exists(root / name.partition("::")[0]) for name in pool):
        raise InputError(
            f"the pool at {registry.location} holds {listed(pool, most=2)}, and none of that is "
            f"in {root}. If these are the same tests, give --rootdir the folder that those names "
            "start from. If not, use another registry."
        )
    change = registry.add([*pool[:1], *new])  # added alone, a retired test would come back
    return set(new).difference(change.changed, change.unchanged)


def _record(attempt: Attempt, reports: Sequence[pytest.TestReport], tries: int) -> None:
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
        attempt.abort(_SKIPPED + _message(skips[-1]).removeprefix("Skipped: "))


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


def _recorded_report(test: pytest.Item, attempt: AttemptRecord) -> pytest.TestReport:
    """The call's report for a completed attempt, which may also be an imported one."""
    result = attempt.result if isinstance(attempt.result, dict) else {}
    message = str(result.get("message", f"its score is {attempt.score}"))
    if attempt.score is None:
        report = _new_report(test, "call", "skipped", message, wasxfail=message)
    elif attempt.score < 1:
        note = f"onetake recorded this at {attempt.ended}, and has not run the test again."
        text = f"{message}\n\n{note}\n\n{result.get('details', '')}"
        report = _new_report(test, "call", "failed", text)
    elif result.get("outcome") == "xpassed":
        report = _new_report(test, "call", wasxfail=message)
    else:
        report = _new_report(test, "call")
    if isinstance(seconds := result.get("seconds"), float):
        report.duration = seconds
    if isinstance(properties := result.get("properties"), dict):
        test.user_properties[:] = properties.items()  # JUnit takes them from the teardown's report
    return report


def _new_report(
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
