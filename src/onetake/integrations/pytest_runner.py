"""pytest's hooks for running each test once. Under pytest-xdist, each worker is a runner."""

import contextlib
import os
import time
from collections.abc import Generator
from itertools import zip_longest

import pytest

from onetake import Attempt, AttemptRecord, OnetakeError, PoolBusy, PoolComplete, Registry
from onetake.integrations.pytest_pool import add_tests, id_of, open_registry, root_of
from onetake.integrations.pytest_results import new_report, record, recorded_report, results_of
from onetake.text import listed, notice

_POLL_S = 0.2


class Runner:
    """Runs the tests that it can reserve, and reports the others' results as they are recorded."""

    def __init__(self, location: str, participant: str) -> None:
        self._location = location
        self._participant = participant
        self._pid = os.getpid()
        self._registry: Registry | None = None
        self._collected: list[pytest.Item] = []
        self._ids: dict[pytest.Item, str] = {}
        self._retired: set[str] = set()
        self._postponed: list[pytest.Item] = []
        self._results: dict[str, AttemptRecord] | None = None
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
                        record(attempt, self._reports, self._tries)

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
        if self._reserved:
            self._reports.append(report)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        result = yield
        if self._postponed:
            self._come_back(session)
        return result

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._registry:
            with _stopping_on_error(session):
                self._registry.close()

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
            self._reports = [new_report(test, "setup", "skipped", "retired from onetake's pool")]
            return None
        try:
            return registry.reserve(self._participant, item=name)
        except PoolBusy:
            self._postponed.append(test)
        except PoolComplete:
            if self._results is None:  # once in a pass: looking up one item reads every attempt
                self._results = results_of(registry, self._participant)
            if name in self._results:
                call = recorded_report(test, self._results[name])
                self._reports = [new_report(test, "setup"), call]
            else:
                self._postponed.append(test)
        return None

    def _open(self, session: pytest.Session) -> Registry:
        """At the first test, so that a pytest that runs none writes nothing."""
        tests = dict.fromkeys([*self._collected, *session.items])
        root = root_of(tests, self._location, session.config)
        self._ids = {test: id_of(test, root) for test in tests}
        self._registry = open_registry(self._location, self._ids.values())
        self._retired = add_tests(self._registry, self._ids.values(), root)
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
