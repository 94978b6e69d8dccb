"""A run that went badly must look it."""

import shutil

import onetake
from onetake.report import content
from tests.report.support import Written, cells, ids, load, score, words
from tests.support.processes import until
from tests.support.workers import hold, play


def test_a_killed_runner_is_gone_and_a_live_one_is_running(view, registry, location, spawn):
    registry.reserve("p", item="a")
    hold(spawn, location, "p", "b").crash()
    until(lambda: registry.status().participants[0].gone)
    page = view(registry)
    assert words(page, ".legend") == ["1 running 1 gone (runner died)"]
    assert [cells(page, row)[1] for row in range(3)] == ["running", "gone", "–"]
    page.click("#leaderboard >> text=1 gone")
    page.click("#cell_0_1")
    assert words(page, "article h4") == ["Attempt 1 gone (runner died) trial 1"]


def test_a_lead_with_most_items_failed_or_restarted_is_not_green(view, monkeypatch):
    monkeypatch.setattr(content, "MOST_FAILURES", 5)
    pool = [f"q{n}" for n in range(400)]
    failed = [{"id": id_, "oops": f"{'padding ' * 20}\nof {id_}"} for id_ in pool[80:]]
    with onetake.Registry("results", items=pool) as registry:
        for name in ("flaky", "retried"):
            registry.import_results(
                [row | {"score": None} for row in failed], participant=name, error_field="oops"
            )
        load(registry, base=[0, 1] * 200, flaky=[1] * 80, retried=[1] * 400, good=[1] * 400)
        page = view(registry, link="#baseline=base")
    assert words(page, ".verdict") == ["better", "in doubt", "in doubt"]
    assert page.locator(".tag.better").count() == 1
    assert "320 items failed on 80 shared items of 400" in words(page, "#pairs tbody th")[2]
    assert words(page, "#pairs tbody th")[1].endswith("could be due to its items: 320 restarted")
    written = "means => means.map(mean => getComputedStyle(mean, '::after').content)"
    means = page.locator("#leaderboard [data-label=Mean] b").evaluate_all(written)
    assert means == ['"n = 400"'] * 3 + ['"n = 80"']
    assert (words(page, "#timeline h2"), page.locator(".lane").count()) == (["Failures"], 0)
    page.click("#leaderboard >> text=320 items failed")
    assert page.inner_text("#count") == "Showing 320 of 400."
    page.click("#cell_0_1")
    assert page.inner_text("#left-attempts dd").endswith(failed[0]["oops"])


def test_an_imported_failure_has_its_rows_message_and_no_more_of_the_row(registry):
    rows = [
        {"id": "a", "status": "error", "error": {"message": "quota"}, "answer": "unshared"},
        {"id": "b", "status": "ok", "score": 1, "message": "unshared"},
    ]
    registry.import_results(rows, status_field="status", error_field="none")
    source = Written(registry).source
    assert ("error.message: quota" in source, "unshared" in source) == (True, False)


def test_counts_leave_out_retired_items_whose_attempts_can_still_be_opened(view, registry):
    registry.reserve("p", item="a").fail("the item is\nbroken")
    for item in "abc":
        play(registry, "p", 5, item=item)
    registry.retire("a", "faulty")
    page = view(registry)
    assert sum(vars(registry.summary("p").attempts).values()) == 2
    assert (words(page, ".facts li")[2], words(page, ".legend")) == ("2 attempts", ["2 completed"])
    assert page.locator("#failures").count() == 0
    page.select_option("#which", "retired")
    page.click("#cell_0_1")
    assert words(page, "article dl")[0].startswith("reason the item is broken")
    assert words(page, "article .score") == ["score 5"]


def test_a_retired_item_shows_the_scores_that_it_had_in_every_metric_and_kind(view, registry):
    registry.reserve("p", item="a").complete(5, result={"points": 50})
    registry.replay("p", item="a").complete(9, result={"points": 90})
    registry.replay("p", item="a").complete(7, result={"points": 70})
    registry.reserve("p", item="b").complete()
    registry.reserve("p", item="c").complete(1, result={"points": 10})
    registry.replay("p", item="c").complete(2, result={"points": 20})
    registry.retire(["a", "b"], "faulty")
    page = view(registry, link="#which=retired")
    assert [cells(page, 0), cells(page, 1)] == [["a", "5"], ["b", "unscored"]]
    for kind, expected in {"trials": "5", "latest": "7", "best": "9"}.items():
        page.select_option("#kind", kind)
        assert cells(page, 0) == ["a", expected]
    page.select_option("#metric", "points")
    assert cells(page, 0) == ["a", "90"]
    assert page.locator(".ahead, [role=gridcell][style]").count() == 0


def test_contested_items_replays_and_config_changes_stand_beside_both_scores(view):
    with onetake.Registry("ours", items=[*"abc"]) as registry:
        score(registry, "other", 9, 9, 9)
    shutil.copytree("ours", "theirs")
    with onetake.Registry("theirs") as theirs, onetake.Registry("ours") as ours:
        play(ours, "p", 1, item="a", config=1)
        play(theirs, "p", 2, item="a", config=1)
        theirs.export("evidence")
    onetake.merge("ours", "evidence")
    with onetake.Registry("ours") as registry:
        play(registry, "p", 3, item="b", config=2, allow_change=True)
        registry.replay("p", item="b").complete(4)
        page = view(registry)
        assert registry.summary("p").attempts.completed == 3
    for section in ("#leaderboard", "#pairs"):
        assert words(page, f"{section} tbody .trouble")[-1] == "set-up changed 1 contested 1 replay"
    assert words(page, ".legend")[-1] == "3 completed"
    page.click("#pairs >> text=1 contested")
    assert (ids(page), page.locator(".again[role=gridcell]").count()) == (["a"], 1)
    page.click("#cell_0_1")
    assert words(page, "#left-attempts .tag") == ["trial 1, counts", "contested, does not count"]


def test_with_no_times_and_no_failures_there_is_no_timeline(registry):
    load(registry, p=[1, 2])
    assert Written(registry).text("timeline") is None


def test_failures_are_named_in_every_table_and_earn_no_colour_in_the_heat_map(view):
    pool = [{"id": n, "topic": "xy"[n // 3]} for n in range(6)]
    with onetake.Registry("results", items=pool) as registry:
        for n in range(6):
            registry.reserve("whole", item=str(n)).complete(n % 2)
            attempt = registry.reserve("flaky", item=str(n))
            attempt.complete(1) if n < 4 else attempt.fail(f"out of memory\nat {n}")
        registry.replay("flaky", item="0").complete(1)
        page = view(registry, by="topic")
    for section in ("#groups", "#repeats", "#time"):
        assert words(page, f"{section} .trouble")[-1] == "2 items failed 1 replay"
    assert words(page, "#groups td.soft") == ["1.000 0.207 to 1.000"]
    assert page.locator("#groups td[class^=shade]").count() == 3
    page.click("#failures summary")
    assert words(page, "#reasons li") == ["2 of flaky: out of memory"]


def test_judgements_that_failed_for_good_are_named_and_open_their_items(view, registry):
    def judge(failing):
        return lambda answer: 1 / (answer.item.id not in failing)

    score(registry, "p", 1, 1, 1)
    for failing in ("ab", "b"):
        registry.score(judge(failing), "p", scorer="judge", max_errors=0, allow_change=True)
    page = view(registry)
    page.click("#leaderboard >> text=1 judgement failed")
    assert ids(page) == ["b"]
