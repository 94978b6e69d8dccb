import json
import re
import socket
import sys

import pytest

import onetake
from onetake.report import details
from tests.report.support import Written, words

SOLVER = """
print("first words", *range(30), "api_key=hunter2" + "hunter2", sep="\\n")
print('{"score": 1, "answer": "forty' + '-two", "password": "open' + 'sesame"}')
"""


@pytest.fixture
def solved():
    with onetake.Registry("solved", items=[{"id": "a", "question": "six by seven"}]) as registry:
        registry.run_command([sys.executable, "-c", SOLVER], "p")
        yield registry


def test_only_details_hold_the_item_result_host_and_output_and_never_a_credential(view, solved):
    plain = Written(solved).source
    for text in ("six by seven", "forty-two", '"host"', "api_key"):
        assert text not in plain
    page = view(solved, details=True, link="#item=a")
    assert "data.question six by seven" in words(page, "#cell-item")[0]
    (attempt,) = words(page, "article")
    for text in ("result.answer forty-two", f"host {socket.gethostname()}", "29 api_key=***"):
        assert text in attempt
    for text in ("first words", "hunter2", "opensesame"):
        assert text not in page.content()


def test_an_export_has_its_results_and_no_output(solved):
    solved.export("evidence")
    source = Written("evidence", details=True).source
    assert ("forty-two" in source, "api_key" in source) == (True, False)
    assert Written("evidence").rows("leaderboard") == Written(solved).rows("leaderboard")


def test_over_the_limit_whole_items_are_kept_with_failures_first_and_the_page_says_so(
    view, monkeypatch
):
    monkeypatch.setattr(details, "MOST_BYTES", 20_000)
    with onetake.Registry("large", items=[*"abcdef"]) as registry:
        registry.reserve("q", item="e").fail("crashed")
        for name in "pq":
            for attempt in registry.reserve_each(name):
                attempt.complete(1, result="x" * 50_000)
        written = Written(registry, details=True)
        page = view(registry, details=True, link="#item=b")
    held = re.search(r'id="detail-data">(.*?)</script>', written.source)[1]
    assert len(held) < 20_000
    assert {row: sorted(fields) for row, fields in json.loads(held).items()} == {
        "0": ["0/1", "1/1"],
        "4": ["0/1", "1/1", "1/2"],
    }
    assert "limited to 0.02 MB" in written.text("items")
    assert "here for 2 items" in written.text("items")
    assert "over the page’s limit" in page.inner_text("#cell")
