import os
import random
import signal
import time

import pytest

from onetake import Registry
from tests.crashes import SOAK
from tests.support import posix_only
from tests.swarm import Swarm

WORKERS, ITEMS, KILLS = (32, 100_000, 1000) if SOAK else (8, 1000, 30)


@pytest.mark.soak
@posix_only("fork, and no signal that stops a process")
def test_random_kills_and_stops_lose_and_double_nothing(location, tmp_path):
    rng = random.Random(6)
    Registry(location, items=map(str, range(ITEMS))).close()
    with Swarm(location, WORKERS, tmp_path) as swarm:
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
    assert 0 < abandoned <= KILLS, "only a killed worker's attempt is given up"
