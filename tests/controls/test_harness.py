"""The controls can be trusted: a crash, a hang or an edit that misses is never called a catch."""

import pytest

from tests.controls.catalog import CONTROLS
from tests.controls.harness import Copy, Edit
from tests.controls.verdicts import CAUGHT, PASSED
from tests.support.processes import ROOT, posix_only

SAMPLES = """
import subprocess, sys, time
import pytest
from tests.support.processes import cli, until

def test_passes(): pass
def test_asserts(): assert 1 == 2
def test_expects_an_error():
    with pytest.raises(KeyError): pass
def test_raises(): raise KeyError
def test_skips(): pytest.skip()
def test_loses_a_child(): cli("--no-such-flag")
def test_waits_in_vain(): until(lambda: False, 0)
@pytest.mark.timeout(1, func_only=True)
def test_hangs(): time.sleep(150)
def test_a_child_sees_the_edit():
    look = "import onetake.masking; print(onetake.masking.MASK)"
    assert subprocess.check_output([sys.executable, "-I", "-c", look]).strip() == b"edited"
"""
VERDICTS = {
    "passes": PASSED,
    "asserts": CAUGHT,
    "expects_an_error": CAUGHT,
    "raises": "crashed",
    "skips": "skipped",
    "loses_a_child": "lost a child, or waited in vain",
    "waits_in_vain": "lost a child, or waited in vain",
    "hangs": "hung",
    "a_child_sees_the_edit": PASSED,
}


@posix_only("alarm signal, with which pytest survives a test that hangs")
def test_only_a_failed_assertion_is_a_catch_and_children_import_the_copy(tmp_path):
    copy = Copy(tmp_path)
    (tmp_path / "tests/test_samples.py").write_text(SAMPLES)
    edit = Edit("src/onetake/masking.py", 'MASK = "***"', 'MASK = "edited"')
    with copy.broken([edit]):
        found, output = copy.outcomes([f"tests/test_samples.py::test_{name}" for name in VERDICTS])
    assert found == list(VERDICTS.values()), output
    assert edit.old in (tmp_path / edit.path).read_text()


@pytest.mark.parametrize(("old", "new"), [("absent", "x"), ("a", "x"), ("once", "once")])
def test_an_edit_that_misses_is_ambiguous_or_changes_nothing_is_refused(tmp_path, old, new):
    (tmp_path / "file").write_text("a once a")
    with pytest.raises(LookupError, match="did not land"):
        Edit("file", old, new).applied(tmp_path)


def test_every_edit_still_finds_its_place():
    for control in CONTROLS:
        for edit in control.edits:
            assert edit.new in edit.applied(ROOT), control.fault
