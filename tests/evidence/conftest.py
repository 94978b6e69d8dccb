from functools import partial

import pytest

from onetake import Registry
from tests.support.clones import players_in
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


@pytest.fixture
def team(tmp_path, monkeypatch):
    """Makes players, whose git reads no settings but these, and converts line ends."""
    (settings := tmp_path / "gitconfig").write_text(
        "[user]\nname = t\nemail = t@example.invalid\nuseConfigOnly = true\n"
        "[core]\nautocrlf = true\n[gc]\nauto = 0\n[maintenance]\nauto = false\n"
    )
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(settings))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_TERMINAL_PROMPT", "0")
    return partial(players_in, tmp_path / "the team")
