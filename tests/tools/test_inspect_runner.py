import base64
import runpy
import shutil
from collections import Counter
from pathlib import Path

import pytest

import onetake
from onetake.integrations.inspect import once
from tests.support.credentials import hex_key
from tests.support.processes import posix_only
from tests.tools.two_runners import Calls, run_two_and_kill_one

inspect_ai = pytest.importorskip("inspect_ai", reason="needs Inspect: python dev.py tools")

from inspect_ai import Epochs, SampleSource, Task  # noqa: E402
from inspect_ai.dataset import MemoryDataset, Sample  # noqa: E402
from inspect_ai.model import (  # noqa: E402
    ChatMessageUser,
    ContentImage,
    ContentText,
    ModelOutput,
    ModelUsage,
    get_model,
)
from inspect_ai.scorer import (  # noqa: E402
    Score,
    accuracy,
    grouped,
    includes,
    match,
    mean,
    scorer,
    value_to_float,
)
from inspect_ai.solver import generate, solver, system_message  # noqa: E402
from inspect_ai.util import sandbox  # noqa: E402

# Inspect leaves streams of its own to the garbage collector.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")


@pytest.fixture(autouse=True)
def _own_home(monkeypatch, tmp_path):
    for name in ("XDG_DATA_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))


def model(name="a", calls=None, fails=lambda question: False, seen=None):
    """Asked "N/EPOCH", it answers N unless N + EPOCH is a multiple of 3."""
    calls = calls or Calls()

    def answer(messages, *rest):
        question = messages[-1].text
        calls.note(question)
        if seen is not None:
            seen.append(messages[-1])
        if fails(question):
            raise RuntimeError("the server is down")
        number, epoch = map(int, question.split("/"))
        output = ModelOutput.from_content(name, str(number) if (number + epoch) % 3 else "wrong")
        output.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)
        return output

    return get_model(f"mockllm/{name}", custom_outputs=answer, memoize=False)


@solver
def with_epoch():
    async def solve(state, generate):
        state.user_prompt.text += f"/{state.epoch}"
        return state

    return solve


@scorer(metrics={"short": [mean()], "right": [accuracy()]})
def several():
    async def score(state, target):
        said = state.output.completion
        return Score(value={"right": "C" if said == target.text else "P", "short": len(said) < 2})

    return score


def samples(count=4):
    return [
        Sample(str(n), target=str(n), metadata={"kind": "odd" if n % 2 else "even"})
        for n in range(1, count + 1)
    ]


def task(dataset=None, **options):
    usual = {"solver": [with_epoch(), generate()], "scorer": match()}
    return Task(dataset or samples(), **usual | options)


def run(task, with_model=None, **options):
    logs = inspect_ai.eval(task, model=with_model or model(), display="none", **options)
    return logs[0] if len(logs) == 1 else logs


def own_figures(log):
    return [f"{m.value:.6g}" for score in log.results.scores for m in score.metrics.values()]


def printed_figures(text):
    return [line.split()[-1] for line in text.rpartition("from all runners.")[2].splitlines()[1:]]


def summary(participant="default", **options):
    with onetake.Registry("results") as registry:
        return registry.summary(participant, **options)


def history(**options):
    with onetake.Registry("results") as registry:
        return registry.history(**options)


def full_task():
    return task(samples(7), scorer=[match(), several()], epochs=Epochs(2, ["mean", "max"]))


def be_a_runner(calls):
    run(once(full_task(), "results", participant="a"), model(calls=calls), max_samples=2)


@posix_only("SIGKILL")
def test_two_runners_with_one_killed_give_the_figures_of_one_unbroken_run(spawn):
    unbroken = run(full_task())
    each_once = Calls.take()
    assert len(each_once) == each_once.total() == 14

    printed = run_two_and_kill_one(spawn, "tests.tools.test_inspect_runner", kill_at=4)

    assert "14 of 14 sample epochs, from all runners. The whole pool:" in printed
    assert printed_figures(printed) == own_figures(unbroken)
    figures = {(s.name, s.reducer): s.metrics for s in unbroken.results.scores}
    assert summary("a").trials.mean == pytest.approx(figures["match", "mean"]["accuracy"].value)
    right = summary("a", metric="several.right").trials.mean
    assert right == pytest.approx(figures["right", "mean"]["accuracy"].value)
    killed = Counter(f"{each.item}/{each.trial}" for each in history(status="abandoned"))
    asked = Calls.take()
    assert asked >= each_once
    assert Counter() < asked - each_once <= killed
    assert killed.total() <= 2
    assert len({each.worker for each in history(status="completed")}) == 2


def test_a_finished_pool_asks_nothing_and_prints_the_same_figures(capsys):
    original = task(metrics=[grouped(accuracy(), "kind")])
    expected = own_figures(run(original))
    shared = once(original, "results")
    Calls.take()
    for calls in (4, 0):
        assert run(shared).status == "success"
        assert Calls.take().total() == calls
        assert printed_figures(capsys.readouterr().out) == expected
    assert (len(original.dataset), original.sample_source) == (4, None)


def test_an_error_stays_open_and_a_wrong_answer_does_not(capsys):
    run(once(task(), "results"), model(fails="3/1".__eq__), fail_on_error=False)
    assert "3 of 4 samples, from all runners. So far, and not final:" in capsys.readouterr().out
    assert [(each.item, "is down" in each.reason) for each in history(status="error")] == [
        ("3", True)
    ]
    Calls.take()
    run(once(task(), "results"))
    assert Calls.take() == {"3/1": 1}
    assert summary().first.mean == 0.75


def test_an_error_that_fails_the_eval_leaves_nothing_reserved():
    log = run(once(task(), "results"), model(fails="2/1".__eq__), max_samples=1)
    assert log.status == "error"
    assert [each.status for each in history()] == ["completed", "error"]


def test_a_sample_that_inspect_retries_is_one_attempt():
    failures = iter([True])
    run(once(task(), "results"), model(fails=lambda _: next(failures, False)), retry_on_error=1)
    assert Calls.take().total() == 5
    assert [each.status for each in history()] == ["completed"] * 4


def test_a_task_that_scores_its_errors_gets_inspects_figure(capsys):
    options = {"score_on_error": True, "fail_on_error": False}
    expected = own_figures(run(task(**options), model(fails="3/1".__eq__)))
    run(once(task(**options), "results"), model(fails="3/1".__eq__))
    assert printed_figures(capsys.readouterr().out) == expected
    assert summary().first.mean == 0.5


@pytest.mark.parametrize(
    "options",
    [
        {"limit": 2, "epochs": 2},
        {"limit": 3, "sample_shuffle": 5},
        {"sample_id": ["02", "1?"]},
    ],
    ids=str,
)
def test_an_evals_selection_means_what_it_does_in_inspect(options):
    run(task(samples(11)), **options)
    expected = Calls.take()
    for _ in range(2):
        run(once(task(samples(11)), "results"), **options)
    assert Calls.take() == expected
    assert [each.status for each in history()] == ["completed"] * expected.total()
    assert summary().pool.size == 11


def test_more_epochs_add_trials():
    run(once(task(), "results"))
    Calls.take()
    run(once(task(), "results"), epochs=2)
    assert Calls.take() == {f"{n}/2": 1 for n in (1, 2, 3, 4)}


def test_shuffled_samples_without_ids_are_known_by_their_content():
    for seed, limit in ((1, 2), (2, None)):
        dataset = MemoryDataset([*samples(), *samples(1)])
        dataset.shuffle(seed)
        run(once(task(dataset), "results"), limit=limit)
    assert Calls.take() == {"1/1": 2, "2/1": 1, "3/1": 1, "4/1": 1}


def test_a_changed_dataset_is_a_changed_pool():
    once(task(), "results")
    changed = samples()
    changed[1].target = "other"
    with pytest.raises(onetake.InputError, match="1 changed: '2'"):
        once(task(changed), "results")


def test_a_mended_sample_counts_only_with_its_new_result(capsys):
    run(once(task(), "results"))
    mended = samples()
    mended[1].target = "wrong"
    with onetake.Registry("results") as registry:
        row = registry.items()[1].data | {"target": "wrong"}
        registry.retire("2", "a wrong target")
        registry.add([row])
    run(once(task(mended), "results"), sample_id=1)
    assert "3 of 4 samples" in capsys.readouterr().out
    run(once(task(mended), "results"))
    assert printed_figures(capsys.readouterr().out)[0] == "1"


def test_another_model_or_task_under_the_same_name_is_refused(capsys):
    run(once(task(), "results"), limit=2)
    capsys.readouterr()
    Calls.take()
    prompted = task(solver=[system_message("Think."), with_epoch(), generate()])
    for changed, options, named in [
        (task(), {"with_model": model("b")}, "mockllm/b"),
        (task(), {"temperature": 0.5}, "temperature"),
        (task(scorer=includes()), {}, "scorers"),
        (prompted, {}, "solvers"),
    ]:
        log = run(once(changed, "results"), **options)
        assert log.status == "error"
        assert named in log.error.message
        printed = capsys.readouterr().out
        assert "another config" in printed
        assert "accuracy" not in printed
    assert not Calls.take()
    assert run(once(task(), "results"), max_connections=1, limit=3).status == "success"
    run(once(task(), "results", allow_change=True), model("b"))
    assert (summary().completed, summary().config_changes) == (4, 1)


def test_several_models_in_one_eval_need_a_name_each():
    logs = run(once(task(), "results", participant="{model}"), [model("a"), model("b")])
    assert [log.status for log in logs] == ["success"] * 2
    assert summary("mockllm/a").completed == summary("mockllm/b").completed == 4
    logs = run(once(task(), "results", participant="both"), [model("a"), model("b")])
    (refused,) = (log for log in logs if log.status == "error")
    assert "{model}" in refused.error.message
    assert len({each.config["model"] for each in history(participant="both")}) == 1


def test_eval_set_retries_only_what_is_open_and_says_when_it_ran_nothing(capsys):
    failures = iter([False, True])
    flaky = model(fails=lambda _: next(failures, False))
    options = {"model": flaky, "display": "none", "max_samples": 1, "retry_wait": 0.01}
    assert inspect_ai.eval_set(once(task(), "results", "set"), "set", **options)[0]
    assert Calls.take() == {"1/1": 1, "2/1": 2, "3/1": 1, "4/1": 1}
    assert "4 of 4 samples" in capsys.readouterr().out
    inspect_ai.eval_set(once(task(), "results", "other"), "set", **options)
    assert "nothing was run for 'other'" in capsys.readouterr().out


def test_a_waiting_runner_takes_what_another_gives_up():
    shared = once(task(), "results", wait=True)
    with onetake.Registry("results") as other:
        held = other.reserve(item="2")
        run(once(task(), "results"))
        assert set(Calls.take()) == {"1/1", "3/1", "4/1"}
        looks = 0

        async def give_up_at_the_second_look(seconds):
            nonlocal looks
            looks += 1
            if looks == 2:
                held.abort("enough")

        with pytest.MonkeyPatch.context() as patch:
            clock = type("Clock", (), {"sleep": staticmethod(give_up_at_the_second_look)})
            patch.setattr("onetake.integrations.inspect_source.anyio", clock)
            run(shared)
    assert Calls.take() == {"2/1": 1}


def test_the_score_is_the_first_reported_value_or_the_headline():
    run(once(task(scorer=several()), "results", "first"))
    run(
        once(task(scorer=[match(), several()], headline_metric="several.right"), "results", "named")
    )
    assert (summary("first").first.mean, summary("named").first.mean) == (0.75, 0.875)


def test_an_unscored_sample_is_no_zero(capsys):
    @scorer(metrics=[mean()])
    def picky():
        async def score(state, target):
            return {1: Score.unscored(), 2: None}.get(state.sample_id, Score(value=state.sample_id))

        return score

    expected = own_figures(run(task(scorer=picky())))
    run(once(task(scorer=picky()), "results"))
    assert printed_figures(capsys.readouterr().out) == expected == ["3.5"]
    assert (summary().first.mean, summary().unscored) == (3.5, 2)


def test_a_metric_with_a_function_for_an_argument_gives_no_wrong_figure(capsys):
    inverse = [accuracy(to_float=value_to_float(correct="I", incorrect="C"))]
    run(once(task(metrics=inverse), "results"))
    printed = capsys.readouterr().out
    assert "could not rebuild the task's metrics" in printed
    assert "0.75" not in printed


def test_a_samples_files_reach_its_sandbox_and_its_images_the_model():
    @solver
    def read_file():
        async def solve(state, generate):
            state.user_prompt.text = await sandbox().read_file("n.txt") + "/1"
            return await generate(state)

        return solve

    def with_files(folder):
        image = ContentImage(image=str(Path(folder, "x.png").resolve()))
        message = ChatMessageUser(content=[ContentText(text="?"), image])
        files = {"n.txt": str(Path(folder, "n.txt").resolve())}
        return task(
            [Sample([message], target="4", files=files)], solver=read_file(), sandbox="local"
        )

    Path("here").mkdir()
    Path("here/x.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    Path("here/n.txt").write_text("4")
    seen = []
    run(once(with_files("here"), "results"), model(seen=seen))
    assert summary().first.mean == 1
    (image,) = (part.image for part in seen[0].content if part.type == "image")
    assert image.endswith(base64.b64encode(b"\x89PNG\r\n\x1a\n").decode())

    shutil.move("here", "there")
    once(with_files("there"), "results")
    Path("there/n.txt").write_text("5")
    with pytest.raises(onetake.InputError, match="1 changed"):
        once(with_files("there"), "results")


def test_what_cannot_be_supported_is_refused():
    for given, why in [
        (task, "Call the task's function"),
        (task(SampleSource.from_samples(samples())), "no fixed pool"),
        (once(task(), "results"), "no fixed pool"),
        (task([Sample("1", id=1), Sample("2", id="1")]), "two samples have the id '1'"),
    ]:
        with pytest.raises(onetake.InputError, match=why):
            once(given, "results")
    assert "score=False" in run(once(task(), "results"), score=False).error.message
    assert "no sample matches" in run(once(task(), "results"), sample_id="x").error.message
    assert not history(status="completed")


def test_an_answer_that_has_its_score_stands_although_a_further_scorer_raises():
    @scorer(metrics=[mean()])
    def number():
        async def score(state, target):
            return Score(value=int(state.output.completion))

        return score

    for _ in range(2):
        run(once(task(scorer=[match(), number()]), "results"), fail_on_error=False)
    assert Calls.take().total() == 4
    assert (summary().first.mean, summary(metric="number").first.count) == (0.75, 3)


@scorer(metrics=[mean()])
def fragile():
    async def score(state, target):
        return Score(value=int(state.output.completion) == int(target.text))

    return score


@pytest.mark.parametrize(
    "options",
    [{}, {"fail_on_error": False}, {"retry_on_error": 2}, {"score_on_error": True}],
    ids=str,
)
def test_an_answer_on_which_the_scorer_raises_is_kept_and_not_asked_again(options, capsys):
    logs = [run(once(task(scorer=fragile()), "results"), max_samples=1, **options) for _ in "12"]
    assert logs[0].status == ("success" if "fail_on_error" in options else "error")
    assert Calls.take() == {f"{n}/1": 1 for n in (1, 2, 3, 4)}
    (kept,) = history(item="2")
    assert (kept.status, kept.score, kept.result["inspect"]["output"]) == (
        "completed",
        None,
        "wrong",
    )
    assert "ValueError" in kept.result["inspect"]["scorer_error"]
    printed = capsys.readouterr().out
    assert "a scorer raised on 1 of the answers" in printed
    assert "mean" not in printed


def test_a_models_error_stays_open_although_a_scorer_raises_on_it():
    options = {"score_on_error": True, "fail_on_error": False, "sample_id": 1}
    run(once(task(scorer=fragile()), "results"), model(fails="1/1".__eq__), **options)
    assert [each.status for each in history()] == ["error"]


def test_an_error_is_stored_without_its_key_and_this_machines_paths(monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", key := hex_key("inspect"))

    def refuse(question):
        raise RuntimeError(f"401: {key}")

    run(once(task(), "results"), model(fails=refuse), limit=1)
    (failed,) = history()
    assert "401: ***" in failed.reason
    for private in (key, str(Path(inspect_ai.__file__).parent), __file__):
        assert private not in failed.result["traceback"]


OWN_CODE = """
from inspect_ai.scorer import Score, mean, scorer
from inspect_ai.solver import solver

SUFFIX = "/1"

@solver
def own_solver():
    async def solve(state, generate):
        state.user_prompt.text += SUFFIX
        return await generate(state)
    return solve

@scorer(metrics=[mean()])
def own_scorer():
    async def score(state, target):
        return Score(value=state.output.completion == target.text)
    return score
"""


def test_an_edited_solver_or_scorer_is_refused_and_a_comment_is_not():
    def run_with(code, limit):
        Path("own.py").write_text(code)
        own = runpy.run_path("own.py")
        edited = task(solver=own["own_solver"](), scorer=own["own_scorer"]())
        return run(once(edited, "results"), limit=limit)

    assert run_with(OWN_CODE, 1).status == "success"
    assert run_with(f"# A comment\n{OWN_CODE}", 2).status == "success"
    assert "SUFFIX" in run_with(OWN_CODE.replace("/1", "/2"), 3).error.message
    assert "own_scorer" in run_with(OWN_CODE.replace(" ==", ".strip() =="), 3).error.message
    assert Calls.take().total() == 2
