"""The report in a real browser. The `view` fixture also fails on any error or request."""

import random
from pathlib import Path

import pytest

import onetake
from tests.report.support import cells, ids, overflow, press, score, words
from tests.support.processes import until

NASTY = [
    "</script><script>alert(1)</script>",
    '"><img src=x onerror=alert(2)>',
    "<!--<script>",
    "{{ 7 * 7 }} &amp; '",
    "__proto__",
]


@pytest.fixture
def played(browser):
    with onetake.Registry("played", items=["q10", "q2", "Other", "q1"]) as registry:
        score(registry, "model", 9, 10, -1, 3)
        registry.reserve("human", item="q2").fail("gave up")
        for item, value in (("q10", 9), ("q2", 0), ("q1", 2.5)):
            registry.reserve("human", item=item).complete(value)
        registry.replay("human", item="q2").complete(12)
        yield registry


def cursor_is_in_sight(page):
    return page.evaluate("""() => {
        const cell = document.querySelector(".cursor");
        document.getElementById("viewport").scrollIntoView();
        const { left, top, right, bottom } = cell.getBoundingClientRect();
        const corners = [[left + 3, top + 3], [right - 3, bottom - 3]];
        return corners.every(([x, y]) => document.elementFromPoint(x, y) === cell);
    }""")


def test_a_heading_sorts_up_then_down_then_back_with_missing_scores_last(view, played):
    page = view(played)
    for heading, orders in {
        "human": ["q2 q1 q10 Other", "q10 q1 q2 Other", "q10 q2 Other q1"],
        "model": ["Other q1 q10 q2"],
        "Item": ["Other q1 q2 q10"],
    }.items():
        for order in orders:
            page.locator("#head").get_by_text(heading).click()
            assert ids(page) == order.split()
    assert page.locator("[aria-sort=ascending]").all_text_contents() == ["Item"]


def test_items_are_filtered_by_id_and_by_what_happened_to_them(view, played):
    page = view(played)
    for which, expected in {
        "differ": ["q2", "q1"],
        "open": ["Other"],
        "failed": ["q2"],
        "repeated": ["q2"],
    }.items():
        page.select_option("#which", which)
        assert ids(page) == expected
    page.fill("#search", " Q1")
    assert (ids(page), page.inner_text("#count")) == ([], "Showing 0 of 4.")
    page.select_option("#which", "all")
    assert ids(page) == ["q10", "q1"]


def test_the_grid_shows_the_chosen_kind_of_score_and_a_cells_attempts(view, played):
    page = view(played)
    assert (cells(page, 1), cells(page, 2)) == (["q2", "10", "0"], ["Other", "-1", "–"])
    assert page.locator(".ahead").all_text_contents() == ["10", "3"]
    page.select_option("#kind", "best")
    assert cells(page, 1) == ["q2", "10", "12"]
    page.click(".failed")
    assert words(page, "#left-attempts > dl") == ["first 0 mean over trials 0 latest 12 best 12"]
    assert words(page, "#left-attempts h4") == [
        "Attempt 1 error trial 1",
        "Attempt 2 completed trial 1, counts",
        "Attempt 3 completed replay",
    ]
    shown = words(page, "#left-attempts article")
    for text, record in zip(shown, played.history("human", item="q2"), strict=True):
        assert ("reason gave up" if record.reason else f"score {record.score:g} ") in text
        assert f"started {record.started[:10]} " in text
    assert words(page, "#right-attempts .score") == ["score 10"]


def test_where_lower_is_better_the_least_score_is_bold_and_has_the_strongest_colour(view):
    with onetake.Registry("steps", items=["a"], lower_is_better=True) as registry:
        score(registry, "slow", 30)
        score(registry, "fast", 20)
        page = view(registry)
    assert page.locator(".ahead").all_text_contents() == ["20"]
    shades = (
        "cells => cells.map(cell => [cell.textContent, cell.style.getPropertyValue('--shade')])"
    )
    assert dict(page.locator("[role=gridcell]").evaluate_all(shades)) == {"20": "1", "30": "0"}


def test_everything_can_be_done_by_keyboard(view, played):
    page = view(played)
    page.focus("#baseline")
    press(page, "ArrowDown")
    assert "minus human" in page.inner_text("#pairs")
    press(page, *["Tab"] * 2, "Enter")  # past the baseline's replay, to the items won
    assert ids(page) == ["q2", "q1"]
    press(page, "ArrowRight", "Enter")
    assert ids(page) == ["q1", "q2"]
    press(page, "ArrowDown", "ArrowRight", "ArrowRight", "Enter")
    assert (page.inner_text("#cell-id"), page.input_value("#right")) == ("q1", "human")
    press(page, "Shift+Tab", "Enter")
    assert page.inner_text("#cell-id") == "q2"
    press(page, "Escape", "ArrowUp")
    active = page.get_attribute("#viewport", "aria-activedescendant")
    assert (page.is_visible("#cell"), page.inner_text(f"#{active}")) == (False, "2.5")


def test_it_follows_the_light_or_dark_setting(view, played):
    def brightness(page, part):
        colour = page.evaluate(f"getComputedStyle(document.body).{part}")
        return sum(map(int, colour.strip("rgb()").split(","))) / 765

    light, dark = (view(played, browsing={"color_scheme": scheme}) for scheme in ("light", "dark"))
    assert brightness(light, "color") < 0.2 < 0.8 < brightness(light, "backgroundColor")
    assert brightness(dark, "backgroundColor") < 0.2 < 0.8 < brightness(dark, "color")


def test_without_javascript_the_main_figures_are_there(view, played):
    page = view(played, browsing={"java_script_enabled": False})
    assert words(page, "#pairs [data-label^=Won]") == ["0 · 1 · 2", "2 · 1 · 0"]
    assert page.is_visible("#leaderboard circle >> nth=0")
    assert page.is_visible("#timeline rect.error")
    assert not page.is_visible("#search")


def test_its_policy_stops_whatever_else_would_be_loaded_or_run(view, played):
    Path("other.js").write_text("window.ran = true")
    page = view(played)
    refused = page.evaluate("""() => new Promise((resolve) => {
        const refused = [];
        addEventListener("securitypolicyviolation", ({ blockedURI }) => {
            if (refused.push(blockedURI) === 3) resolve(refused.sort());
        });
        const add = (tag, properties) =>
            document.body.append(Object.assign(document.createElement(tag), properties));
        add("script", { src: "other.js" });
        add("script", { textContent: "window.ran = true" });
        fetch("other.js").catch(() => {});
    })""")
    assert (refused, page.evaluate("window.ran")) == (["file", "file", "inline"], None)
    page.close()
    page.surprises.clear()


def test_ids_names_reasons_and_the_title_stay_text(view):
    with onetake.Registry("nasty", items=[*NASTY, "esc\x1b[31m\u202e", "<b>gone"]) as registry:
        for text in NASTY:
            registry.reserve(text, item=text).fail(text, {text: text})
            score(registry, text, 1, 2, config=1)
            score(registry, text, 3, config=2, allow_change=True)
            registry.replay(text, item=registry.history(text)[-1].item).complete(4)
        registry.retire("<b>gone", NASTY[0])
        page = view(registry, title="</title>" + NASTY[1] + "\udc80", details=True, by="id")
    assert page.title().startswith("</title>" + NASTY[1] + r"\udc80")
    assert ids(page) == [*NASTY, r"esc\x1b[31m\u202e"]
    for names in (
        "#leaderboard th .name",
        "#baseline option",
        "#failures td:last-child",
        ".lane h3",
    ):
        assert sorted(page.locator(names).all_text_contents()) == sorted(NASTY)
    assert page.locator("[role=columnheader]").all_text_contents() == ["Item", *sorted(NASTY)]
    assert page.inner_text("#notes q") == NASTY[0]
    page.click("#cell_1_1")
    page.reload()
    assert page.inner_text("#cell-id") == page.input_value("#left") == NASTY[1]
    assert page.locator("#left-attempts dd").all_text_contents().count(NASTY[1]) == 2
    assert (page.locator("script").count(), page.locator("img").count()) == (4, 0)


def test_nothing_spills_sideways_at_any_width_however_long_the_names(view):
    with onetake.Registry("wide", items=["i" * 1000, "b", "c"]) as registry:
        for index, name in enumerate(("n" * 200, "another model/" * 5 + "v2", "x")):
            registry.reserve(name).fail("r" * 3000)
            score(registry, name, 1e10 * index, -123_456_789.5, 3)
            registry.replay(name, item="b").complete(98_765_432_100)
        page = view(registry, title="t" * 300)
    page.click("#failures summary")
    page.click("#cell_0_1")
    for width in (320, 390, 768, 1001, 1024, 1600):
        page.set_viewport_size({"width": width, "height": 800})
        assert overflow(page) == 0, width
        assert page.locator("#cell").evaluate("e => e.scrollWidth <= e.clientWidth"), width


def test_empty_unscored_extreme_and_all_retired_registries_open_cleanly(view, registry):
    assert "No attempts yet" in view(registry, width=320).inner_text("main")
    score(registry, "p", None)
    registry.reserve("p", item="b")
    page = view(registry)
    assert [cells(page, row)[1] for row in range(3)] == ["unscored", "running", "–"]
    score(registry, "huge", 1.7e308, -1.7e308, 5e-324)
    score(registry, "tiny", -1.7e308, 1.7e308)
    page = view(registry)
    assert cells(page, 0) == ["a", "1.70e+308", "-1.70e+308", "unscored"]
    assert "NaN" not in page.inner_html("main")
    registry.retire(["a", "b", "c"], "all wrong")
    assert view(registry).inner_text("#count") == "Showing 0 of 0."


@pytest.mark.timeout(600)
def test_ten_thousand_items_by_ten_participants_are_drawn_a_screen_at_a_time(view):
    rng = random.Random(4)
    scores = [[rng.random() for _ in range(10_000)] for _ in range(10)]
    with onetake.Registry("large", items=[f"task/{n}" for n in range(10_000)]) as registry:
        for index, own in enumerate(scores):
            rows = [{"id": f"task/{n}", "score": value} for n, value in enumerate(own)]
            registry.import_results(rows, participant=f"model-{index}")
        page = view(registry, width=390)
    assert Path("report.html").stat().st_size < 3_000_000
    assert (len(ids(page)) < 60, overflow(page)) == (True, 0)

    page.locator("#viewport").evaluate("grid => grid.scrollTo(0, grid.scrollHeight / 2)")
    until(lambda: "task/5000" in ids(page))
    assert len(ids(page)) < 60

    page.focus("#viewport")
    press(page, "End", *["ArrowRight"] * 10)
    last = page.locator("[role=columnheader]").last.text_content()
    own = scores[int(last.removeprefix("model-"))]
    assert cursor_is_in_sight(page)
    press(page, "Enter")
    assert page.inner_text("#cell-id") == "task/9999"
    assert words(page, "#left-attempts .score") == [f"score {own[-1]:.14g}"]
    press(page, "Escape")
    press(page, "PageUp", "PageUp", *["ArrowLeft"] * 5)
    assert cursor_is_in_sight(page)

    press(page, "Home", *["ArrowRight"] * 5, "Enter")
    assert ids(page)[0] == f"task/{own.index(min(own))}"
    page.fill("#search", "task/999")
    assert page.inner_text("#count") == "Showing 11 of 10,000."
