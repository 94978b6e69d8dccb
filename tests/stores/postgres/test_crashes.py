"""A real process dies just before, and just after, each of its round trips to the server."""

import itertools
import subprocess

import pytest

from onetake import Registry
from tests.support.length import FULL, SOAK
from tests.support.processes import python, until
from tests.support.workers import play_all, rows

WHOLE_LIFE = """
    import os, signal, sys, onetake

    def count(frame, event, _, left=[int(sys.argv[2])]):
        if event in ("call", "return") and frame.f_code.co_qualname == "Session.execute_batch":
            left[0] -= 1
            if not left[0]:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.setprofile(count)
    with onetake.Registry(sys.argv[1], items=["a", "b"]) as registry:
        registry.reserve("p", item="a").complete(7)
        print("completed")
        registry.import_results([{"id": "a", "score": 1}, {"id": "b", "score": 0}], participant="q")
        print("imported")
"""


@pytest.mark.soak
def test_the_next_run_recovers_from_a_kill_at_any_step(server):
    for step in itertools.count(1, 1 if SOAK else 3 if FULL else 7):
        url = f"{server.url()}?grace=0&registry={step}"
        done = subprocess.run(python(WHOLE_LIFE, url, step), capture_output=True, text=True)
        assert done.returncode in (0, -9), done.stderr
        until(lambda: not server.sql("SELECT 1 FROM pg_stat_activity WHERE usename = 'tester'"))
        with Registry(url, items=["a", "b"]) as registry:
            assert (7,) in rows(registry, "score") or "completed" not in done.stdout, step
            assert len(registry.history("q")) in ((2,) if "imported" in done.stdout else (0, 2))
            play_all(registry)
            assert registry.summary("p").completed == 2, step
            assert registry.verify().ok, step
        if not done.returncode:
            break
    assert step > 20
