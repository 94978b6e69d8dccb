"""The check that follows each test of the full run can fail, and knows damage that was meant."""

import os
import subprocess
import sys

import pytest

from tests.support.processes import ROOT

EXPORT = str(ROOT / "tests/compatibility/changed_conditions/export")
CHANGED = f"""
import onetake

def test_it(location):
    onetake.restore({EXPORT!r}, location, from_events=True)
"""
OF_A_FIXTURE = """
import onetake, pytest

@pytest.fixture(scope="module")
def made(tmp_path_factory):
    with onetake.Registry(tmp_path_factory.mktemp("made") / "a/b", items=["a"]) as registry:
        registry.reserve("p").complete(1)

def test_it(made):
    pass
"""
# Faults of onetake, each of which lasts until the check.
FORGETS_CHANGES = "onetake.AttemptRecord.changed_after = None"
FORGETS_SCORES = "import onetake.analysis.figures as figures; figures.add_page = lambda *page: None"
DAMAGES = """
def test_it(registry):
    registry.reserve("p").complete(1)
    import damage
"""
DAMAGE = """
import contextlib, sqlite3
with contextlib.closing(sqlite3.connect("results/registry.db")) as db, db:
    db.execute("UPDATE participants SET seed = seed + 1")
"""


def after(tmp_path, test):
    """What the full run says about one test."""
    (tmp_path / "test_one.py").write_text(test, "utf-8")
    (tmp_path / "damage.py").write_text(DAMAGE)
    words = ["-p", "tests.conftest", "--basetemp", "base", "-k", "not postgres", "test_one.py"]
    environment = os.environ | {"ONETAKE_TEST": "full", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    environment["PYTHONPATH"] = os.pathsep.join([str(ROOT), *sys.path])
    command = [sys.executable, "-m", "pytest", *words]
    return subprocess.run(command, env=environment, capture_output=True, encoding="utf-8").stdout


@pytest.mark.parametrize(
    "test", [CHANGED + FORGETS_CHANGES, OF_A_FIXTURE + FORGETS_SCORES], ids=["own", "a fixture's"]
)
def test_a_registry_whose_export_would_not_verify_is_an_error(tmp_path, test):
    told = after(tmp_path, test)
    assert "1 passed" in told
    assert "1 error" in told
    assert "summary.json is not what the attempts add up to" in told


@pytest.mark.parametrize(("shown", "is_error"), [("", True), ("import sqlite3", False)])
def test_damage_is_an_error_unless_the_test_shows_that_it_tampers(tmp_path, shown, is_error):
    told = after(tmp_path, shown + DAMAGES)
    assert "1 passed" in told
    assert ("differ from the events" in told) == ("1 error" in told) == is_error
