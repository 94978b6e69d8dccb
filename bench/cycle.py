"""One attempt, beside huey's SQLite queue and Optuna's journal file. All sync each result."""

import contextlib
import multiprocessing
import os
import tempfile
import time
from functools import partial

import onetake
from bench.slow_disk import slower_syncs
from bench.table import in_turns, ratio

TITLE = "Reserve and complete"

PARTICIPANT = "bench"


def rows(folder, sized):
    def timed(kind, cycles, processes):
        return seconds_per_cycle(kind(f"{tempfile.mkdtemp(dir=folder)}/data"), processes, cycles)

    def beside(cycles_by_kind, processes=1):
        timers = (partial(timed, *each, processes) for each in cycles_by_kind.items())
        return in_turns(*timers, rounds=sized(3, least=1))

    count = sized(1600, least=32)
    sides = {OnetakeRun: count, Onetake: count, Huey: count, Optuna: count // 5}
    run, lone, huey, optuna = beside(sides)
    yield ratio("`run(jobs=16)`", "huey", run, huey, 1, rate=True)
    with slower_syncs(folder, 1):
        slow = beside({OnetakeRun: count, Huey: count // 8})
    yield ratio("`run(jobs=16)`, syncs 1 ms slower", "huey", *slow, 4, rate=True)
    # Lone cycles have no target: their two commits set the pace.
    yield ratio("`reserve().complete()`", "Optuna", lone, optuna, rate=True)
    yield ratio("`reserve().complete()`", "huey", lone, huey, rate=True)
    for processes in (4, 16):
        pairs = beside({Onetake: count, Huey: count}, processes)
        yield ratio(f"In {processes} processes", "huey", *pairs, rate=True)


class Onetake:
    """`reserve` and `complete`."""

    def __init__(self, location):
        self.location = location

    def fill(self, count):
        with onetake.Registry(self.location, items=map(str, range(count))) as registry:
            registry.reserve(PARTICIPANT).complete(1)  # the first reservation ranks the pool

    @contextlib.contextmanager
    def opened(self):
        with onetake.Registry(self.location) as registry:
            yield _repeated(lambda: registry.reserve(PARTICIPANT).complete(1))


class OnetakeRun(Onetake):
    """`run(jobs=16)` of a function that does nothing."""

    @contextlib.contextmanager
    def opened(self):
        with onetake.Registry(self.location) as registry:
            yield lambda count: registry.run(lambda _: 1, PARTICIPANT, jobs=16, limit=count)


class Huey:
    """`dequeue` and `put_data` on its SQLite storage, with fsync=True."""

    def __init__(self, path):
        self.path = path

    def fill(self, count):
        storage = self._storage(fsync=False)
        for number in range(count):
            storage.enqueue(b"%d" % number)
        storage.close()

    @contextlib.contextmanager
    def opened(self):
        with contextlib.closing(self._storage(fsync=True)) as storage:
            yield _repeated(lambda: storage.put_data(storage.dequeue().decode(), b"1"))

    def _storage(self, *, fsync):
        from huey.storage import SqliteStorage

        return SqliteStorage("bench", filename=self.path, fsync=fsync, timeout=600)


class Optuna:
    """`ask` and `tell` on its journal file, which it syncs after each record."""

    def __init__(self, path):
        self.path = path

    def fill(self, count):
        self._study()

    @contextlib.contextmanager
    def opened(self):
        study = self._study()
        yield _repeated(lambda: study.tell(study.ask(), 1))

    def _study(self):
        import optuna
        from optuna.storages.journal import JournalFileBackend

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        return optuna.create_study(
            study_name="bench",
            storage=optuna.storages.JournalStorage(JournalFileBackend(self.path)),
            sampler=optuna.samplers.RandomSampler(),
            load_if_exists=True,
        )


def seconds_per_cycle(tool, processes, cycles):
    """Wall time over `cycles`, which are shared between processes that start together."""
    share = cycles // processes
    tool.fill(share * processes + processes + 1)
    context = multiprocessing.get_context("spawn")
    together, spans = context.Barrier(processes), context.SimpleQueue()
    arguments = (tool, share, together, spans)
    workers = [context.Process(target=_work, args=arguments) for _ in range(processes)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    if any(worker.exitcode for worker in workers):
        raise SystemExit(f"a worker of {type(tool).__name__} failed")
    starts, ends = zip(*(spans.get() for _ in workers), strict=True)
    return (max(ends) - min(starts)) / (share * processes)


def _repeated(cycle):
    def run_cycles(count):
        for _ in range(count):
            cycle()

    return run_cycles


def _work(tool, share, together, spans):
    try:
        with tool.opened() as run_cycles:
            run_cycles(1)  # connects, and loads what is loaded late
            together.wait()
            began = time.time()
            run_cycles(share)
            spans.put((began, time.time()))
            together.wait()  # closing is not part of anyone's time
    except BaseException:
        together.abort()
        raise


def sync_seconds(folder, count=200):
    """What one small synced write costs on this disk."""
    times = []
    with open(os.path.join(folder, "sync"), "wb", buffering=0) as file:
        file.write(bytes(4096))
        for _ in range(count):
            began = time.perf_counter()
            file.seek(0)
            file.write(os.urandom(4096))
            getattr(os, "fdatasync", os.fsync)(file.fileno())
            times.append(time.perf_counter() - began)
    return times
