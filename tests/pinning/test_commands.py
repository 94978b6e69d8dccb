"""Which edits to a command's files are refused, and which meet no refusal and no notice."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from onetake import InputError, Registry
from tests.pinning.support import edit, write
from tests.support.processes import cli, need, posix_only

KEY = "sk-" + "a1B2" * 10
PROJECT = {
    "solve.py": """
        import sys
        from rules import LIMIT

        def greedy():
            return LIMIT

        def slow():
            return 2

        open("no_cache.toml").close()
        SOLVERS = {"greedy": greedy, "slow": slow}
        for name in ("seen.json", "notes.txt", "own.yaml"):
            open(name, "a").write("x")
        print(SOLVERS[sys.argv[1]]())
    """,
    "rules.py": "LIMIT = 1\nOTHER = 1\n",
    "model.yaml": f"size: 7\napi_key: {KEY}\nprompt: |\n  # Task\n  Answer.\n",
    "prompt.txt": "# Task\nAnswer.\n",
    "no_cache.toml": "top_p = 1\n",
    "seen.json": "",
    "own.yaml": "",
    "cache.json": "{}",
    "rows.csv": "a,b\n",
}
ARGUMENTS = "greedy --config=model.yaml prompt.txt seen.json notes.txt --cache cache.json rows.csv"
COMMAND = [sys.executable, "-B", "solve.py", *ARGUMENTS.split()]

CHANGES = {
    "the script": ("solve.py", "]())", "]() + 1)", "'solve.py'"),
    "its solver": ("solve.py", "return LIMIT", "return -LIMIT", "'greedy in solve.py'"),
    "what it imports": ("rules.py", "LIMIT = 1", "LIMIT = 2", "'LIMIT in solve.py'"),
    "a setting": ("model.yaml", "7", "70", "'model.yaml'"),
    "a heading in its prompt": ("model.yaml", "# Task", "# Job", "'model.yaml'"),
    "settings that it opens": ("no_cache.toml", "1", "2", "'no_cache.toml'"),
    "a prompt": ("prompt.txt", "# Task", "# Job", "'prompt.txt'"),
}
ORDINARY = {
    "comments": [
        ("solve.py", "import sys", "# Solve.\n\nimport sys  # argv"),
        ("model.yaml", "size: 7", "# The model\n\nsize: 7  # billions"),
    ],
    "line ends": [(name, "\n", "\r\n") for name, text in PROJECT.items() if "\n" in text],
    "a new participant": [
        ("solve.py", "SOLVERS = {", 'def new():\n    return 3\n\nSOLVERS = {"new": new, ')
    ],
    "another participant's code": [("solve.py", "return 2", "return 3")],
    "what it does not import": [("rules.py", "OTHER = 1", "OTHER = 2")],
    "its data and its cache": [("rows.csv", "b", "c"), ("cache.json", "{}", "[]")],
    "a rotated key": [("model.yaml", "a1B2", "c3D4")],
}


@pytest.fixture
def pool():
    with Registry("results", items=list("abcdef")) as registry:
        yield registry


@pytest.fixture
def begun(pool):
    write(PROJECT)
    assert pool.run_command(COMMAND, "p", limit=1).completed == 1
    return pool


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_is_refused_before_anything_is_spent(begun, change):
    *how, named = CHANGES[change]
    edit(*how)
    with pytest.raises(InputError, match=f"other code.*\n  edited: {named}\n"):
        begun.run_command(COMMAND, "p")
    assert len(begun.history()) == 1


@pytest.mark.parametrize("edits", ORDINARY)
def test_an_ordinary_edit_meets_no_refusal_and_no_notice(begun, edits, capsys):
    for how in ORDINARY[edits]:
        edit(*how)
    assert begun.run_command(COMMAND, "p", limit=2).completed == 2
    assert begun.run_command(COMMAND, "p", jobs=2).ending == "complete"
    assert (capsys.readouterr().err, begun.summary("p").config_changes) == ("", 0)


def test_a_commit_is_recorded_and_not_compared(pool):
    need(shutil.which("git"), "git")
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.invalid"]
    write(PROJECT)
    subprocess.run([*git, "init", "-q"], check=True)
    for _ in range(2):
        subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "README"], check=True)
        done = cli("run", "results", "--limit", 1, "--", *COMMAND)
    assert "commit" not in done.stdout + done.stderr
    assert len({each.provenance["git"]["commit"] for each in pool.history()}) == 2
    assert pool.summary().condition_changes == 0


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        ("python solve.py", "python3 solve.py", True),
        ("/opt/env/bin/python3.12 -m solve", r"C:\env\python.exe -m solve", True),
        ("uv run python solve.py", "uv run python3 solve.py", True),
        ("python solve.py", "python ./solve.py", True),
        ("bash solve.sh", "/bin/bash solve.sh", True),
        ("solve --language python x", "solve --language python3 x", False),
        ("python solve.py", "pypy solve.py", False),
    ],
)
def test_the_interpreters_name_is_no_change(pool, first, second, is_same):
    pool.reserve(config={"command": first.split()}).complete(1)
    try:
        pool.reserve(config={"command": second.split()}).complete(1)
    except InputError as refusal:
        assert "command: was" in str(refusal)  # noqa: PT017
    assert len(pool.history()) == 1 + is_same


@pytest.mark.parametrize(
    ("words", "path"),
    [(["-m", "solve"], "solve.py"), (["noext"], "noext"), (["pkg"], "pkg/__main__.py")],
)
def test_what_an_interpreter_is_given_is_a_script(pool, words, path):
    write({path: "print(1)"})
    pool.run_command([sys.executable, "-B", *words], limit=1)
    write({path: "print(0)"})
    with pytest.raises(InputError, match=f"edited: '{path}'"):
        pool.run_command([sys.executable, "-B", *words])


@posix_only("shell scripts")
@pytest.mark.parametrize("command", [["./run"], ["sh", "run"], ["sh", "-c", "cd . && ./run"]])
def test_a_shell_script_is_read_without_comments_and_with_the_scripts_that_it_names(pool, command):
    write(
        {
            "run": f"#!/bin/sh\n'{sys.executable}' \"$(dirname $0)/solve.py\"\n",
            "solve.py": "print(1)",
        }
    )
    Path("run").chmod(0o755)
    pool.run_command(command, limit=1)
    edit("run", '"\n', '"  # solve it\n\n# The end\n')
    assert pool.run_command(command, limit=1).completed == 1
    edit("solve.py", "1", "0")
    with pytest.raises(InputError, match=r"edited: 'solve\.py'"):
        pool.run_command(command)


def test_a_script_that_the_command_writes_is_not_pinned(pool):
    write({"agent.py": "import sys; open(sys.argv[1], 'w').write(sys.argv[2]); print(1)"})
    command = [sys.executable, "agent.py", "solution.py", "{id}"]
    assert [pool.run_command(command, limit=2).completed for _ in range(3)] == [2, 2, 2]


@pytest.mark.parametrize("name", ["solve.py", "model.yaml"])
def test_an_edit_during_a_run_stops_it(pool, name):
    script = f"""
        import os
        if os.path.exists("began"):
            open("{name}", "a").write("\\nsize = 70")
        open("began", "w")
        print(1)
    """
    write({"solve.py": script, "model.yaml": "size: 7"})
    with pytest.raises(InputError, match=f"edited: '{name}'"):
        pool.run_command([sys.executable, "solve.py", "model.yaml"])
    assert pool.summary().completed == 2


def test_settings_that_are_edited_during_the_first_attempt_stop_the_run_too(pool):
    script = """
        import pathlib
        if (settings := pathlib.Path("model.yaml")).read_text() == "size: 7":
            settings.write_text("size: 70")
        print(1)
    """
    write({"solve.py": script, "model.yaml": "size: 7"})
    with pytest.raises(InputError, match=r"edited: 'model\.yaml'"):
        pool.run_command([sys.executable, "solve.py", "model.yaml"])
    assert pool.summary().completed == 2


def test_a_script_that_has_only_failed_may_be_mended(pool):
    write({"solve.py": "print(1 / 0)"})
    assert pool.run_command([sys.executable, "solve.py"], limit=1).failed == 1
    write({"solve.py": "print(1)"})
    assert pool.run_command([sys.executable, "solve.py"]).completed == 6
    assert pool.summary().config_changes == 0


@pytest.mark.parametrize("by_command", [False, True])
def test_a_scorer_may_look_each_participant_up_in_a_table(by_command):
    script = """
        import os, sys, onetake
        WORTH = {"a": 1, "b": 2}
        def judge(answer):
            return WORTH[answer.participant]
        if sys.argv[1:]:
            onetake.Registry("results").score(judge, scorer="j", rescore="--rescore" in sys.argv)
        else:
            print(WORTH[os.environ["ONETAKE_PARTICIPANT"]])
    """

    def score(*flags):
        command = ["-m", "onetake", "score", "results", "--scorer", "j", *flags, "--"]
        words = [*command, sys.executable, "j.py"] if by_command else ["j.py", "function", *flags]
        return subprocess.run([sys.executable, *words], capture_output=True, text=True).stderr

    def verdicts():
        return [(j.participant, j.score) for j in registry.judgements() if not j.set_aside]

    write({"j.py": script})
    with Registry("results", items=["x"]) as registry:
        for name in "ab":
            registry.reserve(name).complete()
        score()
        registry.reserve("c").complete()
        edit("j.py", '"b": 2', '"b": 2, "c": 3')
        score()
        assert verdicts() == [("a", 1), ("b", 2), ("c", 3)]
        edit("j.py", '"b": 2', '"b": 5')
        assert "WORTH['b']" in score()
        for _ in range(2):
            score("--rescore")
            assert verdicts() == [("a", 1), ("b", 5), ("c", 3)]
        assert len(registry.judgements()) == 6
