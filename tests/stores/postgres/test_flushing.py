"""A commit can be seen before it is on the disk. Nothing that is acknowledged or sealed may be."""

import socket
import threading

import psutil
import pytest

from onetake import Registry
from tests.support.processes import until
from tests.support.proxy import without_flush
from tests.support.servers import Server
from tests.support.workers import kinds, play, rows

WAL_WRITER = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'WalWriterMain'"
STATUSES = "SELECT status FROM onetake_default.attempts"


@pytest.fixture
def crash(server):
    """Stops the server's background flushing. Calling it loses all that nobody has flushed."""
    writer = psutil.Process(until(lambda: server.sql(WAL_WRITER))[0][0])
    writer.suspend()

    def crash():
        writer.kill()
        server.stop()
        server.start()

    yield crash
    if writer.is_running():
        writer.resume()


def cut_before_the_flush(proxy, then=lambda: None):
    """The next commit happens and its flush does not. The client can reconnect after `then`."""
    done = threading.Event()

    def mishap(_, upstream, commit):
        proxy.admitting.clear()  # or the client would come back and flush
        upstream.sendall(without_flush(commit))
        upstream.shutdown(socket.SHUT_WR)
        while upstream.recv(1 << 16):
            pass
        try:
            then()
        finally:
            proxy.admitting.set()
        done.set()

    proxy.at_commit = mishap
    return done


@pytest.mark.parametrize("step", ["start", "end"])
def test_an_acknowledged_commit_survives_a_crash(server, crash, step):
    with Registry(server.url(), items=["a"]) as registry:
        server.sql("CHECKPOINT")
        attempt = registry.reserve("p")
        if step == "end":
            attempt.complete(5)
        crash()
        assert server.sql(STATUSES) == [("completed" if step == "end" else "running",)]


@pytest.mark.parametrize("step", ["start", "end"])
def test_a_commit_that_a_crash_takes_back_before_its_flush_is_made_again(
    server, proxy, crash, step
):
    seen = []

    def look_and_crash():
        seen.append(server.sql(STATUSES))
        crash()
        seen.append(server.sql(STATUSES))

    with Registry(server.url(port=proxy.port), items=["a"]) as registry:
        if step == "start":
            done = cut_before_the_flush(proxy, look_and_crash)
        attempt = registry.reserve("p")
        if step == "end":
            done = cut_before_the_flush(proxy, look_and_crash)
        attempt.complete(5)
        assert done.wait(60)
        running, completed = [("running",)], [("completed",)]
        assert seen == ([running, []] if step == "start" else [completed, running])
        assert rows(registry, "number", "score", "canonical") == [(1, 5, True)]
        assert registry.verify().ok


@pytest.mark.parametrize("step", ["start", "end"])
def test_an_unanswered_commit_is_flushed_before_it_is_acknowledged(server, proxy, crash, step):
    with Registry(server.url(port=proxy.port), items=["a"]) as registry:
        if step == "end":
            attempt = registry.reserve("p")
        done = cut_before_the_flush(proxy)
        if step == "end":
            attempt.complete(5)
        else:
            registry.reserve("p")
        assert done.wait(60)
        crash()
        assert server.sql(STATUSES) == [("completed" if step == "end" else "running",)]


@pytest.mark.parametrize("evidence", ["export", "verify"])
def test_evidence_is_never_ahead_of_the_disk(server, proxy, crash, tmp_path, evidence):
    seals = []

    def seal_and_crash():
        with Registry(server.url()) as reader:
            if evidence == "export":
                reader.export(tmp_path / "export")
            else:
                assert reader.verify().ok
        crash()
        seals.append(server.sql(STATUSES))

    with Registry(server.url(port=proxy.port), items=["a"]) as registry:
        attempt = registry.reserve("p")
        done = cut_before_the_flush(proxy, seal_and_crash)
        attempt.complete(5)
        assert done.wait(60)
        assert seals == [[("completed",)]]


def test_an_unanswered_batch_of_ends_and_starts_is_recorded_once(server, proxy):
    cuts = []

    def task(_):
        if not cuts:
            cuts.append(cut_before_the_flush(proxy))
        return 1

    with Registry(server.url(port=proxy.port), items=list("abcdef")) as registry:
        assert registry.run(task, participant="p", jobs=2).completed == 6
        assert cuts[0].wait(60)
        assert rows(registry, "number", "status") == [(1, "completed")] * 6
        assert kinds(registry).count("started") == 6
        assert registry.verify().ok


def test_a_standby_and_an_account_that_may_only_read_can_verify_and_export(server, tmp_path):
    with Registry(server.url(), items=["a"]) as registry:
        play(registry)
    server.sql(
        "CREATE ROLE auditor LOGIN",
        "ALTER ROLE auditor SET default_transaction_read_only = on",
        "GRANT USAGE ON SCHEMA onetake_default TO auditor",
        "GRANT SELECT ON ALL TABLES IN SCHEMA onetake_default TO auditor",
    )
    with Server(standby_of=server) as standby:
        for each in (server, standby):
            with Registry(each.url("auditor")) as registry:
                assert registry.verify().ok
                registry.export(tmp_path / str(each.port))
                assert rows(registry, "status") == [("completed",)]
