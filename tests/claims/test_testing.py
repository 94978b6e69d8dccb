import psutil
import pytest

import onetake
from onetake.testing import live_claim
from tests.claims.support import granted, markers
from tests.support.processes import python, until


def test_the_stand_in_is_a_real_process_that_holds_for_the_block(area):
    with live_claim(area / "new", "judge.py", reads="a", writes=["b"]) as live:
        process = psutil.Process(live.pid)
        assert process != psutil.Process()
        assert process.cmdline()[-1].endswith("judge.py")
        assert onetake.holders(area / "new") == [live]
        assert (live.state, live.tool, live.reads, live.writes) == ("live", "judge", ("a",), ("b",))
    until(lambda: not process.is_running())
    assert markers(area / "new") == {}


def test_a_failure_in_the_block_passes_on_and_ends_the_stand_in(area):
    with pytest.raises(ZeroDivisionError), live_claim(area, "judge"):
        raise ZeroDivisionError
    assert markers(area) == {}


def test_the_stand_in_may_be_killed_to_test_a_takeover(area):
    with live_claim(area, "judge") as live:
        psutil.Process(live.pid).kill()
        assert granted(area, wait=60).took_over.pid == live.pid


def test_the_stand_in_does_not_outlive_its_caller(area, spawn, monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))  # a killed caller leaves the stand-in's script
    code = """
        import sys, onetake.testing
        with onetake.testing.live_claim(sys.argv[1], "judge"):
            print("held")
            input()
    """
    caller = spawn(python(code, area))
    caller.hear()
    caller.crash()
    granted(area, wait=60)


def test_bad_input_is_refused_in_the_caller(area):
    with pytest.raises(onetake.InputError), live_claim(area, "../judge"):
        pass
