"""A whole evaluation against an API that limits the rate and charges for each call."""

import re
from collections import Counter
from functools import partial

import pytest
from scipy import stats

from onetake import Registry
from tests.runner.paid_api import PaidApi, ask, is_hard, price, sums
from tests.support.processes import ROOT, python, until

ITEMS = sums(200)
JOBS = 4
RUNNER = f"""
    import sys, onetake
    sys.path.insert(0, sys.argv[1])
    from tests.runner.paid_api import ask

    location, port, budget, role = sys.argv[2:]

    def answer(attempt):
        reply = ask(int(port), attempt)
        if role == "victim":  # paid for, and not recorded yet
            attempt.save({{"cost": reply["cost"]}})
            print(attempt.item.id)
            input()
        return reply

    with onetake.Registry(location) as registry:
        print("ready")
        input()
        result = registry.run(
            answer,
            "model",
            jobs=1 if role == "victim" else {JOBS},
            budget={{"cost": float(budget)}},
            scorers={{"lenient": lambda answer: 1}},
            wait=True,
        )
        print(result.ending, len(result.errors))
"""


def is_right(answer):
    return answer.result["reply"] == answer.item.data["a"] + answer.item.data["b"]


def test_three_runners_a_kill_a_budget_and_a_faulty_judge_pay_for_no_recorded_answer_twice(
    location, spawn
):
    with PaidApi(per_second=60) as api, Registry(location, items=ITEMS) as registry:

        def start(budget, *roles):
            command = partial(python, RUNNER, ROOT, location, api.server_port, budget)
            runners = [spawn(command(role)) for role in roles]
            for runner in runners:
                runner.hear()
            return runners

        def finish(runners):
            return [runner.finish()[0].strip() for runner in runners]

        victim, *others = start(20, "victim", "worker", "worker")
        victim.say()
        lost = victim.hear()
        for runner in others:
            runner.say()
        until(lambda: len(api.answered) > 10)
        victim.crash()
        assert finish(others) == ["budget 0"] * 2
        running_at_most = 2 * JOBS + 1
        assert 20 <= api.charged <= 20 + running_at_most * max(map(price, ITEMS))
        charged = api.charged
        assert (
            registry.run(partial(ask, api.server_port), "model", budget={"cost": 20}).started == 0
        )
        assert api.charged == charged

        runners = start(100, "worker", "worker", "worker")
        for runner in runners:
            runner.say()
        assert finish(runners) == ["complete 0"] * 3

        assert registry.summary("model", metric="lenient").first.mean == 1
        registry.retire(scorer="lenient", reason="it passes every answer")
        assert registry.score(is_right, "model", scorer="strict", jobs=JOBS).judged == 200

        # Only the answer that died with its runner was asked for again.
        assert api.answered == Counter([row["id"] for row in ITEMS] + [lost])
        assert Counter(a.status for a in registry.history()) == {"completed": 200, "abandoned": 1}
        verdicts = Counter(j.scorer for j in registry.judgements() if j.canonical)
        assert verdicts == {"lenient": 200, "strict": 200}

        summary = registry.summary("model")
        assert (summary.metric, "lenient" in summary.metrics) == ("strict", False)
        assert summary.total == sum(not is_hard(row) or row["id"] == lost for row in ITEMS)
        assert registry.summary("model", metric="cost").total == api.charged
        for metric in ("strict", "cost"):
            for cluster in (None, "family"):
                check_against_pandas(registry, metric, cluster)
        assert registry.verify().problems == ()


def check_against_pandas(registry, metric, cluster):
    frame = registry.to_frame("model")
    summary = registry.summary("model", metric=metric, by="category", cluster=cluster).to_dict()
    groups = dict(list(frame.groupby("data.category")))
    assert summary["groups"].keys() == groups.keys() == set("wxyz")
    for shown, rows in [(summary, frame), *((summary["groups"][k], groups[k]) for k in groups)]:
        firsts, statuses = rows[rows["canonical"]], rows["status"].value_counts()
        assert (shown["pool"]["size"], shown["remaining"]) == (rows["item"].nunique(), 0)
        assert shown["completed"] == len(firsts)
        assert shown["restarted"] == (firsts["number"] > 1).sum()
        assert +Counter(shown["attempts"]) == statuses[statuses > 0].to_dict()
        assert shown["total"] == rows[metric].sum()
        values = firsts[metric].astype(float)
        figures = values.agg(["count", "mean", "median", "min", "max"]).to_dict()
        figures |= {"stdev": values.std(), "pool_mean": None if metric == "cost" else values.mean()}
        interval = interval_of(values, firsts[f"data.{cluster}"] if cluster else None)
        for kind in ("first", "trials", "latest", "best"):  # alike, with one trial of each item
            assert {name: shown[kind][name] for name in figures} == pytest.approx(figures)
            assert shown[kind]["ci95"] == pytest.approx(interval)
        passes = pytest.approx({"1": values.mean()}) if metric == "strict" else None
        assert shown["pass_at"] == shown["pass_all"] == passes
    firsts = frame[frame["canonical"]]
    means = firsts.groupby("data.category")[metric].mean()
    assert summary["macro_mean"] == pytest.approx(means.mean())
    scores = {item["id"]: item["first"] for item in summary["items"]}
    assert scores == firsts.set_index("item")[metric].to_dict()


def interval_of(values, clusters):
    if clusters is not None:
        sums_of_gaps = (values - values.mean()).groupby(clusters).sum()
        count = len(sums_of_gaps)
        error = ((sums_of_gaps**2).sum() * count / (count - 1)) ** 0.5 / len(values)
        return stats.t.interval(0.95, count - 1, values.mean(), error)
    if values.isin([0, 1]).all():
        return tuple(stats.binomtest(int(values.sum()), len(values)).proportion_ci(method="wilson"))
    return stats.t.interval(0.95, len(values) - 1, values.mean(), values.sem())


def test_an_api_that_allows_20_requests_a_second_leaves_no_error_with_retry_later(location):
    with PaidApi(per_second=20) as api, Registry(location, items=ITEMS) as registry:
        result = registry.run(partial(ask, api.server_port), jobs=32, scorers={})
        reasons = " ".join(attempt.reason or "" for attempt in registry.history())
    assert (result.started, result.completed, result.ending) == (200, 200, "complete")
    assert api.answered == Counter(row["id"] for row in ITEMS)
    assert sum(map(int, re.findall(r"called again (\d+)", reasons))) == api.refused > 0
