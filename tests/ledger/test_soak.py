import os
import random
import signal
import time

import pytest

from onetake import Registry
from tests.support import meddling
from tests.support.length import SOAK
from tests.support.processes import posix_only
from tests.support.swarm import Swarm
from tests.support.workers import hold

WORKERS, ITEMS, KILLS = (32, 100_000, 1000) if SOAK else (8, 1000, 30)
MEDDLING_PAUSE_S = 120 if SOAK else 0.2  # the soak's database grows to hundreds of megabytes


@pytest.mark.soak
@posix_only("fork, and no signal that stops a process")
def test_random_kills_and_stops_lose_and_double_nothing(location, tmp_path, spawn):
    rng = random.Random(6)
    Registry(location, items=map(str, range(ITEMS))).close()
    hold(spawn, location, "p", "0").crash()  # few random kills may all fall between attempts
    with Swarm(location, WORKERS, tmp_path, MEDDLING_PAUSE_S) as swarm:
        for step in range(KILLS):
            swarm.await_ends(step * ITEMS // KILLS)
            # Everyone is stopped at some random point, and one of them never wakes.
            for pid in swarm.pids:
                os.kill(pid, signal.SIGSTOP)
            sleeper = rng.choice(swarm.pids)
            swarm.kill_and_replace(rng.randrange(WORKERS))
            for pid in set(swarm.pids) - {sleeper}:
                os.kill(pid, signal.SIGCONT)
            time.sleep(rng.random() / 50)  # how long the last one stays stopped
            if sleeper in swarm.pids:
                os.kill(sleeper, signal.SIGCONT)
        history = swarm.reckon()
    abandoned = sum(attempt.status == "abandoned" for attempt in history)
    print(f"{len(history):,} attempts, {KILLS:,} kills, {abandoned:,} abandoned")
    assert 0 < abandoned <= KILLS + 1, "only a killed worker's attempt is given up"


@pytest.mark.soak
@posix_only("fork")
def test_a_lone_worker_that_copies_its_registry_at_random_loses_nothing(tmp_path):
    """With no other worker to hold the database open, each visitor would delete the log."""
    rng, kills = random.Random(7), 100 if SOAK else 5
    Registry(location := tmp_path / "results", items=map(str, range(kills * 200))).close()
    with Swarm(location, 1, tmp_path, meddling_pause_s=0.01) as swarm:
        for step in range(kills):
            swarm.await_ends(step * 150 + rng.randrange(30, 60))
            os.kill(swarm.pids[0], signal.SIGSTOP)
            meddling.visit(location)
            os.kill(swarm.pids[0], signal.SIGCONT)
            swarm.await_ends(step * 150 + rng.randrange(90, 150))
            swarm.kill_and_replace(0)
        swarm.reckon()
