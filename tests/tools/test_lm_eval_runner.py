import importlib
import json
import zlib
from collections import Counter
from pathlib import Path

import pytest

import onetake
from onetake.integrations.lm_eval import evaluate
from tests.support.processes import posix_only
from tests.tools.two_runners import Calls, run_two_and_kill_one

lm_eval = pytest.importorskip("lm_eval", reason="needs lm-eval: python dev.py tools")

from lm_eval.api.model import LM  # noqa: E402
from lm_eval.api.registry import register_model  # noqa: E402
from lm_eval.tasks import TaskManager  # noqa: E402

importlib.import_module("lm_eval.models")  # or registering a model would hide lm-eval's own

EXACT = {"metric": "exact_match", "aggregation": "mean", "higher_is_better": True}
DIGITS = [{"function": "regex", "regex_pattern": "([0-9]+)"}, {"function": "take_first"}]
TASKS = {
    "sums": {
        "output_type": "generate_until",
        "num_fewshot": 2,
        "metric_list": [EXACT],
        "filter_list": [
            {"name": "loose", "filter": DIGITS},
            {"name": "strict-match", "filter": [{"function": "take_first"}]},
        ],
    },
    "choice": {
        "output_type": "multiple_choice",
        "num_fewshot": 1,
        "doc_to_choice": ["no", "yes"],
        "doc_to_target": "label",
        "metric_list": [{"metric": name} for name in ("acc", "f1", "brier_score")],
    },
    "cloze": {
        "output_type": "loglikelihood",
        "metric_list": [{"metric": "perplexity"}, {"metric": "acc"}],
    },
    "prose": {
        "output_type": "loglikelihood_rolling",
        "metric_list": [{"metric": "word_perplexity"}],
    },
    "translate": {
        "output_type": "generate_until",
        "doc_to_target": "the answer to it is {{answer}}",
        "repeats": 2,
        "metric_list": [{"metric": "bleu"}],
    },
}


@register_model("onetake-test")
class Model(LM):
    """Its answers depend on the whole prompt, so other few-shot examples give other figures."""

    def __init__(self, pretrained="a", calls=None, fails=None, device=None):
        super().__init__()
        self.pretrained, self._calls, self._fails = pretrained, calls or Calls(), fails

    def _draw(self, request):
        number = zlib.crc32(repr(request.args).encode())
        self._calls.note(f"{request.task_name}/{request.doc_id} {number}")
        if request.doc_id == self._fails:
            raise RuntimeError("the server is down")
        return number

    def generate_until(self, requests):
        forms = ["{}", "the answer to it is {}", "the answer to it is hard"]
        return [forms[self._draw(each) % 3].format(each.doc["answer"]) for each in requests]

    def loglikelihood(self, requests):
        return [(-(number % 97) / 10, number % 2 == 0) for number in map(self._draw, requests)]

    def loglikelihood_rolling(self, requests):
        return [-(self._draw(each) % 97) / 10 for each in requests]

    def apply_chat_template(self, history, add_generation_prompt=True):
        return json.dumps(history)

    tokenizer_name = "test"


def write_split(name, numbers):
    rows = ({"question": f"{n}+{n}", "answer": str(2 * n), "label": n % 2} for n in numbers)
    Path(f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def write_task(name, **changes):
    files = {split: str(Path(f"{split}.jsonl").resolve()) for split in ("train", "test")}
    usual = {
        "task": name,
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": files, "cache_dir": str(Path("cache").resolve())},
        "training_split": "train",
        "test_split": "test",
        "doc_to_text": "question",
        "doc_to_target": "answer",
    }
    Path(f"tasks/{name}.yaml").write_text(json.dumps(usual | TASKS[name] | changes))


@pytest.fixture(autouse=True)
def _tasks(_own_folder, monkeypatch):
    for name in ("HF_HUB_OFFLINE", "HF_DATASETS_OFFLINE"):
        monkeypatch.setenv(name, "1")  # for children: this process has read them already
        monkeypatch.setattr(f"datasets.config.{name}", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    Path("tasks").mkdir()
    write_split("train", range(100, 120))
    write_split("test", range(10))
    for name in TASKS:
        write_task(name)
    group = {
        "group": "both",
        "task": ["choice", "cloze"],
        "aggregate_metric_list": [{"metric": "acc", "weight_by_size": True}],
    }
    Path("tasks/both.yaml").write_text(json.dumps(group))


def usual():
    manager = TaskManager(include_path="tasks", include_defaults=False)
    return {"task_manager": manager, "bootstrap_iters": 0}


def unbroken(tasks, **options):
    return lm_eval.simple_evaluate(model=Model(), tasks=tasks, **usual() | options)


def shared(tasks, model=None, **options):
    return evaluate(model or Model(), tasks, "results", **usual() | {"chunk_size": 3} | options)


def summary(**options):
    with onetake.Registry("results") as registry:
        return registry.summary(**options)


def history(**options):
    with onetake.Registry("results") as registry:
        return registry.history(**options)


def documents(asked):
    return {question.split()[0] for question in asked}


EVERY_TASK = ["sums", "both", "prose", "translate"]


def be_a_runner(calls):
    Path("returned.json").write_text(json.dumps(shared(EVERY_TASK, Model(calls=calls))["results"]))


@posix_only("SIGKILL")
def test_two_runners_with_one_killed_give_the_figures_of_one_unbroken_run(spawn):
    expected = unbroken(EVERY_TASK)["results"]
    each_once = Calls.take()

    printed = run_two_and_kill_one(spawn, "tests.tools.test_lm_eval_runner", kill_at=14)

    assert json.loads(Path("returned.json").read_text()) == expected
    assert "50 of 50 documents, from all runners. The whole pool:" in printed
    lines = [line.split() for line in printed.splitlines()]
    for task, metric in [("translate", "bleu"), ("cloze", "perplexity"), ("both", "acc")]:
        assert [task, f"none.{metric}", f"{expected[task][f'{metric},none']:.6g}"] in lines
    for name, metric in [("loose", "score"), ("strict-match", "strict-match.exact_match")]:
        mean = summary(metric=metric, where={"task": "sums"}).first.mean
        assert mean == pytest.approx(expected["sums"][f"exact_match,{name}"])
    killed = {each.item for each in history(status="abandoned")}
    asked = Calls.take()
    assert asked.keys() == each_once.keys()  # the very same prompts
    assert asked >= each_once
    assert set() < documents(asked - each_once) <= killed
    assert len(killed) <= 3
    assert len({each.worker for each in history(status="completed")}) == 2


def test_chunks_get_the_prompts_and_standard_errors_of_an_unbroken_run():
    options = {"num_fewshot": 3, "apply_chat_template": True, "system_instruction": "Add."}
    options |= {"gen_kwargs": "temperature=0.5", "fewshot_random_seed": 7, "bootstrap_iters": 10}
    expected = unbroken(["sums"], **options)
    prompts = Calls.take()
    for asked in (prompts, Counter()):
        results = shared(["sums"], **options)
        assert Calls.take() == asked
        for key in ("results", "n-shot", "n-samples", "versions", "higher_is_better"):
            assert results[key] == expected[key]
    assert {each.item for each in history()} == set(map(str, range(10)))


def test_a_figure_that_is_no_mean_is_no_metric():
    results = shared(["cloze", "prose"])["results"]
    cloze = summary(where={"task": "cloze"})
    assert cloze.first.mean == pytest.approx(results["cloze"]["acc,none"])
    assert summary().unscored == 10
    for metric in ("none.perplexity", "none.word_perplexity"):
        with pytest.raises(onetake.InputError):
            summary(metric=metric)


def test_an_impossible_continuation_survives_the_registry():
    class Certain(Model):
        def loglikelihood(self, requests):
            return [(float("-inf"), False)] * len(requests)

    assert shared(["cloze"], Certain())["results"]["cloze"]["perplexity,none"] == float("inf")


def test_an_error_stays_open_and_keeps_no_other_document_open_for_long(capsys, caplog):
    first = shared(["sums"], Model(fails=4), chunk_size=5)["onetake"]
    assert (first["completed"], first["run"]["failed"]) == (5, 5)
    assert "5 of 10 documents, from all runners. So far, and not final:" in capsys.readouterr().out
    assert "'4', attempt 1, error: RuntimeError: the server is down" in caplog.text
    assert shared(["sums"], Model(fails=4))["onetake"]["completed"] == 9
    Calls.take()
    results = shared(["sums"])["results"]
    assert documents(Calls.take()) == {"sums/4"}
    assert results == unbroken(["sums"])["results"]
    assert 0 < summary().first.mean < 1


def test_limit_and_samples_run_a_part_of_the_same_pool():
    expected = unbroken(["sums"], limit=0.4)["results"]
    prompts = Calls.take()
    assert shared(["sums"], limit=0.4)["results"] == expected
    assert Calls.take() == prompts
    shared(["sums"], samples={"sums": [9, 2, 6]})
    assert documents(Calls.take()) == {"sums/6", "sums/9"}
    assert (summary().completed, summary().pool.size) == (6, 10)


def test_another_model_prompt_or_scoring_under_the_same_name_is_refused():
    shared(["sums"], limit=2)
    Calls.take()
    with pytest.raises(onetake.InputError, match="pretrained"):
        shared(["sums"], Model("b"))
    with pytest.raises(onetake.InputError, match="prompts"):
        shared(["sums"], num_fewshot=1)
    write_task("sums", metric_list=[EXACT | {"ignore_case": True}])
    with pytest.raises(onetake.InputError, match="scoring"):
        shared(["sums"])
    write_task("sums")
    write_split("train", range(1000, 1020))
    with pytest.raises(onetake.InputError, match="prompts"):
        shared(["sums"])
    assert not Calls.take()
    shared(["sums"], allow_change=True)
    assert (summary().completed, summary().config_changes) == (10, 1)


def test_a_model_by_name_is_pinned_with_its_arguments_but_not_its_device():
    shared(["sums"], "onetake-test", model_args="pretrained=a,device=0", limit=2)
    shared(["sums"], "onetake-test", model_args={"pretrained": "a"}, device="1")
    with pytest.raises(onetake.InputError, match="pretrained"):
        shared(["sums"], "onetake-test", model_args="pretrained=b")


def test_a_changed_dataset_is_a_changed_pool():
    shared(["sums"], limit=1)
    write_split("test", [*range(9), 99])
    with pytest.raises(onetake.InputError, match="1 changed: '9'"):
        shared(["sums"])


def test_results_from_elsewhere_give_no_figure_of_a_part(capsys):
    shared(["sums"], limit=1)
    onetake.import_results("results", [{"id": "5", "score": 1}])
    capsys.readouterr()
    assert shared(["sums"])["results"] == {}
    progress, why = capsys.readouterr().out.splitlines()
    assert progress.endswith("10 of 10 documents, from all runners.")
    assert "1 of the results were imported" in why


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"predict_only": True}, "predict_only is not supported"),
        ({"use_cache": "cache"}, "use_cache is not supported"),
        ({"fewshot_random_seed": None}, "would draw other examples"),
        ({"samples": {"sums": []}}, "from 0 to 9"),
        ({"samples": {"other": [1]}}, "not one of the tasks"),
        ({"limit": 0}, "above 0"),
        ({"model": object()}, "must be an lm-eval LM"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_supported_is_refused(options, why):
    with pytest.raises(onetake.InputError, match=why):
        shared(["sums"], **options)
    assert not Path("results").exists()


def test_an_answer_that_breaks_a_metric_keeps_no_other_open(monkeypatch):
    real = lm_eval.api.task.ConfigurableTask.process_results

    def process_results(task, doc, results):
        return real(task, doc, results) if doc["answer"] != "2" else int("dunno")

    monkeypatch.setattr(lm_eval.api.task.ConfigurableTask, "process_results", process_results)
    assert shared(["sums"])["onetake"]["completed"] == 9
    [failed] = history(status="error")
    assert (failed.item, len(failed.result["lm_eval"]["responses"])) == ("1", 1)


def test_an_answer_that_broke_a_metric_is_scored_again_and_not_asked_again(monkeypatch):
    expected = unbroken(["sums"])["results"]["sums"]
    each_once = Calls.take()
    with monkeypatch.context() as patch:
        patch.setattr(lm_eval.api.task.ConfigurableTask, "process_results", lambda *_: 1 / 0)
        shared(["sums"], Model("another"), limit=1)
        Calls.take()
        for _ in range(2):
            assert shared(["sums"], limit=3)["onetake"]["completed"] == 0
    assert shared(["sums"])["results"]["sums"] == expected
    assert Calls.take() == each_once


def test_other_tasks_than_the_registrys_are_refused_by_name():
    shared(["sums", "prose"], limit=1)
    with pytest.raises(onetake.InputError, match="for the tasks 'prose', 'sums', not 'sums'"):
        shared(["sums"])
