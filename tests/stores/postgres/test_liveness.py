"""Who is alive, when connections, servers and machines come and go."""

import os
import shutil
import signal
import socket
import subprocess
import threading

import pytest

from onetake import PoolBusy, Registry, StorageError
from onetake.stores.postgres import session
from onetake.stores.postgres.url import parse_url
from tests.support.processes import ROOT, cli, linux_only, need, python, until
from tests.support.servers import Server
from tests.support.workers import hold, kinds, play, rows

LIFE_LOCKS = """SELECT pid FROM pg_locks JOIN pg_stat_activity USING (pid)
                WHERE locktype = 'advisory' AND granted AND state = 'idle'"""
STAMPS = "SELECT worker FROM onetake_default.absences"


def busy(url):
    """Whether a newcomer, who always looks for dead workers, finds the pool reserved."""
    with Registry(url) as registry:
        try:
            registry.reserve("p")
        except PoolBusy:
            return True
    return False


def test_the_defaults_give_items_up_within_20_and_90_seconds():
    address = parse_url("postgresql://")
    assert address.grace_s + 2 <= 20
    assert address.cutoff_s + address.grace_s + 2 <= 90
    assert address.patience_s > 60


def test_with_several_servers_the_grace_outlasts_a_silent_failover():
    assert parse_url("postgresql://a,b/evals?cutoff=100").grace_s == 115
    assert parse_url("postgresql://a,b/evals?grace=5").grace_s == 5


def test_a_killed_workers_item_returns_after_the_grace_on_the_servers_clock(server, spawn):
    url = f"{server.url()}?grace=3600"
    Registry(url, items=["a"]).close()
    hold(spawn, url).crash()
    until(lambda: not server.sql(LIFE_LOCKS))
    assert busy(url)
    assert "worker gone" in cli("status", url).stdout
    assert len(server.sql(STAMPS)) == 1
    until(lambda: not busy(f"{server.url()}?grace=0.3"))
    with Registry(url) as registry:
        assert rows(registry, "status") == [("abandoned",), ("aborted",)]


def test_a_run_with_nothing_else_to_do_waits_out_the_grace(server, spawn):
    url = f"{server.url()}?grace=2"
    Registry(url, items=["a"]).close()
    hold(spawn, url).crash()
    until(lambda: not server.sql(LIFE_LOCKS))
    assert "1/1 items completed" in cli("run", url, "--as", "p", "--", *python("print(1)")).stdout


def test_a_worker_never_takes_itself_or_a_sibling_for_dead(server):
    url = f"{server.url()}?grace=0"
    with Registry(url, items=["a", "b"]) as one, Registry(url) as two:
        held = [one.reserve("p"), two.reserve("p")]
        for registry in (one, two, one):
            with pytest.raises(PoolBusy):
                registry.reserve("p")
            assert registry.status().participants[0].gone == ()
        for attempt in held:
            attempt.complete(1)
        assert rows(one, "status") == [("completed",)] * 2


def test_a_forked_child_neither_keeps_its_parent_alive_nor_ends_its_connections(server, spawn):
    url = f"{server.url()}?grace=0"
    Registry(url, items=["a"]).close()
    code = """
        import os, sys, warnings, onetake
        warnings.simplefilter("ignore", DeprecationWarning)
        registry = onetake.Registry(sys.argv[1])
        registry.reserve("p")
        if os.fork() == 0:
            registry.reserve("child").complete(1)
            registry.close()
            sys.exit()
        os.wait()
        if os.fork() == 0:
            print("forked")
        sys.stdin.read()
    """
    parent = spawn(python(code, url))
    assert parent.hear() == "forked"
    assert busy(url)
    parent.crash()  # its second child lives on, until the test closes its stdin
    until(lambda: not busy(url))


def test_a_worker_that_comes_back_within_the_grace_clears_its_stamp(server, spawn):
    url = f"{server.url()}?grace=3600"
    Registry(url, items=["a"]).close()
    worker = hold(spawn, url)
    worker.send_signal(signal.SIGSTOP)
    server.sql(f"SELECT pg_terminate_backend(pid) FROM ({LIFE_LOCKS}) AS life")
    until(lambda: busy(url) and server.sql(STAMPS))
    worker.send_signal(signal.SIGCONT)
    until(lambda: not server.sql(STAMPS))
    assert busy(f"{server.url()}?grace=0")


@pytest.mark.parametrize("how", ["SIGQUIT", "SIGINT"], ids=["immediate", "fast"])
def test_a_restart_abandons_nothing_and_loses_nothing(server, spawn, how):
    url = f"{server.url()}?grace=600"
    Registry(url, items=["a", "b", "c"]).close()
    recording, thinking, asleep = (hold(spawn, url) for _ in range(3))
    asleep.send_signal(signal.SIGSTOP)
    # Were it to stop only while reconnecting, the shutdown would wait a minute for it to speak.
    os.waitpid(asleep.pid, os.WUNTRACED)
    server.sql(
        "INSERT INTO onetake_default.absences "
        "SELECT worker, now() - interval '1 hour' FROM onetake_default.attempts"
    )
    server.stop(getattr(signal, how))
    recording.say("attempt.complete(1)")
    assert "waiting for postgresql://" in recording.stderr.readline()
    server.start()
    recording.finish()
    assert busy(url)  # the stamp from before the restart is void
    asleep.send_signal(signal.SIGCONT)
    until(lambda: len(server.sql(LIFE_LOCKS)) == 2)
    assert busy(f"{server.url()}?grace=0")
    for worker in (thinking, asleep):
        worker.say("attempt.complete(1)")
        worker.finish()
    with Registry(url) as registry:
        assert rows(registry, "status", "canonical") == [("completed", True)] * 3


def test_live_workers_follow_a_failover(server, spawn):
    Registry(server.url(), items=["a", "b"]).close()
    with Server(standby_of=server) as standby:
        hosts = f"{server.host}:{server.port},{standby.host}:{standby.port}"
        url = f"postgresql://tester@{hosts}/lab?target_session_attrs=read-write"
        worker = hold(spawn, url)
        until(lambda: standby.sql("SELECT 1 FROM onetake_default.attempts"))
        server.stop()
        worker.say("attempt.complete(1); registry.reserve('p').complete(2)")
        standby.sql("SELECT pg_promote()")
        worker.finish()
        with Registry(url) as registry:
            assert rows(registry, "score", "canonical") == [(1, True), (2, True)]
            assert registry.verify().ok


def test_an_outage_that_outlasts_the_patience_leaves_the_result_in_hand(server):
    with Registry(f"{server.url()}?patience=0.2", items=["a"]) as registry:
        attempt = registry.reserve("p")
        server.stop()
        with pytest.raises(StorageError, match="could not be read or written for"):
            attempt.complete(1)
        server.start()
        attempt.complete(1)
        assert rows(registry, "status", "score") == [("completed", 1)]


def test_a_worker_that_cannot_show_that_it_is_alive_reserves_nothing(server):
    with Registry(f"{server.url()}?patience=0.2", items=["a", "b"]) as registry:
        play(registry)
        server.sql(
            "ALTER DATABASE lab CONNECTION LIMIT 0",
            f"SELECT pg_terminate_backend(pid) FROM ({LIFE_LOCKS}) AS life",
        )
        until(lambda: not registry._store._liveness.held.is_set())
        with pytest.raises(StorageError, match="nothing was reserved"):
            registry.reserve("p")
        server.sql("ALTER DATABASE lab CONNECTION LIMIT -1")
        registry._store._liveness.held.wait()
        assert play(registry).canonical


def test_patience_ends_even_if_each_try_takes_longer_than_an_outages_gap(server, monkeypatch):
    monkeypatch.setattr("onetake.stores.postgres.store._OUTAGE_GAP_S", 0)
    with Registry(f"{server.url()}?patience=0.2", items=["a"]) as registry:
        server.stop()
        with pytest.raises(StorageError):
            registry.history()


@pytest.mark.parametrize("fate", ["is lost", "is not answered", "arrives after the retry began"])
def test_a_connection_lost_in_a_commit_neither_loses_nor_doubles_anything(server, proxy, fate):
    returned, settled = threading.Event(), threading.Semaphore(0)

    def mishap(client, upstream, commit):
        if fate == "arrives after the retry began":
            client.shutdown(socket.SHUT_WR)
            until(
                lambda: returned.is_set() or server.sql("SELECT 1 FROM pg_locks WHERE NOT granted")
            )
        if fate != "is lost":
            upstream.sendall(commit)
        backend = f"SELECT 1 FROM pg_stat_activity WHERE client_port = {upstream.getsockname()[1]}"
        upstream.shutdown(socket.SHUT_WR)
        until(lambda: not server.sql(backend))
        settled.release()

    def through_a_mishap(step):
        returned.clear()
        proxy.at_commit = mishap
        result = step()
        returned.set()
        assert settled.acquire(timeout=60)
        return result

    with Registry(server.url(port=proxy.port), items=["a", "b", "spare"]) as registry:
        play(registry, item="a")
        attempt = through_a_mishap(lambda: registry.reserve("p", order="pool"))
        through_a_mishap(lambda: attempt.complete(5))
        assert through_a_mishap(lambda: registry.add(["c"])).changed == ("c",)
        assert attempt.canonical
        assert kinds(registry)[-4:] == ["completed", "started", "completed", "added"]
        assert rows(registry, "item", "number", "score") == [("a", 1, 1), ("b", 1, 5)]
        assert registry.verify().ok


def test_a_worker_stopped_in_a_transaction_keeps_its_item_and_blocks_nobody_for_long(server, spawn):
    url = f"{server.url()}?grace=0"
    Registry(url, items=["a", "b"]).close()
    worker = hold(spawn, url, "p", "a")
    worker.say(
        "import os; sys.setprofile(lambda frame, event, _: frame.f_code.co_qualname "
        "== 'PostgresTables.commit' "
        f"and (sys.setprofile(None), os.kill(os.getpid(), {signal.SIGSTOP:d}))); "
        "registry.reserve('p').complete(8); attempt.complete(7)"
    )
    assert os.WIFSTOPPED(os.waitpid(worker.pid, os.WUNTRACED)[1])  # half-way through taking b
    assert server.sql("SELECT 1 FROM pg_stat_activity WHERE state = 'idle in transaction'")
    with Registry(url) as registry:
        registry.add(["c"])  # needs the registry to itself
        play(registry, item="b")
        worker.send_signal(signal.SIGCONT)
        worker.finish()
        assert rows(registry, "item", "score") == [("a", 7), ("b", 1), ("c", 8)]


@linux_only("network namespaces")
def test_a_machine_that_is_cut_off_gives_its_item_up_and_its_late_result_is_kept(server):
    allowed = shutil.which("ip") and not subprocess.run(["unshare", "--net", "true"]).returncode
    need(allowed, "iproute2 and the right to make network namespaces")
    scene = python("from tests.stores.postgres.cut_off import main; main()")
    done = subprocess.run(["unshare", "--net", *scene], cwd=ROOT, capture_output=True, text=True)
    assert done.stdout == "as expected\n", done.stderr


def test_a_result_waits_beyond_its_patience_for_a_change_that_is_being_written(
    server, monkeypatch, caplog
):
    monkeypatch.setitem(session._SETTINGS, "lock_timeout", "50ms")
    with (
        Registry(f"{server.url()}?patience=0", items=["a"]) as worker,
        Registry(server.url()) as other,
    ):
        completing = threading.Thread(target=worker.reserve("p").complete, args=[1])

        def long_write(tx):
            tx.lock_exclusive()
            tx.head()
            completing.start()
            until(lambda: tx.head() and "a large change" in caplog.text)

        other._store.transact(long_write)
        completing.join()
        assert worker.summary("p").completed == 1
