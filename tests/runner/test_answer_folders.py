"""A scorer never judges an answer that it cannot see."""

import asyncio
import contextlib
import json
import pickle
import shutil
import sys
from pathlib import Path

import pytest

from onetake import Registry
from tests.runner.support import run, script
from tests.support.processes import cli

READS_ITS_FOLDER = "sys.exit(not os.path.exists(env['ONETAKE_ANSWER_DIR'] + '/answer'))"


@pytest.fixture
def answered():
    """Of 13 right answers, only the last one's folder is on this machine."""
    with Registry("results", items=map(str, range(13))) as registry:

        def answer(attempt):
            (attempt.folder / "answer").touch()
            return {"folder": str(attempt.folder)}

        registry.run(answer, scorers={}, output="out", order="pool")
        for attempt in registry.history()[:-1]:
            shutil.move(attempt.result["folder"], attempt.result["folder"] + "-elsewhere")
        yield registry


def verdicts(registry):
    return [(each.item, each.score) for each in registry.judgements() if each.canonical]


def test_a_command_leaves_an_answer_unjudged_until_its_folder_is_here(answered):
    flags = ["--scorer", "j", "--score", "exit", "--max-attempts", 1]
    command = ["score", "results", *flags, "--", *script(READS_ITS_FOLDER)]
    said = cli(*command, status=1).stderr
    assert verdicts(answered) == [("12", 1)]
    assert Path(answered.history()[11].result["folder"]).name in said
    assert "--without-folders" in said
    for attempt in answered.history()[:-1]:
        shutil.move(attempt.result["folder"] + "-elsewhere", attempt.result["folder"])
    cli(*command)
    assert [score for _, score in verdicts(answered)] == [1] * 13


def test_a_command_that_needs_no_folders_is_given_none(answered):
    command = script("print(env['ONETAKE_ANSWER_DIR'] == '')")
    cli("score", "results", "--scorer", "j", "--without-folders", "--", *command)
    assert [score for _, score in verdicts(answered)] == [1] * 13


def looks(answer):
    return (answer.folder / "answer").exists()


def hides_its_errors(answer):
    with contextlib.suppress(BaseException):
        return looks(answer)
    return 0


def sends_it_on(answer):
    return looks(pickle.loads(pickle.dumps(answer)))


@pytest.mark.parametrize("judge", [looks, hides_its_errors, sends_it_on])
@pytest.mark.parametrize("way", ["one", "batch", "async"])
def test_a_function_that_asks_for_a_missing_folder_gives_no_verdict(answered, judge, way):
    if way == "async":
        result = asyncio.run(answered.ascore(judge, scorer="j"))
    elif way == "batch":
        result = answered.score(lambda batch: list(map(judge, batch)), scorer="j", batch=13)
    else:
        result = answered.score(judge, scorer="j")
    assert (result.aborted, verdicts(answered)) == (12, [("12", 1)])


def test_a_missing_folder_does_not_have_the_rest_of_its_batch_paid_for_twice(answered):
    first = answered.history()[0].result["folder"]
    shutil.move(first + "-elsewhere", first)
    paid = []

    def judge(answer):
        verdict = looks(answer)
        paid.append(answer.item.id)
        return verdict

    answered.score(lambda batch: list(map(judge, batch)), scorer="j", batch=13)
    assert (paid, verdicts(answered)) == (["0", "12"], [("0", 1), ("12", 1)])


def test_a_function_that_never_asks_for_the_folder_judges_them_all(answered, capsys):
    assert answered.score(lambda each: bool(each.result and repr(each)), scorer="j").judged == 13
    assert capsys.readouterr().err == ""


def test_a_commands_plain_text_is_the_answer_that_scorers_get():
    with Registry("results", items=["a"]) as registry:
        run("results", "print('Paris')", "--score", "none")
        registry.score(lambda answer: answer.result == "Paris", scorer="function")
        code = "print(json.load(open(env['ONETAKE_ANSWER'])) == 'Paris')"
        done = cli("score", "results", "--scorer", "command", "--json", "--", *script(code))
        assert (verdicts(registry), json.loads(done.stdout)["errors"]) == ([("a", 1)] * 2, [])
        assert "null" not in done.stderr
        shutil.rmtree("results/output")
        assert registry.score(lambda answer: answer.result == "Paris", scorer="late").aborted == 1


@pytest.mark.parametrize("where", ["line", "script", "module"])
def test_a_command_that_reads_folders_gives_no_verdict_on_an_attempt_that_had_none(where):
    start, main = "import os, sys\nenv = os.environ\n", f"def main():\n    {READS_ITS_FOLDER}\n"
    Path("judge.py").write_text(f"{start}{main}if __name__ == '__main__':\n    main()\n")
    Path("main.py").write_text("import judge\njudge.main()\n")
    command = {
        "line": script(READS_ITS_FOLDER),
        "script": [sys.executable, "judge.py"],
        "module": [sys.executable, "main.py"],
    }[where]
    words = ["score", "results", "--scorer", "j", "--score", "exit"]
    with Registry("results", items=["made", "imported"]) as registry:
        registry.run(lambda a: (a.folder / "answer").touch(), scorers={}, output="o", item="made")
        registry.import_results([{"id": "imported", "text": "42"}], score_field="none")
        assert "--without-folders" in cli(*words, "--", *command, status=1).stderr
        assert verdicts(registry) == [("made", 1)]
        cli(*words, "--without-folders", "--", *command)
        assert verdicts(registry) == [("made", 1), ("imported", 0)]


def test_a_command_that_never_names_the_folder_judges_an_attempt_that_had_none():
    with Registry("results", items=["a"]) as registry:
        registry.import_results([{"id": "a", "text": "42"}], score_field="none")
        cli("score", "results", "--scorer", "j", "--", *script("print(1)"))
        assert verdicts(registry) == [("a", 1)]
