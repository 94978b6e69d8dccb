"""A real process is killed at every file and database step of scoring, and of saving progress."""

import itertools

import pytest

import onetake
from onetake import Registry
from tests.support.crashes import STRIDE, at_every_step
from tests.support.length import SOAK
from tests.support.sites import FolderSite
from tests.support.workers import once_free, play, rows, tree

pytestmark = pytest.mark.soak

PRELUDE = """
import sys, threading, onetake, onetake.registry, onetake.stores.{}.store
import onetake.runner.functions, onetake.runner.scheduler
registry = onetake.Registry(sys.argv[1], export=sys.argv[2] or None)
"""


@pytest.fixture
def killed(site):
    """Yields each killed run with its registry, in which `a` has an answer."""

    def runs(code, export=None):
        names, made = map("r{}".format, itertools.count()), []

        def prepare(folder):
            made.append(site.location(next(names)).replace("grace=0.1", "grace=0"))
            with Registry(made[-1], items=["a"], export=export and folder / export) as registry:
                play(registry)
            return [made[-1], export or ""]

        prelude = PRELUDE.format("sqlite" if isinstance(site, FolderSite) else "postgres")
        for run in at_every_step(prelude + code, "kill", prepare):
            with Registry(made[-1], export=export and run.folder / export) as registry:
                yield run, registry

    return runs


@pytest.mark.parametrize(("export", "stride"), [(None, 11), ("out", 47)])
def test_scoring_that_is_killed_leaves_one_verdict_after_the_next_run(killed, export, stride):
    code = f"""
with sabotaged():
    # A run talks to the store from a thread of its own, so the steps are that thread's.
    threading.setprofile(watch := sys.getprofile())
    sys.setprofile(None)
    watch.__self__.steps_left *= {1 if SOAK else stride}  # only a soak has time for them all
    registry.score(lambda answer: 7, "p", scorer="j", limit=1)
    sys.setprofile(watch)
    print("acknowledged")
    registry.judgements()
"""
    outcomes = set()
    for run, registry in killed(code, export):
        assert registry.verify().problems == (), run.step
        answers = registry.history()
        registry.score(lambda answer: 8, "p", scorer="j", wait=True)
        outcomes.add(found := tuple((j.status, j.score) for j in registry.judgements(scorer="j")))
        assert found == (("completed", 7),) or "acknowledged" not in run.out, run.step
        assert (registry.history(), registry.verify().problems) == (answers, ()), run.step
        if export:
            registry.export(run.folder / "unbroken")
            assert tree(run.folder / "out/judgements") == tree(run.folder / "unbroken/judgements")
            assert onetake.verify(run.folder / export).problems == (), run.step
    again = (("abandoned", None), ("completed", 8))
    possible = {(("completed", 7),), again, again[1:]}
    assert outcomes == possible if SOAK else outcomes <= possible


def test_progress_that_is_killed_as_it_is_saved_is_the_old_or_the_new(killed):
    code = """
attempt = registry.reserve("q")
attempt.save("old")
with sabotaged():
    attempt.save("new")
    print("acknowledged")
    registry.judgements()
"""
    outcomes = set()
    for run, registry in killed(code):
        once_free(lambda: registry.reserve("q")).complete(1)  # noqa: B023
        status, result = rows(registry, "status", "result", participant="q")[0]
        outcomes.add((status, result))
        assert result == "new" or "acknowledged" not in run.out, run.step
        assert registry.verify().problems == (), run.step
    possible = {("abandoned", "old"), ("abandoned", "new")}
    assert outcomes == possible if STRIDE == 1 else outcomes <= possible
