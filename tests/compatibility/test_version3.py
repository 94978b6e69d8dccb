"""What version 3 stored opens whole, and work goes on from it. Never edit the files in version3."""

import pytest

import onetake
from onetake import Registry
from tests.support.servers import Server, need_servers
from tests.support.workers import play_all, rows, tree

SEAL = "36:e34adc1a5453ac3a51a88dc969f2c36f0f9b4affcfffd6b770b745dbebfef3f6"
HISTORY = [("agent", "a", 1), ("agent", "b", 0), ("agent", "c", 1), ("agent", "d", 1)]


@pytest.fixture
def version():
    """Sealed outputs in a store, pinned code, a rescore, and a retired item and participant."""
    return 3


def is_whole_and_goes_on(location, stored):
    with Registry(location) as registry:
        assert registry.verify().seal == SEAL
        assert rows(registry, "participant", "item", "score") == [*HISTORY, ("botched", "a", 0)]
        verdicts = [(each.score, each.set_aside) for each in registry.judgements()]
        assert verdicts == [(0.5, True)] * 4 + [(1, False)] * 4
        board = registry.leaderboard()
        assert [(row.participant, row.count) for row in board.rows] == [("agent", 3)]
        registry.export(stored / "again")
        assert tree(stored / "again") == tree(stored / "export")
        assert sorted(play_all(registry, "newcomer")) == list("abce")
        return registry.verify(SEAL).ok


def test_a_registry_of_version_3_opens_and_finds_its_outputs_in_the_store(stored):
    assert is_whole_and_goes_on(stored / "results", stored)
    with Registry(stored / "results") as registry:
        assert registry.verify(outputs=True).outputs == onetake.OutputCounts(4, 0)
        registry.fetch("b", stored / "fetched", "agent")
    assert (stored / "fetched" / "answer.txt").read_bytes() == b"about b\n"


def test_an_export_of_version_3_verifies_and_restores(stored):
    assert onetake.verify(stored / "export").seal == SEAL
    onetake.restore(stored / "export", stored / "copy")
    assert is_whole_and_goes_on(stored / "copy", stored)


def test_a_postgresql_registry_of_version_3_opens(stored):
    need_servers()
    with Server() as server:
        server.sql("SET ROLE tester", (stored / "postgres.sql").read_text("utf-8"))
        assert is_whole_and_goes_on(f"{server.url()}?grace=0", stored)
