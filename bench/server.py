"""The cycle on a throwaway PostgreSQL server, which syncs every commit before it answers."""

import asyncio
import contextlib
import os
import signal
import time

import onetake
from bench import cycle
from bench.slow_disk import slower_syncs
from tests.support.proxy import Proxy
from tests.support.servers import Server

ROUNDS = 3


def rows(folder):
    """Yield (work, beside, ours, theirs, target, rate) for each comparison.

    `folder` is not used: the server's account may not be able to reach it.
    """
    with Server(durable=True) as server:
        yield from _beside_procrastinate(server)
        yield _far_away(server)
        _slow_down_syncs(server)
        yield from _with_slow_syncs(server)


def _beside_procrastinate(server):
    for processes in (1, 4, 16):
        turns = [
            [
                cycle.seconds_per_cycle(tool, processes, 640)
                for tool in (_onetake(server, f"{processes}-{turn}"), Procrastinate(server.url()))
            ]
            for turn in range(ROUNDS)
        ]
        work = f"cycle on PostgreSQL, {processes} at once"
        yield work, "procrastinate", *zip(*turns, strict=True), 1.2, True


def _far_away(server):
    with Proxy(server.port, round_trip_s=0.02) as proxy:
        many, one = (
            [cycle.seconds_per_cycle(_onetake(server, f"far-{n}", proxy.port), n, 20 * n)]
            for n in (32, 1)
        )
    return "32 workers, 20 ms from the server", "one worker", many, one, 10, True


def _with_slow_syncs(server):
    turns = [
        (
            cycle.seconds_per_cycle(_onetake(server, f"one-{turn}"), 1, 100),
            _seconds_per_job(_onetake(server, f"jobs-{turn}"), 960),
            cycle.seconds_per_cycle(_onetake(server, f"many-{turn}"), 16, 640),
        )
        for turn in range(ROUNDS)
    ]
    one, jobs, processes = zip(*turns, strict=True)
    yield "`run(jobs=16)`, 2 ms added to each sync", "one worker", jobs, one, 4, True
    yield "16 processes, 2 ms added to each sync", "one worker", processes, one, 2, True


def _slow_down_syncs(server):
    """Needs Linux and a C compiler. `commit_delay` would flatter, since it gathers commits."""
    server.stop(signal.SIGINT)
    with slower_syncs(server.folder, 2):
        server.start(dict(os.environ))


def _seconds_per_job(tool, count):
    tool.fill(count + 1)
    with onetake.Registry(tool.location) as registry:
        began = time.perf_counter()
        result = registry.run(lambda _: 1, cycle.PARTICIPANT, jobs=16)
        return (time.perf_counter() - began) / result.completed


def _onetake(server, name, port=None):
    return cycle.Onetake(f"{server.url(port=port)}?registry={name}")


class Procrastinate:
    """`fetch_job` and `finish_job`, on its own pool of async connections."""

    def __init__(self, url):
        self.url = url

    def fill(self, count):
        from procrastinate import App, SyncPsycopgConnector

        app = App(connector=SyncPsycopgConnector(conninfo=self.url))
        with app.open():
            app.connector.execute_query("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
            app.schema_manager.apply_schema()
            app.configure_task("nothing").batch_defer(*({"n": n} for n in range(count)))
            app.connector.execute_query("ANALYZE procrastinate_jobs")  # or it plans for no jobs

    @contextlib.contextmanager
    def opened(self):
        from procrastinate import PsycopgConnector
        from procrastinate.jobs import Status
        from procrastinate.manager import JobManager

        connector = PsycopgConnector(conninfo=self.url, min_size=1, max_size=1)
        manager = JobManager(connector)

        async def cycles(count):
            for _ in range(count):
                job = await manager.fetch_job(queues=None, worker_id=worker)
                await manager.finish_job(job, Status.SUCCEEDED, delete_job=False)

        with asyncio.Runner() as loop:
            loop.run(connector.open_async())
            worker = loop.run(manager.register_worker())
            yield lambda count: loop.run(cycles(count))
            loop.run(connector.close_async())
