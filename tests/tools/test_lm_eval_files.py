"""Files that lm-eval itself wrote, imported with no option."""

import json
from pathlib import Path

import pytest

from tests.importing.tools.support import bring, items, said, summary
from tests.sources.support import refused

lm_eval = pytest.importorskip("lm_eval", reason="needs lm-eval: run `python dev.py tools`")

import datasets  # noqa: E402
from lm_eval.api.model import LM  # noqa: E402
from lm_eval.loggers import EvaluationTracker  # noqa: E402
from lm_eval.tasks import TaskManager  # noqa: E402


class Model(LM):
    def generate_until(self, requests):
        forms = ("#### {}", "it is {}", "it is {}", "#### 99")
        return [forms[each.doc["n"] % 4].format(each.doc["n"]) for each in requests]

    def loglikelihood(self, requests):
        return [(-1.0 - each.idx, False) for each in requests]

    def loglikelihood_rolling(self, requests):
        raise NotImplementedError


def task(name, size, **config):
    docs = datasets.Dataset.from_list([{"n": n, "of": name, "key": n % 2} for n in range(size)])
    common = {"custom_dataset": lambda **_: {"test": docs}, "test_split": "test"}
    return {"task": name, "doc_to_text": "{{of}} {{n}}", **common, **config}


def extract(name, pattern):
    steps = [{"function": "regex", "regex_pattern": pattern}, {"function": "take_first"}]
    return {"name": name, "filter": steps}


@pytest.fixture
def stated():
    """Runs two tasks into the folder `out`, as the command does."""
    sums = task(
        "sums",
        8,
        output_type="generate_until",
        doc_to_target="#{{n}}",
        metric_list=[{"metric": "exact_match", "regexes_to_ignore": ["#"]}],
        filter_list=[extract("strict-match", r"#### (\d+)"), extract("flexible", r"(\d+)")],
    )
    choices = task(
        "two_choices",
        5,
        output_type="multiple_choice",
        doc_to_choice=["a", "bbbbbb"],
        doc_to_target="key",
        metric_list=[{"metric": "acc"}, {"metric": "acc_norm"}],
    )
    tracker = EvaluationTracker(output_path="out")
    results = lm_eval.simple_evaluate(
        Model(),
        tasks=[sums, choices],
        task_manager=TaskManager(include_defaults=False),
        evaluation_tracker=tracker,
        bootstrap_iters=0,
    )
    samples = results.pop("samples")
    tracker.save_results_aggregated(results, samples)
    for name, each in samples.items():
        tracker.save_results_samples(name, each)
    return results["results"]


@pytest.mark.parametrize("source", ["out", "out/*/samples_*.jsonl", "out/*/results_*.json"])
def test_a_folder_a_glob_and_the_totals_all_give_each_tasks_figures(stated, source):
    done = bring(source)
    assert (done.imported, done.canonical) == (13, 13)
    assert not said(done, "states")
    assert items()[0] == "sums/0"
    for name, metric, key in [
        ("sums", "score", "exact_match,strict-match"),
        ("sums", "flexible.exact_match", "exact_match,flexible"),
        ("two_choices", "score", "acc,none"),
        ("two_choices", "none.acc_norm", "acc_norm,none"),
    ]:
        assert summary(metric=metric, where={"task": name}).first.mean == pytest.approx(
            stated[name][key]
        )
    assert (stated["sums"]["exact_match,strict-match"], summary().first.mean) == (0.25, 5 / 13)


def test_a_file_that_has_lost_lines_is_held_against_the_totals_beside_it(stated):
    [file] = Path("out").glob("*/samples_two_choices_*.jsonl")
    lines = [line for line in file.read_text().splitlines() if json.loads(line)["acc"]]
    file.write_text("\n".join(lines))
    with refused("states 0.6", "give 1", "rests on 5 results, and there are 3"):
        bring(file)
    bring(file, format="lm-eval", score_field="score")
    assert items() == ["0", "2", "4"]
