"""What version 1 stored opens whole, and work goes on from it. Never edit the files in version1."""

import pytest

import onetake
from onetake import Registry
from tests.support.servers import Server, need_servers
from tests.support.workers import play_all, rows, tree

SEAL = "26:e64c1bb32669055cbe977feaddd94808dc04d69a8df17930bc14d1726b92dc38"
HISTORY = [
    ("human", "a", 1, "error", False, None),
    ("human", "a", 2, "completed", True, 0.5),
    ("human", "a", 3, "completed", False, 1),
    ("human", "faulty", 1, "aborted", False, None),
    ("model", "a", 1, "completed", True, 0),
    ("model", "b", 1, "completed", True, 1),
    ("human", "b", 1, "abandoned", False, None),
    ("human", "b", 2, "completed", True, 0.25),
    ("human", "m1.txt", 1, "running", False, None),
]


@pytest.fixture
def version():
    return 1


def is_whole_and_goes_on(location, stored, monkeypatch):
    monkeypatch.chdir(stored / "results")  # from where a server's file items are found
    with Registry(location) as registry:
        assert registry.verify().seal == SEAL
        fields = ("participant", "item", "number", "status", "canonical", "score")
        assert rows(registry, *fields) == HISTORY
        registry.export(stored / "again")
        assert tree(stored / "again") == tree(stored / "export")
        with pytest.raises(onetake.InputError, match="was 2, now 3"):
            registry.reserve("human", config={"rules": 3})
        assert play_all(registry, "human", config={"rules": 2}) == ["m1.txt"]
        return registry.verify(SEAL).ok


def test_a_registry_of_version_1_opens(stored, monkeypatch):
    assert is_whole_and_goes_on(stored / "results", stored, monkeypatch)


def test_an_export_of_version_1_verifies_and_restores(stored, monkeypatch):
    assert onetake.verify(stored / "export").seal == SEAL
    onetake.restore(stored / "export", stored / "copy")
    assert is_whole_and_goes_on(stored / "copy", stored, monkeypatch)


def test_a_postgresql_registry_of_version_1_opens(stored, monkeypatch):
    need_servers()
    with Server() as server:
        server.sql("SET ROLE tester", (stored / "postgres.sql").read_text("utf-8"))
        assert is_whole_and_goes_on(f"{server.url()}?grace=0", stored, monkeypatch)


def test_a_marker_of_version_1_is_read_and_taken_over(stored):
    (holder,) = onetake.holders(stored / "area")
    assert (holder.tool, holder.host, list(holder.argv)) == (
        "judge",
        "example",
        ["python", "judge.py"],
    )
    assert (list(holder.reads), list(holder.writes)) == (["trials"], ["bundles"])
    with onetake.claim_area(stored / "area", "judge") as claim:
        assert claim.took_over.pid == holder.pid
