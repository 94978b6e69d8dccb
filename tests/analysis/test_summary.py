import csv
import hashlib
import itertools
import json
import pickle
import random
from statistics import fmean

import pytest

import onetake
from onetake.evidence import formats
from tests.analysis.support import strict_json, summary_of
from tests.support.processes import cli, sample, until
from tests.support.workers import hold, play


def replay(registry, item, score):
    registry.replay("p", item=item).complete(score)


def test_pass_rates_equal_a_count_over_every_way_to_draw_k_trials():
    rng = random.Random(2)
    for _ in range(30):
        items = [
            [rng.randint(0, 1) for _ in range(rng.randint(3, 7))] for _ in range(rng.randint(1, 6))
        ]
        summary, ks = summary_of(items), range(1, min(map(len, items)) + 1)
        for rates, rule in ((summary.pass_at, any), (summary.pass_all, all)):
            expected = {
                str(k): fmean(fmean(map(rule, itertools.combinations(i, k))) for i in items)
                for k in ks
            }
            assert rates == pytest.approx(expected, abs=1e-14)


def test_pass_rates_need_scores_of_0_and_1():
    assert summary_of([[1, 0], [1, 0.5]]).pass_at is None
    assert summary_of([[None]]).pass_all is None


def test_where_lower_is_better_the_best_is_the_least_and_0_is_a_pass():
    summary = summary_of([[1, 0], [0, 0]], lower_is_better=True)
    assert [item.best for item in summary.items] == [0, 0]
    assert summary.pass_at == {"1": 0.75, "2": 1}
    assert summary.pass_all == {"1": 0.75, "2": 0.5}


def test_tau_bench_gives_its_published_figures():
    with sample("tau-bench-gpt-4o-airline.csv").open(newline="") as file:
        rows = sorted(csv.DictReader(file), key=lambda row: int(row["trial"]))
    tasks = {}
    for row in rows:
        tasks.setdefault(row["task_id"], []).append(float(row["reward"]))
    summary = summary_of(list(tasks.values()))
    assert [round(rate, 3) for rate in summary.pass_all.values()] == [0.42, 0.273, 0.22, 0.2]
    assert (summary.first.mean, summary.best.mean) == (0.42, 0.72)


def test_each_item_weighs_the_same_however_many_trials_it_has():
    summary = summary_of([[2, 4, 6], [10], []])
    assert (summary.first.mean, summary.trials.mean, summary.latest.mean) == (6, 7, 8)
    assert (summary.completed, summary.remaining, summary.trials.count) == (2, 1, 2)


def test_the_bytes_of_a_summary_are_the_same_on_every_platform_and_python():
    def frozen(scores):
        return json.dumps(formats._summary(summary_of(scores), 1), allow_nan=False)

    texts = [
        frozen([[(n * n % 101) / 7, n % 13] for n in range(count)])
        + frozen([[n % 2, n % 3 % 2, n % 5 % 2] for n in range(count)])
        for count in (*range(40), 500, 501, 502, 503)
    ]
    assert hashlib.sha256("".join(texts).encode()).hexdigest()[:16] == "bd4fc9c1154799fe"


def test_a_participant_with_no_attempts_has_the_whole_pool_left(registry):
    summary = registry.summary("p").to_dict()
    assert (summary["pool"], summary["completed"], summary["remaining"]) == ({"size": 3}, 0, 3)
    assert (summary["first"]["mean"], summary["pass_at"]) == (None, None)
    assert [item["id"] for item in summary["items"]] == ["a", "b", "c"]


def test_replays_count_in_latest_and_best_and_never_in_first_or_trials(registry):
    play(registry, score=0, item="a")
    replay(registry, "a", 9)
    replay(registry, "a", 4)
    registry.replay("p", item="a").fail("crashed")
    summary = registry.summary("p")
    assert summary.items[0] == ("a", 4, 0, 0, 4, 9)
    assert summary.pass_at == {"1": 0}


def test_the_latest_is_the_highest_number_and_not_the_last_to_end(registry):
    play(registry, item="a")
    second, third = registry.replay("p", item="a"), registry.replay("p", item="a")
    third.complete(3)
    second.complete(2)
    assert registry.summary("p").latest.mean == 3


def test_an_attempt_without_a_score_completes_its_item_and_enters_no_statistic(registry):
    play(registry, score=None, item="a")
    play(registry, score=4, item="b")
    replay(registry, "b", None)
    summary = registry.summary("p")
    assert (summary.completed, summary.first.count, summary.first.mean) == (2, 1, 4)
    assert (summary.latest.count, summary.best.mean) == (0, 4)


def test_attempts_that_did_not_complete_are_counted_and_never_scored(registry):
    registry.reserve("p", item="a").fail("crashed")
    registry.reserve("p", item="a").abort("tired")
    play(registry, item="a")
    registry.reserve("p", item="b")
    summary = registry.summary("p")
    counts = {"running": 1, "completed": 1, "aborted": 1, "error": 1, "abandoned": 0}
    assert summary.to_dict()["attempts"] == counts
    assert (summary.restarted, summary.first.mean, summary.first.pool_mean) == (1, 1, 1 / 3)


def test_a_killed_attempt_is_abandoned_in_a_summary_and_running_in_an_export(
    registry, location, spawn
):
    registry.reserve("p", item="a")
    hold(spawn, location, "p", "b").crash()
    until(lambda: registry.status().participants[0].gone)
    seal = registry.verify().seal
    summary = registry.summary("p", by="id")
    assert (summary.attempts.running, summary.attempts.abandoned) == (1, 1)
    assert summary.groups["b"].attempts.running == 0
    assert registry.export("evidence").seal == seal
    with onetake.open_export("evidence") as evidence:
        assert evidence.summary("p").attempts.running == 2


def test_a_printed_summary_shows_how_many_items_it_rests_on(registry, location):
    assert str(registry.summary("p")) == "p: 0/3 items completed\nattempts: none"
    play(registry, item="a")
    summary = registry.summary("p")
    assert str(summary.first) == "mean 1 (95% interval 0.2065 to 1) over 1 item"
    assert str(summary).startswith("p: 1/3 items completed\n")
    assert f"{summary}\n" == cli("summary", location, "--as", "p").stdout
    assert type(summary.first.mean) is float


def test_a_summary_can_be_pickled_and_an_open_registry_says_why_it_cannot(registry):
    play(registry)
    assert pickle.loads(pickle.dumps(registry.summary("p"))) == registry.summary("p")
    with onetake.open_export(registry.export("evidence").folder) as evidence:
        for reader in (registry, evidence):
            with pytest.raises(onetake.InputError, match="Pass its location"):
                pickle.dumps(reader)


def test_a_retired_item_leaves_the_statistics_and_its_id_starts_afresh(registry):
    play(registry, score=100, item="a")
    play(registry, score=2, item="b")
    registry.retire("a", "its answer is wrong")
    registry.add(["a"])
    summary = registry.summary("p")
    assert (summary.pool.size, summary.completed, summary.retired) == (3, 1, 1)
    assert (summary.best.max, summary.attempts.completed) == (2, 1)
    assert summary.items[-1] == ("a", 0, None, None, None, None)


def test_a_pool_that_is_all_retired_has_an_empty_summary(registry):
    play(registry)
    registry.retire(["a", "b", "c"], "all wrong")
    summary = registry.summary("p")
    assert (summary.pool.size, summary.remaining, summary.first.count) == (0, 0, 0)


def test_a_smoke_test_changes_no_one_elses_statistics(registry):
    play(registry, score=0.5, item="a", config={"model": 1})
    before = strict_json(registry.summary("p"))
    play(registry, "smoke", 1000, item="a", config={"model": 1})
    play(registry, "smoke", 1000, item="b", config={"model": 2}, allow_change=True)
    registry.reserve("smoke", config={"model": 2}).fail("crashed")
    assert strict_json(registry.summary("p")) == before
    assert registry.summary("smoke").config_changes == 1


def test_a_restored_history_gives_the_same_bytes_even_of_extreme_scores(registry, site):
    for item, score in zip("abc", (1.7e308, -1.7e308, 5e-324), strict=True):
        play(registry, score=score, item=item)
    replay(registry, "c", 2**53)
    registry.export("evidence")
    onetake.restore("evidence", site.location("copy"))
    with onetake.Registry(site.location("copy")) as copy:
        assert strict_json(copy.summary("p")) == strict_json(registry.summary("p"))
