"""No rank, colour or sentence names a leader that `compare` does not.

In each record `a` looks the better on the scores that count, and is not.
"""

import pytest

import onetake
from tests.report.support import ids, words

POOL = [{"id": f"q{n}", "topic": "all"} for n in range(40)]
IDS = [item["id"] for item in POOL]


def play(registry, name, scores):
    for id_, value in zip(IDS, scores, strict=False):
        registry.reserve(name, item=id_).complete(value, result={"usage": {"cost": 1}})


def raises_on_wrong_answers_and_is_resumed(registry):
    for id_ in IDS[20:]:
        registry.reserve("a", item=id_).fail("wrong answer")
    play(registry, "a", [1] * 40)
    play(registry, "b", [1] * 28 + [0] * 12)


def has_a_scorer_that_raises_on_its_wrong_answers(registry):
    def judge(answer):
        if answer.participant == "a" and answer.item.id in IDS[16:]:
            raise ValueError("I am not sure")
        return answer.participant == "a" or answer.item.id in IDS[12:]

    for name in "ab":
        play(registry, name, [None] * 40)
        registry.score(judge, name, scorer="judge", max_errors=0)


def has_its_losses_retired(registry):
    play(registry, "a", [1] * 17 + [0] * 23)
    play(registry, "b", [0] * 17 + [1] * 23)
    registry.retire(IDS[17:], "too hard")


def was_played_twice_and_merged(registry):
    play(registry, "b", [0.5] * 40)
    registry.export("before")
    onetake.restore("before", "other")
    with onetake.Registry("other") as other:
        play(other, "a", [1] * 40)
        other.export("better")
    play(registry, "a", [0] * 40)
    registry.close()
    onetake.merge("results", "better")


def has_most_items_without_a_score(registry):
    play(registry, "a", [1] * 10 + [None] * 30)
    play(registry, "b", [0] * 10 + [1] * 30)


def fails_on_the_hard_half(registry):
    play(registry, "a", [1] * 20)
    for id_ in IDS[20:]:
        registry.reserve("a", item=id_).fail("too hard")
    play(registry, "b", [0] * 12 + [1] * 28)


@pytest.mark.parametrize(
    ("record", "count", "kind"),
    [
        (raises_on_wrong_answers_and_is_resumed, 20, "restarted"),
        (has_a_scorer_that_raises_on_its_wrong_answers, 24, "failed"),
        (has_its_losses_retired, 23, "retired"),
        (was_played_twice_and_merged, 40, "contested"),
        (has_most_items_without_a_score, 30, "failed"),
        (fails_on_the_hard_half, 20, "failed"),
    ],
)
def test_a_lead_that_doubtful_items_could_explain_gets_no_rank_colour_or_praise(
    view, record, count, kind
):
    with onetake.Registry("results", items=POOL) as registry:
        record(registry)
    with onetake.Registry("results") as registry:
        found = registry.compare("a", "b")
        page = view(registry, by="topic")
    assert (found.better, found.ci95 is None or found.ci95[0] > 0) == (None, True)
    rows = page.locator("#leaderboard tbody tr")
    ranks = {
        row.locator(".name").inner_text(): row.locator(".rank").inner_text() for row in rows.all()
    }
    assert ranks["a"] in ("–", ranks["b"])
    assert page.locator(".rank.top").count() == 0
    assert "better than" not in page.inner_text("#board")
    for baseline in "ab":
        page.select_option("#baseline", baseline)
        assert words(page, "#pairs .verdict") == ["in doubt"]
        assert page.locator("#pairs .plot.faint").count() == 1
        assert f"{count} {kind}" in words(page, "#pairs tbody th")[0]
    column = words(page, "#groups thead .name").index("a")
    assert page.locator("#groups tbody td").nth(column).get_attribute("class") == "soft"
    assert page.locator("#cost g.faint [title=a]").count() == 1


def test_a_doubtful_lead_over_a_rival_without_a_rank_is_no_first_place(view):
    with onetake.Registry("results", items=POOL) as registry:
        for id_ in IDS[20:]:
            registry.reserve("a", item=id_).fail("wrong answer")
        play(registry, "a", [1] * 40)
        play(registry, "b", [1] * 27 + [0] * 12)
        page = view(registry)
    assert words(page, "#leaderboard .rank") == ["1–2", "–"]
    assert "in doubt: 20 restarted" in words(page, "#leaderboard tbody th")[0]


def test_a_better_mean_is_not_highlighted_unless_its_lead_is_clear(view):
    with onetake.Registry("results", items=POOL) as registry:
        play(registry, "a", [1] * 21 + [0] * 19)
        play(registry, "b", [0] * 20 + [1] * 20)
        page = view(registry)
    assert (words(page, ".verdict"), words(page, ".rank.top")) == (["no clear difference"], [])


def test_pass_rates_have_no_colour_where_later_trials_were_restarted(view):
    with onetake.Registry("results", items=POOL[:3]) as registry:
        for name in "ab":
            play(registry, name, [1] * 3)
        for attempt in registry.reserve_each("a", repeat=2):
            attempt.fail("wrong answer")
        for name, value in (("a", 1), ("b", 0)):
            for attempt in registry.reserve_each(name, repeat=2):
                attempt.complete(value)
        page = view(registry)
    shaded = "cells => cells.map((cell) => cell.className.startsWith('shade'))"
    assert page.locator("#passes td").evaluate_all(shaded) == [False, True] * 4


def test_a_few_outages_do_not_hide_a_clear_lead(view):
    with onetake.Registry("results", items=POOL) as registry:
        for id_ in IDS[:2]:
            registry.reserve("a", item=id_).fail("HTTP 503")
        play(registry, "a", [1] * 40)
        play(registry, "b", [0] * 30 + [1] * 10)
        page = view(registry, by="topic")
    assert (words(page, "#leaderboard .rank"), words(page, ".rank.top")) == (["1", "2"], ["1"])
    assert page.inner_text("#lead b") == "a is better than b."
    assert words(page, "#pairs .verdict.worse") == ["worse"]
    assert page.locator("#groups td[class^=shade]").count() == 2
    page.click("#leaderboard >> text=restarted")
    assert ids(page) == IDS[:2]
    assert page.locator(".ahead").count() == 0
