"""What only the embedded store has to get right."""

import os
import shutil
import sqlite3
from pathlib import Path

import pytest

from onetake import AttemptEnded, InputError, Registry, StorageError
from onetake.system.locks import gate
from tests.support.processes import cli, posix_only, python
from tests.support.sites import FolderSite
from tests.support.workers import hold, kinds, play, play_all, rows


@pytest.fixture
def site(tmp_path):
    return FolderSite(tmp_path)


@posix_only("way to delete an open lock file")
def test_a_result_after_abandonment_is_kept_as_late_and_its_caller_is_told(location, registry):
    slow = registry.reserve("p", item="a")
    shutil.rmtree(Path(location) / "workers")
    with Registry(location) as other:
        play(other, item="a", score=2)
    with pytest.raises(AttemptEnded, match="late"):
        slow.complete(1, {"moves": 3})

    assert not slow.canonical
    assert rows(registry, "status", "score") == [("abandoned", None), ("completed", 2)]
    late = registry.events()[-1].data
    assert (late["kind"], late["score"], late["result"]) == ("late", 1, {"moves": 3})
    assert registry.verify().ok


def test_a_writer_suspended_in_a_write_is_named_and_given_up_on(
    location, registry, spawn, monkeypatch, capsys
):
    writer = hold(spawn, location)
    writer.say(
        "registry._store.transact(lambda tx: (print('inside'), input())); attempt.complete()"
    )
    writer.hear()
    monkeypatch.setattr(gate, "NOTICE_AFTER_S", 0)
    monkeypatch.setattr(gate, "GIVE_UP_AFTER_S", 0.5)
    pid = registry.history()[0].provenance["pid"]  # reading is not held up
    with pytest.raises(StorageError, match=rf"gave up .* pid {pid}"):
        registry.reserve("p")
    assert f"waiting for pid {pid}" in capsys.readouterr().err

    monkeypatch.undo()
    writer.say()
    writer.finish()
    assert len(play_all(registry)) == 2


@posix_only("limit on file sizes")
def test_a_full_disk_gives_a_clear_error_and_complete_may_be_repeated(location, registry, spawn):
    code = """
        import resource, signal, sys, onetake
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        attempt = onetake.Registry(sys.argv[1]).reserve("p")
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, -1))
        try:
            attempt.complete(1, "x" * 1_000_000)
        except onetake.StorageError as error:
            print(attempt.status, error)
        input()
        resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
        attempt.complete(1, "x" * 1_000_000)
    """
    worker = spawn(python(code, location))
    assert worker.hear().startswith(f"running the registry at {location} could not be")
    assert rows(registry, "status") == [("running",)]
    assert registry.verify().ok
    worker.say()
    worker.finish()
    assert rows(registry, "canonical", "result") == [(True, "x" * 1_000_000)]


def test_repeating_a_complete_whose_commit_was_not_acknowledged_succeeds(registry, monkeypatch):
    attempt, transact = registry.reserve("p"), registry._store.transact

    def interrupted(work, **how):
        transact(work, **how)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(registry._store, "transact", interrupted)
        with pytest.raises(KeyboardInterrupt):
            attempt.complete(0.5, [1])
    attempt.complete(0.5, [1])
    assert attempt.canonical
    assert kinds(registry).count("completed") == 1


@posix_only("fork")
def test_a_forked_child_neither_ends_its_parents_attempt_nor_loses_its_own(
    location, registry, spawn
):
    registry.close()
    code = """
        import os, sys, onetake
        with onetake.Registry(sys.argv[1]) as registry, registry.reserve("p", item="a") as attempt:
            parent_gone, parent_here = os.pipe()
            if os.fork() == 0:
                sys.exit()  # leaves both blocks
            os.wait()
            attempt.complete(1)
            ready, set_ready = os.pipe()
            if os.fork() == 0:
                os.close(parent_here)
                own, inherited = onetake.Registry(sys.argv[1]).reserve("p"), registry.reserve("p")
                os.write(set_ready, b"x")
                os.read(parent_gone, 1)  # as the last to close, it would delete the log
                own.complete(2)
                inherited.complete(3)
                os._exit(0)
            os.read(ready, 1)
    """
    assert spawn(python(code, location)).finish() == ("", "")
    with Registry(location) as reopened:
        assert rows(reopened, "status", "score") == [("completed", n) for n in (1, 2, 3)]


def test_dead_workers_lock_files_do_not_pile_up(location, registry, spawn):
    hold(spawn, location).crash()
    play(registry)
    registry.close()
    assert list((Path(location) / "workers").iterdir()) == []


def test_a_newer_format_is_refused_by_name(site, location, registry):
    site.sql(location, "PRAGMA user_version = 4")
    with pytest.raises(InputError, match=r"format version 4.*Upgrade"):
        Registry(location)


def test_what_is_not_a_registry_is_refused_and_left_alone(tmp_path):
    database = tmp_path / "registry.db"
    connection = sqlite3.connect(database)
    connection.execute("CREATE TABLE theirs (x)")
    connection.close()
    before = database.read_bytes()
    assert "not onetake's" in cli("status", tmp_path, status=2).stderr
    assert "Give its folder" in cli("status", database, status=2).stderr
    assert database.read_bytes() == before
    database.write_bytes(b"not a database " * 100)
    assert "not a database" in cli("status", tmp_path, status=74).stderr


@posix_only("way to move or delete an open database")
def test_nothing_is_acknowledged_into_a_database_that_was_moved_or_deleted(location, registry):
    with Registry(location) as other:
        attempt = other.reserve("p", item="a")
        os.rename(location, "elsewhere")
        for call in (lambda: registry.reserve("p", item="a"), lambda: attempt.complete(1)):
            with pytest.raises(StorageError, match="moved, deleted or replaced"):
                call()
        Registry(location, items=["a"]).close()
        with pytest.raises(StorageError, match="moved, deleted or replaced"):
            attempt.complete(1)
        shutil.rmtree(location)
        os.rename("elsewhere", location)
        attempt.complete(1)
    assert rows(registry, "status") == [("completed",)]


@posix_only("way to delete an open lock file")
def test_a_worker_whose_lock_file_was_deleted_makes_another(location, registry):
    play(registry)
    shutil.rmtree(Path(location) / "workers")
    attempt = registry.reserve("p")
    with Registry(location) as other:
        play(other)
    attempt.complete(1)
    assert attempt.canonical
