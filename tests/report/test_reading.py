"""Reading a cell, telling things apart, following links, and printing."""

import itertools

import pytest

import onetake
from onetake.report import details
from tests.report.support import Written, cells, ids, load, score, words
from tests.support.processes import python, until

SAID = "See <img src=x> [this](x):\n\n```python\nif a:\n    b()\n```\nDone."
CHAT = [
    {"role": role, "content": f"turn {n}\n{'word ' * 300}\n{SAID}"}
    for n, role in enumerate(["user", "assistant"] * 5)
]
IN_SIGHT = "e => e.getBoundingClientRect().top >= 0 && e.getBoundingClientRect().top < innerHeight"


@pytest.fixture
def chats():
    pool = [{"id": id_, "topic": "t", "expected": 42, "question": "Why?"} for id_ in "ab"]
    with onetake.Registry("chats", items=pool) as registry:
        for name in "pq":
            for attempt in registry.reserve_each(name):
                attempt.complete(1, {"score": 1, "log": {"chat": CHAT}, "cost": 0.1 + 0.2})
        registry.score(lambda _: {"score": 0.5, "explanation": "See turn 5."}, scorer="judge")
        yield registry


def test_a_chat_is_read_whole_as_turns_under_its_question_and_verdict(view, chats):
    page = view(chats, details=True, link="#item=a")
    assert words(page, "#cell-item dl > div") == ["question Why?", "expected 42", "topic t"]
    assert words(page, "#left-side .speaker bdi") == ["user", "assistant"] * 5
    assert page.locator("#left-side .code pre").all_text_contents() == ["if a:\n    b()\n"] * 10
    assert words(page, "#left-side .judgement")[0].startswith("judge score 0.5 explanation See")
    assert page.locator("#right-side .judgement").evaluate(IN_SIGHT)
    (text,) = words(page, "#left-side")
    assert (text.count("word"), text.count("score 1"), "cost 0.3 " in text) == (3000, 1, True)
    assert page.locator("dialog img, dialog a").count() == 0
    page.select_option("#layout", "one")
    assert page.locator("#left-side").bounding_box()["width"] > 1100
    page.locator("#cell").evaluate("e => e.scrollTo(0, 900)")
    page.click("#next")
    assert (page.inner_text("#cell-id"), page.evaluate("cell.scrollTop")) == ("b", 0)
    page.press("#close", "ArrowLeft")
    page.wait_for_selector("#cell-id >> text='a'")


def test_only_a_huge_value_is_cut_and_not_if_it_is_wanted_whole(registry):
    registry.reserve("p").complete(1, result="x " * 150_000)
    history, (record,) = onetake.reader.history_of(registry), registry.history()
    cut, whole = (details.fields_for(history, record, None, whole=w)[0][1] for w in (False, True))
    assert ("100,000 more characters" in cut, whole) == (True, "x " * 150_000)


@pytest.mark.parametrize("detailed", [False, True])
def test_an_imported_row_repeats_neither_its_score_nor_its_trial(view, registry, detailed):
    rows = [{"id": "a", "trial": n, "reward": n, "question": "Why?"} for n in range(2)]
    registry.import_results(rows, participant="p")
    page = view(registry, details=detailed, link="#item=a")
    assert words(page, "article")[1] == "Attempt 2 completed trial 2 imported score 1"
    assert words(page, "#cell-item dd") == ["Why?"] * detailed


def test_long_names_and_ids_keep_the_parts_that_differ(view):
    names = [f"{'org/long-' * 4}{n}B{'-instruct' * 6}-v{v}" for n in (8, 70) for v in (1, 2)]
    pool = [f"{stem * 8}{n}{stem * 8}" for stem in ("long-name", "日本語の問題") for n in (17, 42)]
    with onetake.Registry("results", items=pool) as registry:
        load(registry, **dict.fromkeys(names, (1,) * 4))
        page = view(registry, width=390)
    assert len(set(words(page, "[role=columnheader]"))) == 5
    assert all(n in text for n, text in zip(["17", "42"] * 2, ids(page), strict=True))
    page.click("#cell_0_1")
    assert words(page, "dialog h3") == sorted(names)[:2]


def test_no_break_spaces_and_flags_show_as_written_and_are_found(view):
    pool = ["10\xa0km", "🏴" + "".join(chr(0xE0000 + ord(c)) for c in "gbsct\x7f")]
    with onetake.Registry("results", items=pool) as registry:
        load(registry, p=[1])
        page = view(registry)
    for typed, found in (("10 km", pool[0]), *zip(pool, pool, strict=True)):
        page.fill("#search", typed)
        assert ids(page) == [found]


def test_a_rows_scores_share_a_notation_and_look_alike_only_if_they_tie(view, registry):
    load(registry, p=[0.12341, 0.00408, 0.1 + 0.2], q=[0.12344, 0.000371, 0.3])
    page = view(registry)
    expected = [["0.12341", "0.12344"], ["0.00408", "0.000371"], ["0.3", "0.3"]]
    assert [cells(page, row)[1:] for row in range(3)] == expected
    assert words(page, ".ahead") == ["0.12344", "0.00408"]


def test_equal_points_of_a_chart_do_not_hide_each_other(view, registry):
    for name in "pqrstuvw":
        registry.reserve(name, item="a").complete(1, result={"cost": 2})
    boxes = [p.bounding_box() for p in view(registry, width=320).locator("#cost .point").all()]
    gaps = [max(abs(a[k] - b[k]) for k in "xy") for a, b in itertools.combinations(boxes, 2)]
    assert (len(boxes), min(gaps) >= 20) == (8, True)


def test_failures_are_grouped_across_numbers_and_take_in_judgements(registry):
    for n, item in enumerate("abc"):
        registry.reserve("p", item=item).fail(f"HTTP 429 for req_{n}f, after {9 + n}.5s")
    score(registry, "p", 1, 1)
    for scorer in ("judge", "old"):
        registry.score(lambda _: 1 / 0, scorer=scorer, max_errors=0)
    registry.retire(scorer="old", reason="it was biased")
    page = Written(registry, by="id")
    assert "3 attempts and 2 judgements did not complete" in page.text("timeline")
    assert "3 of p: HTTP 429 for …, after …" in page.text("timeline")
    assert "2 of p, judged by judge: ZeroDivisionError" in page.text("timeline")
    assert "The scorer old" in page.text("notes")
    assert 'data-n="2"' in page.markup("groups").partition("<tfoot>")[2]


def test_a_killed_judge_is_gone(view, registry, location, spawn):
    score(registry, "p", 1)
    code = """
        import onetake, sys
        onetake.Registry(sys.argv[1]).score(lambda _: (print(flush=True), input()), scorer="j")
    """
    judge = spawn(python(code, location))
    judge.hear()
    judge.crash()
    until(lambda: registry.status().participants[0].scorers[0].gone)
    page = view(registry, link="#which=gone")
    assert (ids(page), words(page, "#leaderboard .trouble")) == (["a"], ["1 judge gone"])


def test_the_damage_box_has_a_total_and_no_link_scrolls_past_it(view, site, location):
    with onetake.Registry(location, items=[f"q{n}" for n in range(159)]) as registry:
        load(registry, p=[1] * 159)
        site.disarm(location)
        site.sql(location, "UPDATE attempts SET score = 9")
        page = view(registry, link="#which=differ")
    assert "10 of 159 problems" in page.inner_text("#damage")
    assert page.evaluate("scrollY") == 0


def test_a_list_of_losses_shows_the_scores_that_lost_and_can_be_copied(view, registry):
    for p in ([1, 1, 1], [0, 0, 1]):
        load(registry, p=p, q=[1, 1, 1])
    page = view(registry, link="#baseline=q&which=lost&of=p")
    page.select_option("#on", "trials")
    assert (cells(page, 0), page.text_content("#id-list")) == (["a", "0.5", "1"], "a\nb")


def test_back_closes_a_cell_and_its_menus_stay_as_chosen(view, registry):
    load(registry, p=[1, 1, 1], q=[0, 0, 1], r=[0, 0, 0])
    page = view(registry)
    page.click(".count.lost >> nth=0")
    page.click("#cell_0_1")
    page.select_option("#right", "q")
    assert [page.input_value(side) for side in ("#left", "#right")] == ["q", "q"]
    page.go_back()
    assert (page.is_visible("#cell"), ids(page)) == (False, ["a", "b"])
    page.click("#cell_0_1")
    page.click("#close")
    page.wait_for_function("() => !history.state")
    page.go_back()
    assert ids(page) == ["a", "b", "c"]


def test_a_link_says_what_is_missing_and_a_linked_cell_leaves_its_row_in_sight(view):
    with onetake.Registry("results", items=[f"q{n}" for n in range(200)]) as registry:
        load(registry, p=[1] * 200)
        page = view(registry, link="#metric=m&of=who&item=what")
        linked = view(registry, link="#item=q150")
    for name in ("metric “m”", "participant “who”", "item “what”"):
        assert name in page.inner_text("main .missing")
    linked.click("#close")
    assert linked.locator("#cell_150_0").evaluate(IN_SIGHT)


def test_print_has_every_row_and_column_with_a_label_or_else_the_open_cell(view):
    with onetake.Registry("results", items=[f"q{n}" for n in range(53)]) as registry:
        for value in range(2):
            load(registry, **{f"p{n}": [value] * 53 for n in range(14)})
        page = view(registry, width=720, link="#kind=best")
    page.emulate_media(media="print")
    page.wait_for_selector("#printed table")
    assert page.locator("#printed td:not(:first-child)").count() == 53 * 14
    assert "Best score, in the metric score." in page.inner_text("#items")
    assert page.locator(".matrix").evaluate("e => e.scrollWidth <= e.clientWidth")
    page.evaluate("location.hash = 'item=q1'")
    page.wait_for_selector("dialog[open]")
    assert page.evaluate("getComputedStyle(cell).position") == "absolute"
    assert not page.is_visible("main")
