"""From a difference to its items, in a browser. What the page works out must be `compare`'s."""

import json
import random
from importlib.resources import files

import pytest

import onetake
from onetake.analysis import compare, summarize
from onetake.ledger.records import ScoreRow
from onetake.report import grid
from onetake.report.numbers import Digits, p_value
from tests.report.support import Written, ids, load, press, score, words

SCORES = (
    *([0, 1], [0, 0, 0, 1], [0, 100], [2, 3], [1], [3], [0], [0.1 + 0.2, 0.3], [0, 0.5, 1]),
    *([1e-300, 3e-300, 4e-300], [1.7e308, -1.7e308, 1], [1e300, 3e299, 0], [0, 1, None]),
    [n / 7 for n in range(-20, 30)] + [None],
)


def evaluate(browser, function, argument):
    """Call the page's own functions."""
    folder = files("onetake.report") / "page"
    source = "".join((folder / name).read_text("utf-8") for name in ("format.js", "paired.js"))
    with browser.new_page(offline=True) as page:
        call = f"(text) => {{ {source}; return JSON.stringify(JSON.parse(text).map({function})) }}"
        return json.loads(page.evaluate(call, json.dumps(argument)))


def random_summary(rng, name, scores, size, **options):
    rows = [
        ScoreRow(0, key, trial, trial, "completed", trial == 1, rng.choice(scores), None, False)
        for key in range(size)
        for trial in range(1, rng.choice([2, 2, 4]))
    ]
    pool = [(key, str(key)) for key in range(size)]
    return summarize(name, pool, rows, retired=0, config_changes=0, **options)


def test_the_script_gives_the_figures_of_compare_for_every_kind_of_score(browser):
    rng, cases, expected = random.Random(15), [], []
    for size in [*rng.choices([1, 2, 3, 6, 7, 30], k=700), 501, 502, 700, 1500, 1500]:
        lower, on = rng.random() < 0.5, rng.choice(["first", "first", "trials"])
        of = [rng.randrange(size) for _ in range(size)] if rng.random() < 0.3 else None
        options = {"lower_is_better": lower, "clusters": of and dict(enumerate(of))}
        scores = rng.choice(SCORES)
        a = random_summary(rng, "a", scores, size, **options)
        b = random_summary(rng, "b", rng.choice([scores, rng.choice(SCORES)]), size, **options)
        expected.append(compare(a, b, on=on))
        asked = {"on": on, "lowerIsBetter": lower, "clusterOf": of}
        cases.append([grid.column_of(a, size), grid.column_of(b, size), asked])
    results = evaluate(browser, "(each) => compare(...each)", cases)
    for case, found, wanted in zip(cases, results, expected, strict=True):
        counts = [len(found[which]) for which in ("won", "tied", "lost")]
        assert counts == [wanted.wins, wanted.ties, wanted.losses], case
        assert [None, "a", "b"][int(found["leader"])] == wanted.better, case
        size = max(map(abs, wanted.ci95 or [wanted.mean_difference or 0]))
        assert [found["p"], found["difference"], *(found["interval"] or [None])] == [
            pytest.approx(wanted.p_value, rel=1e-9, abs=1e-200),
            pytest.approx(wanted.mean_difference, abs=1e-9 * size),
            *(pytest.approx(end, abs=1e-9 * size) for end in wanted.ci95 or [None]),
        ], case


def test_the_script_writes_numbers_as_the_rest_of_the_page_does(browser):
    values = [0, 0.0625, -0.3125, 2.5, 0.99996, 1e-4, 9.996e-5, -3e-9, 100, 999.6, 1509.65, 1e300]
    styles = [Digits(3, small=True), *(Digits(n, small=False) for n in range(4))]
    cases = [(value, digits) for value in values for digits in styles]
    assert evaluate(browser, "(each) => [difference(...each), pValue(each[0])]", cases) == [
        [digits.number(value, signed=True), p_value(value)] for value, digits in cases
    ]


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
    assert 0 < left["y"] == right["y"] < 400
    assert 0 < left["x"] < right["x"] < 390 - right["width"]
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


def test_a_pool_too_large_for_the_grid_keeps_the_written_differences(view, monkeypatch):
    monkeypatch.setattr(grid, "MOST_ROWS", 2)
    with onetake.Registry("results", items=[*"abc"]) as registry:
        load(registry, a=[1, 1, 1], b=[0, 0, 0])
        page = view(registry)
    assert words(page, "#pairs [data-label^=Won]") == ["0 · 0 · 3", "3 · 0 · 0"]
