"""What a killed run has left running pins nothing. What a live one is running does."""

import pytest

from onetake import InputError
from tests.support.processes import python
from tests.support.workers import play, rows

RUN = """
    import sys, onetake
    def hangs(given):
        return int(input("at work\\n"))
    with onetake.Registry(sys.argv[1]) as registry:
        if sys.argv[2] == "scorer":
            registry.score(hangs, "p", scorer="j", config={"model": "too large"})
        else:
            registry.run(hangs, "p", config={"model": "too large"})
"""


def at_work(spawn, location, role):
    child = spawn(python(RUN, location, role))
    child.hear()
    return child


def test_a_program_that_was_killed_before_any_result_may_be_mended(
    registry, location, spawn, capsys
):
    child = at_work(spawn, location, "participant")
    with pytest.raises(InputError, match="another config"):
        registry.run(lambda attempt: 1, "p", config={"model": "small"})
    child.crash()
    assert registry.run(lambda attempt: 1, "p", config={"model": "small"}).completed == 3
    assert rows(registry, "status") == [("abandoned",), *[("completed",)] * 3]
    assert registry.summary("p").config_changes == 0
    assert capsys.readouterr().err.count("a worker died: 1 attempt abandoned") == 1


def test_a_scorer_that_was_killed_before_any_verdict_may_be_mended(registry, location, spawn):
    play(registry)
    at_work(spawn, location, "scorer").crash()
    assert registry.run(lambda attempt: "text", "q", scorers={"j": lambda answer: 1}).judged == 3
    assert registry.summary("q", metric="j").config_changes == 0


def test_a_result_from_before_the_kill_still_pins(registry, location, spawn):
    play(registry, config={"model": "too large"})
    at_work(spawn, location, "participant").crash()
    with pytest.raises(InputError, match="another config"):
        registry.run(lambda attempt: 1, "p", config={"model": "small"})
    assert registry.summary("p").completed == 1
