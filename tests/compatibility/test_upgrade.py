"""The way from each older format version to the newest, on both stores."""

import itertools
import json
import re
import shutil
from types import SimpleNamespace

import pytest

import onetake
from onetake import Registry
from onetake.ledger.events import new_event
from onetake.ledger.request import rank
from tests.compatibility import test_version1, test_version2
from tests.support.crashes import at_every_step
from tests.support.processes import cli, python
from tests.support.servers import Server, need_servers
from tests.support.sites import FolderSite
from tests.support.workers import kinds, once_free, play, tree

UPGRADE = "upgraded-to-format-3"
SQLITE_SCHEMA = """
    SELECT name, sql FROM sqlite_master
    UNION ALL SELECT 'version', user_version FROM pragma_user_version
    UNION ALL SELECT 'application', application_id FROM pragma_application_id
"""
POSTGRES_SCHEMA = """
    WITH own AS (SELECT oid FROM pg_namespace WHERE nspname = current_schema),
         relations AS (SELECT * FROM pg_class WHERE relnamespace IN (TABLE own))
    SELECT relname::text, concat_ws(' ', relkind, relpersistence, reloptions, pg_get_indexdef(oid))
    FROM relations
    UNION ALL SELECT relname || '.' || attname, concat_ws(
        ' ', attnum, format_type(atttypid, atttypmod), attnotnull, attcollation,
        pg_get_expr(adbin, adrelid)
    ) FROM relations JOIN pg_attribute ON attrelid = relations.oid AND attnum > 0
      LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
    UNION ALL SELECT conname, pg_get_constraintdef(oid) FROM pg_constraint
    WHERE connamespace IN (TABLE own)
    UNION ALL SELECT tgname, pg_get_triggerdef(oid) FROM pg_trigger
    WHERE tgrelid IN (SELECT oid FROM relations) AND NOT tgisinternal
    UNION ALL SELECT proname, pg_get_functiondef(oid) FROM pg_proc WHERE pronamespace IN (TABLE own)
    UNION ALL SELECT 'version', version::text FROM format
"""
# An older worker is known by its lock alone.
OLD_WORKER = """
    import sys
    from pathlib import Path
    if "://" in sys.argv[1]:
        import psycopg
        held = psycopg.connect(sys.argv[1], autocommit=True)
        held.execute(f"SELECT pg_advisory_lock({sys.argv[2]})")
    else:
        from onetake.stores.worker_locks import WorkerLocks
        (held := WorkerLocks(Path(sys.argv[1], "workers"), "")).enlist()
    input("alive\\n")
"""


@pytest.fixture(params=[1, 2])
def version(request):
    return request.param


@pytest.fixture
def seal(version):
    return (test_version1, test_version2)[version - 1].SEAL


@pytest.fixture
def make_old(site, stored):
    """Makes a registry of that version."""
    names = map("old{}".format, itertools.count())

    def make():
        location = site.location(next(names))
        if isinstance(site, FolderSite):
            shutil.copytree(stored / "results", location)
        else:
            dump = (stored / "postgres.sql").read_text("utf-8")
            name = f'"onetake_{location.rpartition("=")[2]}"'
            site.sql(location, dump.replace("onetake_default", name))
        return location.replace("grace=0.1", "grace=0")

    return make


@pytest.fixture
def old(make_old):
    return make_old()


def schema(site, location):
    """Each object's definition, without comments, spacing or the registry's name."""
    query = SQLITE_SCHEMA if isinstance(site, FolderSite) else POSTGRES_SCHEMA
    return sorted(
        (name, re.findall(r"\w+|\S", re.sub(r'--.*|"onetake_[^"]*"', "", str(definition))))
        for name, definition in site.sql(location, query)
    )


def chain(site, location):
    return site.sql(location, "SELECT position, kind, hash, body FROM events ORDER BY position")


def test_opening_migrates_the_schema_once_and_changes_no_event(
    site, old, registry, location, capsys
):
    events = chain(site, old)
    assert schema(site, old) != schema(site, location)
    for _ in range(2):
        Registry(old).close()
    assert capsys.readouterr().err.count("to format version 3. Its seals") == 1
    assert (schema(site, old), chain(site, old)) == (schema(site, location), events)


def test_many_may_open_it_at_once(old, seal, spawn):
    code = """
        import sys, onetake, onetake.registry
        input("ready\\n")
        print(onetake.verify(sys.argv[1]).seal)
    """
    openers = [spawn(python(code, old)) for _ in range(3)]
    assert [each.hear() for each in openers] == ["ready"] * 3
    for each in openers:
        each.say()
    said = [each.finish() for each in openers]
    assert [out.strip() for out, _ in said] == [seal] * 3
    assert sum(err.count("upgraded") for _, err in said) == 1


def test_an_upgrade_happens_once_and_a_new_registry_needs_none(old, registry):
    answers = [json.loads(cli("upgrade", old, "--json").stdout) for _ in range(2)]
    assert answers == [{"format": 3, "upgraded": True}, {"format": 3, "upgraded": False}]
    with Registry(old) as upgraded:
        assert kinds(upgraded).count(UPGRADE) == 1
    assert not registry.upgrade()
    assert UPGRADE not in kinds(registry)


@pytest.mark.soak
def test_a_kill_at_any_step_of_opening_and_the_first_write_leaves_one_version_whole(
    site, make_old, seal, registry, location
):
    code = """
        import sys, onetake, onetake.registry, onetake.stores.{}.store
        with sabotaged():
            registry = onetake.Registry(sys.argv[1])
            print("opened")
            registry.add(["new"])
            print("added")
            for _ in range(8):
                registry.status()
    """.format("sqlite" if isinstance(site, FolderSite) else "postgres")
    schemas, made, found = [schema(site, make_old()), schema(site, location)], [], set()

    def prepare(_):
        made.append(make_old())
        return made[-1:]

    for run in at_every_step(code, "kill", prepare):
        migrated = schemas.index(schema(site, made[-1]))
        assert migrated or "opened" not in run.out, run.step
        with Registry(made[-1]) as struck:
            found.add((migrated, upgraded := UPGRADE in kinds(struck)))
            assert upgraded or "added" not in run.out, run.step
            assert struck.verify(seal).problems == (), run.step
            assert struck.add(["new"]).unchanged == ("new",) * upgraded, run.step
            assert kinds(struck).count(UPGRADE) == 1, run.step
            assert struck.verify(seal).problems == (), run.step
        if "added" in run.out:
            break
    assert found >= {(0, False), (1, True)}


def test_reading_and_a_refused_write_leave_the_history_and_its_export_as_they_were(
    old, stored, seal
):
    def refused(tx):
        tx.append(new_event("planned", participant="p", seed=1, trials=1))
        raise onetake.InputError("too late")

    before = tree(stored / "export")
    cli("report", old, "-o", "report.html")
    with Registry(old, export=stored / "export") as registry:
        registry.status()
        registry.summary("human")
        registry.compare("human", "model")
        with pytest.raises(onetake.InputError, match="too late"):
            registry._store.transact(refused)
        assert registry.verify().seal == seal
        assert tree(stored / "export") == before
        registry.add(["new"])
        assert kinds(registry)[-2:] == [UPGRADE, "added"]


WRITES = {
    "reserve": lambda registry: play(registry, item="a"),
    "replay": lambda registry: registry.replay("model", item="a").complete(1),
    "retire": lambda registry: registry.retire("a", "faulty"),
    "import": lambda registry: registry.import_results([{"id": "a", "score": 1}], participant="q"),
    "score": lambda registry: registry.score(lambda answer: 1, "human", scorer="new"),
}


@pytest.mark.parametrize("write", WRITES)
def test_the_first_write_begins_with_the_upgrade_and_every_seal_holds(old, version, write):
    upgrades = [f"upgraded-to-format-{each}" for each in range(version + 1, 4)]
    with Registry(old) as registry:
        events, ended = registry.events(), [a for a in registry.history() if a.status != "running"]
        WRITES[write](registry)
        assert registry.events()[: len(events)] == events
        assert kinds(registry)[len(events) :][: len(upgrades)] == upgrades
        assert kinds(registry).count(UPGRADE) == 1
        assert registry.history()[: len(ended)] == ended
        for event in events[::9]:
            assert registry.verify(f"{event.position}:{event.hash}").problems == ()
        assert not registry.verify(f"26:{events[0].hash}").ok


def test_clones_upgrade_alike_whatever_each_writes_first(make_old):
    upgrades = []
    for write in (Registry.upgrade, WRITES["reserve"], WRITES["retire"]):
        with Registry(make_old()) as clone:
            write(clone)
            upgrades.extend(event for event in clone.events() if event.kind == UPGRADE)
    assert upgrades == [upgrades[0]] * 3


def test_handles_that_were_open_before_the_first_write_upgrade_once(old, seal):
    with Registry(old) as one, Registry(old) as other:
        attempt = one.reserve("p", item="a")
        play(other, item="b")
        attempt.complete(1)
        assert kinds(one).count(UPGRADE) == 1
        assert one.verify(seal).problems == ()


def test_an_upgraded_export_verifies_from_its_first_event_and_restores(site, old, stored, seal):
    export = stored / "export"
    events = (export / "events.jsonl").read_bytes()
    with Registry(old, export=export) as registry:
        play(registry, item="a")
        last, history = registry.verify().seal, registry.history()
    assert (export / "events.jsonl").read_bytes().startswith(events)
    assert json.loads((export / "summary.json").read_bytes())["format"] == 3
    assert onetake.verify(export, seal=seal).seal == last
    onetake.restore(export, copy := site.location("copy"))
    with Registry(copy) as restored:
        assert (restored.verify(seal).seal, restored.history()) == (last, history)
        restored.export(stored / "again")
    assert tree(stored / "again") == tree(export)


def test_a_registry_that_catches_up_from_an_upgraded_export_adds_no_upgrade(old, make_old, seal):
    with Registry(old, export="out") as ahead:
        ahead.upgrade()
    with Registry(make_old(), export="out") as registry:
        play(registry, item="a")
        assert kinds(registry).count(UPGRADE) == 1
        assert registry.verify(seal).problems == ()


def lock_of_a_worker(site, old):
    """The arguments of `OLD_WORKER`."""
    if isinstance(site, FolderSite):
        return [old]
    ((name,),) = site.sql(old, "SELECT current_schema || '/' || max(worker) FROM attempts")
    return [re.sub(r"[?&]grace=.*", "", old), rank(0, name)]


def test_it_is_not_opened_while_an_older_worker_lives(site, old, spawn, seal):
    before, worker = schema(site, old), spawn(python(OLD_WORKER, *lock_of_a_worker(site, old)))
    assert worker.hear() == "alive"
    with pytest.raises(onetake.PoolBusy, match="older onetake has 1 worker"):
        Registry(old)
    assert "Nothing was changed" in cli("upgrade", old, status=75).stderr
    assert schema(site, old) == before
    worker.crash()
    assert once_free(lambda: onetake.verify(old)).seal == seal


@pytest.mark.parametrize("version", [1])
def test_a_folder_called_judgements_in_a_version_1_export_is_left_to_its_owner(old, stored, seal):
    (mine := stored / "export/judgements").mkdir()
    (mine / "notes.json").write_text("{}")
    with Registry(old, export=stored / "export") as registry:
        registry.export(stored / "export")
    assert onetake.verify(stored / "export", seal=seal).problems == ()
    assert tree(mine) == {"notes.json": b"{}"}


@pytest.mark.parametrize(("site", "version"), [("postgres", 1)], indirect=["site"])
def test_a_worker_that_was_cut_off_has_its_grace_to_come_back(site, old, spawn, monkeypatch):
    def come_back(_):
        assert spawn(python(OLD_WORKER, *lock_of_a_worker(site, old))).hear() == "alive"

    monkeypatch.setattr(
        "onetake.stores.postgres.migrating.time", SimpleNamespace(monotonic=int, sleep=come_back)
    )
    with pytest.raises(onetake.PoolBusy, match="older onetake"):
        Registry(old.replace("grace=0", "grace=10"))


def test_on_a_server_only_the_owner_or_an_administrator_migrates(stored, version, seal):
    need_servers()
    with Server() as server:
        server.sql("SET ROLE tester", (stored / "postgres.sql").read_text("utf-8"))
        server.sql(
            "CREATE ROLE other LOGIN",
            "GRANT USAGE ON SCHEMA onetake_default TO other",
            "GRANT ALL ON ALL TABLES IN SCHEMA onetake_default TO other",
        )
        with Server(standby_of=server) as standby:
            for url in (server.url("other"), standby.url()):
                with pytest.raises(onetake.StorageError, match="owner run `onetake upgrade`"):
                    Registry(f"{url}?grace=0")
        assert onetake.verify(f"{server.url('admin')}?grace=0").seal == seal
        # The grants of version 2 go on serving.
        account = "other" if version == 2 else "tester"
        with Registry(f"{server.url(account)}?grace=0") as registry:
            WRITES["score"](registry)
            assert registry.verify(seal).problems == ()
