"""R9: answer once, and judge each answer once for each scorer."""

import asyncio
import json
import threading
from collections import Counter
from pathlib import Path

import pytest

from onetake import InputError, Registry
from tests.support.processes import cli, python, until
from tests.support.workers import kinds, play, play_all, rows

JUDGE = """
    import os, sys, onetake

    def judge(answer):
        with open(f"calls-{os.getpid()}-{answer.id}", "a") as calls:
            calls.write(answer.id + "\\n")
        if sys.argv[2] == "hangs":
            print("judging")
            input()
        return 1

    with onetake.Registry(sys.argv[1]) as registry:
        print("ready")
        input()
        print(registry.score(judge, "p", scorer="j", jobs=int(sys.argv[3]), wait=True).judged)
"""


def verdicts(registry, scorer="j"):
    return {(j.item, j.number): j.score for j in registry.judgements(scorer=scorer) if j.canonical}


@pytest.mark.parametrize("jobs", [1, 4])
def test_the_answer_is_recorded_before_any_scorer_and_never_asked_for_again(registry, jobs):
    asked = Counter()

    def ask(attempt):
        asked[attempt.item.id] += 1
        return attempt.item.id.upper()

    def picky(answer):
        assert rows(registry, "status", item=answer.item.id) == [("completed",)]
        return 1 / (answer.result == "A")

    scorers = {"j": picky, "length": lambda answer: {"score": len(answer.result), "why": "counted"}}
    result = registry.run(ask, "p", scorers=scorers, jobs=jobs)
    assert (result.completed, result.failed, result.judged, result.ending) == (3, 0, 4, "failures")
    assert sorted((error.item, error.scorer) for error in result.errors) == [("b", "j"), ("c", "j")]
    result = registry.run(
        ask, "p", scorers=scorers | {"j": lambda answer: 0}, jobs=jobs, allow_change=True
    )
    assert (result.started, result.judged, result.ending) == (0, 2, "complete")
    assert asked == dict.fromkeys("abc", 1)
    assert verdicts(registry) == {("a", 1): 1, ("b", 1): 0, ("c", 1): 0}
    assert sorted(rows(registry, "result", "score")) == [("A", None), ("B", None), ("C", None)]


@pytest.mark.parametrize("answer", [42, None, [1], {"score": 7}])
def test_with_scorers_any_json_is_an_answer_and_no_score(registry, answer):
    registry.run(lambda attempt: answer, "p", scorers={}, limit=1)
    assert rows(registry, "status", "result", "score") == [("completed", answer, None)]


def test_a_scorer_gets_every_completed_attempt_on_a_live_item(registry):
    registry.reserve("p", item="a").fail("no answer")
    registry.run(lambda a: {"score": 1, "n": a.number}, "p", repeat=2, output="files")
    registry.replay("p", item="b").complete(1, {"n": 3})
    play(registry, "q")
    registry.retire("c", "faulty")
    seen = []
    assert registry.score(lambda answer: seen.append(answer) or 1, "p", scorer="j").judged == 5
    found = sorted((a.item.id, a.number, a.trial, a.result["n"]) for a in seen)
    assert found == [
        ("a", 2, 1, 2),
        ("a", 3, 2, 3),
        ("b", 1, 1, 1),
        ("b", 2, 2, 2),
        ("b", 3, None, 3),
    ]
    assert all(not a.folder.exists() if a.trial else a.folder is None for a in seen)  # copies
    assert registry.score(lambda answer: 0, "p", scorer="j", allow_change=True).started == 0


def test_a_scorer_that_fails_is_tried_again_alone(registry, monkeypatch):
    monkeypatch.setattr("onetake.runner.pending.FIRST_DELAY_S", 0.001)
    tries = Counter()

    def flaky(answer):
        tries[answer.id] += 1
        return 1 / (tries[answer.id] > 2)

    result = registry.run(lambda attempt: "x", "p", scorers={"j": flaky}, retries=2)
    assert (result.started, result.judged, result.errors, result.ending) == (3, 3, (), "complete")
    assert [j.try_number for j in registry.judgements(item="a")] == [1, 2, 3]


def test_a_scorer_that_keeps_failing_stops_and_the_answers_go_on(location):
    with Registry(location, items=map(str, range(8))) as registry:
        result = registry.run(lambda a: "x", scorers={"j": lambda a: "no score"}, max_errors=2)
    assert (result.completed, len(result.errors), result.ending) == (8, 2, "max_errors")


def test_a_scorers_config_is_pinned_for_every_participant(registry):
    play_all(registry), play_all(registry, "q")
    registry.score(lambda answer: 1, "p", scorer="j", config={"prompt": 1, "api_key": "k-1"})
    other = {"scorer": "j", "config": {"prompt": 2, "api_key": "k-2"}}
    with pytest.raises(InputError, match=r"scorer 'j' has judgements(.|\n)*was 1, now 2"):
        registry.score(lambda answer: 1, "q", **other)
    assert registry.score(lambda answer: 1, "q", allow_change=True, **other).judged == 3
    assert kinds(registry).count("scorer-reconfigured") == 1
    assert not any("k-1" in event.body for event in registry.events())


def test_a_retired_scorer_stays_in_the_history_and_judges_no_more(registry):
    play(registry)
    registry.score(lambda answer: 1, "p", scorer="j")
    assert registry.retire(scorer="j", reason="it says yes to all").changed == ("j",)
    assert registry.retire(scorer="j", reason="again").unchanged == ("j",)
    with pytest.raises(InputError, match="was retired"):
        registry.run(lambda attempt: "paid for", "p", scorers={"j": lambda answer: 1})
    with pytest.raises(InputError, match="The scorers are 'j'"):
        registry.retire(scorer="typo", reason="why")
    assert (len(registry.judgements()), len(registry.history())) == (1, 1)


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"scorer": "score"}, "already names a metric"),
        ({"scorer": None}, "must be text"),
        ({"scorer": "j", "repeat": 2}, "no replay, repeat"),
        ({"scorer": "j", "participant": "typo"}, "The participants are 'p'"),
    ],
)
def test_bad_options_of_a_scorer_write_nothing(registry, options, why):
    play(registry)
    before = kinds(registry)
    with pytest.raises(InputError, match=why):
        registry.score(lambda answer: 1, **{"participant": "p"} | options)
    assert kinds(registry) == before


def test_scorers_at_once_judge_each_attempt_once_and_a_killed_one_is_picked_up(
    location, spawn, tmp_path
):
    with Registry(location, items=map(str, range(60))) as registry:
        registry.run(lambda attempt: 1, "p", jobs=8)
        victim, *judges = [
            spawn(python(JUDGE, location, how, jobs))
            for how, jobs in (("hangs", 1), ("works", 3), ("works", 1))
        ]
        for child in (victim, *judges):
            child.hear()
        victim.say()
        victim.hear()
        for judge in judges:
            judge.say()
        until(lambda: len(verdicts(registry)) == 59)
        victim.crash()
        assert sum(int(judge.finish()[0]) for judge in judges) == 60
        assert Counter(j.status for j in registry.judgements()) == {"completed": 60, "abandoned": 1}
        calls = Counter(
            Counter("".join(map(Path.read_text, tmp_path.glob("calls-*"))).split()).values()
        )
        assert calls == {1: 59, 2: 1}
        assert registry.verify().problems == ()


def test_a_scorer_that_waits_follows_a_run_from_before_its_start_to_its_end(location, spawn):
    with Registry(location, items=["a", "b", "c"]) as registry:
        judge = spawn(python(JUDGE, location, "works", 1))
        judge.hear(), judge.say()
        straggler = registry.reserve("p")
        play(registry)
        until(lambda: len(verdicts(registry)) == 1)
        straggler.complete(1)
        until(lambda: len(verdicts(registry)) == 2)  # nothing is running now, and an item is open
        play(registry)
        assert judge.finish()[0] == "3\n"


def test_async_answers_and_judgements_come_in_batches(registry):
    async def ask(attempts):
        return [attempt.item.id for attempt in attempts]

    async def judge(answers):
        return [len(answers)] * len(answers)

    async def main():
        await registry.arun(ask, "p", batch=2, scorers={"sync": lambda answer: 1})
        await registry.ascore(judge, "p", scorer="j", batch=3)

    asyncio.run(main())
    assert list(verdicts(registry).values()) == [3, 3, 3]
    assert len(verdicts(registry, "sync")) == 3


def test_ctrl_c_aborts_a_judgement_and_leaves_the_answer(registry):
    def interrupted(answer):
        assert threading.current_thread() is threading.main_thread()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        registry.run(lambda attempt: "x", "p", scorers={"j": interrupted}, item="a")
    assert rows(registry, "status") == [("completed",)]
    assert [j.status for j in registry.judgements()] == ["aborted"]


def test_a_command_gets_the_answer_and_its_folder(location, tmp_path):
    (tmp_path / "ids").write_text("a\nb\n")
    answer = """
        import json, os
        open(os.environ["ONETAKE_DIR"] + "/patch", "w").write("diff")
        print(json.dumps({"text": os.environ["ONETAKE_ID"]}))
    """
    judge = """
        import json, os, sys
        answer = json.load(open(os.environ["ONETAKE_ANSWER"]))
        patch = open(os.environ["ONETAKE_ANSWER_DIR"] + "/patch").read()
        print(json.dumps({"score": answer["text"] == "a", "saw": [patch, *sys.argv[1:]]}))
    """
    cli("run", location, "--items", "ids", "--score", "none", "--", *python(answer))
    words = ["score", location, "--scorer", "j", "--json", "--", *python(judge, "{id}", "{trial}")]
    done = json.loads(cli(*words).stdout)
    assert (done["completed"], done["summary"]["metric"]) == (2, "j")
    assert "has judged all" in cli(*words).stderr
    with Registry(location) as registry:
        found = sorted((j.score, j.result["saw"]) for j in registry.judgements())
        assert found == [(0, ["diff", "b", "1"]), (1, ["diff", "a", "1"])]
    cli("retire", location, "--scorer", "j", "--reason", "faulty")
    assert "was retired" in cli(*words, status=2).stderr


def test_with_one_job_each_answer_is_judged_before_the_next_is_asked_for(registry):
    calls = []
    registry.run(lambda a: calls.append("ask"), scorers={"j": lambda a: calls.append("judge") or 1})
    assert calls == ["ask", "judge"] * 3


def test_a_judgement_that_always_fails_keeps_no_other_trial_from_its_next_try(registry):
    registry.run(lambda attempt: 1, "p", item="a", repeat=2)
    registry.score(lambda answer: "no score", "p", scorer="j")
    registry.score(lambda answer: 1 / (answer.trial == 2), "p", scorer="j")
    assert verdicts(registry) == {("a", 2): 1}


def test_named_items_are_judged_alone_and_in_few_transactions(location, monkeypatch):
    with Registry(location, items=map(str, range(31))) as registry:
        play(registry, item="30")
        commits, transact = [], registry._store.transact
        monkeypatch.setattr(
            registry._store,
            "transact",
            lambda work, **how: commits.append(1) or transact(work, **how),
        )
        result = registry.run(
            lambda a: "x", "p", item=map(str, range(30)), scorers={"j": lambda a: 1}
        )
    assert (result.judged, result.ending) == (30, "complete")
    assert len(commits) < 10 * 30


def test_a_scorer_does_not_wait_for_ever_on_a_worker_that_is_idle(registry, location, monkeypatch):
    monkeypatch.setattr("onetake.ledger.worker.IDLE_PATIENCE_S", 0.01)
    play(registry)
    with Registry(location) as other:
        assert other.score(lambda answer: 1, "p", scorer="j", wait=True).judged == 1


def test_a_failed_judgement_shows_although_another_worker_holds_one(registry, location, spawn):
    play_all(registry)
    holder = spawn(python(JUDGE, location, "hangs", 1))
    holder.hear(), holder.say(), holder.hear()
    assert registry.run(lambda a: 1, "p", scorers={"j": lambda a: "no score"}).ending == "failures"


def test_what_could_mislead_is_said(registry, capsys):
    def judge(answer):
        return {"score": 1, "clarity": "N/A" if answer.item.id == "a" else 4}

    registry.run(lambda attempt: None, "p", scorers={"first": judge, "j": judge})
    assert "is null" in capsys.readouterr().err
    assert registry.summary("p").metric == "first"
    summary = registry.summary("p", metric="j.clarity")
    assert (summary.first.mean, summary.unscored) == (4, 1)
    assert "1 value left out" in capsys.readouterr().err
