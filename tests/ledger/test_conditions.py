"""What decides scores beside the config: a change is said and counted."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from onetake import Registry
from tests.support import cli, need
from tests.workers import play

ITEMS = ["a", "b", "c", "d", "e"]


def run(*options, command=(sys.executable, "solve.py")):
    Path("ids.txt").write_text("\n".join(ITEMS))
    done = cli("run", "r", "--items", "ids.txt", "--json", *options, "--", *command)
    return done.stderr, json.loads(done.stdout)["summary"]["condition_changes"]


def git(*words):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.invalid"]
    subprocess.run(["git", *identity, *words], check=True, capture_output=True)


@pytest.mark.parametrize("words", [["solve.py"], ["-m", "solve"]])
def test_an_edited_script_is_named_and_counted_once(words):
    command = [sys.executable, "-B", *words, "log.txt"]
    Path("solve.py").write_bytes(b"open('log.txt', 'a').write('x')\nprint(1)\n")
    assert run("--limit", 1, command=command)[1] == 0
    Path("solve.py").write_bytes(b"open('log.txt', 'a').write('x')\r\nprint(1)\r\n")
    assert run("--limit", 1, command=command)[1] == 0
    Path("solve.py").write_text("print(0)")
    said, count = run("--limit", 2, command=command)
    assert (said.count("solve.py was edited"), count) == (1, 1)
    said, count = run(command=command)
    assert ("was edited" in said, count) == (False, 1)
    assert "changed 1 time between these results" in cli("summary", "r").stdout


@pytest.mark.parametrize(("word", "path"), [("noext", "noext"), ("pkg", "pkg/__main__.py")])
def test_what_an_interpreter_is_given_is_a_script(word, path):
    Path("pkg").mkdir()
    for score in (1, 0):
        Path(path).write_text(f"print({score})" + "\n" * score)
        count = run("--limit", 1, command=[sys.executable, word])[1]
    assert count == 1


def test_a_script_that_is_edited_during_a_run_is_noticed():
    Path("solve.py").write_text("open('solve.py', 'w').write('print(0)'); print(1)")
    said, count = run()
    assert ("solve.py was edited" in said, count) == (True, 1)


def test_a_timeout_matters_only_if_it_scores(location, capsys):
    def resume(**options):
        with Registry(location, items=ITEMS) as registry:
            registry.run(lambda attempt: 1, "p", limit=1, **options)
            return registry.summary("p").condition_changes

    assert [resume(timeout=50), resume(timeout=60)] == [0, 0]
    assert resume(timeout=60, timeout_score=0) == 1
    assert resume(timeout=70, timeout_score=0) == 2
    assert "the timeout was 60 s, scoring 0, and is now 70 s" in capsys.readouterr().err


def test_another_commit_is_named_unless_it_only_adds_evidence(capsys):
    need(shutil.which("git"), "git")

    def turn():
        with Registry("r", items=ITEMS, export="evidence") as registry:
            play(registry)
            changes = registry.summary("p").condition_changes
        git("add", "evidence")
        git("commit", "-m", "play")
        return changes

    git("init")
    assert [turn(), turn(), turn()] == [0, 0, 0]
    Path("rules.txt").write_text("new")
    git("add", "rules.txt")
    git("commit", "-m", "rules")
    assert "git commit" not in capsys.readouterr().err
    assert turn() == 1
    assert "the git commit was" in capsys.readouterr().err
