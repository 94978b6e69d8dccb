import json

import pytest

import onetake
from tests.support.processes import cli


@pytest.fixture
def results(location):
    scores = {
        "model": [1] * 9 + [0],
        "human": [1, 1] + [0] * 8,
        "twin": [0, 1, 1] + [0] * 7,
        "[b]smoke\x1b[2J": [0, 0, 0, 0],
    }
    with onetake.Registry(location, items=[f"q{n}" for n in range(10)]) as registry:
        for name, own in scores.items():
            attempts = registry.reserve_each(name, order="pool")
            for score, attempt in zip(own, attempts, strict=False):
                attempt.complete(score)
    return location


def test_it_answers_in_a_sentence_and_shows_why(results):
    assert cli("compare", results, "model", "human").stdout.splitlines() == [
        "model is better than human.",
        "",
        "first attempts, on 10 items; higher is better",
        "            mean      95% interval  better on",
        "model        0.9                            7",
        "human        0.2                            0",
        "difference   0.7  0.2282 to 0.8922",
        "3 ties; sign test p = 0.016",
    ]


def test_without_the_gate_a_loss_or_a_draw_is_an_answer_and_not_a_failure(results):
    assert cli("compare", results, "human", "model").stdout.startswith("human is worse than model.")
    assert "no clear difference" in cli("compare", results, "human", "twin").stdout


def test_the_gate_sets_the_exit_status_and_gives_its_reason(results):
    gate = ("compare", results, "model", "human", "--gate", "--margin")
    assert "gate passed: the whole interval favours 'model'" in cli(*gate, 0.22).stdout
    assert "gate not met: not all of the interval" in cli(*gate, 0.23, status=1).stdout
    cli("compare", results, "human", "twin", "--gate", "--margin", -0.4)


def test_a_margin_without_the_gate_says_that_it_guards_nothing(results):
    done = cli("compare", results, "model", "human", "--margin", 0.5)
    assert "gate not met" in done.stdout
    assert "without --gate" in done.stderr


def test_an_unfinished_pool_is_said_so_and_fails_the_gate_and_names_stay_text(results):
    shown = cli("compare", results, "model", "[b]smoke\x1b[2J", "--gate", status=1).stdout
    assert r"no clear difference between model and [b]smoke\x1b[2J yet." in shown
    assert "left out: 6 items" in shown
    assert "unfinished, so the interval is widened to hold however often you look" in shown
    assert "has completed only 4 of 10 items" in shown
    assert "\x1b" not in shown


def test_json_is_the_librarys_answer_and_the_reason_goes_to_stderr(results):
    done = cli("compare", results, "human", "model", "--on", "trials", "--gate", "--json", status=1)
    found = json.loads(done.stdout)
    with onetake.Registry(results) as registry:
        assert found == registry.compare("human", "model", on="trials").to_dict()
    keys = ("pairs", "mean_difference", "wins", "ties", "losses", "p_value")
    assert [found[key] for key in keys] == [10, -0.7, 0, 3, 7, 2 / 2**7]
    assert "gate not met" in done.stderr


def test_items_that_were_tried_again_until_they_passed_are_counted_for_each_side(results):
    with onetake.Registry(results) as registry:
        for name, items in (("lucky", ("q0", "q1", "q2")), ("steady", ("q9",))):
            for item in items:
                registry.reserve(name, item=item).fail("wrong answer")
            for attempt in registry.reserve_each(name):
                attempt.complete(1)
    shown = cli("compare", results, "steady", "human", "--gate").stdout
    assert "doubtful items of steady: 1 restarted; its lead stands" in shown
    shown = cli("compare", results, "lucky", "human", "--gate", status=1).stdout
    assert "(3 restarted) could explain that" in shown
    found = json.loads(cli("compare", results, "human", "lucky", "--json").stdout)
    assert found["restarted"] == {"a": 0, "b": 3}
    assert (found["leader"], found["doubts"]["restarted"]) == ("lucky", 3)


def test_an_unknown_name_or_an_absurd_margin_is_bad_input_and_not_a_failed_gate(results):
    assert "'human'" in cli("compare", results, "model", "humna", "--gate", status=2).stderr
    assert "finite" in cli("compare", results, "model", "human", "--margin=nan", status=2).stderr
