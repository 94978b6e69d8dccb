import json
from pathlib import Path

from tests.support import cli
from tests.workers import play


def test_it_writes_the_page_and_prints_the_seal_that_verify_accepts(registry, location):
    play(registry)
    wrote, sealed = cli("report", location, "-o", "out.html", "--title", "Été").stdout.splitlines()
    assert (wrote, sealed) == ("Wrote out.html.", f"seal: {registry.verify().seal}")
    assert "<h1>Été</h1>" in Path("out.html").read_text(encoding="utf-8")


def test_a_damaged_history_is_still_written_and_the_exit_status_is_1(registry, site, location):
    play(registry)
    site.disarm(location)
    site.sql(location, "UPDATE attempts SET score = 2")
    done = cli("report", location, "-o", "out.html", "--json", status=1)
    found = json.loads(done.stdout)
    assert (found["ok"], found["seal"], len(found["problems"])) == (False, None, 1)
    assert "does not verify" in done.stderr
    assert "does not verify" in Path(found["path"]).read_text(encoding="utf-8")


def test_a_missing_registry_is_bad_input_and_nothing_is_made():
    assert "no registry" in cli("report", "nowhere", "-o", "out/r.html", status=2).stderr
    assert list(Path().iterdir()) == []
