"""A damaged database file is called damaged, and fails to verify."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

import onetake
from onetake import Registry
from onetake.ledger.store import DamagedRow
from tests.support.processes import cli, need
from tests.support.sites import FolderSite
from tests.support.workers import play

PAGE = 2048


@pytest.fixture
def site(tmp_path):
    return FolderSite(tmp_path)


@pytest.fixture
def database(location):
    with Registry(location, items=list("abcdef")) as registry:
        for _ in range(3):
            play(registry)
    return Path(location, "registry.db")


def zero_page(database, number):
    with open(database, "r+b") as file:
        file.seek((number - 1) * PAGE)
        file.write(bytes(PAGE))


def root_page(site, location, name):
    return site.sql(location, f"SELECT rootpage FROM sqlite_master WHERE name = '{name}'")[0][0]


def test_any_page_that_is_zeroed_is_found(location, database):
    whole = database.read_bytes()
    for number in range(1, len(whole) // PAGE + 1):
        database.write_bytes(whole)
        zero_page(database, number)
        assert not onetake.verify(location).ok, number


def test_an_index_that_is_well_formed_but_out_of_date_is_found(site, location, database):
    start = (root_page(site, location, "one_canonical_attempt") - 1) * PAGE
    old_page = database.read_bytes()[start : start + PAGE]
    with Registry(location) as registry:
        play(registry)
    now = database.read_bytes()
    database.write_bytes(now[:start] + old_page + now[start + PAGE :])
    (problem,) = onetake.verify(location).problems
    assert "one_canonical_attempt" in problem.message


@pytest.mark.parametrize("size", [0, 1, 100, PAGE, 5 * PAGE + 7, -PAGE])
def test_a_truncated_database_fails_to_verify_and_is_never_started_anew(location, database, size):
    database.write_bytes(rest := database.read_bytes()[:size])
    (problem,) = json.loads(cli("verify", location, "--json", status=1).stdout)["problems"]
    assert problem["kind"] == "database"
    assert "is damaged" in problem["message"]
    assert "onetake restore" in problem["advice"]
    with pytest.raises(DamagedRow, match=r"may be lost\. Run `onetake verify`"):
        Registry(location, items=list("abcdef"))
    assert database.read_bytes() == rest


def test_the_log_beside_an_emptied_database_is_kept(location, database):
    database.write_bytes(b"")
    (log := Path(f"{database}-wal")).write_bytes(b"the latest results")
    assert not onetake.verify(location).ok
    assert log.read_bytes() == b"the latest results"


@pytest.mark.parametrize("text", [b"CREATE TABLE queue", b'"kind":"completed"'])
def test_bytes_that_are_no_text_are_damage(location, database, text):
    whole = database.read_bytes()
    assert text in whole
    database.write_bytes(whole.replace(text, text[:3] + b"\xff" + text[4:]))
    assert [problem.kind for problem in onetake.verify(location).problems] == ["database"]


def test_an_open_registry_verifies_the_file_and_not_its_cache(site, location, database):
    page = root_page(site, location, "queue_by_rank")
    with Registry(location) as registry:
        assert registry.verify().ok
        zero_page(database, page)
        assert not registry.verify().ok
        with pytest.raises(DamagedRow):
            registry.reserve("p")


def test_a_damaged_index_is_mended_as_the_manual_says(site, location, database):
    need(shutil.which("sqlite3"), "the sqlite3 shell")
    seal = onetake.verify(location).seal
    zero_page(database, root_page(site, location, "queue_by_rank"))
    Path("mended").mkdir()
    script = subprocess.check_output(["sqlite3", database, ".dump"])
    subprocess.run(["sqlite3", "mended/registry.db"], input=script, check=True)
    header = "PRAGMA application_id = 829710699; PRAGMA user_version = 3"
    subprocess.run(["sqlite3", "mended/registry.db", header], check=True)
    assert onetake.verify("mended").seal == seal
