"""A program that opens its own registry's files loses SQLite's locks, and must lose no result."""

import contextlib
import os
import shutil
import sqlite3
import subprocess
import textwrap
from pathlib import Path

import pytest

from onetake import Registry, StorageError
from tests.support import meddling
from tests.support.crashes import at_every_step
from tests.support.processes import ROOT, cli, linux_only, need, posix_only, python
from tests.support.sites import FolderSite
from tests.support.workers import play, play_all, rows

ITEMS = [str(number) for number in range(20)]
SYSTEMS = {
    "usual": "",
    "no OFD locks": "onetake.system.locks.range_locks._F_OFD_SETLK = 9999",  # gives EINVAL
    "network": "onetake.stores.sqlite.store.mount_of = lambda _: classify('nfs4', 'rw')",
}
on_each_system = pytest.mark.parametrize("system", SYSTEMS)


@pytest.fixture
def site(tmp_path):
    return FolderSite(tmp_path)


@pytest.fixture(autouse=True)
def _children_can_meddle(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)


def on(system, code):
    imports = """
        import os, sys, onetake, onetake.registry, onetake.stores.sqlite.store
        from onetake.system.storage.mounts import classify
        from tests.support import meddling
        from tests.support.workers import play, play_all
    """
    return "\n".join(map(textwrap.dedent, (imports, SYSTEMS[system], code)))


def completed(location):
    with Registry(location) as registry:
        assert registry.verify().problems == ()
        return registry.summary("p").completed


def shell(location):
    need(shutil.which("sqlite3"), "the sqlite3 shell")
    query = ["sqlite3", Path(location, "registry.db"), "SELECT count(*) FROM events"]
    subprocess.run(query, check=True, capture_output=True)


def survivors(spawn, location, system, meddle, visit):
    """How many of 20 results outlive a kill, if another process came by after the fifth."""
    Registry(location, items=ITEMS).close()
    code = f"""
        registry = onetake.Registry(sys.argv[1])
        for _ in range(5):
            play(registry)
        {meddle}
        print(flush=True), input()
        print(len(play_all(registry))), input()
    """
    worker = spawn(python(on(system, code), location))
    worker.hear()
    visit(location)
    worker.say()
    assert worker.hear() == "15"
    worker.crash()
    return completed(location)


@on_each_system
@pytest.mark.parametrize("visit", [lambda folder: cli("status", folder), shell], ids=["us", "sql"])
def test_results_survive_a_copy_of_the_registry_by_their_own_process(
    spawn, location, system, visit
):
    assert survivors(spawn, location, system, "meddling.copy(sys.argv[1])", visit) == 20


@pytest.mark.parametrize(
    "meddle",
    [
        "onetake.Registry(sys.argv[1]).close()",
        "first, registry = registry, onetake.Registry(sys.argv[1]); first.close()",
        pytest.param(
            "os.fork() or os._exit(0); os.wait(); registry.history()", marks=posix_only("fork")
        ),
        pytest.param(
            "os.fork() or (registry.history(), registry.close(), os._exit(0)); "
            "registry.history(); os.wait()",
            marks=posix_only("fork"),
        ),
    ],
    ids=["a second handle closes", "the first handle closes", "a fork", "a fork that closes"],
)
def test_results_survive_a_copy_after_another_handle_has_come_and_gone(spawn, location, meddle):
    meddle = f"{meddle}; meddling.archive(sys.argv[1])"
    assert survivors(spawn, location, "usual", meddle, meddling.visit) == 20


def test_a_second_runner_repeats_no_item_of_one_that_copied_the_registry(location, registry, spawn):
    play(registry)
    meddling.copy(location)
    meddling.visit(location)
    play(registry)
    second = spawn(python(on("usual", "print(len(play_all(onetake.Registry('results'))))")))
    assert second.finish()[0] == "1\n"
    assert play_all(registry) == []


@posix_only("locks that a process can lose")
@pytest.mark.soak
@on_each_system
def test_a_copy_and_a_visitor_at_any_step_lose_no_acknowledged_result(system):
    code = """
        registry = None
        with sabotaged():
            try:
                registry = onetake.Registry("results")
                registry.reserve("p").complete(1)
                print("acknowledged")
            except onetake.StorageError as error:
                assert "was deleted or replaced" in str(error)
        meddling.visit("results")
        play(registry or onetake.Registry("results"), "q")
        os._exit(0)
    """

    def prepare(folder):
        Registry(folder / "results", items=["a"]).close()

    for run in at_every_step(on(system, code), "meddling", prepare):
        assert run.status == 0, f"{run.step}\n{run.err}"
        with Registry(run.folder / "results") as registry:
            assert registry.verify().problems == (), run.step
            if "acknowledged" in run.out:
                assert rows(registry, "score", participant="p") == [(1,)], run.step
            else:
                assert system == "no OFD locks", run.step
            assert rows(registry, "score", participant="q") == [(1,)], run.step


def test_a_visitor_does_not_roll_back_a_transaction_in_progress_on_a_network_mount(spawn, location):
    code = """
        registry = onetake.Registry(sys.argv[1], items=["a"])
        attempt, transact = registry.reserve("p"), registry._store.transact

        def visited(work, **how):
            def then_visit(tx):
                result = work(tx)
                meddling.read(sys.argv[1]), meddling.visit(sys.argv[1])
                return result
            return transact(then_visit, **how)

        registry._store.transact = visited
        attempt.complete(1, "x" * 3_000_000)  # more than SQLite caches, so the file has changed
    """
    spawn(python(on("network", code), location)).finish()
    assert completed(location) == 1


def test_a_write_that_was_killed_on_a_network_mount_is_rolled_back(spawn, location):
    code = """
        def killed(tx):
            tx.extend_chain("late", "x" * 3_000_000)
            os._exit(0)
        registry = onetake.Registry(sys.argv[1], items=["a"])
        play(registry)
        registry._store.transact(killed)
    """
    spawn(python(on("network", code), location)).finish()
    assert Path(location, "registry.db-journal").exists()
    assert completed(location) == 1


@posix_only("locks that a process can lose")
def test_no_checkpoint_overwrites_what_is_being_read_during_a_copy(location, registry, spawn):
    checkpoint = """
        import sqlite3
        db = sqlite3.connect("results/registry.db", timeout=0)
        print(db.execute("PRAGMA wal_checkpoint").fetchone()[2])
    """

    def pages_checkpointed(_=None):
        meddling.read(location)
        return int(spawn(python(checkpoint)).finish()[0])

    assert registry._store.read(pages_checkpointed) == 0
    assert pages_checkpointed() > 0


@posix_only("way to delete an open file")
@pytest.mark.parametrize("name", ["registry.db-wal", "registry.db-shm"])
def test_nothing_is_acknowledged_into_a_log_that_was_deleted(location, registry, name):
    play(registry)
    attempt = registry.reserve("p")
    Path(location, name).unlink()
    with pytest.raises(StorageError, match="deleted or replaced while the registry was open"):
        attempt.complete(1)
    with contextlib.suppress(StorageError):
        registry.close()
    assert completed(location) == 1


def test_closing_a_registry_leaves_the_programs_own_connection_its_locks(location, registry):
    with contextlib.closing(sqlite3.connect(Path(location, "registry.db"))) as own:
        own.execute("SELECT count(*) FROM events").fetchall()
        registry.close()
        meddling.visit(location)
        assert Path(location, "registry.db-wal").exists()


@linux_only("/proc")
def test_handles_that_come_and_go_leave_no_descriptor_and_no_log(location, registry):
    def open_files():
        paths = (os.path.realpath(path) for path in Path("/proc/self/fd").iterdir())
        return [path for path in paths if path.startswith(location)]

    counts = set()
    for _ in range(4):
        Registry(location).close()
        counts.add(len(open_files()))
    assert len(counts) == 1
    registry.close()
    assert open_files() == []
    assert not Path(location, "registry.db-wal").exists()


def test_syncing_a_log_that_ends_in_ctrl_z_loses_nothing(site, location, spawn):
    """Windows cuts that byte off a file that is opened as text, and with it the last commit."""
    Registry(location, items=["a"]).close()
    site.sql(
        location,
        "CREATE TABLE padding (bytes)",  # its pages are the last that an end writes
        "CREATE TRIGGER pad AFTER UPDATE ON attempts "
        f"BEGIN INSERT INTO padding VALUES (x'{'1a' * 5000}'); END",
    )
    code = """
        registry = onetake.Registry("results")
        play(registry)
        with open("results/registry.db-wal", "rb") as log:
            print(log.read()[-1])
        registry.export("out")
        print("synced"), input()
    """
    worker = spawn(python(on("usual", code)))
    assert (worker.hear(), worker.hear()) == (str(0x1A), "synced")
    worker.crash()
    assert completed(location) == 1
