import pytest

import onetake
from onetake.report import content, grid
from tests.report.support import Written, crash, score
from tests.support.workers import hold, once_free, play


def test_the_leaderboard_shows_means_intervals_and_coverage_and_ranks_only_the_finished(registry):
    score(registry, "smoke", 1)
    score(registry, "human", 0, 1, 0)
    score(registry, "model", 1, 1, 0)
    page = Written(registry)
    assert page.rows("leaderboard") == [
        "1–2 model 0.667 0.208 to 0.939 3 of 3",
        "1–2 human 0.333 0.061 to 0.792 3 of 3",
        "– smoke mean 0.333 counting the rest as 0 1.000 0.207 to 1.000 1 of 3",
    ]
    assert "no clear difference between model and human" in page.text("leaderboard")


def test_where_lower_is_better_the_least_mean_leads_and_is_called_better(location):
    with onetake.Registry(location, items=[*"abc"], lower_is_better=True) as registry:
        score(registry, "slow", 30, 41, 52)
        score(registry, "fast", 20, 30, 40)
        page = Written(registry)
    assert page.rows("leaderboard")[0].startswith("1 fast 30.00")
    assert "fast is better than slow." in page.text("leaderboard")
    assert page.rows("pairs") == [
        "slow worse +11.00 +8.52 to +13.48 0 · 0 · 3 0.25 does not confirm",
        "fast better −11.00 −13.48 to −8.52 3 · 0 · 0 0.25 does not confirm",
    ]
    assert (page.grid()["worst"], page.grid()["best"]) == (52, 20)


def test_restarted_items_stand_beside_each_mean(registry):
    registry.reserve("<lucky>", item="a").fail("wrong answer")
    score(registry, "<lucky>", 1, 1, 1)
    score(registry, "plain", 0, 1, 0)
    page = Written(registry)
    assert page.rows("leaderboard")[0].startswith("1–2 <lucky> restarted 1 item 1.000")


def test_the_same_lead_on_every_item_is_shown_without_an_interval(location):
    with onetake.Registry(location, items=[*"abcdef"]) as registry:
        score(registry, "high", *range(2, 8))
        score(registry, "low", *range(6))
        page = Written(registry)
    assert "high is better than low." in page.text("leaderboard")
    assert "+2.000 every time (sign test p 0.031)." in page.text("leaderboard")
    assert page.rows("pairs")[0] == "low worse −2.000 – 0 · 0 · 6 0.031"


def test_first_stands_beside_latest_best_and_trials(registry):
    score(registry, "p", 0, 0, 1)
    assert "the latest and the best scores too" in Written(registry).text("leaderboard")
    for attempt in registry.reserve_each("p", repeat=2):
        attempt.complete(attempt.item.id == "a")
    registry.replay("p", item="b").complete(1)
    assert Written(registry).rows("repeats") == [
        "p pass@2 0.667 · pass^2 0.000 0.333 0.667 1.000 0.333"
    ]


def test_a_registry_without_attempts_says_so_and_has_its_seal(registry):
    page = Written(registry)
    assert "No attempts yet" in page.text("empty")
    assert registry.verify().seal in page.text("seal")
    assert page.text("leaderboard") is None


def test_one_participant_is_compared_with_nobody(registry):
    score(registry, "p", 5)
    page = Written(registry)
    assert page.rows("leaderboard") == ["– p 5.000 – 1 of 3"]
    assert (page.text("pairs"), page.text("notes")) == (None, None)


def test_without_scores_there_is_coverage_and_no_rank(registry):
    score(registry, "p", None, None, None)
    score(registry, "q", None)
    page = Written(registry)
    assert page.rows("leaderboard")[0] == "– p – – 3 of 3 3 without a score"
    assert (page.text("pairs"), page.text("repeats")) == (None, None)


def test_a_crash_is_drawn_and_listed_and_its_successor_counts(registry, location, spawn):
    crash(spawn, registry, location, "p", "b", then=7)
    page = Written(registry)
    assert "1 completed 1 abandoned (crash)" in page.text("timeline")
    assert page.markup("timeline").count('<rect class="abandoned"') == 1
    (row,) = page.rows("timeline")
    assert row.startswith("b p abandoned #1 20")
    assert row.endswith("its worker died")
    (column,) = page.grid()["columns"]
    assert (column["first"], column["other"]) == ([None, 7, None], {"1": {"abandoned": 1}})


def test_later_errors_do_not_push_a_crash_off_the_list(registry, location, spawn, monkeypatch):
    monkeypatch.setattr(content, "MOST_FAILURES", 2)
    hold(spawn, location, "p", "a").crash()
    for reason in ("first error", "second error"):
        once_free(lambda: registry.reserve("p", item="a")).fail(reason)
    page = Written(registry)
    assert [row.split()[-2] for row in page.rows("timeline")] == ["worker", "second"]
    assert "3 attempts did not complete" in page.text("timeline")
    assert "These are the last 2" in page.text("timeline")


def test_config_changes_retired_items_and_imports_are_noted(registry):
    play(registry, "p", 1000, item="a", config={"model": 1})
    play(registry, "p", 2, item="b", config={"model": 2}, allow_change=True)
    registry.retire("a", "its answer is wrong")
    registry.import_results([{"id": "b", "score": 1}, {"id": "c", "score": 3}], participant="old")
    page = Written(registry)
    assert "The config or code of p was changed 1 time" in page.text("notes")
    assert "Item a left the pool" in page.text("notes")
    assert "its answer is wrong" in page.text("notes")
    assert "2 of old" in page.text("notes")
    assert "Not drawn: 2 attempts with no recorded time" in page.text("timeline")
    assert [row.partition(" 2.000")[0] for row in page.rows("leaderboard")] == [
        "1 old imported",
        "– p set-up changed",
    ]
    assert (page.grid()["ids"], page.grid()["best"]) == (["b", "c"], 3)


def test_a_pool_too_large_for_the_grid_is_cut_there_only_and_says_so(registry, monkeypatch):
    monkeypatch.setattr(grid, "MOST_ROWS", 2)
    score(registry, "p", 1, 2, 9)
    page = Written(registry)
    assert page.grid()["columns"][0]["first"] == [1, 2]
    assert "only the first 2 of the pool" in page.text("items")
    assert page.rows("leaderboard")[0].startswith("1 p 4.000")


@pytest.mark.parametrize(
    ("scores", "shown"),
    [((1e-9, 2e-9, 6e-9), "3e-09"), ((1e6, 2e6, 6e6), "3,000,000"), ((-1e300,) * 3, "−1e+300")],
)
def test_scores_of_any_size_keep_their_digits(registry, scores, shown):
    score(registry, "p", *scores)
    assert Written(registry).rows("leaderboard")[0].split()[2] == shown
