"""What version 2 stored opens whole, and work goes on from it. Never edit the files in version2."""

import pytest

import onetake
from onetake import Registry
from tests.support.servers import Server, need_servers
from tests.support.workers import play_all, rows, tree

SEAL = "39:2ba2edb6b11d77692644e9e7c70a9a4467f99eb0f3a2ff496659a8be1ceb20ec"
HISTORY = [
    ("model", "a", 1, "completed", True, 1),
    ("model", "b", 1, "completed", True, 0),
    ("model", "b", 2, "completed", False, 1),
    ("model", "c", 1, "completed", True, 1),
    ("human", "a", 1, "completed", True, 0.25),
    ("model", "d", 1, "abandoned", False, None),
    ("model", "d", 2, "error", False, None),
]


@pytest.fixture
def version():
    """A merged history with scorers, an import and a crash that had saved its progress."""
    return 2


def is_whole_and_goes_on(location, stored):
    with Registry(location) as registry:
        assert registry.verify().seal == SEAL
        fields = ("participant", "item", "number", "status", "canonical", "score")
        assert rows(registry, *fields) == HISTORY
        assert [each.score for each in registry.judgements()] == [0.5, 0.5, 9, 9, 1, 1, 0]
        judged = registry.summary("model", metric="judge")
        assert (judged.first.mean, judged.contested) == (pytest.approx(2 / 3), 1)
        assert registry.summary("model", metric="usage.cost").total == 3 * 2 + 7
        registry.export(stored / "again")
        assert tree(stored / "again") == tree(stored / "export")
        assert play_all(registry, "model") == ["d"]
        return registry.verify(SEAL).ok


def test_a_registry_of_version_2_opens(stored):
    assert is_whole_and_goes_on(stored / "results", stored)


def test_an_export_of_version_2_verifies_and_restores(stored):
    assert onetake.verify(stored / "export").seal == SEAL
    onetake.restore(stored / "export", stored / "copy")
    assert is_whole_and_goes_on(stored / "copy", stored)


def test_a_postgresql_registry_of_version_2_opens(stored):
    need_servers()
    with Server() as server:
        server.sql("SET ROLE tester", (stored / "postgres.sql").read_text("utf-8"))
        assert is_whole_and_goes_on(f"{server.url()}?grace=0", stored)


def test_a_slots_marker_is_read_and_taken_over(stored):
    (holder,) = onetake.holders(stored / "area")
    assert (holder.tool, holder.slot, list(holder.slots)) == ("gpu", "0", ["0", "1"])
    with onetake.claim_area(stored / "area", "gpu") as claim:
        assert claim.took_over.pid == holder.pid
