"""The way from format version 1 to 2, on both stores."""

import itertools
import json
import re
import shutil

import pytest

import onetake
from onetake import Registry
from tests.compatibility.test_version1 import SEAL
from tests.crashes import at_every_step
from tests.sites import FolderSite
from tests.support import cli, python
from tests.workers import kinds, play, tree

UPGRADE = "upgraded-to-format-2"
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
# Version 1's workers differ from today's only by their names.
OLD_WORKER = """
    import sys, onetake.ledger.versions
    onetake.ledger.versions._WORKER_MARK = ""
    with onetake.Registry(sys.argv[1]) as registry:
        attempt = registry.reserve("old", item="a")
        input("holding\\n")
        attempt.complete(1)
        input("idle\\n")
"""


@pytest.fixture
def make_old(site, stored):
    """Makes a registry of version 1. A worker that is gone has left an attempt running in it."""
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
        (name, " ".join(re.sub(r'--.*|"onetake_[^"]*"', "", str(definition)).split()))
        for name, definition in site.sql(location, query)
    )


def test_a_migrated_schema_equals_a_fresh_one(site, old, registry, location):
    assert schema(site, old) != schema(site, location)
    with Registry(old) as migrated:
        assert migrated.upgrade()
    assert schema(site, old) == schema(site, location)


def test_an_upgrade_happens_once_and_a_new_registry_needs_none(old, registry):
    answers = [json.loads(cli("upgrade", old, "--json").stdout) for _ in range(2)]
    assert answers == [{"format": 2, "upgraded": True}, {"format": 2, "upgraded": False}]
    with Registry(old) as upgraded:
        assert kinds(upgraded).count(UPGRADE) == 1
    assert not registry.upgrade()
    assert UPGRADE not in kinds(registry)


@pytest.mark.soak
def test_an_upgrade_that_is_killed_at_any_step_leaves_one_version_whole(
    site, make_old, registry, location
):
    code = """
        import contextlib, sys, onetake, onetake.registry, onetake.stores.{}.store
        registry = onetake.Registry(sys.argv[1])
        with sabotaged():
            registry.upgrade()
            print("upgraded")
            registry.verify()
    """.format("sqlite" if isinstance(site, FolderSite) else "postgres")
    schemas, made, found = (
        {False: schema(site, make_old()), True: schema(site, location)},
        [],
        set(),
    )

    def prepare(_):
        made.append(make_old())
        return made[-1:]

    for run in at_every_step(code, "kill", prepare):
        with Registry(made[-1]) as struck:
            found.add(upgraded := UPGRADE in kinds(struck))
            assert upgraded or "upgraded" not in run.out, run.step
            assert schema(site, made[-1]) == schemas[upgraded], run.step
            assert struck.verify(SEAL).problems == (), run.step
            assert struck.upgrade() != upgraded, run.step
            assert struck.verify(SEAL).problems == (), run.step
        if "upgraded" in run.out:
            break
    assert found == {False, True}


def test_reading_writes_nothing_and_ordinary_work_does_not_upgrade(site, old):
    before = schema(site, old)
    cli("report", old, "-o", "report.html")
    with Registry(old) as registry:
        registry.status()
        registry.summary("human")
        registry.compare("human", "model")
        registry.history()
        registry.export("out")
        assert registry.verify().seal == SEAL
    with Registry(old, export="out") as registry:
        play(registry, item="a")
        registry.add(["new"])
        registry.import_results([{"id": "new", "score": 1}], participant="q")
        assert UPGRADE not in kinds(registry)
    assert schema(site, old) == before


def test_every_seal_from_before_an_upgrade_holds_after_it(old):
    with Registry(old) as registry:
        events, ended = registry.events(), [a for a in registry.history() if a.status != "running"]
        registry.upgrade()
        play(registry, item="a")
        assert registry.events()[: len(events)] == events
        assert registry.history()[: len(ended)] == ended
        for event in events:
            assert registry.verify(f"{event.position}:{event.hash}").problems == ()
        assert not registry.verify(f"26:{events[0].hash}").ok


def test_an_upgraded_export_verifies_from_its_first_event_and_restores(site, old, stored):
    export = stored / "export"
    events = (export / "events.jsonl").read_bytes()
    with Registry(old, export=export) as registry:
        registry.upgrade()
        play(registry, item="a")
        seal, history = registry.verify().seal, registry.history()
    assert (export / "events.jsonl").read_bytes().startswith(events)
    assert json.loads((export / "summary.json").read_bytes())["format"] == 2
    assert onetake.verify(export, seal=SEAL).seal == seal
    onetake.restore(export, copy := site.location("copy"))
    with Registry(copy) as restored:
        assert (restored.verify(SEAL).seal, restored.history()) == (seal, history)
        restored.export(stored / "again")
    assert tree(stored / "again") == tree(export)
    assert schema(site, copy) == schema(site, old)


def test_a_registry_that_catches_up_from_an_upgraded_export_is_migrated(site, old, make_old):
    with Registry(old, export="out") as ahead:
        ahead.upgrade()
    with Registry(behind := make_old(), export="out") as registry:
        play(registry, item="a")
        assert UPGRADE in kinds(registry)
        assert registry.verify(SEAL).problems == ()
    assert schema(site, behind) == schema(site, old)


def test_there_is_no_upgrade_while_an_old_worker_lives(site, old, spawn):
    before, worker = schema(site, old), spawn(python(OLD_WORKER, old))
    with Registry(old) as registry:
        for state in ("holding", "idle"):
            assert worker.hear() == state
            with pytest.raises(onetake.PoolBusy, match="older onetake"):
                registry.upgrade()
            assert schema(site, old) == before
            worker.say()
        worker.finish()
    cli("upgrade", old)
    assert schema(site, old) != before


def score(registry):
    registry.score(lambda answer: 1, "human", scorer="j", limit=1)


def save(registry):
    with registry.reserve("p", item="b") as attempt:
        attempt.save({"step": 1})
        attempt.complete(1)


@pytest.mark.parametrize("use", [score, save])
def test_the_first_judgement_or_saved_progress_upgrades_unless_an_old_worker_lives(
    site, old, registry, location, spawn, capsys, use
):
    before, worker = schema(site, old), spawn(python(OLD_WORKER, old))
    with Registry(old, export="out") as used:
        worker.hear(), worker.say(), worker.hear()
        with pytest.raises(onetake.PoolBusy, match="older onetake"):
            use(used)
        assert (schema(site, old), used.judgements()) == (before, [])
        worker.say(), worker.finish()
        use(used)
        assert capsys.readouterr().err.count("to format version 2. Its seals") == 1
        assert len(used.judgements()) == (use is score)
        assert used.verify(SEAL).problems == ()
    assert schema(site, old) == schema(site, location)
    assert onetake.verify("out", seal=SEAL).problems == ()


def test_a_folder_called_judgements_in_a_version_1_export_is_left_to_its_owner(old, stored):
    (mine := stored / "export/judgements").mkdir()
    (mine / "notes.json").write_text("{}")
    with Registry(old, export=stored / "export") as registry:
        play(registry, item="a")
    assert onetake.verify(stored / "export", seal=SEAL).problems == ()
    assert tree(mine) == {"notes.json": b"{}"}


def test_a_worker_of_this_version_works_on_through_an_upgrade(old):
    with Registry(old) as working, Registry(old) as other:
        attempt = working.reserve("p", item="a")
        assert other.upgrade()
        attempt.complete(1)
        play(working, item="b")
        assert working.summary("p").completed == 2
        assert working.verify(SEAL).problems == ()
