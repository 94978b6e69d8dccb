"""Summaries and comparisons of any metric, by group, with clusters and over chosen items."""

import json
import shutil

import pytest

from onetake import InputError, Registry
from onetake.analysis.metrics import values_in
from onetake.analysis.statistics import clustered_interval
from tests.support.processes import ROOT, cli

ROWS = [{"id": str(n), "level": 1 + n // 6} for n in range(8)] + [{"id": "8"}]


def answer(attempt):
    n = int(attempt.item.id)
    return {"text": "yes", "usage": {"cost": n}, "even": n % 2 == 0}


@pytest.fixture
def answered(location):
    with Registry(location, items=ROWS) as registry:
        for name in "pq":
            for attempt in registry.reserve_each(name):
                attempt.complete(None, result=answer(attempt))
        yield registry


def test_a_metric_is_any_number_in_the_result_and_anything_else_is_refused(answered):
    cost = answered.summary("p", metric="usage.cost", lower_is_better=True)
    assert (cost.first.mean, cost.total, cost.lower_is_better) == (4, 36, True)
    assert cost.metrics == ("duration", "even", "usage.cost")
    assert set(values_in(next(iter(answered.history())))) == set(cost.metrics)
    assert answered.summary("p", metric="even").pass_at == {"1": 5 / 9}
    assert answered.summary("p", metric="duration").lower_is_better
    assert not answered.summary("p", metric="duration", higher_is_better=True).lower_is_better
    for options, message in [
        ({"metric": "cots"}, "no metric 'cots'.*'usage.cost'"),
        ({"metric": "text"}, "'text' is not a number"),
        ({"by": "levle"}, "'levle'.*'level'"),
        ({"where": {"level": 3}}, "level=3.*'1', '2'"),
        ({"where": "level=1"}, "maps fields to values"),
        ({"lower_is_better": True, "higher_is_better": True}, "cannot both"),
    ]:
        with pytest.raises(InputError, match=message):
            answered.summary("p", **options)


def test_the_total_counts_failures_and_retired_items_as_a_budget_does(registry):
    def solve(attempt):
        fails = (attempt.item.id, attempt.number) == ("a", 1)
        return {"status": "error", "cost": 2} if fails else {"score": 1, "cost": 1}

    registry.run(solve, "p", item="a", max_attempts=1)
    registry.reserve("p", item="b").complete(None, result={"cost": 1})
    registry.retire("b", "faulty")
    summary = registry.summary("p", metric="cost")
    assert (summary.total, summary.first.count) == (3, 0)
    assert registry.run(solve, "p", budget={"cost": 3}).started == 0
    assert registry.run(solve, "p", budget={"cost": 3.5}).started == 1


def test_the_default_is_the_first_live_scorer_where_no_attempt_has_a_score(answered):
    answered.score(lambda _: 0, "p", scorer="old")
    answered.score(lambda _: {"score": 1, "clarity": 3}, "p", scorer="new")
    assert (answered.summary("p").metric, answered.compare("p", "q").metric) == ("old", "old")
    assert answered.summary("q", metric="new.clarity").unscored == 9
    answered.retire(scorer="old", reason="faulty")
    summary = answered.summary("p")
    assert (summary.metric, summary.first.mean) == ("new", 1)
    assert [name for name in summary.metrics if name[:3] in ("old", "new")] == [
        "new",
        "new.clarity",
        "new.duration",
    ]
    with pytest.raises(InputError, match="was retired"):
        answered.summary("p", metric="old")
    answered.reserve("r").complete(1)
    assert answered.summary("r").metric == "score"


def test_labelling_a_few_answers_leaves_a_passing_gate_as_it_was(answered, location):
    for name in "pq":
        answered.score(lambda given: given.participant == "p", name, scorer="exact")
    answered.score(lambda _: 0, "p", scorer="label", item=["0", "1"])
    assert cli("compare", location, "p", "q", "--gate").stderr == ""


def test_unscored_attempts_are_no_zeros_and_hold_the_gate(answered):
    errors = {"8": {"status": "error", "cost": 5}}

    def judge(given):
        return errors.pop(given.item.id, {"score": 1, "cost": 1})

    answered.score(lambda _: 0, "q", scorer="j", config={"prompt": 1})
    answered.score(judge, "p", scorer="j", max_attempts=1, config={"prompt": 2}, allow_change=True)
    summary = answered.summary("p")
    assert (summary.unscored, summary.first.mean, summary.first.pool_mean) == (1, 1, None)
    assert (summary.pass_at, summary.config_changes) == ({"1": 1}, 1)
    cost = answered.summary("p", metric="j.cost")
    assert (cost.total, cost.first.mean) == (13, 1)
    gate = answered.compare("p", "q").gate
    assert not gate.passed
    assert "1 completed attempt with no j" in gate.reason
    answered.score(judge, "p", scorer="j", config={"prompt": 2})
    assert answered.compare("p", "q").gate.passed
    assert not answered.compare("p", "q", cluster="level").gate.passed


def test_a_changed_scorer_counts_as_a_change_for_everyone_it_judged(answered):
    for name in "pq":
        answered.score(lambda _: 1, name, scorer="j", config={"prompt": name}, allow_change=True)
    assert [answered.summary(name).config_changes for name in "pq"] == [1, 1]
    assert vars(answered.compare("p", "q").config_changes) == {"a": 1, "b": 1}
    assert answered.summary("p", metric="even").config_changes == 0


def test_items_are_grouped_clustered_and_chosen_by_a_field_of_the_row_or_the_result(answered):
    summary = answered.summary("p", metric="usage.cost", by="level", cluster="level")
    figures = {name: (g.pool.size, g.first.mean, g.total) for name, g in summary.groups.items()}
    assert figures == {"1": (6, 2.5, 15), "2": (2, 6.5, 13), "(none)": (1, 8, 8)}
    assert (summary.macro_mean, summary.clusters) == (17 / 3, 3)
    assert summary.first.ci95 == (0, clustered_interval(range(9), "aaaaaabbc")[1])
    chosen = answered.summary("p", metric="usage.cost", where={"level": "1.0", "even": True})
    assert ([item.id for item in chosen.items], chosen.total) == (["0", "2", "4"], 6)
    groups = answered.compare("p", "q", metric="usage.cost", by="even").groups
    assert {name: group.ties for name, group in groups.items()} == {"false": 4, "true": 5}


def test_the_gate_waits_for_items_whose_results_may_yet_match(location):
    with Registry(location, items=map(str, range(12))) as registry:
        for name, score in (("p", 1), ("q", 0)):
            result = {"score": score, "split": "test", "who": name}
            registry.run(lambda _, result=result: result, name, order="pool", limit=10)
        gate = registry.compare("p", "q", where={"split": "test"}).gate
        assert (gate.passed, gate.reason[:22]) == (False, "2 items with no result")
        with pytest.raises(InputError, match="differ in 'who'"):
            registry.compare("p", "q", by="who")


def test_the_commands_show_groups_and_say_what_is_missing_or_few(answered, location):
    options = ("--metric", "usage.cost", "--by", "level", "--cluster", "level")
    done = cli("summary", location, "--as", "p", *options, "--json")
    expected = answered.summary("p", metric="usage.cost", by="level", cluster="level")
    assert json.loads(done.stdout) == expected.to_dict()
    assert "1 item with no value for 'level'" in done.stderr
    assert "only 3 clusters" in done.stderr
    assert "macro mean 5.667, over 3 groups" in cli("summary", location, *options).stdout
    text = cli("compare", location, "p", "q", *options, "--where", "level=1", "level=2").stdout
    assert "only items with level=1 or 2" in text
    assert "FIELD=VALUE" in cli("summary", location, "--where", "level", status=2).stderr


def test_a_registry_of_the_released_version_has_metrics(tmp_path):
    copy = shutil.copytree(ROOT / "tests" / "compatibility" / "version1", tmp_path / "old")
    with Registry(copy / "results") as registry:
        assert registry.summary("human", metric="duration", by="id").first.count > 0
        with pytest.raises(InputError, match="The metrics are 'score', 'duration'"):
            registry.summary("human", metric="unknown")


def test_a_key_that_holds_a_dot_wins_over_a_path(registry):
    registry.reserve("p").complete(1, result={"a": {"b": 1}, "a.b": 2})
    assert registry.summary("p", metric="a.b").total == 2
