import json
import re
import socket
import sys

import pytest

import onetake
from onetake.report import details
from tests.report.support import Written, cells, score, words
from tests.support.credentials import hex_key
from tests.support.rescores import judge, rescore

PRINTED, RETURNED = hex_key("printed"), hex_key("returned")
SOLVER = f"""
print("first words", *range(30), "api_key={PRINTED[:9]}" + "{PRINTED[9:]}", sep="\\n")
print('{{"score": 1, "answer": "forty' + '-two", "password": "{RETURNED[:9]}' + '{RETURNED[9:]}"}}')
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
    assert "question six by seven" in words(page, "#cell-item")[0]
    (attempt,) = words(page, "article")
    for text in ("answer forty-two", f"host {socket.gethostname()}", "29 api_key=***"):
        assert text in attempt
    for text in ("first words", PRINTED, RETURNED):
        assert text not in page.content()


def test_answers_items_and_reasons_that_hold_no_credential_are_shown_as_written(view):
    answers = ["sorted(rows, key=itemgetter(1))", "connect(password=password)", "the password is"]
    quoted = f"api_key={hex_key('in the item')}"
    with onetake.Registry("results", items=[{"id": "a", "prompt": quoted}]) as registry:
        registry.reserve("p").fail(answers[0])
        registry.reserve("p").complete(1, result=dict(zip("xyz", answers, strict=True)))
        page = view(registry, details=True, link="#item=a")
    shown = page.locator("dialog dd").all_text_contents()
    assert {*answers, quoted} <= set(shown)
    assert "***" not in "".join(shown)


def test_verdicts_that_a_rescore_set_aside_are_nowhere_on_the_page(view, registry):
    score(registry, "p", None, None, None)
    judge(registry, 0.875, scorer="j")
    rescore(registry)
    judge(registry, 0.25, scorer="j", item="a")
    page = view(registry, details=True, link="#item=a")
    assert [cells(page, row)[1] for row in range(3)] == ["0.25", "unscored", "unscored"]
    assert words(page, "#leaderboard [data-label=Mean]") == ["0.250"]
    assert page.locator(".judgement").count() == 1
    assert "0.875" not in page.content()


def test_an_export_has_its_results_and_no_output(solved):
    solved.export("evidence")
    source = Written("evidence", details=True).source
    assert ("forty-two" in source, "api_key" in source) == (True, False)
    assert Written("evidence").rows("leaderboard") == Written(solved).rows("leaderboard")


def test_over_the_limit_whole_items_are_kept_with_failures_first_and_the_page_says_so(
    view, monkeypatch
):
    monkeypatch.setattr(details, "MOST_BYTES", 20_000)
    monkeypatch.setattr(details, "MOST_CHARACTERS", 4000)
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
