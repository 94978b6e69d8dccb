"""The same cycle. The server syncs every commit, and shares the workers' cores."""

import asyncio
import contextlib
import os
import signal
import time

import onetake
from bench import cycle
from bench.slow_disk import slower_syncs
from bench.table import ratio
from tests.support.proxy import Proxy
from tests.support.servers import Server

TITLE = "PostgreSQL"


def rows(folder, sized):
    # `folder` is not used: the server's account may not be able to reach it.
    with Server(durable=True) as server:
        yield from _beside_procrastinate(server, sized(480, least=16), sized(3, least=1))
        yield _far_away(server, sized(32), sized(20))
        _slow_down_syncs(server)
        yield from _with_slow_syncs(server, sized(960, least=16))


def _beside_procrastinate(server, cycles, rounds):
    for processes in (1, 4, 16):
        turns = [
            [
                cycle.seconds_per_cycle(tool, processes, cycles)
                for tool in (_onetake(server, f"{processes}-{turn}"), Procrastinate(server.url()))
            ]
            for turn in range(rounds)
        ]
        work = f"{processes} process{'es' * (processes > 1)}"
        yield ratio(work, "procrastinate", *zip(*turns, strict=True), 1.2, rate=True)


def _far_away(server, processes, cycles):
    with Proxy(server.port, round_trip_s=0.02) as proxy:
        many, one = (
            [cycle.seconds_per_cycle(_onetake(server, f"far-{n}", proxy.port), n, cycles * n)]
            for n in (processes, 1)
        )
    return ratio(f"{processes} processes, 20 ms away", "One worker", many, one, 10, rate=True)


def _with_slow_syncs(server, cycles):
    one = [cycle.seconds_per_cycle(_onetake(server, "one"), 1, cycles // 8)]
    jobs = [_seconds_per_job(_onetake(server, "jobs"), cycles)]
    many = [cycle.seconds_per_cycle(_onetake(server, "many"), 16, cycles)]
    yield ratio("`run(jobs=16)`, syncs 2 ms slower", "One worker", jobs, one, 4, rate=True)
    yield ratio("16 processes, likewise", "One worker", many, one, 2, rate=True)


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
