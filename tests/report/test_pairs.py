"""From a difference to its items, in a browser. What the page shows must be `compare`'s."""

import random

import pytest

import onetake
from onetake.report import grid, pairs
from onetake.report.numbers import Digits, p_value
from tests.report.support import Written, ids, load, press, score, words

ROWS = """rows => rows.map((row) => [".name", ".verdict", "b", "td.soft", "[data-label^=Won]"].map(
    (part) => row.querySelector(part).textContent
).concat(row.lastChild.firstChild.data))"""


@pytest.mark.parametrize(
    ("scores", "options"),
    [
        ([0, 1], {}),
        ([0, 1], {"cluster": "passage"}),
        ([0.1 + 0.2, 0.3, 1, 2], {"lower_is_better": True}),
        ([n / 7 for n in range(-20, 30)], {}),
    ],
)
def test_every_row_against_every_baseline_is_compares_and_opens_its_items(view, scores, options):
    rng, names = random.Random(15), [*"pqrs"]
    pool = [{"id": n, "passage": n // 2} for n in range(24)]
    with onetake.Registry("results", items=pool) as registry:
        for n, name in enumerate(names):
            for _ in range(2):
                own = [max(rng.choices(scores, k=1 + n * n)) for _ in pool[n == 2 :]]
                load(registry, **{name: own})
        page = view(registry, **options)
        digits = Digits.suiting([registry.summary(name).first.mean for name in names])
        verdicts = set()
        for on, baseline in ((on, name) for on in ("first", "trials") for name in names):
            page.select_option("#on", on)
            page.select_option("#baseline", baseline)
            rows = page.locator("#pairs tbody tr").evaluate_all(ROWS)
            assert sorted([baseline, *(row[0] for row in rows)]) == names
            for name, verdict, *figures in rows:
                found = registry.compare(name, baseline, on=on, **options)
                assert {"better": name, "worse": baseline}.get(verdict) == found.better
                assert figures == [
                    digits.number(found.mean_difference, signed=True),
                    digits.interval(found.ci95, signed=True),
                    f"{found.wins} · {found.ties} · {found.losses}",
                    p_value(found.p_value),
                ]
                verdicts.add(verdict)
            for count in page.locator("#pairs tbody tr").last.locator(".count").all():
                count.dispatch_event("click")
                assert page.inner_text("#count") == f"Showing {count.text_content()} of 24."
    assert {"better", "worse"} < verdicts


def test_the_counts_open_exactly_their_items_whatever_happened_to_the_others(view):
    with onetake.Registry("steps", items=[*"abcdefgh"], lower_is_better=True) as registry:
        score(registry, "x", 1, 5, 3, 0.1 + 0.2, None, 1, 1)
        score(registry, "y", 2, 4, 3, 0.3, 7, 9, 2, 5)
        score(registry, "z", *range(8))
        registry.replay("x", item="b").complete(0)
        registry.retire("f", "faulty")
        page = view(registry)
        found = registry.compare("x", "y")
    page.select_option("#baseline", "y")
    row = page.locator("#pairs tbody tr", has=page.locator(".name", has_text="x"))
    counts = [found.wins, found.ties, found.losses]
    assert row.locator(".count").all_text_contents() == list(map(str, counts))
    for which, expected in {"won": "ag", "tied": "cd", "lost": "b"}.items():
        page.fill("#search", "left over")
        row.locator(f".{which}").click()
        assert ids(page) == [*expected]
    assert words(page, "[role=columnheader]") == ["Item", "x", "y", "z"]
    assert page.inner_text("#chosen") == "Where x lost to y. Show all"
    page.go_back()
    assert page.input_value("#which") == "tied"
    page.fill("#search", "")
    page.click("#cell_0_2")
    assert words(page, "dialog h3") == ["x", "y"]
    page.click("#close")
    page.select_option("#baseline", "x")
    assert (page.input_value("#which"), page.inner_text("#chosen")) == ("all", "")


def test_the_written_table_and_the_scripts_are_the_same(view):
    with onetake.Registry("results", items=[*"abcdefghij"]) as registry:
        registry.reserve("lucky", item="a").fail("wrong")
        load(registry, top=[3] * 10, lucky=[2] * 10, part=[0] * 7, mixed=[0, 3] * 5)
        page = view(registry)
        written = Written(registry).rows("pairs")
    drawn = words(page, "#pairs tbody tr")
    page.select_option("#baseline", "lucky")
    assert drawn + words(page, "#pairs tbody tr") == written


def test_any_of_fifteen_is_the_baseline_and_the_choices_are_in_a_link(view):
    scores = {f"org/model {n}&v=#{n}": [n, 14 - n, 7] for n in range(15)}
    *_, other, last = sorted(scores)
    with onetake.Registry("results", items=["a 1", "b+2", "c"]) as registry:
        load(registry, **scores)
        page = view(registry)
        page.select_option("#baseline", last)
        page.locator("#pairs tr", has_text=other).locator(".won").click()
        page.fill("#search", "+")
        page.click("#cell_0_1")
        page.reload()
        sent = view(registry, link=page.url[page.url.index("#") :])
        stale = view(registry, link="#metric=x&baseline=x&which=won&of=x&item=x&kind=__proto__")
    for each in (page, sent):
        assert (ids(each), each.input_value("#search")) == (["b+2"], "+")
        assert each.input_value("#baseline") == last
        assert [each.input_value(side) for side in ("#left", "#right")] == [other, last]
    assert (ids(stale), stale.is_visible("#cell")) == ([], False)


def test_a_tap_opens_a_cell_in_view_on_a_phone(view):
    with onetake.Registry("results", items=[f"q{n}" for n in range(40)]) as registry:
        load(registry, a=[1] * 40, b=[0] * 40)
        page = view(registry, width=390, browsing={"has_touch": True, "is_mobile": True})
    page.tap(".count.lost")
    assert page.locator("#viewport").bounding_box()["y"] < 400
    page.tap("#cell_9_1")
    left, right = (page.locator(f"#{side}-attempts").bounding_box() for side in ("left", "right"))
    assert 0 < left["y"] < right["y"] < 400
    assert left["width"] == right["width"] > 360
    page.tap("#close")
    assert not page.is_visible("#cell")


def test_means_over_trials_stand_beside_the_first_and_can_be_compared(view):
    with onetake.Registry("results", items=[*"abc"]) as registry:
        for a, b in (([1, 1, 0], [0, 0, 0]), ([0, 0, 0], [1, 1, 1]), ([0, 1, 0], [1, 0, 0])):
            load(registry, a=a, b=b)
        page = view(registry)
        summary = registry.summary("a")
    assert words(page, "#leaderboard [data-label='Over trials'] b") == ["0.333", "0.444"]
    assert words(page, ".count") == ["0", "1", "2"]
    page.select_option("#on", "trials")
    page.focus(".count.won")
    press(page, "Enter")
    assert (ids(page), page.input_value("#kind")) == (["a", "c"], "trials")
    assert [row.split()[:2] for row in words(page, "#passes tbody tr")] == [
        [f"pass{sign}{k}", f"{rates[k]:.3f}"]
        for sign, rates in (("@", summary.pass_at), ("^", summary.pass_all))
        for k in "123"
    ]


def test_a_pool_too_large_for_the_grid_keeps_its_differences_whose_counts_open_nothing(
    view, monkeypatch
):
    monkeypatch.setattr(grid, "MOST_ROWS", 2)
    with onetake.Registry("results", items=[*"abc"]) as registry:
        load(registry, a=[1, 1, 1], b=[0, 0, 0])
        page = view(registry, link="#baseline=b")
    assert (words(page, "#pairs [data-label^=Won]"), words(page, ".count")) == (["3 · 0 · 0"], [])


def test_among_many_participants_the_top_ones_are_baselines_and_the_page_says_so(view, monkeypatch):
    monkeypatch.setattr(pairs, "MOST_BASELINES", 3)
    with onetake.Registry("results", items=[*"abc"]) as registry:
        load(registry, **{f"p{n}": [n] * 3 for n in range(5)})
        page = view(registry, link="#baseline=p2")
    assert page.locator("#baseline option").all_text_contents() == ["p4", "p3", "p2"]
    assert words(page, "#pairs tbody b") == ["+2.000", "+1.000", "−1.000", "−2.000"]
    assert "Only the top 3 can be the baseline" in page.inner_text("#pairs")
