"""A result that tells of an error may be an outage or a wrong answer, and nobody guesses which."""

import asyncio
import json

import pytest

from onetake import InputError
from tests.runner.support import ends, make, run, script
from tests.support.processes import cli
from tests.support.workers import rows

LIMITED = {"score": 0, "error": "HTTP 429"}
WAYS = {
    "returns": lambda registry, **given: registry.run(lambda _: LIMITED, **given),
    "answers": lambda registry, **given: registry.run(lambda _: LIMITED, scorers={}, **given),
    "completes": lambda registry, **given: registry.run(lambda a: a.complete(0, LIMITED), **given),
    "batches": lambda registry, **given: registry.run(lambda _: [LIMITED], batch=1, **given),
    "awaits": lambda registry, **given: asyncio.run(
        registry.arun(lambda _: asyncio.sleep(0, LIMITED), **given)
    ),
    "prints": lambda registry, **given: registry.run_command(
        script(f"print(json.dumps({LIMITED}))"), **given
    ),
}


@pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
def test_the_first_such_result_is_kept_as_an_error_and_stops_the_run(registry, way):
    with pytest.raises(InputError, match=r"HTTP 429.*--error-field error.*--error-field none"):
        way(registry, retries=2)
    assert rows(registry, "status", "score", "result") == [("error", None, LIMITED)]
    assert way(registry, error_field="error").failed == 3
    assert way(registry, error_field="none").completed == 3


@pytest.mark.parametrize("mode", ["output", "exit", "none"])
def test_the_flag_settles_it_in_every_mode(mode):
    make("results")
    code = f"print(json.dumps({LIMITED}))"
    assert "--error-field" in run("results", code, "--score", mode, status=2).stderr
    assert [status for _, status, _ in ends("results")] == ["error"]
    done = run("results", code, "--score", mode, "--error-field", "none")
    assert done.stderr == "onetake: 3 attempts: 3 completed.\n"


def test_a_scorers_results_are_read_alike(registry, location):
    with pytest.raises(InputError, match="--error-field"):
        registry.run(lambda _: "yes", scorers={"j": lambda _: LIMITED})
    scorers = {"j": lambda _: LIMITED}
    assert registry.run(lambda _: "yes", scorers=scorers, error_field="none").judged == 3
    command = script(f"print(json.dumps({LIMITED}))")
    flags = ["--scorer", "k", "--error-field", "error", "--json"]
    assert (
        json.loads(cli("score", location, *flags, "--", *command, status=1).stdout)["failed"] == 3
    )


@pytest.mark.parametrize(
    ("fields", "name"),
    [
        ({"Exception": "Timeout"}, "Exception"),
        ({"errors": ["HTTP 500"]}, "errors"),
        ({"error": True}, "error"),
        ({"errorMessage": "overloaded"}, "errorMessage"),
        ({"response": {"error": {"code": 429, "message": "slow down"}}}, "response.error"),
    ],
)
def test_other_names_and_places_are_found(registry, fields, name):
    with pytest.raises(InputError, match=f"--error-field {name} "):
        registry.run(lambda _: {"score": 0} | fields)
    assert registry.run(lambda _: {"score": 0} | fields, error_field=name).failed == 3


@pytest.mark.parametrize("error", [None, "", False, [], "n/a", 0.03, 2, [0.1], {"mean": 0.3}])
def test_an_empty_or_measured_error_is_no_error(registry, capsys, error):
    assert registry.run(lambda attempt: {"score": 1, "error": error}).completed == 3
    assert capsys.readouterr().err == ""


def test_only_the_named_field_counts_and_a_number_in_it_does(registry):
    results = {"a": {"code": 429}, "b": {"code": 0}, "c": {"error": "wrong answer"}}
    registry.run(lambda a: {"score": 0} | results[a.item.id], error_field="code", order="pool")
    assert rows(registry, "status") == [("error",), ("completed",), ("completed",)]
