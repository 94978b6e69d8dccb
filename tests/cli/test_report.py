import json
from pathlib import Path

import onetake
from tests.support.processes import cli
from tests.support.workers import play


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


def test_the_metric_options_and_details_reach_the_page(registry, location):
    for item, cost in zip("abc", (2, 4, 9), strict=True):
        result = {"cost": cost, "kind": "kept" if cost < 9 else "dropped", "answer": f"to {item}"}
        registry.reserve("p", item=item).complete(1, result=result)
    options = {"metric": "cost", "by": "id", "cluster": "id"}
    flags = [f"--{name}={value}" for name, value in options.items()]
    flags += ["--lower-is-better", "--details", "--where", "kind=kept"]
    done = cli("report", location, "-o", "out.html", *flags)
    options |= {"lower_is_better": True, "details": True, "where": {"kind": "kept"}}
    page = onetake.write_report(registry, "same.html", **options).path.read_bytes()
    assert Path("out.html").read_bytes() == page
    assert (b'"to a"' in page, b'"to c"' in page, b">3.000</b>" in page) == (True, False, True)
    assert "only 2 clusters" in done.stderr
