"""Logs that Inspect itself wrote, imported with no option."""

import math
import subprocess
import sys
from pathlib import Path

import pytest

from tests.importing.tools.support import attempts, bring, items, said, summary
from tests.sources.support import refused, write

inspect_ai = pytest.importorskip("inspect_ai", reason="needs Inspect: run `python dev.py tools`")

from inspect_ai.dataset import Sample  # noqa: E402
from inspect_ai.log import ProvenanceData, invalidate_samples, read_eval_log, write_eval_log  # noqa: E402
from inspect_ai.scorer import Score, accuracy, mean, scorer  # noqa: E402
from inspect_ai.solver import solver  # noqa: E402

# Inspect leaves streams for the collector to close.
pytestmark = pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")

BROKEN = set()


@solver
def answer():
    async def solve(state, generate):
        if state.sample_id in BROKEN:
            raise RuntimeError("HTTP 502")
        return state

    return solve


@scorer(metrics=[accuracy()])
def grade():
    async def score(state, target):
        return Score(value="CPIN"[(state.sample_id + state.epoch) % 4])

    return score


@scorer(metrics={"style": [mean()], "facts": [mean()]})
def rubric():
    async def score(state, target):
        facts = math.nan if state.sample_id == 3 else state.sample_id / 10
        return Score(value={"style": True, "facts": facts})

    return score


@inspect_ai.task
def toy(epochs=1, headline=None):
    return inspect_ai.Task(
        dataset=[Sample(f"question {n}", id=n) for n in range(1, 6)],
        solver=answer(),
        scorer=[grade(), rubric()],
        epochs=epochs,
        headline_metric=headline,
    )


@pytest.fixture(autouse=True)
def _own_state(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    BROKEN.clear()


def run(task, **options):
    [log] = inspect_ai.eval(task, "mockllm/model", log_dir="logs", display="none", **options)
    return log


def stated(log, name):
    score = next(each for each in log.results.scores if each.name == name)
    return next(iter(score.metrics.values())).value


def test_epochs_are_trials_scorers_are_metrics_and_both_formats_are_one_log():
    BROKEN.add(4)
    log = run(toy(epochs=3), fail_on_error=False)
    done = bring(log.location)
    assert (done.attempts["completed"], done.attempts["error"]) == (12, 3)
    assert not said(done, "states")
    assert summary().trials.mean == pytest.approx(stated(log, "grade"))
    assert summary().first.mean == pytest.approx((0 + 0 + 1 + 0) / 4)
    assert summary(metric="rubric.facts").trials.mean == pytest.approx(stated(log, "facts"))
    write_eval_log(read_eval_log(log.location), "copy.json", format="json")
    assert bring("copy.json").already_imported == 15


@pytest.mark.parametrize("log_format", ["eval", "json"])
def test_a_declared_headline_is_the_score(log_format):
    log = run(toy(headline="rubric.facts"), log_format=log_format)
    assert bring(log.location).fields["score"] == "rubric.facts"
    assert summary().first.mean == pytest.approx(stated(log, "facts"))


def test_another_reducer_is_named_as_the_reason_for_a_difference():
    log = run(toy(epochs=inspect_ai.Epochs(2, "max")))
    assert said(bring(log.location), "states", "epochs by 'max'")
    assert summary().best.mean == pytest.approx(stated(log, "grade"))


def test_a_retry_adds_only_what_it_ran():
    BROKEN.add(3)
    failed = run(toy(), max_samples=1)
    assert said(bring(failed.location), "status 'error'")
    BROKEN.clear()
    [log] = inspect_ai.eval_retry(failed, log_dir="logs", display="none")
    assert bring(log.location).canonical == 3
    assert bring("logs").imported == 0
    assert summary().trials.mean == pytest.approx(stated(log, "grade"))
    assert [status for _, status, _ in attempts()].count("completed") == 5


@pytest.mark.parametrize("log_format", ["eval", "json"])
def test_invalidated_samples_are_aborted_and_their_retry_gives_inspects_figure(log_format):
    log = read_eval_log(run(toy(), log_format=log_format).location)
    chosen = [each.uuid for each in log.samples if each.id in (1, 3)]
    write_eval_log(invalidate_samples(log, chosen, ProvenanceData(author="me")), log.location)
    assert bring(log.location, dry_run=True).attempts["aborted"] == 2
    [again] = inspect_ai.eval_retry(log.location, log_dir="logs", display="none")
    done = bring("logs")
    assert (done.attempts["completed"], done.attempts["aborted"]) == (5, 2)
    assert summary().first.mean == pytest.approx(stated(again, "grade"))


KILLED = """
import os, sys, anyio, inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.scorer import includes
from inspect_ai.solver import solver

@solver
def answer():
    async def solve(state, generate):
        if state.sample_id == 4:
            print("reached", flush=True)
            await anyio.sleep_forever()
        state.output.completion = "yes"
        return state
    return solve

samples = [Sample(f"q{n}", id=n, target="yes" if n % 2 else "no") for n in range(1, 7)]
task = inspect_ai.Task(dataset=samples, solver=answer(), scorer=includes())
inspect_ai.eval(task, "mockllm/model", log_dir="logs", display="none", max_samples=1, log_buffer=1)
"""


def test_a_killed_runs_log_gives_what_was_done_and_the_whole_pool():
    command = [sys.executable, write("killed.py", KILLED)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        assert child.stdout.readline() == "reached\n"
        child.kill()
    assert said(bring("logs"), "status 'started'")
    assert items() == ["1", "2", "3"]
    assert (summary().pool.size, summary().first.mean) == (6, pytest.approx(2 / 3))
    [log] = Path("logs").glob("*.eval")
    with refused("Inspect cannot read cut.eval"):
        bring(write("cut.eval", log.read_bytes()[:200]))
