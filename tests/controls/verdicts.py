"""A pytest plug-in that writes how each test ended to verdicts.json."""

import json

import pytest

PASSED, CAUGHT = "passed", "failed by assertion"

_verdicts = {}


def pytest_runtest_makereport(item, call):
    if call.excinfo or call.when == "call":
        _verdicts[item.nodeid] = _verdict(call)  # a crash in teardown has the last word


def pytest_sessionfinish(session):
    (session.config.rootpath / "verdicts.json").write_text(json.dumps(_verdicts))


def _verdict(call):
    if call.excinfo is None:
        return PASSED
    error, message = call.excinfo.value, str(call.excinfo.value)
    if isinstance(error, pytest.skip.Exception):
        return "skipped"
    if isinstance(error, pytest.fail.Exception) and message.startswith("Timeout"):
        return "hung"
    if call.when != "call" or not isinstance(error, AssertionError | pytest.fail.Exception):
        return "crashed"
    # The helpers there assert that a child is alive, and that a wait comes to an end.
    in_helper = call.excinfo.traceback[-1].frame.f_globals["__name__"] == "tests.support.processes"
    return "lost a child, or waited in vain" if in_helper or "Traceback" in message else CAUGHT
