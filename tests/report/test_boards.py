"""Metrics and groups."""

import re

import pytest

import onetake
from onetake.report import boards
from tests.report.support import Written, cells, ids, load, score, words

ITEMS = [{"id": f"q{n}", "topic": "xy"[n % 2], "passage": n // 2} for n in range(8)]


@pytest.fixture
def priced():
    with onetake.Registry("priced", items=ITEMS) as registry:
        for name, step, price in (("large", 5, 3), ("small", 3, 1)):
            for n, item in enumerate(ITEMS):
                result = {"usage": {"cost": price + n * n / step}}
                registry.reserve(name, item=item["id"]).complete(n % step > 0, result=result)
        yield registry


def interval(statistics, digits=3):
    return " to ".join(f"{end:.{digits}f}".replace("-", "−") for end in statistics.ci95)


def charts(page):
    return re.findall("Score</bdi> against <bdi>(.*?)<", page.source)


def test_another_metric_changes_every_figure_and_stays_chosen(view, priced):
    page = view(priced, cluster="passage")
    page.select_option("#metric", "usage.cost")
    page.reload()
    options = {"metric": "usage.cost", "lower_is_better": True, "cluster": "passage"}
    first = priced.summary("large", **options).first
    found = priced.compare("small", "large", **options)
    assert "usage.cost, lower is better" in page.inner_text("#leaderboard")
    assert words(page, "#leaderboard tbody tr")[0] == f"1–2 large 6.500 {interval(first)} 8 of 8"
    assert words(page, "#pairs td.soft") == [interval(found).replace("to ", "to +")]
    assert words(page, ".count") == [str(found.wins), str(found.ties), str(found.losses)]
    page.click(".count.lost")
    assert (ids(page), cells(page, 0)) == (["q4", "q5", "q6", "q7"], ["q4", "6.333", "6.2"])


def test_groups_have_the_summarys_intervals_and_open_their_items(view, priced):
    page = view(priced, by="topic")
    summaries = [priced.summary(name, by="topic") for name in ("large", "small")]
    assert words(page, "#groups tbody td") == [
        f"{s.groups[topic].first.mean:.3f} {interval(s.groups[topic].first)}"
        for topic in "xy"
        for s in summaries
    ]
    assert words(page, "#groups tfoot b") == [f"{s.macro_mean:.3f}" for s in summaries]
    page.click("#groups a >> text=y")
    assert ids(page) == ["q1", "q3", "q5", "q7"]


def test_the_score_stands_against_cost_and_time(view, priced):
    priced.replay("small", item="q0").fail("lost", {"usage": {"cost": 100}})
    page = view(priced)
    assert words(page, "#cost tbody tr") == [
        "A large 0.750 6.500 52.00",
        "B small 0.625 6.833 154.67",
    ]
    small, large = (dot.bounding_box() for dot in page.locator("#cost .point").all())
    assert (large["x"] < small["x"], large["y"] < small["y"]) == (True, True)
    assert page.locator("#time .point").count() == 2


@pytest.mark.parametrize("verdict", [{"cost": 50}, {"total_cost": 50}])
@pytest.mark.parametrize("scorer", ["judge", "cost"])
def test_what_judging_cost_is_never_charted_as_the_participants_cost(priced, scorer, verdict):
    for name in ("large", "small"):
        priced.score(lambda answer: {"score": 1, **verdict}, name, scorer=scorer)
    assert charts(Written(priced)) == ["usage.cost", "time"]


@pytest.mark.parametrize("other", ["judge.cost", "max_cost", "grader.total_cost"])
def test_no_other_cost_in_a_result_takes_the_place_of_the_models(registry, other):
    for name in "pq":
        for attempt in registry.reserve_each(name):
            attempt.complete(1, result={"usage": {"cost": 1}, other: 2})
    assert charts(Written(registry)) == ["usage.cost", other, "time"]


def test_where_and_the_direction_hold_for_the_whole_page(priced):
    priced.reserve("third", item="q0").fail("of another topic")
    page = Written(priced, metric="usage.cost", higher_is_better=True, where={"topic": "y"})
    assert page.rows("leaderboard")[0].startswith("1–2 small 8.000")
    assert page.grid()["ids"] == ["q1", "q3", "q5", "q7"]
    assert "<li>8 attempts</li>" in page.source
    assert "of another topic" not in page.source


@pytest.mark.parametrize("option", ["metric", "by", "cluster"])
def test_an_unknown_name_is_refused(priced, option):
    with pytest.raises(onetake.InputError, match="'nonesuch'"):
        Written(priced, **{option: "nonesuch"})


def test_a_scorers_scores_are_shown_where_there_are_no_others_with_each_try(view, registry):
    score(registry, "p", None, None, None)
    registry.replay("p", item="a").complete()
    registry.score(lambda answer: 1 / "bac".index(answer.item.id) / 4, "p", scorer="judge")
    page = view(registry)
    assert words(page, "#leaderboard [data-label=Mean]") == ["0.188"]
    assert [cells(page, row)[1] for row in range(3)] == ["0.25", "unscored", "0.125"]
    page.click("#cell_0_1")
    assert words(page, ".judgement") == ["judge score 0.25"] * 2
    page.click("#close")
    page.click("text=1 without a score")
    page.click("#cell_0_1")
    assert words(page, ".judgement")[0].startswith("judge, try 1 error reason ZeroDivisionError")


def test_metrics_without_room_are_named_and_cost_comes_first(priced, monkeypatch):
    monkeypatch.setattr(boards, "MOST_METRICS", 2)
    page = Written(priced)
    assert [other["metric"] for other in page.grid()["others"]] == ["usage.cost"]
    assert "leaves out duration" in page.text("notes")


def test_a_metric_of_no_certain_direction_is_named_and_ranks_nobody(registry):
    registry.reserve("p").complete(1, result={"tokens_saved": 5})
    page = Written(registry)
    assert [other["metric"] for other in page.grid()["others"]] == ["duration"]
    assert "leaves out tokens_saved" in page.text("notes")


def test_twice_the_participants_make_no_more_than_twice_the_page():
    sizes = []
    with onetake.Registry("many", items=[*"ab"]) as registry:
        for half in "xy":
            load(registry, **{f"{half}{n}": [n, 1] for n in range(30)})
            sizes.append(len(Written(registry).source))
    assert sizes[1] < 2 * sizes[0]


@pytest.mark.parametrize(
    ("metric", "lower"),
    [("costUsd", True), ("latencyMs", True), ("tokens_per_second", False), ("f1", False)],
)
def test_a_metric_has_compares_direction_in_the_menu_and_when_asked_for(registry, metric, lower):
    for name, value in (("less", 1), ("more", 2)):
        for attempt in registry.reserve_each(name):
            attempt.complete(1, result={metric: value})
    assert registry.compare("less", "more", metric=metric).lower_is_better == lower
    in_menu = {other["metric"]: other for other in Written(registry).grid()["others"]}
    assert in_menu[metric]["lowerIsBetter"] == lower
    asked = Written(registry, metric=metric)
    assert asked.rows("leaderboard")[0].startswith("1–2 less" if lower else "1–2 more")
