"""R17 with real git and real processes, which are killed, rejected and cut off."""

import random
import shutil
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, pairwise

import pytest

import onetake
from tests.support.clones import Player, agree, set_hook
from tests.support.length import FULL, SOAK
from tests.support.processes import python

KILLED = 9

# It prints each step: a call of git, a game, and the moments before and after a commit.
PLAYER = """
    import os, random, subprocess, sys
    import onetake
    from onetake.stores.sqlite.store import SqliteStore

    seed, games, last_step = map(int, sys.argv[1:])
    chance, steps, unrecorded = random.Random(seed), 0, None
    run, transact = subprocess.run, SqliteStore.transact

    def step(name):
        global steps
        print("step", name)
        if (steps := steps + 1) == last_step:
            print("lost", unrecorded)
            os._exit(9)

    def git(words, **options):
        name = next(word for word in words[1:] if word[0] != "-" and "=" not in word)
        fault = chance.random() if seed and name in ("ls-remote", "fetch", "push") else 1
        if fault < 0.06:
            print("fault gone")
            words = ["git", "-c", "url.../gone.insteadOf=../remote", *words[1:]]
        elif fault < 0.25 and name == "push":
            print("fault rejected")
            options["env"] = options["env"] | {"REJECT": "1"}
        done = run(words, **options)
        if 0.25 <= fault < 0.35 and name == "push":
            print("fault unanswered")
            done.returncode = 128
        step(name)
        return done

    def committing(store, work, **options):
        global unrecorded
        def working(tx):
            before, done = tx.head(), work(tx)
            if changed := tx.head() != before:
                step("before-commit")
            return done, changed
        done, changed = transact(store, working, **options)
        if changed:
            unrecorded = None
            step("after-commit")
        return done

    subprocess.run, SqliteStore.transact = git, committing
    try:
        with onetake.Registry("results", export="evidence", sync=True) as registry:
            for _ in range(games):
                attempt = registry.reserve("p", order="pool")  # so that all want the same
                print("played", unrecorded := attempt.item.id)
                if seed and chance.random() < 0.1:
                    last_step = steps + 1
                step("game")
                attempt.complete(1)
    except (onetake.PoolBusy, onetake.PoolComplete):
        print("nothing left")
    except onetake.OnetakeError as error:
        if not seed or "could not sync" not in str(error):
            print("unexpected", error)
"""


def session(player, *, seed=0, games=1, last_step=0):
    """What one process printed, as pairs of words. With a seed, the remote is unreliable."""
    command = python(PLAYER, seed, games, last_step)
    done = subprocess.run(command, cwd=player.folder, capture_output=True, text=True)
    assert done.returncode in (0, KILLED), done.stderr
    assert "unexpected" not in done.stdout, done.stdout[-500:]
    return [tuple(line.split()) for line in done.stdout.splitlines()]


def counted(said, kind):
    return Counter(what for word, what in said if word == kind and what != "None")


@pytest.mark.soak
@pytest.mark.parametrize("seed", range(1, 21 if SOAK else 2))
def test_clones_that_race_and_are_killed_play_each_item_once(team, seed):
    """Only a kill between the start of a game and the commit of its result repeats that game."""
    items = [f"map{number:02}" for number in range(17)]
    players = team(4, items)
    set_hook(players[0].folder.parent / "remote", 'test -z "$REJECT"')

    def keep_playing(number):
        chance, said = random.Random(f"{seed} {number}"), []
        while ("nothing", "left") not in said:
            last_step = chance.randrange(1, 250)
            options = {"seed": chance.randrange(1, 2**31), "last_step": last_step}
            said += session(players[number], games=3, **options)
        return said

    with ThreadPoolExecutor(4) as threads:
        said = [line for lines in threads.map(keep_playing, range(4)) for line in lines]
    for each in players:
        said += session(each, games=17)
    for each in players:
        each.publish()
    assert counted(said, "played") == Counter(items) + counted(said, "lost")
    assert any(word == "lost" for word, _ in said)
    assert len(counted(said, "fault")) > 1
    assert agree(*players)
    attempts = players[0].rows("item", "status", "canonical", "contested")
    assert [each for each in attempts if each[1] not in ("abandoned", "aborted")] == [
        (item, "completed", True, False) for item in items
    ]
    # Every commit that the remote ever had holds the history of the one before.
    log = players[0].says("log", "--reverse", "--format=%H").split()
    logs = [players[0].says("show", f"{commit}:evidence/events.jsonl") for commit in log]
    assert all(later.startswith(earlier) for earlier, later in pairwise(logs))


@pytest.mark.soak
def test_a_kill_at_any_step_is_mended_by_the_next_run(team, tmp_path):
    """The run has to fetch, to merge a game that was played offline, and to keep a commit."""
    ann, bob = team(2)
    ann.play("a", sync=False)
    ann.write("notes.txt")
    ann.git("add", "notes.txt")
    ann.git("commit", "-m", "Take notes")
    bob.play("b")

    def copy(name):
        return Player(shutil.copytree(ann.folder.parent, tmp_path / name) / ann.folder.name)

    steps = [what for word, what in session(copy("whole")) if word == "step"]
    changing = {"push", "game", "before-commit", "after-commit", "update-ref", "reset", "fetch"}
    assert changing <= set(steps)
    struck = [n for n, name in enumerate(steps, 1) if SOAK or name in changing]
    for number in struck if FULL else struck[::3]:
        said = session(again := copy(str(number)), last_step=number)
        assert said[-1][0] == "lost"
        completed = [row for row in again.rows() if row[1] == "completed"] if number > 1 else []
        again.play("c" if ("c", "completed") not in completed else "d")
        attempts = again.rows()
        assert {"a", "b", "c"} <= {item for item, status in attempts if status == "completed"}
        assert {status for _, status in attempts} <= {"completed", "abandoned"}, steps[number - 1]
        if counted(said, "played") and not counted(said, "lost"):
            assert ("d", "completed") in attempts  # the result had been safe
        assert agree(again)
        assert again.says("diff", "--name-only", "@{upstream}") == "notes.txt"


def test_a_start_that_loses_the_race_is_never_played(team):
    ann, bob = team(2)
    with ann.open() as hers, bob.open() as his:
        attempts = [each.reserve("p", order="pool") for each in (hers, his)]
        assert [each.item.id for each in attempts] == ["a", "b"]
        for each in attempts:
            each.complete(1)
    ann.publish()
    assert agree(ann, bob)
    assert ann.rows() == [("a", "completed"), ("b", "completed")]


def test_a_start_that_was_published_unawares_is_given_back(team, monkeypatch):
    (ann,) = team(1)
    run, remote = subprocess.run, ann.folder.parent / "remote"

    def cut_off(words, **options):
        done = run(words, **options)
        if "push" in words:
            remote.rename("gone")
            done.returncode = 128
        return done

    with ann.open() as registry:
        monkeypatch.setattr(subprocess, "run", cut_off)
        with pytest.raises(onetake.StorageError):
            registry.reserve("p", item="a")
        monkeypatch.setattr(subprocess, "run", run)
        shutil.move("gone", remote)
        registry.reserve("p", item="a").complete(1)
    assert ann.rows() == [("a", "aborted"), ("a", "completed")]
    assert agree(ann)


def test_two_processes_of_one_clone_and_another_clone_share_the_pool(team):
    ann, bob = team(2, "abcdefghi")
    with ThreadPoolExecutor(3) as threads:
        said = [*chain(*threads.map(lambda each: session(each, games=9), (ann, ann, bob)))]
    assert counted(said, "played") == Counter("abcdefghi")
    assert ann.publish().seal == bob.publish().seal
    assert agree(ann, bob)
    assert ann.rows() == [(item, "completed") for item in "abcdefghi"]
