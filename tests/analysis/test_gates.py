"""--fail-if-worse, --fail-under and --fail-over, and what else `compare` is asked for."""

import json

import pytest

from onetake import InputError
from onetake.analysis import compare
from tests.analysis.support import summary_with
from tests.analysis.test_doubt import ERROR, SEVENTY, SKIP, play, pool
from tests.support.processes import cli


def turned(outcomes, lower):
    return [1 - each if lower and each in (0, 1) else each for each in outcomes]


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize(
    ("outcomes", "passes", "allow"),
    [
        (SEVENTY, True, None),
        (SEVENTY[::-1], True, None),
        ([1] * 60, True, None),
        ([0] * 20 + SEVENTY[20:], False, None),
        ([ERROR, *SEVENTY[1:]], True, None),
        ([SKIP] * 20 + SEVENTY[20:], False, "unfinished"),
        ([ERROR] * 20 + SEVENTY[20:], False, "failed"),
        ([None] * 20 + SEVENTY[20:], False, "failed"),
        (SEVENTY[:3], False, "unfinished"),
    ],
)
def test_it_is_red_if_a_is_shown_to_be_worse_with_its_gaps_at_their_worst(
    location, outcomes, passes, allow, lower
):
    with pool(location, 60, lower_is_better=lower) as registry:
        play(registry, "A", turned(outcomes, lower))
        load(registry, "B", turned(SEVENTY, lower))
        assert registry.compare("A", "B", fail_if_worse=True).gate.passed == passes
        if allow:
            assert registry.compare("A", "B", fail_if_worse=True, allow=allow).gate.passed


def load(registry, name, scores):
    rows = [{"id": str(n), "score": score} for n, score in enumerate(scores)]
    registry.import_results(rows, participant=name)


def test_restarts_do_not_hide_a_regression(location):
    with pool(location, 60) as registry:
        play(registry, "A", [[ERROR, score] for score in SEVENTY[:20]] + SEVENTY[20:])
        load(registry, "B", SEVENTY)
        gate = registry.compare("A", "B", fail_if_worse=True).gate
        assert not gate.passed
        assert "could be worse, with its items in doubt (20 restarted) at their" in gate.reason
        assert registry.compare("A", "B", fail_if_worse=True, allow="restarted").gate.passed


@pytest.mark.parametrize("lower", [False, True])
def test_retiring_what_it_lost_turns_no_gate_green(location, lower):
    def gates(name, **options):
        bound = {"fail_over": 0.2} if lower else {"fail_under": 0.8}
        beside = registry.compare(name, "B", fail_if_worse=True, **options)
        return [beside.gate, registry.summary(name, **bound, **options).gate]

    with pool(location, 60, lower_is_better=lower) as registry:
        load(registry, "A", turned([0] * 20 + [1] * 40, lower))
        load(registry, "B", turned([1] * 60, lower))
        load(registry, "lucky", turned([1] * 45 + [0] * 15, lower))
        registry.retire([str(n) for n in range(20)], "unfair")
        assert [(g.passed, "20 retired" in g.reason) for g in gates("A")] == [(False, True)] * 2
        assert all(gate.passed for gate in [*gates("A", allow="retired"), *gates("B")])
        assert not any(gate.passed for gate in gates("lucky"))


@pytest.mark.parametrize(("gap", "kind"), [([ERROR, 1], "restarted"), (ERROR, "failed")])
def test_a_drop_that_the_baselines_own_gaps_could_explain_is_refused(location, gap, kind):
    with pool(location, 100) as registry:
        play(registry, "B", [gap] * 15 + [1] * 85)
        load(registry, "dropped", [1] * 85 + [0] * 15)
        load(registry, "same", [1] * 100)
        load(registry, "broken", [1] * 20 + [0] * 80)
        with pytest.raises(InputError, match=rf"baseline 'B' \(15 {kind}\) could explain"):
            registry.compare("dropped", "B", fail_if_worse=True)
        assert not registry.compare("dropped", "B", fail_if_worse=True, allow=kind).gate.passed
        gates = [registry.compare(n, "B", fail_if_worse=True).gate for n in ("same", "broken")]
        assert [gate.passed for gate in gates] == [True, False]


def test_an_outage_at_its_worst_does_not_drown_a_small_steady_loss():
    candidate = summary_with([None] + [0.800, 0.801] * 20, failed=[0])
    gate = compare(candidate, summary_with([0.805] * 41), fail_if_worse=True).gate
    assert str(gate) == "gate not met: 'p' is shown to be worse"


def test_two_outages_of_the_baseline_excuse_no_regression():
    baseline = summary_with([None] * 2 + [0.85, 0.86] * 19, failed=[0, 1])
    assert not compare(summary_with([0.81, 0.82] * 20), baseline, fail_if_worse=True).gate.passed


def test_a_loss_on_too_few_clusters_to_test_is_refused_and_not_passed(location):
    with pool(location, 60) as registry:
        load(registry, "A", [0] * 60)
        load(registry, "B", [1] * 60)
        for chosen in ({}, {"where": {"half": 0}}):
            with pytest.raises(InputError, match="too few to test"):
                registry.compare("A", "B", fail_if_worse=True, cluster="half", **chosen)
        load(registry, "unchanged", ([0] + [1] * 29) * 2)
        for sides in (("B", "A"), ("unchanged", "B")):
            assert registry.compare(*sides, fail_if_worse=True, cluster="half").gate.passed


def test_a_margin_tolerates_a_loss_or_asks_for_a_lead():
    a, b = summary_with([0] * 50 + [1] * 950), summary_with([1] * 1000)
    found = [compare(a, b, fail_if_worse=True, margin=m).gate.passed for m in (0, -0.02, -0.05)]
    assert found == [False, False, True]
    assert not compare(b, b, fail_if_worse=True, margin=0.02).gate.passed


def test_quick_answers_of_a_run_that_is_under_way_do_not_turn_it_red():
    whole = summary_with([0, 1] * 40)
    right = summary_with([1] * 30 + [None] * 50, running=range(30, 60))
    wrong = summary_with([0] * 30 + [None] * 50, running=range(30, 60))
    assert compare(whole, right, fail_if_worse=True, allow=["unfinished"]).gate.passed
    assert compare(wrong, whole, fail_if_worse=True, allow="unfinished").gate.passed
    stopped = summary_with([1] * 30 + [None] * 50)
    assert not compare(whole, stopped, fail_if_worse=True, allow="unfinished").gate.passed


def test_the_command_exits_1_for_a_regression_and_2_for_a_baseline_without_results(location):
    with pool(location, 60) as registry:
        load(registry, "bad", [0] * 20 + SEVENTY[20:])
        load(registry, "B", SEVENTY)
        play(registry, "none", [ERROR])
    gate = ("compare", location, "--fail-if-worse")
    assert "gate passed: 'B' is not shown to be worse" in cli(*gate, "B", "bad").stdout
    done = cli(*gate, "bad", "B", "--json", status=1)
    found = json.loads(done.stdout)
    assert (found["verdict"], found["gate"]["passed"]) == ("worse", False)
    assert "'bad' is shown to be worse" in done.stderr
    assert "Run the baseline first" in cli(*gate, "B", "none", status=2).stderr
    cli(*gate, "B", "bad", "--gate", status=2)


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize(
    ("gap", "allow"),
    [(SKIP, "unfinished"), (ERROR, "failed"), (None, "failed"), ("again", "restarted")],
)
def test_a_threshold_takes_what_is_undone_or_doubtful_at_its_worst(location, gap, allow, lower):
    good = int(not lower)

    def passes(share, **options):
        bound = {"fail_over": 1 - share} if lower else {"fail_under": share}
        return registry.summary("A", **bound, **options).gate.passed

    with pool(location, 10, lower_is_better=lower) as registry:
        play(registry, "A", [good] * 7 + [[ERROR, good] if gap == "again" else gap] * 3)
        assert [passes(0.7), passes(0.71), passes(1, allow=allow)] == [True, False, True]
        assert not passes(0.71, allow="contested")


def test_a_cost_has_no_worst_so_every_item_needs_one(location):
    def gate(**options):
        return registry.summary("A", metric="cost", **options).gate

    with pool(location, 4) as registry:
        play(registry, "A", [ERROR])
        for item in "012":
            registry.reserve("A", item=item).complete(1, result={"cost": 0.01})
        assert "no mean over the whole pool" in gate(fail_over=100).reason
        assert gate(fail_over=0.01, allow="unfinished").passed
        registry.reserve("A", item="3").complete(1, result={"cost": 0.05})
        assert [gate(fail_over=most).passed for most in (0.02, 0.019)] == [True, False]
        assert not gate(fail_under=0.03, fail_over=1).passed
        with pytest.raises(InputError, match="finite"):
            gate(fail_over=float("nan"))


def test_the_command_holds_everyone_or_one_to_the_threshold(location):
    with pool(location, 60) as registry:
        load(registry, "A", [1] * 60)
        load(registry, "B", SEVENTY)
    shown = cli("summary", location, "--fail-under", 0.8, status=1).stdout
    assert shown.split()[:2] == ["rank", "participant"]
    assert "gate not met: the mean of 'B' is 0.7, under 0.8" in shown
    cli("summary", location, "--as", "A", "--fail-under", 0.8)
    cli("summary", location, "--as", "typo", "--fail-under", 0.8, status=1)
    done = cli("summary", location, "--as", "B", "--fail-over", 0.5, "--json", status=1)
    assert json.loads(done.stdout)["gate"]["passed"] is False
    assert "over 0.5" in done.stderr


@pytest.mark.parametrize(("lower", "wins", "losses"), [(False, "1", "2"), (True, "2", "1")])
def test_the_listed_items_are_as_wins_losses_or_ties(lower, wins, losses):
    a, b = (summary_with(own, lower_is_better=lower) for own in ([3, 1, 2, 9], [2, 2, 2, None]))
    found = [compare(a, b, listing=kind).items for kind in ("wins", "losses", "ties")]
    assert [[item.id for item in items] for items in found] == [[wins], [losses], ["3"]]


def test_the_command_lists_items_and_says_how_many_a_difference_needs(location):
    with pool(location, 100) as registry:
        load(registry, "A", [0] * 10 + [1] * 90)
        load(registry, "B", [1] * 90 + [0] * 10)
        assert registry.compare("A", "B").items_needed is None
        extremes = [registry.compare("A", "B", detect=x).items_needed for x in (5e-324, 1e308)]
        assert extremes == [None, 8]
        for wrong in ({"detect": 0}, {"detect": -1}, {"list": "draws"}):
            with pytest.raises(InputError):
                registry.compare("A", "B", **wrong)
    asked = ("compare", location, "A", "B", "--list", "losses", "--detect", 0.05)
    lines = cli(*asked).stdout.splitlines()
    assert "about 633 items would show a difference of 0.05 four times in five" in lines
    assert [line.split() for line in lines[-10:]] == [[str(n), "0", "1"] for n in range(10)]
    found = json.loads(cli(*asked, "--json").stdout)
    assert (found["items_needed"], found["items"][0]) == (633, {"id": "0", "a": 0, "b": 1})


def test_a_baseline_that_lacks_most_of_the_pool_is_refused():
    candidate, baseline = summary_with([0] * 20), summary_with([1] * 3 + [None] * 17)
    with pytest.raises(InputError, match="has 'score' on 3 of 20 items"):
        compare(candidate, baseline, fail_if_worse=True)
    assert compare(candidate, baseline, fail_if_worse=True, allow=["unfinished"]).gate.passed
