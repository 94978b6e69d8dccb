"""Many workers on one pool while things go wrong, and the reckoning afterwards."""

import contextlib
import json
import os
import signal
import subprocess
from collections import defaultdict
from pathlib import Path

from onetake import Registry
from tests.support.processes import ROOT, Child, python, until

# Forks a worker for each line that it is told, because starting Python anew would take longer than
# a worker lives. Each worker notes every acknowledged end in a file of its own. If the registry
# is a folder, each also reads, copies and archives it at random moments.
NURSERY = """
    import json, os, random, signal, sys, time, traceback, warnings
    import onetake, onetake.registry
    from tests.support import meddling

    def reach():
        while True:
            try:
                return onetake.Registry(sys.argv[1])
            except onetake.StorageError as error:  # opening does not wait for a server
                if "connection" not in str(error):
                    raise
                time.sleep(0.1)

    def work(seed):
        rng = random.Random(seed)
        notes = os.open(f"{sys.argv[2]}/{seed}.notes", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        if os.path.isdir(sys.argv[1]):
            meddling.at_random_moments(sys.argv[1], random.Random(-seed), float(sys.argv[3]))
        with reach() as registry:
            while True:
                try:
                    attempt = registry.reserve("p")
                except onetake.PoolBusy:
                    time.sleep(0.05)
                    continue
                except onetake.PoolComplete:
                    return
                score = rng.random()
                try:
                    attempt.fail("by chance") if score < 0.05 else attempt.complete(score)
                except onetake.AttemptEnded:
                    continue
                note = [attempt.id, attempt.status, score if score >= 0.05 else None]
                os.write(notes, json.dumps(note).encode() + b"\\n")
                os.write(tally, b".")

    tally = os.open(f"{sys.argv[2]}/tally", os.O_WRONLY | os.O_APPEND)
    onetake.Registry(sys.argv[1]).close()
    warnings.simplefilter("ignore", DeprecationWarning)
    for line in sys.stdin:
        verb, number = line.split()
        if verb == "reap":
            print(os.waitpid(int(number), 0)[1])
        elif pid := os.fork():
            print(pid)
        else:
            try:
                work(int(number))
            except BaseException:
                with open(f"{sys.argv[2]}/{number}.error", "w") as file:
                    traceback.print_exc(file=file)
            os._exit(0)
"""


class Swarm(contextlib.AbstractContextManager):
    """Workers of the participant `p`. They stay unreaped until killed, so no pid is ever reused."""

    def __init__(self, location, size, folder, meddling_pause_s=0.1):
        self._location, self._folder, self._born = location, Path(folder), 0
        (tally := self._folder / "tally").touch()  # a byte for each end
        self._tally = tally
        self._nursery = Child(
            python(NURSERY, location, folder, meddling_pause_s), cwd=ROOT, stderr=subprocess.DEVNULL
        )
        self.pids = [self._bear() for _ in range(size)]

    def kill_and_replace(self, index):
        self._kill(self.pids[index])
        self.pids[index] = self._bear()

    def await_ends(self, count):
        """Wait until this many ends have been acknowledged in all."""
        until(lambda: self._tally.stat().st_size >= count or any(self._folder.glob("*.error")))

    def reckon(self):
        """Let the workers finish, check every guarantee, and return the history."""
        while self.pids:
            self._ask("reap", self.pids[-1])
            self.pids.pop()
        assert [path.read_text() for path in self._folder.glob("*.error")] == []
        with Registry(self._location) as registry:
            history, size = registry.history(), len(registry.items())
            assert registry.verify().problems == ()
        recorded = {attempt.id: [attempt.id, attempt.status, attempt.score] for attempt in history}
        for path in self._folder.glob("*.notes"):
            for note in map(json.loads, path.read_text().splitlines()):
                assert recorded.get(note[0]) == note, "an acknowledged end is lost"
        by_item = defaultdict(list)
        for attempt in history:
            by_item[attempt.item].append(attempt)
        assert len(by_item) == size
        for attempts in by_item.values():
            assert [attempt.number for attempt in attempts] == list(range(1, len(attempts) + 1))
            assert [attempt.canonical for attempt in attempts] == [False] * len(attempts[1:]) + [
                True
            ]
            assert sum(attempt.status == "completed" for attempt in attempts) == 1
        return history

    def __exit__(self, *_):
        for pid in self.pids:
            self._kill(pid)
        self._nursery.finish()

    def _bear(self):
        self._born += 1
        return self._ask("bear", self._born)

    def _kill(self, pid):
        os.kill(pid, signal.SIGKILL)
        self._ask("reap", pid)

    def _ask(self, verb, number):
        self._nursery.say(f"{verb} {number}")
        return int(self._nursery.hear())
