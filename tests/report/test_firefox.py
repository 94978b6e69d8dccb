import shutil

import pytest

import onetake
from tests.report.firefox import ESCAPE, running
from tests.report.support import load
from tests.support.processes import need


@pytest.mark.browser
def test_a_count_opens_its_items_and_a_cell_its_attempts_and_both_survive_a_reload(tmp_path):
    program = shutil.which("firefox-esr")
    need(program, "firefox-esr on PATH")
    with onetake.Registry("results", items=[*"abcd"]) as registry:
        registry.reserve("old", item="c").fail("out of memory")
        load(registry, old=[1, 0, 1, 0], new=[1, 1, 0, 1])
        url = onetake.write_report(registry, "report.html").path.as_uri()
        found = registry.compare("new", "old")
    with running(program, tmp_path / "profile") as firefox:
        firefox.call("Navigate", url=url)
        firefox.click("#baseline [value=old]")
        assert firefox.texts("#pairs .count") == ["2", "1", "1"]
        assert firefox.texts("#pairs td.soft") == [
            "{:+.3f} to {:+.3f}".format(*found.ci95).replace("-", "−")
        ]
        firefox.click(".count.lost")
        firefox.click("#cell_0_1")
        for _ in range(2):
            assert firefox.texts("[role=rowheader]") == ["c"]
            assert firefox.texts("dialog[open] h3") == ["new", "old"]
            assert "out of memory" in firefox.texts("#right-attempts dd")
            firefox.call("Refresh")
        firefox.type("#close", ESCAPE)
        firefox.click("#chosen a")
        firefox.type("#search", "D")
        assert (firefox.texts("dialog[open]"), firefox.texts("[role=rowheader]")) == ([], ["d"])
