"""Which machine may use a registry's folder, and what other programs make of it."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from onetake import Registry, StorageError
from onetake.stores.sqlite import folder as sqlite_folder
from onetake.stores.sqlite import store as sqlite
from onetake.system.storage.mounts import classify
from tests.support.processes import need, python
from tests.support.workers import play, play_all, rows

LUSTRE = ("lustre", "rw,flock")


@pytest.fixture
def be(monkeypatch):
    """Go on as the machine of that name, with the folder on such a mount."""

    def become(name, mount=LUSTRE):
        monkeypatch.setattr(sqlite, "mount_of", lambda _: classify(*mount))
        monkeypatch.setattr(sqlite_folder, "machine_id", lambda: name)
        monkeypatch.setattr(sqlite_folder, "host", lambda: name)

    return become


@pytest.mark.parametrize("mount", [LUSTRE, ("nfs4", "rw")])
def test_where_locks_are_shared_an_idle_registry_passes_between_machines(be, mount):
    for name in ("login", "node1", "node2"):
        be(name, mount)
        with Registry("results", items=list("abc")) as registry:
            play(registry)
    be("login", mount)
    with Registry("results") as registry:
        assert registry.summary("p").completed == 3


def test_a_machine_keeps_the_registry_until_its_worker_is_dead(be, spawn):
    code = """
        import onetake, onetake.stores.sqlite.store as store
        from onetake.system.storage.mounts import classify
        store.mount_of = lambda _: classify("lustre", "rw,flock")
        store.sqlite_folder.machine_id = store.sqlite_folder.host = lambda: "node1"
        registry = onetake.Registry("results")
        print(registry.reserve("p").item.id), input()
    """
    be("login")
    with Registry("results", items=["a"]) as idle:
        worker = spawn(python(code))
        worker.hear()
        for call in (lambda: Registry("results"), lambda: idle.reserve("q")):
            with pytest.raises(StorageError, match=r"another machine \(node1\).*have ended"):
                call()
        worker.crash()
        assert play_all(idle) == ["a"]
        assert rows(idle, "status") == [("abandoned",), ("completed",)]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (LUSTRE, ("lustre", "rw,localflock")),
        (("ext4", "rw"), ("nfs4", "rw")),
        (("nfs4", "rw"), ("ext4", "rw")),
        (("dvs", "rw"), ("dvs", "rw")),
    ],
)
def test_where_locks_may_not_be_shared_a_second_machine_is_refused(be, first, second):
    be("one", first)
    Registry("results", items=["a"]).close()
    be("two", second)
    with pytest.raises(StorageError, match=r"another machine \(one\).*delete .*machine.json"):
        Registry("results")


def test_a_machine_whose_locks_cannot_be_seen_keeps_a_registry_that_it_has_open(be):
    be("one", ("nfs", "rw,nolock"))
    with Registry("results", items=["a"]):
        be("two", ("nfs", "rw"))
        with pytest.raises(StorageError, match=r"another machine \(one\)"):
            Registry("results")
        be("one", ("nfs", "rw,nolock"))


def test_a_log_left_by_a_crash_is_recovered_on_a_file_system_of_unknown_type(be, spawn):
    code = "import onetake, os; r = onetake.Registry('results', items=['a']); os._exit(0)"
    spawn(python(code)).finish()
    assert Path("results/registry.db-wal").exists()
    be(sqlite_folder.machine_id(), ("newfs", "rw"))
    with Registry("results") as registry:
        assert play_all(registry) == ["a"]


def test_a_registry_in_a_synced_folder_belongs_to_one_machine(be, capsys):
    be("one", ("ext4", "rw"))
    for folder in ("OneDrive - Lab/results", "OneDrive - Lab/results", "results"):
        Registry(folder, items=["a"]).close()
    be("two", ("ext4", "rw"))
    Registry("results").close()  # as on a disk that was carried over
    with pytest.raises(StorageError, match=r"another machine \(one\), and OneDrive syncs") as no:
        Registry("OneDrive - Lab/results")
    os.remove(no.value.path)
    Registry("OneDrive - Lab/results").close()
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("made_by_hand", [False, True])
def test_git_ignores_a_new_registry(made_by_hand):
    need(shutil.which("git"), "git")
    subprocess.run(["git", "init", "-q"], check=True)
    if made_by_hand:
        os.mkdir("results")
    with Registry("results", items=["a"]) as registry:
        play(registry)
        assert subprocess.check_output(["git", "status", "--porcelain"]) == b""


def test_a_folder_that_is_the_users_own_is_not_hidden_from_git():
    Registry(".", items=["a"]).close()
    Path("project").mkdir()
    Path("project/notes.txt").touch()
    Registry("project", items=["a"]).close()
    assert list(Path().rglob(".gitignore")) == []


def test_a_gitignore_that_was_removed_stays_removed():
    Registry("results", items=["a"]).close()
    os.remove("results/.gitignore")
    Registry("results", items=["a"]).close()
    assert not os.path.exists("results/.gitignore")
