"""The cycle on a throwaway PostgreSQL server, which syncs every commit."""

import asyncio
import contextlib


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
