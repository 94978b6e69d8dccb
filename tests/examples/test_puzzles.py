import subprocess
import sys
from pathlib import Path

import pytest

from tests.runner.support import history
from tests.runner.terminal import on_terminal
from tests.support.processes import ONETAKE, ROOT, cli, posix_only

PUZZLES = ROOT / "examples" / "puzzles"
MAZES = PUZZLES / "mazes"
PLAY = ["--as", "me", "--interactive", "--item", "m01", "--"]
PLAY += [sys.executable, PUZZLES / "play.py", "{path}"]
M01_ROUTE = "ssssadwwwwaaaaaas"


@pytest.fixture
def registry():
    cli("init", "results", "--items", MAZES, "--lower-is-better")
    return "results"


def shortest(text):
    """The best score, by a plain search that shares nothing with the solvers."""
    width = text.index("\n") + 1
    states, steps = {(text.index("S"), frozenset(i for i, c in enumerate(text) if c == "$"))}, 0
    seen = set(states)
    while all(coins for _, coins in states):
        moved = {(at + d, coins) for at, coins in states for d in (1, -1, width, -width)}
        states = {(at, coins - {at}) for at, coins in moved if text[at] != "#"} - seen
        seen |= states
        steps += 1
    return steps


def test_the_optimal_solver_is_optimal_and_the_greedy_one_is_not(registry):
    scores = {}
    for name in ("greedy", "optimal"):
        command = [sys.executable, PUZZLES / "solve.py", name, "{path}"]
        cli("run", registry, "--as", name, "-j", 2, "--", *command)
        scores[name] = {each.item: each.score for each in history(registry, name)}
    best = {path.name: shortest(path.read_text()) for path in MAZES.iterdir()}
    assert len(best) == 20
    assert scores["optimal"] == best != scores["greedy"]
    assert all(scores["greedy"][name] >= steps for name, steps in best.items())


def test_the_mazes_are_what_the_generator_writes():
    subprocess.run([sys.executable, PUZZLES / "generate.py", "again"], check=True)
    again, kept = ({p.name: p.read_bytes() for p in f.iterdir()} for f in (Path("again"), MAZES))
    assert again == kept


@pytest.mark.parametrize("keys", ["aq\n", "a\n"])
def test_giving_up_aborts_and_keeps_the_route(registry, keys):
    cli("run", registry, *PLAY, input=keys, status=1)
    [attempt] = history(registry)
    assert (attempt.status, attempt.result["route"]) == ("aborted", "a")


@posix_only("pseudo-terminals")
def test_a_maze_is_played_by_hand(registry):
    with on_terminal([*ONETAKE, "run", registry, *PLAY]) as screen:
        screen.expect("coins left: 4")
        screen.type(M01_ROUTE + "\r")
        screen.expect("All coins in 17 steps.")
        screen.finish()
    [attempt] = history(registry, "me")
    assert (attempt.canonical, attempt.score) == (True, 17)
