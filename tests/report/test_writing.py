import errno
import os
import re
from pathlib import Path

import pytest

import onetake
from onetake.report import writing
from tests.report.support import Written, score
from tests.support.workers import play, tree


def test_the_same_history_gives_the_same_bytes_and_writing_adds_nothing_to_it(registry, location):
    score(registry, "p", 1, 2)
    seal = registry.verify().seal
    first = onetake.write_report(registry, "one.html")
    second = onetake.write_report(location, Path("new/folder/two.HTM"))
    assert first.path.read_bytes() == second.path.read_bytes()
    assert first.seal == second.seal == registry.verify().seal == seal
    assert re.search(r"<h1>[\w-]*results[\w-]*</h1>", first.path.read_text(encoding="utf-8"))


def test_what_is_recorded_while_the_report_is_made_is_left_out_of_all_of_it(registry, monkeypatch):
    score(registry, "p", 1)
    running = registry.reserve("p", item="b")
    before, verify = Written(registry), writing.verify_store

    def verify_amid_work(*args):
        running.complete(5)
        play(registry, "newcomer")
        registry.retire("a", "faulty")
        registry.add(["d"])
        return verify(*args)

    monkeypatch.setattr(writing, "verify_store", verify_amid_work)
    during = Written(registry)
    assert during.source == before.source
    assert during.report.seal == before.report.seal != registry.verify().seal


def test_a_page_that_is_to_be_shared_leaves_out_commands_configs_results_and_paths(registry):
    with registry.reserve("p", config={"a": "private"}, meta="private") as attempt:
        attempt.complete(1, result="private")
    source = Written(registry).source
    for private in ("private", "pytest", Path.cwd().name):
        assert private not in source


def test_a_changed_score_is_announced_and_the_page_has_no_seal(registry, site, location):
    score(registry, "p", 1, 2, 3)
    site.disarm(location)
    site.sql(location, "UPDATE attempts SET score = 9 WHERE score = 3")
    page = Written(registry)
    assert "This history does not verify" in page.text("damage")
    assert "attempt 1 of 'p' on 'c' differs from its events" in page.text("damage")
    assert page.source.index('id="damage"') < page.source.index('id="leaderboard"')
    assert (page.report.seal, page.report.verification.ok, page.text("seal")) == (None, False, None)
    assert "History verified" not in page.source


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE attempts SET details = '[]'",
        "UPDATE events SET body = '{}' WHERE kind = 'retired'",
        """UPDATE events SET body = replace(body, '"faulty"', '7') WHERE kind = 'retired'""",
    ],
)
def test_a_history_too_damaged_to_read_gives_a_page_of_its_problems(
    registry, site, location, damage
):
    score(registry, "p", 1)
    registry.retire("c", "faulty")
    site.disarm(location)
    site.sql(location, damage)
    page = Written(registry)
    assert "No results can be read" in page.text("damage")
    assert page.text("leaderboard") is None


def test_a_failed_write_leaves_the_earlier_report_and_no_draft(registry, monkeypatch):
    onetake.write_report(registry, "out/report.html")
    before = tree(Path("out"))
    play(registry)

    def fill_the_disk(draft, path):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "replace", fill_the_disk)
    with pytest.raises(onetake.StorageError, match=r"report\.html"):
        onetake.write_report(registry, "out/report.html")
    assert tree(Path("out")) == before


@pytest.mark.parametrize("path", ["scores.csv", "-", "", "folder.html", None])
def test_only_an_html_file_is_ever_replaced(registry, path):
    Path("scores.csv").write_text("precious")
    Path("folder.html").mkdir()
    with pytest.raises(onetake.InputError):
        onetake.write_report(registry, path)
    assert Path("scores.csv").read_text() == "precious"
