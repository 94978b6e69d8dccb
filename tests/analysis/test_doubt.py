"""R12: no comparison, rank or gate names a leader whose lead its doubtful items could explain."""

import json
import random

import pytest

import onetake
from onetake import InputError, Registry
from onetake.analysis.figures import summaries_of
from onetake.analysis.ranking import ranking
from onetake.reader import history_of
from tests.support.processes import cli

ERROR, ABORT, SKIP = "error", "abort", "skip"
CLEAN = {"failed": 0, "restarted": 0, "contested": 0, "retired": 0}
SEVENTY = [1, 1, 0, 1, 1, 0, 1, 1, 0, 1] * 6


def pool(location, size, **options):
    rows = [{"id": str(n), "half": 2 * n // size} for n in range(size)]
    return Registry(location, items=rows, **options)


def play(registry, name, outcomes, **options):
    """Each item's outcome is a score, None, ERROR, ABORT or SKIP, or a list of those in turn."""
    for item, own in enumerate(outcomes):
        for outcome in own if isinstance(own, list) else [own]:
            if outcome == SKIP:
                continue
            attempt = registry.reserve(name, item=str(item), **options)
            if outcome == ERROR:
                attempt.fail("wrong")
            elif outcome == ABORT:
                attempt.abort("stopped")
            else:
                attempt.complete(outcome)


def ranks(registry, **options):
    summaries = summaries_of(history_of(registry), registry.participants(), **options)
    return {summary.participant: rank for rank, summary, _ in ranking(summaries)}


def assert_withheld(registry, kind, count, **options):
    """A's figures lead, and only allowing that kind lets them stand."""
    for sides in ("AB", "BA"):
        found = registry.compare(*sides, **options)
        assert (found.better, found.doubtful, found.leader) == (None, True, "A")
        assert found.to_dict()["doubts"] == CLEAN | {kind: count}
    others = [*CLEAN.keys() - {kind, "failed"}, "unfinished"]
    assert not registry.compare("A", "B", allow=others, **options).gate.passed
    allowed = registry.compare("A", "B", allow=[kind, "unfinished"], **options)
    assert (allowed.better, allowed.gate.passed) == ("A", True)
    assert getattr(allowed.doubts, kind) == count


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("worth", [1, 100])
def test_a_function_that_raises_on_wrong_answers_and_is_resumed_is_not_better(
    location, lower, worth
):
    def score(passed):
        return worth * (passed != lower)

    with pool(location, 60, lower_is_better=lower) as registry:
        play(registry, "A", [score(1), [ERROR, score(1)]] * 30)
        play(registry, "B", map(score, SEVENTY))
        assert_withheld(registry, "restarted", 30)
        assert_withheld(registry, "restarted", 30, on="trials")
        assert ranks(registry) == {"A": (1, 2), "B": (1, 2)}


@pytest.mark.parametrize(("theirs", "margin"), [(0.7, 0), (1, -0.1)])
def test_a_failure_counts_as_one_although_nobody_recorded_any(location, theirs, margin):
    with pool(location, 60) as registry:
        play(registry, "A", [1, [ERROR, 1]] * 30)
        play(registry, "B", [theirs] * 60)
        assert not registry.compare("A", "B", margin=margin).gate.passed
        assert registry.compare("A", "B", margin=margin, allow="restarted").gate.passed


def test_the_worst_is_the_worst_score_that_either_has_and_must_clear_the_margin(location):
    with pool(location, 20) as registry:
        play(registry, "A", [[ERROR, 1510]] * 2 + [1510, 1511] * 9)
        play(registry, "B", [1500] * 19 + [1490])
        # The lead is 10.95. With two items at 1490 it is 8.95, and its interval starts at 5.72.
        gates = [registry.compare("A", "B", margin=margin).gate for margin in (5.7, 5.75)]
        assert [gate.passed for gate in gates] == [True, False]
        assert "(2 restarted) could explain" in gates[1].reason


@pytest.mark.parametrize("kind", ["failed", "restarted", "retired"])
@pytest.mark.parametrize("untried", [0, 5])
def test_a_lead_of_one_item_is_not_made_clear_by_what_is_doubtful(location, kind, untried):
    gap = {"failed": ERROR, "restarted": [ERROR, 1], "retired": 0}[kind]
    with pool(location, 100 + untried) as registry:
        play(registry, "A", [gap] * 29 + [1] * 71)
        play(registry, "B", [1] * 70 + [0] * 30)
        if kind == "retired":
            registry.retire([str(n) for n in range(29)], "unfair")
        assert_withheld(registry, kind, 29)
        assert ranks(registry)["A"] in (None, (1, 2))


def test_an_abort_a_wait_or_a_failed_replay_raises_no_doubt(location):
    called = set()

    def busy_at_first(attempt):
        if attempt.item.id not in called:
            called.add(attempt.item.id)
            raise onetake.RetryLater(after=0)
        return 1

    with pool(location, 60) as registry:
        play(registry, "A", [[ABORT, 1]] * 30)
        registry.run(busy_at_first, "A")
        registry.replay("A", item="0").fail("crashed")
        play(registry, "B", SEVENTY)
        found = registry.compare("A", "B")
        assert (found.better, found.gate.passed, vars(found.doubts)) == ("A", True, CLEAN)


def answered(registry, name, answers, *, errors=False):
    for item, answer in enumerate(answers):
        if errors:
            registry.reserve(name, item=str(item)).fail("HTTP 500")
        registry.reserve(name, item=str(item)).complete(None, result={"answer": answer})


def exact(given):
    return int(given.result["answer"])


def test_a_scorer_that_raises_on_unsure_answers_makes_no_leader(location):
    with pool(location, 60) as registry:
        answered(registry, "A", ["1", "1", *["I am not sure"] * 3] * 12)
        answered(registry, "B", map(str, SEVENTY))
        for name in "AB":
            registry.score(exact, name, scorer="exact", max_attempts=1, max_errors=100)
        assert registry.summary("A").first.mean == 1
        assert_withheld(registry, "failed", 36)
        assert ranks(registry) == {"B": (1, 1), "A": None}


def test_restarts_under_a_separate_scorer_and_answers_not_yet_judged_raise_no_doubt(location):
    with pool(location, 60) as registry:
        answered(registry, "A", "1" * 60, errors=True)
        answered(registry, "B", map(str, SEVENTY))
        registry.score(exact, "B", scorer="exact")
        registry.score(exact, "A", scorer="exact", item=[str(n) for n in range(30)])
        found = registry.compare("A", "B")
        assert (found.better, found.gate.passed, vars(found.doubts)) == ("A", False, CLEAN)
    shown = cli("compare", location, "A", "B", "--gate", "--allow", "unfinished").stdout
    assert "flatter" not in shown
    assert "doubt" not in shown


@pytest.mark.parametrize("lost", [0, None, ERROR])
@pytest.mark.parametrize("added_again", [False, True])
def test_retiring_the_items_that_a_model_lost_does_not_make_it_better(location, lost, added_again):
    with Registry(location, items=map(str, range(17))) as registry:
        play(registry, "A", [lost] * 10 + [1] * 7)
        play(registry, "B", [1] * 10 + [0] * 7)
        registry.retire(ids := [str(n) for n in range(10)], "unfair")
        if added_again:
            registry.add(ids)
            play(registry, "A", [1] * 10)
            play(registry, "B", [1] * 10)
        assert_withheld(registry, "retired", 10)
        assert ranks(registry) == {"A": (1, 2), "B": (1, 2)}


def test_a_retired_passage_is_one_cluster_and_changes_no_decision(location):
    def decisions():
        ahead = registry.compare("A", "B", cluster="passage")
        behind = registry.compare("A", "best", cluster="passage", fail_if_worse=True)
        table = registry.leaderboard(["A", "B"], cluster="passage")
        return ahead.better, ahead.gate.passed, behind.gate.passed, table.rows[0].rank

    rows = [{"id": str(n), "passage": n // 10} for n in range(100)]
    with Registry(location, items=rows) as registry:
        play(registry, "A", [0] * 10 + [1] * 90)
        play(registry, "B", [1] * 10 + ([0] * 3 + [1] * 7) * 9)
        play(registry, "best", [1] * 100)
        before = decisions()
        registry.retire([str(n) for n in range(10)], "unfair")
        assert decisions() == before == (None, False, True, (1, 2))


def test_a_retired_item_that_it_won_by_far_undoes_no_lead(location):
    with pool(location, 41) as registry:
        play(registry, "A", [1] + [0.81, 0.82] * 20)
        play(registry, "B", [0] + [0.8] * 40)
        registry.retire(["0"], "faulty")
        assert (registry.compare("A", "B").better, ranks(registry)["A"]) == ("A", (1, 1))


@pytest.mark.parametrize(("wrong", "doubtful"), [(7, True), (12, False)])
def test_a_table_marks_a_lead_as_in_doubt_just_when_compare_does(location, wrong, doubtful):
    with pool(location, 100) as registry:
        play(registry, "A", [[ERROR, 1]] * 3 + [1] * 97)
        for name in "BCDEF":
            rows = [{"id": str(n), "score": int(n < 100 - wrong)} for n in range(100)]
            registry.import_results(rows, participant=name)
        assert registry.compare("A", "B").doubtful == doubtful
        assert ("could explain a lead" in str(registry.leaderboard())) == doubtful


def test_nor_does_retiring_them_before_the_baseline_plays(location):
    with pool(location, 17) as registry:
        play(registry, "A", [0] * 10 + [1] * 7)
        registry.retire([str(n) for n in range(10)], "unfair")
        play(registry, "B", [SKIP] * 10 + [0] * 7)
        assert_withheld(registry, "retired", 10)


@pytest.mark.parametrize("how", ["judged later", "rescored"])
def test_retired_items_that_no_scorer_will_judge_stay_doubtful(location, how):
    def judge(answer):
        return answer.result

    with pool(location, 40) as registry:
        for name, wrong in (("A", range(10, 20)), ("B", range(10))):
            registry.run(lambda a, wrong=wrong: int(a.item.id) not in wrong, name, scorers={})
        if how == "rescored":
            registry.score(judge, scorer="j")
        registry.retire([str(n) for n in range(10, 20)], "unfair")
        registry.score(judge, scorer="j", rescore=how == "rescored")
        assert_withheld(registry, "retired", 10)
        assert registry.compare("A", "B", allow=["failed"]).verdict == "doubtful"


def test_a_few_unjudged_retired_items_leave_a_clear_lead(location):
    with pool(location, 40) as registry:
        for name in "AB":
            registry.run(lambda attempt: attempt.participant, name, scorers={})
        registry.retire(["0", "1"], "faulty")
        registry.score(lambda answer: answer.result == "A", scorer="j")
        found = registry.compare("A", "B")
        assert (found.better, found.gate.passed, found.doubts.retired) == ("A", True, 2)


def test_the_default_metric_is_a_scorer_that_twice_as_many_of_them_have(location):
    with pool(location, 4) as registry:
        for name in "AB":
            registry.run(lambda attempt: "answer", name, scorers={})
        registry.run(lambda attempt: 0, "C")
        registry.score(lambda answer: 1, "C", scorer="j")
        assert registry.leaderboard().metric == "score"
        registry.score(lambda answer: 1, scorer="j")
        assert (registry.leaderboard().metric, registry.compare("A", "C").pairs) == ("j", 4)
        assert registry.summary("C").metric == "score"
        play(registry, "D", [0])
        assert "no answer of 'A', 'B' has this metric; see --metric" in str(registry.leaderboard())
        assert registry.leaderboard().metric == "score"


def test_retired_items_that_were_unplayed_or_tied_leave_a_lead_and_won_ones_rescue_none(location):
    with pool(location, 40) as registry:
        play(registry, "A", [SKIP] * 10 + [0] * 10 + [1] * 20)
        play(registry, "lucky", [1] * 20 + [[ERROR, 1]] * 15 + [1] * 5)
        play(registry, "B", [0] * 20 + [0, 1] * 10)
        registry.retire([str(n) for n in range(20)], "faulty")
        found = registry.compare("A", "B")
        assert (found.better, found.gate.passed, found.doubts.retired) == ("A", True, 10)
        assert registry.compare("lucky", "B").doubtful


def merged_copies(kept, other, **options):
    """A plays in two copies of one registry, and the other is merged into the one that is kept."""
    with pool("kept", 17) as registry:
        play(registry, "B", [[0] * options.get("repeat", 1)] * 9 + [1] * 8, **options)
        registry.export("evidence")
        onetake.restore("evidence", "other")
        play(registry, "A", kept, **options)
        registry.export("evidence")
    with Registry("other") as registry:
        play(registry, "A", other, **options)
    onetake.merge("other", "evidence")
    return Registry("other")


def test_of_two_copies_that_were_merged_the_worse_result_is_weighed():
    with merged_copies([1] * 17, [0] * 17) as registry:
        assert_withheld(registry, "contested", 17)


def test_copies_that_agree_leave_the_lead():
    with merged_copies([1] * 17, [1] * 17) as registry:
        found = registry.compare("A", "B")
        assert (found.better, found.gate.passed, found.doubts.contested) == ("A", True, 17)


def test_a_contested_later_trial_is_held_only_against_a_comparison_on_trials():
    with merged_copies([[1, 1, 1]] * 17, [[1, 0, 0]] * 17, repeat=3) as registry:
        assert registry.compare("A", "B").better == "A"
        assert_withheld(registry, "contested", 17, on="trials")


def test_later_trials_that_failed_or_were_restarted_are_held_only_against_trials(location):
    with pool(location, 20) as registry:
        play(registry, "A", [[1, ERROR]] * 20, repeat=2)
        play(registry, "C", [[1, ERROR, 1]] * 20, repeat=2)
        play(registry, "B", [[0, 1], [0, 1], [1, 1]] * 6 + [[0, 1]] * 2, repeat=2)
        assert [registry.compare(name, "B").better for name in "AC"] == ["A", "C"]
        assert_withheld(registry, "failed", 20, on="trials")
        assert registry.compare("C", "B", on="trials").doubtful


def test_the_gate_does_not_pass_on_the_few_items_that_have_a_score(location):
    with pool(location, 17) as registry:
        play(registry, "A", [1] * 4 + [None] * 13)
        play(registry, "B", [0] * 4 + [1] * 13)
        play(registry, "whole", [1] * 17)
        play(registry, "patchy", [0] * 4 + [None] * 13)
        assert_withheld(registry, "failed", 13)
        assert ranks(registry) == {"whole": (1, 1), "B": (2, 2), "A": None, "patchy": None}
        for name in ("A", "whole"):
            gate = registry.compare(name, "patchy").gate
            assert not gate.passed
            assert "'patchy' has 13 completed attempts with no score (--allow unf" in gate.reason
            assert registry.compare(name, "patchy", allow=["unfinished"]).gate.passed


@pytest.mark.parametrize("failure", [ERROR, ABORT, None])
def test_failing_on_the_hard_half_is_not_being_better_on_the_rest(location, failure):
    with pool(location, 60) as registry:
        play(registry, "A", [1] * 30 + [failure] * 30)
        play(registry, "B", SEVENTY)
        assert_withheld(registry, "failed", 30)
        assert ranks(registry) == {"B": (1, 1), "A": None}


def test_items_that_were_never_attempted_are_not_doubtful_but_hold_the_gate(location):
    with pool(location, 60) as registry:
        play(registry, "A", [1] * 45)
        play(registry, "B", SEVENTY)
        registry.reserve("A", item="58")
        found = registry.compare("A", "B")
        assert (found.better, found.gate.passed, vars(found.doubts)) == ("A", False, CLEAN)
        assert registry.compare("A", "B", allow=["unfinished"]).gate.passed


def test_three_outages_in_300_items_do_not_hide_a_clear_lead(location):
    with pool(location, 300) as registry:
        play(registry, "A", [ERROR] * 3 + [1] * 267 + [0] * 30)
        play(registry, "B", SEVENTY * 5)
        found = registry.compare("A", "B", allow=["unfinished"])
        assert (found.better, found.gate.passed, found.doubts.failed) == ("A", True, 3)
        play(registry, "A", [1] * 3)
        found = registry.compare("A", "B")
        assert (found.better, found.gate.passed, found.doubts.restarted) == ("A", True, 3)
        assert ranks(registry) == {"A": (1, 1), "B": (2, 2)}


def test_the_losers_doubts_are_not_held_against_the_leader(location):
    with pool(location, 60) as registry:
        play(registry, "A", [1] * 60)
        play(registry, "B", [[ERROR, score] for score in SEVENTY])
        assert registry.compare("A", "B").gate.passed
        assert registry.compare("B", "A").better == "A"


def test_each_group_and_each_choice_of_items_is_weighed_by_its_own_doubts(location):
    with pool(location, 80) as registry:
        play(registry, "A", [1] * 40 + [[ERROR, 1]] * 10 + [0] * 10 + [1] * 20)
        play(registry, "B", [0] * 40 + [1] * 20 + [0] * 12 + [1] * 8)
        registry.retire([str(n) for n in range(50, 60)], "unfair")
        found = registry.compare("A", "B", by="half")
        assert [each.better for each in (found, *found.groups.values())] == ["A", "A", None]
        assert vars(found.groups["1"].doubts) == CLEAN | {"restarted": 10, "retired": 10}
        assert registry.compare("A", "B", where={"half": 1}).doubtful
        allowed = registry.compare("A", "B", by="half", allow=["retired", "restarted"])
        assert allowed.groups["1"].better == "A"
    assert "doubtful" in cli("compare", location, "A", "B", "--by", "half").stdout.splitlines()[-1]


def test_the_cheapest_is_not_the_one_that_failed_on_the_dear_items(location):
    with pool(location, 20) as registry:
        for n in range(20):
            registry.reserve("B", item=str(n)).complete(1, result={"cost": 2 if n < 10 else 5 + n})
            cost = {"cost": 1 + n / 100} if n < 10 else {}
            registry.reserve("A", item=str(n)).complete(1, result=cost)
        assert_withheld(registry, "failed", 10, metric="cost")


def test_an_outage_does_not_hide_that_a_free_model_is_cheaper(location):
    with pool(location, 20) as registry:
        play(registry, "A", [ERROR])
        for n in range(20):
            for name, cost in (("A", 0), ("B", 0.001 + n / 100_000)):
                registry.reserve(name, item=str(n)).complete(1, result={"cost": cost})
        assert registry.compare("A", "B", metric="cost").better == "A"


def test_a_rank_is_wholly_above_another_only_if_the_lead_survives_its_restarts(location):
    rng = random.Random(4)
    with pool(location, 30) as registry:
        recorded, at_worst = {}, {}
        for name in map(str, range(10)):
            skill = rng.choice([0.05, 0.95])
            scores = [int(rng.random() < skill) for _ in range(30)]
            again = set(rng.sample(range(30), rng.choice([0, 1, 30])))
            play(registry, name, [[ERROR, s] if n in again else s for n, s in enumerate(scores)])
            recorded[name] = sum(scores)
            at_worst[name] = sum(s for n, s in enumerate(scores) if n not in again)
        found = ranks(registry)
    above = {(x, y) for x in found for y in found if found[x][1] < found[y][0]}
    assert all(at_worst[x] > recorded[y] for x, y in above)
    assert {x for x, _ in above} & {x for x in found if at_worst[x] < recorded[x]}


def test_a_doubtful_leader_is_not_first_because_its_rival_is_one_item_short(location):
    with pool(location, 60) as registry:
        play(registry, "A", [1, [ERROR, 1]] * 30)
        play(registry, "B", SEVENTY[:-1])
        assert ranks(registry) == {"A": (1, 2), "B": None}


def test_the_command_gives_the_counts_and_what_clears_them_on_an_export_too(location):
    with pool(location, 60) as registry:
        play(registry, "A", [1, [ERROR, 1]] * 29 + [None] * 2)
        play(registry, "B", SEVENTY)
        registry.export("evidence")
    for place in (location, "evidence"):
        shown = cli("compare", place, "A", "B", "--gate", status=1).stdout
        assert shown.startswith("A is ahead, but its doubtful items could explain that.\n")
        assert "doubtful items of A: 2 failed, 29 restarted\n  failed: " in shown
        assert "give --allow failed restarted\n" in shown
    done = cli("compare", location, "A", "B", "--allow", "restarted", "--gate", "--json")
    assert json.loads(done.stdout)["doubts"] == CLEAN | {"failed": 2, "restarted": 29}
    cli("compare", location, "A", "B", "--allow", "everything", status=2)


@pytest.mark.parametrize("allow", [["all"], "fail", True, [["failed"]]])
def test_an_unknown_kind_is_refused(registry, allow):
    registry.reserve("A").complete(1)
    with pytest.raises(InputError, match="'failed', 'restarted'"):
        registry.compare("A", "A", allow=allow)


def test_a_comparison_says_who_was_imported_and_who_had_a_change_accepted(location):
    with Registry(location, items=["0", "1"]) as registry:
        registry.reserve("A", config={"model": 1}).complete(1)
        registry.reserve("A", config={"model": 2}, allow_change=True).complete(1)
    onetake.import_results(location, [{"id": "0", "score": 0}], participant="B")
    found = json.loads(cli("compare", location, "A", "B", "--json").stdout)
    assert found["imported"] == {"a": False, "b": True}
    assert found["config_changes"] == {"a": 1, "b": 0}
    shown = cli("compare", location, "A", "B").stdout
    assert "B has imported results" in shown
    assert "A's results span 1 accepted change" in shown
    assert "A has imported" not in shown
