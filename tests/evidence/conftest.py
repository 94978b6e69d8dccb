import pytest

from onetake import Registry
from tests.support.workers import play, play_all


@pytest.fixture
def eventful(location):
    """A small registry with something of everything in its history."""
    items = [{"id": "a", "x": 1.5}, {"id": "B/é", "x": [True]}, {"id": "c"}]
    with Registry(location, items=items) as registry:
        registry.reserve("p", item="a", config={"m": 1}, meta={"n": 1}).fail("broke", [1])
        play(registry, item="a", config={"m": 1}, score=0.25)
        play(registry, item="c", config={"m": 2}, allow_change=True)
        registry.replay("p", item="a").complete(1, {"ok": True})
        registry.retire("c", "ambiguous")
        registry.add(["d"])
        play_all(registry, "q", repeat=2, seed=1)
        registry.reserve("p", item="d", config={"m": 2})
        yield registry
